"""What a column is, given its neighbours, its file and the site file."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from hortcast.config import ColumnSettings
from hortcast.glossary import CLIMATE
from hortcast.ingest.columns.names import Meaning, Rank, meaning_of, outside_twins, overridden
from hortcast.ingest.columns.table import Heading, Table, column_setting
from hortcast.ingest.text import units
from hortcast.ingest.text.words import concept_set, concepts, key, words
from hortcast.messages import Message, Setting
from hortcast.periods import DAY_HOURS
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question

_WEATHER_SIGNS = ("wind_speed", "wind_direction", "precipitation", "rain", "snow")
_MOST_CO2_OUTSIDE = 600  # ppm, as a median: the open air holds some 430
_OF_ANY_STATION = {"temp_air", "relative_humidity", "dew_point", "pressure", "radiation"}
_COLD_ALL_DAY = 12  # °C, which the sun passes even in an unheated tunnel
_JUDGED = 600  # first readings, so that later ones cannot change the place
_NAME_LIKE = {"unknown", "number", "position"}


def meanings_in(
    table: Table,
    headings: list[Heading],
    values: list[np.ndarray],
    stated: dict[str, ColumnSettings],
    log: ReadingLog,
) -> list[Meaning]:
    """The meaning of each heading of a table, given its column's values and what the site file has ``stated``."""
    meanings = _with_compartments(table, headings)
    meanings = _with_harvests(table, headings, meanings)
    meanings = _with_diagnostics(meanings)
    for position, heading in enumerate(headings):
        if known := table.known.get(heading.label):
            meanings[position] = overridden(meanings[position], known, heading.label, Rank.BARE)
        meanings[position] = as_configured(meanings[position], heading, stated)
    return _placed(table, headings, meanings, _place(table, meanings, values, log), log)


def spellings(heading: Heading) -> list[str]:
    """The names by which the site file may call a column, the fullest first."""
    forms = dict.fromkeys([heading, heading.untagged])
    labels = [label for form in forms for label in (form.label, replace(form, unit="").label)]
    return [*labels, heading.name, units.split(heading.name)[0]]


def setting_of(heading: Heading, columns: dict[str, ColumnSettings]) -> ColumnSettings | None:
    """What the site file says of a column, if anything."""
    if not columns:
        return None
    by_key = {key(name): setting for name, setting in columns.items() if key(name)}
    found = (by_key[key(spelt)] for spelt in spellings(heading) if key(spelt) in by_key)
    return columns.get(heading.label) or next(found, None)


def as_configured(meaning: Meaning, heading: Heading, columns: dict[str, ColumnSettings]) -> Meaning:
    """The meaning with what the site file says of the column, if anything."""
    setting = setting_of(heading, columns)
    return overridden(meaning, setting, heading.label, Rank.CONFIGURED) if setting else meaning


def _with_diagnostics(meanings: list[Meaning]) -> list[Meaning]:
    """Mark what a logger records of itself. "Logger temperature" is that only beside the air's."""
    has_air = any(each.quantity == "temp_air" and "housing" not in each.concepts for each in meanings)

    def is_own(meaning: Meaning) -> bool:
        housed = meaning.quantity == "temp_air" and "housing" in meaning.concepts
        one_of_several = meaning.concepts & {"number", "position", "air"}
        return "diagnostic" in meaning.concepts or (housed and has_air and not one_of_several)

    return [
        replace(meaning, quantity=None, ignored=Message("columns.own_state")) if is_own(meaning) else meaning
        for meaning in meanings
    ]


