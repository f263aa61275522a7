"""The people who get briefings and alerts."""

from datetime import datetime
from typing import Any

import anyio
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, JSONResponse
from pydantic import BaseModel, Field

from hortcast.messages import API, Message
from hortcast.report.page import Note
from hortcast.service.pages import frame
from hortcast.service.routes import messages
from hortcast.service.routes.common import Service, body, guarded_router, in_turn, parsed
from hortcast.service.routes.recipient_settings import Id, RecipientSettings, known_recipient, recipient_from
from hortcast.service.store import outbox, recipients
from hortcast.service.store.recipients import Recipient
from hortcast.service.work.live import Live
from hortcast.service.work.notifications.gateways import Undelivered
from hortcast.service.work.notifications.schedule import next_briefing

router = guarded_router()
router.include_router(messages.router)


class Sent(BaseModel):
    """A message that its service took."""

    at: datetime
    title: str
    body: str


class Failure(BaseModel):
    """Why the last attempt failed."""

    at: datetime
    cause: str
    attempts: int = Field(description="How many have failed in a row.")


class RecipientAnswer(BaseModel):
    """A recipient's settings, without the address, and how its messages have fared."""

    id: str
    description: str = Field(description="What kind of address it has.")
    sites: list[str] | None
    briefing_at: str | None
    quiet_from: str | None
    quiet_until: str | None
    weekly: bool
    fahrenheit: bool
    feet: bool
    link: str
    next_briefing: datetime | None
    last_sent: Sent | None
    failure: Failure | None
    waiting: int = Field(description="How many messages are in its outbox.")
    dropped: int = Field(description="How many were given up.")


class Outcome(BaseModel):
    """Whether a briefing arrived. If not, `detail` and `codes` say why."""

    delivered: bool
    title: str
    body: str
    detail: str | None = None
    codes: list[str] | None = None


@router.get("/recipients", response_model=list[RecipientAnswer])
def list_recipients(live: Service) -> list[dict[str, Any]]:
    """Every recipient, by id."""
    return [_answer(live, recipient) for recipient in recipients.every(live.store)]


@router.put(
    "/recipients/{id}",
    openapi_extra=body("application/json", model=RecipientSettings),
    response_model=RecipientAnswer,
)
async def put_recipient(name: Id, request: Request, live: Service) -> dict[str, Any]:
    """Add a recipient, or replace its settings. Nothing is sent."""
    settings = await parsed(request, RecipientSettings)

    def save() -> dict[str, Any]:
        recipients.save(live.store, recipient_from(settings, name, live, request))
        live.messenger.delivery.start()
        return _answer(live, known_recipient(live, name))

    return await anyio.to_thread.run_sync(save)


@router.get("/recipients/{id}", response_model=RecipientAnswer)
def get_recipient(name: Id, live: Service) -> dict[str, Any]:
    """One recipient. Its address is a secret, and is never given back."""
    return _answer(live, known_recipient(live, name))


@router.delete("/recipients/{id}", status_code=204)
def delete_recipient(name: Id, live: Service) -> None:
    """Remove a recipient, with the messages that wait for it."""
    recipients.delete(live.store, known_recipient(live, name))


@router.post("/recipients/{id}/briefing", response_model=Outcome, responses={502: {"model": Outcome}})
async def post_briefing(name: Id, request: Request, live: Service) -> Any:
    """Send a briefing now, besides the day's own. It is tried once, and a failure gives 502."""
    recipient = await anyio.to_thread.run_sync(known_recipient, live, name)
    content = await in_turn(request.app.state.thinkers, live.messenger.briefing_now, recipient)
    outcome = {"delivered": True, "title": content["title"], "body": content["body"]}
    try:
        await anyio.to_thread.run_sync(live.messenger.delivery.send_now, recipient, content)
    except Undelivered as error:
        return _not_delivered(request, outcome, Message("recipients.did_not_arrive", cause=error.message))
    if frame.wants_page(request):
        return Response(status_code=204)  # the page loads again, and shows it as the last that was sent
    return outcome


def _not_delivered(request: Request, outcome: dict[str, Any], why: Message) -> Response:
    if frame.wants_page(request):
        return HTMLResponse(frame.part(request, [Note(why)]), 502)
    return JSONResponse(outcome | {"delivered": False, "detail": API.words(why), "codes": why.codes}, 502)


def _answer(live: Live, recipient: Recipient) -> dict[str, Any]:
    record, briefed = (
        outbox.record_of(live.store, recipient.receiver),
        recipients.briefed(live.store, recipient),
    )
    quiet_from, quiet_until = recipient.quiet or (None, None)
    return {
        "id": recipient.name,
        "description": recipient.address.description,
        "sites": None if recipient.sites is None else sorted(recipient.sites),
        "briefing_at": recipients.as_text(recipient.briefing_at),
        "quiet_from": recipients.as_text(quiet_from),
        "quiet_until": recipients.as_text(quiet_until),
        "weekly": recipient.weekly,
        "fahrenheit": recipient.fahrenheit,
        "feet": recipient.feet,
        "link": recipient.link,
        "next_briefing": next_briefing(recipient, live.store.entries(), briefed, live.clock()),
        "last_sent": record.sent and record.sent | {"at": record.sent_at},
        "failure": record.failure
        and {"at": record.failed_at, "cause": record.failure, "attempts": record.attempts},
        "waiting": record.waiting,
        "dropped": record.dropped,
    }
