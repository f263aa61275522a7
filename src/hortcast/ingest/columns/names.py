"""What a column is, from its heading alone."""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache, lru_cache
from itertools import takewhile
from typing import Any, NamedTuple

from hortcast.config import ColumnSettings
from hortcast.errors import InputError
from hortcast.glossary import CLIMATE, QUANTITIES, WEATHER, quantity_and_probe
from hortcast.ingest.columns.table import Heading
from hortcast.ingest.text import units
from hortcast.ingest.text.units import Unit
from hortcast.ingest.text.words import Word, concept_set, concepts, data_file, key, words
from hortcast.messages import Message
from hortcast.quality.log import Detail

VERDICTS = frozenset({"marketable", "reject"})  # the concepts that say whether a harvest can be sold
_SERIAL_NUMBER = re.compile(r"(?:\w+ )?S/N:? ?\d+,?")
_CODE = re.compile(r"(?i)\d[cfk]\d")  # in which a letter is no unit
_IMPLIED = {"temperature": "temperature", "humidity": "humidity", "ppm": "co2", "photons": "par"}
_NEUTRAL = concept_set("neutral")
_ROMAN = ("i", "ii", "iii", "iv")
_FOLLOW_THEIR_NAMES = ("동", "농가", "농장")
_NOTHING_STATED = ColumnSettings()


class Rank(IntEnum):
    """How sure a mapping is. Of several columns for one quantity, only the surest are used."""

    CONFIGURED = 0
    GLOSSARY = 1
    EXPLICIT = 2
    BARE = 3  # it does not say inside or outside
    VAGUE = 4  # it does not say which screen, vent or pipe
    GUESSED = 5  # it has words that no list knows


class Source(NamedTuple):
    """What a column of labels says of where rows come from. Its ``kind`` is sensor, plot or unknown."""

    kind: str
    column: str
    text: str


@dataclass(frozen=True)
class Meaning:
    """A column's quantity (None if it has none), and what else its heading tells.

    Attributes:
        placed: Whether the heading says inside or outside.
        unknown: The words that no list knows.
        prefix: Such words at the start, which may name a compartment.
        grade: What tells one quality class from another.
        sources: The sensor, meter or plot, where a table holds several.
        rank_by_name: For a column that the site file maps to what it says itself, the rank that it had.
        stated: What the site file says of the column. None of that is second-guessed.
        ignored: Why the column is no measurement, if it is none.
    """

    quantity: str | None
    rank: Rank
    unit: Unit | None
    concepts: frozenset[str]
    placed: bool = True
    unknown: tuple[str, ...] = ()
    words: tuple[Word, ...] = ()
    prefix: str = ""
    compartment: str = ""
    cumulative: bool | None = None
    cultivar: str = ""
    grade: tuple[str, ...] = ()
    sources: tuple[Source, ...] = ()
    rank_by_name: Rank | None = None
    stated: ColumnSettings = _NOTHING_STATED
    ignored: Detail = ""

    @property
    def role(self) -> str | None:
        """Its quantity's role in the glossary."""
        return QUANTITIES[self.quantity].role if self.quantity else None

    @property
    def is_outdoors(self) -> bool:
        """Whether it is weather, which serves every compartment."""
        return self.role == "outside"

    @property
    def dimension(self) -> str | None:
        """What its unit measures."""
        return self.unit.dimension if self.unit else None

    @property
    def is_mapped(self) -> bool:
        """Whether the site file says what it is."""
        return self.rank == Rank.CONFIGURED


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
    quantity, probe = quantity_and_probe(heading.name)
    if probe:  # whose name is the user's own, and says nothing of what it measures
        return meaning_of(replace(heading, name=quantity))
    pieces = [units.split(_SERIAL_NUMBER.sub("", text)) for text in (heading.name, *heading.qualifiers)]
    unit = units.parse(heading.unit) or next((found for _, found in pieces if found), None)
    texts = [text for text, _ in pieces]
    if heading.unit and not units.parse(heading.unit):
        texts.append(heading.unit)
    context = concepts(heading.name) | {"any", f"in_{unit.dimension}" if unit else ""}
    for short in data_file("rules")["short_forms"]:
        if context.intersection(short["beside"].split()):
            texts = [re.sub(short["form"], short["words"], text) for text in texts]
    compartment, found = _without_compartment([word for text in texts for word in words(text)])
    prefix = _prefix(found)
    found = found[len(prefix) :] if without_prefix else found
    telling = [word for word in found if not word.concepts & {"mean", "number"}]
    may_end_in_a_unit = unit is None and len(telling) > 1 and not _CODE.search(heading.name)
    if may_end_in_a_unit and (unit := _unit_letter(telling)):
        found = [word for word in found if word is not telling[-1]]
    said = frozenset(concept for word in found for concept in word.concepts or ("unknown",))
    said |= {"harvest"} if harvest else set()
    said |= {"gas"} if unit and unit.is_therms else set()
    base = Meaning(
        None,
        Rank.GUESSED,
        unit,
        said,
        unknown=tuple(word.text for word in found if not word.concepts and len(word.text) > 1),
        words=tuple(found),
        prefix=" ".join(word.text for word in prefix),
        compartment=compartment,
        cumulative=True if "cumulative" in said else False if "each" in said else None,
    )
    plain = "".join(word.text for word in found)
    meaning = _by_name(base, key(texts[0]), texts[1:]) or _by_name(base, plain, []) or _by_rules(base)
    if meaning.quantity == "harvest":
        plot, found = _without_plot(found)
        sources = (Source("plot", "", plot),) if plot else ()
        cultivar, grade = _cultivar_and_grade(" ".join(texts), found)
        return replace(meaning, sources=sources, cultivar=cultivar, grade=grade, rank=Rank.EXPLICIT)
    return meaning


