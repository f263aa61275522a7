"""A multivariate normal as a network's output (doi:10.3390/agriculture15232461, eqs. 1 and 2)."""

import math

import torch
from torch import Tensor
from torch.nn import functional

_LEAST_SPREAD = 1e-4


def parameter_count(variables: int) -> int:
    """Means and Cholesky elements: 9 for three variables."""
    return variables + variables * (variables + 1) // 2


def unpack(output: Tensor) -> tuple[Tensor, Tensor]:
    """The mean (..., variable) and the lower triangular L (..., variable, variable) of Σ = L Lᵀ."""
    variables = (math.isqrt(9 + 8 * output.shape[-1]) - 3) // 2
    mean, diagonal, below = output.tensor_split([variables, 2 * variables], -1)
    factor = torch.diag_embed(functional.softplus(diagonal) + _LEAST_SPREAD)
    rows, columns = torch.tril_indices(variables, variables, -1)
    factor[..., rows, columns] = below
    return mean, factor


def negative_log_likelihood(output: Tensor, truth: Tensor) -> Tensor:
    """The mean over outcomes of the joint NLL. Variables that are NaN in ``truth`` are integrated out."""
    mean, factor = unpack(output)
    seen = ~truth.isnan()
    error = (truth.nan_to_num() - mean) * seen
    if not seen.all():
        # The margin of the measured variables, with an independent unit normal standing in for each other.
        rows = (factor * seen[..., None]).double()
        factor = torch.linalg.cholesky(rows @ rows.mT + torch.diag_embed(~seen + 1e-12)).to(mean.dtype)
    white = torch.linalg.solve_triangular(factor, error[..., None], upper=False)
    total = white.square().sum() / 2 + factor.diagonal(0, -2, -1).log().sum()
    return (total + seen.sum() * math.log(2 * math.pi) / 2) / seen.any(-1).sum().clamp(min=1)
