"""Keys of the site file as fields of a form, so that the reader's questions are answered by choosing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Literal

from hortcast.config import LABELS, zone_names
from hortcast.glossary import QUANTITIES
from hortcast.ingest.text import units
from hortcast.messages import ChooseCompartment, Message, Setting

Key = tuple[str, ...]
Option = tuple[Any, str]
_UNITS = (
    "°C", "°F", "K", "%", "fraction", "ppm", "g/m³", "kPa", "hPa", "W/m²", "J/cm²", "lux", "µmol/m²/s", "m/s", "km/h",
    "mph", "mm", "kWh/m²", "MJ/m²", "kWh/ft²", "kWh", "MWh", "MJ", "GJ", "m³", "m³/m²", "therms", "kW", "W",
    "L/m²", "L", "kg/m²", "g/m²", "lb/ft²", "kg", "g", "lb", "kg/plant", "g/plant",
)  # fmt: skip
_ALTERNATIVES = {"quantities.small_plots"}  # questions that one of their remedies settles without the other
# By key, its values and the names of their words in the catalogue.
_CHOICES: dict[str, dict[Any, str]] = {
    "date_order": {"dmy": "day_first", "mdy": "month_first", "ymd": "year_first"},
    "decimal": {".": "point", ",": "comma"},
    "time_marks": {"start": "start", "end": "end"},
    "cumulative": {True: "running_total", False: "own_amount"},
    "combine": {"sum": "added", "mean": "averaged"},
    "place": {"inside": "inside", "outside": "outside"},
    "ignore": {False: "read", True: "left_out"},
    "encoding": {
        "utf-8": "unicode",
        "cp1252": "western",
        "cp1250": "central",
        "cp1251": "cyrillic",
        "cp1253": "greek",
        "cp1254": "turkish",
        "shift_jis": "japanese",
        "gb18030": "chinese",
        "cp949": "korean",
    },
}


@dataclass(frozen=True)
class Field:
    """A control that sets the ``key`` of the site file. With no ``options`` it is typed in.

    With no key, each option is a table of settings.
    """

    key: Key
    label: str
    value: Any = None
    options: Sequence[Option] = ()
    kind: Literal["text", "number", "span"] = "text"
    is_required: bool = True  # in the form of a question
    scale: tuple[float, float] = (1, 0)  # what is shown is the value times the first, plus the second


def fields_for(message: Message) -> list[Field]:
    """The controls that settle a message. Its examples are not chosen beforehand; what was assumed is."""
    fields: list[Field] = []
    for remedy in message.remedies:
        if isinstance(remedy, Setting):
            fields += _column_asked(remedy) if remedy.key[-2:-1] == ("columns",) else [_field(remedy)]
        elif isinstance(remedy, ChooseCompartment):
            fields.append(_compartment_field(remedy))
    if _ALTERNATIVES.intersection(message.codes):
        fields = [replace(field, is_required=False) for field in fields]
    return list({field.key: field for field in fields}.values())


def compartments_in(message: Message) -> tuple[str, ...]:
    """Those of which several may each become a house."""
    choices = [each for each in message.remedies if isinstance(each, ChooseCompartment) and not each.column]
    return choices[0].names if choices else ()


def column_fields(key: Key, quantity: str | None, unit: str | None) -> list[Field]:
    """What a column of numbers is, and its unit."""
    meanings, listed = (
        [(None, Message("field.as_read")), *_meanings()],
        [(None, Message("field.as_written")), *_units_with(unit)],
    )
    return [
        Field((*key, "quantity"), Message("field.column_is", column=key[-1]), quantity, meanings),
        Field((*key, "unit"), Message("field.its_unit"), unit, listed),
    ]


def zone_field(key: Key, zone: str | None, label: str) -> Field:
    """A choice of all time zones."""
    names = dict.fromkeys([*filter(None, [zone]), *zone_names()])
    return Field(key, label, zone, [(name, name.replace("_", " ")) for name in names])


@cache
def units_by_quantity() -> dict[str, list[str]]:
    """Those of the units on offer that suit each quantity."""
    parsed = {text: unit for text in _UNITS if (unit := units.parse(text))}
    by_name = {
        name: [text for text, unit in parsed.items() if units.suits(name, unit)] for name in QUANTITIES
    }
    return by_name | {"rejects": by_name["harvest"]}


def _field(setting: Setting) -> Field:
    key, name = setting.key, setting.key[-1]
    label = Message(f"field.key_{name}")
    if key[0] == "files" and "columns" not in key:
        label = Message("field.in_file", label=label, file=key[1])
    if name in _CHOICES:
        return Field(
            key,
            label,
            None,
            [(value, Message(f"field.choice_{words}")) for value, words in _CHOICES[name].items()],
        )
    if name == "timezone":
        return zone_field(key, setting.assumed, label)
    if isinstance(setting.assumed, list | tuple):
        return Field(key, label, None, [(each, each) for each in setting.assumed])
    return Field(key, label, kind="number" if isinstance(setting.example, int | float) else "text")


def _column_asked(setting: Setting) -> list[Field]:
    key = setting.key
    example, assumed = (
        each if isinstance(each, dict) else {"quantity": each} for each in (setting.example, setting.assumed)
    )
    labels = [(name, Message("field.names_a", kind=name)) for name in LABELS]
    label = Message("field.column_is", column=key[-1])
    fields = [Field((*key, "quantity"), label, assumed.get("quantity"), [*_meanings(), *labels])]
    if "unit" in example:
        unit = assumed.get("unit") or None
        fields.append(
            Field((*key, "unit"), Message("field.its_unit"), unit, _units_with(unit, example["unit"]))
        )
    elif example["quantity"] not in LABELS:
        fields.append(column_fields(key, None, None)[1])
    return fields + [
        _field(Setting((*key, name), example[name])) for name in example if name not in ("quantity", "unit")
    ]


def _compartment_field(choice: ChooseCompartment) -> Field:
    if not choice.column:
        return Field(
            ("compartment",), Message("field.key_compartment"), None, [(name, name) for name in choice.names]
        )
    together = {"columns": {choice.column: {"quantity": "sensor"}}}, Message("field.all_as_one")
    alone = [({"compartment": name}, Message("field.only", name=name)) for name in choice.names]
    return Field((), Message("field.read"), None, [together, *alone])


def _units_with(*own: str | None) -> list[Option]:
    return [(each, each) for each in dict.fromkeys([*filter(None, own), *_UNITS])]


def _meanings() -> list[Option]:
    known = sorted(((name, each.label) for name, each in QUANTITIES.items()), key=lambda option: option[1])
    return [*known, *((name, Message(f"field.meaning_{name}")) for name in ("rejects", "keep", "ignore"))]
