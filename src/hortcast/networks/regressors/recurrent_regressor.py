"""LSTM (Hochreiter and Schmidhuber, 1997) and bidirectional LSTM regressors."""

from torch import Tensor, nn


class RecurrentRegressor(nn.Module):
    """Map windows (batch, length, features) to one number each, from the final state of each direction."""

    def __init__(self, features: int, width: int, bidirectional: bool = False) -> None:
        super().__init__()
        self.lstm = nn.LSTM(features, width, batch_first=True, bidirectional=bidirectional)
        self.output = nn.Linear(width * (1 + bidirectional), 1)

    def forward(self, windows: Tensor) -> Tensor:
        _, (states, _) = self.lstm(windows)
        return self.output(states.transpose(0, 1).flatten(1)).squeeze(-1)
