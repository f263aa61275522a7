"""The time of each row, on the file's own clock, from whichever columns hold it."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hortcast.ingest.columns.table import NoTable, Table
from hortcast.ingest.files.layout import is_numeric_time, names_time
from hortcast.ingest.text.cells import blank, carried_down, parsed
from hortcast.ingest.text.words import concepts, key
from hortcast.ingest.text.written_dates import moment, time_of_day
from hortcast.ingest.times.date_order import Dates, civil_days, read_dates
from hortcast.ingest.times.parts import dates_from, named_parts, sample, with_unnamed_parts
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS
from hortcast.quality.grids import DAY_S, HOUR_S

_YEAR_1990 = 7305  # days since 1970
_CLOCK_SIGNS = re.compile(r"\d[:h]\d|\d\.\d\d\.\d|\d ?[ap]\.?m|시", re.IGNORECASE)
_SPAN = re.compile(r"(\d\d?)(?::(\d\d))? ?[-–] ?(\d\d?(?::\d\d)?)")
_PLAIN_TIME = frozenset({"time", "hour", "filler", "day", "ending"})
_SPREADSHEET_1970 = 25569  # the day number of 1 January 1970


@dataclass(frozen=True, eq=False)
class Stamps:
    """The times of a table's rows.

    Attributes:
        wall: Seconds since 1970 on the file's clock; NaN for a row without a readable time.
        offset: Seconds ahead of UTC, where a row says so; else NaN.
        timed: Whether there are times of day, and not dates alone.
        columns: The positions of the columns that were used.
        order: The order of day and month, if it had to be found. ``weeks`` and ``swapped`` are as in ``Dates``.
        counts_hours: Whether a column numbers each day's hours from 1 to 24, and so by their ends.
    """

    wall: np.ndarray
    offset: np.ndarray
    timed: bool
    columns: tuple[int, ...]
    order: str = ""
    weeks: bool = False
    swapped: int = 0
    counts_hours: bool = False


def read_stamps(table: Table, sibling_order: str = "") -> Stamps:
    """Read the rows' times. ``sibling_order`` settles day and month where the table itself cannot."""
    parts = named_parts(table)
    column = _date_column(table)
    if pa.types.is_string(table.cells[column].type) and _holds_dates(table.cells[column]):
        of_day = _time_of_day(table, parts, column)
        dates = read_dates(table, column, None if of_day is None else of_day[0], sibling_order)
    elif dates_from_parts := dates_from(table, parts := with_unnamed_parts(table, parts)):
        column, dates = parts.get("year", column), dates_from_parts
        of_day = _time_of_day(table, parts, column)
    else:
        dates, of_day = _from_numbers(table, column), _time_of_day(table, parts, column)
    used = tuple(sorted({column, *parts.values()}))
    found = dates.order, dates.weeks, dates.swapped
    known = dates.seconds[~np.isnan(dates.seconds)]
    if of_day is None or known.any():
        wall = dates.days * DAY_S + np.nan_to_num(dates.seconds)
        return Stamps(wall, dates.offset, len(known) > 0, used, *found)
    seconds, offset, source = of_day
    # Some logs write the date only on a day's first row.
    days = carried_down(dates.days, blank(table.cells[column]))
    is_numbered = not any(":" in cell for cell in sample(table.cells[source]))
    hours = np.unique(seconds[~np.isnan(seconds)]) / HOUR_S
    counts_hours = is_numbered and np.array_equal(hours, np.arange(1, DAY_HOURS + 1))
    return Stamps(days * DAY_S + seconds, offset, True, (*used, source), *found, counts_hours)


def side_by_side(table: Table) -> list[Table]:
    """The table cut into parts where sensors stand next to each other, each after a time column of its own."""
    starts = [column for column in table.text_columns if names_time(table.headings[column].name)]
    starts = [column for column in starts if _holds_dates(table.cells[column])] if len(starts) > 1 else []
    edges = [0, *starts[1:], len(table.cells)]
    if len(starts) < 2 or np.diff([*starts, len(table.cells)]).min() < 2 or table.origin.settings.time_column:
        return [table]
    parts = []
    for start, (left, right) in zip(starts, pairwise(edges), strict=True):
        part = replace(table, headings=table.headings[left:right], cells=table.cells[left:right])
        parts.append(replace(part, anchor=start - left, dropped=table.dropped.copy()))
    return parts


def _holds_dates(column: pa.Array) -> bool:
    return any(map(moment, sample(column)))


def _date_column(table: Table) -> int:
    """The column named in the site file, or the likeliest of those that hold dates."""
    if table.origin.settings.time_column:
        wanted = key(table.origin.settings.time_column)
        for column, heading in enumerate(table.headings):
            if wanted in (key(heading.label), key(heading.name)):
                return column

    def merit(column: int) -> tuple[bool, ...]:
        found = [stamp for cell in sample(table.cells[column]) if (stamp := moment(cell))]
        return (
            len(set(found)) > 1,
            names_time(table.headings[column].name),
            any(stamp.seconds is not None for stamp in found),
            any(stamp.offset is not None for stamp in found),
            "ending" not in concepts(table.headings[column].name),
        )

    texts = table.text_columns
    dated = [column for column in texts if _holds_dates(table.cells[column])] if len(texts) > 1 else []
    return max(dated, key=merit) if dated else table.anchor


