"""A one-dimensional convolutional network with max pooling."""

import math

from torch import Tensor, nn


class PooledCnn(nn.Module):
    """Two convolutions, each followed by max pooling, and a fully connected output.

    Maps windows (batch, length, features) to one number each.
    """

    def __init__(self, features: int, length: int, width: int) -> None:
        super().__init__()
        self.convolutions = nn.Sequential(
            nn.Conv1d(features, width, 5, padding="same"),
            nn.ReLU(),
            nn.MaxPool1d(2, ceil_mode=True),
            nn.Conv1d(width, width, 3, padding="same"),
            nn.ReLU(),
            nn.MaxPool1d(2, ceil_mode=True),
        )
        self.output = nn.Linear(width * math.ceil(length / 4), 1)

    @property
    def cam_layer(self) -> nn.Module:
        """Where Grad-CAM looks: the last convolution's activations."""
        return self.convolutions[-2]

    def forward(self, windows: Tensor) -> Tensor:
        return self.output(self.convolutions(windows.transpose(1, 2)).flatten(1)).squeeze(-1)
