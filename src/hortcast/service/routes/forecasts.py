"""Forecasts, risks and the offline report."""

from typing import Annotated, Any, Literal

import pandas as pd
from fastapi import HTTPException, Query, Request, Response
from pydantic import AwareDatetime

from hortcast.errors import InputError
from hortcast.evaluation.status import Status
from hortcast.messages import Message
from hortcast.pipeline.bulletin import Subject
from hortcast.report.downloads import forecast_table
from hortcast.service.pages.frame import reader_of
from hortcast.service.routes import schemas
from hortcast.service.routes.common import Name, Service, download, guarded_router
from hortcast.service.store import forecasts
from hortcast.service.work.answers import as_of, view_of
from hortcast.service.work.bulletins import NoForecast
from hortcast.service.work.live import Live
from hortcast.targets import target_named

router = guarded_router()


@router.get("/sites/{name}/forecast/{target}", response_model=schemas.Forecast)
def get_forecast(
    name: Name,
    target: Literal["climate", "heat", "electricity", "harvest"],
    request: Request,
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
) -> Any:
    """Quantiles from where the data ends. Check `status` before acting on them."""
    other_step = None if step in (None, "1h") else pd.Timedelta(step)
    if (step or by_sensor) and (target != "climate" or (by_sensor and other_step)):
        raise InputError(Message("service.step_of_climate"))
    if (horizon and not other_step) or (at and (other_step or by_sensor)):
        raise InputError(Message("service.horizon_needs_step"))
    if other_step or by_sensor:
        kind = target_named(target, other_step)
        subject = Subject(target, other_step, None if kind.steps(horizon) == kind.horizon else horizon)
        answer = _view(live, name, subject, by_sensor)
    elif at is None:
        answer = live.bulletins.answer(name, target)
    elif stored := forecasts.latest_answer(live.store, live.store.entry(name), target, at.timestamp()):
        answer = stored
    else:
        raise HTTPException(404, Message("service.not_issued_by_then", target=target))
    answer = as_of(answer, live.clock(), Status() if at else live.intake.status_of(live.store.entry(name)))
    return (
        answer
        if form == "json"
        else download(forecast_table(answer, reader_of(request)), f"{name} {target}.csv")
    )


@router.get("/sites/{name}/risks", response_model=schemas.Risks)
def get_risks(name: Name, live: Service) -> dict[str, Any]:
    """The chance of each crop risk in the 24 hours from `origin`, likeliest first."""
    answer = as_of(
        live.bulletins.answer(name, "climate"), live.clock(), live.intake.status_of(live.store.entry(name))
    )
    return {key: answer[key] for key in schemas.Risks.model_fields}


@router.post("/sites/{name}/report", status_code=202, response_model=schemas.Progress)
def post_report(name: Name, request: Request) -> dict[str, Any]:
    """Start on the offline report, which takes up to a minute."""
    request.app.state.reports.ask(name, reader_of(request))
    return get_progress(name, request)


@router.get("/sites/{name}/report/progress", response_model=schemas.Progress)
def get_progress(name: Name, request: Request) -> dict[str, Any]:
    """Whether the report is `done`, or else the `step` that it is at."""
    return request.app.state.reports.progress(name)


@router.get("/sites/{name}/report", response_class=Response)
def get_report(name: Name, request: Request) -> Response:
    """The finished report: one file that needs no network."""
    return download(request.app.state.reports.page(name), f"{name} report.html", "text/html")


def _view(live: Live, name: str, subject: Subject, by_sensor: bool) -> dict[str, Any]:
    bulletin = live.bulletins.of(name, [subject])
    try:
        return view_of(name, bulletin[subject], by_sensor)
    except InputError as reason:
        raise NoForecast(reason.message) from reason
