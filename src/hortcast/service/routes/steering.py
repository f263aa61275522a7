"""Plans, prices, what-if, advice and comparisons. With `Accept: text/html`, an answer is a part of a page."""

from datetime import date
from typing import Annotated, Any, Literal

import anyio
from fastapi import HTTPException, Path, Query, Request, Response
from fastapi.responses import HTMLResponse

from hortcast.messages import Message
from hortcast.report.downloads import comparison_table, plan_table, steps_table
from hortcast.service.pages import frame, houses, what_if
from hortcast.service.pages.previews import prices_blocks
from hortcast.service.routes import schemas
from hortcast.service.routes.common import (
    Answers,
    Filename,
    Name,
    Previews,
    Steerer,
    body,
    download,
    guarded_router,
    in_turn,
    parsed,
    received,
    table_name,
    validated,
)
from hortcast.service.routes.schemas import AdviceQuestion, WhatIfQuestion
from hortcast.service.store import schedules
from hortcast.steering.parser import Degrees

router = guarded_router()
_MOST_RECORDS = 200


@router.put(
    "/sites/{name}/plan", openapi_extra=body("text/csv", "application/json"), response_model=schemas.Plans
)
async def put_plan(name: Name, request: Request, steering: Steerer) -> dict[str, Any]:
    """Set the plan that the site is forecast under: hourly settings, of which those left out stay as usual."""
    async with received(request, table_name(request, "plan")) as file:
        await in_turn(request.app.state.viewers, steering.set_plan, name, file)
    return await anyio.to_thread.run_sync(steering.plan, name)


@router.get("/sites/{name}/plan", response_model=schemas.Plans)
def get_plan(name: Name, steering: Steerer) -> dict[str, Any]:
    """What is left of the site's plan, and what the grower would usually set in the coming week."""
    return steering.plan(name)


@router.delete("/sites/{name}/plan", status_code=204)
def delete_plan(name: Name, steering: Steerer) -> None:
    """Forecast the site without a plan again."""
    steering.set_plan(name, None)


@router.put(
    "/sites/{name}/prices", openapi_extra=body("text/csv", "application/json"), response_model=schemas.Prices
)
async def put_prices(
    name: Name,
    request: Request,
    steering: Steerer,
    filename: Filename = None,
    settings: Answers = None,
    preview: Previews = False,
) -> Any:
    """Lay a file with prices of power over those that the site keeps for what-if and advice.

    Of the `settings`, only those under `prices` are saved. Others, such as `decimal`, hold for this file alone.
    """
    answers, viewers = validated(schemas.Changes, settings or "{}").root, request.app.state.viewers
    async with received(request, filename or table_name(request, "prices")) as file:
        if preview:
            site, hours = await in_turn(viewers, steering.prices_in, name, file, answers)
            if frame.wants_page(request):
                return HTMLResponse(frame.part(request, prices_blocks(hours["price"], site)))
            return {"site": name, "prices": schedules.as_rows(hours, site.timezone)}
        await in_turn(viewers, steering.set_prices, name, file, answers)
    return await anyio.to_thread.run_sync(steering.prices, name)


@router.get("/sites/{name}/prices", response_model=schemas.Prices)
def get_prices(name: Name, steering: Steerer) -> dict[str, Any]:
    """The site's prices for a kWh of power in the hours ahead."""
    return steering.prices(name)


@router.delete("/sites/{name}/prices", status_code=204)
def delete_prices(name: Name, steering: Steerer) -> None:
    """Go by the prices in the site's settings again."""
    steering.set_prices(name, None)


@router.post(
    "/sites/{name}/what-if",
    openapi_extra=body("application/json", model=WhatIfQuestion),
    response_model=schemas.WhatIf,
)
async def post_what_if(name: Name, request: Request, steering: Steerer) -> Any:
    """What other plans would change of the site's forecast. Nothing is stored. Check `status` first."""
    question, reader = await parsed(request, WhatIfQuestion), frame.reader_of(request)
    # A person's degrees are those that the page shows.
    degrees: Degrees = ("°F" if reader.fahrenheit else "°C") if frame.wants_page(request) else None

    def answer() -> Any:
        status, effects = steering.what_if(name, question.plans(), question.hours, question.prices, degrees)
        if frame.wants_page(request):
            return HTMLResponse(what_if.effects_part(request, status, effects))
        return {"status": status.to_dict(), "site": name} | effects.summary()

    return await in_turn(request.app.state.thinkers, answer)


@router.post(
    "/sites/{name}/advice",
    openapi_extra=body("application/json", model=AdviceQuestion),
    response_model=schemas.Advice,
)
async def post_advice(name: Name, request: Request, steering: Steerer) -> Any:
    """The cheapest plan that protects the crop. It is put on record, and nothing else changes."""
    question = await parsed(request, AdviceQuestion)

    def answer() -> Any:
        advice, record = steering.advise(name, question.hours, question.prices)
        return (
            HTMLResponse(what_if.advice_part(request, advice, record["id"]))
            if frame.wants_page(request)
            else record
        )

    return await in_turn(request.app.state.thinkers, answer)


@router.get("/sites/{name}/advice", response_model=list[schemas.Advice])
def get_advice(
    name: Name, steering: Steerer, limit: Annotated[int, Query(ge=1, le=_MOST_RECORDS)] = 20
) -> list[dict[str, Any]]:
    """Past advice, the latest first: whether it was `followed`, and what was `predicted` beside what was measured."""
    return steering.past_advice(name, limit)


@router.get("/sites/{name}/savings", response_model=schemas.Savings)
def get_savings(name: Name, steering: Steerer) -> dict[str, Any]:
    """The running total of what the advice that was followed is estimated to have saved."""
    return {"site": name} | steering.savings(name)


@router.get("/sites/{name}/advice/{number}/{part}", response_class=Response)
def get_advice_file(
    name: Name,
    number: Annotated[int, Path(lt=2**63)],
    part: Literal["plan.csv", "periods.csv"],
    request: Request,
    steering: Steerer,
) -> Response:
    """One advice, by the hour or as the periods to enter."""
    for record in steering.past_advice(name, 1, number):
        reader = frame.reader_of(request)
        table = (
            plan_table(record["plan"], reader) if part == "plan.csv" else steps_table(record["steps"], reader)
        )
        return download(table, f"{name} advice {part}")
    raise HTTPException(404, Message("service.no_such_advice"))


@router.get("/comparison", response_model=schemas.Comparison)
async def get_comparison(
    request: Request,
    steering: Steerer,
    sites: Annotated[
        list[str] | None, Query(alias="site", description="Repeat it for each. By default, all.")
    ] = None,
    start: Annotated[date | None, Query(alias="from")] = None,
    end: Annotated[date | None, Query(alias="to", description="The last date.")] = None,
    reference: Annotated[
        str | None, Query(description="The site that the others' heat is set against.")
    ] = None,
    form: Annotated[Literal["json", "csv"], Query(alias="format")] = "json",
) -> Any:
    """Sites side by side, by default over the dates that they all have."""
    comparison = await in_turn(
        request.app.state.thinkers, steering.compare, sites or [], start, end, reference
    )
    if form == "csv":
        return download(comparison_table(comparison, frame.reader_of(request)), "comparison.csv")
    if frame.wants_page(request):
        return HTMLResponse(houses.comparison_part(request, comparison))
    return comparison.summary()
