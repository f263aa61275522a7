"""The one rule by which bands are widened or narrowed until they would have held the recent errors."""

import numpy as np

HALF_LIFE = 14  # horizons, after which an error counts half
_RANGE = (0.3, 10)  # beyond these, it is the model that is wrong and not its spread


def reach_of(measured: np.ndarray, low: np.ndarray, median: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The factor by which a band must widen about its median to just hold the outcome."""
    return np.abs(measured - median) / (np.where(measured > median, high - median, median - low) + 1e-6)


def spread_factor(reach: np.ndarray, age: np.ndarray, worth: np.ndarray | float, trust: float) -> float:
    """The factor that would have made the 90 % band hold 90 %, approached from 1 as evidence grows.

    Args:
        reach: Each outcome's ``reach_of``; NaN where nothing was measured.
        age: Of each outcome's forecast, in horizons.
        worth: The evidence in each outcome, in horizons. Forecasts of one hour share its surprise, and its worth.
        trust: The evidence that weighs as much as the band's own width, so that a few days cannot sway it.
    """
    reach, age, worth = (part[~np.isnan(reach)] for part in np.broadcast_arrays(reach, age, worth))
    if not len(reach):
        return 1
    weight = 0.5 ** (age / HALF_LIFE)
    needed = np.clip(np.quantile(reach, 0.9, weights=weight, method="inverted_cdf"), *_RANGE)
    evidence = weight @ worth
    return float(needed ** (evidence / (evidence + trust)))
