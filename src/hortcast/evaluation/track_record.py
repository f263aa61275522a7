"""The one table of past forecasts and their outcomes. The scores, the status and the bands' width come from it.

Its rows were either issued at the time, or replayed afterwards from what was known then.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hortcast.crop.risk import Risk, assess
from hortcast.evaluation import scores
from hortcast.evaluation.replay import Replay
from hortcast.evaluation.risks import chances_of
from hortcast.forecast import Forecast
from hortcast.forecasters.calibration import reach_of, spread_factor
from hortcast.glossary import QUANTITIES, quantity_of
from hortcast.periods import DAY, HOUR
from hortcast.quality.grids import DAY_S, seconds_of
from hortcast.site import Site
from hortcast.targets.base import Target

_MEMORY = 14  # horizons, so two weeks of climate forecasts
_TRUST = 3  # horizons of live errors that weigh as much as the model's own calibration
_LEVELS = (0.05, 0.5, 0.95)
# A step's start in UTC seconds, and its quantiles at those levels: from the model, and as they were shown.
BAND = np.dtype([("time", "<i8"), ("own", "<f4", 3), ("issued", "<f4", 3)])


def memory_of(target: Target) -> pd.Timedelta:
    """How far back the track record goes."""
    return _MEMORY * target.horizon * target.step


@dataclass(frozen=True, eq=False)
class PastForecast:
    """What scoring needs of one forecast.

    Attributes:
        origin: In UTC seconds.
        had_weather: For one that is replayed, whether it was the weather that came, and no forecast of that time.
        bands: Array (variable, step) of ``BAND``.
        chances: See ``risks.chances_of``.
    """

    origin: int
    had_weather: bool
    is_replayed: bool
    variables: list[str]
    bands: np.ndarray
    chances: np.ndarray

    @classmethod
    def of(cls, own: Forecast, issued: Forecast, risks: Sequence[Risk], is_replayed: bool = False) -> Self:
        """From the model's ``own`` forecast, and that which was shown."""
        bands = np.empty((len(own.variables), len(own.times)), BAND)
        bands["time"] = seconds_of(own.times)
        bands["own"], bands["issued"] = (made.quantiles(_LEVELS).swapaxes(0, 1) for made in (own, issued))
        origin = int(own.times[0].timestamp())
        return cls(origin, bool(own.weather), is_replayed, own.variables, bands, chances_of(risks))


def past_forecasts(site: Site, replay: Replay) -> list[PastForecast]:
    """A backtest's forecasts as rows of the table."""
    rows = []
    for made in replay.forecasts:
        row = PastForecast.of(
            made, made, assess(site, made) if made.target == "climate" else (), is_replayed=True
        )
        rows.append(replace(row, had_weather=False) if made.times[0] in replay.as_issued else row)
    return rows


