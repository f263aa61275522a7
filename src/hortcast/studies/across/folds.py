"""Which houses a model learns from, and which it is then tested on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

House = tuple[str, str]  # its crop, and its name
Period = tuple[pd.Timestamp, pd.Timestamp]  # its first hour, and its last
OWN, SAME_CROP, OTHER_CROPS = "own house", "same crop", "other crops"


@dataclass(frozen=True)
class Fold:
    """``trained_on`` is one of ``OWN``, ``SAME_CROP`` and ``OTHER_CROPS``."""

    trained_on: str
    sources: tuple[House, ...]
    tested: tuple[House, ...]


def in_words(house: House) -> str:
    """A house in a note."""
    return f"{house[1]} ({house[0]})"


def is_clear(first: pd.DatetimeIndex, last: pd.DatetimeIndex, tested: Iterable[Period]) -> np.ndarray:
    """Whether each example, which spans ``first`` to ``last``, lies wholly outside every tested period.

    Houses that stand together share their weather, so nothing may be learnt from a neighbour on the days of a test.
    """
    return np.all([(last < start) | (first > end) for start, end in tested], axis=0)


def folds(houses: Sequence[House]) -> Iterator[Fold]:
    """Each house alone; each half of a crop's houses for the other half; and all the other crops' for each crop."""
    by_crop: Mapping[str, tuple[House, ...]] = {
        crop: tuple(house for house in houses if house[0] == crop) for crop, _ in houses
    }
    yield from (Fold(OWN, (house,), (house,)) for house in houses)
    for own in by_crop.values():
        if len(own) > 1:
            yield from (Fold(SAME_CROP, own[1 - half :: 2], own[half::2]) for half in (0, 1))
        if others := tuple(house for house in houses if house not in own):
            yield Fold(OTHER_CROPS, others, own)
