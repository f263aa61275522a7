"""The form in which every climate model states a forecast, and how paths are drawn from it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from hortcast.forecast import KNOTS
from hortcast.glossary import CLIMATE, QUANTITIES

LEVELS = ndtr(KNOTS)
_MEDIAN = len(KNOTS) // 2
_LOW, _HIGH = np.array([QUANTITIES[name].bounds for name in CLIMATE], np.float32).T


@dataclass(frozen=True, eq=False)
class Distribution:
    """Quantile margins tied by a Gaussian copula, for many windows; variables are ``glossary.CLIMATE``.

    Attributes:
        quantiles: (window, hour, variable, knot), at the normal scores ``KNOTS``, in real units.
        factor: (window, hour, variable, component), the Cholesky factor of each hour's correlation.
        in_time: (window, component, hour, hour), each independent component's correlation between hours.
    """

    quantiles: np.ndarray
    factor: np.ndarray
    in_time: np.ndarray

    @property
    def median(self) -> np.ndarray:
        """Array (window, hour, variable)."""
        return self.quantiles[..., _MEDIAN]

    def at(self, levels: np.ndarray | list[float]) -> np.ndarray:
        """Quantiles (window, hour, variable, level) within physical bounds."""
        return quantiles_at(self.quantiles, levels)

    def widened(self, by: np.ndarray) -> Self:
        """The same medians, with spreads multiplied by ``by``, which broadcasts to (window, hour, variable)."""
        median = self.median[..., None]
        return replace(self, quantiles=median + by[..., None] * (self.quantiles - median))

    def during(self, steps: slice) -> Self:
        """The same for only some of its steps."""
        return type(self)(self.quantiles[:, steps], self.factor[:, steps], self.in_time[..., steps, steps])

    def crps(self, measured: np.ndarray) -> np.ndarray:
        """CRPS (window, hour, variable) as twice the mean pinball loss at 19 levels; NaN where not measured."""
        levels = np.arange(1, 20) / 20
        error = measured[..., None] - self.at(levels)
        return 2 * np.maximum(levels * error, (levels - 1) * error).mean(axis=-1)

    def sample(self, window: int, count: int, seed: int) -> np.ndarray:
        """Joint paths (sample, hour, variable) within physical bounds.

        The copula only orders each margin's evenly spaced quantiles, so the margins carry no sampling noise.
        """
        hours, variables = self.quantiles.shape[1:3]
        white = np.random.default_rng(seed).standard_normal((variables, hours, count), dtype=np.float32)
        # Not a matrix product: one this large wakes BLAS's threads, which then fight torch's for the cores.
        components = np.einsum(
            "cij,cjs->cis", np.linalg.cholesky(self.in_time[window]).astype(np.float32), white
        )
        scores = self.factor[window].astype(np.float32) @ components.swapaxes(0, 1)
        ordered = self.quantiles[window].astype(np.float32) @ _evenly_spaced(count)
        paths = np.empty(ordered.shape)
        np.put_along_axis(
            paths, scores.argsort(axis=-1), ordered.clip(_LOW[:, None], _HIGH[:, None]), axis=-1
        )
        return np.moveaxis(paths, -1, 0)


def quantiles_at(knots: np.ndarray, levels: np.ndarray | list[float]) -> np.ndarray:
    """Quantiles (..., variable, level) within physical bounds, from those at ``KNOTS``."""
    return np.clip(knots @ _interpolation(ndtri(levels)), _LOW[:, None], _HIGH[:, None])


def fading_correlation(windows: int, hours: int, hour_to_hour: np.ndarray) -> np.ndarray:
    """``in_time`` of a first-order autoregression, from (window, component) correlations an hour apart."""
    apart = np.abs(np.arange(hours)[:, None] - np.arange(hours))
    correlation = np.clip(np.nan_to_num(hour_to_hour), 0, 0.98)[..., None, None] ** apart
    return np.broadcast_to(correlation, (windows, len(CLIMATE), hours, hours))


@lru_cache(maxsize=4)
def _evenly_spaced(count: int) -> np.ndarray:
    return _interpolation(ndtri((np.arange(count) + 0.5) / count)).astype(np.float32)


def _interpolation(scores: np.ndarray) -> np.ndarray:
    """The matrix (knot, score) that interpolates between knots, and extends the outermost pieces."""
    position = (scores - KNOTS[0]) / (KNOTS[1] - KNOTS[0])
    below = np.clip(position.astype(int), 0, len(KNOTS) - 2)
    knot = np.arange(len(KNOTS))[:, None]
    return (knot == below) * (below + 1 - position) + (knot == below + 1) * (position - below)
