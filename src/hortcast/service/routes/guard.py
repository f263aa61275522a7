"""The token and the sessions that guard the service."""

import base64
from collections.abc import MutableMapping
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from hortcast.messages import Message
from hortcast.service.pages.frame import sign_in_page, wants_page
from hortcast.service.routes.sessions import Sessions

_OPEN = ("/healthz", "/sign-in")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Refuses every request without the token or a session, before any of its body is read.

    Programs send the token as a bearer token, or to read as the password of HTTP Basic. A browser repeats a password
    or a cookie for other sites' pages too. So the first never writes, and the second only from our own pages.
    """

    def __init__(self, app: ASGIApp, sessions: Sessions) -> None:
        self._app, self._sessions = app, sessions

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        is_static = scope["path"].startswith("/static/")

        async def with_headers(message: MutableMapping[str, Any]) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    _HEADERS | {"Cache-Control": "no-cache" if is_static else "no-store"}
                )
            await send(message)

        refusal = None if is_static or scope["path"] in _OPEN else self._refusal(Request(scope))
        return await (refusal or self._app)(scope, receive, with_headers)

    def _refusal(self, request: Request) -> Response | None:
        is_reading = request.method == "GET"
        if self._has_token(request, is_reading):
            return None
        if self._sessions.holds(request):
            foreign = JSONResponse({"detail": Message("service.foreign_page")}, 403)
            return None if is_reading or _is_from_own_page(request) else foreign
        if wants_page(request):
            return HTMLResponse(sign_in_page(request), 401, {"WWW-Authenticate": "Bearer"})
        detail = Message("service.no_token")
        refusal = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        if (
            is_reading and "sec-fetch-site" not in request.headers
        ):  # a browser would ask, and remember the answer
            refusal.headers.append("WWW-Authenticate", 'Basic realm="hortcast", charset="UTF-8"')
        return refusal

    def _has_token(self, request: Request, is_reading: bool) -> bool:
        scheme, _, text = request.headers.get("authorization", "").partition(" ")
        given = text.strip().encode("latin-1")
        if scheme.lower() == "basic" and is_reading:
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except ValueError:
                return False
        elif scheme.lower() != "bearer":
            return False
        return self._sessions.is_token(given)


def _is_from_own_page(request: Request) -> bool:
    """By headers that no page can set. Browsers send the first only to loopback, and over TLS."""
    if "sec-fetch-site" in request.headers:
        return request.headers["sec-fetch-site"] == "same-origin"
    return request.headers.get("origin") in [
        f"{scheme}://{request.headers.get('host')}" for scheme in ("http", "https")
    ]
