"""The recurrent encoder of doi:10.3390/agriculture15232461, Tables 2 and 3."""

from torch import Tensor, nn

from hortcast.networks.microclimate.cnn import WIDTH


class RecurrentEncoder(nn.Module):
    """Two LSTM layers, each with layer normalisation, then the mean over time."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.LSTM(size, WIDTH, batch_first=True) for size in (features, WIDTH))
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH) for _ in range(2))

    def forward(self, window: Tensor) -> Tensor:
        """(batch, hour, feature) to (batch, WIDTH)."""
        hidden = window
        for layer, norm in zip(self.layers, self.norms, strict=True):
            hidden = norm(layer(hidden)[0])
        return hidden.mean(1)
