"""Tells people what they asked to be told."""

from typing import TYPE_CHECKING

from hortcast.service.work.webhook import Webhook

if TYPE_CHECKING:
    from hortcast.service.work.live import Live


class Messenger:
    """Messages about the sites of one service."""

    def __init__(self, live: "Live", webhook: str | None) -> None:
        self._live, self._webhook = live, Webhook(live.store, webhook) if webhook else None

    def announce(self, name: str) -> None:
        """Tell what is new in a site's hourly climate."""
        if self._webhook:
            entry = self._live.store.entry(name)
            self._webhook.announce(entry, self._live.bulletins.standing(entry))

    def tick(self) -> None:
        """Start what is due by the clock."""

    @property
    def workers(self) -> tuple[()]:
        """Those that the service waits for, and stops."""
        return ()

    def close(self) -> None:
        """Release what the workers used."""