@dataclass(frozen=True)
class Score:
    """How one variable's past forecasts fared, in its unit.

    Attributes:
        forecasts, replayed: How many were checked, and how many of those were replayed.
        knew_weather: Whether any was replayed with the measured weather, which no weather forecast matches.
        days: What they cover. Days that several share count once.
        coverage: The share of their ``steps`` that fell inside the 90 % band.
        mae, mae_naive: The median's mean error, and the naive forecast's on the same steps; NaN if that has none.
    """

    forecasts: int
    replayed: int
    knew_weather: bool
    days: float
    steps: int
    coverage: float
    mae: float
    mae_naive: float


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One variable's past steps that have since been measured. Each array has an entry for each.

    Attributes:
        naive: The climate of 24 hours before; for days and weeks, the last step known at the origin.
    """

    target: Target
    bands: np.ndarray
    origin: np.ndarray
    had_weather: np.ndarray
    is_replayed: np.ndarray
    measured: np.ndarray
    naive: np.ndarray

    @classmethod
    def of(cls, target: Target, variable: str, truth: pd.Series, past: Sequence[PastForecast]) -> Self:
        """Set the forecasts of a variable beside its ``truth``."""
        own = [each for each in past if variable in each.variables]
        rows = [each.bands[each.variables.index(variable)] for each in own]
        bands, lengths = np.frombuffer(b"".join(row.tobytes() for row in rows), BAND), list(map(len, rows))
        origin = np.array([each.origin for each in own], int).repeat(lengths)
        had_weather = np.array([each.had_weather for each in own], bool).repeat(lengths)
        is_replayed = np.array([each.is_replayed for each in own], bool).repeat(lengths)
        truth = truth.dropna()
        truth = truth.set_axis(seconds_of(truth.index))
        measured = truth.reindex(bands["time"]).to_numpy()
        if target.step < DAY:
            naive = truth.reindex(bands["time"] - DAY_S).to_numpy()
        else:
            step = int((target.step - HOUR).total_seconds())  # a local day may be an hour short
            naive = truth.reindex(origin - step, method="ffill").to_numpy()
        columns = bands, origin, had_weather, is_replayed, measured, naive
        return cls(target, *(column[~np.isnan(measured)] for column in columns))

    def stretch(self, origin: pd.Timestamp, had_weather: bool) -> float:
        """The factor on the spread of a forecast from ``origin``. Those with and without weather count apart.

        Replayed rows do not count: a model is calibrated on that same past when it is fitted.
        """
        alike = (self.had_weather == had_weather) & ~self.is_replayed
        reach = reach_of(self.measured[alike], *self.bands["own"][alike].T)
        horizon = self.target.horizon * self.target.step.total_seconds()
        age = (origin.timestamp() - self.origin[alike]) / horizon
        _, step, sharing = np.unique(self.bands["time"][alike], return_inverse=True, return_counts=True)
        return spread_factor(reach, age, 1 / sharing[step] / self.target.horizon, _TRUST)

    def score(self) -> Score | None:
        """None before any step has been measured."""
        if not len(self.measured):
            return None
        (low, median, high), both = self.bands["issued"].T, ~np.isnan(self.naive)
        rounded = self.measured.astype(np.float32)  # as the bands are, so that a value on a bound is inside
        step, apart = self.target.step / DAY, np.diff(np.unique(self.bands["time"])) / DAY_S
        return Score(
            forecasts=len(np.unique(self.origin)),
            replayed=len(np.unique(self.origin[self.is_replayed])),
            knew_weather=bool((self.is_replayed & self.had_weather).any()),
            days=float(np.minimum(apart, step).sum() + step),
            steps=len(self.measured),
            coverage=scores.mean((low <= rounded) & (rounded <= high)),
            mae=scores.mae(self.measured[both], median[both]),
            mae_naive=scores.mae(self.measured[both], self.naive[both]),
        )


def remembered(past: Sequence[PastForecast], target: Target, origin: pd.Timestamp) -> list[PastForecast]:
    """Those that bear on a forecast from ``origin``."""
    since = (origin - memory_of(target)).timestamp()
    return [each for each in in_order(past) if each.origin >= since]


def in_order(past: Sequence[PastForecast]) -> list[PastForecast]:
    """By origin. One that was issued takes the place of its own replay."""
    rows = sorted(past, key=lambda each: (each.origin, not each.is_replayed))
    return list({each.origin: each for each in rows}.values())


def stretched(forecast: Forecast, factors: Sequence[float]) -> Forecast:
    """The same medians and the same ranks, with each variable's spread multiplied by its factor."""
    if all(factor == 1 for factor in factors):
        return forecast
    median = np.median(forecast.samples, axis=0)
    bounds = [QUANTITIES[quantity_of(forecast.target, name)].bounds for name in forecast.variables]
    samples = median + np.array(factors, median.dtype) * (forecast.samples - median)
    return replace(forecast, samples=samples.clip(*np.array(bounds, median.dtype).T))
