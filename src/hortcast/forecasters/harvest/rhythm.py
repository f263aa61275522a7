"""When the coming picks fall: as planned, or in the rhythm of the last ones.

Days are counted from the last recorded pick, which is day 0.
"""

import numpy as np

_RECENT_PICKS = 9
_CYCLES = (7, 14)  # crews work by the week or the fortnight


def is_overdue(picked: np.ndarray, start: int) -> bool:
    """Whether the log is behind: by day ``start``, picks must have been made that it does not have."""
    return bool(start > max(10, 3 * np.median(_gaps(picked))))


def edges_of(
    picked: np.ndarray,
    planned: np.ndarray | None,
    start: int,
    weeks: int,
    samples: int,
    random: np.random.Generator,
) -> np.ndarray:
    """The day of the last pick before each week's start and the last week's end: array (sample, weeks + 1).

    The ``planned`` days hold up to the end of the last week that they reach, and the rhythm after that.
    """
    chosen = _continued(picked, start, weeks, samples, random)
    if planned is not None:
        reach = planned.max(initial=start - 1)
        chosen[:, : start + 7 * max((reach - start) // 7 + 1, 0)] = False
        chosen[:, planned[(planned > 0) & (planned < chosen.shape[1])]] = True
    return _edges(chosen, picked, start)


def _continued(
    picked: np.ndarray, start: int, weeks: int, samples: int, random: np.random.Generator
) -> np.ndarray:
    """Whether there is a pick, in rhythms drawn at random: array (sample, day)."""
    length, gaps = start + 7 * weeks, _gaps(picked)
    steps = random.choice(gaps, (samples, length))
    if not is_overdue(picked, start):  # then the next pick has not happened yet
        steps[:, 0] = random.choice(gaps[gaps >= start] if gaps.max() >= start else [start], samples)
    chosen = np.zeros((samples, length + 1), bool)
    np.put_along_axis(chosen, steps.cumsum(axis=1).clip(max=length), True, axis=1)

    cycle, regularity = max(
        ((cycle, _regularity(picked, cycle)) for cycle in _CYCLES), key=lambda pair: pair[1]
    )
    repeated = np.isin(-(-np.arange(length + 1) % cycle), picked)
    repeated[:start] &= is_overdue(picked, start)
    chosen[random.random(samples) < regularity] = repeated
    return chosen[:, :length]


def _gaps(picked: np.ndarray) -> np.ndarray:
    gaps = np.diff(picked[-_RECENT_PICKS:])
    return gaps[gaps <= 3 * np.median(gaps)]


def _regularity(picked: np.ndarray, cycle: int) -> float:
    """The chance that the picks keep to a cycle, from how well the last ones did."""
    testable = picked[picked - cycle >= picked[0]][-_RECENT_PICKS:]
    kept = np.isin(testable - cycle, picked).sum()
    return float(kept / (len(testable) + 0.5)) ** 3


def _edges(chosen: np.ndarray, picked: np.ndarray, start: int) -> np.ndarray:
    latest = np.maximum.accumulate(chosen * np.arange(chosen.shape[1]), axis=1)
    edges = latest[:, start - 1 :: 7]
    if is_overdue(picked, start):  # the coming pick collects a usual share, not all that the log missed
        coming = start + chosen[:, start:].argmax(axis=1)
        presumed = np.minimum(coming - int(np.median(_gaps(picked))), start - 1)
        edges = np.maximum(edges, np.where(edges[:, 0] == 0, presumed, 0)[:, None])
    return edges
