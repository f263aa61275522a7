"""How a house's exports were understood, the reader's questions, and the house's settings."""

from dataclasses import dataclass

import numpy as np
from starlette.requests import Request

from hortcast.config import ColumnSettings, SiteConfig
from hortcast.crop.limits import PRESETS, WATCHED, limits_for
from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES, SQUARE_FOOT, label, unit
from hortcast.quality.log import ColumnEntry
from hortcast.report.days import rounded
from hortcast.report.page import Block, Bullets, Part, Section
from hortcast.report.units import Units
from hortcast.service.pages.fields import Field, asked_in, column_fields, units_by_quantity, zone_field
from hortcast.service.pages.frame import page, units_of
from hortcast.service.store import readings
from hortcast.service.store.database import Entry
from hortcast.service.work.live import Live
from hortcast.site import Site

_POINTS, _WIDTH, _HEIGHT = 7 * 24, 120, 30  # of a column's small chart
_SIZES = {
    "lamp_w_per_m2": "The lamps' power",
    "rail_pipe_w_per_k": "Size of the rail pipe, for each °C over the air",
    "grow_pipe_w_per_k": "Size of the grow pipe, likewise",
}
_ALL_DAYS = 0, 2**31


@dataclass(frozen=True)
class _Row:
    """A column. ``points`` draws its latest values."""

    heading: str
    source: str
    meaning: str
    detail: str
    span: str
    points: str
    fields: list[Field]


def setup(request: Request, live: Live, name: str) -> str:
    """The questions first, since forecasts may wait for them."""
    entry, units, site, sections = live.store.entry(name), units_of(request), None, []
    try:
        site = live.site(entry, "heat")
        asked = [asked_in(text, (), site.log.columns) for text in (*site.log.problems, *site.log.questions)]
    except InputError as reason:
        asked = [asked_in(str(reason), getattr(reason, "names", ()))]
    if asked:
        sections.append(
            Section("Questions", [Part("question.html", {"asked": each}) for each in asked], state="stale")
        )
    if entry.settings:
        sections.append(Section("The house", [Part("settings.html", {"groups": _settings(entry, units)})]))
    if site:
        notes: list[Block] = [
            Section("What was done to the readings", [Bullets(site.log.notes)], folded=True)
        ] * bool(site.log.notes)
        rows = _rows(live, entry, site, units)
        sections.append(
            Section(
                "How each column was understood",
                [Part("columns.html", {"rows": rows, "units": units_by_quantity()}), *notes],
            )
        )
    sections.append(Section("Add exports", [Part("drop.html", {"house": name})]))
    sections.append(Section("Remove this house", [Part("remove.html", {"house": name})]))
    return page(request, name, "", sections, house=name, tab="setup")


