"""The one training loop: seeded, with early stopping, on the CPU or a GPU."""

import copy
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from hortcast.errors import InputError
from hortcast.messages import Message

Loss = Callable[..., Tensor]
_EVALUATION_BATCH = 32  # more gain little, and take gigabytes in TinyTimeMixer


@dataclass(frozen=True)
class Recipe:
    """How to train with Adam.

    Attributes:
        patience: Epochs without a better validation loss before stopping; None runs them all.
        plateau: Epochs without a better validation loss before the learning rate halves.
        clip: The largest gradient norm; None leaves gradients alone.
    """

    epochs: int = 30
    batch_size: int = 64
    learning_rate: float = 1e-3
    patience: int | None = 5
    plateau: int | None = None
    weight_decay: float = 0.0
    epsilon: float = 1e-8
    clip: float | None = None


@dataclass
class History:
    """Mean loss by epoch. ``validation[0]`` is the loss before any training."""

    training: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    @property
    def best_epoch(self) -> int:
        """The epoch whose weights were kept; 0 when training never helped."""
        return self.validation.index(min(self.validation))


def best_device() -> torch.device:
    """The device that ``HORTCAST_DEVICE`` names, or else a CUDA GPU where there is one."""
    name = os.environ.get("HORTCAST_DEVICE", "").strip().lower() or (
        "cuda" if torch.cuda.is_available() else "cpu"
    )
    if name != "cpu":
        usable = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
        if not usable or name not in ("cuda", *usable):
            raise InputError(Message("training.no_device", name=name, devices=["cpu", *usable]))
    return torch.device(name)


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch inside the block, and leave the caller's streams alone. No GPU is touched but ``device``."""
    on_gpu = device is not None and device.type == "cuda"
    with torch.random.fork_rng(devices=[device] if on_gpu else []):
        torch.default_generator.manual_seed(seed)
        if on_gpu:
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


def train(
    network: nn.Module,
    loss: Loss,
    training: Sequence[Tensor],
    validation: Sequence[Tensor],
    recipe: Recipe,
    *,
    seed: int = 0,
    progress: str | None = None,
    device: torch.device | None = None,
) -> History:
    """Train in place, and leave the network on the CPU in evaluation mode with its best weights.

    Args:
        loss: Called as ``loss(network, *batch)``; returns the batch's mean loss.
        training: Tensors with one row per example. Views, such as ``unfold`` gives, are never copied whole.
        progress: The label of a progress bar, shown on a terminal.
    """
    network.to(device or best_device())
    optimiser = torch.optim.AdamW(
        [parameter for parameter in network.parameters() if parameter.requires_grad],
        lr=recipe.learning_rate,
        eps=recipe.epsilon,
        weight_decay=recipe.weight_decay,
        fused=True,  # one kernel for all weights: the largest single saving at small batch sizes
    )
    history = History(validation=[mean_loss(network, loss, validation)])
    best = copy.deepcopy(network.state_dict())
    console = Console(stderr=True)
    hidden = progress is None or not console.is_terminal
    with seeded(seed, next(network.parameters()).device):
        for epoch in track(
            range(1, recipe.epochs + 1), progress or "", console=console, transient=True, disable=hidden
        ):
            history.training.append(_train_epoch(network, loss, training, optimiser, recipe))
            history.validation.append(mean_loss(network, loss, validation))
            stale = epoch - history.best_epoch
            if stale == 0:
                best = copy.deepcopy(network.state_dict())
            elif recipe.patience is not None and stale >= recipe.patience:
                break
            elif recipe.plateau is not None and stale % recipe.plateau == 0:
                optimiser.param_groups[0]["lr"] /= 2
    network.load_state_dict(best)
    network.cpu().eval()
    return history


@torch.no_grad()
def mean_loss(network: nn.Module, loss: Loss, examples: Sequence[Tensor]) -> float:
    """The loss over all examples in evaluation mode; infinite when the network has diverged."""
    network.eval()
    total = sum(len(batch[0]) * loss(network, *batch).item() for batch in _in_order(network, examples))
    return total / len(examples[0]) if math.isfinite(total) else math.inf


@torch.no_grad()
def apply(network: nn.Module, *inputs: Tensor) -> Tensor:
    """The network's output for any number of examples, in bounded memory."""
    network.eval()
    return torch.cat([network(*batch).cpu() for batch in _in_order(network, inputs)])


def _in_order(network: nn.Module, tensors: Sequence[Tensor]) -> Iterator[list[Tensor]]:
    device = next(network.parameters()).device
    for batch in zip(*(tensor.split(_EVALUATION_BATCH) for tensor in tensors), strict=True):
        yield [tensor.to(device) for tensor in batch]


def _train_epoch(
    network: nn.Module,
    loss: Loss,
    examples: Sequence[Tensor],
    optimiser: torch.optim.Optimizer,
    recipe: Recipe,
) -> float:
    network.train()
    parameters = optimiser.param_groups[0]["params"]
    device, count = parameters[0].device, len(examples[0])
    total = torch.zeros((), device=device)
    # Near-equal batches: a last batch of one would break batch normalisation.
    for rows in torch.randperm(count).tensor_split(math.ceil(count / recipe.batch_size)):
        value = loss(network, *(tensor.index_select(0, rows).to(device) for tensor in examples))
        optimiser.zero_grad()
        value.backward()
        if recipe.clip is not None:
            nn.utils.clip_grad_norm_(parameters, recipe.clip)
        optimiser.step()
        total += value.detach() * len(rows)
    return total.item() / count
