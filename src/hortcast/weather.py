"""The weather forecast from Open-Meteo, for sites whose file asks for it."""

import contextlib
import hashlib
import json
import os
import tempfile
import time
from pathlib import Path

import httpx
import pandas as pd

from hortcast.config import Location
from hortcast.errors import InputError
from hortcast.glossary import WEATHER
from hortcast.ingest import read
from hortcast.messages import Message
from hortcast.site import Site
from hortcast.storage.files import replacing

_FREE = "https://api.open-meteo.com/v1/forecast"
_PAID = "https://customer-api.open-meteo.com/v1/forecast"
_VARIABLES = "temperature_2m,relative_humidity_2m,shortwave_radiation,wind_speed_10m,precipitation"
_PAST_DAYS, _DAYS = 3, 9  # an export is often a day or two old, and energy looks a week ahead
_CACHE_SECONDS = 3600
_PAUSES = (0, 1, 4)  # seconds before each attempt
_TIMEOUT_SECONDS = 10
_MAX_BYTES = 2**20
_REST_SECONDS = 300  # after a failure, so that many sites do not each wait out the same time-outs
_failures: dict[str, tuple[float, Message]] = {}


class _Unavailable(Exception):
    """Why there is no forecast, in words that never hold the address and its key."""

    def __init__(self, reason: Message) -> None:
        self.reason = reason


def fetch_weather(site: Site) -> tuple[pd.DataFrame | None, Message | None]:
    """Hourly weather with glossary names, and a sentence on its source or on why there is none.

    Nothing is sent, and both are None, unless the site file sets ``location.fetch_weather``.
    """
    location = site.config.location
    if location is None or not location.fetch_weather:
        return None, None
    today = pd.Timestamp.now("UTC").normalize()
    ends = [*site.hourly.index[-1:], *(site.daily.index[-1:] + pd.Timedelta(days=1)).tz_localize("UTC")]
    if not ends or max(ends) < today - pd.Timedelta(days=_PAST_DAYS):
        return None, Message("weather.data_too_old", days=_PAST_DAYS)
    try:
        return _forecast(_address(location)), Message("weather.credit")
    except _Unavailable as error:
        return None, Message("weather.unavailable", reason=error.reason)


def _address(location: Location) -> httpx.URL:
    key = os.environ.get("OPEN_METEO_API_KEY")
    query: dict[str, str | int] = {
        "latitude": f"{location.latitude:.2f}",  # about 1 km, which is finer than the weather models
        "longitude": f"{location.longitude:.2f}",
        "hourly": _VARIABLES,
        "wind_speed_unit": "ms",
        "timezone": "GMT",  # a reply has one offset, which in a local zone is wrong across a clock change
        "past_days": _PAST_DAYS,
        "forecast_days": _DAYS,
    }
    base = os.environ.get("OPEN_METEO_URL") or (_PAID if key else _FREE)
    return httpx.URL(base, params=query | ({"apikey": key} if key else {}))


def _forecast(address: httpx.URL) -> pd.DataFrame:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hortcast", "open-meteo-v1")
    cached = folder / f"{hashlib.sha256(str(address).encode()).hexdigest()[:24]}.json"
    with contextlib.suppress(OSError, _Unavailable):
        if 0 <= time.time() - cached.stat().st_mtime < _CACHE_SECONDS:
            return _frame(cached.read_bytes())
    reply = _download(address)
    frame = _frame(reply)
    with contextlib.suppress(OSError), replacing(cached) as scratch:  # a read-only home only costs the cache
        scratch.write_bytes(reply)
    return frame


def _download(address: httpx.URL) -> bytes:
    host = address.netloc.decode()
    if (failure := _failures.get(host)) and time.monotonic() - failure[0] < _REST_SECONDS:
        raise _Unavailable(failure[1])
    for pause in _PAUSES:
        time.sleep(pause)
        try:
            status, body = _get(address)
        except httpx.HTTPError as error:
            reason = Message(
                "weather.timed_out" if isinstance(error, httpx.TimeoutException) else "weather.unreachable"
            )
            continue
        if status == httpx.codes.OK:
            return body
        reason = Message("weather.refused", status=status, stated=_stated_reason(body))
        if status < httpx.codes.INTERNAL_SERVER_ERROR and status != httpx.codes.TOO_MANY_REQUESTS:
            raise _Unavailable(reason)
    _failures[host] = time.monotonic(), reason
    raise _Unavailable(reason)


def _get(address: httpx.URL) -> tuple[int, bytes]:
    deadline, body = time.monotonic() + _TIMEOUT_SECONDS, b""
    with httpx.stream("GET", address, timeout=_TIMEOUT_SECONDS) as reply:
        for chunk in reply.iter_bytes():
            body += chunk
            if len(body) > _MAX_BYTES:
                raise _Unavailable(Message("weather.reply_too_large"))
            if time.monotonic() > deadline:
                raise httpx.ReadTimeout("the reply trickles")
        return reply.status_code, body


def _stated_reason(body: bytes) -> str:
    try:
        reason = str(json.loads(body)["reason"])
    except (ValueError, KeyError, TypeError):
        return ""
    key = os.environ.get("OPEN_METEO_API_KEY")
    return (reason.replace(key, "…") if key else reason)[:200].rstrip(".")


def _frame(reply: bytes) -> pd.DataFrame:
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "open-meteo.json")).write_bytes(reply)
        try:
            hourly = read(file, timezone="UTC").hourly
        except InputError as error:
            raise _Unavailable(Message("weather.reply_unreadable")) from error
    weather = hourly.reindex(columns=WEATHER).dropna(axis=1, how="all").dropna(how="all")
    if weather.empty:
        raise _Unavailable(Message("weather.reply_empty"))
    return weather