def _with_compartments(table: Table, headings: list[Heading]) -> list[Meaning]:
    """The meanings, with compartments that are named by a header row, a prefix or the file's name."""
    meanings = [meaning_of(heading) for heading in headings]
    in_row = [_name_in_row(heading) for heading in headings]
    unnamed = [meaning_of(_without(heading, name)) for heading, name in zip(headings, in_row, strict=True)]
    houses = {name for name, meaning in zip(in_row, unnamed, strict=True) if meaning.quantity in CLIMATE}
    for position, (name, plain) in enumerate(zip(in_row, unnamed, strict=True)):
        if name and not meanings[position].compartment and (name in houses or plain.is_outdoors):
            meanings[position] = replace(plain, compartment=name)
    stripped = [
        meaning_of(heading, without_prefix=True) if meaning.prefix else meaning
        for heading, meaning in zip(headings, meanings, strict=True)
    ]
    groups: dict[str, set[str | None]] = defaultdict(set)
    for meaning in stripped:
        if meaning.quantity in CLIMATE or (meaning.prefix and meaning.role in ("control", "setpoint")):
            groups["" if meaning.compartment else meaning.prefix].add(meaning.quantity)
    if groups and "" not in groups and max(map(len, groups.values())) > 1:
        meanings = [
            replace(plain, compartment=plain.prefix) if plain.prefix in groups else meaning
            for meaning, plain in zip(meanings, stripped, strict=True)
        ]
    named = meaning_of(Heading(table.origin.sheet)).compartment or _compartment_of_file(table.origin.stem)
    return [replace(each, compartment=named) if named and not each.compartment else each for each in meanings]


def _compartment_of_file(stem: str) -> str:
    """The compartment in a name such as ``afd2_march``. In ``greenhouse_2024-03`` the number is a date."""
    found = meaning_of(Heading(stem)).compartment
    numbered = re.fullmatch(r"[1-9]\d{0,2}|[a-h]", found)
    is_a_date = numbered and re.search(rf"{found}[-_.]\d\d?[-_.]\d\d|{found}[-_.]20\d\d$", stem)
    return found if numbered and not is_a_date else ""


def _name_in_row(heading: Heading) -> str:
    return next((text for text in heading.qualifiers if _is_a_name(text)), "")


def _is_a_name(text: str) -> bool:
    said = concepts(text)
    is_a_unit = len(text) > 1 and units.parse(text)
    return bool(said & _NAME_LIKE) and said <= _NAME_LIKE | {"filler"} and not is_a_unit


def _without(heading: Heading, qualifier: str) -> Heading:
    rest = tuple(text for text in heading.qualifiers if text != qualifier)
    return replace(heading, qualifiers=rest) if qualifier else heading


def _with_harvests(table: Table, headings: list[Heading], meanings: list[Meaning]) -> list[Meaning]:
    """In a harvest log, a column of weights is a harvest even if it is named only for its cultivar or class."""
    title = " ".join([table.origin.stem, table.origin.sheet, table.title[:300]])
    said = concepts(title).union(*(concepts(heading.name) for heading in table.headings))
    if not said & {"harvest", "cultivar", "class", "marketable"}:
        return meanings
    in_title = (units.split(text)[1] for text in re.split(r"[\n,]", table.title[:300]))
    title_unit = next(filter(None, in_title), None)
    title_unit = title_unit if title_unit and units.suits("harvest", title_unit) else None
    explicit = any(meaning.quantity == "harvest" and meaning.unit for meaning in meanings)
    result = []
    for heading, meaning in zip(headings, meanings, strict=True):
        weighed = meaning.unit or title_unit or meaning.concepts & {"weight", "class", "marketable"}
        is_a_class = meaning.unit and meaning.concepts & {"class", "marketable", "reject", "total"}
        if meaning.quantity is None and weighed and (is_a_class or not explicit):
            promoted = meaning_of(heading, harvest=True)
            if promoted.quantity is None and _is_yield(meaning):
                # A cultivar may be named with words that mean something else, as "Red Sun" is.
                cultivar = units.split(heading.name)[0].strip()
                promoted = replace(meaning, quantity="harvest", rank=Rank.EXPLICIT, cultivar=cultivar)
            meaning = replace(promoted, compartment=meaning.compartment) if promoted.quantity else meaning
        result.append(
            replace(meaning, unit=meaning.unit or title_unit) if meaning.quantity == "harvest" else meaning
        )
    return result


def _is_yield(meaning: Meaning) -> bool:
    per_area = meaning.unit and meaning.dimension == "mass" and meaning.unit.per
    return bool(per_area) and not meaning.concepts & concept_set("no_yield")


def _place(table: Table, meanings: list[Meaning], values: list[np.ndarray], log: ReadingLog) -> str | None:
    """Where the site file, or else the file's name or its values, puts the table's bare names."""
    named = _place_in_name(table.origin.path, table.origin.sheet)
    if table.origin.settings.place or named != "outside":
        return table.origin.settings.place or named or _place_beside_sunlight(table, meanings, values, log)
    for meaning, column in zip(meanings, values, strict=True):
        if meaning.quantity == "co2" and not meaning.placed and np.nanmedian(column) > _MOST_CO2_OUTSIDE:
            log.note(Message("columns.co2_of_a_greenhouse", file=table.origin.file))
            return "inside"
    return named


