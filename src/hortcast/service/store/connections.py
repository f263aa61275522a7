"""Each site's connections, how far they have been read, and the messages that wait to be imported."""

import json
from dataclasses import dataclass
from functools import lru_cache

from hortcast.connections import connection_from
from hortcast.connections.base import MOST_FOUND, Connection, Found, Heard, Position
from hortcast.connections.payloads import Last
from hortcast.errors import Damaged, InputError
from hortcast.messages import Message
from hortcast.service.store.database import Entry, Store, UnknownImport

MOST_WAITING = 500_000  # messages of one connection, which is a year of one a minute
_AT_ONCE = 20_000  # messages in one import


class UnknownConnection(UnknownImport):
    """The site has no connection of that name."""


@dataclass(frozen=True)
class Link:
    """A connection as the store lists it. ``last_reading`` is in UTC seconds."""

    id: int
    site_id: int
    site: str
    timezone: str | None
    name: str
    settings: str
    last_reading: int | None
    has_mail: bool

    @property
    def connection(self) -> Connection:
        """Its settings, which must be sound."""
        if (connection := _connection(self.settings)) is None:
            raise Damaged(Message("connections.damaged"))
        return connection


def links(store: Store, entry: Entry | None = None) -> list[Link]:
    """Those of one site, or of all; the oldest first."""
    rows = store.rows(
        "SELECT own.id, site, sites.name, timezone, own.name, own.settings, last_reading, "
        "EXISTS (SELECT 1 FROM inbox WHERE connection = own.id) "
        "FROM connections AS own JOIN sites ON site = sites.id WHERE site = coalesce(?, site) ORDER BY own.id",
        entry and entry.id,
    )
    return [Link(*row) for row in rows]


def link(store: Store, entry: Entry, name: str) -> Link:
    """The site's connection of that name."""
    if found := next((each for each in links(store, entry) if each.name == name), None):
        return found
    raise UnknownConnection(Message("connections.unknown", name=name))


def save(
    store: Store, entry: Entry, name: str, connection: Connection, found: list[Found], anew: bool
) -> None:
    """Add or replace one. If it starts ``anew``, it is read from the beginning."""
    with store.transaction():
        ((number,),) = store.rows(
            "INSERT INTO connections (site, name, settings, found) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (site, name) DO UPDATE SET settings = ?3, found = ?4, digests = '' RETURNING id",
            *(entry.id, name, connection.model_dump_json(), json.dumps(found)),
        )
        for table in ("positions", "topics") if anew else ():
            store.rows(f"DELETE FROM {table} WHERE connection = ?", number)


def delete(store: Store, own: Link) -> None:
    """Its imports stay."""
    store.rows("DELETE FROM connections WHERE id = ?", own.id)


def found(store: Store, own: Link) -> list[Found]:
    """What it had when it was last tried, and what has been heard from it since."""
    (text,) = store.rows("SELECT found FROM connections WHERE id = ?", own.id)[0]
    by_name = {each[0]: Found(*each) for each in json.loads(text)}
    for last in lasts(store, own.id):
        by_name |= {name: Found(name, name, f"{value:g}", last.time) for name, value in last.values.items()}
    return list(by_name.values())[:MOST_FOUND]


def position(store: Store, own: Link) -> Position:
    """How far it has been read."""
    rows = store.rows("SELECT key, value FROM positions WHERE connection = ?", own.id)
    return {key: json.loads(value) for key, value in rows}


def advance(store: Store, own: Link, moved: Position, last_reading: int | None) -> None:
    """Within a transaction, store a delivery's position. Its messages leave the inbox."""
    if not store.rows(
        "UPDATE connections SET last_reading = nullif(max(coalesce(last_reading, 0), ?), 0) "
        "WHERE id = ? AND settings = ? RETURNING id",
        *(last_reading or 0, own.id, own.settings),
    ):
        raise UnknownConnection(Message("connections.unknown", name=own.name))
    for key, value in moved.items():
        store.rows("REPLACE INTO positions VALUES (?, ?, ?)", own.id, key, json.dumps(value))
    store.rows("DELETE FROM inbox WHERE connection = ? AND id <= ?", own.id, moved.get("heard", 0))


def digests(store: Store, own: Link) -> set[str]:
    """Those of the last round's exports, which a server may give again unchanged."""
    return {
        it
        for (text,) in store.rows("SELECT digests FROM connections WHERE id = ?", own.id)
        for it in text.split()
    }


def keep_digests(store: Store, own: Link, latest: set[str]) -> None:
    """Put some in their place."""
    store.rows("UPDATE connections SET digests = ? WHERE id = ?", " ".join(latest), own.id)


def inbox(store: Store, own: Link) -> list[Heard]:
    """Its oldest messages."""
    query = "SELECT id, time, readings FROM inbox WHERE connection = ? ORDER BY id LIMIT ?"
    return [
        Heard(number, time, json.loads(text)) for number, time, text in store.rows(query, own.id, _AT_ONCE)
    ]


def trim_inbox(store: Store, own: Link) -> None:
    """Drop the oldest messages of one that has long been refused."""
    edge = "SELECT id FROM inbox WHERE connection = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2"
    store.rows(f"DELETE FROM inbox WHERE connection = ?1 AND id <= ({edge})", own.id, MOST_WAITING)


def lasts(store: Store, number: int, topic: str | None = None) -> list[Last]:
    """The last message of one of a connection's topics, or of each."""
    condition, values = ("AND topic = ?", [topic]) if topic else ("", [])
    rows = store.rows(f"SELECT last FROM topics WHERE connection = ? {condition}", number, *values)
    return [Last(*json.loads(text)) for (text,) in rows]


def has_room(store: Store, number: int) -> bool:
    """Whether one more topic may be remembered for a connection, to be ticked."""
    return store.rows("SELECT count(*) FROM topics WHERE connection = ?", number)[0][0] < MOST_FOUND


def hear(
    store: Store, number: int, topic: str, last: Last, time: float | None, values: dict[str, float]
) -> None:
    """Remember a message, and put its ``values`` in the inbox if it has a ``time``."""
    with store.transaction():
        store.rows("REPLACE INTO topics VALUES (?, ?, ?)", number, topic, json.dumps(last))
        if time and values:
            store.rows("INSERT INTO inbox VALUES (NULL, ?, ?, ?)", number, int(time), json.dumps(values))


def listener_name(store: Store) -> str:
    """One that no other store has."""
    return store.rows("SELECT name FROM listener")[0][0]


@lru_cache(maxsize=4096)
def _connection(settings: str) -> Connection | None:
    try:
        return connection_from(json.loads(settings))
    except (InputError, ValueError, AttributeError):
        return None
