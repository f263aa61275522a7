"""Who may do what."""

from dataclasses import dataclass
from typing import Literal

from starlette.requests import HTTPConnection

Action = Literal["view", "change", "administer"]


@dataclass(frozen=True)
class Actor:
    """Whoever a request comes from."""

    def may(self, action: Action, site: str | None = None) -> bool:
        """Whether they may do that, to the site of that name if it is about one."""
        return True


def actor_of(request: HTTPConnection) -> Actor:
    """The one that the guard found."""
    return Actor()
