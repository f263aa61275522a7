"""How a house's exports were understood, the reader's questions, and the house's settings."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from starlette.requests import Request

from hortcast.config import ColumnSettings, SiteConfig
from hortcast.crop.limits import PRESETS, limits_for
from hortcast.errors import Damaged, InputError
from hortcast.glossary import QUANTITIES, SQUARE_FOOT, unit
from hortcast.messages import Amount, Message, Reader
from hortcast.quality.log import ColumnEntry
from hortcast.report.figures import notes_section
from hortcast.report.page import Part, Section
from hortcast.service.pages.fields import Field, column_fields, fields_for, units_by_quantity, zone_field
from hortcast.service.pages.frame import page, reader_of
from hortcast.service.pages.imports import imports_section
from hortcast.service.store.database import Entry
from hortcast.service.store.readings import ALL_DAYS
from hortcast.service.work.live import Live
from hortcast.site import Site

_POINTS, _WIDTH, _HEIGHT = 7 * 24, 120, 30  # of a column's small chart
_PRICES = (
    "gas_per_m3",
    "heat_per_kwh",
    "electricity_per_kwh",
    "surcharge_per_kwh",
    "co2_per_kg",
    "crop_per_kg",
)
_SIZES = ("lamp_w_per_m2", "rail_pipe_w_per_k", "grow_pipe_w_per_k")


@dataclass(frozen=True)
class _Row:
    """A column. ``points`` draws its latest values."""

    heading: str
    source: str
    quantity: str
    meaning: Message
    detail: str
    points: str
    fields: list[Field]


def setup(request: Request, live: Live, name: str, before: int | None) -> str:
    """The questions first, since forecasts may wait for them. Imports are listed from ``before`` one."""
    entry, reader, site = live.store.entry(name), reader_of(request), None
    try:
        site = live.bulletins.site(entry, "heat")
        asked = [*site.log.problems, *site.log.questions]
    except InputError as reason:
        asked = [reason.message]
    questions = [Part("question.html", {"message": each, "fields": fields_for(each)}) for each in asked]
    sections = [Section(Message("page.questions"), questions, state="stale")] if questions else []
    if entry.settings:
        sections.append(
            Section(Message("page.the_house"), [Part("settings.html", {"groups": _settings(entry, reader)})])
        )
    if site:
        columns = Part("columns.html", {"rows": _rows(live, entry, site), "units": units_by_quantity()})
        notes = notes_section(site.log.notes, "page.done_to_readings")
        sections.append(Section(Message("page.columns"), [columns, notes]))
    sections.append(Section(Message("page.add_exports"), [Part("drop.html", {"house": name})]))
    with suppress(Damaged):  # which the questions tell of
        sections += filter(None, [imports_section(live.store, entry, live.readings(name), before)])
    sections.append(Section(Message("page.remove_house"), [Part("remove.html", {"house": name})]))
    return page(request, name, "", sections, entry.timezone, house=name, tab="setup")


def _settings(entry: Entry, reader: Reader) -> dict[Message, list[Field]]:
    """By group. The first two are shown open."""
    config, place, peak = entry.config, entry.config.location, entry.config.prices.peak

    def field(*key: str, value: object, **more: Any) -> Field:
        return Field(key, Message(f"field.key_{key[-1]}"), value, **more)

    def price(*key: str, value: float | None) -> Field:
        label = Message(f"field.price_{key[-1]}", money=config.prices.currency)
        return Field(("prices", *key), label, value, kind="number")

    crops = [(crop, crop.capitalize()) for crop in dict.fromkeys([*PRESETS, *filter(None, [config.crop])])]
    area, scale = ("area_ft2", 1 / SQUARE_FOOT) if reader.feet else ("area_m2", 1)
    prices = config.prices.model_dump() | {"surcharge_per_kwh": config.prices.surcharge_per_kwh or None}
    weather = [(None, Message("field.own_weather")), (True, Message("field.fetch_weather"))]
    days = [(None, Message("field.weekdays")), (True, Message("field.every_day"))]
    lamps = [(kind, Message(f"field.lamps_{kind}")) for kind in ("sodium", "led")]
    return {
        Message("field.group_crop"): [
            field("crop", value=config.crop, options=[(None, Message("field.other_crop")), *crops]),
            field(area, value=config.floor_m2 and round(config.floor_m2 * scale, 1), kind="number"),
            zone_field(("timezone",), entry.timezone, Message("field.key_timezone")),
            *([field("compartment", value=config.compartment)] if config.compartment else []),
        ],
        Message("field.group_prices"): [
            field("prices", "currency", value=config.prices.currency),
            *(price(key, value=prices[key]) for key in _PRICES),
        ],
        Message("field.group_peak"): [
            price("peak", "per_kwh", value=peak.per_kwh if peak else None),
            field("prices", "peak", "between", value=peak and list(peak.between), kind="span"),
            field("prices", "peak", "weekends", value=(peak and peak.weekends) or None, options=days),
        ],
        Message("field.group_price_files"): [
            *(
                field("prices", key, value=prices[key])
                for key in ("column", "area", "file_unit", "file_timezone")
            ),
            field("prices", "sequence", value=config.prices.sequence, kind="number"),
        ],
        Message("field.group_location"): [
            field("location", "latitude", value=place and place.latitude, kind="number"),
            field("location", "longitude", value=place and place.longitude, kind="number"),
            field(
                "location", "fetch_weather", value=(place and place.fetch_weather) or None, options=weather
            ),
        ],
        Message("field.group_equipment"): [
            field("equipment", "lamp_kind", value=config.equipment.lamp_kind, options=lamps),
            *(
                field(
                    "equipment",
                    key,
                    value=getattr(config.equipment, key),
                    kind="number",
                    scale=(reader.convert(1.0, "W/m²"), 0),
                )
                for key in _SIZES
            ),
        ],
        Message("field.group_limits"): _limits(config, reader),
    }


def _limits(config: SiteConfig, reader: Reader) -> list[Field]:
    fields = []
    for name, limit in limits_for(config.crop, config.risks).items():
        side, level = "below" if limit.above is None else "above", limit.level
        scale = (
            reader.convert(1.0, level.unit, is_change=True),
            reader.convert(0.0, level.unit, level.is_change),
        )
        label = Message(f"field.limit_{side}", risk=limit.label, unit=level.unit)
        fields.append(Field(("risks", name, side), label, limit.threshold, kind="number", scale=scale))
        if limit.rule != "mean":
            label = Message(f"field.hours_{limit.rule}", risk=limit.label)
            fields.append(Field(("risks", name, "hours"), label, limit.hours, kind="number"))
    return fields


def _rows(live: Live, entry: Entry, site: Site) -> list[_Row]:
    rows, readings = [], live.readings(entry.name)
    series = readings.columns.values()
    for number, column in readings.columns.items():
        heading, raw = column.heading.label, readings.held(number, ALL_DAYS)["value"]
        entries = [each for each in site.log.columns if each.column == heading] or [ColumnEntry("", heading)]
        fate = next((each for each in entries if each.file == str(column.path)), entries[0])
        values, measure = _as_read(site, fate, raw[np.isfinite(raw)], column.unit or "")
        if not len(values):
            continue
        low, high = (
            replace(end, quantity=fate.name) for end in Amount.alike([values.min(), values.max()], measure)
        )
        is_off = bool(Reader.is_off(low.value, fate.name))
        meaning = Message(
            f"page.column_{fate.status}",
            name=fate.name,
            span=Message("page.span", low=low, high=high, is_off=is_off),
        )
        source = column.file if sum(each.heading.label == heading for each in series) > 1 else ""
        own = entry.config.columns.get(heading, ColumnSettings())
        fields = column_fields(("columns", heading), own.quantity, own.unit)
        rows.append(
            _Row(
                heading,
                source,
                fate.name if fate.status == "mapped" else "",
                meaning,
                fate.detail,
                _points(values),
                fields,
            )
        )
    order = list(QUANTITIES)
    return sorted(rows, key=lambda row: order.index(row.quantity) if row.quantity in order else len(order))


def _as_read(site: Site, fate: ColumnEntry, raw: np.ndarray, written_unit: str) -> tuple[np.ndarray, str]:
    """The quantity that a column makes by itself, or else its own values; and their unit."""
    is_daily = fate.name in QUANTITIES and QUANTITIES[fate.name].role == "resource"
    tables = (site.daily,) if is_daily else (site.hourly, site.daily, site.harvests)
    is_alone = fate.status == "mapped" and sum(each.name == fate.name for each in site.log.columns) == 1
    for table in tables if is_alone else ():
        if fate.name in table and table[fate.name].count():
            return table[fate.name].dropna().to_numpy(float), unit(fate.name)
    return raw, (fate.unit or written_unit).replace("/m2", "/m²")


def _points(values: np.ndarray) -> str:
    scaled = _HEIGHT * (1 - (values[-_POINTS:] - values.min()) / (np.ptp(values) or 1))
    return " ".join(
        f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, _WIDTH, len(scaled)), scaled, strict=True)
    )
