"""Signing in and out, and joining by an invitation. These are plain forms, which need no script."""

import re
from urllib.parse import parse_qsl

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.exceptions import HTTPException

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service import passwords
from hortcast.service.access import Actor
from hortcast.service.pages.signing_in import join_page, sign_in_page
from hortcast.service.routes.common import Service, in_turn
from hortcast.service.routes.sessions import Sessions
from hortcast.service.store import people

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
_LONGEST_FORM = 8192  # bytes
_WITHIN = re.compile(r"\w[\x20-\x7e]*", re.ASCII)  # an address that is relative to the overview


@router.get("/sign-in")
def follow_link(request: Request, code: str = "") -> Response:
    """Sign in by the link that the service or ``hortcast link`` printed. An account that is signed in stays so."""
    sessions: Sessions = request.app.state.sessions
    response, actor = RedirectResponse("./", 303), sessions.by_cookie(request) or Actor()
    if code and sessions.is_link(code):
        if not (actor.person and actor.person.is_owner):
            sessions.start(request, response, None)
        return response
    if actor.session:
        return response
    return _refused(request, Message("people.link_ended") if code else None, {})


@router.post("/sign-in")
async def post_sign_in(request: Request) -> Response:
    """Sign in with a name and a password, or with the service's token."""
    form = await _form(request)

    def answer() -> Response:
        try:
            return _signed_in(request, form)
        except HTTPException as too_soon:
            page = sign_in_page(request, Message.of(too_soon.detail), form)
            return HTMLResponse(page, too_soon.status_code, too_soon.headers)

    return await in_turn(request.app.state.hashers, answer)


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    """End the session."""
    response = RedirectResponse("./", 303)
    request.app.state.sessions.end(request, response)
    return response


@router.get("/join")
def open_invitation(request: Request, live: Service, code: str = "") -> Response:
    """The form that makes an account. Looking uses nothing up, since chat apps look too."""
    try:
        invited = people.invited(live.store, passwords.digest(code), live.clock().timestamp())
    except people.UnknownPerson as error:
        if request.app.state.sessions.by_cookie(request):
            return RedirectResponse("./", 303)  # they come back by the only address that they were given
        return HTMLResponse(sign_in_page(request, error.message), 404)
    return HTMLResponse(join_page(request, invited, invited.name))


@router.post("/join")
async def join(request: Request, live: Service, code: str = "") -> Response:
    """Use an invitation up, and sign in with the new account."""
    form, invitation = await _form(request), passwords.digest(code)

    def answer() -> Response:
        now, name = live.clock().timestamp(), form.get("username", "")
        try:
            invited = people.invited(live.store, invitation, now)
        except people.UnknownPerson as error:
            return HTMLResponse(sign_in_page(request, error.message), 404)
        try:
            hashed = passwords.hash_of(form.get("password", ""), form.get("again", ""))
            person = people.join(live.store, invitation, now, name, hashed)
        except InputError as error:
            return HTMLResponse(join_page(request, invited, name, error.message), 422)
        response = RedirectResponse("./", 303)
        request.app.state.sessions.start(request, response, person)
        return response

    return await in_turn(request.app.state.hashers, answer)


async def _form(request: Request) -> dict[str, str]:
    content = b""
    async for chunk in request.stream():
        if len(content := content + chunk) > _LONGEST_FORM:
            raise HTTPException(413, Message("service.long_token"))
    return dict(parse_qsl(content.decode(errors="replace")))


def _signed_in(request: Request, form: dict[str, str]) -> Response:
    sessions: Sessions = request.app.state.sessions
    wanted = form.get("next", "")
    response = RedirectResponse(f"./{wanted}" if _WITHIN.fullmatch(wanted) else "./", 303)
    if "username" in form:
        if not (person := sessions.with_password(request, form["username"], form.get("password", ""))):
            return _refused(request, Message("people.wrong_password"), form)
        sessions.start(request, response, person)
    elif sessions.is_link(token := form.get("token", "").strip()):
        sessions.start(request, response, None)
    elif sessions.is_typed_token(request, token):
        sessions.start(request, response, None, by_token=True)
    else:
        return _refused(request, Message("people.wrong_token"), form)
    return response


def _refused(request: Request, cause: Message | None, form: dict[str, str]) -> Response:
    return HTMLResponse(sign_in_page(request, cause, form), 401, {"WWW-Authenticate": "Bearer"})
