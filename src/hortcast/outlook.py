"""What is known or intended of the time ahead, read once for every target."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import PLAN, QUANTITIES, WEATHER
from hortcast.messages import Message
from hortcast.periods import DAY, DAY_HOURS, HOUR, dates_of, midnights
from hortcast.plan import Plan
from hortcast.quality import frames
from hortcast.quality.grids import HOUR_S, hour_numbers, rain_share, seconds_of
from hortcast.quality.log import ReadingLog
from hortcast.quality.screening import within_range
from hortcast.quality.weather import require_believable
from hortcast.site import Site

_LONGEST_BRIDGE = 6  # hours between two values, as in a six-hourly forecast
_HOURS_FOR_A_MEAN = 19  # as many as lie between such a forecast's first and last value of a day
_RECENT = 14 * DAY  # the site's own weather that daily means take their shape from


@dataclass(frozen=True, eq=False, repr=False)
class Outlook:
    """The weather, the picks and the settings to come.

    Attributes:
        seconds: The time of each row of weather since 1970: in UTC, or local dates if ``is_daily``.
        weather: Those rows' plausible values, by name.
        is_measured: Whether the weather is exact, or a forecast with errors of its own.
        picks: Local dates.
        remarks: What was set aside or assumed in reading the weather.
    """

    seconds: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    weather: dict[str, np.ndarray] = field(default_factory=dict)
    is_daily: bool = False
    is_measured: bool = True
    picks: pd.DatetimeIndex | None = None
    remarks: tuple[Message, ...] = ()
    plan: Plan | None = None

    def __repr__(self) -> str:
        rows = f"{len(self.seconds)} {'days' if self.is_daily else 'rows'} of {', '.join(self.weather)}"
        picks = "" if self.picks is None else f"; {len(self.picks)} picks"
        plan = "" if self.plan is None else f"; a plan of {', '.join(self.plan.settings)}"
        return f"<Outlook: {rows if self.weather else 'no weather'}{picks}{plan}>"

    @classmethod
    def of(
        cls,
        site: Site,
        weather: "pd.DataFrame | Outlook | None" = None,
        picks: Sequence[Any] | None = None,
        measured_weather: bool = True,
        plan: pd.DataFrame | Plan | None = None,
    ) -> "Outlook":
        """Read what a user gives.

        Args:
            weather: Daily, hourly or finer, in glossary names. The times are its index, or a column ``time``
                or ``date``; without a zone, they are on the site's clock.
            plan: See ``Plan.of``.
        """
        read = weather if isinstance(weather, Outlook) else _read(site, weather)
        dates = read.picks if picks is None else _pick_dates(picks, site.timezone)
        settings = read.plan if plan is None else Plan.of(site, plan)
        return replace(read, picks=dates, plan=settings, is_measured=read.is_measured and measured_weather)

    @classmethod
    def modelled(cls, site: Site, hours: pd.DataFrame) -> "Outlook":
        """A weather model's forecast, as the site's own sensors would read it. Its units are not in doubt."""
        columns = site.weather_bias.removed_from(hours).dropna(axis=1, how="all")
        weather = {str(name): column.to_numpy(float) for name, column in columns.items()}
        return cls(seconds_of(hours.index), weather, is_measured=False)

    def hours(self, site: Site, times: pd.DatetimeIndex) -> np.ndarray:
        """Array (hour, ``WEATHER``) at the hourly ``times``, with NaN where nothing is given."""
        if not self.is_daily:
            return np.column_stack([self._hourly(name, times) for name in WEATHER])
        dates = dates_of(times, site.timezone)
        means = self.days(site, dates).reindex(columns=WEATHER).set_axis(times)
        recent = site.for_models.hourly.loc[times[0] - _RECENT : times[0] - HOUR].reindex(columns=WEATHER)
        profile = recent.groupby(recent.index.hour).mean()
        shape = profile.reindex(times.hour).set_axis(times)
        hourly = means + shape - profile.mean()
        hourly["radiation"] = means["radiation"] * shape["radiation"] / profile["radiation"].mean()
        hourly["rain"] = means["rain"]
        return hourly.to_numpy().clip(*np.transpose([QUANTITIES[name].bounds for name in WEATHER]))

    def days(self, site: Site, dates: pd.DatetimeIndex) -> pd.DataFrame:
        """Means of the local ``dates``, with NaN where the day is not covered."""
        if self.is_daily or not self.weather:
            return pd.DataFrame(self.weather, pd.to_datetime(self.seconds, unit="s")).reindex(dates)
        start, end = midnights(pd.DatetimeIndex([dates[0], dates[-1] + DAY]), site.timezone).tz_convert("UTC")
        times = pd.date_range(start, end, freq="h", inclusive="left")
        given = pd.DataFrame({name: self._hourly(name, times) for name in self.weather}, times)
        # The hours of the first day that have already passed are in the site.
        hours = site.for_models.hourly.reindex(index=times, columns=given.columns).fillna(given)
        days = hours.groupby(dates_of(times, site.timezone))
        return days.mean().where(days.count() >= _HOURS_FOR_A_MEAN).reindex(dates)

    def without_plan(self, remark: Message) -> "Outlook":
        """The same with the plan set aside, and a remark that says why."""
        return replace(self, plan=None, remarks=(*self.remarks, remark))

    def unused(
        self, used: Collection[str], read: Collection[str], with_picks: bool = False, with_plan: bool = False
    ) -> list[Message]:
        """Notes on all that was given and not ``used``, by a model that would ``read`` some weather."""
        idle: dict[bool, list[str]] = {}
        for name in self.weather:
            if name not in used:
                idle.setdefault(name in read, []).append(name)
        notes = []
        for is_read, names in idle.items():
            why = Message("outlook.not_covered" if is_read else "outlook.not_read")
            code = (
                "outlook.weather_unused" if len(names) == len(self.weather) else "outlook.some_weather_unused"
            )
            notes.append(Message(code, quantities=names, why=why))
        notes += self.remarks
        if self.picks is not None and not with_picks:
            notes.append(Message("outlook.picks_unused"))
        if self.plan is not None and not with_plan:
            notes.append(Message("plan.unused_by_model"))
        return notes

    def _hourly(self, name: str, times: pd.DatetimeIndex) -> np.ndarray:
        """Each hour's mean, and straight lines across short gaps."""
        start, wanted = int(times[0].timestamp()), np.arange(len(times))
        hours = hour_numbers(self.seconds, start % HOUR_S) - start // HOUR_S
        readings = self.weather.get(name, np.full(len(hours), np.nan))
        usable = ~np.isnan(readings) & (hours >= -_LONGEST_BRIDGE) & (hours < len(times) + _LONGEST_BRIDGE)
        if not usable.any():
            return np.full(len(times), np.nan)
        known, group = np.unique(hours[usable], return_inverse=True)
        bridged = np.interp(wanted, known, np.bincount(group, readings[usable]) / np.bincount(group))
        edges = np.concatenate([[-np.inf], known, [np.inf]])
        gap = edges[edges.searchsorted(wanted)] - edges[edges.searchsorted(wanted, "right") - 1]
        return np.where(gap <= _LONGEST_BRIDGE, bridged, np.nan)


