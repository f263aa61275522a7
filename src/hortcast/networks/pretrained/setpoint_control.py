"""A quantity that a controller holds above one setpoint and below another, and that the house stores.

The network says where it would settle if left alone, and how firmly each setpoint is held. The setpoints themselves
enter only here, through functions that never fall. So a higher setpoint cannot lower the quantity.
Tensors are (window, hour), in units of 1 K or 100 ppm.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

LEAD_IN = 12  # hours that ``remembered`` reaches back
_MEMORIES = (0.01, 2.0, 8.0)  # hours; the first is the hour before alone
MEMORIES = len(_MEMORIES)


class Setpoint(NamedTuple):
    """A setpoint, and how it is held."""

    level: Tensor
    grip: Tensor  # logit of the share of a gap that is made up
    reach: Tensor  # logarithm of the most that the boiler, the vents or the dosing can do


class Push(NamedTuple):
    """What control to one setpoint does."""

    size: Tensor
    slopes: Tensor  # (window, hour, 3): how that follows the gap, the grip and the reach


class Held(NamedTuple):
    """The level that is reached, and what lifted and lowered it."""

    level: Tensor
    lifted: Push
    lowered: Push


def remembered(series: Tensor) -> Tensor:
    """Fading means (..., hour, memory) of the hours before each; before the first, it is taken as steady."""
    age = torch.arange(LEAD_IN - 1, -1, -1, device=series.device)
    kernels = torch.softmax(-age / series.new_tensor(_MEMORIES)[:, None], -1)
    earlier = torch.cat([series[..., :1].expand(*series.shape[:-1], LEAD_IN), series[..., :-1]], -1)
    means = functional.conv1d(earlier.flatten(0, -2)[:, None], kernels[:, None])
    return means.mT.reshape(*series.shape, MEMORIES)


def hold(
    free: Tensor, stored: Tensor, softness: Tensor, lower: Setpoint, upper: Setpoint | None = None
) -> Held:
    """What becomes of a quantity that would settle at ``free``.

    Args:
        stored: (window, hour, MEMORIES): the shares that earlier hours have in it. They add up to under 1.
        softness: Of the turn at each setpoint, which an hour's mean rounds off.
    """
    earlier = remembered(_between(free, softness, lower, upper).level)
    return _between(free + (stored * (earlier - free[..., None])).sum(-1), softness, lower, upper)


def slopes(held: Held, stored: Tensor) -> tuple[Tensor, Tensor]:
    """Roughly how the level, and the lift, follow ``free`` and each part of the lower and the upper setpoint."""
    lifted, lowered = held.lifted.slopes, held.lowered.slopes
    by_free = (1 - lowered[..., :1]) * (1 - 0.5 * stored.detach().sum(-1, keepdim=True))
    unlifted = torch.cat([by_free, torch.zeros_like(lifted), lowered[..., :1], -lowered[..., 1:]], -1)
    lift = functional.pad(lifted, (1, len(Setpoint._fields))) - lifted[..., :1] * unlifted
    return unlifted + lift, lift


def _between(start: Tensor, softness: Tensor, lower: Setpoint, upper: Setpoint | None) -> Held:
    idle = Push(torch.zeros_like(start), start.new_zeros(*start.shape, len(Setpoint._fields)))
    lowered = push(start - upper.level, upper, softness) if upper else idle
    lifted = push(lower.level - start + lowered.size, lower, softness)
    return Held(start - lowered.size + lifted.size, lifted, lowered)


def push(gap: Tensor, setpoint: Setpoint, softness: Tensor) -> Push:
    """What control does about a ``gap`` to its setpoint. It never falls as the gap grows."""
    wanted = softness * functional.softplus(gap / softness)
    grip = setpoint.grip.sigmoid()
    reach = setpoint.reach.clamp(-4, 6).exp()
    used = torch.tanh(wanted / reach)
    size = grip * reach * used
    spare = grip * (1 - used**2)
    slopes = torch.stack([spare * (gap / softness).sigmoid(), size * (1 - grip), size - spare * wanted], -1)
    return Push(size, slopes.detach())  # each block of no_grad would add seconds to an export
