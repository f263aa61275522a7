"""Naive forecasts, with bands from their own errors over the last two weeks."""

import warnings
from typing import Self

import numpy as np

from hortcast.forecast import Forecast
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.climate.distribution import KNOTS, LEVELS, Distribution, fading_correlation
from hortcast.forecasters.climate.week import week_by_rule
from hortcast.forecasters.climate.windows import Windows, carried_forward, forecastable
from hortcast.glossary import CLIMATE
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, DAY_HOURS, DAY_QUARTERS, QUARTER
from hortcast.site import Site
from hortcast.targets import BY_NAME, target_named

BASELINES = BY_NAME["climate"].baselines
_RESOLUTION = np.array([0.05, 0.25, 2.5])  # °C, % and ppm: no band is narrower than a sensor can tell
_LEAST_ERRORS, _TRUST_DAYS = 12, 5


class Baseline(ClimateForecaster):
    """``persistence`` repeats the last hour, ``yesterday`` the last day, ``last_week`` its mean day."""

    other_steps = (QUARTER, DAY)

    @property
    def description(self) -> Message:
        return BASELINES[self.name]

    @classmethod
    def fit(cls, site: Site, target: str, name: str, seed: int = 0) -> Self:
        model = cls(name, forecastable(site), CLIMATE)
        model.calibrate(site, _TRUST_DAYS)
        model.calibrate_quarters(site, _TRUST_DAYS)
        return model

    def uncalibrated(self, windows: Windows) -> Distribution:
        return self._repeated(windows.history[:, -self.context_hours :], windows.ahead.shape[1], DAY_HOURS)

    def by_quarter(self, windows: Windows) -> Distribution:
        assert windows.quarters is not None
        leads = target_named("climate", QUARTER).longest
        return self._repeated(windows.quarters, leads, DAY_QUARTERS).widened(self.quarter_spread)

    def days(self, site: Site, outlook: Outlook, days: int, samples: int, seed: int) -> Forecast:
        return week_by_rule(
            "last_week" if self.name == "last_week" else "yesterday", site, outlook, days, samples, seed
        )

    def _repeated(self, past: np.ndarray, steps: int, day: int) -> Distribution:
        """For ``steps``, of which ``day`` make a day."""
        history = past[..., : len(CLIMATE)].astype(float)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # a variable that was never measured stays NaN
            if self.name == "persistence":
                centre, lags, repeats = carried_forward(history)[:, -1:], range(1, steps + 1), 1
                errors = [history[:, lag:] - history[:, :-lag] for lag in lags]
            else:
                expected = self._day_ahead(history, day)
                centre, repeats = expected[:, -day:][:, np.arange(steps) % day], day
                errors = [history[:, lag:] - expected[:, :-lag] for lag in range(day, steps + day, day)]
            own_spread = np.nanstd(history, axis=1)
            offsets = np.stack([_error_quantiles(error, own_spread) for error in errors], axis=1)
            factor, hour_to_hour = _dependence(errors[-1])
        quantiles = np.nan_to_num(centre[..., None] + offsets.repeat(repeats, axis=1)[:, :steps])
        factor = np.broadcast_to(factor[:, None], (*quantiles.shape[:3], len(CLIMATE)))
        return Distribution(quantiles, factor, fading_correlation(len(history), steps, hour_to_hour))

    def _day_ahead(self, history: np.ndarray, day: int) -> np.ndarray:
        """At each step, what this baseline expects of the same step of the next day."""
        days = history.reshape(len(history), -1, day, len(CLIMATE))
        expected = carried_forward(days)
        if self.name == "last_week":
            weeks = (days[:, max(last - 6, 0) : last + 1] for last in range(days.shape[1]))
            means = np.stack([np.nanmean(week, axis=1) for week in weeks], axis=1)
            expected = np.where(np.isnan(means), expected, means)
        expected = expected.reshape(history.shape)
        last_day = expected[:, -day:]
        np.copyto(last_day, np.nanmean(history, axis=1, keepdims=True), where=np.isnan(last_day))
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
