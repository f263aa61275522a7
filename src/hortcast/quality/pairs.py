"""Which of two probes has jumped, when there is no third to ask. Each gives a mask that may blame neither."""

import numpy as np

_LEAST_DAYS = 3
_CLEAR = 1.5  # times the most that an hour has lately left its usual course by
_ABRUPT = 0.5  # of the jump, which one reading must bring
_STILL = 0.4  # of the jump, by which the other probe may move


def by_readings(readings: np.ndarray, gap: float) -> np.ndarray:
    """From readings (probe, step) that are minutes apart, in which the air itself moves little: the one that leapt."""
    steps = np.diff(readings[:, ~np.isnan(readings).any(axis=0)])
    if not steps.size:
        return np.zeros(2, bool)
    leap = steps[:, np.abs(steps[0] - steps[1]).argmax()]
    size = abs(leap[0] - leap[1])
    return (np.abs(leap[::-1]) < _STILL * size) & (size > _ABRUPT * gap)


def by_course(before: np.ndarray, now: np.ndarray, changes: np.ndarray, least: float) -> np.ndarray:
    """From two hours' means, and the house's ``changes`` in that hour of the last days: the one that left them."""
    changes = changes[~np.isnan(changes)]
    if not np.ptp(before) <= np.ptp(now) / 2 or len(changes) < _LEAST_DAYS:
        return np.zeros(2, bool)
    misses = np.abs(now - before.mean() - np.median(changes))
    unsure = np.abs(changes - np.median(changes)).max() + least
    return (misses > _CLEAR * unsure) & (misses.min() < unsure)


def is_belied(departures: np.ndarray, blamed: np.ndarray) -> bool:
    """Whether the ``blamed`` one's departure from the usual day has since been far the smaller."""
    return bool(np.abs(departures[blamed]).sum() < _STILL * np.abs(departures[~blamed]).sum())
