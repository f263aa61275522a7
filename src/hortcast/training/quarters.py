"""What the quarter-hour network learns from: simulated houses, and the hourly network's forecasts of them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.networks.pretrained.context import INPUTS, OUTSIDE
from hortcast.networks.pretrained.copula import Paths, copula_loss, quantile_loss
from hortcast.networks.pretrained.planned import PlannedNetwork
from hortcast.networks.pretrained.quarter_features import DAYS, HOURS, LEADS, PAST, Features
from hortcast.networks.pretrained.quarters import QuarterNetwork
from hortcast.periods import DAY_QUARTERS, HOUR_QUARTERS
from hortcast.simulate.chance import Chance
from hortcast.simulate.greenhouse import hourly_means
from hortcast.simulate.inside import Record
from hortcast.simulate.patterns import with_patterns
from hortcast.simulate.quarters import (
    delayed,
    integrate_quarters,
    last_minutes,
    odd_hours,
    smooth,
    switched,
    with_ripples,
)
from hortcast.simulate.sensors import draw_logging, lose, vent_travel
from hortcast.training.simulated import as_foreseen, by_house, draw_world, weather_forecasts, with_late_starts

_SEASON_DAYS = DAYS + 9  # a day to warm up, and a week of starts
_WINDOWS_A_HOUSE, _CHUNK = 10, 16
_PATTERN_SHARE, _LATE_SHARE = 0.35, 0.1
_HOURLY_WEIGHT, _COPULA_WEIGHT = 0.3, 0.02
_COPULA_WINDOWS = 16  # the copula has few parameters, so part of each batch is enough to learn them


class Lesson(NamedTuple):
    """The fields of ``Features``, and then what they are scored with."""

    curve: Tensor
    unit: Tensor
    typical: Tensor
    features: Tensor
    signs: Tensor
    overall: Tensor
    hourly: Tensor
    truth: Tensor
    is_logged: Tensor


def lessons(
    network: PlannedNetwork, seed: int, count: int, size: int, houses: int, years: Sequence[np.ndarray] = ()
) -> Iterator[Lesson]:
    """``count`` batches, from windows that are each used several times, since they cost more than a step does."""
    everything = prepared(network, seed, houses, years)
    rng, total = np.random.default_rng(seed), len(everything.truth)
    order = np.concatenate([rng.permutation(total) for _ in range(count * size // total + 1)])
    for rows in order[: count * size].reshape(count, size):
        yield Lesson(*(part[rows].float() for part in everything))


@torch.no_grad()
def prepared(network: PlannedNetwork, seed: int, houses: int, years: Sequence[np.ndarray] = ()) -> Lesson:
    """Ten windows for each of some fresh houses."""
    chance = Chance(seed, houses)
    complete, recorded = _records(chance, years)
    logged = np.concatenate(
        [by_house(recorded, INPUTS), by_house(last_minutes(chance, recorded), CLIMATE)], -1
    )
    truth, rng, parts = by_house(complete, CLIMATE), chance.rng, []
    forecasts = weather_forecasts(chance, hourly_means(complete, HOUR_QUARTERS)).repeat(HOUR_QUARTERS, axis=1)
    device = next(network.parameters()).device
    for house in np.array_split(
        np.tile(np.arange(houses), _WINDOWS_A_HOUSE)[:, None], -(-houses * _WINDOWS_A_HOUSE // _CHUNK)
    ):
        start = rng.integers(PAST + DAY_QUARTERS, (_SEASON_DAYS - 1) * DAY_QUARTERS, size=house.shape)
        quarters = with_late_starts(rng, logged[house, start + np.arange(-PAST, 0)])
        day = start + np.arange(DAY_QUARTERS)
        # An hourly forecast starts after its last hour, of which the last quarters may not have come in.
        late = (rng.random(house.shape) < _LATE_SHARE) * rng.integers(1, HOUR_QUARTERS, size=house.shape)
        quarters[np.arange(PAST, 0, -1) <= late] = np.nan
        exact, foreseen = (_hours(x).numpy() for x in (logged[house, day, OUTSIDE], forecasts[house, day]))
        ahead = (torch.from_numpy(x).to(device) for x in as_foreseen(rng, exact, foreseen, blind=0.5))
        hourly = network(_hours(quarters[..., : len(INPUTS)]).to(device), *ahead).quantiles
        read = network.quarters.reader(torch.from_numpy(quarters).to(device), hourly)
        read = read._replace(features=read.features.clamp(-1e3, 1e3).half(), signs=read.signs.half())
        is_logged = ~np.isnan(quarters[:, -DAY_QUARTERS:, : len(CLIMATE)]).all(axis=1, keepdims=True)
        scored = (
            hourly[:, :HOURS].clone(),
            torch.from_numpy(truth[house, day[:, :LEADS]]),
            torch.from_numpy(is_logged),
        )
        parts.append([part.cpu() for part in (*read, *scored)])
    return Lesson(*map(torch.cat, zip(*parts, strict=True)))


def quarter_loss(network: QuarterNetwork, lesson: Lesson) -> Tensor:
    """CRPS of the quarters and of the sharpened hours, and the copula's likelihood."""
    refined = network.weigh(Features(*lesson[: len(Features._fields)]))
    weight = lesson.is_logged / lesson.typical
    with torch.autocast(weight.device.type, enabled=False):
        quarters = quantile_loss(refined.paths.quantiles, lesson.truth)
        hours = quantile_loss(refined.sharpened(lesson.hourly), _hours(lesson.truth))
        # Errors grow with the lead, and would drown the first quarters, which a controller needs most.
        early = torch.linspace(1.6, 0.4, LEADS, device=weight.device)[:, None]
        loss = (quarters * weight * early).mean() + _HOURLY_WEIGHT * (hours * weight).mean()
        return loss + copula_term(refined.paths, lesson.truth, lesson.is_logged.bool())