def _read(site: Site, frame: pd.DataFrame | None) -> Outlook:
    if not isinstance(frame, pd.DataFrame | None):
        raise InputError(Message("outlook.not_a_frame", kind=type(frame).__name__))
    if frame is None or frame.empty:
        return Outlook()
    frame = frames.by_time(frame, site.timezone, "weather")
    names = [name for name in frame.columns if _is_weather(name, site)]
    if not names:
        raise InputError(Message("outlook.no_weather_columns", quantities=WEATHER))
    times, remarks = pd.DatetimeIndex(frame.index), []
    steps = np.diff(np.unique(seconds_of(times)))
    hours = float(np.median(steps)) / HOUR_S if len(steps) else 1
    is_daily = hours >= DAY_HOURS - 1 or (times.tz is None and times.is_normalized)
    if is_daily:
        if not times.is_normalized:
            remarks.append(Message("outlook.read_as_daily"))
        times, hours = frames.local_dates(times, site.timezone, "weather"), DAY_HOURS
    elif times.tz is None:  # an hour that a clock change doubles is bridged
        times = times.tz_localize(site.timezone, ambiguous="NaT", nonexistent="NaT")
    names, values = frames.numbers(frame[names], "weather", ReadingLog())
    if foreign := [str(name) for name in frame.columns if name not in names]:
        remarks.append(Message("outlook.not_weather", columns=foreign))
    if set(foreign) & set(PLAN):
        remarks.append(Message("outlook.settings_in_weather"))
    order = np.argsort(seconds_of(times), kind="stable")[times.isna().sum() :]
    seconds, values = seconds_of(times)[order], values[:, order]
    repeats = np.diff(seconds) == 0
    if (conflicts := repeats & (np.abs(np.diff(values)) > 0).any(axis=0)).any():
        raise InputError(Message("outlook.rows_disagree", time=times[order[conflicts.argmax()]]))
    once = np.r_[True, ~repeats] | (not is_daily)
    weather, faulty = _screened(site, dict(zip(names, values[:, once], strict=True)), hours)
    if faulty:
        remarks.append(Message("outlook.impossible_values", counts=faulty))
    return Outlook(seconds[once], weather, is_daily, remarks=tuple(remarks))


def _screened(
    site: Site, given: dict[str, np.ndarray], hours: float
) -> tuple[dict[str, np.ndarray], list[Message]]:
    """The plausible values of rows ``hours`` apart, with rain as a share of time; and how many were not."""
    require_believable(given, site.hourly, site.daily)
    rain = given.get("rain", np.empty(0))
    if ((rain > 1 + QUANTITIES["rain"].slack) & (rain <= QUANTITIES["precipitation"].high)).any():
        raise InputError(Message("outlook.rain_in_millimetres"))
    sound = {name: within_range(name, row, ReadingLog()) for name, row in given.items()}
    lost = {name: np.isnan(sound[name]).sum() - np.isnan(row).sum() for name, row in given.items()}
    if "precipitation" in sound:
        estimate = rain_share(sound.pop("precipitation"), hours)
        sound["rain"] = np.where(np.isnan(rain := sound.get("rain", estimate)), estimate, rain)
    faulty = [
        Message("outlook.count_of", count=int(count), quantity=name) for name, count in lost.items() if count
    ]
    return {name: row for name, row in sound.items() if not np.isnan(row).all()}, faulty


def _is_weather(name: str, site: Site) -> bool:
    """It may be anything that the site measures, as the warmth that ripens fruit, but no setting."""
    role = QUANTITIES[name].role if name in QUANTITIES else None
    return role == "outside" or (role not in ("setpoint", "control") and name in site.daily)


def _pick_dates(picks: Sequence[Any], timezone: str) -> pd.DatetimeIndex:
    try:
        times = [pd.to_datetime(pick, format="ISO8601") for pick in picks]
        local = [
            time if time.tz is None or time == time.normalize() else time.tz_convert(timezone)
            for time in times
        ]
        return pd.DatetimeIndex([time.tz_localize(None).normalize() for time in local])
    except (ValueError, TypeError, AttributeError) as error:
        raise InputError(Message("outlook.picks_not_dates")) from error
