"""The response network's two stages: the balance of heat, and those of vapour and CO₂ that follow from it.

Each gives its terms from a hidden state, and lets the house's own records correct them by the method of Gauss
and Newton. Given ``Records`` a stage finds that correction, and given the correction it applies it.

The humidity limit enters only through ``push``, so a lower one never saves heat, and never makes a house damper.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from hortcast.glossary import PLAN
from hortcast.networks.pretrained.conditions import CLOCK, UNITS, HumidityLimit, minimum_pipes, outside, sun
from hortcast.networks.pretrained.regression import WindowRegression, identity
from hortcast.networks.pretrained.setpoint_control import MEMORIES, Held, Push, Setpoint, hold, push, slopes
from hortcast.networks.pretrained.settings import columns

_PARTS = len(Setpoint._fields)
_ADAPTED = 3  # learnt features by which the records may move each term, besides a constant
_PHYSICAL, _PHYSICAL_STEP = 7, 0.1  # the heat balance's own such features; the share of each in a unit step
_WHITENING = 0.4
_SOFTNESS = 0.4
_TYPICAL_LOSS = 5.0  # W/(m² K)
_TYPICAL_CAPACITY, _TYPICAL_VENTS, _TYPICAL_WALLS, _LEAST_LOSS = 0.5, 5.0, 0.1, 0.05  # beside that loss
_LEE_SHARE = 0.4  # of the vents' flow, at the same opening
_TYPICAL_WARMING = (6.0, 4.0, 1.0, 7.0)  # K: by the sun now, lately and earlier, and by the lamps
_TYPICAL_PIPES = (0.55, 0.2)  # K of warming for each K that the rail and the grow pipe stand above the air
# Each term's start and step: the free level, and the level, grip and reach of each setpoint.
_HEAT_TERMS = ((0, 1), (0, 0.3), (2.5, 1), (3.6, 0.1), (0.5, 0.5), (1.5, 1), (0.3, 0.1))
_CO2_TERMS = ((4.3, 1), (0, 0.3), (2, 1), (1.5, 0.5))
_HUMIDITY_FEATURES = 20
# Starts and steps as above: the level, grip and reach of the humidity limit; and of fog, which keeps under it.
_LIMIT_TERMS, _FOG_TERMS = ((0, 0.5), (0, 1), (1, 0.5)), ((-2, 0.5), (-3, 1), (0.5, 0.5))
# For each unit of humidity that is dried away: the share that vents add to the loss, and the K that pipes add.
_TYPICAL_DRYING = (0.1, 0.05)


class Records(NamedTuple):
    """What was measured (window, hour, column), and how much each value counts."""

    values: Tensor
    seen: Tensor

    def missed(self, column: int, by: Tensor) -> tuple[Tensor, Tensor]:
        """One column's residuals from a fit (window, hour), and their weights."""
        return (self.values[..., column] - by)[..., None], self.seen[..., column, None]


class Hours(NamedTuple):
    """Some hours of a house."""

    surroundings: Tensor
    settings: Tensor
    code: Tensor  # (window, 1, feature), which sums up the house
    level: Tensor  # (window, 1, variable), its usual climate in ``UNITS``
    limit: HumidityLimit


class Heated(NamedTuple):
    """The air and the heat in W/m²."""

    air: Held
    heat: Tensor


