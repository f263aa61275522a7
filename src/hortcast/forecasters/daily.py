"""What the forecasters of days and weeks share: the calendar, daily weather, and what-if questions."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster, State
from hortcast.glossary import CLIMATE, QUANTITIES, WEATHER
from hortcast.quality import frames
from hortcast.quality.log import Flag, ReadingLog
from hortcast.quality.records import sound_energy, sound_picks
from hortcast.quality.weather import require_believable
from hortcast.site import HOUR, Site

DAY = pd.Timedelta(days=1)
_MAX_DAYS, _MAX_SAMPLES = 91, 100_000
_HOURS_FOR_A_MEAN = 20
_COARSEST_STEP = 6  # hours between the rows of a weather forecast


@dataclass(frozen=True, eq=False)
class Response:
    """A forecast as a function of its inputs, with what was learnt and the random draws held fixed.

    Attributes:
        past: The inputs as they acted on each past day. Columns are (name, days of delay).
        ahead: The same, as expected on the days of the forecast.
        recorded: What was used or harvested per past day, a column per variable.
        respond: From values like ``ahead`` to samples like the forecast's.
        by_step: From daily values like ``recorded``, for the days of ``ahead``, to (step, variable).
    """

    forecast: Forecast
    past: pd.DataFrame
    ahead: pd.DataFrame
    recorded: pd.DataFrame
    respond: Callable[[np.ndarray], np.ndarray]
    by_step: Callable[[np.ndarray], np.ndarray]


class DailyForecaster(Forecaster):
    """A model of energy or harvest. Most store nothing: they learn from the site at each forecast."""

    def __init__(self, target: str, name: str) -> None:
        self.target, self.name = target, name

    def state(self) -> State:
        return {}, {}

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        return cls(target, name)

    @abstractmethod
    def response(self, site: Site, weather: pd.DataFrame | None = None, **options: Any) -> Response:
        """The forecast that ``predict`` gives for the same arguments, open to what-if questions."""


def seasons_of(site: Site) -> tuple[dict[str, pd.DataFrame], list[Flag]]:
    """Each cultivar's sound picks in its latest season, and the flags."""
    return sound_picks(site.harvests, site.daily.index[-1] if len(site.daily) else None)


def energy_of(site: Site, name: str) -> tuple[pd.Series, list[Flag]]:
    """Daily heat or electricity with NaN in place of every bad or unfinished day, and the flags.

    A last total for the day during which the inside climate ends was exported before that day was over.
    """
    use, flags = sound_energy(site.daily, name)
    day = _unfinished_day(site)
    if day is None or name not in site.daily or site.daily[name].last_valid_index() != day:
        return use, flags
    flag = Flag(name, "an unfinished day: the inside climate ends during it", date=day)
    return use.mask(use.index == day), [*flags, flag]


def measured_energy(site: Site, name: str) -> pd.Series:
    """The sound days that may be scored as truth: not those over which a meter's gain was spread."""
    use = energy_of(site, name)[0]
    return use.mask(use.index.isin(site.spread[name].index)) if name in site.spread else use


def first_day(site: Site) -> pd.Timestamp:
    """The date after the site's last whole day or sound pick."""
    last = list(_greenhouse_days(site)[-1:])
    if last == [_unfinished_day(site)]:
        last = [last[0] - DAY]
    if len(site.harvests) and (not last or site.harvests["date"].max() > last[0]):
        last += [season.index[-1] for season in seasons_of(site)[0].values()]
    return max(last) + DAY


def midnights(dates: pd.DatetimeIndex, timezone: str) -> pd.DatetimeIndex:
    """When each date begins on the site's clock."""
    return dates.tz_localize(timezone, ambiguous=np.ones(len(dates), bool), nonexistent="shift_forward")


def check_size(days: int, samples: int) -> None:
    """Refuse a forecast that is empty, or larger than is of any use."""
    if not (1 <= days <= _MAX_DAYS and 1 <= samples <= _MAX_SAMPLES):
        raise InputError(
            f"A forecast of {days} days with {samples} samples cannot be made. "
            f"Ask for 1 to {_MAX_DAYS} days and 1 to {_MAX_SAMPLES:,} samples."
        )


