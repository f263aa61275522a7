"""A ridge regression that is solved inside the network, anew for every window."""

import torch
from torch import Tensor, nn

_INVERSION_STEPS = 28  # each doubles the reach, which is then a trace of 2²⁴ times the least penalty


class WindowRegression(nn.Module):
    """Fits a window's past anomalies to features, and extends the fit over its future.

    How fast old hours fade, how hard each feature is shrunk, how far an outlier may pull, and how much
    of the hour before is taken off first (which whitens slow errors: Cochrane and Orcutt, 1949) are learnt.
    """

    def __init__(self, features: int, whitening: float) -> None:
        super().__init__()
        self.log_penalty = nn.Parameter(torch.full((features,), 2.0 - 2 * whitening))
        self.log_memory = nn.Parameter(torch.tensor(5.3 + whitening))
        self.log_limit = nn.Parameter(torch.tensor(1.6 - whitening))
        self.whitening = nn.Parameter(torch.tensor(whitening))

    def forward(self, features: Tensor, anomaly: Tensor, seen: Tensor) -> Tensor:
        """The fit (window, hour, variable) over all hours of ``features``; ``seen`` is (window, hour, 1)."""
        return features @ self.coefficients((features, anomaly, seen))

    def coefficients(self, *records: tuple[Tensor, Tensor, Tensor], so_far: Tensor | None = None) -> Tensor:
        """(window, feature, variable) that fit all the ``records`` at once, each as ``forward`` takes one.

        Args:
            so_far: Coefficients that the records are already the residuals of.
        """
        moments = torch.stack([self._moments(*record) for record in records]).sum(0)
        count = len(self.log_penalty)
        gram, pull = moments[..., :count], moments[..., count:]
        return solve(
            gram + torch.diag(self.log_penalty.exp() + 0.05), pull if so_far is None else pull + gram @ so_far
        )

    def _moments(self, features: Tensor, anomaly: Tensor, seen: Tensor) -> Tensor:
        past, count = anomaly.shape[1], features.shape[-1]
        rows = torch.cat([features[:, :past], anomaly], -1)
        age = torch.arange(past - 2, -1, -1, device=anomaly.device)[:, None]
        weight = seen[:, 1:] * seen[:, :-1] * torch.exp(-0.5 * age / self.log_memory.exp())
        regressors, targets = ((rows[:, 1:] - self.whitening * rows[:, :-1]) * weight).split(
            [count, anomaly.shape[-1]], -1
        )
        limit = self.log_limit.exp()
        return regressors.mT @ torch.cat([regressors, limit * torch.tanh(targets / limit)], -1)


def identity(size: int, like: Tensor) -> Tensor:
    """``torch.eye``, which itself exports as a comparison of bytes that ONNX Runtime 1.20 cannot run."""
    places = torch.arange(size, device=like.device)
    return (places[:, None] == places).to(like.dtype)


def solve(matrix: Tensor, right: Tensor) -> Tensor:
    """``torch.linalg.solve`` of a positive definite matrix, in a form that can be exported."""
    if not torch.onnx.is_in_onnx_export():
        return torch.linalg.solve(matrix, right)
    # ONNX has no solver. Newton and Schulz's iteration inverts a positive definite matrix with products alone.
    matrix = matrix.double()
    unit = identity(matrix.shape[-1], matrix)
    inverse = unit / (matrix * unit).sum((-2, -1), keepdim=True)
    twice = 2 * unit
    for _ in range(_INVERSION_STEPS):
        inverse = inverse @ (twice - matrix @ inverse)
    return (inverse @ right.double()).float()
