"""A joint distribution of paths: quantile margins, tied by a Gaussian copula.

A margin is a piecewise linear map from a standard normal score to the variable, through ``KNOTS``.
Scores are L(t) · e(t): a Cholesky factor for each hour mixes independent components, each of which
is correlated in time.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from hortcast import forecast
from hortcast.forecast import KNOT_STEP

KNOTS = torch.tensor(forecast.KNOTS, dtype=torch.float32)
MEMORIES = (1.0, 4.0, 16.0, 1000.0)  # hours


class Paths(NamedTuple):
    """The distribution of each window's paths."""

    quantiles: Tensor  # (window, hour, variable, knot), in each variable's unit
    factor: Tensor  # (window, hour, variable, variable): lower triangular, with rows of unit length
    persistence: Tensor  # (window, hour, component, memory): unit vectors that weigh MEMORIES


def correlation_factor(below_diagonal: Tensor) -> Tensor:
    """The Cholesky factor of a 3 × 3 correlation matrix, from three free numbers."""
    first, second, third = below_diagonal.unbind(-1)
    one, zero = torch.ones_like(first), torch.zeros_like(first)
    rows = torch.stack([one, zero, zero, first, one, zero, second, third, one], -1).unflatten(-1, (3, 3))
    return rows * rows.square().sum(-1, keepdim=True).rsqrt()


def time_correlation(persistence: Tensor) -> Tensor:
    """Each component's correlation between hours: (window, component, hour, hour)."""
    hours = torch.arange(persistence.shape[1], device=persistence.device)
    apart = (hours[:, None] - hours).abs()
    kernels = torch.exp(-apart / persistence.new_tensor(MEMORIES)[:, None, None])
    weights = persistence.permute(0, 2, 3, 1)
    return 0.99 * (weights[..., None] * weights[..., None, :] * kernels).sum(2) + 0.01 * (apart == 0)


def quantile_loss(quantiles: Tensor, truth: Tensor) -> Tensor:
    """CRPS by quadrature over the knots' pinball losses, with a little extra weight on the tails."""
    knots = KNOTS.to(truth.device)
    levels = torch.special.ndtr(knots)
    weights = KNOT_STEP * (torch.exp(-(knots**2) / 2) * 0.3989 + 0.03)
    error = truth[..., None] - quantiles
    return 2 * (error * (levels - (error < 0).float())) @ weights


def copula_loss(paths: Paths, truth: Tensor) -> Tensor:
    """The copula's negative log likelihood per value, with the margins held fixed."""
    quantiles = paths.quantiles.detach()
    passed = ((truth[..., None] - quantiles[..., :-1]) / quantiles.diff().clamp(min=1e-6)).clamp(0, 1)
    scores = KNOTS[0] + KNOT_STEP * passed.sum(-1)
    factor = paths.factor
    first = scores[..., 0]
    second = (scores[..., 1] - factor[..., 1, 0] * first) / factor[..., 1, 1]
    third = (scores[..., 2] - factor[..., 2, 0] * first - factor[..., 2, 1] * second) / factor[..., 2, 2]
    in_time = torch.linalg.cholesky(time_correlation(paths.persistence))
    components = torch.stack([first, second, third], 1)[..., None]
    white = torch.linalg.solve_triangular(in_time, components, upper=False)
    volume = in_time.diagonal(0, -2, -1).log().mean() + factor.diagonal(0, -2, -1).log().mean()
    return (white.square().mean() - scores.square().mean()) / 2 + volume