def daily_weather(site: Site, weather: pd.DataFrame | None, dates: pd.DatetimeIndex) -> pd.DataFrame:
    """Hourly or daily weather as means of the local ``dates``; NaN where it does not cover the day.

    Weather rows that the site itself holds for those dates fill what ``weather`` leaves open.
    """
    own = site.daily.filter(WEATHER)
    if list(own.index[-1:]) == [_unfinished_day(site)]:  # means of hours are there only for whole days
        own = own[:-1].combine_first(own.filter(site.hourly.columns))
    own = own.reindex(dates).dropna(axis=1, how="all")
    if weather is None or weather.empty:
        return own
    if not weather.columns.isin([*WEATHER, "precipitation", *site.daily.columns]).any():
        raise InputError(f"The weather has none of the columns {', '.join(WEATHER)}. Rename its columns.")
    require_believable(weather, site.hourly, site.daily)
    for column in {"date", "time"}.intersection(weather.columns):
        weather = weather.set_index(column)
    if isinstance(weather.index, pd.DatetimeIndex) and _is_finer_than_days(weather.index):
        weather = _day_means(site, weather, dates)
    days = frames.screened_days(weather, site.timezone, ReadingLog())
    return own if days is None else frames.with_rain(days, hours=24).reindex(dates).combine_first(own)


def name_days(dates: Sequence[pd.Timestamp]) -> str:
    """Dates in words: a span if they follow one another, or else a list."""
    names = [f"{date.day} {date:%b}" for date in dates]
    if len(dates) > 2 and (dates[-1] - dates[0]).days == len(dates) - 1:
        return f"{names[0]} to {names[-1]}"
    return ", ".join(names)


def _unfinished_day(site: Site) -> pd.Timestamp | None:
    """The local date during which the inside climate ends, an hour or more before midnight."""
    last = site.hourly.filter(CLIMATE).last_valid_index()
    if last is None:
        return None
    day = last.tz_convert(site.timezone).tz_localize(None).normalize()
    return day if last + 2 * HOUR <= midnights(pd.DatetimeIndex([day + DAY]), site.timezone)[0] else None


def _greenhouse_days(site: Site) -> pd.Index:
    """The site's days, less those of a weather export that runs days past the greenhouse's own."""
    daily = site.daily
    if site.hourly.columns.isin(CLIMATE).any():
        inside = [name for name in daily if name in QUANTITIES and QUANTITIES[name].role != "outside"]
        last = daily[inside].last_valid_index()
        if last is not None and daily.loc[last + 2 * DAY :].filter(WEATHER).notna().any(axis=None):
            return daily.loc[:last].index
    return daily.index


def _is_finer_than_days(index: pd.DatetimeIndex) -> bool:
    if len(index.unique()) == 1:
        return not index.is_normalized
    return index.unique().sort_values().diff().median() < pd.Timedelta(hours=23)


def _day_means(site: Site, weather: pd.DataFrame, dates: pd.DatetimeIndex) -> pd.DataFrame:
    given = frames.with_rain(weather.select_dtypes(["number", "bool"]).astype(float), hours=1)
    if given.index.tz is None:
        given = given.tz_localize(site.timezone, ambiguous="NaT", nonexistent="NaT")
    start, end = midnights(pd.DatetimeIndex([dates[0], dates[-1] + DAY]), site.timezone)
    near = given[(given.index >= start - DAY) & (given.index < end + DAY)]
    phase = (site.hourly.index[0] if len(site.hourly) else start).tz_convert("UTC").minute * pd.Timedelta(
        minutes=1
    )
    hours = near.tz_convert("UTC").resample("h", offset=phase).mean()
    # The hours of the first day that have already passed are in the site.
    hours = site.hourly.loc[start:].reindex(columns=hours.columns).combine_first(hours).asfreq("h")
    hours = hours.reindex(
        (pd.date_range(start - DAY, end, freq="h").tz_convert("UTC") - phase).floor("h") + phase
    )
    if len(near) > 1:
        step = min(near.index.sort_values().diff().median() // pd.Timedelta(hours=1), _COARSEST_STEP)
        hours = hours.ffill(limit=step - 1) if step > 1 else hours
    days = hours.groupby(hours.index.tz_convert(site.timezone).tz_localize(None).normalize())
    return days.mean().where(days.count() >= _HOURS_FOR_A_MEAN).drop(columns="precipitation", errors="ignore")
