"""The connections of every site: adding them, reading each when it is due, and saying how they fare."""

import sqlite3
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from hortcast.config import SiteConfig
from hortcast.connections import connection_from
from hortcast.connections.base import MOST_BYTES, Connection, Round
from hortcast.connections.mqtt import Mqtt
from hortcast.errors import Damaged, InputError
from hortcast.evaluation.status import Status
from hortcast.ingest import limits
from hortcast.messages import Message
from hortcast.quality.grids import FINE_S, HOUR_S
from hortcast.service.store import connections
from hortcast.service.store.connections import Link, UnknownConnection
from hortcast.service.store.database import Conflict, Entry, UnknownSite
from hortcast.service.work.intake import rounds
from hortcast.service.work.intake.hearing import Hearing
from hortcast.service.work.intake.rounds import Answer, Outcome
from hortcast.service.work.worker import Worker, logger

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

MOST_CONNECTIONS = 20  # of one site
_TICK_S = 1
_REMOTE_WORKERS = 4  # so that one server which does not answer holds up few others
# Every connection is read each five minutes. In between, the whole service may make this many imports more, and
# earns one back each five minutes. So someone who is setting a house up sees its readings at once.
_EARLY_IMPORTS = 40
_EARLY_SHARE = 0.02  # of the time, that one connection's early rounds may take
_LONGEST_PAUSE_S = 900  # between attempts at a source that fails
_GRACE_S = 1800  # for which one may fail before its house needs attention
_SILENT_S = 3 * HOUR_S  # without a reading, as long as it takes a climate forecast to go stale
_FIRST_ROUND_S = 15  # that a request waits for


@dataclass
class _Progress:
    """Times are by the service's clock. ``rounds`` counts those that have ended."""

    outcome: Outcome = field(default_factory=Outcome)
    began: float | None = None
    pause: float = 0
    revision: int | None = None
    failures: int = 0
    troubled_since: float | None = None
    is_busy: bool = False
    rounds: int = 0


