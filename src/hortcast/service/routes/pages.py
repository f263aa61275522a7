"""The pages that people read, and signing in to them."""

from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from hortcast.messages import Message
from hortcast.service.pages import columns, frame, house, houses, setup, what_if
from hortcast.service.routes.common import Before, Name, Service, Steerer, in_turn
from hortcast.service.routes.sessions import LIFETIME_S, cookie_name

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
_LONGEST_FORM = 4096  # bytes
Question = Annotated[int, Query(ge=1)]  # which of the open ones is put


@router.get("/")
def overview_page(request: Request, live: Service) -> str:
    """The houses, those that need attention first."""
    return houses.overview(request, live)


@router.get("/add")
def add_page(request: Request, live: Service) -> str:
    """The form that adds a house."""
    return houses.adding(request, live)


@router.get("/compare")
def compare_page(request: Request, live: Service) -> str:
    """The form that compares houses, with the choices that the address holds."""
    return houses.comparing(request, live)


@router.get("/sites/{name}/page")
async def house_page(name: Name, request: Request, steering: Steerer) -> str:
    """One house's night, risks and forecasts."""
    return await in_turn(request.app.state.viewers, house.forecasts, request, steering, name)


@router.get("/sites/{name}/plans")
async def plans_page(name: Name, request: Request, steering: Steerer, question: Question = 1) -> str:
    """What-if and advice."""
    return await in_turn(request.app.state.viewers, what_if.plans, request, steering, name, question)


@router.get("/sites/{name}/setup")
async def setup_page(
    name: Name, request: Request, live: Service, before: Before = None, question: Question = 1
) -> str:
    """How a house's exports were understood, and its settings."""
    return await in_turn(request.app.state.viewers, setup.setup, request, live, name, before, question)


@router.get("/sites/{name}/change")
def change_form(name: Name, request: Request, live: Service, series: Annotated[list[int], Query()]) -> str:
    """The form under a column's card. A page of hundreds would be slow if it held them all."""
    return frame.part(request, [columns.change_part(live, name, series)])


@router.get("/sign-in")
def follow_link(request: Request, code: str = "") -> Response:
    """Sign in by the link that the service printed."""
    return _signed_in(request, code)


@router.post("/sign-in")
async def post_token(request: Request) -> Response:
    """Sign in with the token."""
    content = b""
    async for chunk in request.stream():
        if len(content := content + chunk) > _LONGEST_FORM:
            raise HTTPException(413, Message("service.long_token"))
    return _signed_in(request, parse_qs(content.decode(errors="replace")).get("token", [""])[0].strip())


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    """End the session."""
    request.app.state.sessions.end(request)
    response = RedirectResponse("./", 303)
    response.delete_cookie(cookie_name(request))
    return response


def _signed_in(request: Request, secret: str) -> Response:
    if (key := request.app.state.sessions.start(secret)) is None:
        return HTMLResponse(
            frame.sign_in_page(request, was_wrong=bool(secret)), 401, {"WWW-Authenticate": "Bearer"}
        )
    response = RedirectResponse("./", 303)
    response.set_cookie(
        cookie_name(request),
        key,
        LIFETIME_S,
        secure=request.url.scheme == "https",
        httponly=True,
        samesite="lax",
    )
    return response
