"""Dates whose year, month and day stand in columns of their own, found by their names or else their values."""

import re
from itertools import permutations

import numpy as np
import pyarrow as pa

from hortcast.errors import InputError
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.table import Table
from hortcast.ingest.files.layout import TIME_CONCEPTS
from hortcast.ingest.text import units
from hortcast.ingest.text.cells import is_value, parsed
from hortcast.ingest.text.words import concepts, key
from hortcast.ingest.text.written_dates import YEAR_AND_WEEK, month_number
from hortcast.ingest.times.date_order import DAY_FIRST, Dates, civil_days, iso_week_ends
from hortcast.messages import Message

_REACH = 4  # columns from the year, within which the other parts stand
_WEEKS = 53


def sample(column: pa.Array) -> list[str]:
    """Some of a column's cells as text: the first, and a few from all along it."""
    picked = column.take(np.unique(np.linspace(0, len(column) - 1, 12).astype(int))).cast(pa.string())
    cells = [*column[:8].cast(pa.string()).to_pylist(), *picked.to_pylist()]
    return [cell.strip() for cell in cells if cell and cell.strip()]


def named_parts(table: Table) -> dict[str, int]:
    """The columns that are named for one part of a time, such as ``year`` or ``hour``."""
    parts: dict[str, int] = {}
    for column, heading in enumerate(table.headings):
        name = re.split(r"[(\[,]", heading.name)[0]
        found = concepts(name) - {"id", "filler"}
        unit = units.parse(heading.unit) or units.split(heading.name)[1]
        if unit and unit.dimension != "other":
            continue
        # "Tag" is a German day, but the name of a series in an English table.
        if found == {"day"} and not all(map(is_value, sample(table.cells[column])[:3])):
            continue
        if len(found) == 1 and found <= TIME_CONCEPTS:
            parts.setdefault(next(iter(found)), column)
        elif key(name) in ("min", "mm", "mn") and "hour" in parts:
            parts.setdefault("minute", column)
    return parts


def with_unnamed_parts(table: Table, parts: dict[str, int]) -> dict[str, int]:
    """The parts, and those that a date still lacks from the whole numbers that stand beside the year."""
    if "year" not in parts and not _within(_whole(table, table.anchor), 1950, 2100):
        return parts
    parts = {"year": table.anchor} | parts
    near = range(max(parts["year"] - _REACH, 0), min(parts["year"] + _REACH + 1, len(table.cells)))
    free = {
        column: values
        for column in near
        if column not in parts.values()
        and _is_nameless(table, column)
        and (values := _whole(table, column)) is not None
    }
    if not ({"month", "day"} <= parts.keys() or parts.keys() & {"ordinal", "week"}):
        parts |= _month_and_day(table, parts, free) or _day_of_year(parts, free)
    dates = dates_from(table, parts)
    repeated = dates is not None and len(dates.days) > 1 and np.mean(np.diff(dates.days) == 0) > 0.5
    for part, highest in (("hour", 24), ("minute", 59)):
        values = free.get(following := max(parts.values()) + 1)
        # Plots are numbered too, but hours run through the day, and minutes start from 0.
        fits = values is not None and _within(values, 0, highest) and np.ptp(values) >= highest / 2
        if repeated and fits and part not in parts and (part == "hour" or "hour" in parts):
            parts[part] = following
    return parts


