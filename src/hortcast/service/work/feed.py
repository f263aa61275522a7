"""Something that is fetched in the background, once for all the sites that share it."""

import threading
import time
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import pandas as pd

from hortcast.config import SiteConfig
from hortcast.download import Busy, Unavailable
from hortcast.periods import HOUR
from hortcast.service.store import feeds
from hortcast.service.store.database import Entry
from hortcast.service.work.worker import Locks, Worker

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

TRY_AGAIN_AFTER = HOUR / 4
_PATIENCE_SECONDS = 6  # for three quick attempts; after that, an answer says that it has not come yet


class _Awaited(NamedTuple):
    """All who wait for one fetch share its deadline, so that a page of many houses waits once."""

    done: threading.Event
    deadline: float


class Feed(ABC):
    """Its keys are places or zones. Only a key that has nothing to serve yet is waited for."""

    kind: ClassVar[feeds.Kind]

    def __init__(self, live: "Live") -> None:
        self._live, self._store = live, live.store
        self._awaited: dict[str, _Awaited] = {}
        self._seen: dict[int, str | None] = {}  # each site's key, when it was last attended to
        self._locks, self._awaiting = Locks(), threading.Lock()
        self._urgent, self._routine = Worker(self._fetch_awaited), Worker(self._fetch_if_due)
        self.workers = [self._urgent, self._routine]

    @abstractmethod
    def key_of(self, config: SiteConfig) -> str | None:
        """What a site's settings ask for."""

    @abstractmethod
    def _renew(self, key: str, now: pd.Timestamp) -> None:
        """Fetch and store it, and note that it ``succeeded``. Raises ``Unavailable``."""

    @abstractmethod
    def _serves(self, turn: feeds.Turn, now: pd.Timestamp) -> bool:
        """Whether what is stored is still of use."""

    def _failed(self, key: str, error: Unavailable) -> bool:
        """Note the cause, and give whether it is a new one."""
        return feeds.failed(
            self._store, self.kind, key, error.message, next_attempt(error, self._live.clock())
        )

    def attend(self, entry: Entry) -> None:
        """Fetch at once what a site has newly asked for, unless another's fetch serves it."""
        key = self.key_of(entry.settings) if entry.settings else None
        if key and self._seen.get(entry.id) != key:
            turn = feeds.turn(self._store, self.kind, key)
            if turn is None or not self._serves(turn, self._live.clock()):
                self.fetch_now(key)
        self._seen[entry.id] = key

    def fetch_now(self, key: str) -> None:
        """Whether or not it is due, though within the service's limits."""
        with self._awaiting:
            if key not in self._awaited:
                self._awaited[key] = _Awaited(threading.Event(), time.monotonic() + _PATIENCE_SECONDS)
                self._urgent.ask(key)

    def wait_for(self, entry: Entry) -> None:
        """Return once a site's first fetch is over, or has taken too long."""
        self.attend(entry)
        if awaited := self._awaited.get(self._seen.get(entry.id) or ""):
            awaited.done.wait(awaited.deadline - time.monotonic())

    def tick(self, entries: list[Entry]) -> None:
        """Start what is due."""
        for entry in entries:
            self.attend(entry)
        for number in self._seen.keys() - {entry.id for entry in entries}:
            self._seen.pop(number, None)
        for key in self._keys(entries) - feeds.not_due(self._store, self.kind, self._live.clock()):
            if key not in self._awaited:
                self._routine.ask(key)

    def drop_unused(self) -> None:
        """Remove what no site asks for, unless some settings are damaged and may have asked for it."""
        with self._store.transaction():
            entries = self._store.entries()
            if all(entry.settings is not None for entry in entries):
                self._keep_only(self._keys(entries))

    def _keep_only(self, keys: set[str]) -> None:
        feeds.keep_only(self._store, self.kind, keys)

    def _keys(self, entries: list[Entry]) -> set[str]:
        return {key for entry in entries if entry.settings and (key := self.key_of(entry.settings))}

    def _sites_at(self, key: str) -> list[Entry]:
        return [
            entry for entry in self._store.entries() if entry.settings and self.key_of(entry.settings) == key
        ]

    def _fetch_awaited(self, key: str) -> None:
        try:
            with self._locks.of(key):
                self._fetch(key)
        finally:
            with self._awaiting:
                self._awaited.pop(key).done.set()
        self._follow_up(key)

    def _fetch_if_due(self, key: str) -> None:
        with self._locks.of(key):
            turn = feeds.turn(self._store, self.kind, key)
            if turn and self._live.clock() < turn.due_at:
                return
            self._fetch(key)
        self._follow_up(key)

    def _fetch(self, key: str) -> None:
        if not self._sites_at(key):  # it was turned off meanwhile
            return
        try:
            self._renew(key, self._live.clock())
        except Unavailable as error:
            self._failed(key, error)

    def _follow_up(self, key: str) -> None:  # noqa: B027
        """What is to be done after each attempt, once nothing waits for it."""


def next_attempt(error: Unavailable, now: pd.Timestamp) -> pd.Timestamp:
    """When to try again after a failure."""
    return now + (error.rest if isinstance(error, Busy) else TRY_AGAIN_AFTER)
