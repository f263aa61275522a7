"""Who may do what: an actor, the named actions, and the action that each request is."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, Self, get_args

from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection
from starlette.routing import compile_path

from hortcast.messages import Message
from hortcast.service.store.credentials import Token
from hortcast.service.store.database import Entry, Store
from hortcast.service.store.people import Level, Person
from hortcast.storage.names import site_name

Action = Level | Literal["browse", "manage_account", "manage_people"]
_LEVELS: tuple[Level, ...] = get_args(Level)

# The first that fits a request counts. One that none fits is for owners.
_RULES: tuple[tuple[str, str, Action], ...] = (
    # These answer with only the houses that the actor may view.
    ("GET", "/", "browse"),
    ("GET", "/sites", "browse"),
    ("GET", "/compare", "browse"),
    ("GET", "/comparison", "browse"),
    ("GET", "/metrics", "browse"),
    ("GET", "/openapi.json", "browse"),
    ("POST", "/sign-out", "browse"),
    ("*", "/account{rest:path}", "manage_account"),
    ("*", "/people{rest:path}", "manage_people"),
    # Connections hold addresses and folders.
    ("GET", "/sites/{name}/connections", "view"),
    ("*", "/sites/{name}/connections{rest:path}", "administer"),
    # These store nothing. Advice is put on record, and so is a change.
    ("POST", "/sites/{name}/what-if", "view"),
    ("POST", "/sites/{name}/report", "view"),
    ("GET", "/sites/{name}/change", "change"),
    ("DELETE", "/sites/{name}", "administer"),
    ("GET", "/sites/{name}", "view"),
    ("*", "/sites/{name}", "change"),
    ("GET", "/sites/{name}/{rest:path}", "view"),
    ("*", "/sites/{name}/{rest:path}", "change"),
)
_PATTERNS = [(method, compile_path(path)[0], action) for method, path, action in _RULES]


@dataclass(frozen=True)
class Actor:
    """Whoever a request comes from.

    Attributes:
        everywhere: What they may do to every house, those to come included.
        houses: What they may do to single ones, by name.
        person: None for the service's own token, and for a browser that it or the printed link signed in.
        session: The hash of a browser's cookie.
        is_program: Whether it is a person's token. That can make no way in that would outlast its revoking.
    """

    everywhere: Level | None = None
    houses: Mapping[str, Level] = field(default_factory=dict)
    person: Person | None = None
    session: bytes | None = None
    is_program: bool = False

    @classmethod
    def of(cls, person: Person | None, session: bytes | None = None) -> Self:
        """A person, or else one who holds the service's own token or link."""
        if person is None or person.is_owner:
            return cls("administer", {}, person, session)
        return cls(None, person.houses, person, session)

    def through(self, token: Token) -> "Actor":
        """With what both they and one of their tokens allow."""

        def least(level: Level) -> Level:
            return min(level, token.action, key=_LEVELS.index)

        everywhere = least(self.everywhere) if self.everywhere and not token.site else None
        levels = {name: self._level(name) for name in ([token.site] if token.site else self.houses)}
        houses = {name: least(level) for name, level in levels.items() if level}
        return Actor(everywhere, houses, self.person, is_program=True)

    def may(self, action: Action, site: str | None = None) -> bool:
        """Whether they may do that to the site of that name, or else to every site."""
        if action == "browse":
            return True
        if action == "manage_account":
            return not self.is_program
        if action == "manage_people":
            return self.may("administer") and not self.is_program
        level = self._level(site)
        return level is not None and _LEVELS.index(level) >= _LEVELS.index(action)

    def visible(self, store: Store) -> list[Entry]:
        """The sites that they may view."""
        return [entry for entry in store.entries() if self.may("view", entry.name)]

    def _level(self, site: str | None) -> Level | None:
        return self.everywhere or self.houses.get(site or "")


def actor_of(request: HTTPConnection) -> Actor:
    """The one that the guard found. Where it found none, one who may do nothing to any house."""
    return request.scope.get("actor") or Actor()


def action_of(method: str, path: str) -> tuple[Action, str | None]:
    """What a request would do, and to which site. The name is read as the routes read it."""
    for own_method, pattern, action in _PATTERNS:
        if own_method in (method, "*") and (found := pattern.match(path)):
            name = found.groupdict().get("name")
            return action, site_name(name) if name else None
    return "administer", None


def require(actor: Actor, action: Action, site: str | None = None) -> None:
    """Refuse what an actor may not do. A house that they may not view is answered for like one that is not there."""
    if actor.may(action, site):
        return
    if site is not None and not actor.may("view", site):
        raise HTTPException(404, Message("people.no_such_house", site=site))
    if actor.is_program:
        raise HTTPException(403, Message("people.beyond_token"))
    raise HTTPException(403, Message("people.view_only" if action == "change" else "people.owners_only"))
