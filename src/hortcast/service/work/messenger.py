"""Tells people what they asked to be told."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import pandas as pd

from hortcast.periods import HOUR
from hortcast.service.store import outbox, recipients
from hortcast.service.store.database import Entry
from hortcast.service.store.recipients import Recipient
from hortcast.service.work.notifications.announcing import Announcer
from hortcast.service.work.notifications.briefing import Briefings
from hortcast.service.work.notifications.delivery import Delivery
from hortcast.service.work.notifications.home_assistant import HomeAssistant
from hortcast.service.work.notifications.monitor import Monitor
from hortcast.service.work.notifications.schedule import Due, by_zone, due_briefings
from hortcast.service.work.notifications.webhook import Webhook
from hortcast.service.work.notifications.weekly import week_before, weekly_letter
from hortcast.service.work.worker import Worker

if TYPE_CHECKING:
    from hortcast.service.work.live import Live


class Messenger:
    """Messages about the sites of one service."""

    def __init__(self, live: "Live", webhook: str | None) -> None:
        self._live, self._store = live, live.store
        self.webhook = Webhook(webhook) if webhook else None
        self.delivery = Delivery(live, self.webhook)
        self._announcer, self._briefings = Announcer(live, bool(self.webhook)), Briefings(live)
        self._mornings, self._briefer = Worker(self.announce), Worker(self._brief)
        self.monitor, self.home_assistant = Monitor(live), HomeAssistant(live)
        self._announced_at: dict[str, pd.Timestamp] = {}

    def announce(self, name: str) -> None:
        """Tell what is new in a site's hourly climate."""
        self.home_assistant.ask(name)
        self._announcer.announce(self._store.entry(name))
        self._announced_at[name] = self._live.clock()
        self.delivery.start()

    def briefing_now(self, recipient: Recipient) -> dict[str, Any]:
        """The content of one about all the recipient's houses. It does not count as the day's."""
        zones = by_zone(recipient, self._store.entries())
        today = self._live.clock().tz_convert(next(iter(zones), "UTC")).date()
        return self._briefings.write(
            recipient, [entry for houses in zones.values() for entry in houses], today
        )

    def tick(self) -> None:
        """Start what is due by the clock."""
        entries, now = self._store.entries(), self._live.clock()
        to_brief = [each.name for each in recipients.every(self._store) if self._due(each, entries)]
        for name in to_brief:
            self._briefer.ask(name)
        for name in self._announcer.after_quiet():
            self._mornings.ask(name)
        self.delivery.start()
        self.home_assistant.tick()
        # Each site is forecast anew, and so announced, every hour.
        on_time = {name for name, time in self._announced_at.copy().items() if now - time <= HOUR}
        unannounced = [entry.name for entry in entries if entry.name not in on_time]
        self.monitor.tick(
            [*(f"site {name}" for name in unannounced), *(f"briefing {name}" for name in to_brief)]
        )

    @property
    def workers(self) -> tuple[Worker, ...]:
        """Those that the service waits for, and stops. Each comes before those that it gives work to."""
        return (
            self._mornings,
            self._briefer,
            self.delivery.couriers,
            self.home_assistant.worker,
            self.monitor.worker,
        )

    def close(self) -> None:
        """Release what the workers used."""
        self.home_assistant.close()
        if self.webhook:
            self.webhook.close()

    def _due(self, recipient: Recipient, entries: Sequence[Entry]) -> list[Due]:
        return due_briefings(
            recipient, entries, recipients.briefed(self._store, recipient), self._live.clock()
        )

    def _brief(self, name: str) -> None:
        if not (recipient := recipients.find(self._store, name)):
            return
        for day, zones, houses in self._due(recipient, self._store.entries()):
            content = self._briefings.write(recipient, houses, day)
            # With the week's first briefing, so that a service which was off on Monday still sends it.
            last, before = week_before(day), recipients.briefed(self._store, recipient).get(zones[0], day)
            is_weekly = recipient.weekly and houses and (before <= last or day.isoweekday() == 1)
            review = weekly_letter(self._live, recipient, houses, last) if is_weekly else None
            with self._store.transaction():
                recipients.mark_briefed(self._store, recipient, zones, day)
                series = f"briefing {zones[0]}"  # so that a receiver that was down gets only the latest
                outbox.add(self._store, recipient.receiver, content, self._live.clock(), series=series)
                if review:
                    outbox.add(
                        self._store, recipient.receiver, review, self._live.clock(), series=f"week {zones[0]}"
                    )
            self.delivery.start()
