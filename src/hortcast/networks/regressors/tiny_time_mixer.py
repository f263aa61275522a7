"""TinyTimeMixer (Ekambaram et al., 2024, arXiv:2401.03955), in the shape of IBM's r2 weights."""

import re

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from hortcast.messages import Message

REPOSITORY = "ibm-granite/granite-timeseries-ttm-r2"
REVISION = "d6a79570cac0f33d526601cd3a0fc7c80a8f9a2f"
CONTEXT, HORIZON = 512, 96
PATCHES, DECODER_WIDTH = 8, 128
_BACKBONE_WIDTH = 192

# From the names in the published file to the names here.
_RENAMES = {
    r"backbone\.encoder\.patcher": "embedding",
    r"backbone\.encoder\.mlp_mixer_encoder\.mixers\.(\d)\.mixer_layers": r"backbone.\1.layers",
    r"decoder\.adapter": "decoder.0",
    r"decoder\.decoder_block\.mixers": "decoder.1.layers",
    r"head\.base_forecast_block": "head",
    r"gating_block\.attn_layer": "gate",
    r"norm\.norm": "norm",
    r"mlp\.fc1": "expand",
    r"mlp\.fc2": "contract",
}


class WeightsUnavailable(OSError):
    """The pretrained weights are not in the cache, and could not be downloaded."""


class TinyTimeMixer(nn.Module):
    """Forecast 96 steps from 512, each channel on its own and in its own unit.

    The weights are random: ``load_pretrained`` gives the real model.
    """

    def __init__(self) -> None:
        super().__init__()
        self.embedding = nn.Linear(CONTEXT // PATCHES, _BACKBONE_WIDTH)
        self.backbone = nn.Sequential(*(_Level(_BACKBONE_WIDTH, split) for split in (4, 2, 1)))
        self.decoder = nn.Sequential(nn.Linear(_BACKBONE_WIDTH, DECODER_WIDTH), _Level(DECODER_WIDTH, 1))
        self.head = nn.Linear(PATCHES * DECODER_WIDTH, HORIZON)

    def encode(self, context: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The backbone's patches (batch, channel, 8, 192), and each channel's mean and spread."""
        series = context.transpose(1, 2)
        mean = series.mean(dim=-1, keepdim=True)
        spread = ((series - mean).square().mean(dim=-1, keepdim=True) + 1e-5).sqrt()
        patches = ((series - mean) / spread).unflatten(-1, (PATCHES, -1))
        return self.backbone(self.embedding(patches)), mean, spread

    def forward(self, context: Tensor) -> Tensor:
        """(batch, 512, channel), with no NaN, to (batch, 96, channel)."""
        patches, mean, spread = self.encode(context)
        scaled = self.head(self.decoder(patches).flatten(-2))
        return (scaled * spread + mean).transpose(1, 2)


def load_pretrained() -> TinyTimeMixer:
    """IBM's model (Apache-2.0, 3 MB) in evaluation mode, from the Hugging Face cache or the hub.

    Raises:
        WeightsUnavailable: Nothing is cached and the hub cannot be reached.
    """
    from huggingface_hub import hf_hub_download

    try:
        path = hf_hub_download(REPOSITORY, "model.safetensors", revision=REVISION)
    except Exception as error:  # each release of the hub client raises its own HTTP library's errors
        raise WeightsUnavailable(
            Message("training.weights_unavailable", repository=REPOSITORY, kind=type(error).__name__)
        ) from error
    with torch.device("meta"):
        network = TinyTimeMixer()
    network.load_state_dict({_rename(key): value for key, value in load_file(path).items()}, assign=True)
    return network.eval()


def _rename(key: str) -> str:
    for pattern, name in _RENAMES.items():
        key = re.sub(pattern, name, key)
    return key


class _GatedMixer(nn.Module):
    """A residual perceptron along one axis, whose output is gated by a softmax over that axis."""

    def __init__(self, width: int, size: int, axis: int) -> None:
        super().__init__()
        self.axis = axis
        self.norm = nn.LayerNorm(width)
        self.expand = nn.Linear(size, 2 * size)
        self.contract = nn.Linear(2 * size, size)
        self.gate = nn.Linear(size, size)

    def forward(self, patches: Tensor) -> Tensor:
        mixed = self.norm(patches).transpose(self.axis, -1).contiguous()
        mixed = self.contract(nn.functional.gelu(self.expand(mixed)))
        return patches + (mixed * self.gate(mixed).softmax(dim=-1)).transpose(self.axis, -1)


class _Layer(nn.Module):
    """Mix between patches, then within each."""

    def __init__(self, patches: int, width: int) -> None:
        super().__init__()
        self.patch_mixer = _GatedMixer(width, patches, -2)
        self.feature_mixer = _GatedMixer(width, width, -1)

    def forward(self, patches: Tensor) -> Tensor:
        return self.feature_mixer(self.patch_mixer(patches))


class _Level(nn.Module):
    """Adaptive patching: two layers that see each patch cut into ``split`` narrower ones."""

    def __init__(self, width: int, split: int) -> None:
        super().__init__()
        self.shape = (PATCHES * split, width // split)
        self.layers = nn.Sequential(*(_Layer(*self.shape) for _ in range(2)))

    def forward(self, patches: Tensor) -> Tensor:
        return self.layers(patches.reshape(-1, *self.shape)).reshape(patches.shape)
