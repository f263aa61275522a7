"""What owners do with people: inviting them, changing their rights and removing them."""

from typing import Annotated, Any

import anyio
import pandas as pd
from fastapi import Path, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.access import actor_of
from hortcast.service.pages import frame
from hortcast.service.pages import people as pages
from hortcast.service.passwords import digest, new_secret
from hortcast.service.routes.common import LARGEST_ID, Service, body, guarded_router, parsed
from hortcast.service.routes.schemas import Body, Time
from hortcast.service.store import credentials, people
from hortcast.service.store.people import Level, Person
from hortcast.storage.names import site_name

router = guarded_router()
Number = Annotated[int, Path(alias="id", ge=0, le=LARGEST_ID)]
_INVITED_FOR = pd.Timedelta(days=7)


class Rights(Body):
    """An owner may do everything. Another may `view` some houses, and `change` some, which includes viewing."""

    is_owner: bool = False
    view: list[str] = Field(default_factory=list)
    change: list[str] = Field(default_factory=list)

    def houses(self) -> dict[str, Level]:
        """The higher right on each."""
        viewed: dict[str, Level] = {site_name(name): "view" for name in self.view}
        return viewed | {site_name(name): "change" for name in self.change}


class Invitation(Rights):
    """Who is invited, and to what. They may choose another `name` when they join."""

    name: str


class Member(BaseModel):
    """A person. One who has not joined yet is `invited_until` some time. The `link` is given only when it is made."""

    id: int
    name: str
    is_owner: bool
    view: list[str]
    change: list[str]
    invited_until: Time | None
    link: str | None = None


@router.get("/people", response_model=list[Member])
def list_people(request: Request, live: Service) -> Any:
    """Everyone, with those who are invited."""
    if frame.wants_page(request):
        return HTMLResponse(pages.everyone(request, live))
    return [_as_member(person) for person in people.everyone(live.store)]


@router.post("/people", openapi_extra=body("application/json", model=Invitation), response_model=Member)
async def invite(request: Request, live: Service) -> Any:
    """Invite someone, by a link that works once within 7 days. It replaces any earlier invitation to that name."""
    asked, code = await parsed(request, Invitation), new_secret()
    if not (asked.is_owner or asked.houses()):
        raise InputError(Message("people.tick_a_house"))
    until = (live.clock() + _INVITED_FOR).timestamp()
    person = await anyio.to_thread.run_sync(
        people.invite,
        *(live.store, asked.name, asked.is_owner, asked.houses()),
        *(digest(code), until, actor_of(request).person),
    )
    link = f"{request.base_url}join?code={code}"
    if frame.wants_page(request):
        return HTMLResponse(pages.invitation_part(request, person, link, _INVITED_FOR.days))
    return _as_member(person) | {"link": link}


@router.delete("/people/sessions", status_code=204)
def end_sessions_without_account(request: Request, live: Service) -> None:
    """Sign out every other browser that came in by the printed link or the service's token."""
    credentials.end_other_sessions(live.store, None, actor_of(request).session)


@router.get("/people/{id}", response_model=Member)
def get_person(number: Number, request: Request, live: Service) -> Any:
    """One person."""
    person = people.numbered(live.store, number)
    return HTMLResponse(pages.one(request, live, person)) if frame.wants_page(request) else _as_member(person)


@router.put("/people/{id}", openapi_extra=body("application/json", model=Rights), response_model=Member)
async def put_rights(number: Number, request: Request, live: Service) -> dict[str, Any]:
    """Replace what someone may do. It holds at once, for their tokens too."""
    asked = await parsed(request, Rights)
    return _as_member(
        await anyio.to_thread.run_sync(people.set_rights, live.store, number, asked.is_owner, asked.houses())
    )


@router.delete("/people/{id}", status_code=204)
def remove_person(number: Number, live: Service) -> None:
    """Remove someone with their sessions and tokens, or withdraw an invitation. The last owner stays."""
    people.remove(live.store, number)


def _as_member(person: Person) -> dict[str, Any]:
    until = person.invited_until
    return {
        "id": person.id,
        "name": person.name,
        "is_owner": person.is_owner,
        "view": person.houses_to("view"),
        "change": person.houses_to("change"),
        "invited_until": pd.Timestamp(until, unit="s", tz="UTC").isoformat() if until else None,
    }
