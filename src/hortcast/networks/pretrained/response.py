"""How a house answers its settings and the weather: learnt from simulated days that were run twice.

An encoder sums up the house from its last weeks. From that and each hour's weather and settings, the
``balances`` give the climate, the heat and the dosing. An hour reads only itself and fading means of those
before it, so any number of hours and of plans can be run at once.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hortcast.glossary import PLAN
from hortcast.networks.pretrained import conditions
from hortcast.networks.pretrained.balances import (
    CarbonBalance,
    HeatBalance,
    Heated,
    Hours,
    Records,
    VapourBalance,
    from_zero,
)
from hortcast.networks.pretrained.conditions import CONDITIONS, OBSERVED, UNITS, HumidityLimit
from hortcast.networks.pretrained.context import INSIDE, SUMMARY, VARIABLES, Context, recency
from hortcast.networks.pretrained.features import soften
from hortcast.networks.pretrained.setpoint_control import LEAD_IN, MEMORIES, Held, remembered
from hortcast.networks.pretrained.settings import logged, past_settings
from hortcast.networks.pretrained.transformer import FeedForward

STATE, CODE = 64, 96
_POOLS = 3  # the dark hours, the light ones and the latest
_OUTCOMES = 6 * (1 + MEMORIES)  # as ``_outcomes`` lists them
_OF_DRYING = 4  # as ``_of_drying`` lists them
_DARK = 0.1  # of ``conditions.sun``


class Run(NamedTuple):
    """What a house does in some hours."""

    climate: Tensor  # (window, hour, variable), in each one's unit
    heat: Tensor  # (window, hour), in W/m² if the house is of a typical build
    dosing: Tensor  # (window, hour), in proportion to the CO₂ that is dosed
    state: Tensor  # (window, hour, feature), for ``effect_error``


class House(NamedTuple):
    """What was learnt of each window's house, and all else that a run of the hours ahead needs."""

    code: Tensor
    level: Tensor  # (window, 1, variable), the usual climate in ``UNITS``
    logged: Tensor  # (window, 1, PLAN)
    surroundings: Tensor  # from ``LEAD_IN`` hours before the start
    lead_in: Tensor  # the settings of those hours
    heat_correction: Tensor
    vapour_correction: Tensor
    carbon_correction: Tensor


class Reading(NamedTuple):
    """A window, read once for any number of plans."""

    house: House
    settings: Tensor  # (window, past hour, PLAN), without gaps
    past: Run
    surroundings: Tensor  # of the past hours

    def rewound(self, hours: int) -> "Reading":
        """The house as it is now known, set to run its last ``hours`` again."""
        first = -hours - LEAD_IN
        surroundings, lead_in = self.surroundings[:, first:], self.settings[:, first:-hours]
        return self._replace(house=self.house._replace(surroundings=surroundings, lead_in=lead_in))


