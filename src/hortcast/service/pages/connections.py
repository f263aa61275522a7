"""The page on which a house is connected to its sensors, its weather and its prices."""

from typing import Any, NamedTuple

import pandas as pd
from starlette.requests import Request

from hortcast.connections import KINDS
from hortcast.errors import Damaged
from hortcast.messages import Allow, Message, Setting
from hortcast.report.page import Block, Part, Section
from hortcast.report.page import Link as PageLink
from hortcast.service.access import actor_of
from hortcast.service.pages.fields import Field, compartments_in, fields_for
from hortcast.service.pages.frame import is_from_script, page, wants_page
from hortcast.service.pages.place import place_sections
from hortcast.service.pages.questions import one_at_a_time, remedies_of
from hortcast.service.store import connections
from hortcast.service.store.connections import Link
from hortcast.service.work.live import Live

_QUESTIONS = 3  # that are put at once, of one connection
_BADGES = {"ok": "ok", "failing": "failed", "asking": "stale"}


class _Line(NamedTuple):
    """One of a form. ``type`` is that of its HTML input."""

    key: str
    type: str = "text"
    is_needed: bool = True
    example: str = ""

    @property
    def label(self) -> Message:
        return Message(f"connections.label_{self.key}")


_ACCOUNT = _Line("username", is_needed=False), _Line("password", "password", is_needed=False)
_FORMS = {
    "home_assistant": [
        _Line("url", "url", example="http://homeassistant.local:8123"),
        _Line("token", "password"),
    ],
    "mqtt": [
        _Line("url", "url", example="mqtt://192.168.1.10:1883"),
        _Line("topics", example="zigbee2mqtt/+"),
        *_ACCOUNT,
    ],
    "folder": [_Line("path", example="/srv/exports")],
    "influxdb": [
        _Line("url", "url", example="http://192.168.1.10:8086"),
        _Line("database", example="farm"),
        _Line("measurement", example="climate"),
        *_ACCOUNT,
    ],
    "http": [
        _Line("url", example="https://example.com/export.csv?from={start}&to={end}"),
        _Line("header", "password", is_needed=False, example="ApiKey: …"),
    ],
}


def is_wanted(request: Request) -> bool:
    """Whether a browser asks for the page, and not a program for the list."""
    return wants_page(request) and not is_from_script(request)


def is_owner(request: Request) -> bool:
    """Whether they may see and set addresses and folders."""
    return actor_of(request).may("administer")


def connections_page(request: Request, live: Live, name: str) -> str:
    """Each connection with what it found, the form for another, and then the place and the prices."""
    entry, may_set = live.store.entry(name), is_owner(request)
    links = connections.links(live.store, entry)
    sections = [
        Section(link.name, [Part("connection.html", _values_of(live, link, may_set))]) for link in links
    ]
    if may_set:
        kinds = [
            (kind, Message(f"connections.kind_{kind}"), Message(f"connections.help_{kind}"), _FORMS[kind])
            for kind in KINDS
        ]
        forms = Part("connect.html", {"kinds": kinds})
        title = Message("connections.add_another" if links else "connections.add_first")
        sections.append(Section(title, [Message("connections.how_to_add"), forms]))
    elif not links:
        sections.append(Section(Message("connections.add_first"), [Message("connections.ask_an_owner")]))
    sections += place_sections(request, live, entry)
    if may_set:
        onward: list[Block] = [
            Message("connections.then_messages"),
            PageLink(Message("connections.to_messages"), "../../messages"),
        ]
        sections.append(Section(Message("connections.messages"), onward))
    return page(request, name, "", sections, entry.timezone, house=name, tab="connections")


def _values_of(live: Live, link: Link, may_set: bool) -> dict[str, Any]:
    def local(seconds: float | None) -> pd.Timestamp | None:
        return pd.Timestamp(int(seconds), unit="s", tz=link.timezone or "UTC") if seconds else None

    state, refusals = live.intake.state_of(link), live.intake.refusals_of(link)
    values: dict[str, Any] = {
        "name": link.name,
        "state": Message(f"connections.state_{state}"),
        "badge": _BADGES.get(state, "untested"),
        "is_new": state == "nothing_ticked",
        "fault": live.intake.fault_of(link),
        "last_reading": local(link.last_reading),
        "questions": [_question(part, message) for part, message in list(refusals.items())[:_QUESTIONS]],
        "more": max(len(refusals) - _QUESTIONS, 0),
        "may_set": may_set,
    }
    try:
        connection = link.connection
    except Damaged:
        return values
    found = [
        it._asdict()
        | {
            "time": local(it.time),
            "is_ticked": it.is_likely if values["is_new"] else connection.takes(it.name),
        }
        for it in connections.found(live.store, link)
    ]
    shown = connection.shown()
    lines = [line for line in _FORMS[connection.kind] if line.type == "password" or line.key == "topics"]
    return values | {
        "kind": connection.kind,
        "where": shown.get("url") or shown["path"],
        "ticks_field": connection.ticks_field,
        "found": found,
        "lines": lines,
        "topics": ", ".join(shown.get("topics", ())),
    }


def _question(part: str, message: Message) -> dict[str, Any]:
    first = one_at_a_time(message)[0]
    remedies = remedies_of(first)
    fields = fields_for(first, [each for each in remedies if isinstance(each, Setting)])
    if names := compartments_in(first):
        options = [(name, Message.of(name)) for name in names]
        fields = [Field(("compartment",), Message("connections.which_compartment"), None, options)]
    allows = [each.parameter for each in remedies if isinstance(each, Allow)]
    return {
        "part": part,
        "message": first,
        "fields": fields,
        "answers": {it: Message(f"connections.answer_{it}") for it in (*allows, *(["skip"] if part else []))},
    }
