"""Checks that an explanation can fail: a planted driver, randomised weights, and deletion."""

import copy
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor, nn

from hortcast.training.loop import apply, seeded

Network = TypeVar("Network", bound=nn.Module)


def plant(windows: Tensor, driver: int, lag: int, span: int, seed: int = 0) -> Tensor:
    """A target whose cause is known: one feature's mean over ``span`` steps, standardised, plus 10 % noise.

    The span ends ``lag`` steps before the window does.
    """
    end = windows.shape[1] - lag
    cause = windows[:, end - span : end, driver].mean(dim=1)
    noise = torch.randn(len(windows), generator=torch.Generator().manual_seed(seed))
    return (cause - cause.mean()) / cause.std() + 0.1 * noise


@torch.no_grad()
def randomised(network: Network, seed: int = 0) -> Network:
    """A copy in which every weight is drawn anew, at its layer's size (Adebayo et al., 2018).

    An explanation that survives this describes the inputs and not the model.
    """
    twin = copy.deepcopy(network)
    with seeded(seed, next(twin.parameters()).device):
        for parameter in twin.parameters():
            parameter.copy_(torch.randn_like(parameter) * parameter.square().mean().sqrt())
    return twin


def deletion(
    network: nn.Module,
    windows: Tensor,
    targets: Tensor,
    baselines: Tensor,
    importance: np.ndarray,
    count: int = 3,
    seed: int = 0,
) -> tuple[float, float]:
    """The rise in RMSE when the ``count`` most important inputs are removed, and when random ones are.

    To remove an input is to take it from a baseline window. The random figure is the mean over a random
    split of all the inputs into sets of ``count``, so every input takes part once.
    """
    generator = np.random.default_rng(seed)
    donors = torch.from_numpy(generator.integers(len(baselines), size=len(windows)))

    def error(removed: np.ndarray) -> float:
        mask = torch.from_numpy(np.isin(np.arange(len(importance)), removed))
        batches = zip(windows.split(256), donors.split(256), strict=True)
        predicted = [apply(network, torch.where(mask, baselines[rows], batch)) for batch, rows in batches]
        return (torch.cat(predicted) - targets).square().mean().sqrt().item()

    intact = error(np.empty(0))
    order = np.resize(generator.permutation(len(importance)), (-(-len(importance) // count), count))
    return error(np.argsort(-importance)[:count]) - intact, float(np.mean([*map(error, order)])) - intact