def from_zero(inputs: int, outputs: int) -> nn.Linear:
    """A layer that adds nothing until it has learnt to."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class _Terms(nn.Module):
    """The terms that ``hold`` takes, and the features by which a correction moves them."""

    def __init__(self, width: int, terms: tuple[tuple[float, float], ...]) -> None:
        super().__init__()
        self.terms, self.count = terms, len(terms) * (_ADAPTED + 1) + CLOCK
        self.values, self.features = from_zero(width, len(terms)), nn.Linear(width, len(terms) * _ADAPTED)

    def forward(self, hidden: Tensor, hours: Hours) -> tuple[Tensor, Tensor]:
        """The terms (window, hour, term), and the features (window, hour, ``count``)."""
        start, step = hidden.new_tensor(self.terms).T
        # Bounded features cannot run away in weather that the house has not seen. What runs by the clock, and
        # is in no log, moves the free level.
        constants = hidden.new_ones(*hidden.shape[:2], len(self.terms))
        features = torch.cat([self.features(hidden).tanh(), constants, hours.surroundings[..., -CLOCK:]], -1)
        return start + step * self.values(hidden), features

    def owners(self, features: Tensor) -> Tensor:
        """(feature, term): 1 where a feature moves a term. All from the clock on move the free level."""
        each = identity(len(self.terms), features)
        in_turn = each.repeat(_ADAPTED + 1, 1)
        return torch.cat([in_turn, each[:1].expand(features.shape[-1] - len(in_turn), -1)])


def _held(terms: Tensor, stored: Tensor, softness: Tensor, *settings: Tensor) -> Held:
    free, *parts = terms.unbind(-1)
    setpoints = [
        Setpoint(setting + parts[_PARTS * number], *parts[_PARTS * number + 1 : _PARTS * (number + 1)])
        for number, setting in enumerate(settings)
    ]
    return hold(free, stored, _SOFTNESS * softness[..., 0].exp(), *setpoints)


def _setpoint(values: Tensor, terms: tuple[tuple[float, float], ...]) -> Setpoint:
    start, step = values.new_tensor(terms).T
    return Setpoint(*(start + step * values).unbind(-1))


class _Build(NamedTuple):
    """A house's constants (window, 1, ...) as logarithms or logits, which are zero for a typical one."""

    warming: Tensor
    idle_gain: Tensor  # the one that is neither: K of warming without sun or lamps, in fives
    pipes: Tensor
    capacities: Tensor
    softness: Tensor
    trust: Tensor  # in the pipes' records
    savings: Tensor  # of the two screens
    sealing: Tensor  # of the vents by a shut screen
    vents: Tensor
    boiler: Tensor
    minimum_vent: Tensor  # the flow that it lets through
    walls: Tensor


_BUILD = (len(_TYPICAL_WARMING), 1, len(_TYPICAL_PIPES), MEMORIES, 1, 1, 2, 1, 1, 1, 1, 1)


