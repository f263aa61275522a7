"""Asking Open-Meteo for the weather and for places."""

import json
import os
import re
import time
from collections.abc import Callable
from datetime import date
from typing import Any, NamedTuple, Self, TypeVar
from urllib.parse import urlsplit

import numpy as np
import pandas as pd

from hortcast import download
from hortcast.config import Location
from hortcast.download import Busy, Reply, Unavailable
from hortcast.glossary import QUANTITIES, WEATHER
from hortcast.messages import Message
from hortcast.periods import DAY, HOUR
from hortcast.quality.grids import rain_share

MOST_PAST_DAYS = 92
DAYS_AHEAD = 9  # today included; energy looks a week ahead
DAYS_A_CALL = 14  # a request for more counts as several against the limits
_FIRST_PAST_FORECAST = date(2022, 1, 1)  # before which there is only the reanalysis
_PAUSES = (0, 1, 2)  # seconds before each attempt
_SECONDS, _MOST_BYTES = 10, 2**20
_MOST_PLACES = 8
_MOST_SPAN = 500 * DAY  # of a reply's times
_QUANTITIES = {
    "temperature_2m": "temp_out",
    "relative_humidity_2m": "relative_humidity_out",
    "shortwave_radiation": "radiation",
    "wind_speed_10m": "wind_speed",
    "precipitation": "precipitation",
}
_OF_THE_HOUR_BEFORE = ("radiation", "precipitation")
# The zero and the size of each unit in the glossary's. A server may ignore the units that it is asked for.
_OTHER_UNITS = {
    "°F": (32, 1 / 1.8),
    "km/h": (0, 1 / 3.6),
    "mp/h": (0, 0.44704),
    "kn": (0, 1852 / 3600),
    "inch": (0, 25.4),
}
# Its server sends the status before it has the data, and ends the reply with these words if it then fails.
_BROKE_DOWN = re.compile(rb"Unexpected error while streaming data[^\n]*")
_LIMITS = {"Daily": DAY, "Hourly": HOUR, "Minutely": HOUR / 60}
_Result = TypeVar("_Result")


class Place(str):
    """A latitude and a longitude to 0.01°, which is about 1 km and finer than the weather models."""

    @classmethod
    def of(cls, location: Location | None) -> Self | None:
        """None unless the user has said that it may be sent."""
        if location is None or not location.fetch_weather:
            return None
        return cls(f"{location.latitude:z.2f},{location.longitude:z.2f}")


class Question(NamedTuple):
    """A request, without its key."""

    address: str
    params: dict[str, str | int]


class Found(NamedTuple):
    """A place that a search gave. Its ``name`` holds its region too, which tells it from its namesakes."""

    name: str
    latitude: float
    longitude: float


class _Passing(Unavailable):
    """A failure that may be over in a moment."""


def for_recent(place: Place, past_days: int) -> Question:
    """The forecast, and some days before today."""
    params = _about(place) | {"past_days": past_days, "forecast_days": DAYS_AHEAD}
    return Question(_address("api", "forecast"), params)


def for_history(place: Place, first: date, last: date) -> Question:
    """Earlier dates: from the models that also forecast, where their archive goes back so far."""
    is_archived = first >= _FIRST_PAST_FORECAST
    address = (
        _address("historical-forecast-api", "forecast") if is_archived else _address("archive-api", "archive")
    )
    return Question(address, _about(place) | {"start_date": first.isoformat(), "end_date": last.isoformat()})


def hours_for(question: Question, now: pd.Timestamp) -> pd.DataFrame:
    """``WEATHER`` by the start of each hour, in UTC. Raises ``Unavailable``."""
    try:
        return _ask(question, _hours, now)
    except Unavailable as error:
        if is_paid() and "start_date" in question.params and type(error) is Unavailable:
            raise Unavailable(Message.joined(error.message, Message("weather.needs_plan"))) from error
        raise


def search(name: str, now: pd.Timestamp) -> list[Found]:
    """The places that have a name or a postcode, the likeliest first. Raises ``Unavailable``."""
    address = os.environ.get("OPEN_METEO_GEOCODING_URL")
    if not address:
        base = urlsplit(_address("geocoding-api", "search"))
        address = base._replace(path=f"{base.path.rpartition('/')[0]}/search").geturl()
    return _ask(Question(address, {"name": name, "count": _MOST_PLACES}), _places, now)


def is_paid() -> bool:
    """Whether a subscription's key is set."""
    return bool(_key())


def _key() -> str:
    return os.environ.get("OPEN_METEO_API_KEY", "")


