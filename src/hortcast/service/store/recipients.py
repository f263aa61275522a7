"""The people who get messages, and the briefings that they have had."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.store.database import Store

USUAL_TIME = "17:00"  # of a briefing: in time to act before the night
MOST_RECIPIENTS = 200  # each may have a thread waiting on a server that does not answer


@dataclass(frozen=True)
class Address:
    """An Apprise ``url``, which is a secret, and a ``description`` of it that is none."""

    url: str = field(repr=False)
    description: str
    is_sms: bool


@dataclass(frozen=True)
class Recipient:
    """Who is told of which sites, when and how. Times are on the clock of each site.

    Attributes:
        link: Where a phone finds the service, with a closing slash.
        sites: Their names; None for all, with those that are added later.
        briefing_at: None for alerts only.
        quiet: From and until when only urgent alerts are sent.
        weekly: Whether a week's first briefing comes with a review of the week before.
        receiver: The number of its outbox, once it is stored.
    """

    name: str
    added_at: int
    address: Address
    link: str
    sites: frozenset[str] | None
    briefing_at: time | None
    quiet: tuple[time, time] | None
    fahrenheit: bool
    feet: bool
    weekly: bool = True
    receiver: int = -1

    def follows(self, site: str) -> bool:
        """Whether they are told of the site of that name."""
        return self.sites is None or site in self.sites


def every(store: Store) -> list[Recipient]:
    """By name."""
    return _recipients(store, "ORDER BY name")


def find(store: Store, name: str) -> Recipient | None:
    """The one of that name, if there is one."""
    return next(iter(_recipients(store, "WHERE name = ?", name)), None)


def of_receiver(store: Store, receiver: int) -> Recipient | None:
    """The one whose outbox has that number."""
    return next(iter(_recipients(store, "WHERE receiver = ?", receiver)), None)


def following(store: Store, site: int) -> list[Recipient]:
    """Those who are told of one site."""
    chosen = "SELECT receiver FROM recipient_sites WHERE site = ?"
    return _recipients(store, f"WHERE has_every_site OR receiver IN ({chosen})", site)


def save(store: Store, recipient: Recipient) -> int:
    """Add one, or change the one of that name, and give the number of its outbox. What waits there is tried at once."""
    address, times = recipient.address, (recipient.briefing_at, *(recipient.quiet or (None, None)))
    settings = {
        "url": address.url,
        "description": address.description,
        "is_sms": address.is_sms,
        "link": recipient.link,
        **dict(zip(("briefing_at", "quiet_from", "quiet_until"), map(as_text, times), strict=True)),
        "fahrenheit": recipient.fahrenheit,
        "feet": recipient.feet,
        "has_every_site": recipient.sites is None,
        "weekly": recipient.weekly,
    }
    columns, places = ", ".join(settings), ", ".join("?" * len(settings))
    with store.transaction():
        if known := find(store, recipient.name):
            receiver = known.receiver
            store.rows(
                f"UPDATE recipients SET ({columns}) = ({places}) WHERE receiver = ?",
                *(*settings.values(), receiver),
            )
            store.rows("UPDATE receivers SET attempts = 0, retry_at = 0 WHERE id = ?", receiver)
        else:
            if store.rows("SELECT count(*) FROM recipients")[0][0] >= MOST_RECIPIENTS:
                raise InputError(Message("recipients.too_many", most=MOST_RECIPIENTS))
            receiver = store.rows("INSERT INTO receivers DEFAULT VALUES RETURNING id")[0][0]
            store.rows(
                f"INSERT INTO recipients (receiver, name, added_at, {columns}) VALUES (?, ?, ?, {places})",
                *(receiver, recipient.name, recipient.added_at, *settings.values()),
            )
        _choose_sites(store, receiver, recipient.sites)
    return receiver


def delete(store: Store, recipient: Recipient) -> None:
    """Remove one, with all that waits for it."""
    store.rows("DELETE FROM receivers WHERE id = ?", recipient.receiver)


def briefed(store: Store, recipient: Recipient) -> dict[str, date]:
    """By time zone, the local date of the last briefing."""
    rows = store.rows("SELECT timezone, date FROM briefings WHERE receiver = ?", recipient.receiver)
    return {zone: date.fromisoformat(day) for zone, day in rows}


def mark_briefed(store: Store, recipient: Recipient, zones: Iterable[str], day: date) -> None:
    """Note that the briefing of a local date is written."""
    for zone in zones:
        store.rows("INSERT OR REPLACE INTO briefings VALUES (?, ?, ?)", recipient.receiver, zone, str(day))


def _choose_sites(store: Store, receiver: int, names: frozenset[str] | None) -> None:
    store.rows("DELETE FROM recipient_sites WHERE receiver = ?", receiver)
    if names is None:
        return
    for name in names:
        store.rows("INSERT INTO recipient_sites VALUES (?, ?)", receiver, store.entry(name).id)
    chosen = "SELECT site FROM recipient_sites WHERE receiver = ?1"
    store.rows(
        f"DELETE FROM outbox WHERE receiver = ?1 AND site IS NOT NULL AND site NOT IN ({chosen})", receiver
    )


def _recipients(store: Store, condition: str, *values: Any) -> list[Recipient]:
    sites = (
        "SELECT group_concat(sites.name, '/') FROM recipient_sites AS chosen JOIN sites ON sites.id = site "
        "WHERE chosen.receiver = recipients.receiver"
    )
    return [
        _recipient(*row) for row in store.rows(f"SELECT *, ({sites}) FROM recipients {condition}", *values)
    ]


def _recipient(
    receiver: int,
    name: str,
    added_at: int,
    url: str,
    description: str,
    is_sms: int,
    link: str,
    briefing_at: str | None,
    quiet_from: str | None,
    quiet_until: str | None,
    fahrenheit: int,
    feet: int,
    has_every_site: int,
    weekly: int,
    sites: str | None,
) -> Recipient:
    return Recipient(
        name,
        added_at,
        Address(url, description, bool(is_sms)),
        link,
        None if has_every_site else frozenset(sites.split("/") if sites else ()),
        time.fromisoformat(briefing_at) if briefing_at else None,
        (time.fromisoformat(quiet_from), time.fromisoformat(quiet_until))
        if quiet_from and quiet_until
        else None,
        bool(fahrenheit),
        bool(feet),
        bool(weekly),
        receiver,
    )


def as_text(clock: time | None) -> str | None:
    """Such as "17:00"."""
    return None if clock is None else clock.isoformat("minutes")
