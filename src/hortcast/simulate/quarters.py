"""Simulated greenhouses by the quarter-hour: passing clouds, settings that switch, and loops that hunt."""

from dataclasses import replace

import numpy as np

from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.periods import DAY_QUARTERS, HOUR_QUARTERS
from hortcast.simulate.chance import Chance, lagged
from hortcast.simulate.greenhouse import integrate
from hortcast.simulate.inside import Record
from hortcast.simulate.patterns import innovations
from hortcast.simulate.season import Season

_WITHIN_HOUR = (np.arange(HOUR_QUARTERS, dtype=np.float32)[:, None] + 0.5) / HOUR_QUARTERS
# A typical size of what happens to each variable within the hour, in its unit.
_RIPPLE = {"temp_air": 0.12, "relative_humidity": 0.7, "co2": 9.0}
_ACTUATORS = {"vent_lee": 3.0, "pipe_rail": 2.0}  # which hunt along, and how far
_HALF_SUN = 150  # W/m²


def integrate_quarters(chance: Chance, season: Season) -> Record:
    """Arrays (quarter, house) by glossary name, from a season that is laid out by the hour."""
    weather, late = season.weather, chance.rng.integers(HOUR_QUARTERS, size=chance.houses)
    ramps = chance.has(0.5) * chance.scale(0.3, 2.5) + 0.01  # quarters that a setpoint takes to follow
    odd = odd_hours(chance, HOUR_QUARTERS * len(weather.temp_out))
    plan = {
        name: delayed(switched(hours), late * chance.has(0.6) + odd * chance.has(0.5))
        for name, hours in vars(season.plan).items()
    }
    plan |= {name: lagged(plan[name], ramps) for name in ("heating", "venting")}
    sky = {name: smooth(hours) for name, hours in vars(weather).items() if name != "day_length"}
    count, clear = len(sky["radiation"]), sky["clearness"]
    broken = 4 * clear * (1 - clear) * np.exp(0.5 * chance.wander(count, 24)) * chance.uniform(0.1, 0.35)
    sky["radiation"] = sky["radiation"] * np.exp(
        broken * chance.wander(count, chance.scale(0.7, 3)).clip(-2.5, 1.5)
    )
    sky["wind_speed"] = sky["wind_speed"] * np.exp(chance.uniform(0.05, 0.2) * chance.wander(count, 1.2))
    sky["temp_out"] = sky["temp_out"] + chance.scale(0.05, 0.3) * chance.wander(count, 3)
    upsets = {name: smooth(hours) for name, hours in vars(season.upsets).items()}
    finer = replace(
        season,
        houses=replace(season.houses, leaf_growth=season.houses.leaf_growth / HOUR_QUARTERS),
        weather=replace(weather, **sky),
        plan=replace(season.plan, **plan),
        upsets=replace(season.upsets, **upsets | {"tracking": chance.uniform(0.2, 1) * upsets["tracking"]}),
    )
    with np.errstate(all="ignore"):
        record = integrate(finer, 1, rows_per_hour=HOUR_QUARTERS)
    # About one house in two thousand is too light for steps of this length. Another takes its place.
    is_sound = np.isfinite(record["relative_humidity"]).all(axis=0)
    houses = np.where(is_sound, np.arange(chance.houses), is_sound.argmax())
    return {name: series[:, houses] for name, series in record.items()}


def with_ripples(chance: Chance, record: Record) -> Record:
    """The quarter-hours with what the balances leave out: overshoot, hunting, daily habits, spikes and noise."""
    count, rippled = len(record["temp_air"]), dict(record)
    hunting, restless = _hunting(chance, count), _restlessness(chance, record)
    habit = _habit(chance, count)
    for name, size in _RIPPLE.items():
        series = lagged(record[name], chance.scale(0.2, 1.5))
        series += (
            chance.has(0.5) * chance.uniform(0, 1.2) * lagged(series - lagged(series, chance.scale(1, 6)), 1)
        )
        own = np.where(chance.has(0.3 if name == "co2" else 0.6), restless, _restlessness(chance, record))
        memory = chance.scale(0.3, 8)
        ripple = chance.scale(0.1, 2.5) * lagged(innovations(chance, count), memory) * np.sqrt(1 + memory)
        ripple += chance.has(0.6) * chance.uniform(-2, 2) * hunting + chance.scale(0.05, 1.5) * _hunting(
            chance, count
        )
        habits = chance.has(0.6) * chance.uniform(-4, 4) * habit + chance.scale(0.3, 7) * _habit(
            chance, count
        )
        noise = chance.scale(0.03, 0.6) * chance.normal(count)
        series += size * chance.scale(0.25, 1.5) * (own * ripple + habits + noise)
        rippled[name] = np.clip(series, *QUANTITIES[name].bounds)
    for name, size in _ACTUATORS.items():
        ahead = chance.uniform(-1, 1) * hunting + chance.uniform(-1, 1) * np.roll(hunting, -1, axis=0)
        rippled[name] = np.maximum(record[name] + size * (record[name] > 1) * restless * ahead, 0)
    return rippled


