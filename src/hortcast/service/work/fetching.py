"""Keeps each site's weather and prices up to date."""

from typing import TYPE_CHECKING

from hortcast.service.work.price_feed import PriceFeed
from hortcast.service.work.weather_feed import WeatherFeed
from hortcast.service.work.worker import Worker

if TYPE_CHECKING:
    from hortcast.service.work.live import Live


class Fetching:
    """For the sites of one service."""

    def __init__(self, live: "Live") -> None:
        self._store = live.store
        self.weather, self.prices = WeatherFeed(live), PriceFeed(live)
        live.bulletins.wait_for_weather = self.weather.wait_for

    def ask(self, name: str) -> None:
        """Note that a site's readings or settings have changed."""
        if entry := self._store.find(name):
            self.weather.attend(entry)
            self.weather.check_history(entry)
            self.prices.attend(entry)

    def tick(self) -> None:
        """Start what is due by the clock, and remove what no site asks for any more."""
        entries = self._store.entries()
        for feed in (self.weather, self.prices):
            feed.tick(entries)
            feed.drop_unused()

    @property
    def workers(self) -> list[Worker]:
        """Those that the service waits for, and stops."""
        return [*self.weather.workers, *self.prices.workers]

    def close(self) -> None:
        """Release what the workers used."""
