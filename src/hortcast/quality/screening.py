"""Dropping readings that cannot be true. A reading's fate depends on earlier readings only."""

import numpy as np
import pandas as pd

from hortcast.glossary import QUANTITIES, Quantity
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, HOUR_S
from hortcast.quality.log import ReadingLog

_SPIKE_LENGTH = 3  # readings; a jump that outlasts them is a real change of level
_SPIKE_MEMORY = _SPIKE_LENGTH + 1  # so that the return from a spike is near one of them, and no spike itself
_SPIKE_GAPS = np.array([0.1, 0.25, 1.5, 2.5]) * HOUR_S  # since the last reading; each has its own limit
_STUCK_HOURS = 6
_STUCK_HOURS_COARSE = 16  # a sensor of coarse steps may rest on one for a whole night
_STUCK_HOURS_WHOLE_DEGREES = 48  # and a heated house may stay within one degree through a dull day
_COARSE = {"°C": 0.25, "%": 0.8, "ppm": 25}  # steps larger than these
_STUCK_READINGS = 6
_UNMOVED = 1e-5  # a step that is only rounding
_SATURATED = 95.0  # % humidity, where a sensor may rest for as long as fog or a wet night lasts
_SATURATED_HOURS = 72
_CO2_FLOOR = 400  # ppm, the least that many sensors show
_MELTING = 0.5  # °C from zero, where melting snow holds a sensor still
_MELTING_HOURS = 720
_THAWING = 5  # °C from zero that the reading before may be; a dead sensor drops to zero from further
PINNED = 99.0  # % humidity: the top of a sensor's scale, which is what a wet or shorted one shows
# °C by which air may warm and stay saturated. Real tunnels do so by up to 5.6 on cold mornings, but never above 21 °C.
_WARMING, _WARMING_WHEN_WARM, _WARM = 7.0, 3.0, 25.0
_LEAP, _WARMING_IN_A_LEAP = 5.0, 2.0  # points and °C in an hour: air reaches saturation by cooling

_NINES = (99.9, 99.99, 999, 999.9, 999.99, 6999, 7999, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999)
_SHORT_LIMITS = (32767, 65535, -32767, -32768, -3276.7, -3276.8, -327.67, -327.68)  # of 16 bits
# The limits of 32 and 64 bits, of either sign: with a logger's decimals, or as a spreadsheet rounds them.
_LONG_LIMITS = [
    sign * limit
    for bits in (31, 32, 63, 64)
    for limit in (
        *(2**bits / 10**decimals for decimals in range(4)),
        *(float(f"{2**bits:.{figures}g}") for figures in (3, 4, 5)),
    )
    for sign in (-1, 1)
]
_ERROR_CODES = np.sort([*np.negative(_NINES), *_SHORT_LIMITS, *_LONG_LIMITS])
_SIX_FIGURES = 2.5e-6  # of a code: how far it moves when written as -2.14748e9, or held in single precision
_FLOAT_LIMIT = 1e30  # above any measurement, and below 9.9e37, 3.4e38 and their like


def error_codes(values: np.ndarray) -> np.ndarray:
    """Which values are what loggers write in place of a reading that failed."""
    coded = (values < -99) | (values >= _SHORT_LIMITS[0])
    suspects = np.clip(values[coded].astype(float), -_FLOAT_LIMIT, _FLOAT_LIMIT)
    nearest = _ERROR_CODES[np.searchsorted((_ERROR_CODES[1:] + _ERROR_CODES[:-1]) / 2, suspects)]
    coded[coded] = np.isclose(suspects, nearest, rtol=_SIX_FIGURES) | (np.abs(suspects) == _FLOAT_LIMIT)
    return coded


def screen(name: str, seconds: np.ndarray, values: np.ndarray, log: ReadingLog) -> np.ndarray:
    """The readings of one sensor, with NaN for those out of range, spiking or stuck.

    Args:
        name: The glossary name; any other column only loses its error codes.
        seconds: The time of each reading, ascending.
    """
    values = within_range(name, values, log)
    quantity = QUANTITIES.get(name)
    if quantity is None or quantity.jump is None:
        return values
    if quantity.unit == "%" and (dead := values == 0).any():  # no air is without water
        values = np.where(dead, np.nan, values)
        log.flag(name, Message("quality.dead_sensor"), np.count_nonzero(dead))
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) < 2:
        return values
    faults = {Message("quality.stuck_sensor"): rows[_stuck(quantity, seconds[rows], values[rows])]}
    spikes = []
    for _ in range(_SPIKE_LENGTH):
        found = _spikes(quantity, quantity.jump, seconds[rows], values[rows])
        found = found[~_as_yesterday(rows[found], seconds, values, quantity.jump / 3)]
        spikes.append(rows[found])
        if not len(found):
            break
        rows = np.delete(rows, found)
    faults[Message("quality.spike")] = np.concatenate(spikes)
    for cause, faulty in faults.items():
        if len(faulty):
            values = values.copy()
            values[faulty] = np.nan
            log.flag(name, cause, len(faulty))
    return values


