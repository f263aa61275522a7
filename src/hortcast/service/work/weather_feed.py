"""Each place's weather: its forecast every hour, and once the past that its sites' readings cover."""

import math
from datetime import date
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import pandas as pd

from hortcast.config import SiteConfig
from hortcast.download import Busy, Unavailable
from hortcast.periods import DAY, HOUR
from hortcast.quality.modelled import USEFUL_FOR
from hortcast.service.store import feeds, weather
from hortcast.service.store.database import Entry
from hortcast.service.work.feed import Feed, next_attempt
from hortcast.service.work.rate_limit import RateLimit
from hortcast.service.work.worker import Worker
from hortcast.weather import open_meteo
from hortcast.weather.fetched import LEARNT_DAYS, Fetched, history_needed
from hortcast.weather.open_meteo import DAYS_A_CALL, DAYS_AHEAD, MOST_PAST_DAYS, Found, Place

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

_MINUTE = HOUR / 60
# Open-Meteo's free service allows 600 calls a minute, 5,000 an hour and 10,000 a day. Each use has its share.
_LIMITS = {
    "forecast": {_MINUTE: 400, HOUR: 3500, DAY: 7000},
    "history": {_MINUTE: 120, HOUR: 1000, DAY: 2500},
    "search": {_MINUTE: 30, DAY: 300},
}
_RENEWALS_A_DAY = 5000  # of all places together, so that over 208 are renewed less often than each hour
_REVISED_DAYS = 2  # before the last fetch, which later runs of the models may have changed


class WeatherFeed(Feed):
    """By place."""

    kind = "weather"

    def __init__(self, live: "Live") -> None:
        super().__init__(live)
        self._limits = {
            use: RateLimit(live.store, live.clock, f"Open-Meteo's {use}", most)
            for use, most in _LIMITS.items()
        }
        self._history = Worker(self._fetch_history)
        # By site, its past as it was when no weather was found lacking for it.
        self._has_history: dict[int, tuple[int, int, date]] = {}
        self.workers.append(self._history)

    def key_of(self, config: SiteConfig) -> Place | None:
        return Place.of(config.location)

    def search(self, name: str) -> list[Found]:
        """Places by their name or postcode. Raises ``Unavailable``."""
        return self._limits["search"].call(partial(open_meteo.search, name, self._live.clock()))

    def tick(self, entries: list[Entry]) -> None:
        super().tick(entries)
        for entry in entries:
            self.check_history(entry)

    def check_history(self, entry: Entry) -> None:
        """Have the background see whether a site's readings go back further than its weather."""
        if (
            entry.settings
            and self.key_of(entry.settings)
            and self._has_history.get(entry.id) != self._past_of(entry)
        ):
            self._history.ask(entry.name)

    def _serves(self, turn: feeds.Turn, now: pd.Timestamp) -> bool:
        return Fetched(at=turn.fetched_at).is_useful(now)

    def _keep_only(self, keys: set[str]) -> None:
        super()._keep_only(keys)
        feeds.keep_only(self._store, "history", keys)

    def _renew(self, key: str, now: pd.Timestamp) -> None:
        place, turn = Place(key), feeds.turn(self._store, "weather", key)
        last = turn and turn.fetched_at
        past_days = min(max((now - last).days, 0) + _REVISED_DAYS, MOST_PAST_DAYS) if last else MOST_PAST_DAYS
        hours = self._ask("forecast", open_meteo.for_recent(place, past_days), past_days + DAYS_AHEAD)
        now, places = self._live.clock(), set(self._seen.copy().values())
        interval = max(HOUR, DAY * len(places) / _RENEWALS_A_DAY)
        with self._store.transaction():
            feeds.succeeded(self._store, "weather", place, now, now + interval)
            weather.add_days(self._store, place, hours)
            weather.add_forecast(self._store, place, hours, now)
            self._outdate(place, changes_past=not last or now - last > USEFUL_FOR)

    def _failed(self, key: str, error: Unavailable) -> bool:
        if is_new := super()._failed(key, error):
            self._outdate(key, changes_past=False)
        return is_new

    def _outdate(self, place: str, changes_past: bool) -> None:
        for entry in self._sites_at(place):
            self._store.touch(entry, changes_past)

    def _follow_up(self, key: str) -> None:
        for entry in self._sites_at(key):
            with self._live.changing(entry.name):
                pass  # which has it forecast anew

    def _fetch_history(self, name: str) -> None:
        entry, now = self._store.entry(name), self._live.clock()
        place = self.key_of(entry.config)
        turn, history = (place and feeds.turn(self._store, kind, place) for kind in ("weather", "history"))
        if not (place and turn and turn.fetched_at) or (history and now < history.due_at):
            return
        span = self._span_of(name, now)
        if not (lacking := span and history_needed(span, weather.days_held(self._store, place), now)):
            self._has_history[entry.id] = self._past_of(entry)
            return
        first, last = lacking
        try:
            hours = self._ask("history", open_meteo.for_history(place, first, last), (last - first).days + 1)
        except Unavailable as error:
            # A refusal, as for want of the right plan, will be the same for a long time.
            due_at = next_attempt(error, now) if isinstance(error, Busy) else now + DAY
            if feeds.failed(self._store, "history", place, error.message, due_at):
                self._outdate(place, changes_past=False)
        else:
            asked = pd.date_range(first, last + DAY, freq=HOUR, tz="UTC", inclusive="left")
            with self._store.transaction():
                if not feeds.turn(self._store, "weather", place):  # it was turned off meanwhile
                    return
                feeds.succeeded(self._store, "history", place, now, now)
                weather.add_days(self._store, place, hours.reindex(asked), overrules=False)
                self._outdate(place, changes_past=True)
        self._follow_up(place)

    def _span_of(self, name: str, now: pd.Timestamp) -> tuple[date, date] | None:
        """As ``span_of`` would give for the whole site, without loading it."""
        numbers = set(chain.from_iterable(self._live.readings(name).days_held().values()))
        days = [date(1970, 1, 1) + number * DAY for number in numbers]
        if not days:
            return None
        end = min(max(days), now.date())
        return max(min(days) - DAY, end - LEARNT_DAYS * DAY), end + (DAYS_AHEAD + 1) * DAY

    def _past_of(self, entry: Entry) -> tuple[int, int, date]:
        return entry.past_revision, entry.last_backfill, self._live.clock().date()

    def _ask(self, use: str, question: open_meteo.Question, days: int) -> pd.DataFrame:
        request = partial(open_meteo.hours_for, question, self._live.clock())
        return self._limits[use].call(request, math.ceil(days / DAYS_A_CALL))
