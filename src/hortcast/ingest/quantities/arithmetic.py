"""What the values show of how columns relate: that two say the same, or that one is the sum of others."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

ROUNDING = 0.03  # of the mean: how far two views of one amount differ by rounding and the moment of reading
_LEAST_PROOF = 3  # different values
_MOST_TRIED = 12  # columns, up to which every subset is tried as the parts of a sum


def gap(first: pd.Series, second: pd.Series) -> float:
    """The mean difference at the times that both know, as a share of the larger mean; inf if there are none."""
    one, other = _side_by_side([first, second]).T
    if not len(one):
        return np.inf
    differences = np.sort(np.abs(one - other))
    # A twentieth may be slips of the pen, or a meter's restart.
    typical = differences[: len(differences) - len(differences) // 20].mean()
    return float(typical / max(np.abs(one).mean(), np.abs(other).mean(), 1e-12))


def same(first: pd.Series, second: pd.Series) -> bool:
    """Whether two series hold the same amounts."""
    return gap(first, second) <= ROUNDING


def proportional(first: pd.Series, second: pd.Series) -> bool:
    """Whether one series is the other in another unit."""
    one, other = _side_by_side([first, second]).T
    return len(one) > 1 and other.sum() > 0 and same(first, second * one.sum() / other.sum())


def covers(whole: pd.Series, part: pd.Series) -> bool:
    """Whether one series is never much below another, as a main meter is not below one behind it."""
    large, small = _side_by_side([whole, part]).T
    return len(large) > 0 and bool(np.mean(small > large + ROUNDING * large.mean()) <= 0.05)


def parts_of(whole: pd.Series, others: Sequence[pd.Series], against_its_name: bool) -> list[int]:
    """The positions of two or more of ``others`` that add up to ``whole``; none if no such set exists.

    Args:
        against_its_name: Whether ``whole`` is named as a part. Then the fit must be close, and hold as it varies.
    """
    table = _side_by_side([whole, *others])
    tolerance = ROUNDING / 2 if against_its_name else ROUNDING
    if not table[:, 0].any() or (against_its_name and len(np.unique(table[:, 0])) < _LEAST_PROOF):
        return []
    total, means = pd.Series(table[:, 0]), table[:, 1:].mean(axis=0)
    smaller = [position for position, mean in enumerate(means) if mean <= (1 + ROUNDING) * total.mean()]
    sizes = range(len(smaller), 1, -1) if len(smaller) <= _MOST_TRIED else [len(smaller)]
    fits = [
        (round(found, 6), -size, parts)
        for size in sizes
        for parts in map(list, combinations(smaller, size))
        if abs(means[parts].sum() / total.mean() - 1) <= 2 * ROUNDING
        and (found := gap(total, pd.Series(table[:, 1:][:, parts].sum(axis=1)))) <= tolerance
    ]
    return min(fits)[2] if fits else []


def _side_by_side(series: Sequence[pd.Series]) -> np.ndarray:
    return pd.concat(series, axis=1, join="inner").dropna().to_numpy(float)
