"""Lengths of time, and the local calendar."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hortcast.messages import Message

HOUR, DAY, WEEK = pd.Timedelta(hours=1), pd.Timedelta(days=1), pd.Timedelta(days=7)
QUARTER, FIVE_MINUTES = HOUR / 4, pd.Timedelta(minutes=5)
DAY_HOURS, WEEK_DAYS = 24, 7
HOUR_QUARTERS, DAY_QUARTERS = 4, 96
MOST_OF_A_DAY = 20  # measured hours, from which their mean stands for the day
STEP_NAMES = {QUARTER: "quarter-hour", HOUR: "hour", DAY: "day", WEEK: "week"}


def midnights(dates: pd.DatetimeIndex, timezone: str) -> pd.DatetimeIndex:
    """When each date begins on the site's clock."""
    return dates.tz_localize(timezone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward")


def midnight(date: pd.Timestamp, timezone: str) -> pd.Timestamp:
    """The same for one date."""
    return midnights(pd.DatetimeIndex([date]), timezone)[0]


def date_of(time: pd.Timestamp, timezone: str) -> pd.Timestamp:
    """The local date, as a naive midnight."""
    return time.tz_convert(timezone).tz_localize(None).normalize()


def dates_of(times: pd.DatetimeIndex, timezone: str) -> pd.DatetimeIndex:
    """The same for many times."""
    return times.tz_convert(timezone).tz_localize(None).normalize()


def step_starts(times: pd.DatetimeIndex, timezone: str, step: str = "h") -> pd.DatetimeIndex:
    """When the local hour or finer ``step`` of each time began, in the zone of ``times``."""
    local = times.tz_convert(timezone).tz_localize(None)
    return (times - (local - local.floor(step))).rename("time")


def steps_from(start: pd.Timestamp, count: int, step: pd.Timedelta, timezone: str) -> pd.DatetimeIndex:
    """The start of each step: in UTC if they are shorter than a day, and else at local midnights."""
    if step < DAY:
        return pd.date_range(start.tz_convert("UTC"), periods=count, freq=step)
    return midnights(pd.date_range(date_of(start, timezone), periods=count, freq=step), timezone)


def name_length(length: pd.Timedelta) -> Message:
    """A length of time in minutes, if it is under an hour, and else in hours."""
    if length < HOUR:
        return Message("time.minutes", count=60 * (length / HOUR))
    return Message("time.hours", count=length / HOUR)


def name_days(dates: Sequence[pd.Timestamp]) -> Message:
    """Dates as a span if they follow one another, or else as a list."""
    names = [Message("time.date", date=date) for date in dates]
    if len(dates) > 2 and (dates[-1] - dates[0]).days == len(dates) - 1:
        return Message("time.span", first=names[0], last=names[-1])
    return Message("time.list", dates=names)


def name_hours(times: pd.DatetimeIndex) -> Message:
    """Some hours by their number and their span, on the clock of ``times``."""
    if len(times) == 1:
        return Message("time.one_hour", time=times[0])
    code = "time.hours_in_a_week" if times[-1] - times[0] < WEEK - DAY else "time.hours_further"
    return Message(code, count=len(times), first=times[0], last=times[-1])


def spans_of(holds: np.ndarray) -> list[tuple[int, int]]:
    """Each unbroken run of steps in which something holds: its first step, and the one after its last."""
    edges = np.flatnonzero(np.diff(holds, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def clock_hours(start: int, end: int) -> list[int]:
    """The hours of the day from one up to another, through midnight if need be."""
    return [hour % DAY_HOURS for hour in range(start, end if end >= start else end + DAY_HOURS)]