def within_range(name: str, values: np.ndarray, log: ReadingLog) -> np.ndarray:
    """The values with NaN outside the plausible range, and a sensor's small overshoot set to the bound."""
    quantity = QUANTITIES.get(name)
    if quantity is None:
        coded = error_codes(values)
        log.flag(name, Message("quality.out_of_range"), np.count_nonzero(coded))
        return np.where(coded, np.nan, values) if coded.any() else values
    low, high, slack = quantity.low, quantity.high, quantity.slack
    beyond = (values < low) | (values > high)
    if not beyond.any():
        return values
    bounded = np.clip(values, low, high)
    excess = np.abs(values - bounded)
    bounded[excess > slack] = np.nan
    log.flag(name, Message("quality.out_of_range"), np.count_nonzero(excess > slack))
    log.flag(name, Message("quality.set_to_bound"), np.count_nonzero((excess > 0.001) & (excess <= slack)))
    return bounded


def without_false_saturation(grid: pd.DataFrame, log: ReadingLog) -> pd.DataFrame:
    """Readings on a grid, less a humidity that stays at the top of its scale while the air warms.

    Warming air dries, so that sensor has failed. It is not believed again until its reading moves.
    """
    if not {"temp_air", "relative_humidity"} <= set(grid) or not grid["relative_humidity"].max() >= PINNED:
        return grid
    humidity, air = grid["relative_humidity"].dropna(), grid["temp_air"]
    hour_before = grid[["temp_air", "relative_humidity"]].shift(freq="h").reindex(humidity.index)
    air, run = air[humidity.index], (humidity.diff().abs() > _UNMOVED).cumsum()
    warming = air - np.fmin(air, hour_before["temp_air"]).groupby(run).cummin()
    leapt = (humidity - hour_before["relative_humidity"] > _LEAP) & (warming > _WARMING_IN_A_LEAP)
    disproved = leapt | (warming > np.where(air > _WARM, _WARMING_WHEN_WARM, _WARMING))
    false = (humidity >= PINNED) & disproved.groupby(run).cummax()
    log.flag("relative_humidity", Message("quality.false_saturation"), false.sum())
    return grid.assign(relative_humidity=humidity.mask(false)) if false.any() else grid


def _spikes(quantity: Quantity, jump: float, seconds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The positions of readings that are far from each of the last few."""
    # Fog and CO₂ can be let in within minutes, but air takes longer to warm or cool.
    limits = jump * np.array([0.5 if quantity.unit == "°C" else 0.7, 0.7, 1, 1.5, np.inf])
    rows = np.flatnonzero(np.abs(np.diff(values)) > limits[0]) + 1
    if not len(rows):
        return rows
    limit = limits[np.searchsorted(_SPIKE_GAPS, seconds[rows] - seconds[rows - 1])]
    recent = values[np.maximum(rows[:, None] - np.arange(1, _SPIKE_MEMORY + 1), 0)]
    # With one reading before it, either of the two may be the false one.
    return rows[(np.abs(recent - values[rows, None]).min(axis=1) > limit) & (rows > 1)]


def _as_yesterday(rows: np.ndarray, seconds: np.ndarray, values: np.ndarray, within: float) -> np.ndarray:
    """Whether readings are like those of a day before, as when the sun reaches a closed tunnel."""
    then = np.searchsorted(seconds, seconds[rows] - DAY_S)
    return (seconds[rows] - seconds[then] >= 23 * HOUR_S) & (np.abs(values[rows] - values[then]) < within)


def _stuck(quantity: Quantity, seconds: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The positions of readings that have not moved for longer than a working sensor rests."""
    steps = np.abs(np.diff(values, prepend=np.inf))
    moved = steps > _UNMOVED
    if len(values) - np.count_nonzero(moved) < _STUCK_READINGS:
        return np.array([], int)
    position = np.arange(len(values))
    start = np.maximum.accumulate(np.where(moved, position, 0))
    resolution = np.minimum.accumulate(np.where(moved, steps, np.inf))
    hours = np.where(resolution > _COARSE[quantity.unit], _STUCK_HOURS_COARSE, _STUCK_HOURS)
    if quantity.unit == "%":
        hours = np.where(values >= _SATURATED, _SATURATED_HOURS, hours)
    if quantity.unit == "ppm":
        hours = np.where(values == _CO2_FLOOR, _SATURATED_HOURS, hours)
    if quantity.unit == "°C":
        hours = np.where(np.isclose(resolution, 1), _STUCK_HOURS_WHOLE_DEGREES, hours)
        is_melting = (np.abs(values) < _MELTING) & (np.abs(values[np.maximum(start - 1, 0)]) < _THAWING)
        hours = np.where(is_melting, _MELTING_HOURS, hours)
    return np.flatnonzero(
        (seconds - seconds[start] >= hours * HOUR_S) & (position - start >= _STUCK_READINGS)
    )
