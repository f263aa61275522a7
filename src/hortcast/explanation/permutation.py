"""Permutation importance (Breiman, 2001) for models that read windows."""

from collections.abc import Callable, Sequence

import pandas as pd
import torch
from torch import Tensor


def permutation_importance(
    error: Callable[[Tensor], float],
    windows: Tensor,
    names: Sequence[str],
    *,
    repeats: int = 3,
    seed: int = 0,
) -> pd.Series:
    """The relative rise in ``error`` when a feature's whole window is swapped between examples, largest first.

    Args:
        windows: (example, hour, feature).
        names: One for each feature. Features that share a name are swapped together, as a group.
    """
    generator = torch.Generator().manual_seed(seed)
    orders = [torch.randperm(len(windows), generator=generator) for _ in range(repeats)]
    intact, rises = error(windows), {}
    for name in dict.fromkeys(names):
        swapped = torch.tensor([other == name for other in names])
        errors = [error(torch.where(swapped, windows[order], windows)) for order in orders]
        rises[name] = sum(errors) / repeats / intact - 1
    return pd.Series(rises).sort_values(ascending=False)
