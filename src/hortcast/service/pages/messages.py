"""The page of messages: who is told and how that fares, and where the service reports on itself."""

import secrets
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit

import pandas as pd
from starlette.requests import Request

from hortcast.messages import Message
from hortcast.report.page import Block, Note, Part, Section
from hortcast.service.pages.frame import page, reader_of
from hortcast.service.store import outbox, outlets, recipients
from hortcast.service.store.database import Entry
from hortcast.service.store.outbox import WEBHOOK, Record
from hortcast.service.store.recipients import USUAL_TIME, Recipient, as_text
from hortcast.service.work.live import Live
from hortcast.service.work.notifications.schedule import by_zone, next_briefing

_USUAL_QUIET = ("22:00", "06:00")
_THIS_COMPUTER = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_TOPIC_LETTERS, _TOPIC_LENGTH = "abcdefghjkmnpqrstuvwxyz23456789", 12  # none that is easily misread


def messages(request: Request, live: Live) -> str:
    """No address is shown, nor any part of one that is a secret."""
    entries, reader = live.store.entries(), reader_of(request)
    names, zone = [entry.name for entry in entries], next((e.timezone for e in entries if e.timezone), "UTC")
    cards = [_card(live, recipient, entries) | {"names": names} for recipient in recipients.every(live.store)]
    units = {"fahrenheit": reader.fahrenheit, "feet": reader.feet}
    usual = {
        "sites": None,
        "briefing_at": USUAL_TIME,
        "quiet": _USUAL_QUIET,
        "weekly": True,
        "link": "",
        **units,
    }
    topic = "hortcast-" + "".join(secrets.choice(_TOPIC_LETTERS) for _ in range(_TOPIC_LENGTH))
    adding = Part("add-recipient.html", {"names": names, "choices": usual, "topic": topic})
    told = Section(Message("recipients.who_is_told"), [Part("recipient.html", card) for card in cards])
    sections = [
        told if cards else None,
        Section(Message("recipients.add" if cards else "recipients.add_first"), [adding]),
        _monitor(live, zone),
        _home_assistant(live),
        _webhook(live, zone),
    ]
    return page(request, Message("page.messages"), Message("recipients.subtitle"), sections)


def _card(live: Live, recipient: Recipient, entries: Sequence[Entry]) -> dict[str, Any]:
    zones, record = by_zone(recipient, entries), outbox.record_of(live.store, recipient.receiver)
    zone, quiet = next(iter(zones), "UTC"), recipient.quiet and tuple(map(as_text, recipient.quiet))
    coming = next_briefing(recipient, entries, recipients.briefed(live.store, recipient), live.clock())
    sites = None if recipient.sites is None else sorted(recipient.sites)
    warnings = _troubles(record, zone)
    if not zones:
        warnings.append(Message("recipients.has_no_house"))
    if urlsplit(recipient.link).hostname in _THIS_COMPUTER:
        warnings.append(Message("recipients.local_link", link=recipient.link))
    return {
        "name": recipient.name,
        "about": Message(
            "recipients.about", way=recipient.address.description, sites=sites, coming=coming, quiet=quiet
        ),
        "warnings": warnings,
        "sent": record.sent,
        "sent_at": record.sent_at and record.sent_at.tz_convert(zone),
        "choices": vars(recipient)
        | {"address": None, "briefing_at": as_text(recipient.briefing_at), "quiet": quiet},
    }


def _troubles(record: Record, zone: str) -> list[Message]:
    troubles = []
    if record.failure and record.failed_at:
        time = record.failed_at.tz_convert(zone)
        troubles.append(
            Message("recipients.failing", time=time, cause=record.failure, waiting=record.waiting)
        )
    if record.dropped:
        troubles.append(Message("recipients.dropped", count=record.dropped))
    return troubles


def _monitor(live: Live, zone: str) -> Section:
    outlet, monitor = outlets.find(live.store, "monitor"), live.messenger.monitor
    blocks: list[Block] = [Message("outlets.monitor_intro")]
    if outlet:
        time: pd.Timestamp | None = monitor.pinged_at and monitor.pinged_at.tz_convert(zone)
        blocks = [Message("outlets.monitor_on", host=outlet.host, time=time)]
        blocks.append(Note(monitor.trouble) if monitor.trouble else None)
    return Section(Message("outlets.monitor"), [*blocks, Part("monitor.html", {"is_on": bool(outlet)})])


def _home_assistant(live: Live) -> Section:
    outlet, trouble = outlets.find(live.store, "home_assistant"), live.messenger.home_assistant.trouble
    blocks: list[Block] = [Message("outlets.sensors_intro")]
    if outlet:
        blocks = [Message("outlets.sensors_on", host=outlet.host), Note(trouble) if trouble else None]
    form = Part("home-assistant.html", {"is_on": bool(outlet)})
    return Section(Message("outlets.home_assistant"), [*blocks, form])


def _webhook(live: Live, zone: str) -> Section | None:
    if not live.messenger.webhook:
        return None
    record = outbox.record_of(live.store, WEBHOOK)
    about = Message("outlets.webhook_on", time=record.sent_at and record.sent_at.tz_convert(zone))
    return Section(Message("outlets.webhook"), [about, *map(Note, _troubles(record, zone))])
