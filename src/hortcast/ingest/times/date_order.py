"""A column of written dates as days, with the order of day and month decided over the whole column."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hortcast.errors import InputError
from hortcast.ingest.columns.table import Table
from hortcast.ingest.text.cells import blank, distinct, parsed
from hortcast.ingest.text.written_dates import SPAN, moment, time_of_day
from hortcast.ingest.times.swaps import unswapped
from hortcast.messages import Message, Setting
from hortcast.quality.grids import DAY_S, HOUR_S

DAY_FIRST = Setting(("date_order",), "dmy")
_DATE_AND_TIME = r"^(?P<date>[\d./-]{6,10})[ T](?P<time>\d\d?:.*)$"
_SPAN_SAMPLE = 10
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
    """Days since 1970, seconds since midnight and seconds ahead of UTC; each NaN where not given.

    Attributes:
        weeks: Whether they are the Sundays of ISO weeks.
        swapped: How many rows had their day and month put right.
    """

    days: np.ndarray
    seconds: np.ndarray
    offset: np.ndarray
    order: str = ""
    weeks: bool = False
    swapped: int = 0


def read_dates(table: Table, column: int, of_day: np.ndarray | None, sibling_order: str) -> Dates:
    """Read a text column. ``of_day`` holds the seconds since midnight, if another column gives them."""
    fields, rows, seconds, offset = _taken_apart(table.cells[column])
    spelt, open_order = fields[:, 3], fields[:, 3] == 0
    spelt_out = [_in_order(fields, "dmy"), _in_order(fields, "ymd"), iso_week_ends(*fields[:, :2].T)]
    days = np.select([spelt == 1, spelt == 2, spelt == 3], spelt_out, np.nan)
    times = seconds if of_day is None else of_day
    order = ""
    if open_order.any():
        readings = {order: np.where(open_order, _in_order(fields, order), days) for order in _ORDERS}
        possible = _possible_orders(readings, rows, np.nan_to_num(times))
        telling = open_order[rows] & (fields[rows, 0] != fields[rows, 1])
        order = _settled(table, column, possible, sibling_order, int(np.argmax(telling)))
        days = readings[order]
    mended = days if (spelt == 3).any() else _unswapped(days, fields, order, rows, times)
    changed = ~np.isnan(mended) & (mended != days)
    if table.origin.settings.date_order and (changed & open_order).any():
        if np.isnan(times).all():
            return Dates(days[rows], seconds, offset, order)
        example = table.cells[column][int(np.argmax(changed[rows]))].as_py()
        raise InputError(Message("times.order_changes", file=table.origin.file, date=example))
    return Dates(mended[rows], seconds, offset, order, bool((spelt == 3).any()), int(changed[rows].sum()))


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
    if any(re.match(SPAN, cell or "") for cell in column[:_SPAN_SAMPLE].to_pylist()):
        column = pc.replace_substring_regex(column, SPAN, r"\1")
    halves = pc.extract_regex(column, _DATE_AND_TIME)
    texts, rows = distinct(pc.coalesce(pc.struct_field(halves, "date"), column))
    found = [moment(text) for text in texts]
    no_date, times = (None,) * 6, pc.struct_field(halves, "time")
    known = [
        (*it[:3], _SPELT_ORDERS.index(it.order), it.seconds, it.offset) if it else no_date for it in found
    ]
    fields = np.array([*known, no_date], float)
    clocks = parsed(times, lambda text: time_of_day(text) or (None, None))
    rows = np.where(
        np.isnan(clocks[:, 0]) & ~blank(times), len(known), rows
    )  # an unreadable time has no date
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
    gaps = np.abs(np.diff(days * DAY_S + times))[changes]
    return len(changes) > 0 and bool(np.mean(gaps <= 12 * HOUR_S) > 0.5)


def _settled(table: Table, column: int, possible: list[str], sibling_order: str, example_row: int) -> str:
    """The order of day and month: by the site file, the dates, the heading or a file like this one."""
    label = table.headings[column].label
    hinted = [order for order, hint in _HINTS.items() if re.search(hint, label, re.IGNORECASE)]
    by_dates = possible if len(possible) == 1 else []
    if order := table.origin.settings.date_order or [*by_dates, *hinted, sibling_order][0]:
        return order
    date = table.cells[column][example_row].as_py() or ""
    raise AmbiguousDates(
        Message("times.ambiguous_date", DAY_FIRST, file=table.origin.file, column=label, date=date)
    )


def _unswapped(
    days: np.ndarray, fields: np.ndarray, order: str, rows: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """The day of each distinct date, with day and month exchanged where the record shows that they were."""
    year_first = (fields[:, 3] == 2) | ((fields[:, 3] == 0) & (order == "ymd"))
    day_first = (fields[:, 3] == 1) | (order == "dmy")
    other = np.where(day_first, _in_order(fields, "mdy"), _in_order(fields, "dmy"))
    other = np.where(year_first, civil_days(fields[:, 0], fields[:, 2], fields[:, 1]), other)
    # Spellings of one date, as with different times in them, are one date.
    date = np.unique(np.nan_to_num(fields[:, :4], nan=-1), axis=0, return_inverse=True)[1].ravel()
    first_rows = np.sort(np.unique(date[rows], return_index=True)[1])
    step = np.abs(times[first_rows] - times[first_rows - 1])
    mended = np.full(date.max() + 1, np.nan)
    in_turn = rows[first_rows]
    mended[date[in_turn]] = unswapped(days[in_turn], other[in_turn], step >= DAY_S / 2)
    return mended[date]