def _place_beside_sunlight(
    table: Table, meanings: list[Meaning], values: list[np.ndarray], log: ReadingLog
) -> str | None:
    """A bare temperature beside little but the sun is the weather if it stays cold all day, as no house does."""
    quantities = {meaning.quantity for meaning in meanings} - {None}
    air = [each for each in zip(meanings, values, strict=True) if each[0].quantity == "temp_air"]
    is_bare = air and not any(meaning.placed or meaning.stated.quantity for meaning, _ in air)
    if not is_bare or table.known or not {"radiation"} <= quantities <= _OF_ANY_STATION:
        return None
    meaning, first = air[0][0], air[0][1][~np.isnan(air[0][1])][:_JUDGED]
    warmest = units.converted(np.quantile(first, 0.95), meaning.unit or units.of("temp_air"), "temp_air")
    is_cold = len(first) >= DAY_HOURS and warmest < _COLD_ALL_DAY
    if is_cold or "relative_humidity" not in quantities:
        _ask_about_place(table, "", bool(is_cold), log)
    return "outside" if is_cold else None


def _ask_about_place(table: Table, label: str, is_outside: bool, log: ReadingLog) -> None:
    here, other = ("outside", "inside") if is_outside else ("inside", "outside")
    setting = table.origin.alone(Setting(("place",), other, assumed=here))
    doubt = Message("columns.place_assumed", setting, is_outside=is_outside)
    log.ask(Question(doubt, ((table.origin.file, label),)))


def _placed(
    table: Table, headings: list[Heading], meanings: list[Meaning], place: str | None, log: ReadingLog
) -> list[Meaning]:
    """Move a bare "Temperature" outside where the table is a weather station's."""
    bare = [
        position
        for position, (heading, it) in enumerate(zip(headings, meanings, strict=True))
        if it.quantity and not (it.placed or it.stated.quantity or heading.label in table.known)
    ]
    if not bare:
        return meanings
    placed = {meaning.quantity for meaning in meanings if meaning.placed and meaning.rank != Rank.GUESSED}
    indoors = any(
        meaning.role in ("control", "setpoint") or meaning.quantity == "co2" for meaning in meanings
    )
    windy = any(sign in placed for sign in _WEATHER_SIGNS)
    windy |= any("observatory" in concepts(heading.name) for heading in table.headings)
    not_ambient = {meaning.quantity for meaning in meanings if "ambient" not in meaning.concepts}
    result = list(meanings)
    for position in bare:
        quantity = meanings[position].quantity or ""
        twin, label = outside_twins()[quantity], headings[position].label
        # Beside another reading of the same, "ambient" is the air around the greenhouse.
        around = "ambient" in meanings[position].concepts and quantity in not_ambient and twin not in placed
        if table.origin.settings.place:
            outside = place == "outside"
        elif around:
            outside = True
            inside = column_setting(label, quantity, assumed=twin)
            log.ask(Question(Message("columns.ambient_is_outside", inside), ((table.origin.file, label),)))
        elif placed & {twin, "temp_out", "relative_humidity_out"}:
            outside = twin not in placed and place == "outside" and not placed & set(CLIMATE) and not indoors
        elif placed & set(CLIMATE):
            outside = windy and quantity in placed and quantity in ("temp_air", "relative_humidity")
        else:
            outside = place == "outside" or (windy and not indoors and place is None)
        if outside:
            result[position] = replace(meanings[position], quantity=twin)
        if quantity == "temp_air" and place is None and windy and twin not in placed and not around:
            _ask_about_place(table, label, outside, log)
    return result


def _place_in_name(path: Path, sheet: str) -> str | None:
    for name in (sheet, path.stem):
        said = concepts(re.sub(r"(?i)(?<![a-z])(in|out|ext|int)(?![a-z])", "", name))
        says_inside = any(word.concepts == {"inside"} for word in words(name) if word.text != "in")
        if "outside" in said and not says_inside:
            return "outside"
        if "inside" in said:
            return None if "outside" in said else "inside"
    return "outside" if concepts(path.parent.name) == {"outside"} and key(path.parent.name) != "out" else None
