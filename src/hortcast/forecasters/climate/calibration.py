"""Widening or narrowing a model's bands until they would have held its recent errors."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hortcast.evaluation import scores
from hortcast.forecasters.climate.distribution import Distribution
from hortcast.forecasters.climate.windows import Windows

_HALF_LIFE_DAYS = 14


def spread_factors(
    forecast: Callable[[Windows], Distribution], windows: Windows, measured: np.ndarray, trust_days: float
) -> np.ndarray:
    """Factors (without or with weather, variable) that make the 90 % band hold 90 % of ``measured``.

    The model's own spread counts for as much as ``trust_days`` of errors, so that a few days cannot sway it.
    """
    blind = replace(windows, ahead=np.full_like(windows.ahead, np.nan))
    age = ((windows.starts[-1] - windows.starts) / np.timedelta64(1, "D")).to_numpy()
    weights = 0.5 ** (age / _HALF_LIFE_DAYS)
    days_per_window = np.median(-np.diff(age)) if len(age) > 1 else 0.0
    factors = np.ones((2, measured.shape[-1]))
    for given, inputs in enumerate((blind, windows)):
        reach = scores.reach(measured, *np.moveaxis(forecast(inputs).at([0.05, 0.5, 0.95]), -1, 0))
        for variable in range(measured.shape[-1]):
            known = ~np.isnan(reach[..., variable])
            if known.any():
                weight = np.broadcast_to(weights[:, None], known.shape)[known]
                needed = np.quantile(reach[..., variable][known], 0.9, weights=weight, method="inverted_cdf")
                days = weight.sum() / known.shape[1] * days_per_window
                factors[given, variable] = np.clip(needed, 0.3, 10) ** (days / (days + trust_days))
    return factors
