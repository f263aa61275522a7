"""The people of a store, those who are invited among them, and their rights."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.store.database import Conflict, Store

LONGEST_NAME = 64
Level = Literal["view", "change", "administer"]  # each includes those before it


class UnknownPerson(InputError):
    """Nobody has that number, name or invitation."""


@dataclass(frozen=True)
class Person:
    """Someone with an account, or with an invitation to make one.

    Attributes:
        houses: What they may do to each, by its name. An owner needs none.
        password: Its hash. None until they have joined.
        invited_until: In UTC seconds. None once they have joined.
    """

    id: int
    name: str
    is_owner: bool
    houses: Mapping[str, Level]
    password: str | None
    invited_until: int | None

    def houses_to(self, level: Level) -> list[str]:
        """Those on which that is their right."""
        return [name for name, own in self.houses.items() if own == level]


def folded(name: str) -> str:
    """A name as it is compared: a phone's keyboard adds capitals and spaces of its own."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def everyone(store: Store) -> list[Person]:
    """Owners first, and then by name."""
    return _people(store, "ORDER BY is_owner DESC, folded_name")


def has_owner(store: Store) -> bool:
    """Whether any owner has an account."""
    return bool(store.rows("SELECT 1 FROM people WHERE is_owner AND password IS NOT NULL"))


def numbered(store: Store, number: int) -> Person:
    """The one with that id."""
    for person in _people(store, "WHERE id = ?", number):
        return person
    raise UnknownPerson(Message("people.unknown"))


def named(store: Store, name: str) -> Person | None:
    """The one who signs in by that name."""
    return next(iter(_people(store, "WHERE folded_name = ? AND password IS NOT NULL", folded(name))), None)


def invited(store: Store, invitation: bytes, now: float) -> Person:
    """The one whose open invitation has that hash."""
    for person in _people(store, "WHERE invitation = ? AND invited_until > ?", invitation, now):
        return person
    raise UnknownPerson(Message("people.invitation_ended"))


def add_owner(store: Store, name: str, password: str) -> Person:
    """Make an owner's account, with the hash of a password."""
    with store.transaction():
        _require_usable(store, name)
        ((number,),) = store.rows(
            "INSERT INTO people (name, folded_name, is_owner, password) VALUES (?, ?, 1, ?) RETURNING id",
            *(name.strip(), folded(name), password),
        )
        return numbered(store, number)


def invite(
    store: Store,
    name: str,
    is_owner: bool,
    houses: Mapping[str, Level],
    invitation: bytes,
    until: float,
    inviter: Person | None,
) -> Person:
    """Open an invitation, in the place of any earlier one to that name."""
    with store.transaction():
        store.rows("DELETE FROM people WHERE folded_name = ? AND password IS NULL", folded(name))
        _require_usable(store, name)
        if inviter and not numbered(store, inviter.id).is_owner:
            raise Conflict(Message("people.owners_only"))
        ((number,),) = store.rows(
            "INSERT INTO people VALUES (NULL, ?, ?, ?, NULL, ?, ?, ?) RETURNING id",
            *(name.strip(), folded(name), is_owner, invitation, int(until), inviter and inviter.id),
        )
        _grant(store, number, {} if is_owner else houses)
        return numbered(store, number)


def join(store: Store, invitation: bytes, now: float, name: str, password: str) -> Person:
    """Use an invitation up, for an account with that name and the hash of a password."""
    with store.transaction():
        number = invited(store, invitation, now).id
        _require_usable(store, name, number)
        store.rows(
            "UPDATE people SET name = ?, folded_name = ?, password = ?, "
            "invitation = NULL, invited_until = NULL, invited_by = NULL WHERE id = ?",
            *(name.strip(), folded(name), password, number),
        )
        return numbered(store, number)


def set_rights(store: Store, number: int, is_owner: bool, houses: Mapping[str, Level]) -> Person:
    """Replace what someone may do. One who is no longer an owner could come back by an invitation, so theirs end."""
    with store.transaction():
        person = numbered(store, number)
        if not is_owner:
            _require_another_owner(store, person)
            store.rows("DELETE FROM people WHERE invited_by = ?", number)
        store.rows("UPDATE people SET is_owner = ? WHERE id = ?", is_owner, number)
        store.rows("DELETE FROM rights WHERE person = ?", number)
        _grant(store, number, {} if is_owner else houses)
        return numbered(store, number)


def set_password(store: Store, person: Person, password: str) -> Person:
    """Replace the hash of someone's password, and sign them out everywhere."""
    with store.transaction():
        store.rows("UPDATE people SET password = ? WHERE id = ?", password, person.id)
        store.rows("DELETE FROM sessions WHERE person = ?", person.id)
        return numbered(store, person.id)


def remove(store: Store, number: int) -> None:
    """Remove someone with their sessions, their tokens and the open invitations that they made."""
    with store.transaction():
        _require_another_owner(store, numbered(store, number))
        store.rows("DELETE FROM people WHERE id = ?", number)


def _people(store: Store, condition: str, *values: Any) -> list[Person]:
    rights = "SELECT name, action FROM rights JOIN sites ON site = id WHERE person = ? ORDER BY name"
    rows = store.rows(f"SELECT id, name, is_owner, password, invited_until FROM people {condition}", *values)
    return [
        Person(number, name, bool(is_owner), dict(store.rows(rights, number)), password, until)
        for number, name, is_owner, password, until in rows
    ]


def _grant(store: Store, number: int, houses: Mapping[str, Level]) -> None:
    for house, level in houses.items():
        store.rows("INSERT INTO rights VALUES (?, ?, ?)", number, store.entry(house).id, level)


def _require_usable(store: Store, name: str, own_number: int | None = None) -> None:
    if not (folded(name) and len(name) <= LONGEST_NAME and name.isprintable()):
        raise InputError(Message("people.bad_name", longest=LONGEST_NAME))
    if store.rows("SELECT 1 FROM people WHERE folded_name = ? AND id IS NOT ?", folded(name), own_number):
        raise Conflict(Message("people.name_taken", name=name))


def _require_another_owner(store: Store, person: Person) -> None:
    if store.rows("SELECT id FROM people WHERE is_owner AND password IS NOT NULL") == [(person.id,)]:
        raise Conflict(Message("people.last_owner", name=person.name))
