"""Putting readings on regular grids: five minutes, hours and local days."""

import zoneinfo
from collections.abc import Sequence

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES
from hortcast.messages import File, Message

FINE_S, HOUR_S, DAY_S = 300, 3600, 86400  # seconds
MAX_YEARS = 30
_DAY_COVERAGE = 0.8  # of a day's hours, for a mean; a total needs them all
_RAIN_MM_PER_HOUR = 1.0


def seconds_of(index: pd.DatetimeIndex) -> np.ndarray:
    """Whole seconds since 1970: in UTC for an aware index, and on the wall clock for a naive one."""
    naive = index if index.tz is None else index.tz_convert(None)
    return naive.to_numpy().astype("datetime64[s]").astype(np.int64)


def utc_grid(start: int, count: int, step: int) -> pd.DatetimeIndex:
    """``count`` times, ``step`` seconds apart, from ``start`` seconds after 1970."""
    frequency = "h" if step == HOUR_S else f"{step // 60}min"
    first = pd.Timestamp(start, unit="s", tz="UTC")
    return pd.date_range(first, periods=count, freq=frequency, unit="us", name="time")


def dates_of(days: np.ndarray) -> pd.DatetimeIndex:
    """Naive midnights from days since 1970."""
    return pd.DatetimeIndex(days.astype("datetime64[D]").astype("datetime64[us]"), name="date")


def check_timezone(name: str) -> None:
    """Refuse a name that is neither in the time-zone database nor an offset such as ``UTC+02:00``."""
    try:
        pd.Timestamp(0, tz=name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError) as error:
        raise InputError(Message("quality.not_a_zone", name=str(name))) from error


def check_span(first: int, last: int, where: str | list[File]) -> None:
    """Refuse a span (in seconds since 1970) whose grid would not be worth allocating."""
    if last - first > MAX_YEARS * 366 * DAY_S:
        start, end = np.array([first, last]).astype("datetime64[s]").astype("datetime64[D]")
        raise InputError(
            Message("quality.too_long_a_span", where=where, first=start, last=end, years=MAX_YEARS)
        )


def hour_phase(timezone: str, seconds: Sequence[np.ndarray]) -> int:
    """The seconds past the UTC hour at which a site's hours start: 1800 in India, and 0 in most places.

    Args:
        seconds: The times of its series. If all are whole UTC hours, those cannot be split, and stay.
    """
    timed = [each for each in seconds if len(each)]
    if not timed:
        return 0
    offset = pd.Timestamp(int(timed[0][-1]), unit="s", tz="UTC").tz_convert(timezone).utcoffset()
    phase = -int(offset.total_seconds()) % HOUR_S if offset else 0
    return phase if phase % FINE_S == 0 and phase and any((each % HOUR_S).any() for each in timed) else 0


def hour_numbers(seconds: np.ndarray, phase: int) -> np.ndarray:
    """The hour that each time lies in, counted so that hour ``n`` starts at ``n * HOUR_S + phase``.

    A series on whole UTC hours goes to the hours that start next, so that none holds what came after it.
    """
    return seconds // HOUR_S if not phase or not (seconds % HOUR_S).any() else (seconds - phase) // HOUR_S


def aggregation(name: str) -> str:
    """How a column aggregates; one outside the glossary is averaged."""
    return QUANTITIES[name].aggregate if name in QUANTITIES else "mean"


def binned(name: str, bins: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The mean, sum or mean direction of the values in each of ``count`` bins, which ascend; NaN in an empty bin."""
    if aggregation(name) == "angle":
        east, north = (binned("", bins, part(np.radians(values)), count) for part in (np.sin, np.cos))
        return np.degrees(np.arctan2(east, north)).round(9) % 360
    seen = ~np.isnan(values)
    if not seen.all():
        bins, values = bins[seen], values[seen]
    result = np.full(count, np.nan)
    if len(bins):
        starts = np.concatenate([[0], np.flatnonzero(bins[1:] != bins[:-1]) + 1])
        totals = np.add.reduceat(values, starts)
        result[bins[starts]] = (
            totals if aggregation(name) == "sum" else totals / np.diff(starts, append=len(bins))
        )
    return result


def day_starts(days: np.ndarray, timezone: str) -> np.ndarray:
    """When each local date (in days since 1970) begins, in UTC seconds."""
    earliest = np.ones(len(days), bool)
    return seconds_of(dates_of(days).tz_localize(timezone, ambiguous=earliest, nonexistent="shift_forward"))


def by_day(
    start: int, names: Sequence[str], hourly: np.ndarray, timezone: str
) -> tuple[np.ndarray, np.ndarray]:
    """The local days that have ended, and their means and totals: NaN where too few hours are known.

    Args:
        start: The first hour, in UTC seconds.
        hourly: An array (column, hour).
    """
    hours = hourly.shape[1]
    days = np.arange(start // DAY_S - 1, (start + hours * HOUR_S) // DAY_S + 3)
    edges = -((start - day_starts(days, timezone)) // HOUR_S)
    ended = np.flatnonzero((edges[1:] > 0) & (edges[1:] <= hours))
    if not len(ended):
        return days[:0], hourly[:, :0]
    first_rows, length = np.maximum(edges[ended], 0), np.diff(edges)[ended]
    values = hourly[:, : edges[ended[-1] + 1]]
    missing = np.isnan(values)
    known = np.add.reduceat(~missing, first_rows, axis=1, dtype=np.int32)
    total = np.add.reduceat(np.where(missing, 0, values), first_rows, axis=1)
    result = np.where(known >= _DAY_COVERAGE * length, total / np.maximum(known, 1), np.nan)
    for row, name in enumerate(names):
        if aggregation(name) == "sum":
            result[row] = np.where(known[row] == length, total[row], np.nan)
        elif aggregation(name) == "angle":
            day = np.searchsorted(first_rows, np.arange(values.shape[1]), "right") - 1
            result[row] = binned(name, day, values[row], len(ended)) + 0 * result[row]
    return days[ended], result


def rain_share(millimetres: np.ndarray, hours: float = 1) -> np.ndarray:
    """The share of a period that it rained, estimated from its total as if rain fell at 1 mm an hour."""
    return np.clip(millimetres / (hours * _RAIN_MM_PER_HOUR), 0, 1)
