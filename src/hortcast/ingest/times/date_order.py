"""A column of written dates as days, with the order of day and month decided over the whole column."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hortcast.errors import InputError
from hortcast.ingest.columns.table import Table
from hortcast.ingest.text.cells import distinct
from hortcast.ingest.text.written_dates import moment, time_of_day
from hortcast.quality.grids import DAY, HOUR

_DATE_AND_TIME = r"^(?P<date>[\d./-]{6,10})[ T](?P<time>\d\d?:.*)$"
_ORDERS = {"dmy": (2, 1, 0), "mdy": (2, 0, 1), "ymd": (0, 1, 2)}  # where the year, month and day stand
_SPELT_ORDERS = ("", "dmy", "ymd", "week")
_HINTS = {
    "dmy": r"(dd?|tt|jj)[-/. ]mm?[-/. ](yy|jj|aa)",
    "mdy": r"mm?[-/. ]dd?[-/. ]yy",
    "ymd": r"yy[-/. ]mm?[-/. ]d",
}


class AmbiguousDates(InputError):
    """Day and month cannot be told apart within one table. A file like it may still settle them."""


@dataclass(frozen=True, eq=False)
class Dates:
    """Days since 1970, seconds since midnight and seconds ahead of UTC; each NaN where not given."""

    days: np.ndarray
    seconds: np.ndarray
    offset: np.ndarray
    order: str = ""


def read_dates(table: Table, column: int, of_day: np.ndarray | None, sibling_order: str) -> Dates:
    """Read a text column. ``of_day`` holds the seconds since midnight, if another column gives them."""
    fields, rows, seconds, offset = _taken_apart(table.cells[column])
    spelt, open_order = fields[:, 3], fields[:, 3] == 0
    days = np.select(
        [spelt == 1, spelt == 2, spelt == 3],
        [_in_order(fields, "dmy"), _in_order(fields, "ymd"), iso_week_ends(fields[:, 0], fields[:, 1])],
        np.nan,
    )
    if not open_order.any():
        return Dates(days[rows], seconds, offset)
    readings = {order: np.where(open_order, _in_order(fields, order), days) for order in _ORDERS}
    label = table.headings[column].label
    hinted = [order for order, hint in _HINTS.items() if re.search(hint, label, re.IGNORECASE)]
    times = np.nan_to_num(seconds if of_day is None else of_day)
    possible = _possible_orders(readings, rows, times)
    order = table.origin.settings.date_order or _settled(possible, [*hinted, sibling_order])
    if order is None:
        example = table.cells[column][int(np.argmax(open_order[rows] & (fields[rows, 0] != fields[rows, 1])))]
        raise AmbiguousDates(
            f"{table.origin}: in the column {label!r}, the date {example.as_py()!r} is ambiguous: is the day first, "
            'or the month? Put date_order = "dmy" or date_order = "mdy" in the site file.'
        )
    chosen = _swapped_back(readings[order], fields) if (spelt == 2).any() else readings[order]
    return Dates(chosen[rows], seconds, offset, order)


def civil_days(year: np.ndarray, month: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Days since 1970; NaN where there is no such date. A two-digit year lies in 1970 to 2069."""
    year = np.where(year < 100, year + np.where(year < 70, 2000, 1900), year)
    valid = (year >= 1800) & (year <= 2200) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(valid, (year - 1970) * 12 + month - 1, 0).astype(int).astype("datetime64[M]")
    first, following = (start.astype("datetime64[D]").astype(int) for start in (months, months + 1))
    return np.where(valid & (first + day <= following), first + day - 1, np.nan)


def iso_week_ends(year: np.ndarray, week: np.ndarray) -> np.ndarray:
    """The Sunday of each ISO week, in days since 1970: only then is the week's total known."""
    fourth = civil_days(year, np.ones_like(year), np.full_like(year, 4))
    return np.where((week >= 1) & (week <= 53), fourth - (fourth + 3) % 7 + 7 * week - 1, np.nan)


def _taken_apart(column: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The fields of each distinct date, each row's date among them, and each row's time and offset.

    A log has few distinct dates and few distinct times, so the two halves are parsed apart.
    """
    halves = pc.extract_regex(column, _DATE_AND_TIME)
    texts, rows = distinct(pc.coalesce(pc.struct_field(halves, "date"), column))
    found = [moment(text) for text in texts]
    fields = np.array(
        [
            (*it[:3], _SPELT_ORDERS.index(it.order), it.seconds, it.offset) if it else (None,) * 6
            for it in found
        ],
        float,
    )
    clock_texts, clock_rows = distinct(pc.struct_field(halves, "time"))
    clocks = np.array([time_of_day(text) or (None, None) for text in clock_texts], float)[clock_rows]
    unreadable = np.isnan(clocks[:, 0]) & np.array([bool(text) for text in clock_texts])[clock_rows]
    fields = np.vstack([fields, np.full(6, np.nan)])
    rows = np.where(unreadable, len(fields) - 1, rows)
    return fields, rows, np.fmin(fields[rows, 4], clocks[:, 0]), np.fmin(fields[rows, 5], clocks[:, 1])


def _in_order(fields: np.ndarray, order: str) -> np.ndarray:
    return civil_days(*(fields[:, position] for position in _ORDERS[order]))


def _possible_orders(readings: dict[str, np.ndarray], rows: np.ndarray, times: np.ndarray) -> list[str]:
    """The orders that make the most dates valid; just one if it alone makes an unbroken record."""
    valid = {order: np.count_nonzero(~np.isnan(days)) for order, days in readings.items()}
    orders = [order for order in readings if valid[order] == max(valid.values())]
    if len(orders) == 1 or not valid[orders[0]]:
        return orders[:1]
    spans = {order: np.nanmax(readings[order]) - np.nanmin(readings[order]) + 1 for order in orders}
    others = [order for order in orders if order != "ymd"]
    if "ymd" in orders and 3 * spans["ymd"] < min(spans[order] for order in others):
        return ["ymd"]
    if len(others) == 1 or np.array_equal(readings["dmy"], readings["mdy"], equal_nan=True):
        return others[:1]
    # Readings that run on through midnight go on to the next day, not to the next month.
    unbroken = [order for order in others if _crosses_midnight(readings[order][rows], times)]
    return unbroken if len(unbroken) == 1 else others


def _crosses_midnight(days: np.ndarray, times: np.ndarray) -> bool:
    changes = np.flatnonzero(np.abs(np.diff(days)) > 0)
    gaps = np.abs(np.diff(days * DAY + times))[changes]
    return len(changes) > 0 and bool(np.mean(gaps <= 12 * HOUR) > 0.5)


def _settled(possible: list[str], hints: list[str]) -> str | None:
    if len(possible) == 1:
        return possible[0]
    return next((hint for hint in hints if hint in _ORDERS), None)


def _swapped_back(days: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """Mend a column of which a spreadsheet converted only the days up to 12, taking them for months."""
    converted = fields[:, 3] == 2
    swapped = np.where(converted, civil_days(fields[:, 0], fields[:, 2], fields[:, 1]), days)
    if np.isnan(swapped[converted]).any():
        return days
    as_read, mended = (np.nansum(np.abs(np.diff(dates))) for dates in (days, swapped))
    return swapped if mended < as_read / 2 else days
