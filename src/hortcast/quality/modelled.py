"""Weather that a weather model gives for a house's place, and how it differs from the house's own sensors."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hortcast.glossary import QUANTITIES, WEATHER
from hortcast.periods import DAY, DAY_HOURS, HOUR

USEFUL_FOR = 2 * DAY  # after which a weather forecast errs by much more than the bands allow for
_COMPARED_HOURS = 14 * DAY_HOURS
_DOUBT_HOURS = 2 * DAY_HOURS  # of comparison, with which half of a difference is believed
_NEIGHBOURS = 2  # hours either way, over which the difference at one time of day is averaged
# A larger difference is a wrong place or a faulty sensor, and must not hide a frost.
_MOST_SHIFT = {"temp_out": 5, "relative_humidity_out": 20}
_MOST_FACTOR = {"radiation": 2, "wind_speed": 3}


class WeatherForecast(NamedTuple):
    """As it stood when it was ``issued``: an array (hour, ``WEATHER``) from the start of that hour."""

    issued: pd.Timestamp
    values: np.ndarray

    @classmethod
    def of(cls, hours: pd.DataFrame, now: pd.Timestamp) -> "WeatherForecast | None":
        """What lies ahead in some hours that have just come; None if nothing does."""
        issued = now.ceil("s")
        times = pd.date_range(issued.floor(HOUR), hours.index[-1], freq=HOUR)
        return cls(issued, hours.reindex(index=times, columns=WEATHER).to_numpy("f4")) if len(times) else None

    @property
    def hours(self) -> pd.DataFrame:
        """The same on a UTC index."""
        times = pd.date_range(self.issued.floor(HOUR), periods=len(self.values), freq=HOUR)
        return pd.DataFrame(self.values, times, WEATHER, dtype=float).dropna(axis=1, how="all")


@dataclass(frozen=True, eq=False)
class ModelledWeather:
    """What was not measured, and is never shown or scored as if it were.

    Attributes:
        hours: ``WEATHER`` for every hour, on a UTC index.
        forecasts: Those that were kept as they were issued, the oldest first.
    """

    hours: pd.DataFrame
    forecasts: tuple[WeatherForecast, ...] = ()

    def before(self, time: pd.Timestamp) -> Self:
        """As it was known at ``time``."""
        issued = tuple(each for each in self.forecasts if each.issued <= time)
        return replace(self, hours=self.hours.loc[: time - HOUR], forecasts=issued)

    def forecast_at(self, time: pd.Timestamp) -> pd.DataFrame | None:
        """The hours of the forecast that stood at ``time``, if it was still of use."""
        standing = [each for each in self.forecasts if time - USEFUL_FOR <= each.issued <= time]
        return standing[-1].hours if standing else None


@dataclass(frozen=True, eq=False)
class Bias:
    """What takes modelled weather to what a house's own sensors would read, by quantity.

    Attributes:
        shifts: For each hour of the day in UTC, since a sensor may stand in the sun or in a hollow.
    """

    shifts: dict[str, np.ndarray]
    factors: dict[str, float]

    @classmethod
    def between(cls, measured: pd.DataFrame, modelled: pd.DataFrame) -> Self:
        """From the last fortnight's worth of hours that both have."""
        shifts, factors = {}, {}
        for name in measured.columns.intersection([*_MOST_SHIFT, *_MOST_FACTOR]):
            own, model = measured[name].to_numpy(), modelled[name].reindex(measured.index).to_numpy()
            rows = np.flatnonzero(~np.isnan(own - model))[-_COMPARED_HOURS:]
            if not len(rows):
                continue
            trust = len(rows) / (len(rows) + _DOUBT_HOURS)
            if name in _MOST_SHIFT:
                shift = _by_time_of_day((own - model)[rows], measured.index[rows].hour.to_numpy())
                shifts[name] = (trust * shift).clip(-_MOST_SHIFT[name], _MOST_SHIFT[name])
            elif model[rows].sum() > 0:
                factor = 1 + trust * (own[rows].sum() / model[rows].sum() - 1)
                factors[name] = float(np.clip(factor, 1 / _MOST_FACTOR[name], _MOST_FACTOR[name]))
        return cls(shifts, factors)

    @property
    def quantities(self) -> list[str]:
        """Those that it corrects."""
        return [name for name in WEATHER if name in self.shifts or name in self.factors]

    def removed_from(self, hours: pd.DataFrame) -> pd.DataFrame:
        """Modelled hours as the sensors would read them."""
        corrected = {}
        for name in hours.columns.intersection(self.quantities):
            values = hours[name].to_numpy() * self.factors.get(name, 1)
            if name in self.shifts:
                values = values + self.shifts[name][hours.index.hour]
            corrected[name] = values.clip(*QUANTITIES[name].bounds)
        return hours.assign(**corrected)


def on_the_hours_of(own: pd.DataFrame, modelled: pd.DataFrame) -> pd.DataFrame:
    """Modelled ``WEATHER`` for every hour. Where a house's ``own`` hours start past the full hour, so do these."""
    hours = modelled.reindex(columns=WEATHER).asfreq(HOUR)
    minutes = own.index[0].minute if len(own) else 0
    if not minutes:
        return hours
    share = minutes / 60
    return ((1 - share) * hours + share * hours.shift(-1)).shift(minutes, "min")


def _by_time_of_day(differences: np.ndarray, hours: np.ndarray) -> np.ndarray:
    apart = np.abs(np.arange(DAY_HOURS)[:, None] - hours)
    is_near = np.minimum(apart, DAY_HOURS - apart) <= _NEIGHBOURS
    # The mean of all counts as one more, which serves the times of day that have none.
    return (is_near @ differences + differences.mean()) / (is_near.sum(axis=1) + 1)
