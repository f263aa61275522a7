"""Plans, prices, what-if, advice and comparisons. With `Accept: text/html`, an answer is a part of a page."""

from datetime import date
from typing import Annotated, Any, Literal

import anyio
import pandas as pd
from fastapi import HTTPException, Path, Query, Request, Response
from fastapi.responses import HTMLResponse, JSONResponse

from hortcast.glossary import unit
from hortcast.service.pages import frame, houses, what_if
from hortcast.service.routes.common import (
    Filename,
    Name,
    Steerer,
    body,
    download,
    guarded_router,
    in_turn,
    parsed,
    received,
    table_name,
)
from hortcast.service.routes.schemas import AdviceQuestion, Question, as_answer

router = guarded_router()
_MOST_RECORDS = 200


@router.put("/sites/{name}/plan", openapi_extra=body("text/csv", "application/json"))
async def put_plan(name: Name, request: Request, steering: Steerer) -> dict[str, Any]:
    """Set the plan that the site is forecast under: hourly settings, of which those left out stay as usual."""
    async with received(request, table_name(request, "plan")) as file:
        await in_turn(request.app.state.parsers, steering.set_plan, name, file)
    return await anyio.to_thread.run_sync(steering.plan, name)


@router.get("/sites/{name}/plan")
def get_plan(name: Name, steering: Steerer) -> dict[str, Any]:
    """What is left of the site's plan, and what the grower would usually set in the coming week."""
    return steering.plan(name)


@router.delete("/sites/{name}/plan", status_code=204)
def delete_plan(name: Name, steering: Steerer) -> None:
    """Forecast the site without a plan again."""
    steering.set_plan(name, None)


@router.put("/sites/{name}/prices", openapi_extra=body("text/csv", "application/json"))
async def put_prices(
    name: Name, request: Request, steering: Steerer, filename: Filename = None
) -> dict[str, Any]:
    """Lay a file with prices of power over those that the site keeps for what-if and advice."""
    async with received(request, filename or table_name(request, "prices")) as file:
        await in_turn(request.app.state.parsers, steering.set_prices, name, file)
    return await anyio.to_thread.run_sync(steering.prices, name)


@router.get("/sites/{name}/prices")
def get_prices(name: Name, steering: Steerer) -> dict[str, Any]:
    """The site's prices for a kWh of power in the hours ahead."""
    return steering.prices(name)


@router.delete("/sites/{name}/prices", status_code=204)
def delete_prices(name: Name, steering: Steerer) -> None:
    """Go by the prices in the site's settings again."""
    steering.set_prices(name, None)


@router.post("/sites/{name}/what-if", openapi_extra=body("application/json", model=Question))
async def post_what_if(name: Name, request: Request, steering: Steerer) -> Response:
    """What other plans would change, beside the usual one. Nothing is stored. Check `status` first."""
    question = await parsed(request, Question)

    def answer() -> Response:
        status, effects = steering.what_if(name, question)
        if frame.wants_page(request):
            return HTMLResponse(what_if.effects_part(request, status, effects))
        return JSONResponse({"status": status.to_dict(), "site": name} | as_answer(effects))

    return await in_turn(request.app.state.parsers, answer)


@router.post("/sites/{name}/advice", openapi_extra=body("application/json", model=AdviceQuestion))
async def post_advice(name: Name, request: Request, steering: Steerer) -> Response:
    """The cheapest plan that keeps the crop as well off. It is put on record, and nothing else changes."""
    question = await parsed(request, AdviceQuestion)

    def answer() -> Response:
        advice, record = steering.advise(name, question)
        return (
            HTMLResponse(what_if.advice_part(request, advice, record["id"]))
            if frame.wants_page(request)
            else JSONResponse(record)
        )

    return await in_turn(request.app.state.thinkers, answer)


@router.get("/sites/{name}/advice")
def get_advice(
    name: Name, steering: Steerer, limit: Annotated[int, Query(ge=1, le=_MOST_RECORDS)] = 20
) -> list[dict[str, Any]]:
    """Past advice, the latest first: whether it was `followed`, and what was `predicted` beside what was measured."""
    return steering.past_advice(name, limit)


@router.get("/sites/{name}/advice/{number}/{part}", response_class=Response)
def get_advice_file(
    name: Name,
    number: Annotated[int, Path(lt=2**63)],
    part: Literal["plan.csv", "periods.csv"],
    steering: Steerer,
) -> Response:
    """One advice, by the hour or as the periods to enter."""
    for record in steering.past_advice(name, 1, number):
        periods = [
            {"step": step_number, **period, "unit": unit(period["setting"]), "text": step["text"]}
            for step_number, step in enumerate(record["steps"], 1)
            for period in step["periods"]
        ]
        return download(
            pd.DataFrame(record["plan"] if part == "plan.csv" else periods), f"{name} advice {part}"
        )
    raise HTTPException(404, "The site has no advice of that number.")


@router.get("/comparison")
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
) -> Response:
    """Sites side by side, by default over the dates that they all have."""
    comparison = await in_turn(
        request.app.state.thinkers, steering.compare, sites or [], start, end, reference
    )
    if form == "csv":
        return download(comparison.to_frame(), "comparison.csv")
    if frame.wants_page(request):
        return HTMLResponse(houses.comparison_part(request, comparison))
    return JSONResponse(comparison.summary())
