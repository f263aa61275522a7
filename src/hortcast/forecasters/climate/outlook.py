"""Putting a weather forecast, as the user has it, on the hours of a climate forecast."""

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES, WEATHER
from hortcast.site import HOUR, Site

_LOW, _HIGH = np.array([(QUANTITIES[name].low, QUANTITIES[name].high) for name in WEATHER]).T
_LONGEST_BRIDGE = 6  # hours between two values, as in a six-hourly forecast


def weather_ahead(site: Site, weather: pd.DataFrame, times: pd.DatetimeIndex) -> np.ndarray:
    """Array (hour, WEATHER) at ``times``, with NaN where ``weather`` gives nothing plausible."""
    if not any(name in weather for name in WEATHER):
        raise InputError(f"The weather has none of the columns {', '.join(WEATHER)}. Rename its columns.")
    if not weather.index.equals(times):
        weather = _hourly(site, weather.reindex(columns=WEATHER).astype(float), times)
    ahead = weather.reindex(columns=WEATHER).to_numpy(np.float32)
    # Radiation sensors read a little below zero at night, and humidity a little above 100 in fog.
    slack = 0.03 * (_HIGH - _LOW)
    return np.where(
        (ahead >= _LOW - slack) & (ahead <= _HIGH + slack), ahead.clip(_LOW, _HIGH), np.nan
    ).astype(np.float32)


def is_daily(weather: pd.DataFrame) -> bool:
    """Whether every row stands for a day: dates, or several local midnights."""
    index = weather.index
    if not isinstance(index, pd.DatetimeIndex):
        return True
    return (index.tz is None or len(index) > 1) and index.is_normalized


def _hourly(site: Site, weather: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
    if pd.api.types.is_numeric_dtype(weather.index):
        raise InputError("The weather's index must hold its times, as after `weather.set_index('time')`.")
    weather = weather.set_axis(pd.DatetimeIndex(weather.index))
    if is_daily(weather):
        return _from_daily(site, weather, times)
    if weather.index.tz is None:
        raise InputError("The weather's times have no time zone. Give them one: `weather.tz_localize(...)`.")
    weather = weather.tz_convert("UTC")
    around = pd.date_range(times[0] - _LONGEST_BRIDGE * HOUR, times[-1] + _LONGEST_BRIDGE * HOUR, freq="h")
    hourly = weather.groupby(weather.index.floor("h")).mean().reindex(around)
    hour = hourly.notna().mul(np.arange(len(hourly)), axis=0).where(hourly.notna())
    return hourly.interpolate().where(hour.bfill() - hour.ffill() <= _LONGEST_BRIDGE).reindex(times)


def _from_daily(site: Site, daily: pd.DataFrame, times: pd.DatetimeIndex) -> pd.DataFrame:
    """Daily means, spread over the hours in the shape of the site's last two weeks."""
    dates = times.tz_convert(site.timezone).tz_localize(None).normalize()
    means = daily.groupby(daily.index.tz_localize(None)).mean().reindex(dates).set_axis(times)
    recent = site.hourly.loc[times[0] - 14 * 24 * HOUR : times[0] - HOUR].reindex(columns=WEATHER)
    profile = recent.groupby(recent.index.hour).mean()
    shape = profile.reindex(times.hour).set_axis(times)
    hourly = means + shape - profile.mean()
    hourly["radiation"] = means["radiation"] * shape["radiation"] / profile["radiation"].mean()
    hourly["rain"] = means["rain"]
    return hourly.clip(_LOW, _HIGH)
