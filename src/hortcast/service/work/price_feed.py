"""Each bidding zone's day-ahead prices, fetched when those of another day are due."""

from typing import TYPE_CHECKING

import pandas as pd

from hortcast.config import SiteConfig
from hortcast.ingest.prices import day_ahead
from hortcast.ingest.prices.day_ahead import ENERGY_CHARTS, ENTSOE, DayAhead
from hortcast.messages import Message
from hortcast.periods import DAY, HOUR
from hortcast.service.store import feeds, zone_prices
from hortcast.service.store.database import Entry
from hortcast.service.work.feed import TRY_AGAIN_AFTER, Feed
from hortcast.service.work.rate_limit import RateLimit

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

_CALLS_A_MINUTE = {ENERGY_CHARTS: 2, ENTSOE: 400}
_LOOK_BACK = 3 * DAY  # from the last published date, for a house whose readings are a little old


class PriceFeed(Feed):
    """By zone."""

    kind = "prices"

    def __init__(self, live: "Live") -> None:
        super().__init__(live)
        self._limits = {
            source: RateLimit(live.store, live.clock, source, {HOUR / 60: calls})
            for source, calls in _CALLS_A_MINUTE.items()
        }

    def key_of(self, config: SiteConfig) -> str | None:
        return config.prices.fetch_zone

    def of(self, entry: Entry) -> DayAhead | None:
        """Those that are stored for a site's zone."""
        zone = self.key_of(entry.config)
        return zone_prices.stored(self._store, zone) if zone else None

    def failure(self, entry: Entry) -> Message | None:
        """Why the last attempt for a site's zone failed."""
        zone = self.key_of(entry.config)
        turn = feeds.turn(self._store, "prices", zone) if zone else None
        return turn.failure if turn else None

    def set_token(self, token: str | None) -> None:
        """Change the token for ENTSO-E, and try a new one for each zone that has failed."""
        zone_prices.set_token(self._store, token)
        failing = [
            entry for entry in self._store.entries() if token and entry.settings and self.failure(entry)
        ]
        for zone in self._keys(failing):
            self.fetch_now(zone)
        for entry in failing:
            self.wait_for(entry)

    def _serves(self, turn: feeds.Turn, now: pd.Timestamp) -> bool:
        return turn.fetched_at is not None and now - turn.fetched_at <= DAY

    def _renew(self, key: str, now: pd.Timestamp) -> None:
        last, token = day_ahead.published_until(now), zone_prices.token(self._store)
        fetched = day_ahead.fetch(
            key,
            (last - _LOOK_BACK, last),
            token,
            now,
            lambda source, request: self._limits[source].call(request),
        )
        due_at = day_ahead.next_published(now) if fetched.reaches(last) else now + TRY_AGAIN_AFTER
        with self._store.transaction():
            feeds.succeeded(self._store, "prices", key, now, due_at)
            zone_prices.save(self._store, key, fetched)
