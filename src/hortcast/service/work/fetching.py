"""Keeps each site's weather and prices up to date."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hortcast.service.work.live import Live


class Fetching:
    """For the sites of one service."""

    def __init__(self, live: "Live") -> None:
        self._live = live

    def ask(self, name: str) -> None:
        """Note that a site's readings or settings have changed."""

    def tick(self) -> None:
        """Start what is due by the clock."""

    @property
    def workers(self) -> tuple[()]:
        """Those that the service waits for, and stops."""
        return ()

    def close(self) -> None:
        """Release what the workers used."""
