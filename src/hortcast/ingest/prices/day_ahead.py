"""Fetching a bidding zone's day-ahead prices, from Energy-Charts or from ENTSO-E."""

import json
import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast import download
from hortcast.download import Busy, Reply, Unavailable
from hortcast.errors import InputError
from hortcast.ingest.prices import read_prices
from hortcast.messages import Message
from hortcast.periods import DAY, HOUR, WEEK, date_of, midnight
from hortcast.quality.bidding_zones import OPEN_ZONES, ZONES
from hortcast.site import Site
from hortcast.storage.cache import Cache
from hortcast.targets.climate import forecast_start

ENERGY_CHARTS, ENTSOE = "Energy-Charts", "ENTSO-E"
MARKET_CLOCK = "Europe/Brussels"
_PUBLISHED_AT = 13  # o'clock on that clock, or up to some hours later
_SECONDS, _MOST_BYTES = 20, 4 * 2**20
_LEAST_REST, _LATE_ONES_ASKED_EVERY = HOUR / 60, HOUR / 4


@dataclass(frozen=True, eq=False)
class DayAhead:
    """Hourly ``prices`` for a kWh in euros, in UTC; their ``source``, and the ``licence`` that it states."""

    prices: pd.Series
    source: str
    licence: str = ""

    @property
    def credit(self) -> Message:
        """What must be shown with them."""
        if self.source == ENTSOE:
            return Message("day_ahead.credit_entsoe")
        return Message("day_ahead.credit_energy_charts", licence=self.licence)

    @property
    def until(self) -> pd.Timestamp:
        """When the last price ends."""
        return self.prices.index[-1] + HOUR

    def reaches(self, day: date) -> bool:
        """Whether they go on to the end of that date of the market."""
        return self.until >= end_of(day)


def published_until(time: pd.Timestamp) -> date:
    """The last date of the market whose prices should be out at ``time``."""
    today = date_of(time, MARKET_CLOCK)
    return (today + DAY if time.tz_convert(MARKET_CLOCK).hour >= _PUBLISHED_AT else today).date()


def next_published(time: pd.Timestamp) -> pd.Timestamp:
    """When the prices of one more day should be out."""
    return (
        (pd.Timestamp(published_until(time)) + _PUBLISHED_AT * HOUR)
        .tz_localize(MARKET_CLOCK)
        .tz_convert("UTC")
    )


def end_of(day: date) -> pd.Timestamp:
    """When a date of the market ends, in UTC."""
    return midnight(pd.Timestamp(day) + DAY, MARKET_CLOCK).tz_convert("UTC")


def token_from_environment() -> str | None:
    """The user's key to ENTSO-E."""
    return os.environ.get("ENTSOE_TOKEN", "").strip() or None


def fetch(
    zone: str,
    dates: tuple[date, date],
    token: str | None,
    now: pd.Timestamp,
    through: Callable[[str, Callable[[], DayAhead]], DayAhead] = lambda source, call: call(),
) -> DayAhead:
    """The prices from the first to the last of some dates: Energy-Charts' where they are open, and else ENTSO-E's.

    Args:
        through: Makes each call, given the name of its source, and so can keep to that one's limits.

    Raises:
        Unavailable: With the cause for each source.
    """
    calls = {ENERGY_CHARTS: partial(_from_energy_charts, zone, dates, now)} if zone in OPEN_ZONES else {}
    if token:
        calls[ENTSOE] = partial(_from_entsoe, zone, dates, token, now)
    causes, rests = [], []
    for source, call in calls.items():
        try:
            return through(source, call)
        except Unavailable as error:
            causes.append(Message("day_ahead.source_failed", source=source, reason=error.message))
            rests += [error.rest] if isinstance(error, Busy) else []
    if not token and (not causes or "day_ahead.not_open" in causes[0].codes):
        causes.append(Message("day_ahead.needs_token", zone=zone))
    why = Message.joined(*causes)
    raise Busy(why, min(rests)) if len(rests) == len(causes) else Unavailable(why)


def prices_for(site: Site, asked: pd.Timestamp) -> tuple[pd.Series | None, Message | None]:
    """Those of the site file's zone for the week after the site's end, as far as they were out when it is ``asked``.

    With them comes their credit, or why there are none. Nothing is sent unless ``prices.fetch_zone`` is set.
    """
    if (zone := site.config.prices.fetch_zone) is None:
        return None, None
    start = forecast_start(site)
    last = min(published_until(asked), date_of(start + WEEK, MARKET_CLOCK).date())
    first = min(date_of(start, MARKET_CLOCK).date(), last)
    try:
        fetched = _kept_or_fetched(zone, (first, last), pd.Timestamp.now("UTC"))
    except Unavailable as error:
        return None, Message("day_ahead.unavailable", reason=error.message)
    if (ahead := fetched.prices.loc[start : end_of(last) - HOUR]).empty:
        return None, Message("day_ahead.unavailable", reason=Message("day_ahead.none_ahead"))
    return ahead, fetched.credit


