"""The response network's loss: the effect of each change of plan, besides the climate and what is supplied."""

import torch
from torch import Tensor
from torch.nn import functional

from hortcast.networks.pretrained.conditions import UNITS
from hortcast.networks.pretrained.context import INPUTS, INSIDE, ContextReader, recency
from hortcast.networks.pretrained.response import ResponseNetwork, Run
from hortcast.periods import DAY_HOURS
from hortcast.training.pairs import Pairs

_WEIGHTS = {
    "effect": 1.5,
    "ahead": 1.0,
    "past": 0.5,
    "supply effect": 1.2,
    "supply": 0.3,
    "effect error": 0.02,
}
_FLOORS = (12.0, 0.5)  # W/m² of heat and ppm·m³/s of CO₂ that count as little
_HOURLY_FADING = 0.75  # what is left of the last hour's residual an hour later


def response_loss(network: ResponseNetwork, batch: Pairs) -> Tensor:
    """The loss on a batch whose horizon is a day."""
    history = batch.history
    context = ContextReader().to(history.device)(history[..., : len(INPUTS)], batch.weather)
    reading = network.read(history, context)
    ahead = network.run(reading.house, batch.plans())

    units, seen = history.new_tensor(UNITS), context.seen[..., INSIDE]
    recorded = seen[:, -3 * DAY_HOURS :].amax(1, keepdim=True)
    # Between the house's own unsteadiness and a unit that all share, so that calm houses count, yet do not rule.
    own = (context.day_to_day * context.scale[..., INSIDE] * units * 0.8).sqrt()
    residual = (history[..., INSIDE].nan_to_num() - reading.past.climate) / own * seen
    missed = (batch.climate[:, 0] - ahead.climate[:, 0]) / own - _foreseen(residual, seen)
    wrong = ((_effects(ahead.climate) - _effects(batch.climate)) / units) * recorded[:, None]
    changed, followed = Run(*(x[:, 1:].detach() for x in ahead)), Run(*(x[:, :1].detach() for x in ahead))
    effect_error = network.effect_error(changed, followed) / units + 0.02

    supplies, supplied = (torch.stack([run.heat, run.dosing], -1) for run in (ahead, reading.past))
    floors, usual = supplies.new_tensor(_FLOORS), batch.supplied.mean(1, keepdim=True)
    # A meter tells a house's size, which its climate does not.
    size = (usual + 0.1 * floors) / (supplied.mean(1, keepdim=True) + 0.1 * floors)
    counts = recorded[..., ::2] / (usual + floors)
    error = (supplies * size[:, None] - batch.supplies) * counts[:, None]
    parts = {
        "effect": _huber(wrong, 0.7),
        "ahead": _huber(missed * recorded, 0.2),
        "past": _huber((residual[:, 1:] - 0.5 * residual[:, :-1]) * seen[:, 1:] * seen[:, :-1], 0.2),
        "supply effect": _huber(_effects(error), 0.5),
        "supply": _huber(error[:, 0], 0.3) + 0.3 * _huber(size.log() * recorded[..., ::2], 0.3),
        "effect error": (
            (wrong.detach().abs() / effect_error + effect_error.log()) * recorded[:, None]
        ).mean(),
    }
    return torch.stack([_WEIGHTS[name] * part for name, part in parts.items()]).sum()


def _foreseen(residual: Tensor, seen: Tensor) -> Tensor:
    """What a forecaster would make of the residuals anyway, so that the network need not."""
    weight = seen * recency(seen)
    total, count = (part.unflatten(1, (-1, DAY_HOURS)).sum(1) for part in (residual * weight, weight))
    by_hour = 0.7 * total / (count + 0.5)
    fading = _HOURLY_FADING ** torch.arange(1, DAY_HOURS + 1, device=seen.device)[:, None]
    return by_hour + fading * (residual - by_hour[:, -1:])[:, -1:] * seen[:, -1:]


def _effects(runs: Tensor) -> Tensor:
    return runs[:, 1:] - runs[:, :1]


def _huber(error: Tensor, beta: float) -> Tensor:
    return functional.smooth_l1_loss(error, torch.zeros_like(error), beta=beta)
