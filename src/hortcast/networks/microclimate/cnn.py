"""The convolutional encoder of doi:10.3390/agriculture15232461, Tables 2 and 3."""

from torch import Tensor, nn

WIDTH = 128


class ConvolutionEncoder(nn.Module):
    """Two convolutions, each with batch normalisation and spatial dropout, then the mean over time.

    The paper gives neither kernel nor dropout rate. Three hours with padding reproduces its count of
    operations; the rate is ours. The normalisation's epsilon is that of Keras, which the paper used: with
    torch's smaller one, a channel that is almost always off explodes on the rare window that turns it on.
    """

    def __init__(self, features: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        for size in (features, WIDTH):
            self.layers.extend([nn.Conv1d(size, WIDTH, 3, padding=1), nn.ReLU()])
            self.layers.extend([nn.BatchNorm1d(WIDTH, eps=1e-3), nn.Dropout1d(dropout)])

    def forward(self, window: Tensor) -> Tensor:
        """(batch, hour, feature) to (batch, WIDTH)."""
        return self.layers(window.mT).mean(-1)
