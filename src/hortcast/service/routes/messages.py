"""The page of messages, its forms, and the two places where the service reports on itself."""

from contextlib import suppress
from datetime import datetime
from typing import Any
from urllib.parse import urlsplit

import anyio
from fastapi import HTTPException, Request
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, ConfigDict, Field

from hortcast.connections.broker import PORTS
from hortcast.errors import InputError
from hortcast.messages import API, Message
from hortcast.service.pages import messages
from hortcast.service.routes.common import Service, body, guarded_router, in_turn, parsed
from hortcast.service.routes.recipient_fields import Choices, NewRecipient
from hortcast.service.routes.recipient_settings import (
    LONGEST_ADDRESS,
    Id,
    known_recipient,
    recipient_from,
    recipient_name,
)
from hortcast.service.store import outbox, outlets, recipients
from hortcast.service.store.database import Conflict
from hortcast.service.store.outlets import Kind, Outlet
from hortcast.service.store.recipients import Recipient
from hortcast.service.work.live import Live
from hortcast.service.work.notifications import gateways

router = guarded_router()


class MonitorSettings(BaseModel):
    """The address that an outside monitor gives for its pings."""

    model_config = ConfigDict(extra="forbid", str_max_length=LONGEST_ADDRESS)
    url: str


class BrokerSettings(MonitorSettings):
    """The MQTT broker that Home Assistant listens to, as mqtt://HOST:PORT or mqtts://HOST:PORT."""

    username: str | None = None
    password: str | None = None


class OutletAnswer(BaseModel):
    """Its address is a secret, and is never given back."""

    host: str
    trouble: str | None = Field(description="Why it is not working, if it is not.")
    pinged_at: datetime | None = Field(None, description="When the monitor last took a ping.")


@router.get("/messages", response_class=HTMLResponse, include_in_schema=False)
def messages_page(request: Request, live: Service) -> str:
    """Who is told, and the forms that add and change them."""
    return messages.messages(request, live)


@router.post("/messages/recipients", status_code=204, include_in_schema=False)
async def add_from_page(request: Request, live: Service) -> None:
    """Send a briefing to a new recipient, and keep them only if it arrives, so that the form can be put right."""
    form = await parsed(request, NewRecipient)

    def unsaved() -> Recipient:
        if recipients.find(live.store, name := recipient_name(form.name)):
            raise Conflict(Message("recipients.name_taken", name=name))
        return recipient_from(form.settings(form.url()), name, live, request)

    def send_and_save(recipient: Recipient, content: dict[str, Any]) -> None:
        try:
            gateways.send(recipient.address, **content)
        except gateways.Undelivered as error:
            needs_server = (
                form.way == "mail" and not form.server and error.message.code != "delivery.mail_status"
            )
            raise InputError(
                Message("recipients.not_added", cause=error.message, needs_server=needs_server)
            ) from None
        outbox.note_sent(live.store, recipients.save(live.store, recipient), content, live.clock())

    recipient = await anyio.to_thread.run_sync(unsaved)
    content = await in_turn(request.app.state.thinkers, live.messenger.briefing_now, recipient)
    await anyio.to_thread.run_sync(send_and_save, recipient, content)


@router.put("/messages/recipients/{id}", status_code=204, include_in_schema=False)
async def change_from_page(name: Id, request: Request, live: Service) -> None:
    """Change all but a recipient's address."""
    form = await parsed(request, Choices)

    def save() -> None:
        known_recipient(live, name)
        recipients.save(live.store, recipient_from(form.settings(), name, live, request))

    await anyio.to_thread.run_sync(save)


@router.put(
    "/messages/monitor",
    openapi_extra=body("application/json", model=MonitorSettings),
    response_model=OutletAnswer,
)
async def put_monitor(request: Request, live: Service) -> dict[str, Any]:
    """Ping an address once a minute while the background work goes on. It is saved only if it takes a ping now."""
    url = (await parsed(request, MonitorSettings)).url.strip()
    await anyio.to_thread.run_sync(live.messenger.monitor.set, Outlet(url))
    return await anyio.to_thread.run_sync(get_monitor, live)


@router.get("/messages/monitor", response_model=OutletAnswer)
def get_monitor(live: Service) -> dict[str, Any]:
    """How the pings fare."""
    monitor = live.messenger.monitor
    return _answer(live, "monitor", monitor.trouble) | {"pinged_at": monitor.pinged_at}


@router.delete("/messages/monitor", status_code=204)
def delete_monitor(live: Service) -> None:
    """Stop the pings."""
    live.messenger.monitor.set(None)


@router.put(
    "/messages/home-assistant",
    openapi_extra=body("application/json", model=BrokerSettings),
    response_model=OutletAnswer,
)
async def put_home_assistant(request: Request, live: Service) -> dict[str, Any]:
    """Publish every site's sensors to a broker. It is saved only if the broker lets the service in now."""
    settings = await parsed(request, BrokerSettings)
    outlet = Outlet(_broker_address(settings.url), settings.username, settings.password)
    await anyio.to_thread.run_sync(live.messenger.home_assistant.set, outlet)
    return await anyio.to_thread.run_sync(get_home_assistant, live)


@router.get("/messages/home-assistant", response_model=OutletAnswer)
def get_home_assistant(live: Service) -> dict[str, Any]:
    """Whether the sensors are being published."""
    return _answer(live, "home_assistant", live.messenger.home_assistant.trouble)


@router.delete("/messages/home-assistant", status_code=204)
def delete_home_assistant(live: Service) -> None:
    """Remove the sensors."""
    live.messenger.home_assistant.set(None)


def _answer(live: Live, kind: Kind, trouble: Message | None) -> dict[str, Any]:
    if outlet := outlets.find(live.store, kind):
        return {"host": outlet.host, "trouble": trouble and API.words(trouble)}
    raise HTTPException(404, Message("outlets.not_set"))


def _broker_address(text: str) -> str:
    url = text.strip() if "://" in text else f"mqtt://{text.strip()}"
    with suppress(ValueError):  # of a port that is no number, or half an IPv6 address
        parts = urlsplit(url)
        if parts.scheme in PORTS and parts.hostname and parts.port != 0 and parts.path in ("", "/"):
            return url
    raise InputError(Message("outlets.bad_broker"))
