"""The pages that people read."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.responses import HTMLResponse

from hortcast.service.pages import columns, frame, house, houses, setup, what_if
from hortcast.service.routes.common import Before, Name, Service, Steerer, in_turn

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
Question = Annotated[int, Query(ge=1)]  # which of the open ones is put


@router.get("/")
def overview_page(request: Request, live: Service) -> str:
    """The houses, those that need attention first."""
    return houses.overview(request, live)


@router.get("/add")
def add_page(request: Request, live: Service) -> str:
    """The form that adds a house."""
    return houses.adding(request, live)


@router.get("/compare")
def compare_page(request: Request, live: Service) -> str:
    """The form that compares houses, with the choices that the address holds."""
    return houses.comparing(request, live)


@router.get("/sites/{name}/page")
async def house_page(name: Name, request: Request, steering: Steerer) -> str:
    """One house's night, risks and forecasts."""
    return await in_turn(request.app.state.viewers, house.forecasts, request, steering, name)


@router.get("/sites/{name}/plans")
async def plans_page(name: Name, request: Request, steering: Steerer, question: Question = 1) -> str:
    """What-if and advice."""
    return await in_turn(request.app.state.viewers, what_if.plans, request, steering, name, question)


@router.get("/sites/{name}/setup")
async def setup_page(
    name: Name, request: Request, live: Service, before: Before = None, question: Question = 1
) -> str:
    """How a house's exports were understood, and its settings."""
    return await in_turn(request.app.state.viewers, setup.setup, request, live, name, before, question)


@router.get("/sites/{name}/change")
def change_form(name: Name, request: Request, live: Service, series: Annotated[list[int], Query()]) -> str:
    """The form under a column's card. A page of hundreds would be slow if it held them all."""
    return frame.part(request, [columns.change_part(live, name, series)])
