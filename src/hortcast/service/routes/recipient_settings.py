"""What a request says of a recipient, and the checks on it."""

import re
from dataclasses import replace
from datetime import time
from typing import Annotated

from fastapi import Depends, HTTPException
from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.pages.frame import is_from_script
from hortcast.service.store import recipients
from hortcast.service.store.recipients import USUAL_TIME, Recipient
from hortcast.service.work.live import Live
from hortcast.service.work.notifications import gateways
from hortcast.storage.names import site_name

LONGEST_ADDRESS = 2000


class RecipientSettings(BaseModel):
    """Times are on the clock of each site."""

    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    url: str | None = Field(
        None, max_length=LONGEST_ADDRESS, description="An Apprise address. Left out, the present one stays."
    )
    sites: list[str] | None = Field(None, description="Left out, all sites, with those that are added later.")
    briefing_at: str | None = Field(USUAL_TIME, max_length=20, description="Null for alerts only.")
    quiet_from: str | None = Field(
        None, max_length=20, description="Only urgent alerts are sent from then on."
    )
    quiet_until: str | None = Field(None, max_length=20)
    weekly: bool = Field(True, description="The week in review, with Monday's briefing.")
    fahrenheit: bool = False
    feet: bool = False
    link: str | None = Field(
        None,
        max_length=LONGEST_ADDRESS,
        description="Where a phone finds the service. By default, the address at which the recipient was added.",
    )


def recipient_name(name: str) -> str:
    """The name, if it is safe as part of an address."""
    try:
        return site_name(name)
    except InputError:
        raise InputError(Message("recipients.bad_name")) from None


async def _name(id: str) -> str:
    return recipient_name(id)


Id = Annotated[str, Depends(_name)]


def known_recipient(live: Live, name: str) -> Recipient:
    """The one of that name, which must be there."""
    if recipient := recipients.find(live.store, name):
        return recipient
    raise HTTPException(404, Message("recipients.unknown", name=name))


def recipient_from(settings: RecipientSettings, name: str, live: Live, request: Request) -> Recipient:
    """The recipient of that name under new settings, or a new one. Nothing is stored."""
    known = recipients.find(live.store, name)
    address = gateways.checked(settings.url) if settings.url is not None else known and known.address
    if not address:
        raise InputError(Message("recipients.needs_address"))
    start, end = _time(settings.quiet_from), _time(settings.quiet_until)
    if (start is None) != (end is None) or (start is not None and start == end):
        raise InputError(Message("recipients.half_quiet"))
    recipient = Recipient(
        name=name,
        added_at=int(live.clock().floor("min").timestamp()),
        address=address,
        link=_link(settings.link or (known.link if known else own_address(request))),
        sites=_sites(settings.sites, live),
        briefing_at=_time(settings.briefing_at),
        quiet=None if start is None or end is None else (start, end),
        fahrenheit=settings.fahrenheit,
        feet=settings.feet,
        weekly=settings.weekly,
    )
    return replace(recipient, added_at=known.added_at, receiver=known.receiver) if known else recipient


def own_address(request: Request) -> str:
    """Where the sender of a request finds the service. A browser knows it even if a proxy does not tell its path."""
    page = request.headers.get("referer", "").partition("?")[0]
    if is_from_script(request) and page.endswith("/messages"):
        return page.removesuffix("messages")
    return str(request.base_url)


def _time(text: str | None) -> time | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d)(:00)?", text, re.ASCII)):
        raise InputError(Message("recipients.bad_time", text=text))
    return time(int(match[1]), int(match[2]))


def _sites(names: list[str] | None, live: Live) -> frozenset[str] | None:
    if names is None:
        return None
    if not names:
        raise InputError(Message("recipients.no_sites"))
    chosen = frozenset(map(site_name, names))
    if unknown := chosen - {entry.name for entry in live.store.entries()}:
        raise InputError(Message("recipients.unknown_site", site=min(unknown)))
    return chosen


def _link(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@<>]+(/[^\s?#<>]*)?", text) or not text.isprintable():
        raise InputError(Message("recipients.bad_link"))
    return text.rstrip("/") + "/"
