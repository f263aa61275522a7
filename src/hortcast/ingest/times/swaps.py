"""Dates whose day and month change places partway, as when a spreadsheet converts only the days up to 12."""

from itertools import pairwise

import numpy as np

_UNREMARKABLE_STEP = 20  # days; a swap moves a date by 27 or more
_UNEVEN = 1.5  # how far the steps of one beat differ, as three days and four do


def unswapped(as_read: np.ndarray, swapped: np.ndarray, runs_on: np.ndarray) -> np.ndarray:
    """For each date, the one of its two readings that puts all in order; ``as_read`` unless that is beyond doubt.

    Args:
        as_read: Days since 1970 of each distinct date, in the order of first appearance; NaN if impossible.
        swapped: The same with day and month exchanged.
        runs_on: For each date, whether the readings ran on into it through midnight.
    """
    dated = np.flatnonzero(~np.isnan(np.fmin(as_read, swapped)))
    if _fill_one_period(as_read[dated], swapped[dated]):
        return np.where(np.isnan(swapped), as_read, swapped)
    steps = np.diff(as_read[dated])
    if (np.abs(steps) <= _UNREMARKABLE_STEP).all():
        return as_read
    path = _shortest_path(np.column_stack([as_read[dated], swapped[dated]]))
    new_steps = np.diff(path)
    if not _in_order(new_steps):
        return as_read
    # In order either way, only readings that run on through midnight show that the next day is meant.
    jumps = runs_on[dated][1:] & (np.abs(steps) > _UNREMARKABLE_STEP) & (np.abs(new_steps) == 1)
    is_proven = jumps.sum() > 1 if _in_order(steps) else True
    if not is_proven or np.abs(new_steps).sum() >= np.abs(steps).sum() / 2:
        return as_read
    mended = as_read.copy()
    mended[dated] = path
    return mended


def _fill_one_period(as_read: np.ndarray, swapped: np.ndarray) -> bool:
    """Whether dates lie strewn over the months, and once exchanged join the days after the 12th, at their beat.

    This holds in any order of the rows, as when they were sorted by the wrong dates.
    """
    is_certain = np.isnan(swapped)
    exchanged = np.where(is_certain, as_read, swapped)
    beat, moved, before, after = (
        np.diff(np.unique(days)) for days in (as_read[is_certain], swapped[~is_certain], as_read, exchanged)
    )
    gaps_closed = np.count_nonzero(before > _UNREMARKABLE_STEP) - np.count_nonzero(after > _UNREMARKABLE_STEP)
    if gaps_closed < 2 or not (len(beat) and len(moved)):
        return False
    return bool(after.sum() < before.sum() and 1 / _UNEVEN <= np.median(moved) / np.median(beat) <= _UNEVEN)


def _in_order(steps: np.ndarray) -> bool:
    return bool((steps >= 0).all() or (steps <= 0).all())


def _shortest_path(choices: np.ndarray) -> np.ndarray:
    """One of each row's two days, such that the steps between them add up to the least (Viterbi's algorithm)."""
    cost, came_from = np.where(np.isnan(choices[0]), np.inf, 0), []
    for before, after in pairwise(choices):
        totals = np.nan_to_num(cost[:, None] + np.abs(after - before[:, None]), nan=np.inf, posinf=np.inf)
        came_from.append(totals.argmin(axis=0))
        cost = totals.min(axis=0)
    picked = [int(cost.argmin())]
    for back in reversed(came_from):
        picked.append(int(back[picked[-1]]))
    return choices[np.arange(len(choices)), picked[::-1]]
