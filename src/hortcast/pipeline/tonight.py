"""The few figures that a grower asks for first: how cool and damp the night gets, and how warm the day."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.forecast import Forecast
from hortcast.periods import DAY_HOURS, HOUR, clock_hours
from hortcast.steering.effects import LEVELS
from hortcast.steering.parser import NIGHT


@dataclass(frozen=True)
class Extreme:
    """One figure of the hours from ``start`` up to ``end``, in local time: its median and its 90 % range.

    Each path has its own lowest or highest hour, and those lie beyond the median path's.
    """

    variable: str
    start: pd.Timestamp
    end: pd.Timestamp
    low: float
    middle: float
    high: float


def extremes_of(forecast: Forecast, now: pd.Timestamp) -> dict[str, Extreme]:
    """``coolest``, ``dampest``, ``warmest`` and ``mean``, as far as their variables are forecast.

    Tonight is one night: what is left of the one under way at ``now``, or else the next.
    """
    times = forecast.times.tz_convert(forecast.timezone)[:DAY_HOURS]
    is_night, is_ahead = times.hour.isin(clock_hours(*NIGHT)), times + HOUR > now
    night, day = _runs(is_night & is_ahead)[0], max(_runs(~is_night & is_ahead), key=len)
    wanted: dict[str, tuple[str, np.ndarray, Callable[..., np.ndarray]]] = {
        "coolest": ("temp_air", night, np.min),
        "dampest": ("relative_humidity", night, np.max),
        "warmest": ("temp_air", day, np.max),
        "mean": ("temp_air", np.arange(len(times)), np.mean),
    }
    return {
        name: Extreme(
            variable,
            times[hours[0]],
            times[hours[-1]] + HOUR,
            *np.quantile(reduce(forecast.paths(variable)[:, hours], axis=1), LEVELS).tolist(),
        )
        for name, (variable, hours, reduce) in wanted.items()
        if variable in forecast.variables and len(hours)
    }


def _runs(holds: np.ndarray) -> list[np.ndarray]:
    hours = np.flatnonzero(holds)
    return np.split(hours, np.flatnonzero(np.diff(hours) > 1) + 1)
