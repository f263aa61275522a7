"""Totals: meters that accumulate and reset, and amounts per row, as amounts per hour."""

import math

import numpy as np

from hortcast.messages import Message
from hortcast.quality.grids import HOUR_S, hour_numbers

_RESET = 0.5  # a fall to below this share of the last reading is a restart; a smaller one is a correction
_LEAST_DIAL = 1e4  # the count at which the smallest meters turn over
_FRESH = 900  # seconds for which a reading still tells where a meter stands


def rising_share(values: np.ndarray) -> tuple[float, int]:
    """Of the first changes in a series, the share that a meter could make, and how many there are."""
    known = values[~np.isnan(values)]
    steps = np.diff(known)
    changes = np.flatnonzero(np.abs(steps) > 1e-4 + 1e-9 * np.abs(known[1:]))[:400]
    if not len(changes):
        return 0.0, 0
    rises = steps[changes] > 0
    restarts = ~rises & (known[changes + 1] < _RESET * known[changes])
    # A daily counter restarts after many rises. Amounts per row also drop steeply, but as often as they rise.
    return float(rises.mean() + (restarts.mean() if rises.mean() >= 0.75 else 0)), len(changes)


def increments(values: np.ndarray) -> tuple[np.ndarray, dict[Message, list[int]]]:
    """What a running total gained by each reading (NaN where unknown), and the positions of its faults."""
    gains = np.diff(values, prepend=np.nan)
    if not (gains < 0).any():
        return gains, {}
    faults: dict[str, list[int]] = {}  # by code
    level, largest, before_restart = values[0], 0.0, None
    slip: tuple[float, float] | None = None  # the level and the largest gain before a reading that leapt
    for position, value in enumerate(values[1:].tolist(), start=1):
        gain, cause, leap = value - level, None, None
        dial = 10.0 ** math.ceil(math.log10(max(level, 1)))
        if slip and gain < 0 and value >= slip[0]:
            gain, cause, (_, largest), level = np.nan, "quantities.mistyped_reading", slip, value
        elif gain < 0 and dial >= _LEAST_DIAL and dial + gain <= min(3 * largest, dial / 10):
            gain, cause, level = dial + gain, "quantities.dial_turned_over", value
        elif value < _RESET * level:
            # The new count is all gain, unless it is too large: then the meter was replaced.
            gain, before_restart = (value if 0 <= value <= 3 * largest else np.nan), level
            cause = "quantities.total_restarted" if level > 1e-3 else None
            level = value
        elif gain < 0:
            gain, cause = 0.0, "quantities.total_fell" if gain < -1e-4 else None
        else:
            if gain > 0 and before_restart is not None:
                if value >= before_restart and gain > 3 * largest > 0:
                    gain = value - before_restart  # it had only dropped out
                before_restart = None
            leap = (level, largest) if gain > 3 * largest > 0 else None
            level, largest = value, max(largest, gain)
        gains[position], slip = gain, leap
        if cause:
            faults.setdefault(cause, []).append(position)
    return gains, {Message(code): positions for code, positions in faults.items()}


def hourly_gains(
    seconds: np.ndarray, gains: np.ndarray, steps: np.ndarray, held_until: int | None, phase: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each hour's start and what a meter gained in it; NaN unless it was read near both ends of the hour.

    Args:
        held_until: For a meter that is logged only when it moves, the end of the log.
    """
    first, end = seconds[0] - phase, (held_until or seconds[-1]) - phase
    edges = np.arange(-(-first // HOUR_S), end // HOUR_S + 1) * HOUR_S + phase
    last = np.searchsorted(seconds, edges, "right") - 1
    keeps = np.inf if held_until else np.maximum(0.99 * np.minimum(steps[last], HOUR_S), _FRESH)
    fresh = edges - seconds[last] <= keeps
    unknown = np.cumsum(np.isnan(gains))[last]
    sound = fresh[:-1] & fresh[1:] & (np.diff(unknown) == 0)
    return edges[:-1], np.where(sound, np.diff(np.nancumsum(gains)[last]), np.nan)


def hourly_sums(
    seconds: np.ndarray, amounts: np.ndarray, steps: np.ndarray | None, phase: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each hour's start and the sum of its amounts.

    Args:
        steps: The period that each amount covers, for a log with a steady beat. An hour of which three
            quarters is covered is then scaled to the whole, and one with less is unknown.
    """
    hours, hour = np.unique(hour_numbers(seconds, phase), return_inverse=True)
    totals = np.bincount(hour, amounts, len(hours))
    if steps is not None:
        covered = np.bincount(hour, steps, len(hours)) / HOUR_S
        totals = np.where(covered >= 0.74, totals / np.where(np.abs(covered - 1) < 0.02, 1, covered), np.nan)
    return hours * HOUR_S + phase, totals
