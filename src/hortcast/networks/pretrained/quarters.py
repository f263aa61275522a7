"""The network that refines an hourly forecast to quarter-hours, and sharpens its first hours."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hortcast.networks.pretrained.balances import from_zero
from hortcast.networks.pretrained.context import VARIABLES
from hortcast.networks.pretrained.copula import KNOT_STEP, KNOTS, MEMORIES, Paths, correlation_factor
from hortcast.networks.pretrained.features import soften
from hortcast.networks.pretrained.quarter_features import (
    FEATURES,
    HOURS,
    LEADS,
    OVERALL,
    SIGNS,
    Features,
    QuarterReader,
)
from hortcast.networks.pretrained.transformer import FeedForward
from hortcast.periods import HOUR_QUARTERS

_OUTPUTS = {
    "mix": FEATURES,
    "shift": 1,
    "width": 1,
    "shape": len(KNOTS) - 1,
    "hourly_width": 2,  # below and above the median
    "below_diagonal": 1,
    "memory": len(MEMORIES),
}
_MEDIAN = len(KNOTS) // 2
# Of the sharpening, by hour: a plan tells some of what the last quarters do. Set on the development tables.
_SHARE_UNDER_A_PLAN = 0.75 * 0.7 ** torch.arange(HOURS)[:, None]
_LEFT_AFTER_A_QUARTER = 0.45  # of a step in a setting, for air whose time constant is some 20 minutes


class Refined(NamedTuple):
    """The quarters' distribution, and what it means for the first hours (window, hour, variable, ...)."""

    paths: Paths
    shift: Tensor  # of the hourly median, to the mean of its quarters' medians
    narrowing: Tensor  # a factor on each hourly quantile's distance from the median

    def sharpened(self, hourly: Tensor, is_planned: bool = False) -> Tensor:
        """Hourly quantiles (window, hour, variable, knot) of ``HOURS`` or more, with the first ones sharpened."""
        first, later = hourly[:, :HOURS], hourly[:, HOURS:]
        median = first[..., _MEDIAN, None]
        share = _SHARE_UNDER_A_PLAN.to(first)[..., None] if is_planned else 1
        return torch.cat(
            [median + share * self.shift[..., None] + self.narrowing**share * (first - median), later], 1
        )

    def under_plan(self, quarters: Tensor, unplanned: Tensor, planned: Tensor) -> Tensor:
        """Its calibrated ``quarters``' quantiles, moved and widened as a plan moves and widens the hourly ones.

        The effect keeps each hour's mean, and draws on no later hour, so that it cannot come before its cause.
        """
        before, after = unplanned[:, :HOURS], planned[:, :HOURS]
        effect = (after - before)[..., _MEDIAN] - (1 - _SHARE_UNDER_A_PLAN.to(before)) * self.shift
        own, without, with_plan = (x - x[..., _MEDIAN, None] for x in (quarters, before, after))
        variance, without, with_plan = (
            (x**2).mean(-1, keepdim=True) + 1e-9 for x in (own, without, with_plan)
        )
        without, with_plan = (x.repeat_interleave(HOUR_QUARTERS, 1) for x in (without, with_plan))
        # A plan that firms up the hours does less for the ripples within them.
        firming = (with_plan / without).clamp(max=1) ** 0.25
        widening = (1 + (with_plan - without).clamp(min=0) / variance).sqrt() * firming
        return quarters[..., _MEDIAN, None] + (_EASING.to(effect) @ effect)[..., None] + widening * own


def _easing() -> Tensor:
    """The matrix (quarter, hour) from hourly means to a first-order lag that has them."""
    left = _LEFT_AFTER_A_QUARTER ** torch.arange(1.0, HOUR_QUARTERS + 1)[:, None]
    hours = [torch.zeros(1, HOURS)]
    for mean in torch.eye(HOURS):
        level = (mean - left.mean() * hours[-1][-1]) / (1 - left.mean())
        hours.append(level + left * (hours[-1][-1] - level))
    return torch.cat(hours[1:])


_EASING = _easing()


class QuarterNetwork(nn.Module):
    """A mixer (Tolstikhin et al., 2021) over leads and variables, which weighs the features."""

    def __init__(self, width: int = 80, depth: int = 3) -> None:
        super().__init__()
        self.reader = QuarterReader()
        self.own = nn.Linear(FEATURES + SIGNS, width)
        self.overall = nn.Sequential(
            nn.Linear(OVERALL, width), nn.ReLU(), nn.Linear(width, VARIABLES * width)
        )
        self.position = nn.Parameter(0.3 * torch.randn(LEADS, 1, width))
        self.layers = nn.Sequential(*(_Layer(width) for _ in range(depth)))
        self.output = from_zero(width, sum(_OUTPUTS.values()))

    def forward(self, quarters: Tensor, hourly: Tensor) -> Refined:
        """As ``QuarterReader`` takes them."""
        return self.weigh(self.reader(quarters, hourly))

    def weigh(self, read: Features) -> Refined:
        """The part that has weights."""
        states = self.own(torch.cat([soften(read.features), read.signs], -1)) + self.position
        states = self.layers(states + self.overall(read.overall).unflatten(-1, (1, VARIABLES, -1)))
        output = self.output(functional.layer_norm(states, states.shape[-1:])).float()
        mix, shift, width, shape, hourly, below_diagonal, memory = output.split(list(_OUTPUTS.values()), -1)
        unit = read.unit[..., None]
        departure = unit * (0.2 * (mix * read.features).sum(-1, keepdim=True) + 0.3 * shift)
        edges = functional.pad((KNOT_STEP * (width + shape).clamp(-6, 4).exp()).cumsum(-1), (1, 0))
        quantiles = read.curve[..., None] + departure + unit * (edges - edges[..., _MEDIAN, None])
        factor, persistence = correlation_factor(below_diagonal[..., 0]), (memory.softmax(-1) + 1e-8).sqrt()
        below, above = _by_hour(hourly).clamp(-4, 2).exp().chunk(2, -1)
        narrowing = torch.where(KNOTS.to(below) < 0, below, above)
        return Refined(Paths(quantiles, factor, persistence), _by_hour(departure)[..., 0], narrowing)


class _Layer(nn.Module):
    """Mixes across leads, then across variables, then within each."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.leads = nn.Sequential(nn.Linear(LEADS, 2 * LEADS), nn.ReLU(), from_zero(2 * LEADS, LEADS))
        self.variables = from_zero(VARIABLES * width, VARIABLES * width)
        self.within = FeedForward(width, 2 * width)

    def forward(self, states: Tensor) -> Tensor:
        # Unless it is contiguous, torch rounds by whether the weights can be trained.
        by_lead = functional.layer_norm(states, states.shape[-1:]).transpose(1, 3).contiguous()
        states = states + self.leads(by_lead).transpose(1, 3)
        across = self.variables(functional.layer_norm(states, states.shape[-1:]).flatten(2))
        return self.within(states + across.view_as(states))


def _by_hour(quarters: Tensor) -> Tensor:
    return quarters.unflatten(1, (HOURS, HOUR_QUARTERS)).mean(2)
