"""Tells people what they asked to be told."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hortcast.service.store import outbox, recipients
from hortcast.service.store.database import Entry
from hortcast.service.store.recipients import Recipient
from hortcast.service.work.notifications.announcing import Announcer
from hortcast.service.work.notifications.briefing import Briefings
from hortcast.service.work.notifications.delivery import Delivery
from hortcast.service.work.notifications.schedule import Due, by_zone, due_briefings
from hortcast.service.work.notifications.webhook import Webhook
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

    def announce(self, name: str) -> None:
        """Tell what is new in a site's hourly climate."""
        self._announcer.announce(self._store.entry(name))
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
        entries = self._store.entries()
        for recipient in recipients.every(self._store):
            if self._due(recipient, entries):
                self._briefer.ask(recipient.name)
        for name in self._announcer.after_quiet():
            self._mornings.ask(name)
        self.delivery.start()

    @property
    def workers(self) -> tuple[Worker, ...]:
        """Those that the service waits for, and stops. Each comes before those that it gives work to."""
        return self._mornings, self._briefer, self.delivery.couriers

    def close(self) -> None:
        """Release what the workers used."""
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
            with self._store.transaction():
                recipients.mark_briefed(self._store, recipient, zones, day)
                series = f"briefing {zones[0]}"  # so that a receiver that was down gets only the latest
                outbox.add(self._store, recipient.receiver, content, self._live.clock(), series=series)
            self.delivery.start()