def overridden(meaning: Meaning, setting: ColumnSettings, label: str, rank: Rank) -> Meaning:
    """The meaning with what the site file, or a vendor's format, says of the column."""
    unit = meaning.unit
    if setting.unit is not None and (unit := units.parse(setting.unit)) is None:
        raise InputError(Message("columns.unknown_unit", column=label, unit=setting.unit))
    if setting.quantity is None:
        meaning = meaning if meaning.quantity else _by_rules(replace(meaning, unit=unit))
    elif setting.quantity == "rejects":
        meaning = replace(meaning, quantity="harvest", rank=rank, concepts=meaning.concepts | {"reject"})
    elif setting.quantity in QUANTITIES:
        by_name = meaning.rank if meaning.quantity == setting.quantity else None
        placed = meaning.placed or by_name is None
        meaning = replace(
            meaning, quantity=setting.quantity, rank=rank, placed=placed, rank_by_name=by_name, ignored=""
        )
    elif setting.quantity == "ignore":
        why = Message("reading.by_settings" if rank == Rank.CONFIGURED else "columns.bookkeeping")
        meaning = replace(meaning, quantity=None, rank=rank, ignored=why)
    else:
        meaning = replace(meaning, quantity=None, rank=rank, ignored="")
    if unit and unit.is_therms:
        meaning = replace(meaning, concepts=meaning.concepts | {"gas"})
    if meaning.quantity and unit and not units.suits(meaning.quantity, unit):
        raise InputError(
            Message("columns.unsuitable_unit", column=label, unit=unit.text, quantity=meaning.quantity)
        )
    _refuse_idle_keys(meaning, setting, label)
    return replace(
        meaning,
        unit=unit,
        cumulative=meaning.cumulative if setting.cumulative is None else setting.cumulative,
        cultivar=setting.cultivar or meaning.cultivar,
        stated=setting if rank == Rank.CONFIGURED else meaning.stated,
    )


