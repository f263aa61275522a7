"""The days that differ from a plan's by a single small edit."""

from collections.abc import Iterable, Iterator

import numpy as np

from hortcast.steering.advice.entering import rows_of, starts_of
from hortcast.steering.advice.levers import LAMPS, Lever


def neighbours(plan: np.ndarray, levers: Iterable[Lever], day: slice, phases: np.ndarray) -> np.ndarray:
    """Array (edit, hour, ``PLAN``) of one ``day``, whose hours lie in ``phases`` such as sunlit, lamplit and dark.

    Each has a row or a phase one level up or down, or a row an hour longer or shorter, or gone.
    """
    found = {plan[day].tobytes(): plan[day]}
    for lever in levers:
        options, parts = lever.options[day], phases if lever.column != LAMPS else None
        for levels in _edits(plan[day, lever.column], options, parts):
            if (levels[:, None] == options).any(axis=1).all():
                edited = plan[day].copy()
                edited[:, lever.column] = levels
                found[edited.tobytes()] = edited
    return np.array(list(found.values()))[1:]


def _edits(levels: np.ndarray, options: np.ndarray, phases: np.ndarray | None) -> Iterator[np.ndarray]:
    usual, hours, ladder = options[:, 0], np.arange(len(levels)), np.fmax.reduce(options[:, 1:])
    rows = [(hours >= row.start) & (hours < row.stop) for row in rows_of(levels, usual)]
    yield usual
    yield from (np.where(is_in, usual, levels) for is_in in rows)
    if phases is not None:
        stretch = starts_of(phases).cumsum()
        rows += [stretch == number for number in range(1, stretch[-1] + 1)]
    for is_in in rows:
        level = np.median(levels[is_in])
        for other in (*ladder[ladder < level][-1:], *ladder[ladder > level][:1]):
            yield np.where(is_in & (options == other).any(axis=1), other, levels)
    for hour in np.flatnonzero(starts_of(levels))[1:]:
        for moved, taken in ((hour, hour - 1), (hour - 1, hour)):
            yield np.where(hours == moved, levels[taken] if levels[taken] in ladder else usual, levels)