def _kept_or_fetched(zone: str, dates: tuple[date, date], now: pd.Timestamp) -> DayAhead:
    """Published prices do not change, and a few commands in a row would exceed Energy-Charts' two calls a minute."""
    cache, key = Cache("day-ahead-v1"), repr((zone, dates, _energy_charts_address(), _entsoe_address()))
    if kept := cache.get(key):
        earlier = DayAhead(kept.table["price"].rename_axis("time"), **kept.about)
        if earlier.reaches(dates[1]) or abs(now - kept.at) < _LATE_ONES_ASKED_EVERY:
            return earlier
    fetched = fetch(zone, dates, token_from_environment(), now)
    cache.remove_before(now - WEEK)
    cache.put(key, fetched.prices.to_frame("price"), now, source=fetched.source, licence=fetched.licence)
    return fetched


def _energy_charts_address() -> str:
    return os.environ.get("ENERGY_CHARTS_URL") or "https://api.energy-charts.info/price"


def _entsoe_address() -> str:
    return os.environ.get("ENTSOE_URL") or "https://web-api.tp.entsoe.eu/api"


def _from_energy_charts(zone: str, dates: tuple[date, date], now: pd.Timestamp) -> DayAhead:
    params = {"bzn": zone, "start": dates[0].isoformat(), "end": dates[1].isoformat()}
    reply = _get(_energy_charts_address(), params, now)
    if reply.status != 200:
        raise Unavailable(Message("day_ahead.none_out") if reply.status == 404 else _refusal(reply))
    try:
        licence = str(json.loads(reply.body)["license_info"])
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise Unavailable(Message("day_ahead.no_licence")) from error
    if not licence.startswith("CC BY 4.0"):
        raise Unavailable(Message("day_ahead.not_open"))
    return DayAhead(_read(reply.body, "reply.json"), ENERGY_CHARTS, licence[:200].rstrip("."))


def _from_entsoe(zone: str, dates: tuple[date, date], token: str, now: pd.Timestamp) -> DayAhead:
    params = {
        "securityToken": token,
        "documentType": "A44",
        "contract_MarketAgreement.type": "A01",  # day-ahead, not intraday
        "in_Domain": ZONES[zone],
        "out_Domain": ZONES[zone],
        "periodStart": f"{end_of(dates[0] - DAY):%Y%m%d%H%M}",
        "periodEnd": f"{end_of(dates[1]):%Y%m%d%H%M}",
    }
    reply = _get(_entsoe_address(), params, now)
    if reply.status in (401, 403):
        raise Unavailable(Message("day_ahead.token_refused"))
    if b"No matching data found" in reply.body:  # which comes with status 200, or with 400
        raise Unavailable(Message("day_ahead.none_out"))
    if reply.status != 200:
        raise Unavailable(_refusal(reply))
    if b"<TimeSeries" not in reply.body:  # the reader would quote its words, which may repeat the token
        raise Unavailable(Message("day_ahead.no_prices_in_reply"))
    return DayAhead(_read(reply.body, "reply.xml"), ENTSOE)


def _get(address: str, params: dict[str, Any], now: pd.Timestamp) -> Reply:
    try:
        reply = download.get(address, params=params, most_bytes=_MOST_BYTES, seconds=_SECONDS)
    except Unavailable as error:
        raise Busy(error.message) from None
    if reply.status == 429:
        raise Busy(Message("day_ahead.too_many_calls"), max(reply.retry_after(now), _LEAST_REST))
    if reply.status != 200 and (rest := reply.retry_after(now)):
        raise Busy(_refusal(reply), rest)
    return reply


def _refusal(reply: Reply) -> Message:
    return Message("day_ahead.refused", status=reply.status)


def _read(body: bytes, name: str) -> pd.Series:
    """As a file of a site that reckons in euros, so that any other money is refused."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, name)).write_bytes(body)
        try:
            return read_prices(file, Site.from_frames(timezone=MARKET_CLOCK)).dropna()
        except InputError as error:
            raise Unavailable(_unreadable(error.message)) from error


def _unreadable(fault: Message) -> Message:
    if fault.code == "reading.other_currency":
        return Message("day_ahead.not_in_euros", stated=fault.values["stated"])
    is_not_out = fault.code in ("prices.none", "prices.other_auction")
    return Message("day_ahead.none_out" if is_not_out else "day_ahead.no_prices_in_reply")