def _refuse_idle_keys(meaning: Meaning, setting: ColumnSettings, label: str) -> None:
    """Refuse what the site file says of a column, if it could have no effect on one of that quantity."""
    quantity = QUANTITIES.get(meaning.quantity or "")
    is_amount = quantity is not None and (quantity.aggregate == "sum" or quantity.unit == "W/m²")
    idle = {
        "cumulative": setting.cumulative and not is_amount,
        "cultivar": setting.cultivar and meaning.quantity != "harvest",
        "combine": setting.combine and meaning.quantity != "harvest",
        "unit": setting.unit and setting.quantity is None and quantity is None,
    }
    for name, is_idle in idle.items():
        if is_idle and not meaning.ignored:
            raise InputError(Message("columns.idle_key", key=name, column=label, quantity=meaning.quantity))


def _by_name(base: Meaning, name: str, qualifiers: list[str]) -> Meaning | None:
    added = frozenset().union(*map(concepts, qualifiers))
    if name not in _whole_names() or not added <= _NEUTRAL:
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
    if unknown:
        rank = Rank.GUESSED
    elif not placed and not (rank == Rank.GLOSSARY and "_" in quantity):
        rank = Rank.BARE
    named = replace(base, quantity=quantity, rank=rank, unit=base.unit or unit, concepts=said | {"named"})
    return replace(named, placed=placed, unknown=unknown)


def _by_rules(base: Meaning) -> Meaning:
    said = base.concepts - {"calculated", "named"}
    guessed, is_placed = bool(base.unknown), bool(said & {"inside", "outside"} or base.compartment)
    if said <= _NEUTRAL and not guessed and base.unit and base.unit.dimension in _IMPLIED:
        # "Inside (°C)" is a temperature, but a bare "Sensor 3 (°C)" could be anything's.
        guessed = base.dimension != "humidity" and not is_placed
        said |= {_IMPLIED[base.unit.dimension]}
    for rule in _rules():
        fits = rule["needs"] <= said <= rule["needs"] | rule["allows"] | _NEUTRAL
        quantity = _in_place(rule["quantity"], said) if fits else None
        if quantity is None or (base.unit and not units.suits(quantity, base.unit)):
            continue
        if (rule.get("with_unit") and not base.unit) or (
            rule.get("in_energy") and base.dimension != "energy"
        ):
            continue
        if guessed and not base.unit and quantity not in (*CLIMATE, *WEATHER, "harvest"):
            continue
        placed = is_placed or quantity not in outside_twins()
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
    named = []
    for position, word in enumerate(found):
        beside = position - 1 if word.text in _FOLLOW_THEIR_NAMES else position + 1
        if "compartment" not in word.concepts or not 0 <= beside < len(found):
            continue
        other = found[beside]
        numbered = "number" in other.concepts or bool(re.fullmatch("[a-h]", other.text))
        if numbered or (word.concepts == {"compartment"} and other.concepts <= {"position"}):
            rest = [each for number, each in enumerate(found) if number not in (position, beside)]
            named.append((not numbered, other.text, rest))
    # In "Temp afd Mid, Afd 7" the number names the compartment, and "Mid" a place in it.
    return min(named, key=lambda each: each[0])[1:] if named else ("", found)


def _without_plot(found: list[Word]) -> tuple[str, list[Word]]:
    """The plot that the words name, as in "Plot 3" or "Treatment Dry Rep 2", and the other words."""
    names = [position + 1 for position, word in enumerate(found[:-1]) if "replicate" in word.concepts]
    names = [position for position in names if found[position].concepts <= {"number", "position"}]
    rest = [word for position, word in enumerate(found) if position not in names]
    return " ".join(found[position].text for position in names), rest


def _prefix(found: list[Word]) -> list[Word]:
    prefix = list(takewhile(lambda word: word.concepts <= {"number", "position"}, found))
    return prefix if len(prefix) < len(found) else []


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
        if said & VERDICTS or not any(word.text in kept for word in words(token)):
            continue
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
