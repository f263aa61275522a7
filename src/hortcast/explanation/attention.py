"""Where a TCN-CBAM looks. Attention is not attribution: read it beside the network's own accuracy."""

import numpy as np
import torch
from torch import Tensor

from hortcast.networks.regressors.tcn_cbam import TcnCbam
from hortcast.periods import spans_of

_BATCH = 256


@torch.no_grad()
def mean_attention(network: TcnCbam, windows: Tensor) -> tuple[np.ndarray, np.ndarray]:
    """The channel weights (feature) and the temporal weights (step), averaged over any number of windows."""
    channels, steps = torch.zeros(windows.shape[2]), torch.zeros(windows.shape[1])
    for batch in windows.split(_BATCH):
        by_channel, by_step = network.attention(batch.to(network.step_bias.device))
        channels += by_channel.sum(dim=0).cpu()
        steps += by_step.sum(dim=0).cpu()
    return (channels / len(windows)).numpy(), (steps / len(windows)).numpy()


def high_spans(curve: np.ndarray) -> list[tuple[int, int]]:
    """The runs of steps (first, one past the last) that stand out.

    They lie a standard deviation above the curve's mean, and at least 10 % above it: ripples do not count.
    """
    return spans_of(curve > curve.mean() + max(curve.std(), 0.1 * curve.mean()))