def _address(host: str, path: str) -> str:
    prefix = "customer-" if is_paid() else ""
    return os.environ.get("OPEN_METEO_URL") or f"https://{prefix}{host}.open-meteo.com/v1/{path}"


def _about(place: Place) -> dict[str, str | int]:
    latitude, longitude = place.split(",")
    return {
        "latitude": latitude,
        "longitude": longitude,
        "hourly": ",".join(_QUANTITIES),
        "wind_speed_unit": "ms",
        "timezone": "GMT",  # a reply has one offset, which in a local zone is wrong across a clock change
    }


def _ask(question: Question, read: Callable[[Any], _Result], now: pd.Timestamp) -> _Result:
    """A failure that comes quickly is tried again, but a time-out is not waited for twice."""
    params = question.params | ({"apikey": _key()} if is_paid() else {})
    deadline = time.monotonic() + _SECONDS
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            reply = download.get(question.address, params=params, most_bytes=_MOST_BYTES, seconds=_SECONDS)
        except Unavailable as error:
            if error.message.code == "download.too_large":
                raise
            why = error.message
        else:
            try:
                return read(_content(reply, now))
            except _Passing as error:
                why = error.message
            except Unavailable:
                raise
            except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as error:
                raise Unavailable(Message("weather.reply_unreadable")) from error
        if time.monotonic() > deadline:
            break
    raise Busy(why)


def _content(reply: Reply, now: pd.Timestamp) -> Any:
    """A reply's JSON, unless it tells of a failure, which it may do with any status."""
    if broken := _BROKE_DOWN.search(reply.body):
        raise _Passing(Message("weather.broke_down", stated=_shown(broken[0].decode(errors="replace"))))
    stated = _stated_reason(reply.body)
    if reply.status == 200 and stated is None:
        if not reply.body.strip():
            raise _Passing(Message("weather.reply_empty"))
        return json.loads(reply.body)
    for period, length in _LIMITS.items():
        if (stated or "").startswith(f"{period} API request limit"):
            renewed = now.floor(length) + length
            raise Busy(Message(f"weather.limit_{period.lower()}"), max(renewed - now, reply.retry_after(now)))
    refusal = Message("weather.refused", status=reply.status, stated=_shown(stated or ""))
    if rest := reply.retry_after(now):
        raise Busy(refusal, rest)
    raise _Passing(refusal) if reply.status >= 500 or reply.status == 429 else Unavailable(refusal)


def _stated_reason(body: bytes) -> str | None:
    try:
        return str(json.loads(body)["reason"])
    except (ValueError, KeyError, TypeError, RecursionError):
        return None


def _shown(words: str) -> str:
    return (words.replace(_key(), "…") if is_paid() else words)[:200].rstrip(".")


def _hours(content: Any) -> pd.DataFrame:
    """Not by the reader of exports, which would take a model's calm or saturated night for a stuck sensor."""
    given, units = content["hourly"], content.get("hourly_units", {})
    local = pd.to_datetime(given["time"], format="ISO8601", utc=True)
    times = (local - pd.Timedelta(seconds=content.get("utc_offset_seconds", 0))).floor(HOUR)
    if times.has_duplicates or times.hasnans or times.max() - times.min() > _MOST_SPAN:
        raise ValueError("not a run of hours")
    columns = {}
    for variable in _QUANTITIES.keys() & given.keys():
        name, (zero, size) = _QUANTITIES[variable], _OTHER_UNITS.get(units.get(variable), (0, 1))
        values = pd.Series((np.array(given[variable], float) - zero) * size, times).sort_index()
        values = values.where(values.between(*QUANTITIES[name].bounds))
        columns[name] = values.iloc[1:].shift(-1, HOUR) if name in _OF_THE_HOUR_BEFORE else values
    if "precipitation" in columns:
        columns["rain"] = columns.pop("precipitation").pipe(rain_share)
    hours = pd.DataFrame(columns).reindex(columns=WEATHER).dropna(axis=1, how="all").dropna(how="all")
    if hours.empty:
        raise Unavailable(Message("weather.reply_empty"))
    return hours.sort_index()


def _places(content: Any) -> list[Found]:
    found = []
    for each in content.get("results", [])[:_MOST_PLACES]:  # the key is left out when nothing is found
        parts = [each["name"], *(each[key] for key in ("admin2", "admin1", "country") if each.get(key))]
        place = Location(latitude=each["latitude"], longitude=each["longitude"])
        found.append(Found(", ".join(dict.fromkeys(parts))[:200], place.latitude, place.longitude))
    return found
