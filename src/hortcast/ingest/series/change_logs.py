"""Logs that record a value only when it changes, as means over five minutes."""

import numpy as np

from hortcast.glossary import QUANTITIES
from hortcast.periods import DAY_HOURS
from hortcast.quality.grids import FINE_S, HOUR_S

_SILENCE = 2 * HOUR_S  # with nothing at all logged for longer, the logger is taken to be down
_REST = 6 * HOUR_S  # a measurement that rests for longer is taken to be lost
_REST_AT_ZERO = DAY_HOURS * HOUR_S  # as sunlight does all night


def held(
    name: str, seconds: np.ndarray, values: np.ndarray, heard: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The start of each five minutes and the time-weighted mean, with each value held until the next.

    Args:
        heard: The times at which anything in the same log was recorded.
    """
    marks = np.arange(seconds[0] // FINE_S, max(heard[-1], seconds[-1]) // FINE_S + 2) * FINE_S
    cuts = np.union1d(seconds, marks[1:])
    starts, lengths = cuts[:-1], np.diff(cuts)
    last = np.searchsorted(seconds, starts, "right") - 1
    level, age = values[last], starts - seconds[last]
    valid = ~np.isnan(level)
    if not (name in QUANTITIES and QUANTITIES[name].role in ("control", "setpoint")):
        silence = starts - heard[np.searchsorted(heard, starts, "right") - 1]
        valid &= np.where(level == 0, age < _REST_AT_ZERO, (age < _REST) & (silence < _SILENCE))
    slot = (starts[valid] - marks[0]) // FINE_S
    weight = np.bincount(slot, lengths[valid], len(marks) - 1)
    total = np.bincount(slot, (level * lengths)[valid], len(marks) - 1)
    return marks[:-1], total / np.where(weight > 0, weight, np.nan)
