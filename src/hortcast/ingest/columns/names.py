"""What a column is, from its heading alone."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, lru_cache
from typing import Any

from hortcast.config import ColumnSettings
from hortcast.errors import InputError
from hortcast.glossary import CLIMATE, QUANTITIES, WEATHER
from hortcast.ingest.columns.table import Heading
from hortcast.ingest.text import units
from hortcast.ingest.text.units import Unit
from hortcast.ingest.text.words import Word, concepts, data_file, key, words

_SERIAL_NUMBER = re.compile(r"(?:\w+ )?S/N:? ?\d+,?")
_IMPLIED = {"temperature": "temperature", "humidity": "humidity", "ppm": "co2", "photons": "par"}
_ROMAN = ("i", "ii", "iii", "iv")


class Rank(IntEnum):
    """How sure a mapping is. Of several columns for one quantity, only the surest are used."""

    CONFIGURED = 0
    GLOSSARY = 1
    EXPLICIT = 2
    BARE = 3  # it does not say inside or outside
    VAGUE = 4  # it does not say which screen, vent or pipe
    GUESSED = 5  # it has words that no list knows


@dataclass(frozen=True)
class Meaning:
    """A column's quantity (None if it has none), and what else its heading tells.

    Attributes:
        placed: Whether the heading says inside or outside.
        unknown: The words that no list knows.
        prefix: Such words at the start, which may name a compartment.
        grade: What tells one quality class from another.
        replicate: The plant or plot of a trial that a harvest was weighed on.
    """

    quantity: str | None
    rank: Rank
    unit: Unit | None
    concepts: frozenset[str]
    placed: bool = True
    unknown: tuple[str, ...] = ()
    prefix: str = ""
    compartment: str = ""
    cumulative: bool | None = None
    cultivar: str = ""
    grade: tuple[str, ...] = ()
    replicate: str = ""
    ignored: bool = False


def outside_twins() -> dict[str, str]:
    """For each inside quantity that has one, the same thing measured outside."""
    return data_file("rules")["outside"]


@lru_cache(maxsize=8192)
def meaning_of(heading: Heading, without_prefix: bool = False, harvest: bool = False) -> Meaning:
    """Read a heading.

    Args:
        without_prefix: Its first words are known to name a compartment.
        harvest: It stands in a harvest log, so it need not say so itself.
    """
    pieces = [units.split(_SERIAL_NUMBER.sub("", text)) for text in (heading.name, *heading.qualifiers)]
    unit = units.parse(heading.unit) or next((found for _, found in pieces if found), None)
    texts = [text for text, _ in pieces] + (
        [heading.unit] if heading.unit and not units.parse(heading.unit) else []
    )
    compartment, found = _without_compartment([word for text in texts for word in words(text)])
    prefix = _prefix(found)
    found = found[len(prefix) :] if without_prefix else found
    telling = [word for word in found if not word.concepts & {"mean", "number"}]
    if unit is None and len(telling) > 1 and (unit := _unit_letter(telling)):
        found = [word for word in found if word is not telling[-1]]
    said = frozenset(concept for word in found for concept in word.concepts or ("unknown",))
    said |= {"harvest"} if harvest else set()
    base = Meaning(
        None,
        Rank.GUESSED,
        unit,
        said,
        unknown=tuple(word.text for word in found if not word.concepts and len(word.text) > 1),
        prefix=" ".join(word.text for word in prefix),
        compartment=compartment,
        cumulative=True if "cumulative" in said else False if "each" in said else None,
    )
    plain = "".join(word.text for word in found)
    meaning = _by_name(base, key(texts[0]), texts[1:]) or _by_name(base, plain, []) or _by_rules(base)
    if meaning.quantity == "harvest":
        cultivar, grade = _cultivar_and_grade(" ".join(texts), found)
        return replace(meaning, cultivar=cultivar, grade=grade, rank=Rank.EXPLICIT)
    return meaning


def overridden(meaning: Meaning, setting: ColumnSettings, label: str, rank: Rank) -> Meaning:
    """The meaning with what the site file, or a vendor's format, says of the column."""
    unit = meaning.unit
    if setting.unit is not None and (unit := units.parse(setting.unit)) is None:
        raise InputError(
            f"The site file gives the column {label!r} the unit {setting.unit!r}, which is not known. "
            "Write it as in °F, 0.1 °C, km/h, J/cm², MJ/m², m³ or g/plant."
        )
    if setting.quantity is None:
        meaning = meaning if meaning.quantity else _by_rules(replace(meaning, unit=unit))
    elif setting.quantity in QUANTITIES:
        meaning = replace(meaning, quantity=setting.quantity, rank=rank, placed=True)
    else:
        meaning = replace(meaning, quantity=None, rank=rank, ignored=setting.quantity == "ignore")
    if meaning.quantity and unit and not units.suits(meaning.quantity, unit):
        raise InputError(
            f"The column {label!r} is in {unit.text}, which is no unit of {meaning.quantity}. "
            "Correct its quantity or its unit in the site file."
        )
    cumulative = meaning.cumulative if setting.cumulative is None else setting.cumulative
    return replace(meaning, unit=unit, cumulative=cumulative, cultivar=setting.cultivar or meaning.cultivar)


