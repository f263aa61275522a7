"""Where a site stands, and which zone's prices it pays. Nothing is fetched until one of these is set."""

from typing import Any

import anyio
from fastapi import HTTPException, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ConfigDict, Field

from hortcast.download import Unavailable
from hortcast.messages import API, Message
from hortcast.report.page import Note
from hortcast.service.pages import frame
from hortcast.service.pages.place import found_blocks
from hortcast.service.routes.common import Name, Service, body, guarded_router, parsed
from hortcast.service.routes.schemas import OfSite, Time
from hortcast.service.store import feeds
from hortcast.service.work.feed import Feed
from hortcast.service.work.live import Live
from hortcast.storage.files import jsonable

router = guarded_router()


class _Sent(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)


class PlaceSearch(_Sent):
    """A town or a postcode."""

    name: str = Field(max_length=100)


class ChosenPlace(_Sent):
    """In degrees north and east. The `name` is only shown."""

    name: str | None = None
    latitude: float
    longitude: float


class ChosenZone(_Sent):
    """A bidding zone, such as NL or DE-LU."""

    zone: str


class Token(_Sent):
    """The security token of an account with ENTSO-E."""

    token: str = Field(min_length=1, max_length=200)


class Fetches(OfSite):
    """When it last came, and when it is next due. A `failure` is that of the last attempt."""

    is_on: bool
    fetched_at: Time | None
    due_at: Time | None
    failure: str | None


class FetchesPrices(Fetches):
    """The `credit` must be shown with the prices."""

    zone: str | None
    known_until: Time | None
    credit: str | None


@router.post(
    "/sites/{name}/place/search",
    openapi_extra=body("application/json", model=PlaceSearch),
    response_model=list[ChosenPlace],
)
async def search_places(name: Name, request: Request, live: Service) -> Any:
    """Send a name to Open-Meteo, and list the places that have it. Nothing is stored."""
    asked = await parsed(request, PlaceSearch)

    def answer() -> Any:
        live.store.entry(name)
        try:
            found = live.fetching.weather.search(asked.name)
        except Unavailable as error:
            raise HTTPException(502, Message("place.search_failed", reason=error.message)) from error
        if frame.wants_page(request):
            return HTMLResponse(frame.part(request, found_blocks(asked.name, found)))
        return [place._asdict() for place in found]

    return await anyio.to_thread.run_sync(answer)


@router.put(
    "/sites/{name}/place", openapi_extra=body("application/json", model=ChosenPlace), response_model=Fetches
)
async def put_place(name: Name, request: Request, live: Service) -> Any:
    """Set a site's `location`, and have its weather fetched. That is tried at once."""
    location = (await parsed(request, ChosenPlace)).model_dump() | {"fetch_weather": True}
    await anyio.to_thread.run_sync(_turn_on, live, live.fetching.weather, name, {"location": location})
    return _with_failure_shown(request, await anyio.to_thread.run_sync(get_place, name, live))


@router.get("/sites/{name}/place", response_model=Fetches)
def get_place(name: Name, live: Service) -> dict[str, Any]:
    """How the fetching of a site's weather goes."""
    return jsonable(_state(live, live.fetching.weather, name))


@router.delete("/sites/{name}/place", status_code=204)
def delete_place(name: Name, live: Service) -> None:
    """Stop fetching a site's weather. Its location stays in its settings."""
    live.amend(name, {"location": {"fetch_weather": None}}, create=False)


@router.put(
    "/sites/{name}/price-zone",
    openapi_extra=body("application/json", model=ChosenZone),
    response_model=FetchesPrices,
)
async def put_price_zone(name: Name, request: Request, live: Service) -> Any:
    """Set a site's `prices.fetch_zone`, and have that zone's day-ahead prices fetched. That is tried at once."""
    changes = {"prices": {"fetch_zone": (await parsed(request, ChosenZone)).zone}}
    await anyio.to_thread.run_sync(_turn_on, live, live.fetching.prices, name, changes)
    return _with_failure_shown(request, await anyio.to_thread.run_sync(get_price_zone, name, live))


@router.get("/sites/{name}/price-zone", response_model=FetchesPrices)
def get_price_zone(name: Name, live: Service) -> dict[str, Any]:
    """How the fetching of a site's prices goes. The prices themselves are at `/sites/{name}/prices`."""
    entry = live.store.entry(name)
    fetched = live.fetching.prices.of(entry)
    prices = {
        "zone": entry.config.prices.fetch_zone,
        "known_until": fetched and fetched.until,
        "credit": fetched and API.words(fetched.credit),
    }
    return jsonable(_state(live, live.fetching.prices, name) | prices)


@router.delete("/sites/{name}/price-zone", status_code=204)
def delete_price_zone(name: Name, live: Service) -> None:
    """Stop fetching a site's prices, and using those that were fetched."""
    live.amend(name, {"prices": {"fetch_zone": None}}, create=False)


@router.put("/entsoe-token", status_code=204, openapi_extra=body("application/json", model=Token))
async def put_entsoe_token(request: Request, live: Service) -> None:
    """Set the token with which all sites' prices may be fetched from ENTSO-E. It cannot be read back."""
    await anyio.to_thread.run_sync(live.fetching.prices.set_token, (await parsed(request, Token)).token)


@router.delete("/entsoe-token", status_code=204)
def delete_entsoe_token(live: Service) -> None:
    """Remove that token."""
    live.fetching.prices.set_token(None)


def _turn_on(live: Live, feed: Feed, name: str, changes: dict[str, Any]) -> None:
    """Choosing the same again is the way to try again after a failure."""
    before = feed.key_of(live.store.entry(name).config)
    live.amend(name, changes, create=False)
    entry = live.store.entry(name)
    if before and before == feed.key_of(entry.config) and _state(live, feed, name)["failure"]:
        feed.fetch_now(before)
    feed.wait_for(entry)


def _with_failure_shown(request: Request, state: dict[str, Any]) -> Any:
    """On a page it goes beside the button, since any other answer loads the page anew from its top."""
    if state["failure"] and frame.wants_page(request):
        return HTMLResponse(frame.part(request, [Note(Message("place.saved_but", reason=state["failure"]))]))
    return state


def _state(live: Live, feed: Feed, name: str) -> dict[str, Any]:
    key = feed.key_of(live.store.entry(name).config)
    turn = feeds.turn(live.store, feed.kind, key) if key else None
    return {"site": name, "is_on": key is not None} | (
        turn._asdict() if turn else dict.fromkeys(feeds.Turn._fields)
    )