def copula_term(paths: Paths, truth: Tensor, is_logged: Tensor) -> Tensor | float:
    """The copula's part of a loss, from the first windows in which every variable ``is_logged``."""
    whole = is_logged.all(-1)[:, 0].nonzero()[:_COPULA_WINDOWS, 0]
    if not len(whole):
        return 0.0
    return _COPULA_WEIGHT * copula_loss(Paths(*(part[whole] for part in paths)), truth[whole])


def _records(chance: Chance, years: Sequence[np.ndarray]) -> tuple[Record, Record]:
    """Quarter-hours as sensors would measure them, and the same with what a site fails to log."""
    season = draw_world(chance, years, _SEASON_DAYS)[1]
    truth = integrate_quarters(chance, season)
    truth = {name: x for name, x in (truth | vent_travel(chance, truth)).items() if name in QUANTITIES}
    hours = hourly_means(truth, HOUR_QUARTERS)
    patterned, is_sharp = with_patterns(chance, hours, _PATTERN_SHARE), chance.has(0.6)
    odd = odd_hours(chance, len(truth["co2"]))
    for name in INPUTS:  # made-up patterns are drawn by the hour
        made_up = np.where(is_sharp, switched(patterned[name]), smooth(patterned[name]))
        made_up = delayed(made_up, odd)
        is_made_up = np.abs(patterned[name] - hours[name]).max(axis=0) > 0
        truth[name] = np.clip(np.where(is_made_up, made_up, truth[name]), *QUANTITIES[name].bounds)
    complete = with_ripples(chance, truth)
    kept = lose(chance, hours, draw_logging(chance, season))
    return complete, {name: complete[name] + 0 * kept[name].repeat(HOUR_QUARTERS, axis=0) for name in INPUTS}


def _hours(quarters: np.ndarray | Tensor) -> Tensor:
    return torch.as_tensor(quarters).unflatten(1, (-1, HOUR_QUARTERS)).nanmean(2)
