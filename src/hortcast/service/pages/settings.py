"""The form of a house's settings, and the numbers that are typed into any form."""

from collections.abc import Iterator
from typing import Any

from hortcast.config import SiteConfig
from hortcast.crop.limits import PRESETS, limits_for
from hortcast.errors import InputError
from hortcast.glossary import SQUARE_FOOT
from hortcast.messages import Allow, Message, Reader
from hortcast.quality.typed_numbers import Range, likely_range, typed_number
from hortcast.service.pages.fields import Field, patch_of, zone_field
from hortcast.service.pages.scopes import Key
from hortcast.service.store.database import Conflict, Entry

_FIGURES = 10  # that are kept of a converted number, so that 68 °F is stored as 20
_BOUNDED = ("location", "equipment", "risks")  # tables whose own bounds leave no room for doubt
_PRICES = (
    "gas_per_m3",
    "heat_per_kwh",
    "electricity_per_kwh",
    "surcharge_per_kwh",
    "co2_per_kg",
    "crop_per_kg",
)
_SIZES = ("lamp_w_per_m2", "rail_pipe_w_per_k", "grow_pipe_w_per_k")


def groups_of(entry: Entry, reader: Reader) -> dict[Message, list[Field]]:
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
            Field(("location", "name"), Message("field.key_location_name"), place and place.name),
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


def as_typed(changes: dict[str, Any], entry: Entry, reader: Reader, is_sure: bool) -> dict[str, Any]:
    """A page's patch, with its numbers read, and taken from the reader's units to the site file's.

    Raises:
        Conflict: If one is unlikely, unless the user ``is_sure``.
    """
    fields = {field.key: field for group in groups_of(entry, reader).values() for field in group}
    for name in ("area_m2", "area_ft2", "plot_m2", "plants_per_m2"):  # which a question may ask for
        fields[name,] = Field((name,), Message(f"field.key_{name}"), kind="number")
    values = dict(_leaves(changes))
    currency, doubts = str(values.get(("prices", "currency")) or entry.config.prices.currency), []
    for key, text in values.items():
        if (field := fields.get(key)) and field.kind == "number" and isinstance(text, str):
            (size, zero), likely = field.scale, likely_range(key[-1], currency)
            number = _number(field, text, likely and (likely[0] * size + zero, likely[1] * size + zero))
            value = values[key] = float(f"{(number - zero) / size:.{_FIGURES}g}")
            # A thing may be free, and the settings themselves refuse less than nothing.
            if likely and value > 0 and not likely[0] <= value <= likely[1] and key[0] not in _BOUNDED:
                doubts.append(
                    Message("answers.unlikely", label=field.label, number=number, is_low=value < likely[0])
                )
    if doubts and not is_sure:
        raise Conflict(Message("answers.are_you_sure", Allow("confirmed"), doubts=doubts))
    return patch_of(values)


def _number(field: Field, text: str, likely: Range | None) -> float:
    try:
        return typed_number(text, likely)
    except InputError as reason:
        raise InputError(Message("answers.in_field", label=field.label, cause=reason.message)) from reason


def _leaves(table: dict[str, Any], outer: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, (*outer, name))
        else:
            yield (*outer, name), value
