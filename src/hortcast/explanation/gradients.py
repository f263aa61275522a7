"""Gradient SHAP, Integrated Gradients and Grad-CAM, through Captum.

Each takes a network that maps windows (example, step, feature) to one number each, and runs on that
network's device. Windows go through a few at a time and only sums are kept, so memory is bounded.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from captum.attr import GradientShap, IntegratedGradients, LayerGradCam, LayerGradientXActivation
from torch import Tensor, nn

from hortcast.training.loop import apply, seeded

_BATCH = 32  # windows in one backward pass


@dataclass(frozen=True, eq=False)
class Attribution:
    """Each input's part in a set of predictions, in the unit of the network's output.

    Attributes:
        by_feature: (example, feature), signed and summed over the window's steps.
        heat: (step, feature), the mean absolute attribution.
        difference: (example), the prediction minus the mean prediction for the baselines.
    """

    by_feature: np.ndarray
    heat: np.ndarray
    difference: np.ndarray

    @property
    def importance(self) -> np.ndarray:
        """Each feature's mean absolute attribution."""
        return np.abs(self.by_feature).mean(axis=0)

    @property
    def by_step(self) -> np.ndarray:
        """Each step's mean absolute attribution, summed over the features."""
        return self.heat.sum(axis=1)

    @property
    def completeness_gap(self) -> float:
        """How far the attributions are from adding up to ``difference``, as a share of its size."""
        size = np.abs(self.difference).sum()
        return float(np.abs(self.by_feature.sum(axis=1) - self.difference).sum() / size) if size else np.nan

    def scaled(self, factor: float) -> Self:
        """The same in another unit, such as the target's own."""
        return type(self)(self.by_feature * factor, self.heat * factor, self.difference * factor)


def gradient_shap(
    network: nn.Module,
    windows: Tensor,
    baselines: Tensor,
    draws: int = 4,
    seed: int = 0,
    noise: float = 0.0,
    batch_size: int = _BATCH,
) -> Attribution:
    """Gradient SHAP (Lundberg and Lee, 2017), from ``draws`` random points on the way to each baseline.

    Every baseline is used equally for every window, which leaves the points as the only sampling error.

    Args:
        baselines: A few windows of the training data.
        noise: The standard deviation of what each draw adds to the window (SmoothGrad; Smilkov et al., 2017).
    """
    method = GradientShap(network)

    def attribute(batch: Tensor, baseline: Tensor) -> Tensor:
        return method.attribute(batch, baseline, n_samples=draws, stdevs=noise)

    with _seeded_for_captum(seed, next(network.parameters()).device):
        return _accumulate(network, windows, baselines, attribute, max(batch_size // draws, 1))


def integrated_gradients(
    network: nn.Module, windows: Tensor, baselines: Tensor, steps: int = 32, batch_size: int = _BATCH
) -> Attribution:
    """Integrated Gradients (Sundararajan et al., 2017) by Gauss–Legendre, averaged over ``baselines``."""
    method = IntegratedGradients(network)

    def attribute(batch: Tensor, baseline: Tensor) -> Tensor:
        return method.attribute(batch, baseline, n_steps=steps, internal_batch_size=batch_size)

    return _accumulate(network, windows, baselines, attribute, batch_size)


def grad_cam(network: nn.Module, windows: Tensor, *, elementwise: bool = False) -> np.ndarray:
    """Grad-CAM (Selvaraju et al., 2017) at ``network.cam_layer``: each step's share of the map.

    The map's size is taken in place of its positive part, as a regression has evidence both ways.

    Args:
        elementwise: Keep each step's own gradient (HiResCAM; Draelos and Carin, 2020). Grad-CAM averages
            the gradients over time first, and so cannot see that a network reads one fixed lag.
    """
    layer = network.get_submodule("cam_layer")
    method = (LayerGradientXActivation if elementwise else LayerGradCam)(network, layer)
    total = torch.zeros(windows.shape[1])
    with _differentiable(network) as device:
        for batch in windows.split(_BATCH):
            maps = method.attribute(batch.to(device).detach().requires_grad_()).detach()
            size = maps.sum(dim=1, keepdim=True).abs()
            total += nn.functional.interpolate(size, len(total), mode="linear").sum(dim=(0, 1)).cpu()
    return (total / total.sum()).numpy()


def _accumulate(
    network: nn.Module,
    windows: Tensor,
    baselines: Tensor,
    attribute: Callable[[Tensor, Tensor], Tensor],
    batch_size: int,
) -> Attribution:
    by_feature, heat = torch.empty(len(windows), windows.shape[2]), torch.zeros(windows.shape[1:])
    with _differentiable(network) as device:
        for batch, rows in zip(windows.split(batch_size), by_feature.split(batch_size), strict=True):
            cells = torch.zeros(batch.shape)
            for baseline in baselines.split(1):
                cells += attribute(batch.to(device), baseline.to(device)).detach().cpu() / len(baselines)
            rows.copy_(cells.sum(dim=1))
            heat += cells.abs().sum(dim=0) / len(windows)
    difference = apply(network, windows) - apply(network, baselines).mean()
    return Attribution(by_feature.numpy(), heat.numpy(), difference.numpy())


@contextmanager
def _differentiable(network: nn.Module) -> Iterator[torch.device]:
    """cuDNN's LSTM has no backward pass in evaluation mode, and training mode would switch dropout on."""
    network.eval()
    with torch.backends.cudnn.flags(enabled=False):
        yield next(network.parameters()).device


@contextmanager
def _seeded_for_captum(seed: int, device: torch.device) -> Iterator[None]:
    """Captum draws from NumPy's global stream as well as torch's."""
    state = np.random.get_state()
    np.random.seed(seed)
    try:
        with seeded(seed, device):
            yield
    finally:
        np.random.set_state(state)
