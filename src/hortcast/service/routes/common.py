"""What all routes share."""

import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any, TypeVar
from urllib.parse import quote

import anyio
import pandas as pd
from fastapi import APIRouter, Depends, HTTPException, Query, Request, Response
from fastapi.routing import APIRoute
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ValidationError

from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.messages import Message
from hortcast.service.access import actor_of
from hortcast.service.routes.schemas import Refusal
from hortcast.service.store.imports import UPLOADS
from hortcast.service.work.live import Live
from hortcast.service.work.steering import Steering
from hortcast.storage.files import as_csv
from hortcast.storage.names import site_name

MAX_BODY_BYTES = 32 * 2**20
LARGEST_ID = 2**32 - 1
_Result = TypeVar("_Result")
_Model = TypeVar("_Model", bound=BaseModel)


async def _live(request: Request) -> Live:
    return request.app.state.live


async def _steering(request: Request) -> Steering:
    return request.app.state.steering


async def _name(name: str) -> str:
    return site_name(name)


async def _create(
    request: Request,
    create: Annotated[
        bool, Query(description="False refuses a site that is not there, where it would be made.")
    ] = True,
) -> bool:
    """A house may be removed while a body is on its way, and only an owner's request then makes it anew."""
    return create and actor_of(request).may("administer")


Service = Annotated[Live, Depends(_live)]
Steerer = Annotated[Steering, Depends(_steering)]
Name = Annotated[str, Depends(_name)]
Create = Annotated[bool, Depends(_create)]
Previews = Annotated[bool, Query(description="True stores nothing, and answers with what it would give.")]
Answers = Annotated[
    str | None, Query(description="A JSON merge patch of the settings, which is saved only if the file is.")
]
Before = Annotated[int | None, Query(ge=0, le=LARGEST_ID, description="Only imports with a lower id.")]
Filename = Annotated[
    str | None, Query(pattern=r"^[^./\\\x00][^/\\\x00]*$", max_length=60, description="The file's own name.")
]


class _Route(APIRoute):
    """An answer has only the fields that it was given."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        options["response_model_exclude_unset"] = True
        super().__init__(*arguments, **options)


def guarded_router() -> APIRouter:
    """One whose routes ask for the token in OpenAPI. ``Guard`` enforces it."""
    return APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Refusal}},
        route_class=_Route,
    )


def body(*media_types: str, model: type[BaseModel] | None = None) -> dict[str, Any]:
    """A request's body, for OpenAPI."""
    schema = {"schema": model.model_json_schema()} if model else {}
    return {"requestBody": {"required": True, "content": dict.fromkeys(media_types, schema)}}


def table_name(request: Request, stem: str) -> str:
    """A file name for a body that is a table, with the ending of its content type."""
    return f"{stem}.json" if "json" in request.headers.get("content-type", "") else f"{stem}.csv"


async def in_turn(limiter: anyio.CapacityLimiter, work: Callable[..., _Result], *arguments: Any) -> _Result:
    """Do heavy work in a thread, once one of the limiter's is free."""
    with limits.files_of_at_most(MAX_BODY_BYTES):
        return await anyio.to_thread.run_sync(work, *arguments, limiter=limiter)


async def parsed(request: Request, model: type[_Model]) -> _Model:
    """The JSON body. An empty one is an empty object."""
    async with received(request, "body.json") as file:
        return validated(model, file.read_bytes() or b"{}")


def validated(model: type[_Model], content: str | bytes) -> _Model:
    """Some JSON of a request."""
    try:
        return model.model_validate_json(content)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(
            Message("service.unreadable_request", key=fault["loc"], cause=fault["msg"])
        ) from error


def download(content: str | pd.DataFrame, filename: str, media_type: str = "text/csv") -> Response:
    """A file for the browser to save."""
    text = content if isinstance(content, str) else as_csv(content)
    return Response(text, media_type=media_type, headers=as_file(filename))


def as_file(filename: str) -> dict[str, str]:
    """The header that makes a browser save an answer."""
    return {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(filename)}"}


@asynccontextmanager
async def received(request: Request, filename: str) -> AsyncIterator[Path]:
    """Yield the body as a scratch file."""
    too_large = HTTPException(413, Message("service.too_large", most=MAX_BODY_BYTES >> 20))
    if request.headers.get("content-type", "").startswith("multipart/"):
        raise HTTPException(415, Message("service.form_upload"))
    if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
        raise too_large
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, UPLOADS, filename)
        path.parent.mkdir()
        with path.open("wb") as file:
            async for chunk in request.stream():
                if file.tell() + len(chunk) > MAX_BODY_BYTES:
                    raise too_large
                file.write(chunk)
        yield path
