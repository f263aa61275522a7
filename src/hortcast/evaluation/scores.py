"""Scores in the variable's own unit. A NaN in ``measured`` is never scored.

Samples lie along the first axis. Functions that return arrays give one score per outcome, NaN where
nothing was measured, so that the caller chooses how to average.
"""

import numpy as np
from scipy.special import chdtri


def rmse(measured: np.ndarray, predicted: np.ndarray) -> float:
    """Root mean squared error."""
    return float(np.sqrt(mean((measured - predicted) ** 2)))


def mae(measured: np.ndarray, predicted: np.ndarray) -> float:
    """Mean absolute error."""
    return mean(np.abs(measured - predicted))


def r2(measured: np.ndarray, predicted: np.ndarray) -> float:
    """The share of variance explained; NaN when the measurements do not vary."""
    variance = mean((measured - mean(measured)) ** 2)
    return 1 - rmse(measured, predicted) ** 2 / variance if variance > 0 else np.nan


def mean(scores: np.ndarray) -> float:
    """The mean of the outcomes that were measured; NaN when there are none."""
    known = np.asarray(scores, float)[~np.isnan(scores)]
    return float(known.mean()) if known.size else np.nan


def crps(measured: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Continuous ranked probability score, E|X − y| − E|X − X'| / 2 (Gneiting and Raftery, 2007, eq. 21)."""
    count = len(samples)
    ranks = (2 * np.arange(count) + 1 - count) / count**2
    return np.abs(samples - measured).mean(axis=0) - np.tensordot(ranks, np.sort(samples, axis=0), axes=1)


def covered(measured: np.ndarray, samples: np.ndarray, level: float = 0.9) -> np.ndarray:
    """1 where the central band of probability ``level`` holds the outcome, else 0."""
    low, high = np.quantile(samples, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return np.where(np.isnan(measured), np.nan, (low <= measured) & (measured <= high))


def moments(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean (..., variable) and covariance (..., variable, variable) of joint samples."""
    centre = samples.mean(axis=0, dtype=float)
    deviation = np.moveaxis(samples - centre, 0, -1)
    covariance = deviation @ deviation.swapaxes(-1, -2) / (len(samples) - 1)
    return centre, covariance + 1e-9 * np.eye(centre.shape[-1])  # stays invertible at a physical bound


def mahalanobis(measured: np.ndarray, centre: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """The squared distance (y − μ)ᵀ Σ⁻¹ (y − μ), over the last axis."""
    error = (measured - centre)[..., None]
    return (error * np.linalg.solve(covariance, error)).sum(axis=(-2, -1))


def gaussian_nll(measured: np.ndarray, centre: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Joint negative log likelihood in nats (doi:10.3390/agriculture15232461, eq. 2)."""
    constant = centre.shape[-1] * np.log(2 * np.pi)
    return (constant + np.linalg.slogdet(covariance)[1] + mahalanobis(measured, centre, covariance)) / 2


def jointly_covered(
    measured: np.ndarray, centre: np.ndarray, covariance: np.ndarray, level: float = 0.9
) -> np.ndarray:
    """1 where the χ² ellipsoid of probability ``level`` holds the outcome (the same paper, eq. 3)."""
    distance = mahalanobis(measured, centre, covariance)
    return np.where(np.isnan(distance), np.nan, distance <= chdtri(centre.shape[-1], 1 - level))


def energy_score(measured: np.ndarray, samples: np.ndarray) -> float:
    """E‖X − y‖ − E‖X − X'‖ / 2 of one whole path (Gneiting and Raftery, 2007, eq. 22).

    Put the variables on one scale first. Neighbouring samples stand in for all pairs.
    """
    known = ~np.isnan(measured)
    paths = samples[:, known]
    between = np.linalg.norm(paths - np.roll(paths, 1, axis=0), axis=1).mean()
    return float(np.linalg.norm(paths - measured[known], axis=1).mean() - between / 2)


def variogram_score(measured: np.ndarray, samples: np.ndarray, order: float = 0.5) -> float:
    """The mean over pairs of (|yᵢ − yⱼ|ᵖ − E|Xᵢ − Xⱼ|ᵖ)² in one path (Scheuerer and Hamill, 2015)."""
    known = ~np.isnan(measured)
    outcome, paths = measured[known], samples[:, known]
    first, second = np.triu_indices(len(outcome), 1)
    expected = (np.abs(paths[:, first] - paths[:, second]) ** order).mean(axis=0)
    return mean((np.abs(outcome[first] - outcome[second]) ** order - expected) ** 2)
