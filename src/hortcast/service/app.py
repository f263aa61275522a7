"""The service's HTTP interface."""

import errno
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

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
from hortcast.service.pages.frame import error_page, wants_page
from hortcast.service.routes import forecasts, pages, sites
from hortcast.service.routes import steering as steering_routes
from hortcast.service.routes.common import guarded_router
from hortcast.service.routes.guard import Guard
from hortcast.service.routes.metrics import SiteGauges, Timing
from hortcast.service.routes.sessions import Sessions
from hortcast.service.store.database import Conflict, UnknownSite
from hortcast.service.work.live import Live, NoForecast
from hortcast.service.work.reports import Reports
from hortcast.service.work.steering import Steering
from hortcast.service.work.worker import logger

_PARSERS, _THINKERS = (
    4,
    2,
)  # at once: files and quick questions, which bounds their memory; and work of seconds
_STATUSES = {UnknownSite: 404, Conflict: 409, NotEnoughData: 409, Damaged: 409}
_REFUSED = (
    InputError,
    UnknownSite,
    sqlite3.Error,
    OSError,
    ClientDisconnect,
    HTTPException,
    RequestValidationError,
)
router = guarded_router()


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """Metrics for Prometheus."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_LATEST)


async def healthz() -> dict[str, str]:
    """Whether the service is up. It needs no token."""
    return {"status": "ok"}


def create_app(live: Live, token: str) -> FastAPI:
    """The application. It closes ``live`` when it shuts down. ``state.sessions.code`` signs a browser in."""

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        app.state.parsers, app.state.thinkers = (
            anyio.CapacityLimiter(_PARSERS),
            anyio.CapacityLimiter(_THINKERS),
        )
        yield
        app.state.reports.close()
        live.close()

    # FastAPI's own documentation pages load scripts from other hosts.
    app = FastAPI(title="hortcast", version=__version__, docs_url=None, redoc_url=None, lifespan=lifespan)
    app.state.live, app.state.steering, app.state.reports = live, Steering(live), Reports(live)
    app.state.sessions, app.state.registry = Sessions(token), CollectorRegistry()
    app.state.registry.register(SiteGauges(live))
    for routes in (sites.router, forecasts.router, steering_routes.router, pages.router, router):
        app.include_router(routes)
    app.get("/healthz")(healthz)
    app.mount("/static", StaticFiles(packages=[("hortcast.service", "static")]))
    for kind in (*_REFUSED, Exception):
        app.add_exception_handler(kind, _refusal)
    app.add_middleware(Guard, sessions=app.state.sessions)
    app.add_middleware(Timing, registry=app.state.registry)
    return app


def _refusal(request: Request, error: Exception) -> Response:
    status, detail = _cause(error)
    headers = getattr(error, "headers", None)
    if wants_page(request):
        words = (
            detail
            if isinstance(detail, str)
            else " ".join(f"{fault['loc'][-1]}: {fault['msg']}." for fault in detail)
        )
        return HTMLResponse(error_page(request, status, words, getattr(error, "names", ())), status, headers)
    no_forecast = {"status": failed(error).to_dict()} if isinstance(error, NoForecast) else {}
    return JSONResponse(no_forecast | {"detail": detail}, status, headers)


def _cause(error: Exception) -> tuple[int, Any]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        return 422, jsonable_encoder(error.errors())
    if isinstance(error, InputError | UnknownSite | ClientDisconnect):
        return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422), str(
            error
        )
    if not isinstance(error, sqlite3.Error | OSError):
        return 500, "Something failed in hortcast itself. The service's log has the cause."
    logger.error("The store failed: %s", error)
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
    if is_full or getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
        return 507, "The disk is full or failing, and nothing was stored. Free space and try again."
    return 500, "The store failed, and nothing was stored. The service's log has the cause."