def dates_from(table: Table, parts: dict[str, int]) -> Dates | None:
    """The dates that the parts make, if they are enough."""
    year = table.numbers(parts["year"]).values if "year" in parts else None
    by_week = "week" in parts and not ({"day", "month"} <= parts.keys() or "ordinal" in parts)
    anchor = table.cells[table.anchor]
    in_one = parts.get("week") == table.anchor and any(map(YEAR_AND_WEEK.fullmatch, sample(anchor)))
    if year is None and in_one:
        days = iso_week_ends(*parsed(anchor, _year_and_week).T)
    elif year is None:
        return None
    elif "day" in parts and "month" in parts:
        months = np.fmin(_named_months(table, parts["month"]), table.numbers(parts["month"]).values)
        days = civil_days(year, months, table.numbers(parts["day"]).values)
    elif "ordinal" in parts:
        new_year = civil_days(year, np.ones_like(year), np.ones_like(year))
        days = new_year + table.numbers(parts["ordinal"]).values - 1
    elif by_week:
        days = iso_week_ends(year, table.numbers(parts["week"]).values)
    else:
        return None
    nothing = np.full(len(days), np.nan)
    seconds = np.round(days % 1 * 1440) * 60  # a day of the year may have decimals
    return Dates(np.floor(days), seconds if np.nansum(seconds) else nothing, nothing, weeks=by_week)


def _year_and_week(text: str) -> tuple[str | None, ...]:
    return found.groups() if (found := YEAR_AND_WEEK.fullmatch(text)) else (None, None)


def _named_months(table: Table, column: int) -> np.ndarray:
    return parsed(table.cells[column], lambda name: month_number(name.rstrip(".")))


def _is_nameless(table: Table, column: int) -> bool:
    meaning = meaning_of(table.headings[column])
    if key(table.headings[column].label) in ("mm", "hr"):  # beside a year, no millimetres and no humidity
        return True
    is_label = meaning.concepts & {"replicate", "cultivar", "compartment", "class", "sensor"}
    return not is_label and meaning.quantity is None and meaning.dimension in (None, "other")


def _whole(table: Table, column: int) -> np.ndarray | None:
    """A column's numbers without the gaps, if all are whole. Names of months count."""
    numbers = table.numbers(column).values
    if (numbers[~np.isnan(numbers)] % 1).any():
        return None  # before each of its readings is looked up as a name
    values = np.fmin(_named_months(table, column), numbers)
    values = values[~np.isnan(values)]
    return values if len(values) else None


def _within(values: np.ndarray | None, low: int, high: int) -> bool:
    return values is not None and bool(low <= values.min() and values.max() <= high)


def _month_and_day(table: Table, parts: dict[str, int], free: dict[int, np.ndarray]) -> dict[str, int]:
    """The columns that, next to the year, make dates that exist and stand in order."""
    lacking = [part for part in ("month", "day") if part not in parts]
    fitting = []
    for columns in permutations(free, len(lacking)):
        tried = parts | dict(zip(lacking, columns, strict=True))
        dates = dates_from(table, tried)
        if dates is None or np.ptp([tried[part] for part in ("year", "month", "day")]) > 2:
            continue
        days = dates.days[~np.isnan(dates.days)]
        steps = np.diff(days[np.sort(np.unique(days, return_index=True)[1])])
        if len(days) >= 0.9 * len(free[columns[0]]) and ((steps > 0).all() or (steps < 0).all()):
            fitting.append(tried)
    order = table.origin.settings.date_order
    if len(fitting) > 1 and not order and all(tried["year"] > tried["day"] for tried in fitting):
        raise InputError(Message("times.ambiguous_columns", DAY_FIRST, file=table.origin.file))
    day_first = order == "dmy" and any(tried["year"] > tried["day"] for tried in fitting)
    return min(fitting, key=lambda tried: (tried["day"] < tried["month"]) != day_first, default={})


def _day_of_year(parts: dict[str, int], free: dict[int, np.ndarray]) -> dict[str, int]:
    if "month" in parts:
        return {}
    if "day" in parts:
        return {"ordinal": parts["day"]}
    # Up to 53, a column under an unknown heading may as well hold weeks.
    beside = [column for column in (parts["year"] + 1, parts["year"] - 1) if column in free]
    days = [column for column in beside if _within(free[column], 1, 366) and free[column].max() > _WEEKS]
    return {"ordinal": days[0]} if days else {}
