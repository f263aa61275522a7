"""Slowing those who guess at passwords."""

import ipaddress
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import pandas as pd
from starlette.exceptions import HTTPException

from hortcast.messages import Message
from hortcast.quality.grids import DAY_S

_MOST_KEPT = 30_000  # counts, of which the oldest go first
_ONE_SUBSCRIBER = 64  # the bits that all of one household's IPv6 addresses share


class _Limit(NamedTuple):
    """After some ``free`` guesses the wait starts at a second, and doubles up to ``longest_s``."""

    name: str
    free: int
    longest_s: int


_ONE_AT_ONE = _Limit("one address at one account", free=5, longest_s=15 * 60)
_ONE_AT_ALL = _Limit("one address at any account", free=20, longest_s=60)
# Far shorter than the first, so that a stranger's guesses leave the account open for most of the time.
_ALL_AT_ONE = _Limit("any address at one account", free=20, longest_s=60)


class Guesses:
    """Counts of wrong guesses, which are forgotten after a day without one."""

    def __init__(self, clock: Callable[[], pd.Timestamp]) -> None:
        self._clock, self._lock = clock, threading.Lock()
        self._counts: dict[tuple[_Limit, str, str], tuple[int, float]] = {}

    def check(self, address: str, account: str, is_right: Callable[[], bool]) -> bool:
        """Try a guess, unless it comes too soon. It counts from the start, or many could be made at once."""
        sender = _sender_of(address)
        keys = [(_ONE_AT_ONE, sender, account), (_ONE_AT_ALL, sender, ""), (_ALL_AT_ONE, "", account)]
        with self._lock:
            now = self._clock().timestamp()
            if (wait := math.ceil(max(self._wait(key, now) for key in keys))) > 0:
                message = Message("people.wait", seconds=wait, minutes=math.ceil(wait / 60))
                raise HTTPException(429, message, {"Retry-After": str(wait)})
            for key in keys:
                count, last = self._counts.pop(key, (0, now))
                self._counts[key] = (count + 1 if now - last < DAY_S else 1, now)
            while len(self._counts) > _MOST_KEPT:
                del self._counts[next(iter(self._counts))]
        if not is_right():
            return False
        with self._lock:
            for key in keys:
                self._counts.pop(key, None)
        return True

    def _wait(self, key: tuple[_Limit, str, str], now: float) -> float:
        limit, (count, last) = key[0], self._counts.get(key, (0, now))
        if count < limit.free:
            return 0
        # The clock may have been set back since.
        return min(2 ** (count - limit.free), limit.longest_s) - abs(now - last)


def _sender_of(address: str) -> str:
    with suppress(ValueError):
        if (full := ipaddress.IPv6Address(address)).ipv4_mapped is None:
            return str(ipaddress.IPv6Network((full, _ONE_SUBSCRIBER), strict=False))
    return address
