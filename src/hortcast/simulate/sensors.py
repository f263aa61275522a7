"""How simulated sensors get it wrong, and what a site does not record at all."""

import numpy as np

from hortcast.glossary import CLIMATE, PLAN, QUANTITIES, WEATHER
from hortcast.simulate.chance import Chance, lagged
from hortcast.simulate.inside import Record
from hortcast.simulate.season import Season

# Typical noise of an hourly mean, and the step of a coarse sensor.
_FLAWS = {"temp_air": (0.06, 0.5), "relative_humidity": (0.35, 1.0), "co2": (4.0, 10.0)}


def measure(chance: Chance, truth: Record) -> Record:
    """Hourly records with noise, drift, sun on the sensor, coarse steps and a distant weather station."""
    record = dict(truth)
    hours = len(truth["temp_air"])
    # A controller hides its own sensor's errors by steering on them; a logger hung beside it shows them.
    logger = np.where(chance.has(0.45), np.float32(1), np.float32(0.2))
    sun_error = logger * chance.has(0.5) * chance.uniform(0, 0.004) * truth["radiation"]
    near_wall = chance.has(0.6) * chance.uniform(0, 0.12) * (truth["temp_out"] - truth["temp_air"])
    record["temp_air"] = truth["temp_air"] + sun_error + near_wall - near_wall.mean(axis=0)
    record["relative_humidity"] = truth["relative_humidity"] * (chance.uniform(0.94, 1.05) - 0.04 * sun_error)
    record["co2"] = truth["co2"] * (1 + logger * chance.uniform(-0.12, 0.15))
    for name, (noise, step) in _FLAWS.items():
        wobble = chance.scale(0.3, 2.5) * chance.wander(hours, chance.scale(0.3, 3))
        drift = chance.scale(0.3, 4) * chance.wander(hours, chance.scale(20, 300))
        moved = np.cumsum(chance.events(hours, 4e-4) * chance.normal(hours), axis=0, dtype=np.float32)
        reading = lagged(record[name], chance.scale(0.15, 0.7)) + noise * (
            np.sqrt(logger) * wobble + logger * (drift + 8 * moved)
        )
        record[name] = np.where(chance.has(0.1), np.rint(reading / step) * step, reading)
    distant = chance.has(0.25) * chance.uniform(0.2, 1)
    record |= misjudge(chance, {name: truth[name] for name in WEATHER}, distant)
    return {
        name: np.clip(series, *QUANTITIES[name].bounds)
        for name, series in record.items()
        if name in QUANTITIES and QUANTITIES[name].role != "resource"
    }


def vent_travel(chance: Chance, truth: Record) -> Record:
    """The vents and their minimum vent position as logged: by the lee side's travel, whose start lets little by."""
    travel, slack = chance.scale(1.2, 5), chance.has(0.5) * chance.uniform(0, 1)
    return {
        name: np.minimum(travel * (truth[name] + slack * (4 * np.sqrt(truth[name] + 1) - 4)), 100)
        for name in ("vent_lee", "setpoint_vent_min")
    }


def misjudge(chance: Chance, weather: Record, size: np.ndarray) -> Record:
    """The weather as a forecast or a distant station gives it.

    At a ``size`` of 1 the errors are those assumed of a forecast a day ahead: 1.3 K, 7 points of humidity,
    about 30 % of the sunlight and the wind, and showers at the wrong hour.
    """
    hours = len(next(iter(weather.values())))

    def error(spread: float) -> np.ndarray:
        return spread * size * (0.8 * chance.wander(hours, 14) + 0.6 * chance.wander(hours, 2))

    errors = {
        "temp_out": lambda x: x + error(1.3),
        "relative_humidity_out": lambda x: np.clip(x + error(7), 2, 100),
        "radiation": lambda x: x * np.exp(error(0.3) * np.clip(1.3 - x / 800, 0.3, 1)),
        "wind_speed": lambda x: x * np.exp(error(0.3)),
        "rain": lambda x: np.clip(x + (lagged(x, 3) - x) * np.minimum(size, 1) + error(0.3) * (x > 0), 0, 1),
    }
    return {name: errors[name](series) for name, series in weather.items()}


def draw_logging(chance: Chance, season: Season) -> Record:
    """Which houses log each setting, vent and pipe."""
    houses, by_deficit = season.houses, season.computers.by_deficit
    # Some sites have a logger only, and some export all that their computer knows.
    any_at_all, thorough = chance.has(0.8), chance.has(0.5)
    fitted = {
        "setpoint_humidity": ~by_deficit,
        "setpoint_deficit": by_deficit,
        "setpoint_pipe_grow": houses.grow_pipe > 0,
        "pipe_grow": houses.grow_pipe > 0,
        "lamps": houses.lamp_power > 0,
        "screen_energy": houses.screen_saving > 0,
        "screen_blackout": houses.blackout_saving > 0,
    }
    return {
        name: any_at_all
        & fitted.get(name, True)
        & (thorough | chance.has(0.55 if "setpoint" in name else 0.8))
        for name in ("vent_lee", "pipe_rail", "pipe_grow", *PLAN)
    }


def lose(chance: Chance, record: Record, logs: Record) -> Record:
    """The record with NaN for sensors that a site lacks, for what it does not log, and for outages."""
    hours = len(record["temp_air"])
    logger_down = chance.spells(hours, chance.has(0.5) * chance.scale(5e-4, 1e-2), chance.scale(1.5, 24))
    station_down = logger_down * chance.has(0.6) | chance.spells(hours, chance.has(0.1) * 0.004, 20)
    no_station = chance.has(0.12)
    lacking = {"temp_air": 0.01, "relative_humidity": 0.03, "co2": 0.15, "temp_out": 0.02, "rain": 0.25}
    lost = {name: logger_down | ~is_logged for name, is_logged in logs.items()}
    for name in CLIMATE:
        own_gaps = chance.spells(hours, chance.has(0.08) * 0.005, 20)
        lost[name] = logger_down | own_gaps | chance.has(lacking[name])
    lost |= {name: station_down | no_station | chance.has(lacking.get(name, 0.08)) for name in WEATHER}
    return {name: np.where(gaps, np.nan, record[name]) for name, gaps in lost.items()}
