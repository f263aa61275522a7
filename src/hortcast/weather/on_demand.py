"""Fetching a site's weather while a command waits."""

import math
from dataclasses import replace
from datetime import date
from urllib.parse import urlsplit

import pandas as pd

from hortcast.download import Busy, Unavailable
from hortcast.messages import Message
from hortcast.periods import DAY, HOUR
from hortcast.quality.modelled import WeatherForecast
from hortcast.site import Site
from hortcast.storage.cache import Cache
from hortcast.weather import open_meteo
from hortcast.weather.fetched import Fetched, history_needed, outdated, span_of
from hortcast.weather.open_meteo import DAYS_A_CALL, MOST_PAST_DAYS, Place, Question

_FOLDER = "open-meteo-v2"
_FRESH_FOR, _KEPT_FOR = HOUR, 30 * DAY
# By host, until when and why it is left alone, so that many sites do not each wait out the same failure.
_resting: dict[str, tuple[pd.Timestamp, Message]] = {}


def fetch_for(site: Site, now: pd.Timestamp) -> Fetched | None:
    """The weather of a site's record and of the days after it; None unless its site file asks for that."""
    place, span = Place.of(site.config.location), span_of(site)
    if place is None or span is None:
        return None
    fetched = _fetch(place, span, now)
    return replace(fetched, forecasts=_as_issued(place, fetched, now))


def ask(question: Question, now: pd.Timestamp, fresh_for: pd.Timedelta = _FRESH_FOR) -> Fetched:
    """What is kept if that is fresh, or else a new reply; after a failure, what is kept and the cause."""
    cache, host = Cache(_FOLDER), urlsplit(question.address).netloc
    kept = Fetched(cached.table, cached.at) if (cached := cache.get(repr(question))) else Fetched()
    if kept.at and abs(now - kept.at) < fresh_for:
        return kept
    if host in _resting and now < _resting[host][0]:
        return replace(kept, failure=_resting[host][1])
    try:
        hours = open_meteo.hours_for(question, now)
    except Unavailable as error:
        if isinstance(error, Busy):
            _resting[host] = now + error.rest, error.message
        return replace(kept, failure=error.message)
    cache.remove_before(now - _KEPT_FOR)
    cache.put(repr(question), hours, now)
    return Fetched(hours, now)


def _fetch(place: Place, span: tuple[date, date], now: pd.Timestamp) -> Fetched:
    first, last = ((now.date() - day).days for day in span)
    if last > MOST_PAST_DAYS:
        old = _history(place, *span, now)
        return Fetched(old.hours, history_failure=old.failure)
    # In whole calls, so that houses at one place, and runs on the next day, ask the same.
    past_days = min(DAYS_A_CALL * math.ceil(max(first, 1) / DAYS_A_CALL), MOST_PAST_DAYS)
    recent = ask(open_meteo.for_recent(place, past_days), now).as_of(now)
    if recent.hours is None or not (lacking := history_needed(span, set(recent.hours.index.date), now)):
        return recent
    old = _history(place, *lacking, now)
    hours = recent.hours if old.hours is None else recent.hours.combine_first(old.hours)
    return replace(recent, hours=hours, history_failure=old.failure)


def _history(place: Place, first: date, last: date, now: pd.Timestamp) -> Fetched:
    """In whole months, so that a record which grows by the day asks the same."""
    last = min((pd.Timestamp(last) + pd.offsets.MonthEnd(0)).date(), now.date() - DAY)
    return ask(open_meteo.for_history(place, first.replace(day=1), last), now, _KEPT_FOR)


def _as_issued(place: Place, fetched: Fetched, now: pd.Timestamp) -> tuple[WeatherForecast, ...]:
    """Those of a place that earlier runs kept, to which a new one is added."""
    cache = Cache(_FOLDER, f"issued-{place}")
    if fetched.at == now and fetched.hours is not None and (new := WeatherForecast.of(fetched.hours, now)):
        cache.put(new.issued.isoformat(), new.hours, new.issued)
    kept = cache.all()
    dropped = outdated([cached.at for cached in kept], now)
    for issued in dropped:
        cache.remove(issued.isoformat())
    forecasts = (WeatherForecast.of(cached.table, cached.at) for cached in kept if cached.at not in dropped)
    return tuple(filter(None, forecasts))
