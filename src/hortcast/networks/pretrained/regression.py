"""A ridge regression that is solved inside the network, anew for every window."""

import torch
from torch import Tensor, nn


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
        past, count = anomaly.shape[1], features.shape[-1]
        rows = torch.cat([features[:, :past], anomaly], -1)
        age = torch.arange(past - 2, -1, -1, device=anomaly.device)[:, None]
        weight = seen[:, 1:] * seen[:, :-1] * torch.exp(-0.5 * age / self.log_memory.exp())
        regressors, targets = ((rows[:, 1:] - self.whitening * rows[:, :-1]) * weight).split(
            [count, anomaly.shape[-1]], -1
        )
        limit = self.log_limit.exp()
        moments = regressors.mT @ torch.cat([regressors, limit * torch.tanh(targets / limit)], -1)
        gram = moments[..., :count] + torch.diag(self.log_penalty.exp() + 0.05)
        return features @ _solve(gram, moments[..., count:])


def _solve(matrix: Tensor, right: Tensor) -> Tensor:
    if not torch.onnx.is_in_onnx_export():
        return torch.linalg.solve(matrix, right)
    # ONNX has no solver. Gauss-Jordan elimination needs no pivoting on a positive definite matrix.
    size = matrix.shape[-1]
    rows, identity = torch.cat([matrix, right], -1), torch.eye(size)
    for pivot in range(size):
        row = rows[:, pivot : pivot + 1] / rows[:, pivot : pivot + 1, pivot : pivot + 1]
        rows = rows - (rows[:, :, pivot : pivot + 1] - identity[:, pivot : pivot + 1]) * row
    return rows[..., size:]
