"""Keys of the site file as fields of a form, so that the reader's questions are answered by choosing."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

from hortcast.config import LABELS, zone_names
from hortcast.glossary import QUANTITIES
from hortcast.ingest.text import units
from hortcast.quality.log import ColumnEntry
from hortcast.service.wording import for_pages

Key = tuple[str, ...]
Option = tuple[Any, str]
_UNITS = (
    "°C", "°F", "K", "%", "fraction", "ppm", "g/m³", "kPa", "hPa", "W/m²", "J/cm²", "lux", "µmol/m²/s", "m/s", "km/h",
    "mph", "mm", "kWh/m²", "MJ/m²", "kWh/ft²", "kWh", "MWh", "MJ", "GJ", "m³", "m³/m²", "therms", "kW", "W",
    "L/m²", "L", "kg/m²", "g/m²", "lb/ft²", "kg", "g", "lb", "kg/plant", "g/plant",
)  # fmt: skip
_CHOICES: dict[str, tuple[str, Sequence[Option]]] = {
    "date_order": (
        "Dates are written",
        [("dmy", "Day first: 31/12/2025"), ("mdy", "Month first: 12/31/2025"), ("ymd", "Year first")],
    ),
    "decimal": ("The decimal mark is", [(".", "A point: 20.5"), (",", "A comma: 20,5")]),
    "time_marks": (
        "A row's time marks",
        [("start", "The start of its period"), ("end", "The end of its period")],
    ),
    "cumulative": ("Its values are", [(True, "A running total"), (False, "Each period's own amount")]),
    "combine": ("Several such columns are", [("sum", "Added up"), ("mean", "Averaged")]),
    "place": ("It was measured", [("inside", "Inside"), ("outside", "Outside")]),
    "ignore": ("The file is", [(False, "Read"), (True, "Left out")]),
    "encoding": (
        "Its letters are",
        [
            ("utf-8", "Unicode"),
            ("cp1252", "Western European"),
            ("cp1250", "Central European"),
            ("cp1251", "Cyrillic"),
            ("cp1253", "Greek"),
            ("cp1254", "Turkish"),
            ("shift_jis", "Japanese"),
            ("gb18030", "Chinese"),
            ("cp949", "Korean"),
        ],
    ),
}
_NUMBERS = {
    "area_m2": "Floor area (m²)",
    "plot_m2": "Area of a plot (m²)",
    "plants_per_m2": "Plants for each m²",
}
_INLINE = re.compile(r'\b(?:encoding|decimal|date_order|area_m2|plot_m2|plants_per_m2) = (?:"[^"]*"|[\d.]+)')
_SOURCES = re.compile(r"column '(.*?)': .*choose one of (\".*\"), with --compartment")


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
    scale: tuple[float, float] = (1, 0)  # what is shown is the value times the first, plus the second


@dataclass(frozen=True)
class Asked:
    """A message of the reader's in words for a page, and the fields that settle it."""

    text: str
    fields: Sequence[Field]


def asked_in(message: str, compartments: Sequence[str] = (), columns: Sequence[ColumnEntry] = ()) -> Asked:
    """The lines of site file that a message offers become its fields.

    Those lines are examples or corrections, so none is chosen beforehand. Where the message says what one of the
    ``columns`` was taken as, that is.
    """
    text, *lines = message.split("\n    ")
    if sources := _SOURCES.search(text):
        names = tomllib.loads(f"names = [{sources[2]}]")["names"]
        together = {"columns": {sources[1]: {"quantity": "sensor"}}}, "All of them, as one house"
        return Asked(
            for_pages(text),
            [
                Field(
                    (), "Read", None, [together, *(({"compartment": name}, f"Only {name}") for name in names)]
                )
            ],
        )
    taken = [entry for entry in columns if entry.status == "mapped" and "taken as" in text]
    fields: dict[Key, Field] = {}
    for line in [*_INLINE.findall(text), *lines]:
        with suppress(tomllib.TOMLDecodeError):
            for key, value in _leaves(tomllib.loads(line)):
                fields |= {field.key: field for field in _fields_for(key, value, compartments, taken)}
    return Asked(for_pages(text), list(fields.values()))


def column_fields(key: Key, quantity: str | None, unit: str | None) -> list[Field]:
    """What a column of numbers is, and its unit."""
    return [
        Field(
            (*key, "quantity"), f"“{key[-1]}” is", quantity, [(None, "As hortcast reads it"), *_meanings()]
        ),
        Field((*key, "unit"), "Its unit", unit, [(None, "As the file says"), *_units_with(unit)]),
    ]


def _asked_of_column(key: Key, line: dict[str, Any], taken: Sequence[ColumnEntry]) -> list[Field]:
    entry = next((each for each in taken if key[-1] in (each.column, units.split(each.column)[0])), None)
    labels = [(name, f"The name of a {name}") for name in LABELS]
    fields = [Field((*key, "quantity"), f"“{key[-1]}” is", entry and entry.name, [*_meanings(), *labels])]
    if "unit" in line:
        unit = (entry.unit or None) if entry else None
        fields.append(Field((*key, "unit"), "Its unit", unit, _units_with(unit, line["unit"])))
    return fields + [
        _fields_for((*key, more), line[more], (), ())[0] for more in line.keys() - {"quantity", "unit"}
    ]


def _units_with(*own: str | None) -> list[Option]:
    return [(each, each) for each in dict.fromkeys([*filter(None, own), *_UNITS])]


def zone_field(key: Key, zone: str | None, label: str = "Time zone") -> Field:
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


def _meanings() -> list[Option]:
    known = sorted(
        ((name, quantity.label) for name, quantity in QUANTITIES.items()), key=lambda option: option[1]
    )
    others = [
        ("rejects", "Fruit that could not be sold"),
        ("keep", "Something else: keep it"),
        ("ignore", "Nothing of use: leave it out"),
    ]
    return [*known, *others]


def _leaves(table: dict[str, Any], key: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, dict) and key[-1:] != ("columns",):
            yield from _leaves(value, (*key, name))
        else:
            yield (*key, name), value


def _fields_for(
    key: Key, value: Any, compartments: Sequence[str], taken: Sequence[ColumnEntry]
) -> list[Field]:
    name, where = key[-1], f" in {key[1]}" if key[0] == "files" else ""
    if key[-2:-1] == ("columns",):
        return _asked_of_column(key, value if isinstance(value, dict) else {"quantity": value}, taken)
    if name in _CHOICES:
        return [Field(key, _CHOICES[name][0] + where, None, _CHOICES[name][1])]
    if name == "timezone":
        return [zone_field(key, value if where else None, f"Time zone{where}")]
    if name == "compartment":
        return [Field(key, "Compartment", None, [(each, each) for each in compartments or [value]])]
    if isinstance(value, int | float):
        return [Field(key, _NUMBERS.get(name, name.replace("_", " ").capitalize()), kind="number")]
    return [Field(key, name.replace("_", " ").capitalize() + where, value)]
