"""Forecasts that are given as quantiles: their levels, and samples that score as they do."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
from scipy.special import ndtri

from hortcast.errors import InputError
from hortcast.messages import Message

# Chronos-Bolt knows no others, and answers for 0.05 with its 0.1, which would make its bands too narrow.
DECILES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
_ROUNDING = 1e-6  # the share of a quantile by which single precision may put it under the one before


def level_of(column: Hashable) -> float | None:
    """The level that a column's name stands for, as 0.05, "0.05" and "q05" all do."""
    if not (match := re.fullmatch(r"(q?)(\d*\.?\d+)", str(column))):
        return None
    level = float(match[2]) / (100 if match[1] else 1)
    return level if 0 < level < 1 else None


def samples_of(quantiles: np.ndarray, levels: Sequence[float], count: int) -> np.ndarray:
    """Evenly spaced samples (sample, ...) of quantiles (..., level), in rising order.

    The quantile function is taken to be straight in normal scores between the levels, and to go on so beyond them.
    """
    order = np.argsort(levels)
    knots, quantiles = ndtri(np.take(levels, order)), np.moveaxis(quantiles[..., order], -1, 0)
    if len(knots) < 2 or not np.isfinite(knots).all() or not np.diff(knots).all():
        raise InputError(Message("backtest.bad_levels", levels=list(levels)))
    rises = np.diff(quantiles, axis=0)
    if (crossed := np.argwhere(rises < -_ROUNDING * np.abs(quantiles[1:]))).size:
        lower, upper = (levels[position] for position in order[crossed[0, 0] :][:2])
        raise InputError(Message("backtest.quantiles_cross", lower=lower, upper=upper))
    scores = ndtri((np.arange(count) + 0.5) / count)
    piece = np.searchsorted(knots[1:-1], scores)
    along = (scores - knots[piece]) / np.diff(knots)[piece]
    return quantiles[piece] + np.einsum("s,s...->s...", along, rises[piece])
