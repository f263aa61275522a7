"""The convolutional encoder of doi:10.3390/agriculture15232461, Tables 2 and 3."""

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 128


class ConvolutionEncoder(nn.Module):
    """Two convolutions, each with batch normalisation and spatial dropout, then the mean over time.

    The paper gives neither kernel nor dropout rate. Three hours with padding reproduces its count of
    operations; the rate is ours.
    """

    def __init__(self, features: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.dropout = dropout
        self.convolutions = nn.ModuleList(nn.Linear(3 * size, WIDTH) for size in (features, WIDTH))
        self.norms = nn.ModuleList(nn.BatchNorm1d(WIDTH) for _ in range(2))

    def forward(self, window: Tensor) -> Tensor:
        """(batch, hour, feature) to (batch, WIDTH)."""
        hidden = window
        for convolution, norm in zip(self.convolutions, self.norms, strict=True):
            # One matrix product over neighbouring hours: at these sizes, quicker than Conv1d on a CPU.
            padded = functional.pad(hidden, (0, 0, 1, 1))
            hidden = convolution(torch.cat([padded[:, :-2], hidden, padded[:, 2:]], -1)).relu()
            hidden = norm(hidden.flatten(0, 1)).view_as(hidden)
            if self.training:
                hidden = hidden * functional.dropout(torch.ones_like(hidden[:, :1]), self.dropout)
        return hidden.mean(1)
