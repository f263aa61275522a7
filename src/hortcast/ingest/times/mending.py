"""Mending a column of times: their direction, jitter, strays and mistyped years."""

import numpy as np
import pandas as pd

from hortcast.quality.grids import DAY_S, FINE_S

_STRAY_GAP = 366 * DAY_S
_SEASON_GAP = 180  # days
_PICK_GAP = 45  # days


def oldest_first(rows: np.ndarray, wall: np.ndarray) -> np.ndarray:
    """The rows in the order in which they were logged."""
    return rows[::-1] if np.sign(np.diff(wall[rows])).sum() < 0 else rows


def usual_step(seconds: np.ndarray) -> float | None:
    """The median time between the first thousand readings."""
    steps = np.diff(np.unique(seconds[:1000]))
    return float(np.median(steps)) if len(steps) else None


def snapped(wall: np.ndarray) -> np.ndarray:
    """Times on the five-minute marks, if they only jitter about them, as with 0:04 for 0:05.

    A logger that keeps its own beat just short of the marks never reaches one, and is left alone.
    """
    error = (wall + FINE_S // 2) % FINE_S - FINE_S // 2
    near = np.abs(error) <= 60
    jitters = error.any() and near.mean() >= 0.95 and np.mean(error >= 0) >= 0.002
    if not jitters or (usual_step(wall) or 0) < 0.8 * FINE_S:
        return wall
    return np.where(near, wall - error, wall)


def strays(seconds: np.ndarray) -> np.ndarray:
    """Which times lie over a year from the rest and are too few to be a record, like those of an unset clock."""
    stray = np.zeros(len(seconds), bool)
    if np.ptp(seconds) > _STRAY_GAP:
        order = np.argsort(seconds, kind="stable")
        clusters = np.split(order, np.flatnonzero(np.diff(seconds[order]) > _STRAY_GAP) + 1)
        few, longest = max(2, 0.02 * len(seconds)), max(map(len, clusters))
        for cluster in clusters:
            stray[cluster] = len(cluster) <= few and 2 * len(cluster) < longest
    return stray


def with_years_mended(days: np.ndarray) -> np.ndarray:
    """The dates of a typed log, where a few that are whole years out of line are moved between their neighbours."""
    runs = np.split(np.arange(len(days)), np.flatnonzero(np.abs(np.diff(days)) > _SEASON_GAP) + 1)
    main = max(range(len(runs)), key=lambda run: len(np.unique(days[runs[run]])))
    mended = days.copy()
    if len(np.unique(days)) < 4:
        return mended
    for number in [*range(main + 1, len(runs)), *range(main - 1, -1, -1)]:
        run, forward = runs[number], 1 if number > main else -1
        edge, neighbour = (run[0], run[0] - 1) if number > main else (run[-1], run[-1] + 1)
        years = round((mended[neighbour] - days[edge]) / 365.25)
        # A longer run is a season of its own, unless it goes back in time.
        if years and (len(np.unique(days[run])) <= min(3, len(runs[main]) - 1) or years * forward > 0):
            dates = pd.to_datetime(days[run], unit="D") + pd.DateOffset(years=years)
            moved = dates.to_numpy().astype("datetime64[D]").astype(np.int64)
            if -3 <= forward * (moved[0 if number > main else -1] - mended[neighbour]) <= _PICK_GAP:
                mended[run] = moved
    return mended
