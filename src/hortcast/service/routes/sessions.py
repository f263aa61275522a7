"""Who is signed in with a browser. Sessions are kept in memory, so a restart ends them all."""

import secrets
import time

from starlette.requests import HTTPConnection

LIFETIME_S = 30 * 24 * 3600
_MOST = 1000


class Sessions:
    """``code`` signs a browser in for as long as this run lasts. It is printed, which the token may not be."""

    def __init__(self, token: str) -> None:
        self.code, self._token = secrets.token_urlsafe(24), token
        self._ends: dict[str, float] = {}

    def is_token(self, given: bytes) -> bool:
        """Whether it is the service's token."""
        return secrets.compare_digest(given, self._token.encode())

    def start(self, secret: str) -> str | None:
        """A new session's key, if the ``secret`` is the code or the token."""
        if not (
            secrets.compare_digest(secret.encode(), self.code.encode()) or self.is_token(secret.encode())
        ):
            return None
        key = secrets.token_urlsafe(32)
        self._ends = dict(list(self._ends.items())[-_MOST:]) | {key: time.monotonic() + LIFETIME_S}
        return key

    def holds(self, request: HTTPConnection) -> bool:
        """Whether a request comes with a session."""
        return self._ends.get(request.cookies.get(cookie_name(request), ""), 0) > time.monotonic()

    def end(self, request: HTTPConnection) -> None:
        """End the request's session."""
        self._ends.pop(request.cookies.get(cookie_name(request), ""), None)


def cookie_name(request: HTTPConnection) -> str:
    """Browsers share cookies between a host's ports, so each port has a name of its own."""
    return f"hortcast-{(request.scope.get('server') or (0, 0))[1]}"
