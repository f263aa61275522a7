"""Pretraining the climate network on simulated greenhouses, resumably.

The response network learns first, from pairs of runs. Then the forecasting network learns, with and without plans.
Last, the quarter-hour network learns to refine its forecasts. After a new response network, the ``joints`` alone can
learn to read it, which leaves every forecast without a plan as it was.
"""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import safetensors
import safetensors.torch
import torch
from torch import Tensor, nn

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.networks.pretrained.context import CONTEXT_HOURS, INSIDE
from hortcast.networks.pretrained.copula import quantile_loss
from hortcast.networks.pretrained.planned import PlannedNetwork
from hortcast.periods import DAY_HOURS
from hortcast.storage.files import replacing
from hortcast.storage.packing import checksum
from hortcast.training.effects import response_loss
from hortcast.training.loop import best_device, seeded
from hortcast.training.muon import Muon
from hortcast.training.pairs import Pairs, paired_batches
from hortcast.training.quarters import Lesson, copula_term, lessons, quarter_loss
from hortcast.training.simulated import SHAPES, WEEK_HOURS, Batch, batches

FORMAT_VERSION = 2
WEIGHTS = "climate.safetensors"

_CHANGED_WEIGHT = 0.15  # of a changed plan beside the one that was followed, which is the usual case
_RESPONSE_CHANGES = 4
_RESPONSE_SHAPES = [
    (past, DAY_HOURS) for past in (*[WEEK_HOURS, 2 * WEEK_HOURS] * 2, WEEK_HOURS, CONTEXT_HOURS)
]
_WARM_UP_STEPS = 100
_LEAST_MATRIX = 20  # rows and columns, below which Muon has no gain


@dataclass(frozen=True)
class Schedule:
    """One stage of pretraining: ``rounds`` fresh sets of houses, each trained on for ``steps`` batches.

    Attributes:
        planned: The share of the forecasting network's batches that have a plan.
        final_rate: The learning rate falls in a straight line to this share of itself.
    """

    part: Literal["response", "forecast", "joints", "quarters"]
    rounds: int
    steps: int
    batch_size: int
    houses: int
    learning_rate: float
    planned: float = 0.5
    final_rate: float = 0.0
    seed: int = 0

    @property
    def checkpoint(self) -> str:
        """The name of its file."""
        return f"checkpoint-{self.part}.safetensors"


def stages(rounds: int, seed: int) -> list[Schedule]:
    """The whole of pretraining."""
    return [
        Schedule("response", rounds, steps=640, batch_size=32, houses=1000, learning_rate=4e-3, seed=seed),
        Schedule("forecast", rounds, steps=640, batch_size=64, houses=2000, learning_rate=1.6e-3, seed=seed),
        Schedule("quarters", rounds, steps=260, batch_size=64, houses=800, learning_rate=3e-3, seed=seed),
    ]


def pretrain(
    folder: Path,
    schedule: Schedule,
    *,
    start: dict[str, Tensor] | None = None,
    years: Sequence[np.ndarray] = (),
    on_round: Callable[[int, float], None] | None = None,
) -> dict[str, Tensor]:
    """Train one stage, or carry on from its checkpoint in ``folder``. Return the weights, and write them there too.

    Args:
        start: The weights to start from, in place of random ones.
        years: Real weather, as ``simulate.weather.recorded_weather`` takes it.
        on_round: Called with the number of rounds done and the last one's mean loss.
    """
    device = best_device()
    with seeded(schedule.seed):
        network = PlannedNetwork().to(device)
    network.load_state_dict(start or network.state_dict())
    for name, weights in network.named_parameters():
        weights.requires_grad_(_learns(name, schedule.part))
    optimisers, checkpoint = _optimisers(network, schedule.learning_rate), folder / schedule.checkpoint
    given = {f"year {number}": year for number, year in enumerate(years)}
    given |= {name: weights.numpy(force=True) for name, weights in (start or {}).items()}
    run = {"version": FORMAT_VERSION, "schedule": asdict(schedule), "given": checksum({}, given)}
    done, seconds = _resume(checkpoint, run, network, optimisers) if checkpoint.exists() else (0, 0.0)
    for round_ in range(done, schedule.rounds):
        started, total = time.process_time(), 0.0
        for step, batch in enumerate(_batches(network, schedule, round_, years), round_ * schedule.steps):
            progress = (1 - schedule.final_rate) * step / (schedule.rounds * schedule.steps)
            rate = schedule.learning_rate * min((step + 1) / _WARM_UP_STEPS, 1 - progress)
            on_device = type(batch)(*(tensor.to(device) for tensor in batch))
            total += _step(network, optimisers, rate, _loss(network, schedule, on_device))
        seconds += time.process_time() - started
        header = run | {"done": round_ + 1, "seconds": seconds}
        _save(
            folder / WEIGHTS, {name: tensor.half() for name, tensor in network.state_dict().items()}, header
        )
        _save(checkpoint, network.state_dict() | _optimiser_state(optimisers), header)
        if on_round:
            on_round(round_ + 1, total / schedule.steps)
    return network.state_dict()


