"""Finding out who a request is from, and signing browsers in and out."""

import secrets
from collections.abc import Callable

from starlette.requests import HTTPConnection
from starlette.responses import Response

from hortcast.quality.grids import DAY_S
from hortcast.service import passwords
from hortcast.service.access import Actor, actor_of
from hortcast.service.passwords import digest, new_secret
from hortcast.service.routes.guesses import Guesses
from hortcast.service.store import credentials, people
from hortcast.service.store.people import Person, UnknownPerson
from hortcast.service.work.live import Live

_COOKIE_S = 400 * DAY_S  # the longest that browsers keep one. The store says when its session ends.


class Sessions:
    """``code`` signs a browser in for as long as this run lasts. It is printed, which the token may not be.

    All but ``is_token`` may wait for the store, and so belong in a thread.
    """

    def __init__(self, live: Live, token: str) -> None:
        self.code, self._token = new_secret(), token
        self._store, self._clock, self._guesses = live.store, live.clock, Guesses(live.clock)

    def is_token(self, given: bytes) -> bool:
        """Whether it is the service's own token."""
        return secrets.compare_digest(given, self._token.encode())

    def is_link(self, code: str) -> bool:
        """Whether it is the code that this run printed, or that of ``hortcast link``."""
        is_printed = secrets.compare_digest(digest(code), digest(self.code))
        return is_printed or credentials.is_link(self._store, digest(code), self._now())

    def is_typed_token(self, request: HTTPConnection, token: str) -> bool:
        """Whether the service's token was typed. Guesses are slowed."""
        return self._guess(request, "", lambda: self.is_token(token.encode()))

    def with_password(self, request: HTTPConnection, name: str, password: str) -> Person | None:
        """The one who has that name and password. Guesses are slowed, and a new password has had none."""
        person = people.named(self._store, name)
        hashed = person.password if person else None
        account = hashed or digest(people.folded(name)).hex()
        return person if self._guess(request, account, lambda: passwords.matches(hashed, password)) else None

    def by_token(self, given: bytes) -> Actor | None:
        """The program that has that token of some person's."""
        token = credentials.use_token(self._store, digest(given.decode("latin-1")), self._now())
        maker = self._actor(token.person) if token else None
        return maker.through(token) if token and maker else None

    def by_cookie(self, request: HTTPConnection) -> Actor | None:
        """The one whose browser is signed in."""
        if key := request.cookies.get(self._cookie_name()):
            for hashed in (digest(key), self._bound_to_token(key)):
                if session := credentials.use_session(self._store, hashed, self._now()):
                    return self._actor(session.person, hashed)
        return None

    def start(
        self, request: HTTPConnection, response: Response, person: Person | None, by_token: bool = False
    ) -> None:
        """Sign a browser in, in the place of any session that it has. One started ``by_token`` ends with that token."""
        key, earlier = new_secret(), self.by_cookie(request)
        hashed = self._bound_to_token(key) if by_token else digest(key)
        credentials.add_session(self._store, hashed, person, self._now())
        if earlier and earlier.session:
            credentials.end_session(self._store, earlier.session)
        response.set_cookie(
            self._cookie_name(),
            key,
            _COOKIE_S,
            path=request.base_url.path,
            secure=request.url.scheme == "https",
            httponly=True,
            samesite="lax",
        )

    def end(self, request: HTTPConnection, response: Response) -> None:
        """End the request's session."""
        if session := actor_of(request).session:
            credentials.end_session(self._store, session)
        response.delete_cookie(self._cookie_name(), request.base_url.path)

    def _actor(self, person: int | None, session: bytes | None = None) -> Actor | None:
        try:
            return Actor.of(None if person is None else people.numbered(self._store, person), session)
        except UnknownPerson:  # removed this very moment
            return None

    def _guess(self, request: HTTPConnection, account: str, is_right: Callable[[], bool]) -> bool:
        return self._guesses.check(request.client.host if request.client else "", account, is_right)

    def _bound_to_token(self, key: str) -> bytes:
        return digest(f"{key} {self._token}")

    def _cookie_name(self) -> str:
        """Browsers share cookies between a host's ports, so each store has a name of its own."""
        return f"hortcast-{credentials.identity(self._store)}"

    def _now(self) -> float:
        return self._clock().timestamp()
