"""Sites and their settings."""

from contextlib import suppress
from typing import Annotated, Any

import anyio
from fastapi import Query, Request, Response
from fastapi.responses import HTMLResponse

from hortcast.config import load_config
from hortcast.errors import InputError
from hortcast.ingest.site_file_draft import site_file_of
from hortcast.service.access import actor_of
from hortcast.service.pages import frame
from hortcast.service.pages.previews import preview_blocks
from hortcast.service.pages.settings import as_typed
from hortcast.service.routes import schemas
from hortcast.service.routes.common import (
    Create,
    Name,
    Previews,
    Service,
    Steerer,
    body,
    download,
    guarded_router,
    in_turn,
    parsed,
    received,
)
from hortcast.service.store import models
from hortcast.service.work import previews, showcase
from hortcast.storage.files import jsonable

router = guarded_router()


@router.get("/sites")
def list_sites(request: Request, live: Service) -> list[str]:
    """The names of the sites that the asker may view."""
    return [entry.name for entry in actor_of(request).visible(live.store)]


@router.get("/sites/{name}", response_model=schemas.About)
def get_site(name: Name, live: Service) -> dict[str, Any]:
    """The status of a site's climate forecast, its settings, how many readings it holds, and its last refit."""
    entry = live.store.entry(name)
    status = live.bulletins.standing(entry).status().to_dict()
    settings = entry.settings and entry.settings.model_dump(mode="json", exclude_unset=True)
    held, refit = live.readings(name).count(), models.last_refit(live.store, entry)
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
    "/sites/{name}",
    openapi_extra=body("application/merge-patch+json"),
    response_model=schemas.About | schemas.Preview,
)
async def patch_site(
    name: Name,
    request: Request,
    live: Service,
    create: Create = True,
    preview: Previews = False,
    confirmed: Annotated[bool, Query(include_in_schema=False)] = False,
) -> Any:
    """Change some settings, by the keys of the site file. Null removes one."""
    given = (await parsed(request, schemas.Changes)).root

    def answer() -> Any:
        changes = given
        if frame.is_from_script(request) and (entry := live.store.find(name)):
            changes = as_typed(given, entry, frame.reader_of(request), is_sure=confirmed or preview)
        if not preview:
            live.amend(name, changes, create)
            return get_site(name, live)
        after, before = previews.of_settings(live, name, changes), None
        if not frame.wants_page(request):
            return {"site": name} | after.to_dict()
        with suppress(InputError):  # the answer may be what lets it be read
            before = live.bulletins.site(live.store.entry(name), "heat")
        return HTMLResponse(frame.part(request, preview_blocks(after, changes, before)))

    return await (in_turn(request.app.state.viewers, answer) if preview else anyio.to_thread.run_sync(answer))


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
