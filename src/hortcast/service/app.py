"""The service's HTTP interface."""

import errno
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from fastapi import FastAPI, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from hortcast import __version__
from hortcast.errors import Damaged, InputError, NotEnoughData
from hortcast.evaluation.status import failed
from hortcast.messages import API, Message
from hortcast.service.access import actor_of
from hortcast.service.pages.frame import error_page, wants_page
from hortcast.service.routes import (
    account,
    connections,
    faults,
    forecasts,
    pages,
    people,
    places,
    readings,
    recipients,
    signing_in,
    sites,
)
from hortcast.service.routes import steering as steering_routes
from hortcast.service.routes.common import guarded_router
from hortcast.service.routes.guard import Guard
from hortcast.service.routes.metrics import SiteGauges, Timing
from hortcast.service.routes.sessions import Sessions
from hortcast.service.store.database import Conflict, UnknownImport, UnknownSite
from hortcast.service.store.people import UnknownPerson
from hortcast.service.work.bulletins import NoForecast
from hortcast.service.work.live import Live
from hortcast.service.work.reports import Reports
from hortcast.service.work.worker import logger

# How many requests of each kind are worked on at once, which bounds their memory. Readings wait for no other kind.
_AT_ONCE = {"readers": 4, "viewers": 2, "thinkers": 2, "hashers": 2}
_STATUSES = {
    UnknownSite: 404,
    UnknownImport: 404,
    UnknownPerson: 404,
    Conflict: 409,
    NotEnoughData: 409,
    Damaged: 409,
}
_REFUSED = (
    InputError,
    sqlite3.Error,
    OSError,
    ClientDisconnect,
    HTTPException,
    RequestValidationError,
)
router = guarded_router()


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """Metrics for Prometheus. Those of requests are for one who may view every site."""
    actor, shown = actor_of(request), CollectorRegistry()
    shown.register(SiteGauges(request.app.state.live, actor))
    if actor.may("view"):
        shown.register(request.app.state.registry)
    return Response(generate_latest(shown), media_type=CONTENT_TYPE_LATEST)


async def healthz() -> dict[str, str]:
    """Whether the service is up. It needs no token."""
    return {"status": "ok"}


def create_app(live: Live, token: str) -> FastAPI:
    """The application. It closes ``live`` when it shuts down. ``state.sessions.code`` signs a browser in."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        for kind, count in _AT_ONCE.items():
            setattr(app.state, kind, anyio.CapacityLimiter(count))
        yield
        app.state.reports.close()
        live.close()

    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(title="hortcast", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.live, app.state.steering, app.state.reports = live, live.steering, Reports(live)
    app.state.sessions, app.state.registry = Sessions(live, token), CollectorRegistry()
    for routes in (
        sites.router,
        readings.router,
        connections.router,
        places.router,
        recipients.router,
        forecasts.router,
        faults.router,
        steering_routes.router,
        pages.router,
        signing_in.router,
        account.router,
        people.router,
        router,
    ):
        app.include_router(routes)
    app.get("/healthz")(healthz)
    app.mount("/static", StaticFiles(packages=[("hortcast.service", "static")]))
    for kind in (*_REFUSED, Exception):
        app.add_exception_handler(kind, _refusal)
    app.add_middleware(Guard, sessions=app.state.sessions, refusal=_refusal)
    app.add_middleware(Timing, registry=app.state.registry)
    return app


def _refusal(request: Request, error: Exception) -> Response:
    (status, message), headers = _cause(error), getattr(error, "headers", None)
    if wants_page(request):
        return HTMLResponse(error_page(request, status, message), status, headers)
    detail = (
        jsonable_encoder(error.errors()) if isinstance(error, RequestValidationError) else API.words(message)
    )
    no_forecast = {"status": failed(message).to_dict()} if isinstance(error, NoForecast) else {}
    return JSONResponse(no_forecast | {"detail": detail, "codes": message.codes}, status, headers)


def _cause(error: Exception) -> tuple[int, Message]:
    if isinstance(error, HTTPException):
        return error.status_code, Message.of(error.detail)
    if isinstance(error, RequestValidationError):
        return 422, Message("service.bad_address", names=[str(fault["loc"][-1]) for fault in error.errors()])
    if isinstance(error, InputError):
        return next(
            (status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422
        ), error.message
    if isinstance(error, ClientDisconnect):
        return 422, Message.of("")
    if not isinstance(error, sqlite3.Error | OSError):
        return 500, Message("service.own_fault")
    logger.error("The store failed: %s", error)
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if is_full or getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return 507, Message("service.disk_full")
    return 500, Message("service.store_failed")
