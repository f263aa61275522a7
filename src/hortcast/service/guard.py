"""The token that guards the service."""

import base64
import secrets

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


class Guard:
    """Refuses every request but ``/healthz`` without the token, before any of its body is read.

    Programs send the token as a bearer token. A browser cannot, so reading also takes it as the password of
    HTTP Basic. Writing never does: a browser would repeat that password for another site's forged request.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan" or scope["path"] == "/healthz" or self._is_allowed(scope):
            return await self._app(scope, receive, send)
        detail = "Send the token as 'Authorization: Bearer TOKEN'. In a browser, give it as the password."
        refusal = JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        if scope.get("method") == "GET":
            refusal.headers.append("WWW-Authenticate", 'Basic realm="hortcast", charset="UTF-8"')
        return await refusal(scope, receive, send)

    def _is_allowed(self, scope: Scope) -> bool:
        scheme, _, text = Headers(scope=scope).get("authorization", "").partition(" ")
        given = text.strip().encode("latin-1")
        if scheme.lower() == "basic" and scope.get("method") == "GET":
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except ValueError:
                return False
        elif scheme.lower() != "bearer":
            return False
        return secrets.compare_digest(given, self._token)
