"""Which houses a model learns from, and which it is then tested on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

House = tuple[str, str]  # its crop, and its name
OWN, SAME_CROP, OTHER_CROPS = "own house", "same crop", "other crops"


@dataclass(frozen=True)
class Fold:
    """``trained_on`` is one of ``OWN``, ``SAME_CROP`` and ``OTHER_CROPS``."""

    trained_on: str
    sources: tuple[House, ...]
    tested: tuple[House, ...]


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
