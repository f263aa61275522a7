"""The service without its HTTP: what a post, a question and the background each set going."""

import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast.config import SiteConfig, config_from
from hortcast.errors import InputError
from hortcast.evaluation.status import failed
from hortcast.service.store import posting, readings
from hortcast.service.store.database import Conflict, Entry, Store, UnknownSite
from hortcast.service.work.issuing import Issued, as_of, issue
from hortcast.service.work.models import Models
from hortcast.service.work.webhook import Webhook
from hortcast.service.work.worker import Chore, logger
from hortcast.site import Site

# Days of readings that are loaded, so that a forecast's cost does not grow with the site's age.
_CLIMATE_DAYS, _RECORD_DAYS = 63, 400
_LOCKS = 256
_TICK_SECONDS = 20


class NoForecast(Conflict):
    """Why a site cannot be forecast as it stands."""


class Live:
    """Every site of one store.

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
            self._webhook = Webhook(self.store, webhook) if webhook else None
        except InputError:
            self.store.close()
            raise
        self.models = Models(self.store)
        self._writing, self._issuing = ([threading.RLock() for _ in range(_LOCKS)] for _ in range(2))
        # By site and target: the revision and hour of the last attempt, and its forecast or why there is none.
        self._outcomes: dict[tuple[int, str], tuple[tuple[int, str], Issued | str]] = {}
        self._follow_ups, self._alerts, self._refits = map(Chore, (self._follow_up, self._alert, self._refit))
        self._closed = threading.Event()
        self._ticking = threading.Thread(target=self._keep_ticking, daemon=True)
        self.tick()
        self._ticking.start()

    @contextmanager
    def changing(self, name: str) -> Iterator[None]:
        """Change a site while nothing else does, and have it forecast anew afterwards."""
        with self._writing[hash(name) % _LOCKS]:
            yield
        self._follow_ups.ask(name)

    def post(self, name: str, post: posting.Post, timezone: str | None) -> dict[str, Any]:
        """Add an export's readings to a site, which is created if need be. They are on disk on return."""
        with self.changing(name):
            entry = self.store.find(name)
            config = entry.config if entry else self._defaults
            if timezone and timezone != config.timezone:
                config = config.model_copy(update={"timezone": timezone})
                self._check_clock(entry, config)
            return posting.add(self.store, name, config, post, self.clock())

    def remove(self, name: str, start: pd.Timestamp, end: pd.Timestamp) -> int:
        """Delete a site's readings from ``start`` up to ``end``, and count them."""
        with self.changing(name):
            return readings.remove(self.store, self.store.entry(name), start, end)

    def configure(self, name: str, config: SiteConfig) -> None:
        """Replace a site's settings, or create the site. Settings that name no time zone keep the present one."""
        with self.changing(name):
            entry = self.store.find(name)
            if not config.model_fields_set and entry:
                raise InputError(
                    "site.toml: it holds no settings. To go back to the defaults, send version = 1"
                )
            present = entry.settings if entry else self._defaults
            zone = present.timezone if present else entry and entry.timezone
            if not config.timezone and zone:
                config = config.model_copy(update={"timezone": zone})
            self._check_clock(entry, config)
            self.store.save_site(name, config, config.timezone or (entry.timezone if entry else None))

    def amend(self, name: str, changes: dict[str, Any]) -> None:
        """Change some of a site's settings, or create the site, by a JSON merge patch (RFC 7396)."""
        with self._writing[hash(name) % _LOCKS]:
            entry = self.store.find(name)
            present = (entry.config if entry else self._defaults).model_dump(mode="json", exclude_unset=True)
            self.configure(name, config_from(_merged(present | {"version": 1}, changes)))

    def delete(self, name: str) -> None:
        """Remove a site with all its readings and forecasts."""
        with self._writing[hash(name) % _LOCKS], self._issuing[hash(name) % _LOCKS]:
            entry = self.store.entry(name)
            self.store.rows("DELETE FROM sites WHERE id = ?", entry.id)
            self.models.forget(entry)
            for key in [key for key in list(self._outcomes) if key[0] == entry.id]:
                del self._outcomes[key]

    def site(self, entry: Entry, target: str = "climate") -> Site:
        """As much of the site's recent data as a forecast of ``target`` reads."""
        days = _CLIMATE_DAYS if target == "climate" else _RECORD_DAYS
        return readings.load(self.store, entry, days, self.clock(), for_climate=target == "climate")

    def current(self, name: str, target: str) -> Issued:
        """The forecast for the site as it stands, issued now if anything that bears on it has changed."""
        with self._issuing[hash(name) % _LOCKS]:
            entry, now = self.store.entry(name), self.clock()
            state = state_of(entry, now)
            if self._outcomes.get((entry.id, target), [None])[0] != state:
                self._outcomes[entry.id, target] = state, self._attempt(entry, target, now)
                if target == "climate":
                    self._alerts.ask(name)
            outcome = self._outcomes[entry.id, target][1]
        if isinstance(outcome, str):
            raise NoForecast(outcome)
        return outcome

    def answer(self, name: str, target: str) -> dict[str, Any]:
        """The current forecast as JSON, with the age of its data."""
        return as_of(self.current(name, target).answer, self.clock())

    def standing(self, entry: Entry) -> dict[str, Any]:
        """The climate's answer, or only its ``status`` if there is none. Nothing about one site can make this fail.

        The hour's renewal is left to the background, so that a list of many sites is quick.
        """
        state, outcome = self._outcomes.get((entry.id, "climate"), ((-1, ""), ""))
        try:
            outcome = outcome if state[0] == entry.revision else self.current(entry.name, "climate")
        except (InputError, UnknownSite, sqlite3.Error, OSError) as error:
            outcome = str(error)
        if isinstance(outcome, str):
            return {"status": failed(outcome).to_dict(), "site": entry.name}
        return as_of(outcome.answer, self.clock())

    def tick(self) -> None:
        """Have the background renew each climate forecast that is not of this hour."""
        for entry in self.store.entries():
            if self._outcomes.get((entry.id, "climate"), [None])[0] != state_of(entry, self.clock()):
                self._follow_ups.ask(entry.name)

    def settle(self) -> None:
        """Wait for all background work."""
        for chore in (self._follow_ups, self._refits, self._follow_ups, self._alerts):
            chore.wait()

    def close(self) -> None:
        """Stop the background work, and close the store."""
        self._closed.set()
        self._ticking.join()
        for chore in (self._follow_ups, self._refits, self._alerts):
            chore.stop()
        self.models.close()
        self.store.close()

    def _attempt(self, entry: Entry, target: str, now: pd.Timestamp) -> Issued | str:
        try:
            return issue(self.store, self.models, entry, self.site(entry, target), target, now)
        except InputError as reason:
            return str(reason)
        except (sqlite3.Error, OSError):
            raise  # the disk may have room again at the next request
        except Exception:
            logger.exception("The %s forecast failed for site %r", target, entry.name)
            return "The forecast failed. The service's log has the cause."

    def _check_clock(self, entry: Entry | None, config: SiteConfig) -> None:
        stated = entry and (entry.settings.timezone if entry.settings else entry.timezone)
        if entry and stated not in (None, config.timezone) and readings.count(self.store, entry):
            raise Conflict(
                f"The readings of {entry.name!r} were read on the clock of {stated}. To move to "
                f"{config.timezone}, delete the site and post them again."
            )

    def _keep_ticking(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            with suppress(sqlite3.Error):
                self.tick()

    def _follow_up(self, name: str) -> None:
        origin = self.current(name, "climate").forecast.times[0]
        entry = self.store.entry(name)
        self.store.thin(entry, self.clock().timestamp())
        if self.models.is_due(entry, origin):
            self._refits.ask(name)

    def _alert(self, name: str) -> None:
        if self._webhook:
            entry = self.store.entry(name)
            self._webhook.announce(entry, self.standing(entry), self.clock())

    def _refit(self, name: str) -> None:
        entry, issued = self.store.entry(name), self.current(name, "climate")
        if self.models.is_due(entry, issued.forecast.times[0]):
            self.models.refit(entry, self.site(entry), issued.answer["had_weather"])
            self._follow_ups.ask(name)


def state_of(entry: Entry, now: pd.Timestamp) -> tuple[int, str]:
    """What a forecast depends on. Each local hour completes a row, and renews the weather."""
    return entry.revision, now.tz_convert(entry.timezone or "UTC").strftime("%Y-%m-%d %H %z")


def _merged(present: Any, changes: Any) -> Any:
    """Null removes a key, and so does a table that is left empty."""
    if not isinstance(changes, dict):
        return changes
    table = present if isinstance(present, dict) else {}
    table = table | {key: _merged(table.get(key), change) for key, change in changes.items()}
    return {key: value for key, value in table.items() if value not in (None, {})}