def _from_numbers(table: Table, column: int) -> Dates:
    """Spreadsheet day numbers, dates such as 2024030114, or seconds (or less) since 1970."""
    values = table.numbers(column).values
    known, nothing = values[~np.isnan(values)], np.full(len(values), np.nan)
    typical = float(np.median(known)) if len(known) else 0.0
    if not is_numeric_time(typical):
        cause = Message("files.no_dates", column=table.headings[column].label)
        raise NoTable(table.origin.file, cause, Message("files.export_dates"))
    digits = len(str(int(typical)))
    if digits in (8, 10, 12, 14):
        date, rest = np.divmod(values, 10 ** (digits - 8))
        days, clock = civil_days(date // 10_000, date // 100 % 100, date % 100), rest * 10 ** (14 - digits)
        # Ten digits are also seconds since 1970, but few of those spell a date of these years.
        if digits == 8 or np.count_nonzero(days > _YEAR_1990) > 0.9 * len(known):
            seconds = clock // 10_000 * HOUR_S + clock // 100 % 100 * 60 + clock % 100
            return Dates(days, nothing if digits == 8 else seconds, nothing)
    if digits > 8:
        days, seconds = np.divmod(np.floor(values / 1000 ** max(0, (digits - 9) // 3)), DAY_S)
        return Dates(np.where(np.abs(days) < 1e5, days, np.nan), seconds, np.zeros(len(values)))
    since_1970 = np.where((values > 0) & (values < 1e5), values - _SPREADSHEET_1970, np.nan)
    days, seconds = np.divmod(_whole_minutes(np.round(since_1970 * DAY_S)), DAY_S)
    return Dates(days, seconds if np.nan_to_num(seconds).any() else nothing, nothing)


def _whole_minutes(seconds: np.ndarray) -> np.ndarray:
    """Undo the rounding error of day numbers, which is up to five seconds at four decimals."""
    rounded = np.round(seconds / 60) * 60
    return seconds if (np.abs(rounded - seconds) > 5).any() else rounded


def _time_of_day(
    table: Table, parts: dict[str, int], dated: int
) -> tuple[np.ndarray, np.ndarray, int] | None:
    """Seconds since midnight and UTC offsets from a column of their own, and its position."""
    named = [
        column
        for column, heading in enumerate(table.headings)
        if column != dated and names_time(heading.name) and concepts(heading.name) & {"time", "hour"}
    ]
    named.sort(key=lambda column: "ending" in concepts(table.headings[column].name))
    beside = [
        column
        for column in (dated + 1, dated - 1)
        if 0 <= column < len(table.cells) and table.headings[column].name.startswith("column ")
    ]
    if not named and len(table.cells[dated]) > 2 and table.cells[dated][0] == table.cells[dated][1]:
        # Dates that repeat have their times somewhere, as under "from" and "to".
        beside += [column for column in table.text_columns if column != dated]
    for column in named + beside:
        cells = sample(table.cells[column])
        spans = [match for cell in cells if (match := _SPAN.fullmatch(cell))]
        if len(spans) > len(cells) / 2 and len({match[3] for match in spans}) > 2:  # an offset never changes
            starts = parsed(table.cells[column], _start_of_span)
            return starts, np.full(len(starts), np.nan), column
        if sum(bool(_CLOCK_SIGNS.search(cell) and _clock_time(cell)) for cell in cells) > len(cells) / 2:
            found = parsed(_with_meridiem(table, column), lambda text: _clock_time(text) or (None, None))
            return found[:, 0], found[:, 1], column
    for column in named or [parts[part] for part in parts.keys() & {"hour"}]:
        plain = not named or concepts(re.split(r"[(\[,]", table.headings[column].name)[0]) <= _PLAIN_TIME
        if plain and (seconds := _numeric_time_of_day(table, column, parts.get("minute"))) is not None:
            return seconds, np.full(len(seconds), np.nan), column
    return None


def _with_meridiem(table: Table, column: int) -> pa.Array:
    """A column of times, joined with the next if that holds AM and PM."""
    after = sample(table.cells[column + 1]) if column + 1 in table.text_columns else []
    if not {"am", "pm"} & set(map(key, after)):
        return table.cells[column]
    return pc.binary_join_element_wise(table.cells[column], table.cells[column + 1], " ")


def _start_of_span(cell: str) -> int | None:
    match = _SPAN.fullmatch(cell)
    return int(match[1]) * HOUR_S + int(match[2] or 0) * 60 if match else None


def _clock_time(cell: str) -> tuple[int, int | None] | None:
    # A spreadsheet puts a lone time of day on its own day zero.
    return time_of_day(re.sub(r"^(1899-12-3[01]|1900-01-0[01])[ T]", "", cell))


def _numeric_time_of_day(table: Table, column: int, minutes: int | None) -> np.ndarray | None:
    """Hours, shares of a day, or times written as 1430 or 14.30."""
    values = table.numbers(column).values
    known = values[~np.isnan(values)]
    if not len(known) or known.min() < 0 or known.max() > 2400:
        return None
    whole = (known % 1 == 0).all()
    if known.max() <= 1 and not whole:
        return _whole_minutes(np.round(values * DAY_S))
    if known.max() > DAY_HOURS:
        return values // 100 * HOUR_S + values % 100 * 60 if whole and (known % 100 < 60).all() else None
    hundredths = np.round(values % 1 * 100)
    if np.nanmax(hundredths) < 60 and not np.isin(hundredths[hundredths > 0], 50).all():
        return values // 1 * HOUR_S + hundredths * 60
    return np.round(values * 60) * 60 + (0 if minutes is None else table.numbers(minutes).values * 60)