def last_minutes(chance: Chance, record: Record) -> Record:
    """Each quarter's last reading less its mean, where a house logs more finely; it leans toward the next quarter."""
    logs, leans = chance.has(0.6), {}
    for name in CLIMATE:
        series = record[name]
        step = np.roll(series, -1, axis=0) - series
        lean = chance.uniform(0.15, 0.3) * step + chance.uniform(0.1, 0.2) * np.roll(step, 1, axis=0)
        blur = chance.scale(0.1, 0.5) * lagged(np.abs(step), 8) * chance.normal(len(series))
        leans[name] = np.where(logs, lean + blur, np.nan)
    return leans


def odd_hours(chance: Chance, count: int) -> np.ndarray:
    """The quarters by which a schedule runs late or early, where a grower or a program moves it from day to day."""
    days = count // DAY_QUARTERS + 1
    moves = (
        chance.has(0.5)
        * chance.events(days, chance.scale(0.05, 0.6))
        * chance.scale(2, 16)
        * chance.normal(days)
    )
    shifts = lagged(moves, chance.scale(0.2, 5)) * 2
    turns = chance.rng.integers(DAY_QUARTERS, size=chance.houses)
    return delayed(np.rint(shifts).astype(int).repeat(DAY_QUARTERS, axis=0), turns)[:count]


def smooth(hours: np.ndarray) -> np.ndarray:
    """Quarters on straight lines between the middles of the hours."""
    before, after = np.r_[hours[:1], hours[:-1]][:, None], np.r_[hours[1:], hours[-1:]][:, None]
    now, away = hours[:, None], _WITHIN_HOUR - 0.5
    quarters = now + np.abs(away) * (np.where(away < 0, before, after) - now)
    return quarters.reshape(-1, hours.shape[1]).astype(np.float32)


def switched(hours: np.ndarray) -> np.ndarray:
    """Quarters with the hours' means. An hour that lies between its neighbours switches from one to the other."""
    hours = hours.astype(np.float32)
    before, after = np.r_[hours[:1], hours[:-1]][:, None], np.r_[hours[1:], hours[-1:]][:, None]
    now = hours[:, None]
    between = (now - before) * (after - now) > 0
    share = (now - before) / np.where(between, after - before, 1)
    reached = np.clip(HOUR_QUARTERS * (share + _WITHIN_HOUR - 1) + 0.5, 0, 1)
    return np.where(between, before + (after - before) * reached, now).reshape(-1, hours.shape[1])


def delayed(series: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Each house's series, later by its own number of steps, or by one for each time."""
    rows = np.clip(np.arange(len(series))[:, None] - steps, 0, len(series) - 1)
    return np.take_along_axis(series, rows, axis=0)


def _hunting(chance: Chance, count: int) -> np.ndarray:
    """A damped swing of unit size, with a period from half an hour to four hours."""
    turn = chance.uniform(0.4, 0.93) * np.exp(2j * np.pi / chance.scale(2, 16)).astype(np.complex64)
    swing = innovations(chance, count).astype(np.complex64)
    for step in range(1, count):
        swing[step] += turn * swing[step - 1]
    return swing.real / swing.real.std(axis=0)


def _restlessness(chance: Chance, record: Record) -> np.ndarray:
    """A factor near 1 on the ripples, which follows the sun, the vents, the heating and moods of its own."""
    count = len(record["temp_air"])
    causes = (
        (record["radiation"] / (record["radiation"] + _HALF_SUN), 2.0),
        (np.tanh(record["vent_lee"] / 5), 1.5),
        (record["pipe_rail"] > 1, 0.8),
        (record["lamps"] / 100, 0.8),
    )
    level = sum(chance.has(0.7) * chance.uniform(-0.2, 1) * most * cause for cause, most in causes)
    level = level + chance.uniform(0.1, 0.7) * chance.wander(count, chance.scale(6, 400))
    return np.exp(np.minimum(level - level.mean(axis=0), 1.8)).astype(np.float32)


def _habit(chance: Chance, count: int) -> np.ndarray:
    """Bumps that come back each day, as from a screen that opens: they slip in time, vary in size and may end."""

    def one_day() -> np.ndarray:
        bumps = chance.events(DAY_QUARTERS, chance.scale(0.01, 0.15)) * chance.normal(DAY_QUARTERS)
        memory = chance.scale(0.5, 3)
        bumps = lagged(lagged(np.tile(bumps, (2, 1)), memory), memory / 2)[DAY_QUARTERS:] * (1 + memory)
        return np.tile(bumps, (count // DAY_QUARTERS, 1))

    has_changed = np.cumsum(chance.events(count, chance.scale(0.01, 0.2) / DAY_QUARTERS), axis=0) % 2 == 1
    slip = chance.has(0.6) * chance.scale(0.3, 3) * chance.wander(count, chance.scale(100, 3000))
    size = np.exp(chance.uniform(0, 0.7) * chance.wander(count, 60))
    return size * delayed(np.where(has_changed, one_day(), one_day()), np.rint(slip).astype(int))
