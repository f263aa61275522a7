"""The service without its HTTP: what a post, a question and the background each set going."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast.config import SiteConfig
from hortcast.service import readings
from hortcast.service.alerts import Webhook
from hortcast.service.chores import Chore
from hortcast.service.issuing import Issued, as_of, issue
from hortcast.service.models import Models
from hortcast.service.store import Conflict, Entry, Store
from hortcast.site import Site

# Days of readings that are loaded, so that a forecast's cost does not grow with the site's age.
_CLIMATE_DAYS, _RECORD_DAYS = 63, 400
_LOCKS = 256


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
        self._webhook = Webhook(self.store, webhook) if webhook else None
        self.models = Models(self.store)
        self._writing, self._issuing = ([threading.Lock() for _ in range(_LOCKS)] for _ in range(2))
        self._issued: dict[tuple[int, str], tuple[Any, Issued]] = {}
        self._follow_ups, self._alerts, self._refits = map(Chore, (self._follow_up, self._alert, self._refit))
        for entry in self.store.entries():
            self._follow_ups.ask(entry.name)

    def post(self, name: str, export: Path, timezone: str | None) -> dict[str, Any]:
        """Add an export's readings to a site, which is created if need be. They are on disk on return."""
        with self._writing[hash(name) % _LOCKS]:
            entry = self.store.find(name)
            config = entry.config if entry else self._defaults
            if timezone and timezone != config.timezone:
                config = config.model_copy(update={"timezone": timezone})
                self._check_clock(entry, config)
            receipt = readings.add(self.store, name, config, export, self.clock())
        self._follow_ups.ask(name)
        return receipt

    def configure(self, name: str, config: SiteConfig) -> None:
        """Replace a site's settings, or create the site. Settings that name no time zone keep the present one."""
        with self._writing[hash(name) % _LOCKS]:
            entry = self.store.find(name)
            if not config.timezone and (zone := (entry.config if entry else self._defaults).timezone):
                config = config.model_copy(update={"timezone": zone})
            self._check_clock(entry, config)
            self.store.save_site(name, config, config.timezone or (entry.timezone if entry else None))
        self._follow_ups.ask(name)

    def delete(self, name: str) -> None:
        """Remove a site with all its readings and forecasts."""
        with self._writing[hash(name) % _LOCKS], self._issuing[hash(name) % _LOCKS]:
            entry = self.store.entry(name)
            self.store.rows("DELETE FROM sites WHERE id = ?", entry.id)
            self.models.forget(entry)
            for key in [key for key in list(self._issued) if key[0] == entry.id]:
                del self._issued[key]

    def site(self, entry: Entry, target: str = "climate") -> Site:
        """As much of the site's recent data as a forecast of ``target`` reads."""
        days = _CLIMATE_DAYS if target == "climate" else _RECORD_DAYS
        return readings.load(self.store, entry, days, self.clock(), for_climate=target == "climate")

    def current(self, name: str, target: str) -> Issued:
        """The forecast for the site as it stands, issued now if anything that bears on it has changed."""
        with self._issuing[hash(name) % _LOCKS]:
            entry, now = self.store.entry(name), self.clock()
            # Each local hour completes a row, and renews the weather.
            state = entry.revision, now.tz_convert(entry.timezone or "UTC").strftime("%F %H %z")
            if self._issued.get((entry.id, target), [None])[0] != state:
                issued = issue(self.store, self.models, entry, self.site(entry, target), target, now)
                self._issued[entry.id, target] = state, issued
                if target == "climate":
                    self._alerts.ask(name)
            return self._issued[entry.id, target][1]

    def answer(self, name: str, target: str) -> dict[str, Any]:
        """The current forecast as JSON, with the age of its data."""
        return as_of(self.current(name, target).answer, self.clock())

    def latest(self, entry: Entry) -> dict[str, Any] | None:
        """The last climate forecast issued, with the age of its data. Nothing is computed."""
        answer = self.store.latest_answer(entry, "climate")
        return answer and as_of(answer, self.clock())

    def settle(self) -> None:
        """Wait for all background work."""
        for chore in (self._follow_ups, self._refits, self._follow_ups, self._alerts):
            chore.wait()

    def close(self) -> None:
        """Stop the background work."""
        for chore in (self._follow_ups, self._refits, self._alerts):
            chore.stop()
        self.models.close()

    def _check_clock(self, entry: Entry | None, config: SiteConfig) -> None:
        stated = entry.config.timezone if entry else None
        if entry and stated not in (None, config.timezone) and readings.count(self.store, entry):
            raise Conflict(
                f"The readings of {entry.name!r} were read on the clock of {stated}. To move to "
                f"{config.timezone}, delete the site and post them again."
            )

    def _follow_up(self, name: str) -> None:
        origin = self.current(name, "climate").forecast.times[0]
        if self.models.is_due(self.store.entry(name), origin):
            self._refits.ask(name)

    def _alert(self, name: str) -> None:
        if self._webhook and (answer := self.latest(entry := self.store.entry(name))) and not answer["stale"]:
            self._webhook.announce(entry, answer)

    def _refit(self, name: str) -> None:
        entry = self.store.entry(name)
        answer = self.latest(entry)
        if answer and self.models.is_due(entry, pd.Timestamp(answer["origin"])):
            self.models.refit(entry, self.site(entry), answer["had_weather"])
            self._follow_ups.ask(name)
