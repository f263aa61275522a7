"""Simulated greenhouses, all stepped at once."""

from collections.abc import Collection

import numpy as np

from hortcast.glossary import QUANTITIES, WEATHER
from hortcast.simulate.chance import Chance
from hortcast.simulate.houses import draw_houses, draw_kinds, draw_places
from hortcast.simulate.inside import SATURATED_AT_20, Inside, Record
from hortcast.simulate.season import Season, draw_season
from hortcast.simulate.weather import draw_weather


def simulate(count: int, days: int, seed: int, steps_per_hour: int = 2) -> Record:
    """Hourly means of ``count`` random greenhouses: arrays (hour, house) by glossary name."""
    chance = Chance(seed, count)
    kind = draw_kinds(chance)
    place, houses = draw_places(chance, kind), draw_houses(chance, kind)
    season = draw_season(chance, place, houses, draw_weather(chance, place, days))
    record = hourly_means(integrate(season, steps_per_hour), steps_per_hour)
    return {name: series for name, series in record.items() if name in QUANTITIES}


def hourly_means(record: Record, steps_per_hour: int) -> Record:
    """Arrays (hour, ...) from arrays (step, ...)."""
    return {
        name: series.reshape(-1, steps_per_hour, *series.shape[1:]).mean(axis=1)
        for name, series in record.items()
    }


def integrate(
    season: Season, steps_per_hour: int, forks: Collection[int] = (), rows_per_hour: int = 1
) -> Record:
    """Arrays (step, house) by glossary name. Settings and weather hold for their whole hour.

    ``heat`` and ``electricity`` are powers in W/m², and ``dosing`` is in ppm·m³/s.

    Args:
        forks: For a plan of arrays (hour, run, house), the hours at which every run starts again from the
            state of the first. The record then has that axis too.
        rows_per_hour: For a season that is laid out more finely. Each of its rows then counts as an "hour" here.
    """
    inside, steps = Inside(season, seconds=3600 / (steps_per_hour * rows_per_hour)), []
    for hour in range(len(season.weather.temp_out)):
        if hour in forks:
            inside.fork()
        steps += [inside.step(hour) for _ in range(steps_per_hour)]
    record = {name: series.repeat(steps_per_hour, axis=0) for name, series in given_by(season).items()}
    return record | {name: np.stack([step[name] for step in steps]) for name in steps[0]}


def given_by(season: Season) -> Record:
    """The weather, the settings and the lamps' power: arrays (hour, house) by glossary name."""
    plan = season.plan
    return {name: getattr(season.weather, name) for name in WEATHER} | {
        "screen_energy": 100 * plan.screen,
        "screen_blackout": 100 * plan.blackout,
        "lamps": 100 * plan.lamps,
        "electricity": season.houses.lamp_power * plan.lamps,
        "setpoint_heating": plan.heating,
        "setpoint_vent": plan.venting,
        "setpoint_co2": plan.co2,
        "setpoint_humidity": 100 * plan.humidity_ceiling,
        "setpoint_deficit": SATURATED_AT_20 * (1 - plan.humidity_ceiling),
        "setpoint_pipe_rail": plan.rail_minimum,
        "setpoint_pipe_grow": plan.grow_minimum,
        "setpoint_vent_min": 100 * plan.vent_minimum,
    }
