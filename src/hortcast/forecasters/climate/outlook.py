"""Putting a weather forecast, as the user has it, on the hours of a climate forecast."""

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES, WEATHER
from hortcast.quality.grids import hour_numbers, seconds_of
from hortcast.quality.weather import require_believable
from hortcast.site import HOUR, Site

_LOW, _HIGH, _SLACK = np.array(
    [(QUANTITIES[name].low, QUANTITIES[name].high, QUANTITIES[name].slack) for name in WEATHER]
).T
_LONGEST_BRIDGE = 6  # hours between two values, as in a six-hourly forecast


def weather_ahead(site: Site, weather: pd.DataFrame, times: pd.DatetimeIndex) -> tuple[np.ndarray, bool]:
    """Array (hour, WEATHER) at ``times`` with NaN where nothing plausible is given, and whether it was hourly."""
    if not any(name in weather for name in WEATHER):
        raise InputError(f"The weather has none of the columns {', '.join(WEATHER)}. Rename its columns.")
    if pd.api.types.is_numeric_dtype(weather.index):
        raise InputError("The weather's index must hold its times, as after `weather.set_index('time')`.")
    try:
        index, given = pd.DatetimeIndex(weather.index), weather.reindex(columns=WEATHER).to_numpy(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The weather must be numbers on an index of times ({error}).") from error
    require_believable(weather, site.hourly, site.daily)
    given = np.where((given >= _LOW - _SLACK) & (given <= _HIGH + _SLACK), given.clip(_LOW, _HIGH), np.nan)
    seconds = seconds_of(index)
    steps = np.diff(np.unique(seconds))
    a_day_apart = index.tz is not None and len(steps) > 0 and steps.min() >= 23 * 3600
    if a_day_apart or (index.tz is None and index.is_normalized):
        dates = (
            (index if index.is_normalized else index.tz_convert(site.timezone)).tz_localize(None).normalize()
        )
        return _from_daily(site, pd.DataFrame(given, dates, WEATHER), times), False
    if index.tz is None:
        raise InputError("The weather's times have no time zone. Give them one: `weather.tz_localize(...)`.")
    start = int(times[0].timestamp())
    hours = hour_numbers(seconds, start % 3600) - start // 3600
    return np.column_stack([_from_readings(hours, column, len(times)) for column in given.T]), True


def _from_readings(hours: np.ndarray, readings: np.ndarray, count: int) -> np.ndarray:
    """Each hour's mean, and straight lines across short gaps."""
    usable = ~np.isnan(readings) & (hours >= -_LONGEST_BRIDGE) & (hours < count + _LONGEST_BRIDGE)
    if not usable.any():
        return np.full(count, np.nan)
    known, group = np.unique(hours[usable], return_inverse=True)
    wanted = np.arange(count)
    bridged = np.interp(wanted, known, np.bincount(group, readings[usable]) / np.bincount(group))
    edges = np.concatenate([[-np.inf], known, [np.inf]])
    gap = edges[edges.searchsorted(wanted)] - edges[edges.searchsorted(wanted, "right") - 1]
    return np.where(gap <= _LONGEST_BRIDGE, bridged, np.nan)


def _from_daily(site: Site, daily: pd.DataFrame, times: pd.DatetimeIndex) -> np.ndarray:
    """Daily means, spread over the hours in the shape of the site's last two weeks."""
    dates = times.tz_convert(site.timezone).tz_localize(None).normalize()
    means = daily.groupby(level=0).mean().reindex(dates).set_axis(times)
    recent = site.hourly.loc[times[0] - 14 * 24 * HOUR : times[0] - HOUR].reindex(columns=WEATHER)
    profile = recent.groupby(recent.index.hour).mean()
    shape = profile.reindex(times.hour).set_axis(times)
    hourly = means + shape - profile.mean()
    hourly["radiation"] = means["radiation"] * shape["radiation"] / profile["radiation"].mean()
    hourly["rain"] = means["rain"]
    return hourly.to_numpy().clip(_LOW, _HIGH)
