"""The plans that differ from one by a single small edit."""

from collections.abc import Iterable, Iterator

import numpy as np

from hortcast.periods import DAY_HOURS
from hortcast.steering.advice.entering import rows_of, starts_of
from hortcast.steering.advice.levers import Lever


def neighbours(plan: np.ndarray, levers: Iterable[Lever]) -> np.ndarray:
    """Array (plan, hour, ``PLAN``). Each has one row a level up or down, an hour longer or shorter, or gone."""
    found = {}
    for lever in levers:
        for start in range(0, len(plan), DAY_HOURS):
            day = slice(start, start + DAY_HOURS)
            for levels in _edits(plan[day, lever.column], lever.options[day]):
                if (levels[:, None] == lever.options[day]).any(axis=1).all():
                    edited = plan.copy()
                    edited[day, lever.column] = levels
                    found[edited.tobytes()] = edited
    found.pop(plan.tobytes(), None)
    return np.array(list(found.values())).reshape(-1, *plan.shape)


def _edits(levels: np.ndarray, options: np.ndarray) -> Iterator[np.ndarray]:
    usual, hours, ladder = options[:, 0], np.arange(len(levels)), np.fmax.reduce(options[:, 1:])
    ladder = ladder[~np.isnan(ladder)]
    yield usual
    for row in rows_of(levels, usual):
        is_in, level = (hours >= row.start) & (hours < row.stop), levels[row.start]
        yield np.where(is_in, usual, levels)
        for other in (*ladder[ladder < level][-1:], *ladder[ladder > level][:1]):
            yield np.where(is_in, other, levels)
    is_changed = levels != usual
    for hour in np.flatnonzero(starts_of(levels))[1:]:
        for moved, taken in ((hour, hour - 1), (hour - 1, hour)):
            is_round = is_changed[taken] or levels[taken] in ladder
            yield np.where(hours == moved, levels[taken] if is_round else usual, levels)