def _learns(name: str, part: str) -> bool:
    if part == "forecast":
        return not name.startswith(("response.", "quarters."))
    return name.startswith(("hint_", "widening.") if part == "joints" else f"{part}.")


def _batches(
    network: PlannedNetwork, schedule: Schedule, round_: int, years: Sequence[np.ndarray]
) -> Iterator[Batch | Pairs | Lesson]:
    seed, size = 3 * (1_000_000 * schedule.seed + round_), schedule.batch_size
    if schedule.part == "quarters":
        yield from lessons(network, seed, schedule.steps, size, schedule.houses, years)
        return
    paired = partial(paired_batches, size=size, years=years)
    if schedule.part == "response":
        yield from paired(
            seed, schedule.steps, houses=schedule.houses, shapes=_RESPONSE_SHAPES, changes=_RESPONSE_CHANGES
        )
        return
    has_plan = np.diff(np.floor(schedule.planned * np.arange(schedule.steps + 1))) > 0
    houses = round(schedule.planned * schedule.houses)
    with_plans = paired(seed + 1, schedule.steps, houses=houses, shapes=SHAPES, changes=1)
    without = batches(seed + 2, schedule.steps, size, schedule.houses - houses, years)
    for planned in has_plan:
        yield next(with_plans) if planned else next(without)


def _loss(network: PlannedNetwork, schedule: Schedule, batch: Batch | Pairs | Lesson) -> Tensor:
    if isinstance(batch, Pairs) and schedule.part == "response":
        return response_loss(network.response, batch)
    device = batch[0].device
    with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
        if isinstance(batch, Lesson):
            return quarter_loss(network.quarters, batch)
        if isinstance(batch, Batch):
            paths, unit = network.read(batch.history, batch.ahead, batch.is_forecast)
        else:
            paths, unit = network.under_plans(batch.history, batch.foreseen, batch.is_forecast, batch.plans())
    recorded = ~batch.history[:, -3 * DAY_HOURS :, INSIDE].isnan().all(1, keepdim=True)

    def margins(quantiles: Tensor, truth: Tensor) -> Tensor:
        return (quantile_loss(quantiles, truth) / unit * recorded).sum() / (recorded.sum() * truth.shape[1])

    if isinstance(batch, Batch):
        truth, loss = batch.truth, margins(paths.quantiles, batch.truth)
    else:
        changed = margins(paths.quantiles[:, 1, :DAY_HOURS], batch.climate[:, 1, :DAY_HOURS])
        paths, truth = paths._replace(quantiles=paths.quantiles[:, 0]), batch.climate[:, 0]
        loss = torch.lerp(margins(paths.quantiles, truth), changed, _CHANGED_WEIGHT)
    return loss + copula_term(paths, truth, recorded)


def _step(network: nn.Module, optimisers: list[torch.optim.Optimizer], rate: float, loss: Tensor) -> float:
    network.zero_grad()
    loss.backward()
    if nn.utils.clip_grad_norm_(network.parameters(), 0.5).isfinite():
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = rate
            optimiser.step()
    return loss.item()


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported()
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _optimisers(network: nn.Module, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the hidden matrices, which learns more from each window than Adam; Adam for the rest."""
    learning = {name: parameter for name, parameter in network.named_parameters() if parameter.requires_grad}
    matrices = [
        learning.pop(name)
        for name, parameter in list(learning.items())
        if parameter.ndim == 2 and min(parameter.shape) >= _LEAST_MATRIX and not name.startswith("output")
    ]
    adam = torch.optim.AdamW(learning.values(), rate, betas=(0.9, 0.98), weight_decay=0, fused=True)
    return [Muon(matrices, rate), adam]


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
    checkpoint: Path, run: dict[str, Any], network: nn.Module, optimisers: list[torch.optim.Optimizer]
) -> tuple[int, float]:
    with safetensors.safe_open(checkpoint, "pt") as file:
        header = json.loads(file.metadata()["hortcast"])
    if any(header.get(key) != value for key, value in run.items()):
        raise InputError(Message("training.other_run", checkpoint=checkpoint, schedule=header["schedule"]))
    tensors = safetensors.torch.load_file(checkpoint)
    network.load_state_dict({name: tensors.pop(name) for name in network.state_dict()})
    states = [optimiser.state_dict() for optimiser in optimisers]
    for key, tensor in tensors.items():
        _, number, parameter, name = key.split("/")
        states[int(number)]["state"].setdefault(int(parameter), {})[name] = tensor
    for optimiser, state in zip(optimisers, states, strict=True):
        optimiser.load_state_dict(state)
    return header["done"], header["seconds"]
