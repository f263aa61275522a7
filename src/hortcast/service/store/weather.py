"""Each place's modelled weather, and its forecasts as they were issued. None of it is among the readings."""

import zlib
from datetime import date

import numpy as np
import pandas as pd

from hortcast.glossary import WEATHER
from hortcast.periods import DAY, DAY_HOURS, HOUR
from hortcast.quality.modelled import WeatherForecast
from hortcast.service.store import feeds
from hortcast.service.store.database import Store
from hortcast.site import Site
from hortcast.weather.fetched import Fetched, history_needed, outdated, span_of
from hortcast.weather.open_meteo import Place

_EPOCH = date(1970, 1, 1)


def add_days(store: Store, place: Place, hours: pd.DataFrame, overrules: bool = True) -> None:
    """Lay some hours over those that are stored, or else under them. A day with only NaN counts as held too."""
    first, last = hours.index[0].date(), hours.index[-1].date()
    stored = _hours(store, place, first, last)
    both = hours.combine_first(stored) if overrules else stored.combine_first(hours)
    for day in hours.index.normalize().unique():
        values = both.reindex(index=pd.date_range(day, periods=DAY_HOURS, freq=HOUR), columns=WEATHER)
        row = "weather", place, _number(day.date()), _packed(values.to_numpy())
        store.rows(f"REPLACE INTO weather_days VALUES ({feeds.ID}, ?, ?)", *row)


def add_forecast(store: Store, place: Place, hours: pd.DataFrame, now: pd.Timestamp) -> None:
    """Keep the hours ahead as they stand ``now``, and thin the earlier forecasts."""
    own = f"FROM weather_forecasts WHERE feed = {feeds.ID}"
    if new := WeatherForecast.of(hours, now):
        row = "weather", place, int(new.issued.timestamp()), _packed(new.values)
        store.rows(f"REPLACE INTO weather_forecasts VALUES ({feeds.ID}, ?, ?)", *row)
    kept = [seconds for (seconds,) in store.rows(f"SELECT issued_at {own} ORDER BY 1", "weather", place)]
    for issued in outdated(pd.to_datetime(kept, unit="s", utc=True), now):
        store.rows(f"DELETE {own} AND issued_at = ?", "weather", place, int(issued.timestamp()))


def days_held(store: Store, place: Place) -> set[date]:
    """In UTC."""
    rows = store.rows(f"SELECT day FROM weather_days WHERE feed = {feeds.ID}", "weather", place)
    return {_EPOCH + day * DAY for (day,) in rows}


def fetched_for(store: Store, site: Site, now: pd.Timestamp) -> Fetched | None:
    """What is stored of the weather that bears on a site; None unless its settings ask for any."""
    place, span = Place.of(site.config.location), span_of(site)
    if place is None or span is None:
        return None
    if (turn := feeds.turn(store, "weather", place)) is None:
        return Fetched()
    history, hours = feeds.turn(store, "history", place), _hours(store, place, *span).dropna(how="all")
    lacks_history = history and history.failure and history_needed(span, days_held(store, place), now)
    history_failure = history.failure if history and lacks_history else None
    return Fetched(None if hours.empty else hours, turn.fetched_at, turn.failure, history_failure).as_of(now)


def forecasts_of(store: Store, place: Place) -> tuple[WeatherForecast, ...]:
    """The oldest first."""
    query = f"SELECT issued_at, hours FROM weather_forecasts WHERE feed = {feeds.ID} ORDER BY issued_at"
    return tuple(
        WeatherForecast(pd.Timestamp(issued_at, unit="s", tz="UTC"), values)
        for issued_at, content in store.rows(query, "weather", place)
        if (values := _unpacked(content)) is not None
    )


def _hours(store: Store, place: Place, first: date, last: date) -> pd.DataFrame:
    """Every hour of some dates, with NaN where nothing sound is stored."""
    values = np.full(((last - first).days + 1, DAY_HOURS, len(WEATHER)), np.nan)
    query = f"SELECT day, hours FROM weather_days WHERE feed = {feeds.ID} AND day BETWEEN ? AND ?"
    for day, content in store.rows(query, "weather", place, _number(first), _number(last)):
        if (hours := _unpacked(content)) is not None:
            values[day - _number(first)] = hours
    times = pd.date_range(first, periods=len(values) * DAY_HOURS, freq=HOUR, tz="UTC")
    return pd.DataFrame(values.reshape(-1, len(WEATHER)), times, WEATHER)


def _number(day: date) -> int:
    return (day - _EPOCH).days


def _packed(values: np.ndarray) -> bytes:
    """One quantity after another, which packs best. zlib's own checksum shows any damage."""
    return zlib.compress(values.astype("<f4").T.tobytes())


def _unpacked(content: bytes) -> np.ndarray | None:
    try:
        return np.frombuffer(zlib.decompress(content), "<f4").reshape(len(WEATHER), -1).T
    except zlib.error:
        return None
