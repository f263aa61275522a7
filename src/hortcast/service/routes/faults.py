"""A site's faults, and its week in review."""

from datetime import date
from typing import Annotated, Any

import anyio
from fastapi import Path, Query, Request
from fastapi.responses import HTMLResponse
from pydantic import Field

from hortcast.faults.episodes import Sign
from hortcast.faults.fault import Mark
from hortcast.glossary import FaultKind
from hortcast.messages import API
from hortcast.pipeline.bulletin import HOURS
from hortcast.pipeline.past_week import PastWeek
from hortcast.service.pages import frame, week
from hortcast.service.routes import schemas
from hortcast.service.routes.common import Name, Service, body, guarded_router, in_turn, parsed
from hortcast.service.routes.schemas import Body, OfSite, Status, Time
from hortcast.service.work import looking_back
from hortcast.service.work.answers import score_of
from hortcast.storage.files import jsonable

router = guarded_router()
FaultId = Annotated[str, Path(alias="id", max_length=100)]


class DailyCost(Body):
    """At the rate of its last hours: `heat` in kWh/m², `growth` as a share, and `money`. Null cannot be told."""

    heat: float | None
    growth: float | None
    money: float | None
    statement: str


class Fault(Body):
    """It shows from `start` to `last_seen`. The readings told of it at `known_at`, and of its being over at `end`."""

    id: str
    kind: FaultKind
    sign: Sign
    start: Time
    end: Time | None
    known_at: Time
    last_seen: Time
    mark: Mark | None
    label: str
    statement: str
    check: str
    cost_a_day: DailyCost


class _Diagnosis(OfSite):
    faults: list[Fault]
    watched: list[FaultKind] = Field(description="The kinds that would have been noticed.")
    scope: str


class Faults(_Diagnosis):
    """They are as old as the readings, so check `status`."""

    status: Status


class Marking(Body):
    """A fault that is `meant` counts as how the house is run. Of neither is anyone told again."""

    mark: Mark


class HoursAtRisk(Body):
    hours: int
    judged: int


class EnergyChange(Body):
    """In kWh/m², on the `days` that both weeks have. The three parts add up to `use` less `before`."""

    target: str
    circuit: str
    days: int
    before: float
    use: float
    weather: float | None
    settings: float | None
    unexplained: float
    notes: list[str]


class Week(_Diagnosis):
    """Seven local dates, as they were known at their end."""

    first: date
    last: date
    at_risk: HoursAtRisk
    at_risk_before: HoursAtRisk
    score: dict[str, schemas.Score]
    energy: list[EnergyChange]


@router.get("/sites/{name}/faults", response_model=Faults)
async def get_faults(
    name: Name,
    request: Request,
    live: Service,
    since: Annotated[
        str | None, Query(max_length=40, description="A date or time: every fault since then.")
    ] = None,
) -> dict[str, Any]:
    """The faults that are under way where the data ends, likeliest first."""

    def answer() -> dict[str, Any]:
        status = live.bulletins.of(name, [HOURS]).status()
        return {"site": name, "status": status.to_dict()} | looking_back.faults(live, name, since).to_dict()

    return await in_turn(request.app.state.viewers, answer)


@router.put("/sites/{name}/faults/{id}/mark", status_code=204, openapi_extra=body("application/json"))
async def put_mark(name: Name, fault_id: FaultId, request: Request, live: Service) -> None:
    """Takes `{"mark": "meant"}` or `{"mark": "mended"}`, and keeps it in the site's settings."""
    mark = (await parsed(request, Marking)).mark
    await anyio.to_thread.run_sync(looking_back.mark, live, name, fault_id, mark)


@router.delete("/sites/{name}/faults/{id}/mark", status_code=204)
def delete_mark(name: Name, fault_id: FaultId, live: Service) -> None:
    """Take a mark back."""
    looking_back.mark(live, name, fault_id, None)


@router.get("/sites/{name}/week", response_model=Week)
async def get_week(
    name: Name,
    request: Request,
    live: Service,
    until: Annotated[date | None, Query(description="Its last date; by default, the last whole one.")] = None,
) -> Any:
    """The week in review: faults, hours at risk, how the forecasts fared, and why energy differed."""
    if frame.wants_page(request):
        return HTMLResponse(await in_turn(request.app.state.viewers, week.review, request, live, name, until))
    found = await in_turn(
        request.app.state.viewers, lambda: looking_back.week(live, live.store.entry(name), until)
    )
    return {"site": name} | _as_json(found)


def _as_json(found: PastWeek) -> dict[str, Any]:
    now, before = ({"hours": hours, "judged": judged} for hours, judged in found.at_risk)
    own = {
        "first": str(found.dates[0].date()),
        "last": str(found.dates[-1].date()),
        "at_risk": now,
        "at_risk_before": before,
        "score": {name: score_of(score) for name, score in found.scores.items()},
        "energy": [
            vars(each) | {"unexplained": each.unexplained, "notes": list(map(API.words, each.notes))}
            for each in found.energy
        ],
    }
    return jsonable(own) | found.faults.to_dict()
