"""Made-up daily patterns that obey no physics.

Real houses do things that the simulator does not. Mixing such series into pretraining keeps the network
learning from each window, where it would otherwise trust its picture of a greenhouse too far.
"""

import numpy as np

from hortcast.glossary import QUANTITIES
from hortcast.periods import DAY_HOURS
from hortcast.simulate.chance import Chance, lagged
from hortcast.simulate.inside import Record

_REGIMES = 6
# The range of a pattern's spread, and the setpoints that go with each variable.
_VARIABLES = {
    "temp_air": (0.8, 4.5, ("setpoint_heating", "setpoint_vent")),
    "relative_humidity": (2, 11, ()),
    "co2": (25, 220, ("setpoint_co2",)),
}


def with_patterns(chance: Chance, record: Record, share: float) -> Record:
    """The record with ``share`` of its climate series partly or wholly replaced by patterns."""
    mixed, hours = dict(record), len(record["temp_air"])
    together = chance.events(hours, chance.scale(0.005, 0.1) / DAY_HOURS), _noise(chance, hours)
    for name, (least, most, setpoints) in _VARIABLES.items():
        intended, reached = _pattern(chance, record, *together)
        weight = chance.has(share) * np.minimum(chance.uniform(0.3, 1.5), 1)
        level = record[name].mean(axis=0)
        headroom = np.minimum(
            level - (300 if name == "co2" else QUANTITIES[name].low), QUANTITIES[name].high - level
        )
        spread = np.minimum(chance.scale(least, most), np.abs(headroom) / 2 + least / 2) / (
            reached.std(axis=0) + 1e-3
        )
        for column, pattern in ((name, reached), *((setpoint, intended) for setpoint in setpoints)):
            own = record[column] - record[column].mean(axis=0)
            mixed[column] = record[column] + weight * (spread * (pattern - reached.mean(axis=0)) - own)
    return mixed


def with_oddities(chance: Chance, record: Record, share: float) -> Record:
    """The record with a faint pattern added to ``share`` of its climate series, which keep their physics."""
    mixed, hours = dict(record), len(record["temp_air"])
    together = chance.events(hours, chance.scale(0.005, 0.1) / DAY_HOURS), _noise(chance, hours)
    for name, (least, _, _) in _VARIABLES.items():
        pattern = _pattern(chance, record, *together)[1]
        size = chance.has(share) * least * chance.scale(0.15, 1.3) / (pattern.std(axis=0) + 1e-3)
        mixed[name] = np.clip(
            record[name] + size * (pattern - pattern.mean(axis=0)), *QUANTITIES[name].bounds
        )
    return mixed


def _pattern(
    chance: Chance, record: Record, changes: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A schedule, and what comes of it with weather, noise, limits and inertia."""
    hours = len(changes)
    changes = (changes & chance.has(0.7)) | chance.events(hours, chance.scale(0.003, 0.08) / DAY_HOURS)
    schedule = _schedule(chance, np.minimum(np.cumsum(changes, axis=0), _REGIMES - 1))
    response = np.zeros_like(schedule)
    for name in ("temp_out", "relative_humidity_out", "radiation", "wind_speed"):
        series = lagged(record[name], chance.scale(0.2, 5))
        standard = (series - series.mean(axis=0)) / (series.std(axis=0) + 1e-3)
        bent = np.clip(standard, chance.uniform(-4, 0.5), chance.uniform(1, 5))
        response += chance.has(0.55) * chance.uniform(-1, 1) * bent * _by_hour(chance, hours)
    noise = _noise(chance, hours) + chance.uniform(-1, 1) * shared
    noise *= _by_hour(chance, hours) * np.exp(
        chance.uniform(0, 0.7) * chance.wander(hours, chance.scale(6, 150))
    )
    upset = chance.scale(0.08, 0.9) * response + chance.scale(0.04, 0.6) * noise
    # A controller holds its setpoint against some of what pushes it, often in one direction only.
    resisted = np.clip(
        upset, -chance.scale(0.05, 2) * chance.has(0.35), chance.scale(0.05, 2) * chance.has(0.35)
    )
    quick = chance.scale(0.005, 0.15) * innovations(chance, hours)
    quick -= chance.uniform(0, 1) * np.roll(lagged(quick, 1), 1, axis=0)  # a controller overcorrects
    pushed = schedule + upset - chance.uniform(0.8, 1) * resisted
    return schedule, lagged(pushed, chance.scale(0.2, 1.5)) + quick


def _schedule(chance: Chance, regime: np.ndarray) -> np.ndarray:
    """A daily shape for each regime, which may resemble the one before, with timing that slips from day to day."""
    hours, houses = regime.shape
    smoothness, steepness, size = chance.uniform(0.8, 2), chance.scale(0.4, 6), chance.scale(0.15, 1.5)
    size = size * chance.has(0.88)
    harmonics = np.arange(1, 7, dtype=np.float32)
    angles = np.arange(DAY_HOURS, dtype=np.float32)[:, None] * harmonics * (np.pi / 12)
    waves, fading = np.hstack([np.sin(angles), np.cos(angles)]), np.tile(harmonics, 2)[:, None] ** -smoothness
    latent, level, shapes = waves @ (fading * chance.normal(12)), np.zeros(houses, np.float32), []
    for _ in range(_REGIMES):
        shapes.append(
            level + size * np.tanh(steepness * (latent + chance.uniform(-0.1, 0.1))) / np.tanh(steepness)
        )
        novelty = chance.scale(0.1, 1) * chance.has(0.7)
        latent = np.sqrt(1 - novelty**2) * latent + novelty * (waves @ (fading * chance.normal(12)))
        level = 0.7 * level + chance.scale(0.15, 1.5) * chance.normal(1)[0]
        size = size * np.exp(0.45 * chance.normal(1)[0])
    slip = chance.has(0.5) * chance.scale(0.15, 1.2) * chance.wander(hours, chance.scale(10, 200))
    clock = np.arange(hours, dtype=np.float32)[:, None] + slip
    hour = np.floor(clock)
    before, after = (
        np.stack(shapes)[regime, (hour.astype(int) + step) % DAY_HOURS, np.arange(houses)] for step in (0, 1)
    )
    return before + (clock - hour) * (after - before)


def _noise(chance: Chance, hours: int) -> np.ndarray:
    """Noise of about unit size that lingers for anything from an hour to days."""
    memory = chance.scale(0.7, 40)
    return lagged(innovations(chance, hours), memory) * np.sqrt(2 * memory)


def innovations(chance: Chance, hours: int) -> np.ndarray:
    """White noise, from normal to spiky and lopsided."""
    tails = chance.uniform(0, 1.1)
    noise = chance.normal(hours) * np.exp(tails * chance.normal(hours) - tails**2 / 2)
    noise += chance.uniform(-0.6, 0.6) * np.abs(noise)
    noise[0] = 0
    return noise - noise.mean(axis=0)


def _by_hour(chance: Chance, hours: int) -> np.ndarray:
    """A positive factor that repeats each day."""
    return np.tile(np.exp(chance.uniform(0, 0.8) * chance.wander(DAY_HOURS, 6)), (hours // DAY_HOURS, 1))
