"""The rows that a person must enter for a plan, and what that trouble counts for."""

import numpy as np

from hortcast.periods import DAY_HOURS

# A row costs this share of what it takes to open a setting at all.
ROW = 0.4
MOST_ROWS = 4  # for one setting in a day


def starts_of(levels: np.ndarray) -> np.ndarray:
    """Whether each hour (the last axis) is the first with its level."""
    return np.diff(levels, axis=-1, prepend=np.nan) != 0


def rows_in(levels: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """How many stretches of one level (along the last axis) hold a change from the ``usual``."""
    stretch = starts_of(levels).cumsum(axis=-1) * (levels != usual)
    return np.count_nonzero(np.diff(np.maximum.accumulate(stretch, axis=-1), axis=-1, prepend=0), axis=-1)


def rows_of(levels: np.ndarray, usual: np.ndarray) -> list[slice]:
    """Those stretches of one setting's hours."""
    edges = [*np.flatnonzero(starts_of(levels)).tolist(), len(levels)]
    return [hours for hours in map(slice, edges, edges[1:]) if (levels[hours] != usual[hours]).any()]


def daily_rows(plans: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Array (plan, day, setting) for ``plans`` (plan, hour, setting)."""
    by_day = (x.reshape(*x.shape[:-2], -1, DAY_HOURS, x.shape[-1]).swapaxes(-1, -2) for x in (plans, usual))
    return rows_in(*by_day)


def effort(plans: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Array (plan, day), in settings to open."""
    rows = daily_rows(plans, usual)
    return ((rows > 0) + ROW * rows).sum(axis=-1)
