"""A fault as a stretch of hours, and how those of one record are found only once and joined."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, Self, TypeVar

import numpy as np

from hortcast.faults.signals import Log
from hortcast.faults.witness import Witness
from hortcast.glossary import FaultKind

_REMEMBERED = 16_384  # findings, nearly all of them empty. A house that is checked hourly needs some thirty
Sign = Literal["sudden", "drift", "unmoved", "heat_use"]  # by which a fault is known
Finding = TypeVar("Finding")


@dataclass(frozen=True, eq=False)
class Episode:
    """One fault, by the numbers of its hours.

    Attributes:
        onset, noticed, last_seen: The first hour that shows it, the one whose end made it known, and the last.
        cleared: The hour whose end made it count as over; None while it lasts.
        log_odds: Of its kind, in the latest hour that it lasted.
        shown_from: The first hour of its ``witness``.
    """

    kind: FaultKind
    sign: Sign
    onset: int
    noticed: int
    last_seen: int
    cleared: int | None
    log_odds: float
    shown_from: int
    witness: Witness

    def moved(self, hours: int) -> Self:
        """With every hour numbered that much higher."""
        names = "onset", "noticed", "last_seen", "cleared", "shown_from"
        changes: dict[str, Any] = {
            name: at + hours for name in names if (at := getattr(self, name)) is not None
        }
        return replace(self, **changes)


def joined(episodes: list[Episode]) -> list[Episode]:
    """In the order in which they were noticed, with those that are alike and overlap as one."""
    whole: list[Episode] = []
    latest: dict[tuple[FaultKind, Sign], int] = {}
    for each in sorted(episodes, key=lambda each: each.noticed):
        place = latest.get((each.kind, each.sign))
        before = None if place is None else whole[place]
        if place is None or before is None or (before.cleared is not None and before.cleared < each.noticed):
            latest[each.kind, each.sign] = len(whole)
            whole.append(each)
        elif before.cleared is not None and (each.cleared is None or each.cleared > before.cleared):
            last_seen = max(before.last_seen, each.last_seen)
            whole[place] = replace(each, onset=before.onset, noticed=before.noticed, last_seen=last_seen)
    return whole


def remembered(find: Callable[..., Finding], log: Log, *others: Hashable) -> Finding:
    """``find(log, *others)``, worked out once for the same readings. Most of a record is as it was an hour ago."""
    digest = hashlib.sha256(repr(list(log)).encode())
    for values in log.values():
        digest.update(np.ascontiguousarray(values).data)
    slot = _slot(find, digest.digest(), others)
    if not slot:
        slot.append(find(log, *others))
    return slot[0]


@lru_cache(_REMEMBERED)
def _slot(*key: Hashable) -> list[Any]:
    return []


forget = _slot.cache_clear
