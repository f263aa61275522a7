"""What the response network reads of each hour. Tensors are (window, hour, ...)."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from hortcast.glossary import PLAN
from hortcast.networks.pretrained.context import INSIDE, VARIABLES, WEATHER_FEATURES, Context
from hortcast.networks.pretrained.features import absolute_profile, soften
from hortcast.networks.pretrained.setpoint_control import remembered
from hortcast.networks.pretrained.settings import RECORDS, columns
from hortcast.periods import DAY_HOURS

UNITS = (1.0, 4.0, 100.0)  # of the climate, in which the network reckons
_TYPICAL = (20.0, 20.0, 6.0)  # climate, in those units
_HARMONICS = 3  # of the day
CLOCK = 2 * _HARMONICS
# All but the three setpoints, and a second view of the minimum vent position and of the screens.
_SETTINGS = len(PLAN) - 3 + 2
_LASTING = 3 * 2  # the pipes, the lamps and the screens, an hour and a few hours before
CONDITIONS = WEATHER_FEATURES + VARIABLES + _SETTINGS + _LASTING
OBSERVED = 4 * VARIABLES + 12
# Where ``ContextReader`` puts the temperature, and the sun now, lately and earlier.
_OUTSIDE, _SUN = 0, [1, 9, 13]
SUN_UNIT = 200  # W/m²
_GROW_PIPE = 0.35  # its usual size beside the rail pipe's
_LIMITS = ("setpoint_humidity", "setpoint_deficit")


class HumidityLimit(NamedTuple):
    """The humidity above which a house is dried, whichever way it is logged."""

    level: Tensor  # (window, hour), in ``UNITS``
    acts: Tensor  # (window, 1): 1 if it is logged, or else 0


def surroundings(history: Tensor, context: Context) -> Tensor:
    """For past and future hours: the weather, a stand-in for the sun, and the time of day."""
    # Without a record of the sun, the house's own daily round is the best sign of it.
    sunless = columns(history, RECORDS, "radiation").isnan().all(1, keepdim=True)
    profile = absolute_profile(context)
    rounds = 2 * (profile - profile.mean(1, keepdim=True)) * sunless
    cycles = torch.outer(torch.arange(DAY_HOURS), torch.arange(1, _HARMONICS + 1)).to(profile)
    angles = cycles * 2 * torch.pi / DAY_HOURS
    daily = torch.cat([rounds, torch.cat([angles.sin(), angles.cos()], -1).expand(len(rounds), -1, -1)], -1)
    return torch.cat([context.weather, daily.repeat(1, context.weather.shape[1] // DAY_HOURS, 1)], -1)


def outside(surroundings: Tensor) -> Tensor:
    """The temperature outside in °C, back from its feature."""
    return surroundings[..., _OUTSIDE] * 4 + 12


def sun(surroundings: Tensor) -> Tensor:
    """Sunlight now, lately and earlier, in ``SUN_UNIT``."""
    return surroundings[..., _SUN]


def conditions_of(surroundings: Tensor, settings: Tensor, level: Tensor, logged: Tensor) -> Tensor:
    """All that bears on an hour but the three setpoints, in a house whose usual climate is ``level``.

    The humidity limit is among it only as far as it is given as ``logged``.
    """
    minimum_vent = columns(settings, PLAN, "setpoint_vent_min")[..., 0]
    lamps, energy, blackout = (
        columns(settings, PLAN, "lamps", "screen_energy", "screen_blackout") / 50
    ).unbind(-1)
    screened, pipes = energy + blackout - energy * blackout / 2, minimum_pipes(settings, level) / 10
    limits = soften((_limits(settings, level) - UNITS[1] * level[..., 1:2]) / 6)
    limits = limits * columns(logged, PLAN, *_LIMITS)
    now = torch.stack(
        [lamps, energy, blackout, screened, minimum_vent / 20, (minimum_vent + 1).sqrt() / 2 - 0.5], -1
    )
    lasting = torch.stack([pipes.sum(-1), lamps, screened], 1)
    before = (remembered(lasting)[..., :2] - lasting[..., None]).transpose(1, 2).flatten(2)
    return torch.cat([surroundings[..., :-CLOCK] / 1.5, now, pipes, limits, before], -1)


def humidity_limit(settings: Tensor, level: Tensor, logged: Tensor) -> HumidityLimit:
    """The mean of the limit and of the minimum deficit, as far as each is ``logged``."""
    known = columns(logged, PLAN, *_LIMITS)
    mean = (_limits(settings, level) * known).sum(-1) / known.sum(-1).clamp(min=1)
    return HumidityLimit(mean / UNITS[1], known.amax(-1))


def _limits(settings: Tensor, level: Tensor) -> Tensor:
    """Both kinds of limit in %, at the house's usual temperature."""
    humidity, deficit = columns(settings, PLAN, *_LIMITS).unbind(-1)
    saturated = 17.3 * torch.exp(0.057 * (level[..., 0] - 20))  # g/m³, near enough from 5 to 35 °C
    return torch.stack([humidity, 100 * (1 - deficit / saturated)], -1)


def minimum_pipes(settings: Tensor, level: Tensor) -> Tensor:
    """By how many K the minimum pipe temperatures stand above the house's usual temperature."""
    least = columns(settings, PLAN, "setpoint_pipe_rail", "setpoint_pipe_grow")
    return functional.softplus(least - level[..., :1] - 1, 0.7)


def pipe_heat(history: Tensor) -> Tensor:
    """A measure of the heat that the pipes gave, in K of rail pipe above the air; NaN where it is not logged."""
    rail, grow = _warm_pipes(history).unbind(-1)
    return rail + _GROW_PIPE * grow.nan_to_num()


def observed(
    history: Tensor, surroundings: Tensor, settings: Tensor, level: Tensor, limit: HumidityLimit
) -> Tensor:
    """What came of each past hour, also beside its setpoints; zero where it was not measured."""
    climate = history[..., INSIDE] / history.new_tensor(UNITS)
    air, co2 = climate[..., :1], climate[..., 2:]
    setpoints = settings[..., :3] / settings.new_tensor([1, 1, UNITS[2]])
    vents = columns(history, RECORDS, "vent_lee").clamp(min=0).sqrt() / 3
    too_humid = soften(2 * (climate[..., 1:2] - limit.level[..., None]))
    of_limit = [soften(limit.level[..., None] - level[..., 1:2]), too_humid, too_humid.clamp(min=0) * vents]
    views = [
        (climate - climate.new_tensor(_TYPICAL)) / 3,
        soften(climate - level) / 1.5,
        soften(climate - torch.cat([climate[:, :1], climate[:, :-1]], 1)),
        -climate.isnan().float(),
        soften(2 * (torch.cat([air, air, co2], -1) - setpoints)) / 1.5,
        (air - outside(surroundings)[..., None] - 10) / 5,
        (setpoints[..., 2:] - _TYPICAL[2]) / 2,
        _warm_pipes(history) / 10,
        vents,
        soften(setpoints[..., 1:2] - setpoints[..., :1]) / 2,
        torch.cat(of_limit, -1) * limit.acts[..., None],
    ]
    return torch.cat(views, -1).nan_to_num()


def complete(history: Tensor) -> Tensor:
    """Whether each hour (window, hour, 1) has the sun, if the window has it at all: a stand-in would mislead."""
    lacking = columns(history, RECORDS, "radiation").isnan()
    return (~lacking | lacking.all(1, keepdim=True)).float()


def _warm_pipes(history: Tensor) -> Tensor:
    return (columns(history, RECORDS, "pipe_rail", "pipe_grow") - history[..., :1]).clamp(min=0)
