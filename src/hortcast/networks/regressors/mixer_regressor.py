"""TinyTimeMixer as a regressor: its pretrained backbone and decoder under a head that mixes channels."""

import torch
from torch import Tensor, nn

from hortcast.networks.regressors.tiny_time_mixer import CONTEXT, DECODER_WIDTH, PATCHES, TinyTimeMixer

_SUMMARY = 6  # numbers that the head draws from each channel's patches


class MixerRegressor(nn.Module):
    """Map windows (batch, length, features) of any length to one number each.

    The three stages pass one tensor (batch, channel, numbers), so a frozen stage's output can be kept
    and need not be computed again in each epoch. Its first two numbers are the channel's mean and spread.
    """

    def __init__(self, mixer: TinyTimeMixer, features: int, width: int) -> None:
        super().__init__()
        self.backbone = _Backbone(mixer)
        self.decoder = _Decoder(mixer.decoder)
        self.head = _ChannelMixingHead(features, width)

    def forward(self, windows: Tensor) -> Tensor:
        return self.head(self.decoder(self.backbone(windows)))


class _Backbone(nn.Module):
    def __init__(self, mixer: TinyTimeMixer) -> None:
        super().__init__()
        self.mixer = mixer

    def forward(self, windows: Tensor) -> Tensor:
        # The weights fix the context at 512 steps, so the window is stretched to fill it.
        context = nn.functional.interpolate(windows.transpose(1, 2), CONTEXT, mode="linear")
        patches, mean, spread = self.mixer.encode(context.transpose(1, 2))
        return torch.cat([mean, spread, patches.flatten(-2)], dim=-1)


class _Decoder(nn.Module):
    def __init__(self, layers: nn.Module) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, encoded: Tensor) -> Tensor:
        patches = self.layers(encoded[..., 2:].unflatten(-1, (PATCHES, -1))).flatten(-2)
        # The patches describe a channel's shape alone; its spread gives that shape its size again.
        sized = nn.functional.layer_norm(patches, patches.shape[-1:]) * encoded[..., 1:2]
        return torch.cat([encoded[..., :2], sized], dim=-1)


class _ChannelMixingHead(nn.Module):
    def __init__(self, features: int, width: int) -> None:
        super().__init__()
        self.summarise = nn.Linear(PATCHES * DECODER_WIDTH, _SUMMARY)
        self.mix = nn.Sequential(nn.Linear(features * (2 + _SUMMARY), width), nn.GELU(), nn.Linear(width, 1))

    def forward(self, decoded: Tensor) -> Tensor:
        # Adam moves every weight by a like amount, so a sum over 1,024 of them is damped.
        summary = self.summarise(decoded[..., 2:]) / 8
        return self.mix(torch.cat([decoded[..., :2], summary], dim=-1).flatten(1)).squeeze(-1)
