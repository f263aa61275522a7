"""A site's readings, and the imports that gave them."""

from datetime import date, datetime
from typing import Annotated, Any

import pandas as pd
from fastapi import Path, Query, Request
from fastapi.responses import HTMLResponse, StreamingResponse

from hortcast.config import zone_name
from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.pages import frame
from hortcast.service.pages.previews import preview_blocks
from hortcast.service.routes import schemas
from hortcast.service.routes.common import (
    LARGEST_ID,
    Answers,
    Before,
    Create,
    Filename,
    Name,
    Previews,
    Service,
    as_file,
    body,
    guarded_router,
    in_turn,
    received,
    table_name,
    validated,
)
from hortcast.service.store.imports import Imports
from hortcast.service.store.placement import Post
from hortcast.service.work import history, previews
from hortcast.storage.files import jsonable

router = guarded_router()
_MOST_LISTED = 1000


class Import(schemas.Import):
    """A post or a removal. `connection` is the id of the one that brought it, if any did."""

    connection: str | None


@router.post(
    "/sites/{name}/readings",
    openapi_extra=body("text/csv", "application/json"),
    response_model=schemas.Receipt | schemas.Preview,
)
async def post_readings(
    name: Name,
    request: Request,
    live: Service,
    timezone: Annotated[str | None, Query(description="The clock of the export. It is remembered.")] = None,
    filename: Filename = None,
    corrects: Annotated[bool, Query(description="Let it replace stored values, however many.")] = False,
    new_sensors: Annotated[
        bool | None,
        Query(
            description="True says that it is from other sensors of this house. False refuses any new climate."
        ),
    ] = None,
    settings: Answers = None,
    create: Create = True,
    preview: Previews = False,
) -> Any:
    """Add an export (up to 32 MiB, also once unpacked) as the body. It may correct a few stored values."""
    zone, answers = (
        zone_name(timezone) if timezone else None,
        validated(schemas.Changes, settings or "{}").root,
    )
    async with received(request, filename or table_name(request, "readings")) as export:
        post = Post(export, filename is not None, corrects, new_sensors)
        if not preview:
            return await in_turn(request.app.state.readers, live.post, name, post, zone, create, answers)

        def answer() -> Any:
            read = previews.of_post(live, name, post, ({"timezone": zone} if zone else {}) | answers, create)
            if frame.wants_page(request):
                return HTMLResponse(frame.part(request, preview_blocks(read, answers)))
            return {"site": name} | read.to_dict()

        return await in_turn(request.app.state.viewers, answer)


@router.get("/sites/{name}/readings", response_class=StreamingResponse)
def get_readings(
    name: Name,
    live: Service,
    start: Annotated[date | None, Query(alias="from", description="The first day, in UTC.")] = None,
    end: Annotated[date | None, Query(alias="to", description="The day before which to stop.")] = None,
) -> StreamingResponse:
    """All that is stored, as CSV that can be posted again."""
    parts = history.as_csv_parts(live.store.entry(name), live.readings(name), start, end)
    return StreamingResponse(parts, media_type="text/csv", headers=as_file(f"{name} readings.csv"))


@router.delete("/sites/{name}/readings", response_model=schemas.Removed)
def delete_readings(
    name: Name,
    live: Service,
    start: Annotated[
        datetime, Query(alias="from", description="The first time; without an offset, the site's own.")
    ],
    end: Annotated[datetime, Query(alias="to", description="The time before which to stop.")],
) -> dict[str, Any]:
    """Remove every reading in a span of time. That is an import too, and can be undone."""
    zone = live.store.entry(name).timezone or "UTC"
    try:
        first, stop = (
            time if time.tz else time.tz_localize(zone, ambiguous=True, nonexistent="shift_forward")
            for time in map(pd.Timestamp, (start, end))
        )
    except (ValueError, OverflowError) as error:
        raise InputError(Message("service.no_such_time", cause=str(error))) from error
    if first >= stop:
        raise InputError(Message("service.empty_span"))
    made = live.remove(name, first, stop)
    return {"site": name, "import": made.number, "removed": made.changed}


@router.get("/sites/{name}/imports", response_model=list[Import])
def list_imports(
    name: Name,
    live: Service,
    before: Before = None,
    limit: Annotated[int, Query(ge=1, le=_MOST_LISTED)] = 100,
) -> list[dict[str, Any]]:
    """The posts and removals that made the site's readings, the newest first."""
    entry, readings = live.store.entry(name), live.readings(name)
    latest = Imports(live.store, entry.id).latest(limit, before)
    return jsonable([history.summary_of(made, entry, readings) for made in latest])


@router.delete("/sites/{name}/imports/{id}", status_code=204)
async def delete_import(
    name: Name,
    number: Annotated[int, Path(alias="id", ge=0, le=LARGEST_ID)],
    request: Request,
    live: Service,
    since: Annotated[
        int | None,
        Query(ge=0, le=LARGEST_ID, description="Also those of the same connection from this id on."),
    ] = None,
) -> None:
    """Take an import back: its readings go, those that it replaced return, and what was learnt from it is forgotten."""
    await in_turn(request.app.state.readers, live.undo, name, number, since)
