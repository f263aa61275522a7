"""Where the service reports on itself: an outside monitor, and the broker that Home Assistant listens to."""

from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from hortcast.service.store.database import Store

Kind = Literal["monitor", "home_assistant"]


@dataclass(frozen=True)
class Outlet:
    """All of it is secret but its ``host``."""

    url: str = field(repr=False)
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @property
    def host(self) -> str:
        """The server's name."""
        return urlsplit(self.url).hostname or ""


def find(store: Store, kind: Kind) -> Outlet | None:
    """The one that is set, if any."""
    rows = store.rows("SELECT url, username, password FROM outlets WHERE name = ?", kind)
    return Outlet(*rows[0]) if rows else None


def save(store: Store, kind: Kind, outlet: Outlet | None) -> None:
    """Set one; None turns it off."""
    if outlet is None:
        store.rows("DELETE FROM outlets WHERE name = ?", kind)
    else:
        row = kind, outlet.url, outlet.username, outlet.password
        store.rows("INSERT OR REPLACE INTO outlets VALUES (?, ?, ?, ?)", *row)


def installation(store: Store) -> str:
    """Eight signs that were drawn for this store."""
    return store.rows("SELECT id FROM installation")[0][0]