class HeatBalance(nn.Module):
    """The temperature, and the heat that it takes. The pipes' records correct it too, where there are any.

    Left alone, the air settles at outside + gains / loss. Conductances are in units of ``_TYPICAL_LOSS``.
    """

    def __init__(self, width: int, code: int) -> None:
        super().__init__()
        self.constants, self.terms = from_zero(code, sum(_BUILD)), _Terms(width, _HEAT_TERMS)
        self.exposure, self.loss_features = from_zero(width, 3), nn.Linear(width, _ADAPTED + 1)
        self.drying = from_zero(width, _PARTS + len(_TYPICAL_DRYING))
        self.sizes = [self.terms.count + _PHYSICAL, _ADAPTED + 2, len(_TYPICAL_PIPES), 1]
        self.regression = WindowRegression(sum(self.sizes), _WHITENING)

    def forward(self, hidden: Tensor, hours: Hours, given: Records | Tensor) -> tuple[Heated, Heated, Tensor]:
        """The house with its drying and without, and the correction. ``Records`` end with ``conditions.pipe_heat``."""
        build = _Build(*(0.3 * self.constants(hours.code)).clamp(-4, 4).split(_BUILD, -1))
        pipes = minimum_pipes(hours.settings, hours.level)
        piped = pipes * hidden.new_tensor(_TYPICAL_PIPES) * build.pipes.exp()
        rise, loss, vents, physical = self._unheated(hidden, hours, build, piped)
        capacities = _TYPICAL_CAPACITY * build.capacities.exp()
        conductance = loss + capacities.sum(-1, keepdim=True)
        terms, features = self.terms(hidden, hours)
        nothing = torch.zeros_like(rise)
        # A boiler has only so many watts, and vents take away only a share of the warmth over the outside.
        heating = Setpoint(nothing, nothing, build.boiler - conductance.log())
        most_vented = (functional.softplus(rise) + 1) * vents / (vents + conductance)
        venting = Setpoint(nothing, nothing, most_vented.log())
        terms = terms + torch.cat([outside(hours.surroundings)[..., None] + rise, *heating, *venting], -1)
        stored, setpoints = capacities / conductance, hours.settings[..., :2].unbind(-1)
        by_loss = functional.pad(0.5 * self.loss_features(hidden).tanh(), (0, 1), value=1.0)
        features = torch.cat([features, physical], -1)
        owners, drying = self.terms.owners(features), self._drying(hidden, hours, loss)

        def corrected(correction: Tensor, dries: float = 1) -> Heated:
            of_terms, of_loss, of_pipes, of_drying = correction.split(self.sizes, -1)
            moved = terms + (features * of_terms) @ owners + dries * drying * _factor(of_drying)
            air = _held(moved, stored, build.softness, *setpoints)
            heat = conductance[..., 0] * air.lifted.size * _factor((by_loss * of_loss).sum(-1))
            return Heated(air, heat + (piped * _factor(of_pipes)).sum(-1))

        def improved(correction: Tensor, records: Records) -> Tensor:
            air, heat = corrected(correction)
            both = slopes(air, stored)
            by_level, by_lift = (slope @ owners.T * features for slope in both)
            cooled, lifted = ((slope * drying).sum(-1, keepdim=True) for slope in both)
            measured, seen = (part[..., -1] for part in records)
            # The pipes' size is unknown, so only how their heat varies counts.
            size = ((heat * seen).sum(1, keepdim=True) + 1) / ((measured * seen).sum(1, keepdim=True) + 1)
            by_heat = [conductance * by_lift, conductance * air.lifted.size[..., None] * by_loss, piped]
            by_heat.append(conductance * lifted)
            weight = 0.25 * build.trust.exp()
            by_air = [functional.pad(by_level, (0, sum(self.sizes[1:-1]))), cooled]
            of_air = torch.cat(by_air, -1), *records.missed(0, air.level)
            missed = (size * measured - heat)[..., None]
            of_heat = weight * torch.cat(by_heat, -1), weight * missed, seen[..., None]
            return self.regression.coefficients(of_air, of_heat, so_far=correction.mT).mT

        if isinstance(given, Records):
            # The first step only finds where to take the second from.
            first = improved(hidden.new_zeros(len(hidden), 1, sum(self.sizes)), given).detach()
            given = improved(first, given)
        dried, undried = corrected(given), corrected(given, dries=0)
        return (
            dried._replace(heat=_TYPICAL_LOSS * dried.heat),
            undried._replace(heat=_TYPICAL_LOSS * undried.heat),
            given,
        )

    def _drying(self, hidden: Tensor, hours: Hours, loss: Tensor) -> Tensor:
        """What the humidity limit adds to each term: vents lower the free level, and pipes lift the setpoint."""
        own, prices = self.drying(hidden).split([_PARTS, len(_TYPICAL_DRYING)], -1)
        limit = _setpoint(own, _LIMIT_TERMS)
        gap = hours.level[..., 1] + 2 * limit.level - hours.limit.level
        dried = push(gap, limit, gap.new_tensor(2 * _SOFTNESS)).size * hours.limit.acts
        aired, warmed = (dried[..., None] * (0.5 * prices).clamp(-4, 3).exp()).unbind(-1)
        above_outside = functional.softplus(hours.level[..., 0] - outside(hours.surroundings)) + 1
        moved = [-_TYPICAL_DRYING[0] * aired * above_outside / loss[..., 0], _TYPICAL_DRYING[1] * warmed]
        return functional.pad(torch.stack(moved, -1), (0, len(_HEAT_TERMS) - len(moved)))

    def _unheated(self, hidden: Tensor, hours: Hours, build: _Build, piped: Tensor) -> tuple[Tensor, ...]:
        """The K by which the air would stand above the outside, the loss, and that of fully open vents.

        Last come the K that each source and each way of losing heat accounts for, which the records may scale.
        """
        names = "lamps", "setpoint_vent_min", "screen_energy", "screen_blackout"
        lamps, minimum_vent, screens = (columns(hours.settings, PLAN, *names) / 100).split([1, 1, 2], -1)
        cover, gain, draught = (0.3 * self.exposure(hidden)).clamp(-3, 3).exp().chunk(3, -1)
        passing = 1 - (build.sealing + 1.5).sigmoid() * screens.amax(-1, keepdim=True) ** 4
        vents = _TYPICAL_VENTS * build.vents.exp() * draught * passing
        first, second = (1 - screens * (build.savings - 0.7).sigmoid()).chunk(2, -1)
        covered, aired = cover * first * second, _LEE_SHARE * build.minimum_vent.exp() * minimum_vent * vents
        walls = _TYPICAL_WALLS * build.walls.exp()
        loss = covered + aired + walls + _LEAST_LOSS
        usual_rise = (hours.level[..., 0] - outside(hours.surroundings))[..., None]
        sources = torch.cat([sun(hours.surroundings), lamps], -1) * hidden.new_tensor(_TYPICAL_WARMING)
        *suns, lit = (gain * sources * build.warming.exp()).split(1, -1)
        gains = torch.cat([torch.stack(suns).sum(0), lit, piped], -1)
        rise = (gains.sum(-1, keepdim=True) + 5 * build.idle_gain + walls * usual_rise) / loss
        losses = usual_rise * torch.cat([covered, aired, cover - covered], -1)
        return rise, loss, vents, _PHYSICAL_STEP * torch.cat([gains, losses], -1) / loss


