"""Naive forecasts, with bands from their own errors over the last two weeks."""

import warnings
from typing import Self

import numpy as np

from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.climate.distribution import KNOTS, LEVELS, Distribution, fading_correlation
from hortcast.forecasters.climate.windows import Windows, carried_forward, forecastable
from hortcast.glossary import CLIMATE
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.targets import BY_NAME

BASELINES = BY_NAME["climate"].baselines
_RESOLUTION = np.array([0.05, 0.25, 2.5])  # °C, % and ppm: no band is narrower than a sensor can tell
_LEAST_ERRORS = 12


class Baseline(ClimateForecaster):
    """``persistence`` repeats the last hour, ``yesterday`` the last day, ``last_week`` its mean day."""

    @property
    def description(self) -> str:
        return BASELINES[self.name]

    @classmethod
    def fit(cls, site: Site, target: str, name: str, seed: int = 0) -> Self:
        model = cls(name, forecastable(site), CLIMATE)
        model.calibrate(site, trust_days=5)
        return model

    def uncalibrated(self, windows: Windows) -> Distribution:
        history = windows.history[:, -self.context_hours :, : len(CLIMATE)].astype(float)
        hours = windows.ahead.shape[1]
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # a variable that was never measured stays NaN
            if self.name == "persistence":
                centre, lags, repeats = carried_forward(history)[:, -1:], range(1, hours + 1), 1
                errors = [history[:, lag:] - history[:, :-lag] for lag in lags]
            else:
                expected = self._day_ahead(history)
                centre, repeats = expected[:, -DAY_HOURS:][:, np.arange(hours) % DAY_HOURS], DAY_HOURS
                errors = [
                    history[:, lag:] - expected[:, :-lag]
                    for lag in range(DAY_HOURS, hours + DAY_HOURS, DAY_HOURS)
                ]
            own_spread = np.nanstd(history, axis=1)
            offsets = np.stack([_error_quantiles(error, own_spread) for error in errors], axis=1)
            factor, hour_to_hour = _dependence(errors[-1])
        quantiles = np.nan_to_num(centre[..., None] + offsets.repeat(repeats, axis=1)[:, :hours])
        factor = np.broadcast_to(factor[:, None], (*quantiles.shape[:3], len(CLIMATE)))
        return Distribution(quantiles, factor, fading_correlation(len(history), hours, hour_to_hour))

    def _day_ahead(self, history: np.ndarray) -> np.ndarray:
        """At each hour, what this baseline expects of the same hour of the next day."""
        days = history.reshape(len(history), -1, DAY_HOURS, len(CLIMATE))
        expected = carried_forward(days)
        if self.name == "last_week":
            weeks = [np.nanmean(days[:, max(day - 6, 0) : day + 1], axis=1) for day in range(days.shape[1])]
            expected = np.where(np.isnan(np.stack(weeks, axis=1)), expected, np.stack(weeks, axis=1))
        expected = expected.reshape(history.shape)
        expected[:, -DAY_HOURS:] = np.where(
            np.isnan(expected[:, -DAY_HOURS:]),
            np.nanmean(history, axis=1, keepdims=True),
            expected[:, -DAY_HOURS:],
        )
        return expected


def _error_quantiles(errors: np.ndarray, own_spread: np.ndarray) -> np.ndarray:
    """Symmetric quantiles (window, variable, knot) of errors (window, hour, variable)."""
    sizes = np.sort(np.abs(errors), axis=1)  # NaN sorts last
    count = (~np.isnan(errors)).sum(axis=1, keepdims=True)
    rank = np.rint(np.abs(2 * LEVELS - 1)[:, None] * np.maximum(count - 1, 0)).astype(int)
    empirical = np.sign(KNOTS)[:, None] * np.take_along_axis(sizes, rank, axis=1)
    offsets = np.where(count >= _LEAST_ERRORS, empirical, KNOTS[:, None] * own_spread[:, None])
    return np.moveaxis(offsets + KNOTS[:, None] * _RESOLUTION / 5, 1, -1)


def _dependence(errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The errors' Cholesky factor of correlation between variables, and their correlation an hour apart."""
    centred = np.nan_to_num(errors - np.nanmean(errors, axis=1, keepdims=True))
    unit = centred / (np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9)
    correlation = np.where(np.eye(len(CLIMATE), dtype=bool), 1, 0.98 * unit.swapaxes(1, 2) @ unit)
    return np.linalg.cholesky(correlation), (unit[:, 1:] * unit[:, :-1]).sum(axis=1)
