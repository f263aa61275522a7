"""A site's connections, by which its readings come in by themselves."""

from datetime import datetime
from itertools import count
from typing import Annotated, Any, Literal

import anyio
import pandas as pd
from fastapi import Depends, Path, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, RootModel

from hortcast.connections import KINDS, connection_from
from hortcast.errors import InputError
from hortcast.messages import API, Message
from hortcast.service.pages import connections as pages
from hortcast.service.routes.common import Create, Name, Service, guarded_router, in_turn, parsed
from hortcast.service.store import connections
from hortcast.service.store.connections import Link
from hortcast.service.work.intake.rounds import Answer
from hortcast.service.work.live import Live
from hortcast.storage.names import site_name

router = guarded_router()
_ANY_KIND = {"schema": {"oneOf": [kind.model_json_schema() for kind in KINDS.values()]}}
_BODY = {"requestBody": {"required": True, "content": {"application/json": _ANY_KIND}}}


class Found(BaseModel):
    """Something that can be ticked: by its `name` in `take`, or for Home Assistant in `entities`."""

    name: str
    label: str
    latest: str
    time: datetime | None
    is_ticked: bool


class Refused(BaseModel):
    """An export that waits for an answer. `part` is its path in a folder, and else empty."""

    part: str
    detail: str
    codes: list[str]


class Connection(BaseModel, extra="allow"):
    """With its settings, less the secrets and all of an address but its server. `error` says why it fails."""

    id: str
    kind: str
    state: Literal["ok", "nothing_ticked", "catching_up", "waiting", "silent", "asking", "failing"]
    error: str | None
    last_reading: datetime | None
    refused: list[Refused]
    found: list[Found]


class Reply(BaseModel):
    """What a refused export is: of other sensors of this house, a correction, or a file to pass over."""

    part: str = ""
    answer: Answer


async def _id(given: Annotated[str, Path(alias="id")]) -> str:
    return site_name(given)


Id = Annotated[str, Depends(_id)]
Settings = RootModel[dict[str, Any]]


@router.get("/sites/{name}/connections", response_model=list[Connection])
async def list_connections(name: Name, request: Request, live: Service) -> Any:
    """The site's connections, and how each fares."""
    if pages.is_wanted(request):
        return HTMLResponse(
            await in_turn(request.app.state.viewers, pages.connections_page, request, live, name)
        )

    def listed() -> list[dict[str, Any]]:
        links, is_owner = connections.links(live.store, live.store.entry(name)), pages.is_owner(request)
        return [_described(live, link, in_full=is_owner) for link in links]

    return await anyio.to_thread.run_sync(listed)


@router.get("/sites/{name}/connections/{id}", response_model=Connection)
def get_connection(name: Name, own: Id, live: Service) -> dict[str, Any]:
    """How one fares, and what it has found."""
    return _described(live, connections.link(live.store, live.store.entry(name), own))


@router.put("/sites/{name}/connections/{id}", openapi_extra=_BODY, response_model=Connection)
async def put_connection(name: Name, own: Id, request: Request, live: Service, create: Create = True) -> Any:
    """Add or replace one. It is tried at once, and refused with the cause if it cannot be read."""
    connection = connection_from((await parsed(request, Settings)).root)
    return await anyio.to_thread.run_sync(
        lambda: _described(live, live.intake.save(name, own, connection, create))
    )


@router.post("/sites/{name}/connections", include_in_schema=False)
async def post_connection(name: Name, request: Request, live: Service) -> Any:
    """From the page's form. It is named for its kind, and nothing of it is ticked yet."""
    connection = connection_from(_from_form((await parsed(request, Settings)).root))
    connection = connection.model_copy(update={connection.ticks_field: []})

    def added() -> dict[str, Any]:
        taken = {link.name for link in connections.links(live.store, live.store.entry(name))}
        title = str(Message(f"connections.name_{connection.kind}"))
        own = next(it for number in count(1) if (it := f"{title} {number}".removesuffix(" 1")) not in taken)
        return _described(live, live.intake.save(name, own, connection, create=False))

    return await anyio.to_thread.run_sync(added)


@router.patch("/sites/{name}/connections/{id}", response_model=Connection)
async def patch_connection(name: Name, own: Id, request: Request, live: Service) -> Any:
    """Change some of its settings, such as what is ticked, and try it again."""
    changes = _from_form((await parsed(request, Settings)).root)
    return await anyio.to_thread.run_sync(lambda: _described(live, live.intake.amend(name, own, changes)))


@router.post("/sites/{name}/connections/{id}/answers", response_model=Connection)
async def post_answer(name: Name, own: Id, request: Request, live: Service) -> Any:
    """Say what an export is that was refused as it may be another house's."""
    reply = await parsed(request, Reply)
    return await anyio.to_thread.run_sync(
        lambda: _described(live, live.intake.answer(name, own, reply.part, reply.answer))
    )


@router.delete("/sites/{name}/connections/{id}", status_code=204)
async def delete_connection(
    name: Name,
    own: Id,
    request: Request,
    live: Service,
    undo: Annotated[bool, Query(description="True also undoes all its imports.")] = False,
) -> None:
    """Stop reading it."""
    await in_turn(request.app.state.readers, live.intake.delete, name, own, undo)


def _from_form(fields: dict[str, Any]) -> dict[str, Any]:
    """A page has one line for the topics, and one for a header. With all that it `offered` ticked, all is taken."""
    if (offered := fields.pop("offered", None)) is not None and str(len(fields.get("take") or ())) == offered:
        fields["take"] = None
    if isinstance(topics := fields.get("topics"), str):
        fields["topics"] = [topic for topic in topics.split(",") if topic.strip()]
    if isinstance(line := fields.pop("header", None), str):
        key, _, value = map(str.strip, line.partition(":"))
        if not (key and value):
            raise InputError(Message("connections.bad_header"))
        fields["headers"] = {key: value}
    return fields


def _described(live: Live, link: Link, in_full: bool = True) -> dict[str, Any]:
    def local(seconds: float | None) -> pd.Timestamp | None:
        return pd.Timestamp(int(seconds), unit="s", tz=link.timezone or "UTC") if seconds else None

    connection, fault, refusals = link.connection, live.intake.fault_of(link), live.intake.refusals_of(link)
    cause = fault or next(iter(refusals.values()), None)
    found = connections.found(live.store, link) if in_full else []
    return (connection.shown() if in_full else {"kind": connection.kind}) | {
        "id": link.name,
        "state": live.intake.state_of(link),
        "error": cause and API.words(cause),
        "last_reading": local(link.last_reading),
        "refused": [
            {"part": part, "detail": API.words(it), "codes": it.codes} for part, it in refusals.items()
        ],
        "found": [
            it._asdict() | {"time": local(it.time), "is_ticked": connection.takes(it.name)} for it in found
        ],
    }
