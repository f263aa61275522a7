"""How simulated sensors get it wrong, and what a site does not record at all."""

import numpy as np

from hortcast.glossary import CLIMATE, QUANTITIES, WEATHER
from hortcast.simulate.chance import Chance, lagged
from hortcast.simulate.greenhouse import Record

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
    record["vent_lee"] = truth["vent_lee"] * chance.scale(0.7, 2.5)
    return {
        name: np.clip(series, QUANTITIES[name].low, QUANTITIES[name].high)
        for name, series in record.items()
        if name not in ("heat", "electricity")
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


def lose(chance: Chance, record: Record) -> Record:
    """The record with NaN for sensors that a site lacks, and for outages."""
    hours = len(record["temp_air"])
    logger_down = chance.spells(hours, chance.has(0.5) * chance.scale(5e-4, 1e-2), chance.scale(1.5, 24))
    station_down = logger_down * chance.has(0.6) | chance.spells(hours, chance.has(0.1) * 0.004, 20)
    no_station, no_controls = chance.has(0.12), chance.has(0.3)
    lacking = {"temp_air": 0.01, "relative_humidity": 0.03, "co2": 0.15, "temp_out": 0.02, "rain": 0.25}
    damaged = {}
    for name, series in record.items():
        if name in CLIMATE:
            own_gaps = chance.spells(hours, chance.has(0.08) * 0.005, 20)
            lost = logger_down | own_gaps | chance.has(lacking[name])
        elif name in WEATHER:
            lost = station_down | no_station | chance.has(lacking.get(name, 0.08))
        else:
            lost = logger_down | no_controls | chance.has(0.3 if name.startswith("setpoint") else 0.15)
        damaged[name] = np.where(lost, np.nan, series)
    return damaged
