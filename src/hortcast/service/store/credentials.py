"""Sessions, tokens and sign-in links, each known by the hash of its secret. Times are UTC seconds."""

import sqlite3
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hortcast.messages import Message
from hortcast.quality.grids import DAY_S
from hortcast.service.store.database import Conflict, Store
from hortcast.service.store.people import Level, Person, UnknownPerson, numbered

IDLE_S = 30 * DAY_S  # after which a session that is not used ends
MOST_EACH = 100  # sessions, and tokens, that one person has
_NOTED_EVERY_S = 3600  # so that not every request writes to the disk


@dataclass(frozen=True)
class Session:
    """A browser that is signed in, as a ``person`` or without an account."""

    hash: bytes
    person: int | None


@dataclass(frozen=True)
class Token:
    """A program's. It allows the ``action`` on one ``site`` or on all, as far as its ``person`` may."""

    id: int
    person: int
    label: str
    action: Level
    site: str | None
    made_at: int
    used_at: int | None


def identity(store: Store) -> str:
    """What tells this store from others. It is no secret."""
    return store.rows("SELECT name FROM identity")[0][0]


def add_session(store: Store, hashed: bytes, person: Person | None, now: float) -> None:
    """Start one, and drop those that have run out. It is refused if the password has changed since it was checked."""
    number = person.id if person else None
    with store.transaction():
        if person and numbered(store, person.id).password != person.password:
            raise UnknownPerson(Message("people.wrong_password"))
        store.rows(
            "DELETE FROM sessions WHERE used_at <= ? OR hash IN "
            "(SELECT hash FROM sessions WHERE person IS ? ORDER BY used_at DESC, rowid DESC LIMIT -1 OFFSET ?)",
            *(now - IDLE_S, number, MOST_EACH - 1),
        )
        store.rows("INSERT INTO sessions VALUES (?, ?, ?)", hashed, number, int(now))


def use_session(store: Store, hashed: bytes, now: float) -> Session | None:
    """The session with that hash, which now lasts longer."""
    for person, used_at in store.rows(
        "SELECT person, used_at FROM sessions WHERE hash = ? AND used_at > ?", hashed, now - IDLE_S
    ):
        _note_use(store, "sessions", hashed, used_at, now)
        return Session(hashed, person)
    return None


def other_sessions(store: Store, person: int | None, own: bytes | None, now: float) -> int:
    """How many someone has besides their ``own``. With no ``person``, how many have no account."""
    query = "SELECT count(*) FROM sessions WHERE person IS ? AND hash IS NOT ? AND used_at > ?"
    return store.rows(query, person, own, now - IDLE_S)[0][0]


def end_other_sessions(store: Store, person: int | None, own: bytes | None) -> None:
    """End those that ``other_sessions`` counts."""
    store.rows("DELETE FROM sessions WHERE person IS ? AND hash IS NOT ?", person, own)


def end_session(store: Store, hashed: bytes) -> None:
    """End one."""
    store.rows("DELETE FROM sessions WHERE hash = ?", hashed)


def add_token(
    store: Store, hashed: bytes, person: Person, label: str, action: Level, site: str | None, now: float
) -> Token:
    """Keep a new one."""
    with store.transaction():
        if len(tokens_of(store, person)) >= MOST_EACH:
            raise Conflict(Message("people.too_many_tokens", most=MOST_EACH))
        store.rows(
            "INSERT INTO tokens VALUES (NULL, ?, ?, ?, ?, ?, ?, NULL)",
            *(hashed, person.id, label, action, store.entry(site).id if site else None, int(now)),
        )
        return _tokens(store, "hash = ?", hashed)[0]


def use_token(store: Store, hashed: bytes, now: float) -> Token | None:
    """The token with that hash, whose use is noted."""
    for token in _tokens(store, "hash = ?", hashed):
        _note_use(store, "tokens", hashed, token.used_at or 0, now)
        return token
    return None


def tokens_of(store: Store, person: Person) -> list[Token]:
    """The oldest first."""
    return _tokens(store, "person = ?", person.id)


def revoke_token(store: Store, person: Person, number: int) -> None:
    """End one of someone's tokens."""
    if not store.rows("DELETE FROM tokens WHERE id = ? AND person = ? RETURNING id", number, person.id):
        raise UnknownPerson(Message("people.unknown_token"))


def add_link(store: Store, hashed: bytes, until: float) -> None:
    """Keep a sign-in link, in the place of any earlier one."""
    with store.transaction():
        store.rows("DELETE FROM sign_in_links")
        store.rows("INSERT INTO sign_in_links VALUES (?, ?)", hashed, int(until))


def is_link(store: Store, hashed: bytes, now: float) -> bool:
    """Whether a sign-in link with that hash still holds."""
    return bool(store.rows("SELECT 1 FROM sign_in_links WHERE hash = ? AND valid_until > ?", hashed, now))


def _tokens(store: Store, condition: str, value: Any) -> list[Token]:
    rows = store.rows(
        "SELECT tokens.id, person, label, action, sites.name, made_at, used_at "
        f"FROM tokens LEFT JOIN sites ON site = sites.id WHERE {condition} ORDER BY tokens.id",
        value,
    )
    return [Token(*row) for row in rows]


def _note_use(store: Store, table: str, hashed: bytes, used_at: float, now: float) -> None:
    if now - used_at >= _NOTED_EVERY_S:
        with suppress(sqlite3.OperationalError):  # a full disk must not keep people from reading
            store.rows(f"UPDATE {table} SET used_at = ? WHERE hash = ?", int(now), hashed)
