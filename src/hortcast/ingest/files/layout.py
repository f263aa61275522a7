"""Finding the table in a file's first rows: where the data starts, and what the header rows say."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import takewhile

from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.table import Heading, NoMeasurements, NoTable, Origin
from hortcast.ingest.text import units
from hortcast.ingest.text.cells import is_value, magnitude
from hortcast.ingest.text.words import concept_set, concepts, key
from hortcast.ingest.text.written_dates import YEAR_AND_WEEK, moment
from hortcast.messages import Message, Setting

Row = list[str]
TIME_CONCEPTS = frozenset({"date", "time", "year", "month", "day", "ordinal", "week", "hour", "minute"})
_MAX_HEADER_ROWS = 5
_MAX_NOTED_DATES = 8
_BLAND = concept_set("bland")
_ANNOTATIONS = ("#group", "#d")  # InfluxDB's
_ROW_LABELS = {"compartment", "inside", "sensor", "id", "replicate", "name", "cultivar", "class"}
_SHORT_YEAR = re.compile(r"\d\d").fullmatch
_NO_UNIT = re.compile(r"[-–/\s()\[\]]*")


@dataclass(frozen=True)
class Layout:
    """``start`` is the first row of data, ``names`` the row of names, ``anchor`` a column of times."""

    start: int
    names: int | None
    anchor: int
    headings: list[Heading]
    title: str


def find_layout(rows: list[Row], origin: Origin) -> Layout:
    """The layout of a table, from its first rows with their cells stripped."""
    anchor, start = _first_time(rows, origin)
    lengths = Counter(len(row) for row in rows[start:] if any(row))
    width = max(lengths, key=lambda length: (lengths[length], length))
    above = [number for number in range(start) if any(rows[number])]
    # A row of numbers that lacks its time, or has a garbled one, is data and not a header.
    first = rows[start]
    while len(above) > 1 and (_are_measurements(last := rows[above[-1]]) or _is_garbled(last, first, anchor)):
        start = above.pop()
    near = [number for number in above[-_MAX_HEADER_ROWS:] if not rows[number][0].startswith(_ANNOTATIONS)]
    # A row that names the time after an empty row starts the header; what is above it is a table of its own.
    restarts = [
        number for number in near[1:] if not any(rows[number - 1]) and any(map(names_time, rows[number]))
    ]
    near = [number for number in near if number >= max(restarts, default=0)]
    names = max(near, key=lambda number: (_name_score(rows[number], width), number), default=None)
    if names is None or len(rows[names]) < max(anchor + 1, width // 2):  # a title alone names no columns
        return Layout(start, None, anchor, distinguished([Heading("")] * max(width, anchor + 1)), "")
    groups = [number for number in near if names - 2 <= number < names and _is_group_row(rows[number], width)]
    if len(rows[names]) == width - 1 and anchor == 0 and not names_time(rows[names][0]):
        rows[names].insert(0, "")  # R leaves out the name of the first column
    headings = _headings(
        [rows[number] for number in groups], rows[names], [rows[number] for number in near if number > names]
    )
    title = "\n".join(",".join(rows[number]) for number in above if number < names and number not in groups)
    return Layout(start, names, anchor, distinguished(headings), title)


@lru_cache(maxsize=8192)
def names_time(cell: str) -> bool:
    """Whether a heading says that its column is a date, a time or a part of one."""
    found = concepts(re.split(r"[(\[,]", cell)[0])
    bland = {"filler", "ending", "unknown", "number", "id", "harvest", "inside", "compartment", "outside"}
    return bool(found & TIME_CONCEPTS) and found <= TIME_CONCEPTS | bland


def is_numeric_time(value: float) -> bool:
    """Whether a number can be a spreadsheet day, a date such as 20240301, or a count since 1970."""
    return 25_000 <= value <= 75_000 or 1.9e7 <= value <= 2.1e7 or value >= 3e8


def _first_time(rows: list[Row], origin: Origin) -> tuple[int, int]:
    """The column of times, and the first row of data in it."""
    wanted = origin.settings.time_column
    for number, row in enumerate(rows if wanted else ()):
        for column, cell in enumerate(row):
            if key(cell) == key(wanted or "") and (start := _next(rows, number, column, _holds_value)):
                return column, start
    filled = [row for row in rows if any(row)]
    sample = filled[-3:] + filled[len(filled) // 2 :: max(1, len(filled) // 6)]
    dated = Counter(column for row in sample for column, cell in enumerate(row) if moment(cell))
    named = _named_time(rows)
    if dated:
        column = dated.most_common(1)[0][0]
        stamped = [row for row in rows[named[1] if named else 0 :] if moment(_cell(row, column))]
        # A date in a title is no column of dates, and nor are a few among notes, with no number beside them.
        if stamped and (
            named or len(stamped) > _MAX_NOTED_DATES or any(_has_number(row, column) for row in stamped)
        ):
            return column, _first_dated_row(rows, column, named)
    if found := named or _unnamed_numeric_time(rows) or _unnamed_year(rows):
        return found
    measured = any(meaning_of(Heading(cell)).quantity for row in filled[:_MAX_HEADER_ROWS] for cell in row)
    if not any(is_value(cell) for row in filled for cell in row):
        is_header = measured or any(names_time(cell) for row in filled[:1] for cell in row)
        error = NoTable if is_header else NoMeasurements
        raise error(origin.file, Message("files.no_rows"), Message("files.export_measurements"))
    error = NoTable if measured else NoMeasurements
    raise error(origin.file, Message("files.no_time_column"), _how_to_give_times(filled))


def _how_to_give_times(rows: list[Row]) -> Message:
    """The advice for a table without times. Any heading above its first values may be theirs."""
    header = takewhile(lambda row: not any(map(_holds_value, row)), rows)
    headings = list(dict.fromkeys(cell for row in list(header)[-_MAX_HEADER_ROWS:] for cell in row if cell))
    example = next(filter(names_time, headings), "Time")
    named = [Setting(("time_column",), example, assumed=headings)] if headings else []
    first_row = " | ".join(rows[0])[:120]
    return Message("files.export_or_name_time", *named, first_row=first_row, can_name=bool(named))


def _first_dated_row(rows: list[Row], column: int, named: tuple[int, int] | None) -> int:
    dated = (number for number, row in enumerate(rows) if moment(_cell(row, column)))
    if named is not None:
        # Rows above the header that names the time are export details, whatever dates they hold.
        return named[1] if named[0] == column else next(number for number in dated if number >= named[1])
    first = next(dated)
    for number in range(first + 1, min(first + 8, len(rows) - 1)):
        texts = [cell for cell in rows[number] if cell]
        is_header = len(texts) >= sum(map(bool, rows[first])) - 1 and not any(map(_holds_value, texts))
        if texts and is_header and rows[number] not in rows[:first]:
            return _next(rows, number, column, moment) or first
    return first


def _named_time(rows: list[Row]) -> tuple[int, int] | None:
    """A column whose heading names a time, and its first value."""
    for number, row in enumerate(rows):
        if sum(map(bool, row)) < 2 or any(map(moment, row)):
            continue
        named = [column for column, cell in enumerate(row) if not cell[:1].isdigit() and names_time(cell)]
        years = [column for column in named if concepts(row[column]) == {"year"}]
        tests: list[Callable[[str], object]] = [moment, _is_dating_number, YEAR_AND_WEEK.fullmatch]
        tried = [(test, column) for test in tests for column in named]
        for test, column in tried + [(_SHORT_YEAR, column) for column in years]:
            start = _next(rows[: number + 12], number, column, test)
            if start and len(rows[start]) <= 2 * len(row) + 1 and not _header_between(rows, number, start):
                return column, start
    return None


def _header_between(rows: list[Row], header: int, start: int) -> bool:
    """Whether a fuller row of names follows, as when the first was only a line of export details."""
    score = _name_score(rows[header], len(rows[start]))
    return any(
        _name_score(row, len(rows[start])) > score and any(map(names_time, row))
        for row in rows[header + 1 : start]
    )


def _unnamed_numeric_time(rows: list[Row]) -> tuple[int, int] | None:
    for column in range(max(map(len, rows), default=0)):
        numbered = [
            number for number, row in enumerate(rows) if _is_dating_number(_cell(row, column), years=False)
        ]
        if numbered and len(numbered) >= sum(map(any, rows[numbered[0] :])) * 0.9 and numbered[0]:
            heading = [_cell(row, column) for row in rows[: numbered[0]] if sum(map(bool, row)) > 1]
            if not any(concepts(cell) - {"bookkeeping", "number"} for cell in heading):
                return column, numbered[0]
    return None


def _unnamed_year(rows: list[Row]) -> tuple[int, int] | None:
    """A column of years under a heading that no list knows, with small whole numbers beside it."""
    start = next((number for number, row in enumerate(rows) if sum(map(str.isdigit, row)) > 1), None)
    data = [row for row in rows[start:] if any(row)] if start is not None else []
    for column in range(len(data[0]) if len(data) > 1 else 0):
        years = {_cell(row, column) for row in data[:-1]}
        beside = data[0][max(column - 1, 0) : column] + data[0][column + 1 : column + 2]
        if any(beside) and all(re.fullmatch(r"20[0-6]\d|19[7-9]\d", year) for year in years):
            return column, start or 0
    return None


def _next(rows: list[Row], after: int, column: int, test: Callable[[str], object]) -> int | None:
    return next((number for number in range(after + 1, len(rows)) if test(_cell(rows[number], column))), None)


def _cell(row: Row, column: int) -> str:
    return row[column] if column < len(row) else ""


def _has_number(row: Row, beside: int) -> bool:
    return any(map(is_value, row[:beside] + row[beside + 1 :]))


def _holds_value(cell: str) -> bool:
    return is_value(cell) or moment(cell) is not None


def _is_dating_number(cell: str, years: bool = True) -> bool:
    if not re.fullmatch(r"\d+([.,]\d+)?([eE]\+?\d+)?", cell):
        return False
    value = float(cell.replace(",", "."))
    return is_numeric_time(value) or (years and 1950 <= value <= 2100)


def _are_measurements(row: Row) -> bool:
    """Whether a row holds only numbers, and not the few repeated ones that name compartments."""
    filled = [cell for cell in row if cell]
    return all(map(is_value, filled)) and len(set(filled)) == len(filled) and not "".join(filled).isdigit()


def _is_garbled(row: Row, first: Row, anchor: int) -> bool:
    """Whether a row is like the ``first`` of the data, but for its time. A header may hold numbers too."""
    time, said = _cell(row, anchor), concepts(_cell(row, anchor))
    is_label = said <= TIME_CONCEPTS if said & TIME_CONCEPTS else said & _ROW_LABELS
    if not time or is_value(time) or is_label:
        return False
    pairs = [(magnitude(own), magnitude(other)) for own, other in zip(row, first, strict=False)]
    near = [own / 2 <= other <= own * 2 for own, other in pairs if own is not None and other is not None]
    return bool(near) and (time[0].isdigit() or 2 * sum(near) >= len(near))


def _name_score(row: Row, width: int) -> float:
    """How much a row looks like the column names: it is full, and its words tell what is measured."""
    names = [it for it in row if it and not is_value(it) and (it.lower() == "t" or not units.parse(it))]
    telling = sum(bool(concepts(cell) - _BLAND) for cell in names)
    return (len(names) + 2 * telling + len(set(names))) / (1 if len(row) >= width - 1 else 4)


def _is_group_row(row: Row, width: int) -> bool:
    """Whether a row above the names labels groups of columns, and is no title or export detail."""
    filled = [cell for cell in row if cell]
    if (len(row) < width - 1 and row[0]) or row[0].endswith(":") or any(map(moment, filled)):
        return False
    places = [bool(concepts(cell) & {"inside", "outside", "compartment", "setpoint"}) for cell in filled]
    return not row[0] or sum(places) >= 2 or (len(filled) > 2 and (names_time(row[0]) or places[0]))


def _headings(groups: list[Row], names: Row, below: list[Row]) -> list[Heading]:
    width = max(map(len, [names, *below]))
    unit_row = next((row for row in reversed(below) if _is_unit_row(row)), [])
    others = [row for row in below if row is not unit_row]
    headings, spans, name = [], [""] * len(groups), ""
    for column in range(width):
        under = [_cell(row, column) for row in others]
        # A merged cell has its text in the first of its columns.
        spans = [_cell(row, column) or span for row, span in zip(groups, spans, strict=True)]
        name = _cell(names, column) or (name if any(under) and not names_time(name) else "")
        unit = _cell(unit_row, column)
        qualifiers = tuple(filter(None, [*spans, *under])) if name or any(under) else ()
        headings.append(Heading(name, qualifiers, "" if _NO_UNIT.fullmatch(unit) else _unbracketed(unit)))
    return headings


def _is_unit_row(row: Row) -> bool:
    filled = [cell for cell in row if not _NO_UNIT.fullmatch(cell)]
    found = [cell for cell in filled if units.parse(cell) and (len(cell) > 1 or not cell.isalpha())]
    return bool(found) and 3 * len(found) >= len(filled)


def _unbracketed(unit: str) -> str:
    return unit[1:-1].strip() if unit[0] in "([" and unit[-1] in ")]" else unit


def distinguished(headings: list[Heading]) -> list[Heading]:
    """The headings, with a name for each column that has none and a number for each repeat."""
    seen: Counter[str] = Counter()
    result = []
    for position, heading in enumerate(headings, start=1):
        name = " ".join(re.sub(r"^'(?=[=+@-])", "", heading.name).split())
        if not name and heading.qualifiers:
            name, heading = heading.qualifiers[-1], replace(heading, qualifiers=heading.qualifiers[:-1])
        if (name := name or f"column {position}") != heading.name:
            heading = replace(heading, name=name)
        seen[heading.label] += 1
        repeat = seen[heading.label]
        result.append(heading if repeat == 1 else replace(heading, name=f"{heading.name} #{repeat}"))
    return result
