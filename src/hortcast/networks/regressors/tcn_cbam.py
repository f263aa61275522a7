"""A temporal convolutional network (Bai et al., 2018) behind CBAM's attention (Woo et al., 2018)."""

import math

import torch
from torch import Tensor, nn

_KERNEL = 3


class TcnCbam(nn.Module):
    """Map windows (batch, length, features) to one number each.

    Both gates act on the window itself, so a channel weight belongs to a named input and a temporal
    weight to a real time. CBAM's temporal gate is a convolution and cannot tell one position from another;
    a learnt bias for each step lets this one prefer a fixed lag.
    """

    def __init__(self, features: int, length: int, width: int) -> None:
        super().__init__()
        hidden = max(features // 2, 4)
        scores = nn.Linear(hidden, features)
        self.channel_gate = nn.Sequential(nn.Linear(features, hidden), nn.ReLU(), scores)
        self.temporal_gate = nn.Conv1d(2, 1, 7, padding="same", padding_mode="replicate", bias=False)
        self.step_bias = nn.Parameter(torch.zeros(length))
        # Attention starts flat, so that whatever it comes to prefer was learnt.
        for parameter in (*scores.parameters(), self.temporal_gate.weight):
            nn.init.zeros_(parameter)
        levels = max(math.ceil(math.log(length, _KERNEL)), 1)  # the last step then sees the whole window
        self.blocks = nn.Sequential(
            _CausalBlock(features, width, 1),
            *(_CausalBlock(width, width, _KERNEL**level) for level in range(levels)),
        )
        self.output = nn.Linear(width, 1)

    @property
    def cam_layer(self) -> nn.Module:
        """Where Grad-CAM looks: the first block, since dilation moves the later ones' evidence in time."""
        return self.blocks[0]

    def attention(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Weights from 0 to 1 for the channels (batch, features) and the steps (batch, length)."""
        channels = (self.channel_gate(windows.mean(dim=1)) + self.channel_gate(windows.amax(dim=1))).sigmoid()
        gated = windows * channels[:, None]
        pooled = torch.stack([gated.mean(dim=2), gated.amax(dim=2)], dim=1)
        return channels, (self.temporal_gate(pooled)[:, 0] + self.step_bias).sigmoid()

    def forward(self, windows: Tensor) -> Tensor:
        channels, steps = self.attention(windows)
        gated = 4 * windows * channels[:, None] * steps[..., None]  # both gates start at a half
        return self.output(self.blocks(gated.transpose(1, 2))[..., -1]).squeeze(-1)


class _CausalBlock(nn.Module):
    """A residual dilated convolution in which no step sees a later one."""

    def __init__(self, inputs: int, width: int, dilation: int) -> None:
        super().__init__()
        self.convolution = nn.Sequential(
            nn.ConstantPad1d(((_KERNEL - 1) * dilation, 0), 0.0),
            nn.Conv1d(inputs, width, _KERNEL, dilation=dilation),
            nn.GELU(),
        )
        self.skip = nn.Identity() if inputs == width else nn.Conv1d(inputs, width, 1)

    def forward(self, series: Tensor) -> Tensor:
        return self.skip(series) + self.convolution(series)
