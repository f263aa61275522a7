"""Sites, their settings and their readings."""

from datetime import datetime
from typing import Annotated, Any

import anyio
import pandas as pd
from fastapi import Query, Request, Response
from pydantic import RootModel

from hortcast.config import load_config, zone_name
from hortcast.errors import InputError
from hortcast.ingest.site_file_draft import site_file_of
from hortcast.messages import Message
from hortcast.service.routes import schemas
from hortcast.service.routes.common import (
    Create,
    Filename,
    Name,
    Service,
    Steerer,
    body,
    download,
    guarded_router,
    in_turn,
    parsed,
    received,
    table_name,
)
from hortcast.service.store import models, readings
from hortcast.service.store.posting import Post
from hortcast.service.work import showcase
from hortcast.storage.files import jsonable

router = guarded_router()


@router.post(
    "/sites/{name}/readings",
    openapi_extra=body("text/csv", "application/json"),
    response_model=schemas.Receipt,
)
async def post_readings(
    name: Name,
    request: Request,
    live: Service,
    timezone: Annotated[str | None, Query(description="The clock of the export. It is remembered.")] = None,
    filename: Filename = None,
    corrects: Annotated[bool, Query(description="Let it replace stored values, however many.")] = False,
    new_sensors: Annotated[
        bool, Query(description="False refuses a climate whose columns are all new.")
    ] = True,
    create: Create = True,
) -> dict[str, Any]:
    """Add an export (up to 32 MiB, also once unpacked) as the body. It may correct a few stored values."""
    zone = zone_name(timezone) if timezone else None
    async with received(request, filename or table_name(request, "readings")) as export:
        return await in_turn(
            request.app.state.readers,
            live.post,
            name,
            Post(export, filename is not None, corrects, new_sensors),
            zone,
            create,
        )


@router.delete("/sites/{name}/readings", response_model=schemas.Removed)
def delete_readings(
    name: Name,
    live: Service,
    start: Annotated[
        datetime, Query(alias="from", description="The first time; without an offset, the site's own.")
    ],
    end: Annotated[datetime, Query(alias="to", description="The time before which to stop.")],
) -> dict[str, Any]:
    """Remove every reading in a span of time."""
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
    return {"site": name, "removed": live.remove(name, first, stop)}


@router.get("/sites")
def list_sites(live: Service) -> list[str]:
    """The sites' names."""
    return [entry.name for entry in live.store.entries()]


@router.get("/sites/{name}", response_model=schemas.About)
def get_site(name: Name, live: Service) -> dict[str, Any]:
    """The status of a site's climate forecast, its settings, how many readings it holds, and its last refit."""
    entry = live.store.entry(name)
    status = live.bulletins.standing(entry).status().to_dict()
    settings = entry.settings and entry.settings.model_dump(mode="json", exclude_unset=True)
    held, refit = readings.count(live.store, entry), models.last_refit(live.store, entry)
    return jsonable(
        {
            "status": status,
            "site": name,
            "timezone": entry.timezone,
            "settings": settings,
            "readings": held,
            "refit": refit,
        }
    )


@router.put("/sites/{name}", openapi_extra=body("application/toml"), response_model=schemas.About)
async def put_site(name: Name, request: Request, live: Service, create: Create = True) -> dict[str, Any]:
    """Set a site's settings, with a site file as the body."""
    async with received(request, "site.toml") as file:
        await anyio.to_thread.run_sync(lambda: live.configure(name, load_config(file), create))
    return await anyio.to_thread.run_sync(get_site, name, live)


@router.delete("/sites/{name}", status_code=204)
def delete_site(name: Name, live: Service) -> None:
    """Remove a site with all its readings and forecasts."""
    live.delete(name)


@router.patch(
    "/sites/{name}", openapi_extra=body("application/merge-patch+json"), response_model=schemas.About
)
async def patch_site(name: Name, request: Request, live: Service, create: Create = True) -> dict[str, Any]:
    """Change some settings, by the keys of the site file. Null removes one."""
    changes = await parsed(request, RootModel[dict[str, Any]])
    await anyio.to_thread.run_sync(live.amend, name, changes.root, create)
    return await anyio.to_thread.run_sync(get_site, name, live)


@router.get("/sites/{name}/site.toml", response_class=Response)
def get_site_file(name: Name, live: Service) -> Response:
    """A site's settings as a site file."""
    entry = live.store.entry(name)
    config = entry.config.model_copy(update={"name": entry.config.name or name, "timezone": entry.timezone})
    return download(site_file_of(config), "site.toml", "application/toml")


@router.post("/demo", response_model=schemas.OfSite)
async def post_demo(request: Request, steering: Steerer) -> dict[str, str]:
    """Add the simulated house, or make it anew with data up to now and the settings that it has."""
    return {"site": await in_turn(request.app.state.thinkers, showcase.add, steering)}
