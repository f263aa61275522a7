"""What every request passes before any of its body is read."""

import base64
import re
from collections.abc import Callable, MutableMapping
from typing import Any
from urllib.parse import urlencode

import anyio
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.access import Actor, action_of, require
from hortcast.service.pages.frame import wants_page
from hortcast.service.pages.signing_in import sign_in_page
from hortcast.service.routes.sessions import Sessions

OPEN = ("/healthz", "/sign-in", "/join")
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "connect-src 'self'; manifest-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
}
_PREFIX = re.compile(r"(/[A-Za-z0-9][A-Za-z0-9._~-]*)+/?")


class Guard:
    """Finds out who a request is from, and refuses it unless ``access`` allows them what it would do.

    Programs send a token as a bearer token, or to read as the password of HTTP Basic. A browser repeats a password
    or a cookie for other sites' pages too. So the first never writes, and the second only from our own pages.

    Args:
        refusal: Makes the answer to an error.
    """

    def __init__(
        self, app: ASGIApp, sessions: Sessions, refusal: Callable[[Request, Exception], Response]
    ) -> None:
        self._app, self._sessions, self._refusal = app, sessions, refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        request, is_static = Request(scope), scope["path"].startswith("/static/")
        # A proxy that serves us under a path says which. Of all addresses, only ``base_url`` goes by this.
        if _PREFIX.fullmatch(prefix := request.headers.get("x-forwarded-prefix", "")):
            scope["app_root_path"] = prefix
        headers = _HEADERS | {
            "Cache-Control": "no-cache" if is_static else "no-store",
            # The address of an open page may hold a secret, which a proxy would log with each style sheet.
            "Referrer-Policy": "strict-origin" if scope["path"] in OPEN else "same-origin",
        }

        async def with_headers(message: MutableMapping[str, Any]) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        try:
            answer = self._app if is_static else await self._admitted(request)
        except (HTTPException, InputError) as error:
            answer = self._refusal(request, error)
        return await answer(scope, receive, with_headers)

    async def _admitted(self, request: Request) -> ASGIApp:
        path, is_reading = request.scope["path"], request.method == "GET"
        if path in OPEN:
            # A program may sign in, and says nothing of where from. Another site's page may not.
            if request.method == "POST" and (
                "sec-fetch-site" in request.headers or "origin" in request.headers
            ):
                _require_own_page(request)
            return self._app
        if (actor := await self._actor(request, is_reading)) is None:
            return await anyio.to_thread.run_sync(_challenge, request, is_reading)
        request.scope["actor"] = actor
        if actor.session and not is_reading:
            _require_own_page(request)
        require(actor, *action_of(request.method, path))
        if path.rstrip() == "/comparison" and not actor.may("view"):  # the router overlooks a line's end
            _narrow_comparison(request, actor)
        return self._app

    async def _actor(self, request: Request, is_reading: bool) -> Actor | None:
        token = _token_in(request, is_reading)
        if token and self._sessions.is_token(token):
            return Actor.of(None)
        if token and (program := await anyio.to_thread.run_sync(self._sessions.by_token, token)):
            return program
        return await anyio.to_thread.run_sync(self._sessions.by_cookie, request)


def _token_in(request: Request, is_reading: bool) -> bytes | None:
    scheme, _, text = request.headers.get("authorization", "").partition(" ")
    given = text.strip().encode("latin-1")
    if scheme.lower() == "basic" and is_reading:
        try:
            return base64.b64decode(given).partition(b":")[2]
        except ValueError:
            return None
    return given if scheme.lower() == "bearer" else None


def _challenge(request: Request, is_reading: bool) -> Response:
    if wants_page(request):
        return HTMLResponse(sign_in_page(request), 401, {"WWW-Authenticate": "Bearer"})
    refusal = JSONResponse({"detail": Message("service.no_token")}, 401, {"WWW-Authenticate": "Bearer"})
    if is_reading and "sec-fetch-site" not in request.headers:  # a browser would ask, and remember the answer
        refusal.headers.append("WWW-Authenticate", 'Basic realm="hortcast", charset="UTF-8"')
    return refusal


def _require_own_page(request: Request) -> None:
    """By headers that no page can set. Browsers send the first only to loopback, and over TLS."""
    if "sec-fetch-site" in request.headers:
        is_own = request.headers["sec-fetch-site"] == "same-origin"
    else:
        own = [f"{scheme}://{request.headers.get('host')}" for scheme in ("http", "https")]
        is_own = request.headers.get("origin") in own
    if not is_own:
        raise HTTPException(403, Message("service.foreign_page"))


def _narrow_comparison(request: Request, actor: Actor) -> None:
    """A comparison names its houses in the query, or else is of all: for this actor, all that they may view."""
    asked = request.query_params
    for name in asked.getlist("site"):
        require(actor, "view", name)
    if "site" not in asked:
        if not actor.houses:
            raise InputError(Message("people.no_houses"))
        query = [*asked.multi_items(), *(("site", name) for name in actor.houses)]
        request.scope["query_string"] = urlencode(query).encode()
