"""Keeping within an outside service's limits."""

import threading
from collections import deque
from collections.abc import Callable, Mapping
from typing import TypeVar

import pandas as pd

from hortcast.download import Busy
from hortcast.messages import Message
from hortcast.service.store import feeds
from hortcast.service.store.database import Store

_Result = TypeVar("_Result")


class RateLimit:
    """The calls to one ``service``, of which each length of time may hold at ``most`` so many.

    A rest that the service asks for is kept in the store, so that it outlasts a restart.
    """

    def __init__(
        self, store: Store, clock: Callable[[], pd.Timestamp], service: str, most: Mapping[pd.Timedelta, int]
    ) -> None:
        self._store, self._clock, self._service = store, clock, service
        self._windows = [(length, deque[pd.Timestamp](maxlen=count)) for length, count in most.items()]
        self._counting = threading.Lock()

    def call(self, request: Callable[[], _Result], weight: int = 1) -> _Result:
        """Make a request that counts as ``weight`` calls. Raises ``Busy`` if it must wait."""
        now, rest = self._clock(), feeds.turn(self._store, "rest", self._service)
        if rest and rest.failure and now < rest.due_at:
            raise Busy(rest.failure, rest.due_at - now)
        self._count(now, weight)
        try:
            return request()
        except Busy as busy:
            feeds.failed(self._store, "rest", self._service, busy.message, self._clock() + busy.rest)
            raise

    def _count(self, now: pd.Timestamp, weight: int) -> None:
        with self._counting:
            for length, calls in self._windows:
                excess = len(calls) + weight - (calls.maxlen or 0)
                if excess > 0 and now < (free_at := calls[excess - 1] + length):
                    raise Busy(Message("weather.waits_its_turn"), free_at - now)
            for _, calls in self._windows:
                calls.extend([now] * weight)