def _settings(entry: Entry, units: Units) -> dict[str, list[Field]]:
    config, money = entry.config, entry.config.prices.currency
    crops = dict.fromkeys([*PRESETS, *filter(None, [config.crop])])
    area, floor = (
        ("area_ft2", config.floor_m2 and config.floor_m2 / SQUARE_FOOT)
        if units.feet
        else ("area_m2", config.floor_m2)
    )
    place = config.location
    prices = {
        "gas_per_m3": "Gas, a m³",
        "heat_per_kwh": "Or heat, a kWh",
        "electricity_per_kwh": "Power, a kWh",
        "surcharge_per_kwh": "Taxes and fees on day-ahead prices, a kWh",
        "co2_per_kg": "CO₂, a kg",
        "crop_per_kg": "The crop, a kg, to trade kilos against cost",
    }
    peak = config.prices.peak
    return {
        "Crop and size": [
            Field(
                ("crop",),
                "Crop",
                config.crop,
                [(None, "Another, or not told"), *((crop, crop.capitalize()) for crop in crops)],
            ),
            Field((area,), f"Floor area ({'ft²' if units.feet else 'm²'})", floor, kind="number"),
            zone_field(("timezone",), entry.timezone),
            *[Field(("compartment",), "Compartment of the exports", config.compartment)]
            * bool(config.compartment),
        ],
        "Location": [
            Field(("location", "latitude"), "Latitude (° north)", place and place.latitude, kind="number"),
            Field(("location", "longitude"), "Longitude (° east)", place and place.longitude, kind="number"),
            Field(
                ("location", "fetch_weather"),
                "Weather forecast",
                (place and place.fetch_weather) or None,
                [(None, "Only from my exports"), (True, "Send the location to Open-Meteo")],
            ),
        ],
        "Prices": [
            Field(("prices", "currency"), "Currency", money),
            *(
                Field(
                    ("prices", key),
                    f"{text} ({money})",
                    getattr(config.prices, key) or None
                    if key.startswith("sur")
                    else getattr(config.prices, key),
                    kind="number",
                )
                for key, text in prices.items()
            ),
        ],
        "Peak rate of power": [
            Field(("prices", "peak", "per_kwh"), f"A kWh ({money})", peak and peak.per_kwh, kind="number"),
            Field(
                ("prices", "peak", "between"),
                "Hours, such as 7 to 23",
                peak and list(peak.between),
                kind="span",
            ),
            Field(
                ("prices", "peak", "weekends"),
                "Days",
                (peak and peak.weekends) or None,
                [(None, "Monday to Friday"), (True, "Every day")],
            ),
        ],
        "Equipment, where there is no meter": [
            Field(
                ("equipment", "lamp_kind"),
                "Lamps",
                config.equipment.lamp_kind,
                [("sodium", "Sodium"), ("led", "LED")],
            ),
            *(
                Field(
                    ("equipment", key),
                    f"{text} ({units.name('W/m²')})",
                    getattr(config.equipment, key),
                    kind="number",
                    scale=(units.of(1.0, "W/m²"), 0),
                )
                for key, text in _SIZES.items()
            ),
        ],
        "Limits of the crop's risks": _limits(config, units),
    }


def _limits(config: SiteConfig, units: Units) -> list[Field]:
    fields = []
    for name, limit in limits_for(config.crop, config.risks).items():
        side, measure = "below" if limit.above is None else "above", WATCHED[limit.variable][1]
        zero = units.of(0.0, measure, is_change=limit.variable == "dew_point_margin")
        scale = units.of(1.0, measure, is_change=True), zero
        fields.append(
            Field(
                ("risks", name, side),
                f"{limit.label}: {side} ({units.name(measure)})",
                limit.threshold,
                kind="number",
                scale=scale,
            )
        )
        if limit.rule != "mean":
            words = "for more than (hours)" if limit.rule == "spell" else "needed for (hours)"
            fields.append(
                Field(("risks", name, "hours"), f"{limit.label}: {words}", limit.hours, kind="number")
            )
    return fields


def _rows(live: Live, entry: Entry, site: Site, units: Units) -> list[_Row]:
    rows, series = [], readings.columns_of(live.store, entry)
    for column, number in series.items():
        heading, raw = column.heading.label, readings.held(live.store, number, *_ALL_DAYS)["value"]
        entries = [each for each in site.log.columns if each.column == heading]
        fate = next(
            (each for each in entries if each.file == column.file),
            entries[0] if entries else ColumnEntry("", heading),
        )
        values, measure = _as_read(site, fate, raw[np.isfinite(raw)], column.unit or "")
        if not len(values):
            continue
        values, own = units.of(values, measure), entry.config.columns.get(heading, ColumnSettings())
        meaning = {
            "mapped": label(fate.name).replace("rejects", "Rejects"),
            "kept": "Kept under its own name",
        }.get(fate.status, "Not used")
        span = f"{' to '.join(rounded([values.min(), values.max()]))} {units.name(measure)}"
        source = column.file * (sum(each.heading.label == heading for each in series) > 1)
        fields = column_fields(("columns", heading), own.quantity, own.unit)
        rows.append(_Row(heading, source, meaning, fate.detail, span, _points(values), fields))
    order = [quantity.label for quantity in QUANTITIES.values()]
    return sorted(rows, key=lambda row: order.index(row.meaning) if row.meaning in order else len(order))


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
