"""The service without its HTTP: what a post, a question and the background each set going."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.pipeline.bulletin import HOURS
from hortcast.service.store import forecasts
from hortcast.service.store.database import Conflict, Entry, Store
from hortcast.service.store.draft import Draft
from hortcast.service.store.imports import Import
from hortcast.service.store.placement import Post
from hortcast.service.store.readings import Readings
from hortcast.service.work import importing
from hortcast.service.work.bulletins import Bulletins
from hortcast.service.work.fetching import Fetching
from hortcast.service.work.intake.intake import Intake
from hortcast.service.work.messenger import Messenger
from hortcast.service.work.patches import amended
from hortcast.service.work.steering import Steering
from hortcast.service.work.worker import Locks, Worker

_TICK_SECONDS, _YIELDING_SECONDS = 20, 0.1


class Live:
    """Every site of one store. A change to a site that is not there makes it, unless it is told not to ``create``.

    Args:
        defaults: The settings that a new site starts with.
        clock: Gives the time now.
    """

    def __init__(
        self,
        folder: Path,
        defaults: SiteConfig | None = None,
        webhook: str | None = None,
        clock: Callable[[], pd.Timestamp] = lambda: pd.Timestamp.now("UTC"),
    ) -> None:
        self.store, self.clock = Store(folder), clock
        self._defaults = defaults or SiteConfig()
        try:
            self.messenger = Messenger(self, webhook)
        except InputError:
            self.store.close()
            raise
        self._writing = Locks()
        self._follow_ups, self._replays, self._refits, self._alerts = self._own_workers = tuple(
            map(Worker, (self._follow_up, self._replay, self._refit, self.messenger.announce))
        )
        self.intake = Intake(self)
        self.bulletins = Bulletins(self.store, clock, self._alerts.ask, self.intake.status_of)
        self.steering, self.fetching = Steering(self), Fetching(self)
        self._duties = self.intake, self.fetching, self.messenger
        self._workers = [*self._own_workers, *(worker for duty in self._duties for worker in duty.workers)]
        self._closed = threading.Event()
        self._ticking = threading.Thread(target=self._keep_ticking, daemon=True)
        self.tick()
        self._ticking.start()

    @contextmanager
    def changing(self, name: str) -> Iterator[None]:
        """Change a site while nothing else does, and have it forecast anew afterwards."""
        with self.writing(name):
            yield
        self.follow_up(name)

    def writing(self, name: str) -> AbstractContextManager:
        """Keep all else from changing a site."""
        return self._writing.of(name)

    def follow_up(self, name: str) -> None:
        """Have a site that has changed forecast anew."""
        self.fetching.ask(name)
        self._follow_ups.ask(name)

    @property
    def is_closing(self) -> bool:
        """Whether long work should stop."""
        return self._closed.is_set()

    def post(
        self,
        name: str,
        post: Post,
        timezone: str | None,
        create: bool = True,
        answers: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        """Add an export's readings to a site, which is created if need be. They are on disk on return.

        Args:
            answers: Changes to the settings, as for ``amend``, that are saved only together with the readings.
        """
        with self.changing(name):
            draft = self.draft(name, _with_zone(answers, timezone), create)
            importing.unlearn_what_changed(draft)
            receipt, _ = importing.add(draft, post)
            self._save(name, draft)
            return {"site": name} | receipt

    def remove(self, name: str, start: pd.Timestamp, end: pd.Timestamp) -> Import:
        """Remove a site's readings from ``start`` up to ``end``, by an import that can be undone."""
        with self.changing(name):
            made = (draft := self.draft(name)).remove(start, end)
            draft.save()
            return made

    def undo(self, name: str, number: int, since: int | None = None) -> None:
        """Leave a site as if one import had never come, nor those of the same connection ``since`` an earlier one."""
        with self.changing(name):
            made = (draft := self.draft(name)).imports.get(number)
            is_run = since is not None and made.connection
            run = (
                draft.imports.of_connection(made.connection, min(since or 0, number), number)
                if is_run
                else [made]
            )
            importing.undo(draft, run)
            self._save(name, draft)

    def undo_connection(self, name: str, connection: str) -> None:
        """Leave a site as if a connection had never brought anything."""
        with self.changing(name):
            if imports := (draft := self.draft(name)).imports.of_connection(connection):
                importing.undo(draft, imports)
                self._save(name, draft)

    def configure(self, name: str, config: SiteConfig, create: bool = True) -> None:
        """Replace a site's settings, or create the site. Settings that name no time zone keep the present one."""
        with self.changing(name):
            entry = self._find(name, create)
            if not config.model_fields_set and entry:
                raise InputError(Message("service.empty_site_file"))
            importing.unlearn_what_changed(draft := self._draft(name, entry, config))
            self._save(name, draft)

    def amend(self, name: str, changes: dict[str, Any], create: bool = True) -> None:
        """Change some of a site's settings, or create the site, by a JSON merge patch (RFC 7396)."""
        with self.changing(name):
            importing.unlearn_what_changed(draft := self.draft(name, changes, create))
            self._save(name, draft)

    def draft(self, name: str, changes: dict[str, Any] | None = None, create: bool = False) -> Draft:
        """The site as it would be under some changes to its settings. Nothing is stored."""
        entry = self._find(name, create)
        config = entry.config if entry else self._defaults
        if changes and any(
            getattr(config, key, None) != value or value is None for key, value in changes.items()
        ):
            config = amended(config, changes)
        return self._draft(name, entry, config)

    def readings(self, name: str) -> Readings:
        """Those that a site has stored; none if it is not there."""
        entry = self.store.find(name)
        return Readings(self.store, entry.id if entry else None, name)

    def delete(self, name: str) -> None:
        """Remove a site with all its readings and forecasts."""
        with self._writing.of(name), self.bulletins.locks.of(name):
            entry = self.store.entry(name)
            self.store.delete(entry)
            self.bulletins.forget(entry)

    def tick(self) -> None:
        """Have the background renew each climate forecast that is not of this hour, and start what else is due."""
        for entry in self.store.entries():
            if not self.bulletins.is_current(entry):
                self._follow_ups.ask(entry.name)
        for duty in self._duties:
            duty.tick()

    def settle(self) -> None:
        """Wait for all background work, and for what that sets going."""
        while not all(worker.is_idle for worker in self._workers):
            for worker in self._workers:
                worker.wait()

    def close(self) -> None:
        """Stop the background work, and close the store."""
        self._closed.set()
        self._ticking.join()
        for worker in self._workers:
            worker.stop()
        for duty in self._duties:
            duty.close()
        self.bulletins.close()
        self.store.close()

    def _find(self, name: str, create: bool) -> Entry | None:
        return self.store.find(name) if create else self.store.entry(name)

    def _draft(self, name: str, entry: Entry | None, config: SiteConfig) -> Draft:
        present = entry.settings if entry else self._defaults
        zone = present.timezone if present else entry and entry.timezone
        if zone and not config.timezone:
            config = config.model_copy(update={"timezone": zone})
        if entry and zone not in (None, config.timezone) and self.readings(name).count():
            raise Conflict(Message("service.other_clock", site=name, old=zone, new=config.timezone))
        return Draft(self.store, name, entry, config, self.clock())

    def _save(self, name: str, draft: Draft) -> None:
        # A forecast that is under way must be on record before it can be taken off.
        with self.bulletins.locks.of(name) if draft.unlearnt else nullcontext():
            draft.save()

    def _keep_ticking(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            with suppress(sqlite3.Error):
                self.tick()

    def _follow_up(self, name: str) -> None:
        entry, climate = self.store.entry(name), self.bulletins.of(name, [HOURS]).climate
        if forecasts.is_replay_due(self.store, entry, self.clock()):
            self._replays.ask(name)
        if climate:
            forecasts.thin(self.store, entry, self.clock(), climate.data_end)
            if self.bulletins.models.is_due(entry, climate.data_end):
                self._refits.ask(name)

    def _replay(self, name: str) -> None:
        while not (self._follow_ups.is_idle or self._closed.wait(_YIELDING_SECONDS)):
            pass  # a forecast for now goes before the test of past ones
        self.bulletins.replay(name, is_wanted=lambda: not self._closed.is_set())
        self._follow_ups.ask(name)

    def _refit(self, name: str) -> None:
        entry, climate = self.store.entry(name), self.bulletins.of(name, [HOURS])[HOURS]
        if self.bulletins.models.is_due(entry, climate.data_end):
            self.bulletins.models.refit(entry, self.bulletins.site(entry), bool(climate.forecast.weather))
            self._follow_ups.ask(name)


def _with_zone(changes: dict[str, Any] | None, timezone: str | None) -> dict[str, Any]:
    return ({"timezone": timezone} if timezone else {}) | (changes or {})
