"""Windows of simulated greenhouses whose next day is run several times, under different plans."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hortcast.glossary import CLIMATE, IMPLIED_BY, PLAN
from hortcast.networks.pretrained.context import OUTSIDE
from hortcast.networks.pretrained.settings import RECORDS, logged, past_settings
from hortcast.periods import DAY_HOURS
from hortcast.simulate.chance import Chance
from hortcast.simulate.changes import draw_change
from hortcast.simulate.greenhouse import hourly_means, integrate
from hortcast.simulate.grower import Plan, draw_plan
from hortcast.simulate.patterns import with_oddities
from hortcast.simulate.season import Season
from hortcast.simulate.sensors import draw_logging, lose, measure, vent_travel
from hortcast.training.simulated import (
    DAYS,
    STEPS_PER_HOUR,
    WARM_UP_HOURS,
    as_foreseen,
    by_house,
    draw_world,
    weather_forecasts,
    with_late_starts,
)

_FORK_HOURS = DAY_HOURS + 1  # so that the days start at every hour
_ODDITY_SHARE, _SWITCH_SHARE, _BLIND_SHARE = 0.35, 0.08, 0.15
_LOGGED_AS = {
    "heating": ("setpoint_heating",),
    "venting": ("setpoint_vent",),
    "co2": ("setpoint_co2",),
    "humidity_ceiling": ("setpoint_humidity", "setpoint_deficit"),
    "rail_minimum": ("setpoint_pipe_rail",),
    "grow_minimum": ("setpoint_pipe_grow",),
    "vent_minimum": ("setpoint_vent_min",),
    "lamps": ("lamps",),
    "screen": ("screen_energy",),
    "blackout": ("screen_blackout",),
}
SUPPLIES = ("heat", "dosing")


class Pairs(NamedTuple):
    """A batch. The first run of each window is the one that its history leads into; the others last a day."""

    history: Tensor  # (window, hour, RECORDS)
    weather: Tensor  # (window, hour ahead, WEATHER)
    foreseen: Tensor  # the same, as far as a forecaster knows it
    is_forecast: Tensor
    settings: Tensor  # (window, run, hour ahead, PLAN), whether logged or not
    climate: Tensor  # (window, run, hour ahead, variable): the first as measured, the others as they differ from it
    supplies: Tensor  # (window, run, hour ahead, SUPPLIES)
    supplied: Tensor  # (window, hour, SUPPLIES), in the past

    def plans(self) -> Tensor:
        """The settings as a grower would give them: a setpoint that is not logged, as a change to the implied one."""
        implied = past_settings(self.history)[:, None, -DAY_HOURS:].repeat(
            1, 1, self.weather.shape[1] // DAY_HOURS, 1
        )
        changed = (implied + self.settings - self.settings[:, :1]).clamp(min=0)
        return torch.where(logged(self.history)[:, None], self.settings, changed)


def paired_batches(
    seed: int,
    count: int,
    size: int,
    houses: int,
    years: Sequence[np.ndarray],
    shapes: Sequence[tuple[int, int]],
    changes: int,
) -> Iterator[Pairs]:
    """As ``simulated.batches``, with ``changes`` other plans for each day, in ``shapes`` of context and horizon."""
    chance = Chance(seed, houses)
    place, season = draw_world(chance, years)
    logs, forks = draw_logging(chance, season), np.arange(WARM_UP_HOURS, (DAYS - 1) * DAY_HOURS, _FORK_HOURS)
    spell = forks.searchsorted(np.arange(DAYS * DAY_HOURS), "right")
    others = [draw_plan(chance, place, season.houses, season.weather) for _ in range(min(changes, 2))]
    may_change = {
        name: np.any([logs[column] | (column in IMPLIED_BY) for column in columns], axis=0)
        for name, columns in _LOGGED_AS.items()
    }
    # Some logs hold the lamps' main switch, which stays on whatever a clock or a dimmer does.
    switch_only = chance.has(_SWITCH_SHARE)
    may_change["lamps"] &= ~switch_only
    plans = [draw_change(chance, season.plan, others[run % 2], may_change, spell) for run in range(changes)]
    runs = hourly_means(integrate(_under(season, plans), STEPS_PER_HOUR, set(forks)), STEPS_PER_HOUR)
    runs |= vent_travel(chance, runs) | {"lamps": np.where(switch_only, np.float32(100), runs["lamps"])}
    followed = {name: series[:, 0] if series.ndim == 3 else series for name, series in runs.items()}
    measured = with_oddities(chance, measure(chance, followed), _ODDITY_SHARE)
    runs |= {name: runs[name] + (measured[name] - followed[name])[:, None] for name in CLIMATE}
    recorded, forecasts = by_house(lose(chance, measured, logs), RECORDS), weather_forecasts(chance, measured)
    settings, climate, supplies = (by_house(runs, names) for names in (PLAN, CLIMATE, SUPPLIES))
    for index in range(count):
        past, future = shapes[index % len(shapes)]
        house = chance.rng.integers(houses, size=(size, 1))
        origin = chance.rng.choice(
            forks[(forks >= WARM_UP_HOURS + past) & (forks + future <= len(spell))], (size, 1)
        )
        before, after = origin + np.arange(-past, 0), origin + np.arange(future)
        history = with_late_starts(chance.rng, recorded[house, before])
        weather = recorded[house, after, OUTSIDE]
        foreseen = as_foreseen(chance.rng, weather, forecasts[house, after], _BLIND_SHARE)
        ahead = (part[house, after].swapaxes(1, 2) for part in (settings, climate, supplies))
        yield Pairs(*map(torch.from_numpy, (history, weather, *foreseen, *ahead, supplies[house, before, 0])))


def _under(season: Season, plans: list[Plan]) -> Season:
    """The season with a run for its own plan, and one for each of these."""
    names = [field.name for field in fields(Plan)]
    stacked = {name: np.stack([getattr(plan, name) for plan in (season.plan, *plans)], 1) for name in names}
    return replace(season, plan=Plan(**{name: x.astype(np.float32) for name, x in stacked.items()}))
