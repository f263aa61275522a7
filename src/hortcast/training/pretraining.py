"""Pretraining the climate network on simulated greenhouses, resumably."""

import json
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from hortcast.errors import InputError
from hortcast.networks.pretrained.context import INSIDE
from hortcast.networks.pretrained.copula import Paths, copula_loss, quantile_loss
from hortcast.networks.pretrained.greenhouse import GreenhouseNetwork
from hortcast.output import replacing
from hortcast.periods import DAY_HOURS
from hortcast.training.loop import best_device, seeded
from hortcast.training.simulated import batches

FORMAT_VERSION = 1
_COPULA_WINDOWS = 16  # the copula has few parameters, so part of each batch is enough to learn them


@dataclass(frozen=True)
class Schedule:
    """A pretraining run: ``rounds`` fresh sets of houses, each trained on for ``steps`` batches."""

    rounds: int
    steps: int = 640
    batch_size: int = 64
    houses: int = 3000
    learning_rate: float = 1.6e-3
    seed: int = 0


def pretrain(
    folder: Path,
    schedule: Schedule,
    *,
    on_round: Callable[[int, float], None] | None = None,
) -> Path:
    """Train, or carry on from the checkpoint in ``folder``, and return the file of float16 weights.

    Args:
        on_round: Called with the number of rounds done and the last one's mean loss.
    """
    device = best_device()
    with seeded(schedule.seed):
        network = GreenhouseNetwork().to(device)
    optimisers = _optimisers(network, schedule.learning_rate)
    checkpoint, weights = folder / "checkpoint.safetensors", folder / "climate.safetensors"
    done, seconds = _resume(checkpoint, schedule, network, optimisers) if checkpoint.exists() else (0, 0.0)
    for round_ in range(done, schedule.rounds):
        started, total = time.process_time(), 0.0
        windows = batches(
            1_000_000 * schedule.seed + round_, schedule.steps, schedule.batch_size, schedule.houses
        )
        for step, batch in enumerate(windows, round_ * schedule.steps):
            # A short warm-up, then a straight line down to zero.
            rate = schedule.learning_rate * min(
                (step + 1) / 100, 1 - step / (schedule.rounds * schedule.steps)
            )
            total += _step(network, optimisers, rate, [tensor.to(device) for tensor in batch])
        seconds += time.process_time() - started
        header = {
            "version": FORMAT_VERSION,
            "schedule": asdict(schedule),
            "done": round_ + 1,
            "seconds": seconds,
        }
        _save(weights, {name: tensor.half() for name, tensor in network.state_dict().items()}, header)
        _save(checkpoint, network.state_dict() | _optimiser_state(optimisers), header)
        if on_round:
            on_round(round_ + 1, total / schedule.steps)
    return weights


def _step(
    network: GreenhouseNetwork, optimisers: list[torch.optim.Optimizer], rate: float, batch: list[Tensor]
) -> float:
    history, ahead, is_forecast, truth = batch
    with torch.autocast(truth.device.type, torch.bfloat16, enabled=_has_bfloat16(truth.device)):
        paths, unit = network.read(history, ahead, is_forecast)
    recorded = ~history[:, -3 * DAY_HOURS :, INSIDE].isnan().all(1, keepdim=True)
    margins = (quantile_loss(paths.quantiles, truth) / unit * recorded).sum() / (
        recorded.sum() * truth.shape[1]
    )
    complete = recorded.all(-1)[:, 0].nonzero()[:_COPULA_WINDOWS, 0]
    copula = copula_loss(Paths(*(part[complete] for part in paths)), truth[complete]) if len(complete) else 0
    network.zero_grad()
    (margins + 0.02 * copula).backward()
    if nn.utils.clip_grad_norm_(network.parameters(), 0.5).isfinite():
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
    return margins.item()


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _optimisers(network: GreenhouseNetwork, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, which learns more from each window than Adam; Adam for the rest."""
    matrices = {
        name: parameter
        for name, parameter in network.named_parameters()
        if parameter.ndim == 2 and min(parameter.shape) >= 64 and not name.startswith("output")
    }
    others = [parameter for name, parameter in network.named_parameters() if name not in matrices]
    return [
        torch.optim.Muon(
            list(matrices.values()), rate, weight_decay=0.05, ns_steps=4, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0, fused=True),
    ]


def _optimiser_state(optimisers: list[torch.optim.Optimizer]) -> dict[str, Tensor]:
    return {
        f"optimiser/{number}/{parameter}/{name}": tensor
        for number, optimiser in enumerate(optimisers)
        for parameter, state in optimiser.state_dict()["state"].items()
        for name, tensor in state.items()
    }


def _save(path: Path, tensors: dict[str, Tensor], header: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(safetensors.torch.save(tensors, {"hortcast": json.dumps(header)}))


def _resume(
    checkpoint: Path, schedule: Schedule, network: nn.Module, optimisers: list[torch.optim.Optimizer]
) -> tuple[int, float]:
    with safetensors.safe_open(checkpoint, "pt") as file:
        header = json.loads(file.metadata()["hortcast"])
    if (header["version"], header["schedule"]) != (FORMAT_VERSION, asdict(schedule)):
        raise InputError(
            f"{checkpoint} is from another run ({header['schedule']}). Use its settings, or another folder."
        )
    tensors = safetensors.torch.load_file(checkpoint)
    network.load_state_dict({name: tensors.pop(name) for name in network.state_dict()})
    states = [optimiser.state_dict() for optimiser in optimisers]
    for key, tensor in tensors.items():
        _, number, parameter, name = key.split("/")
        states[int(number)]["state"].setdefault(int(parameter), {})[name] = tensor
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    return header["done"], header["seconds"]