class VapourBalance(nn.Module):
    """The relative humidity, which drying holds loosely under its limit, and fog not far below that."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.departure, self.features = from_zero(width, 1), nn.Linear(width, _HUMIDITY_FEATURES)
        self.control = from_zero(width, 2 * _PARTS)
        self.regression = WindowRegression(_HUMIDITY_FEATURES + 2 + CLOCK + 1, _WHITENING)

    def forward(self, hidden: Tensor, hours: Hours, given: Records | Tensor) -> tuple[Held, Tensor]:
        """The humidity and the correction, whose last part is to the limit's grip."""
        departure, clock = self.departure(hidden), hours.surroundings[..., -CLOCK:]
        features = torch.cat(
            [(0.5 * self.features(hidden)).tanh(), departure, torch.ones_like(departure), clock], -1
        )
        of_limit, of_fog = self.control(hidden).chunk(2, -1)
        limit, fog = _setpoint(of_limit, _LIMIT_TERMS), _setpoint(of_fog, _FOG_TERMS)
        softness, acts = hidden.new_tensor(_SOFTNESS), hours.limit.acts

        def corrected(correction: Tensor) -> Held:
            free = hours.level[..., 1] + departure[..., 0] + (features * correction[..., :-1]).sum(-1)
            over = free - hours.limit.level
            dried = push(over - limit.level, limit._replace(grip=limit.grip + correction[..., -1]), softness)
            fogged = push(fog.level - over, fog, softness)
            dried, fogged = (Push(acts * size, acts[..., None] * slope) for size, slope in (dried, fogged))
            return Held(free - dried.size + fogged.size, fogged, dried)

        if isinstance(given, Records):
            first = corrected(hidden.new_zeros(len(hidden), 1, features.shape[-1] + 1))
            by_free = 1 - first.lowered.slopes[..., :1] - first.lifted.slopes[..., :1]
            by_level = torch.cat([by_free.clamp(min=0.2) * features, -first.lowered.slopes[..., 1:2]], -1)
            given = self.regression.coefficients((by_level, *given.missed(1, first.level))).mT
        return corrected(given), given


class CarbonBalance(nn.Module):
    """The CO₂, and the dosing that it takes."""

    def __init__(self, width: int, code: int) -> None:
        super().__init__()
        self.constants, self.terms = from_zero(code, 2), _Terms(width, _CO2_TERMS)
        self.exchange = from_zero(width, MEMORIES + 1)
        self.regression = WindowRegression(self.terms.count, _WHITENING)

    def forward(self, hidden: Tensor, hours: Hours, given: Records | Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The CO₂, the dosing and the correction."""
        softness, size = (0.3 * self.constants(hours.code)).chunk(2, -1)
        stored, flow = self.exchange(hidden).split([MEMORIES, 1], -1)
        stored = functional.pad(stored - 1, (0, 1)).softmax(-1)[..., :-1]
        terms, features = self.terms(hidden, hours)
        owners, setpoint = self.terms.owners(features), hours.settings[..., 2] / UNITS[2]
        if isinstance(given, Records):
            first = _held(terms, stored, softness, setpoint)
            by_level = slopes(first, stored)[0][..., : len(_CO2_TERMS)] @ owners.T * features
            given = self.regression.coefficients((by_level, *given.missed(2, first.level))).mT
        co2 = _held(terms + (features * given) @ owners, stored, softness, setpoint)
        return co2.level, co2.lifted.size * (0.5 * flow + size)[..., 0].clamp(-5, 4).exp(), given


def _factor(step: Tensor) -> Tensor:
    """About 1 + step, yet always between 0 and 2."""
    return 1 + torch.tanh(step)