def _by_name(base: Meaning, name: str, qualifiers: list[str]) -> Meaning | None:
    added = frozenset().union(*map(concepts, qualifiers))
    if name not in _whole_names() or not added <= _neutral():
        return None
    quantity, unit, rank = _whole_names()[name]
    if base.unit and not units.suits(quantity, base.unit):
        return None
    said = base.concepts - {"unknown"}
    placed = bool(said & {"inside", "outside"}) or quantity not in outside_twins() or "_air" in quantity
    placed |= rank == Rank.EXPLICIT
    if "outside" in added:
        quantity = outside_twins().get(quantity, quantity)
    unknown = tuple(word.text for text in qualifiers for word in words(text) if not word.concepts)
    return replace(
        base,
        quantity=quantity,
        rank=Rank.GUESSED
        if unknown
        else rank
        if placed or (rank == Rank.GLOSSARY and "_" in quantity)
        else Rank.BARE,
        unit=base.unit or unit,
        concepts=said | {"named"},
        placed=placed,
        unknown=unknown,
    )


def _by_rules(base: Meaning) -> Meaning:
    said = base.concepts - {"calculated", "named"}
    guessed = bool(base.unknown)
    if said <= _neutral() and not guessed and base.unit and base.unit.dimension in _IMPLIED:
        # "Inside (°C)" is a temperature, but a bare "Sensor 3 (°C)" could be anything's.
        guessed |= (
            base.unit.dimension != "humidity" and not said & {"inside", "outside"} and not base.compartment
        )
        said |= {_IMPLIED[base.unit.dimension]}
    for rule in _rules():
        fits = rule["needs"] <= said <= rule["needs"] | rule["allows"] | _neutral()
        quantity = _in_place(rule["quantity"], said) if fits else None
        if quantity is None or not (
            units.suits(quantity, base.unit) if base.unit else not rule.get("with_unit")
        ):
            continue
        if guessed and not base.unit and quantity not in (*CLIMATE, *WEATHER, "harvest"):
            continue
        placed = bool(said & {"inside", "outside"} or base.compartment) or quantity not in outside_twins()
        rank = Rank.VAGUE if rule.get("alone") else Rank.EXPLICIT if placed else Rank.BARE
        return replace(base, quantity=quantity, rank=Rank.GUESSED if guessed else rank, placed=placed)
    return base


def _in_place(quantity: str, said: frozenset[str]) -> str | None:
    """The quantity as measured where the name says; None if it has no such form."""
    outdoors = QUANTITIES[quantity].role == "outside"
    if "outside" in said:
        return quantity if outdoors else outside_twins().get(quantity)
    if "inside" in said and outdoors:
        return next((inside for inside, outside in outside_twins().items() if outside == quantity), None)
    return quantity


def _without_compartment(found: list[Word]) -> tuple[str, list[Word]]:
    """The compartment that the words name, as in "Afd 4" or "1동", and the other words."""
    for position, word in enumerate(found):
        if "compartment" not in word.concepts:
            continue
        beside = position - 1 if word.text == "동" else position + 1
        other = found[beside] if 0 <= beside < len(found) else None
        is_name = other and word.concepts == {"compartment"} and other.concepts <= {"position"}
        if other and (is_name or "number" in other.concepts or re.fullmatch("[a-h]", other.text)):
            rest = [each for number, each in enumerate(found) if number not in (position, beside)]
            return other.text, rest
    return "", found


def _prefix(found: list[Word]) -> list[Word]:
    length = next(
        (number for number, word in enumerate(found) if not word.concepts <= {"number", "position"}), 0
    )
    return found[:length]


def _unit_letter(found: list[Word]) -> Unit | None:
    """A last word that is a unit only after the right quantity, as in "Temp F" or "rain_in"."""
    before = frozenset().union(*(word.concepts for word in found[:-1]))
    if found[-1].text in ("c", "f", "k") and before & {"temperature", "dew"}:
        return units.parse(found[-1].text.upper())
    if found[-1].text in ("in", "cm") and before & {"rain", "precipitation", "snow"}:
        return units.parse(found[-1].text)
    return units.parse("L") if found[-1].text == "l" and before & {"water", "irrigation", "drain"} else None


def _cultivar_and_grade(text: str, found: list[Word]) -> tuple[str, tuple[str, ...]]:
    """The cultivar, as it is spelt in the heading, and the quality class."""
    names: list[str] = []
    grade: list[str] = []
    after: frozenset[str] = frozenset()
    kept = {word.text for word in found}
    for token in re.findall(r"[^\W_]+", text):
        said = concepts(token)
        strange = [word for word in words(token) if word.concepts <= {"number"} and word.text in kept]
        short = all(len(word.text) == 1 or word.text in _ROMAN or word.concepts for word in strange)
        if (after == {"cultivar"} and not said & {"harvest", "class"}) or (not short and after != {"class"}):
            names.append(token)
        elif after == {"class"} and not said & {"harvest", "total"}:
            grade.append(key(token))
        elif strange or "class" in said:
            (names if names and "class" not in said and token.isdigit() else grade).append(key(token))
        after = said
    return " ".join(names), tuple(grade)


@cache
def _neutral() -> frozenset[str]:
    return frozenset(data_file("rules")["neutral"].split())


@cache
def _rules() -> list[dict[str, Any]]:
    return [
        rule | {part: frozenset(rule.get(part, "").split()) for part in ("needs", "allows")}
        for rule in data_file("rules")["rules"]
    ]


@cache
def _whole_names() -> dict[str, tuple[str, Unit | None, Rank]]:
    """The glossary's own names, whose totals are in its units, and the listed ones."""
    names = {
        key(name): (name, units.of(name) if quantity.role in ("resource", "crop") else None, Rank.GLOSSARY)
        for name, quantity in QUANTITIES.items()
    }
    for source in data_file("names").values():
        for name, meaning in source.items():
            quantity, _, unit = meaning.partition(", ")
            names[key(name)] = (quantity, units.parse(unit), Rank.EXPLICIT)
    return names
