"""How fast fruit ripens, learnt from picks: a bank of Gaussian processes, weighed by their likelihood.

A day's ripe fruit is pace × (level + flush + the day's own noise). The pace comes from light and warmth;
the level drifts. A pick is the sum since the pick before, less what the crew leaves for the next one.
The equations are those of Rasmussen and Williams (2006, ch. 2), with the scale of the noise unknown.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import softmax

# Standard deviations as shares of a mean day's harvest, and the prior weight of each.
_DRIFTS = {0.007: 0.45, 0.02: 0.45, 0.06: 0.1}
_DRIFT, _FLUSH, _LEFT_OVER, _YOUTH = np.array(list(product(_DRIFTS, (0.13, 0.3), (0.4, 1), (0.3, 1.2)))).T
_DAY_NOISE, _FLUSH_DAYS = 0.2, 3
_YOUTH_DAYS = 7  # a crop's first picks say little about the rest
# Some crops start with a few fruit and take weeks to come into production. Rising picks soon tell.
_SLOW_START, _START_DAYS = 0.07, 10  # its prior chance, and its time constant
_PRIOR_PICKS = 6  # the weight of the prior on the scale of the noise


@dataclass(frozen=True, eq=False)
class Picks:
    """Sound picks, on days counted from the start of the window; ``age`` is the crop's on that day 0."""

    first: np.ndarray
    last: np.ndarray
    weight: np.ndarray
    age: int


def ripe_fruit(
    picks: Picks,
    today: int,
    paces: np.ndarray,
    prior: np.ndarray,
    luck: np.ndarray,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """What one pick would collect on each day from ``today`` (the last pick's), and each sample's pace.

    Args:
        paces: Rival views of the relative pace on days 1, 2, …: array (view, day), with ``prior`` weights.
        luck: Standard normal draws (sample, day after ``today``).
    """
    count, ahead, views = len(picks.weight), luck.shape[1], len(paces)
    if picks.age < 3 * _START_DAYS:
        bearing = 1 - np.exp(-(picks.age + 2 + np.arange(paces.shape[1])) / _START_DAYS)
        paces, prior = np.r_[paces, paces * bearing], np.outer([1 - _SLOW_START, _SLOW_START], prior).ravel()
    first, last = np.r_[picks.first, np.full(ahead, today)], np.r_[picks.last, today + 1 + np.arange(ahead)]
    rate = picks.weight.sum() / (picks.last - picks.first).sum()
    expected, covariance = (
        np.concatenate(part) for part in zip(*_priors(first, last, paces, picks), strict=True)
    )
    error = picks.weight / rate - expected[:, :count]
    past, link = covariance[:, :count, :count], covariance[:, :count, count:]
    misfit = _PRIOR_PICKS + (error * np.linalg.solve(past, error[..., None])[..., 0]).sum(axis=1)
    freedom = _PRIOR_PICKS + count
    odds = np.log(np.outer(prior, [_DRIFTS[drift] for drift in _DRIFT])).ravel()
    weights = softmax(odds - (np.linalg.slogdet(past)[1] + freedom * np.log(misfit)) / 2)

    members = random.choice(len(weights), len(luck), p=weights)
    roughness = np.sqrt(misfit[members] / random.chisquare(freedom, len(luck)))
    ripe = np.zeros((len(luck), ahead + 1))
    for member in np.unique(members):
        gain = np.linalg.solve(past[member], link[member])
        root = np.linalg.cholesky(covariance[member, count:, count:] - link[member].T @ gain)
        rows = members == member
        ripe[rows, 1:] = (
            expected[member, count:] + error[member] @ gain + roughness[rows, None] * (luck[rows] @ root.T)
        )
    return rate * ripe, members // len(_DRIFT) % views


def _priors(
    first: np.ndarray, last: np.ndarray, paces: np.ndarray, picks: Picks
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each pace, its members' prior mean and covariance of picks that span ``first`` to ``last``."""
    day = np.arange(1, paces.shape[1] + 1)
    spans = (day > first[:, None]) & (day <= last[:, None])
    youth = np.exp(-(day + picks.age) / _YOUTH_DAYS)
    common = 1 + _DAY_NOISE**2 * np.eye(len(day))
    drift, flush = np.minimum.outer(day, day), np.exp(-np.abs(day[:, None] - day) / _FLUSH_DAYS)
    carried = (np.arange(len(day) + 1) == first[:, None]) * 1.0 - (np.arange(len(day) + 1) == last[:, None])
    sizes = np.c_[np.ones(len(_DRIFT)), _DRIFT, _FLUSH, _YOUTH, _LEFT_OVER] ** 2
    kernels, priors = (common, drift, flush, np.outer(youth, youth)), []
    for pace in paces:
        sums = spans * pace / np.average(pace, weights=spans[: len(picks.weight)].sum(axis=0))
        parts = [*(sums @ kernel @ sums.T for kernel in kernels), carried @ carried.T]
        priors.append((np.tile(sums.sum(axis=1), (len(sizes), 1)), np.tensordot(sizes, parts, 1)))
    return priors