class Intake:
    """For the sites of one service. Nothing is read before the first ``tick``."""

    def __init__(self, live: "Live") -> None:
        self._live, self._store = live, live.store
        self._hearing = Hearing(live.store, self._now)
        self._links: dict[int, Link] = {}
        self._by_site: dict[int, list[Link]] = {}
        self._progress: dict[int, _Progress] = {}
        self._early, self._earned_at = float(_EARLY_IMPORTS), self._now()
        self._changed, self._closed = threading.Condition(), threading.Event()
        self.workers = tuple(Worker(self._read) for _ in range(1 + _REMOTE_WORKERS))
        self._ticking = threading.Thread(target=self._keep_ticking, daemon=True)

    def save(self, site: str, name: str, connection: Connection, create: bool = True) -> Link:
        """Try a connection, and add it or put it in the place of its namesake. Its first round is waited for."""
        entry = self._store.find(site) if create else self._store.entry(site)
        others = connections.links(self._store, entry) if entry else []
        before = next((each for each in others if each.name == name), None)
        if not before and len(others) >= MOST_CONNECTIONS:
            raise Conflict(Message("connections.too_many", most=MOST_CONNECTIONS))
        position = {}
        with suppress(Damaged):
            if before and before.connection.source == connection.source:
                position = connections.position(self._store, before)
        turn = Round(name, self._now(), entry.config if entry else SiteConfig(), position)
        with limits.files_of_at_most(MOST_BYTES):
            found = connection.found(turn)
        if (changes := connection.site_changes(turn, found)) or not entry:
            self._live.amend(site, changes, create)
        entry = self._store.entry(site)
        is_other = bool(before) and not position and not isinstance(connection, Mqtt)
        connections.save(self._store, entry, name, connection, found, anew=is_other)
        link = connections.link(self._store, entry, name)
        self._read_now(link)
        self._hearing.wait_for(link)
        return connections.link(self._store, entry, name)

    def amend(self, site: str, name: str, changes: dict[str, Any]) -> Link:
        """Change some of its settings, and try it again. Its secrets stay, unless its address changes."""
        present = connections.link(self._store, self._store.entry(site), name).connection
        kept = present.model_dump(exclude=set(present.secret_fields) if "url" in changes else None)
        settings = {key: value for key, value in (kept | changes).items() if value is not None}
        return self.save(site, name, connection_from(settings), create=False)

    def delete(self, site: str, name: str, undo: bool) -> None:
        """Stop reading it, and if asked ``undo`` all its imports."""
        connections.delete(self._store, connections.link(self._store, self._store.entry(site), name))
        self.tick()
        if undo:
            self._live.undo_connection(site, name)

    def answer(self, site: str, name: str, part: str, answer: Answer) -> Link:
        """Say what a refused export is."""
        link = connections.link(self._store, self._store.entry(site), name)
        if part not in self.refusals_of(link) or (answer == "skip" and not part):
            raise Conflict(Message("connections.nothing_asked"))
        self._progress[link.id].outcome.answers[part] = answer
        self._read_now(link)
        return connections.link(self._store, self._store.entry(site), name)

    def refusals_of(self, link: Link) -> dict[str, Message]:
        """By part, why each export that waits was not taken."""
        refusals = self._progress.get(link.id, _Progress()).outcome.refusals
        return {part: refusal.message for part, refusal in refusals.items() if refusal.is_settled}

    def fault_of(self, link: Link) -> Message | None:
        """Why its source cannot be read, if it cannot."""
        return self._hearing.trouble_of(link) or self._progress.get(link.id, _Progress()).outcome.fault

    def state_of(self, link: Link) -> str:
        """How it fares, in a word."""
        if self.fault_of(link):
            return "failing"
        if self.refusals_of(link):
            return "asking"
        if not self._progress.get(link.id, _Progress()).rounds:
            return "catching_up"
        if link.connection.ticks == []:
            return "nothing_ticked"
        if not link.last_reading:
            return "waiting"
        return "ok" if self._now() - link.last_reading < _SILENT_S else "silent"

    def status_of(self, entry: Entry) -> Status:
        """A reason for each connection that fails. After a while, that makes the house partly blind."""
        status = Status()
        for link in self._by_site.get(entry.id, ()):
            fault, refusals = self.fault_of(link), self.refusals_of(link)
            if fault or refusals:
                since = self._progress.get(link.id, _Progress()).troubled_since
                reason = (
                    Message("connections.fails", name=link.name, cause=fault)
                    if fault
                    else Message(
                        "connections.holds_back", name=link.name, cause=next(iter(refusals.values()))
                    )
                )
                is_lasting = since is not None and self._now() - since > _GRACE_S
                status &= Status("partly_blind" if is_lasting else "ok", (reason,))
        return status

    def tick(self) -> None:
        """Take up what the store lists, and start the rounds that are due."""
        with self._changed:
            if self._closed.is_set():
                return
            links, now = connections.links(self._store), self._now()
            self._links, by_site = {link.id: link for link in links}, dict[int, list[Link]]()
            self._progress = {link.id: self._progress.get(link.id) or _Progress() for link in links}
            self._hearing.listen_for(links)
            self._early = min(self._early + max(now - self._earned_at, 0) / FINE_S, _EARLY_IMPORTS)
            self._earned_at = now
            for link in links:
                by_site.setdefault(link.site_id, []).append(link)
                progress, is_troubled = self._progress[link.id], self.fault_of(link) or self.refusals_of(link)
                progress.troubled_since = (progress.troubled_since or now) if is_troubled else None
                if not progress.is_busy and self._is_due(link, progress, now):
                    progress.is_busy, progress.began = True, now
                    self._worker_for(link).ask(str(link.id))
            self._by_site = by_site
            if not self._ticking.ident:
                self._ticking.start()

    def close(self) -> None:
        """Stop listening."""
        with self._changed:
            self._closed.set()
        if self._ticking.ident:
            self._ticking.join()
        self._hearing.close()

    def _now(self) -> float:
        return self._live.clock().timestamp()

    def _keep_ticking(self) -> None:
        while not self._closed.wait(_TICK_S):
            with suppress(sqlite3.Error):
                self.tick()

    def _is_due(self, link: Link, progress: _Progress, now: float) -> bool:
        if progress.began is None or now < progress.began:
            return True
        asking = self._store.find(link.site) if progress.outcome.refusals else None
        if asking and asking.past_revision != progress.revision:  # its question may have been answered
            return True
        if progress.failures:
            return now >= progress.began + min(progress.pause * 2**progress.failures, _LONGEST_PAUSE_S)
        if isinstance(link.connection, Mqtt) and not link.has_mail:
            return False
        return now // FINE_S > progress.began // FINE_S or (
            self._early >= 1 and now >= progress.began + progress.pause
        )

    def _worker_for(self, link: Link) -> Worker:
        with suppress(Damaged):
            if link.connection.is_remote:
                return self.workers[1 + hash(link.connection.source) % _REMOTE_WORKERS]
        return self.workers[0]

    def _read_now(self, link: Link) -> None:
        deadline = time.monotonic() + _FIRST_ROUND_S
        with self._changed:
            progress = self._progress.setdefault(link.id, _Progress())
            self._changed.wait_for(lambda: not progress.is_busy, _FIRST_ROUND_S)
            progress.began, progress.rounds, progress.failures = None, 0, 0
            self.tick()
            self._changed.wait_for(lambda: progress.rounds, deadline - time.monotonic())

    def _read(self, number: str) -> None:
        link, progress = self._links.get(int(number)), self._progress.get(int(number))
        if not (link and progress):
            return
        outcome, started, quickest = progress.outcome, time.thread_time(), FINE_S
        try:
            quickest, progress.revision = (
                link.connection.quickest_s,
                self._store.entry(link.site).past_revision,
            )
            rounds.read(self._live, link, outcome)
            outcome.fault = None
        except (UnknownSite, UnknownConnection):
            pass  # it was removed or changed meanwhile
        except InputError as error:
            outcome.fault = error.message
        except (sqlite3.Error, OSError) as error:
            outcome.fault = Message("connections.not_stored", cause=str(error))
        except Exception:
            logger.exception("The connection %r of site %r failed", link.name, link.site)
            outcome.fault = Message("service.own_fault")
        if outcome.imported:
            self._live.follow_up(link.site)
        with self._changed:
            progress.failures = min(progress.failures + 1, 10) if outcome.fault else 0
            progress.pause = min(max(quickest, (time.thread_time() - started) / _EARLY_SHARE), FINE_S)
            self._early = max(self._early - bool(outcome.imported), 0)
            progress.is_busy, progress.rounds = False, progress.rounds + 1
            self._changed.notify_all()
