"""Issued forecasts against what was then measured: the running score, and the width of the next bands."""

import json
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from hortcast.evaluation import scores
from hortcast.evaluation.status import Evidence
from hortcast.forecast import Forecast
from hortcast.forecasters.calibration import reach_of, spread_factor
from hortcast.glossary import QUANTITIES, quantity_of
from hortcast.periods import DAY, HOUR
from hortcast.quality.grids import DAY_S, seconds_of
from hortcast.site import Site
from hortcast.targets import target_named

FIRST_STRETCH = 1.2
MEMORY = 14  # horizons, so two weeks of climate forecasts
_TRUST = 3  # horizons of live errors that weigh as much as FIRST_STRETCH
_BAND = (0.05, 0.5, 0.95)
_POINT = np.dtype([("time", "<i8"), ("own", "<f4", 3), ("issued", "<f4", 3)])


def pack_bands(own: Forecast, issued: Forecast) -> bytes:
    """What scoring needs of a forecast: its median and 90 % band, from the model and as issued."""
    points = np.empty(own.samples.shape[:0:-1], _POINT)
    points["time"] = seconds_of(own.times)
    points["own"], points["issued"] = (made.quantiles(_BAND).swapaxes(0, 1) for made in (own, issued))
    return points.tobytes()


def stretched(forecast: Forecast, factors: list[float]) -> Forecast:
    """The same medians and the same ranks, with each variable's spread multiplied by its factor."""
    median = np.median(forecast.samples, axis=0)
    bounds = [QUANTITIES[quantity_of(forecast.target, name)].bounds for name in forecast.variables]
    samples = (median + np.array(factors, median.dtype) * (forecast.samples - median)).clip(
        *np.array(bounds, median.dtype).T
    )
    return replace(forecast, samples=samples)


@dataclass(frozen=True, eq=False)
class Errors:
    """One variable's issued steps that have since been measured.

    Attributes:
        naive: The climate of 24 hours before; for days and weeks, the last step known at the origin.
        age: Of each step's forecast, in horizons.
    """

    points: np.ndarray
    measured: np.ndarray
    naive: np.ndarray
    had_weather: np.ndarray
    age: np.ndarray
    horizon: int
    forecasts: int

    @classmethod
    def of(cls, site: Site, forecast: Forecast, rows: list[tuple[Any, ...]]) -> dict[str, Self]:
        """By variable of ``forecast``, from rows of origin, had_weather, variables and bands."""
        past = [
            (
                origin,
                bool(weather),
                dict(zip(names, np.frombuffer(bands, _POINT).reshape(len(names), -1), strict=True)),
            )
            for origin, weather, text, bands in rows
            for names in [json.loads(text)]
        ]
        truths, horizon, errors = target_named(forecast.target).truth(site), len(forecast.times), {}
        for name in forecast.variables:
            own = [(origin, weather, points[name]) for origin, weather, points in past if name in points]
            points = np.frombuffer(b"".join(row[2].tobytes() for row in own), _POINT)
            origins, weather = (np.repeat([row[column] for row in own], horizon) for column in (0, 1))
            truth = truths[name].dropna()
            truth = truth.set_axis(seconds_of(truth.index))
            measured = truth.reindex(points["time"]).to_numpy()
            if forecast.step < DAY:
                naive = truth.reindex(points["time"] - DAY_S).to_numpy()
            else:
                step = int((forecast.step - HOUR).total_seconds())  # a local day may be an hour short
                naive = truth.reindex(origins - step, method="ffill").to_numpy()
            known = ~np.isnan(measured)
            age = (forecast.times[0].timestamp() - origins[known]) / (horizon * forecast.step.total_seconds())
            count = len(np.unique(origins[known]))
            errors[name] = cls(
                points[known], measured[known], naive[known], weather[known], age, horizon, count
            )
        return errors

    def stretch(self, had_weather: bool) -> float:
        """The factor on the model's spread. Forecasts with and without weather err differently, and count apart."""
        alike = self.had_weather == had_weather
        reach = reach_of(self.measured[alike], *self.points["own"][alike].T)
        _, step, sharing = np.unique(self.points["time"][alike], return_inverse=True, return_counts=True)
        return spread_factor(reach, self.age[alike], 1 / sharing[step] / self.horizon, _TRUST, FIRST_STRETCH)

    def evidence(self, target: str) -> Evidence:
        """How much has been checked, and how often the bands as issued held."""
        (low, _, high), measured = self.points["issued"].T, self.measured.astype(np.float32)
        return Evidence.of(
            target, self.forecasts, self.points["time"], (low <= measured) & (measured <= high)
        )

    def score(self) -> dict[str, Any] | None:
        """The median's mean error beside the naive one's on the same steps; None before there are any."""
        both = ~np.isnan(self.naive)
        if not both.any():
            return None
        (low, median, high), measured = self.points["issued"][both].T, self.measured[both]
        rounded = measured.astype(np.float32)  # as the bands are, so that a value on a bound is inside
        return {
            "steps": int(both.sum()),
            "mae": scores.mae(measured, median),
            "mae_naive": scores.mae(measured, self.naive[both]),
            "coverage_90": scores.mean((low <= rounded) & (rounded <= high)),
        }
