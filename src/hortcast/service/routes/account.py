"""What people do with their own account: making the first, their password, their sessions and their tokens."""

from typing import Annotated, Any

import anyio
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import Field

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service import passwords
from hortcast.service.access import actor_of, require
from hortcast.service.pages import account, frame
from hortcast.service.routes.common import Service, in_turn, parsed
from hortcast.service.routes.people import Number
from hortcast.service.routes.schemas import Body
from hortcast.service.store import credentials, people
from hortcast.service.store.database import Conflict
from hortcast.service.store.people import Level, Person
from hortcast.storage.names import site_name

router = APIRouter(include_in_schema=False)
_TOKEN_START = "hortcast_"  # by which one is known in a program's settings


class _NewPassword(Body):
    password: str = ""
    again: str = ""


class _NewAccount(_NewPassword):
    username: str = ""


class _PasswordChange(_NewPassword):
    current: str = ""


class _NewToken(Body):
    label: Annotated[str, Field(min_length=1, max_length=people.LONGEST_NAME)]
    action: Level = "view"
    site: str | None = None


async def _person(request: Request) -> Person:
    if person := actor_of(request).person:
        return person
    raise Conflict(Message("people.no_account"))


Me = Annotated[Person, Depends(_person)]


@router.get("/account", response_class=HTMLResponse)
def account_page(request: Request, live: Service) -> str:
    """One's own account, or the form that makes it."""
    return account.own(request, live)


@router.post("/account", status_code=204)
async def make_account(request: Request, response: Response, live: Service) -> None:
    """Make an owner's account for one who came in by the printed link or the service's token, and sign them in."""
    if person := actor_of(request).person:
        raise Conflict(Message("people.has_account", name=person.name))
    asked = await parsed(request, _NewAccount)

    def make() -> None:
        owner = people.add_owner(live.store, asked.username, passwords.hash_of(asked.password, asked.again))
        request.app.state.sessions.start(request, response, owner)

    await in_turn(request.app.state.hashers, make)


@router.put("/account/password", status_code=204)
async def change_password(me: Me, request: Request, response: Response, live: Service) -> None:
    """Change one's password, which signs every other browser out."""
    asked, sessions = await parsed(request, _PasswordChange), request.app.state.sessions

    def change() -> None:
        if not sessions.with_password(request, me.name, asked.current):
            raise InputError(Message("people.not_your_password"))
        changed = people.set_password(live.store, me, passwords.hash_of(asked.password, asked.again))
        sessions.start(request, response, changed)

    await in_turn(request.app.state.hashers, change)


@router.delete("/account/sessions", status_code=204)
def end_other_sessions(me: Me, request: Request, live: Service) -> None:
    """Sign out in every other browser."""
    credentials.end_other_sessions(live.store, me.id, actor_of(request).session)


@router.post("/account/tokens")
async def make_token(me: Me, request: Request, live: Service) -> Any:
    """Make a token for a program. This is the only time that it is given."""
    asked, secret = await parsed(request, _NewToken), _TOKEN_START + passwords.new_secret()
    site = site_name(asked.site) if asked.site else None
    if site or asked.action == "administer":
        require(actor_of(request), asked.action, site)
    if site and asked.action == "administer":
        raise InputError(Message("people.owners_token_is_for_all"))
    token = await anyio.to_thread.run_sync(
        credentials.add_token,
        *(live.store, passwords.digest(secret), me, asked.label, asked.action, site),
        live.clock().timestamp(),
    )
    if frame.wants_page(request):
        return HTMLResponse(account.token_part(request, token, secret))
    return {"id": token.id, "token": secret}


@router.delete("/account/tokens/{id}", status_code=204)
def revoke_token(number: Number, me: Me, live: Service) -> None:
    """End one of one's tokens."""
    credentials.revoke_token(live.store, me, number)