class ResponseNetwork(nn.Module):
    """``read`` a window, then ``run`` its hours ahead under any settings.

    Attributes:
        holds_limit: 1, but 0 in the weights of saved models that read the humidity limit as one more condition.
    """

    holds_limit: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.notice = nn.Sequential(
            nn.Linear(CONDITIONS + OBSERVED, STATE), nn.ReLU(), nn.Linear(STATE, STATE), nn.ReLU()
        )
        self.sum_up = nn.Sequential(
            nn.Linear(_POOLS * STATE + SUMMARY + len(PLAN), CODE),
            FeedForward(CODE, 3 * CODE),
            FeedForward(CODE, 3 * CODE),
            nn.LayerNorm(CODE, elementwise_affine=False),
        )
        self.conditions, self.outcomes = _ByHouse(CONDITIONS), _ByHouse(_OUTCOMES)
        self.before_heat, self.after_heat = FeedForward(STATE, 2 * STATE), FeedForward(STATE, 2 * STATE)
        self.heat, self.vapour = HeatBalance(STATE, CODE), VapourBalance(STATE)
        self.after_drying, self.carbon = from_zero(_OF_DRYING, STATE), CarbonBalance(STATE, CODE)
        self.register_buffer("holds_limit", torch.ones(1))
        # The head of ``effect_error``, under the name that its weights have in saved models.
        self.doubting = nn.Sequential(
            nn.Linear(2 * STATE + VARIABLES, STATE), nn.ReLU(), from_zero(STATE, 2 * VARIABLES)
        )

    def read(self, history: Tensor, context: Context) -> Reading:
        """Learn the house from ``history`` (window, hour, RECORDS) and its ``context``."""
        settings, known, units = past_settings(history), logged(history).float(), history.new_tensor(UNITS)
        surroundings, level = conditions.surroundings(history, context), context.centre[..., INSIDE] / units
        before = surroundings[:, : history.shape[1]]
        felt, limit = self._conditions(before, settings, level, known)
        measured = torch.cat([history[..., INSIDE] / units, conditions.pipe_heat(history)[..., None]], -1)
        records = Records(measured.nan_to_num(), ~measured.isnan() * conditions.complete(history))

        observed = conditions.observed(history, before, settings, level, limit)
        noticed = self.notice(torch.cat([felt, observed], -1))
        dark = (conditions.sun(before)[..., :1] < _DARK).float()
        pools = torch.cat([dark, 1 - dark, recency(history).square().expand_as(dark)], -1)
        pools = pools * records.seen.amax(-1, keepdim=True)
        pooled = pools.mT @ noticed / (pools.sum(1)[..., None] + 1)
        code = self.sum_up(torch.cat([3 * pooled.flatten(1), context.summary, known[:, 0]], -1))[:, None]

        past, corrections = self._run(
            Hours(before, settings, code, level, limit), felt, [records] * VARIABLES
        )
        ahead = surroundings[:, history.shape[1] - LEAD_IN :]
        return Reading(
            House(code, level, known, ahead, settings[:, -LEAD_IN:], *corrections), settings, past, before
        )

    def run(self, house: House, settings: Tensor) -> Run:
        """The hours ahead under ``settings`` (window, plan, hour, PLAN), with those first three axes."""
        plans = settings.shape[1]
        house = House(*(part.repeat_interleave(plans, 0) for part in house))
        settings = torch.cat([house.lead_in, settings.flatten(0, 1)], 1)
        surroundings = house.surroundings[:, : settings.shape[1]]
        felt, limit = self._conditions(surroundings, settings, house.level, house.logged)
        hours = Hours(surroundings, settings, house.code, house.level, limit)
        run, _ = self._run(hours, felt, house[-VARIABLES:])
        return Run(*(part[:, LEAD_IN:].unflatten(0, (-1, plans)) for part in run))

    def effect_error(self, one: Run, other: Run) -> Tensor:
        """The mean size of the error in the difference between two runs' climates; zero where they agree."""
        units = one.climate.new_tensor(UNITS)
        effect, apart = ((one.climate - other.climate) / units).abs(), (one.state - other.state).abs()
        felt = torch.cat([(one.state + other.state) / 2, apart, soften(effect)], -1)
        in_proportion, besides = (self.doubting(felt) - 1.2).clamp(max=3).exp().chunk(2, -1)
        return units * (in_proportion * effect + besides * (apart.mean(-1, keepdim=True) + 0.1 * effect))

    def _conditions(
        self, surroundings: Tensor, settings: Tensor, level: Tensor, logged: Tensor
    ) -> tuple[Tensor, HumidityLimit]:
        return (
            conditions.conditions_of(surroundings, settings, level, logged * (1 - self.holds_limit)),
            conditions.humidity_limit(settings, level, logged * self.holds_limit),
        )

    def _run(self, hours: Hours, felt: Tensor, given: Sequence[Records | Tensor]) -> tuple[Run, list[Tensor]]:
        hidden = self.before_heat(self.conditions(felt, hours.code))
        dried, undried, of_heat = self.heat(hidden, hours, given[0])
        hidden = self.after_heat(hidden + self.outcomes(_outcomes(hours, *undried), hours.code))
        humidity, of_vapour = self.vapour(hidden, hours, given[1])
        hidden = hidden + self.after_drying(_of_drying(humidity, dried, undried))
        co2, dosing, of_carbon = self.carbon(hidden, hours, given[2])
        climate = torch.stack([dried.air.level, humidity.level, co2], -1) * hidden.new_tensor(UNITS)
        return Run(climate, dried.heat, dosing, hidden), [of_heat, of_vapour, of_carbon]


class _ByHouse(nn.Module):
    """A linear layer whose rows, columns and bias each house's code adjusts."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layer, self.adjust = nn.Linear(inputs, STATE), from_zero(CODE, inputs + 2 * STATE)

    def forward(self, values: Tensor, code: Tensor) -> Tensor:
        rows, columns, bias = self.adjust(code).split([values.shape[-1], STATE, STATE], -1)
        weight = self.layer.weight.T * (1 + 0.3 * rows.mT) * (1 + 0.3 * columns)
        return torch.baddbmm(bias + self.layer.bias, values, weight)


def _of_drying(humidity: Held, dried: Heated, undried: Heated) -> Tensor:
    """What the humidity limit means for the CO₂, and for the error of an effect."""
    costs = dried.air.level - undried.air.level, (dried.heat - undried.heat) / 10
    return soften(2 * torch.stack([humidity.lowered.size, humidity.lifted.size, *costs], -1))


def _outcomes(hours: Hours, air: Held, heat: Tensor) -> Tensor:
    """What the heat balance means for the vapour and the CO₂, now and in the hours before."""
    vented = air.lowered.size
    crossed = functional.softplus(hours.settings[..., 0] - hours.settings[..., 1], 4)
    views = [
        (air.level - 20) / 4,
        (air.level - conditions.outside(hours.surroundings) - 10) / 5,
        (air.level - hours.level[..., 0]) / 2,
        (heat + 1.5).sqrt() / 3.5,
        (vented + 0.1).sqrt(),
        torch.tanh(vented + crossed),
    ]
    now = torch.stack(views, 1)[..., None]
    return torch.cat([now, 2 * (remembered(now[..., 0]) - now)], -1).transpose(1, 2).flatten(2)
