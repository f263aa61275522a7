"""Forecasts, risks and the offline report."""

from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import HTTPException, Query, Request, Response
from fastapi.responses import JSONResponse
from pydantic import AwareDatetime

from hortcast.errors import InputError
from hortcast.service import views
from hortcast.service.routes.common import (
    Name,
    Service,
    download,
    guarded_router,
)
from hortcast.service.work.issuing import as_of
from hortcast.targets import target_named

router = guarded_router()
_ABOUT_RISKS = (
    "status",
    "version",
    "site",
    "stale",
    "data_age_hours",
    "data_ends",
    "origin",
    "issued_at",
    "notes",
)


@router.get("/sites/{name}/forecast/{target}")
def get_forecast(
    name: Name,
    target: Literal["climate", "heat", "electricity", "harvest"],
    live: Service,
    at: Annotated[
        AwareDatetime | None, Query(description="Give the forecast on record for this past time.")
    ] = None,
    form: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
    step: Annotated[
        Literal["15min", "1h", "1D"] | None, Query(description="Of the climate; by default 1h.")
    ] = None,
    horizon: Annotated[int | None, Query(ge=1, description="How many quarter-hours or days.")] = None,
    by_sensor: Annotated[bool, Query(description="Each probe of the hourly climate.")] = False,
) -> Response:
    """Quantiles from where the data ends. Check `status` before acting on them."""
    other_step = None if step in (None, "1h") else pd.Timedelta(step)
    if (step or by_sensor) and (target != "climate" or (by_sensor and other_step)):
        raise InputError("Only the climate has a `step`, and only the hourly climate is given `by_sensor`.")
    if (horizon and not other_step) or (at and (other_step or by_sensor)):
        raise InputError(
            "`horizon` goes with a `step` of 15min or 1D. `at` goes with neither, nor with `by_sensor`."
        )
    if other_step:
        answer = views.in_steps(live, name, other_step, target_named(target, other_step).steps(horizon))
    elif by_sensor:
        answer = views.by_sensor(live, name)
    elif at is None:
        answer = live.answer(name, target)
    elif stored := live.store.latest_answer(live.store.entry(name), target, at.timestamp()):
        answer = as_of(stored, live.clock())
    else:
        raise HTTPException(404, f"No {target} forecast had been issued by then.")
    if form == "json":
        return JSONResponse(answer)
    rows = pd.DataFrame(answer["forecast"])
    return download(
        rows.assign(unit=rows["variable"].map(answer["units"]), status=answer["status"]["state"]),
        f"{name} {target}.csv",
    )


@router.get("/sites/{name}/risks")
def get_risks(name: Name, live: Service) -> dict[str, Any]:
    """The chance of each crop risk in the 24 hours from `origin`, likeliest first."""
    answer = live.answer(name, "climate")
    return {key: answer[key] for key in (*_ABOUT_RISKS, "risks", "not_judged")}


@router.post("/sites/{name}/report", status_code=202)
def post_report(name: Name, request: Request) -> dict[str, Any]:
    """Start on the offline report, which takes up to a minute."""
    return request.app.state.reports.ask(name)


@router.get("/sites/{name}/report/progress")
def get_progress(name: Name, request: Request) -> dict[str, Any]:
    """Whether the report is `done`, or else the `step` that it is at."""
    return request.app.state.reports.progress(name)


@router.get("/sites/{name}/report", response_class=Response)
def get_report(name: Name, request: Request) -> Response:
    """The finished report: one file that needs no network."""
    return download(request.app.state.reports.page(name), f"{name} report.html", "text/html")
