"""The four networks of doi:10.3390/agriculture15232461: two encoders, each with two heads."""

import torch
from torch import Tensor, nn

from hortcast.networks.microclimate.cnn import WIDTH, ConvolutionEncoder
from hortcast.networks.microclimate.gaussian import negative_log_likelihood, parameter_count
from hortcast.networks.microclimate.lstm import RecurrentEncoder

ENCODERS = {"cnn": ConvolutionEncoder, "lstm": RecurrentEncoder}


class ProbabilisticNetwork(nn.Module):
    """Table 2: each variable's change, with a full covariance, for each of ``steps`` hours ahead.

    ``known`` counts extra inputs that join after the encoder, such as a weather forecast. The paper
    has one step and none of those.
    """

    def __init__(
        self, encoder: str, features: int, variables: int = 3, steps: int = 1, known: int = 0
    ) -> None:
        super().__init__()
        self.steps = steps
        self.encoder = ENCODERS[encoder](features)
        self.head = _dense(WIDTH + known, 512, steps * parameter_count(variables))

    def forward(self, window: Tensor, *known: Tensor) -> Tensor:
        """(batch, step, parameter), for ``gaussian.unpack``."""
        return self.head(torch.cat([self.encoder(window), *known], -1)).unflatten(-1, (self.steps, -1))

    def loss(self, change: Tensor, *inputs: Tensor) -> Tensor:
        """Negative log likelihood of ``change`` (batch, step, variable)."""
        return negative_log_likelihood(self(*inputs), change)


class DeterministicNetwork(nn.Module):
    """Table 3: a branch of its own for each variable's change."""

    def __init__(self, encoder: str, features: int, variables: int = 3) -> None:
        super().__init__()
        self.encoder = ENCODERS[encoder](features)
        self.branches = nn.ModuleList(_dense(WIDTH, 128, 1) for _ in range(variables))

    def forward(self, window: Tensor) -> Tensor:
        """(batch, 1, variable)."""
        shared = self.encoder(window)
        return torch.stack([branch(shared) for branch in self.branches], -1)

    def loss(self, change: Tensor, window: Tensor) -> Tensor:
        """Mean absolute error, with equal weight on the variables; NaN in ``change`` is left out."""
        seen = ~change.isnan()
        return ((self(window) - change.nan_to_num()).abs() * seen).sum() / seen.sum().clamp(min=1)


def count_parameters(network: nn.Module) -> int:
    """Trainable weights."""
    return sum(parameter.numel() for parameter in network.parameters() if parameter.requires_grad)


def count_flops(network: nn.Module, hours: int) -> int:
    """Multiplications and additions of the dense, convolutional and LSTM layers for one window."""
    flops = 0
    for name, module in network.named_modules():
        if isinstance(module, nn.Linear | nn.Conv1d | nn.LSTM):
            # A weight multiplies and adds, and a bias only adds.
            per_use = sum(weight.numel() * min(weight.ndim, 2) for weight in module.parameters())
            flops += per_use * (hours if name.startswith("encoder") else 1)
    return flops


def _dense(inputs: int, width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs)
    )
