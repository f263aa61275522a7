"""When a recipient's briefings are due, and when they want quiet. Both go by the clock of each house."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pandas as pd

from hortcast.periods import HOUR
from hortcast.service.store.database import Entry
from hortcast.service.store.recipients import Recipient

_DAY = timedelta(days=1)
_PAST_MIDNIGHT = 3 * HOUR  # how late a briefing may be, and still be sent on the next date


class Due(NamedTuple):
    """The briefing of one local ``day``, about the houses of those time ``zones`` whose clocks agree."""

    day: date
    zones: list[str]
    houses: list[Entry]


def by_zone(recipient: Recipient, entries: Sequence[Entry]) -> dict[str, list[Entry]]:
    """The recipient's houses. One that has no time zone yet goes with the first that has."""
    own = [entry for entry in entries if recipient.follows(entry.name)]
    usual = next((entry.timezone for entry in own if entry.timezone), "UTC")
    zones = defaultdict(list)
    for entry in own:
        zones[entry.timezone or usual].append(entry)
    return zones


def due_briefings(
    recipient: Recipient, entries: Sequence[Entry], briefed: Mapping[str, date], now: pd.Timestamp
) -> list[Due]:
    """Those whose time has come since the recipient was added, and that are not yet ``briefed``. None is a backlog."""
    if recipient.briefing_at is None:
        return []
    found: dict[tuple[date, datetime], Due] = {}
    for zone, houses in by_zone(recipient, entries).items():
        day = today = now.tz_convert(zone).date()
        if moment_of(day, recipient.briefing_at, zone) > now:
            day -= _DAY
        moment = moment_of(day, recipient.briefing_at, zone)
        is_timely = day == today or now - moment < _PAST_MIDNIGHT
        if is_timely and moment.timestamp() >= recipient.added_at and day > briefed.get(zone, date.min):
            due = found.setdefault((day, moment), Due(day, [], []))
            due.zones.append(zone)
            due.houses.extend(houses)
    return list(found.values())


def next_briefing(
    recipient: Recipient, entries: Sequence[Entry], briefed: Mapping[str, date], now: pd.Timestamp
) -> datetime | None:
    """On the clock of the houses that it is about."""
    if recipient.briefing_at is None:
        return None
    moments = []
    for zone in by_zone(recipient, entries):
        day = max(now.tz_convert(zone).date(), briefed.get(zone, date.min) + _DAY)
        if moment_of(day, recipient.briefing_at, zone).timestamp() < recipient.added_at:
            day += _DAY
        moments.append(moment_of(day, recipient.briefing_at, zone).astimezone(ZoneInfo(zone)))
    return min(moments, default=None)


def quiet_until(recipient: Recipient, zone: str, now: pd.Timestamp) -> datetime | None:
    """When the quiet hours end, if they are under way."""
    if not recipient.quiet:
        return None
    today = now.tz_convert(zone).date()
    start, end = recipient.quiet
    for day in (today - _DAY, today):
        until = moment_of(day + _DAY if end < start else day, end, zone)
        if moment_of(day, start, zone) <= now < until:
            return until
    return None


def moment_of(day: date, clock: time, zone: str) -> datetime:
    """A time that spring skips comes an hour later, and one that autumn repeats is its first pass."""
    return datetime.combine(day, clock, ZoneInfo(zone)).astimezone(UTC)
