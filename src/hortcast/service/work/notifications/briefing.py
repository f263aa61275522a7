"""The daily briefing: tonight, the risks and what to do, for the houses that need it most."""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from hortcast.crop.risk import LIKELY, WORTH_NAMING, chance
from hortcast.errors import InputError
from hortcast.evaluation.status import lacks_weather
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS
from hortcast.pipeline.bulletin import HOURS, Bulletin, Issued
from hortcast.report.page import Link
from hortcast.report.status import House, Likeliest, by_attention
from hortcast.service.store import told
from hortcast.service.store.database import Entry
from hortcast.service.store.recipients import Recipient
from hortcast.service.work.bulletins import State, state_of
from hortcast.service.work.notifications.letters import Paragraph, link_to, tonight_in, trouble_in, written
from hortcast.service.work.worker import Locks, logger
from hortcast.steering.advice.result import Advice

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

# What fits a phone. Only the houses in full get advice, which bounds a briefing's cost too.
_IN_FULL, _IN_A_LINE, _RISKS, _STEPS = 3, 12, 3, 3
_ADVICE_KEPT = 256


class Briefings:
    """Writes them. Advice on a house is worked out once for all who are told of it."""

    def __init__(self, live: "Live") -> None:
        self._live, self._advising = live, Locks()
        self._what_to_do = lru_cache(_ADVICE_KEPT)(self._advise)

    def write(self, recipient: Recipient, entries: Sequence[Entry], day: date) -> dict[str, Any]:
        """The content of a letter about some houses, those first that need attention."""
        if not entries:
            lines = [Message("briefing.no_houses"), recipient.link]
            return written(recipient, Message("briefing.title_of_none", day=day), [lines])
        known = {entry.name: (entry, self._bulletin(entry)) for entry in entries}
        houses = by_attention([_house(name, bulletin) for name, (_, bulletin) in known.items()])
        gists = {house.link.text: _gist(house) for house in houses}
        names, is_alone = list(gists), len(houses) == 1
        in_full = int(is_alone) if recipient.address.is_sms else _IN_FULL
        listed = _IN_FULL if recipient.address.is_sms else _IN_FULL + _IN_A_LINE
        paragraphs: list[Paragraph] = []
        for name in names[:in_full]:
            heading = None if is_alone else Message("briefing.house", house=name, gist=gists[name])
            parts = self._in_full(recipient, *known[name])
            paragraphs += parts if is_alone else [[heading, *(line for part in parts for line in part)]]
        if names[in_full:]:
            lines = [
                Message("briefing.house", house=name, gist=gists[name]) for name in names[in_full:listed]
            ]
            if rest := houses[listed:]:
                urgent = sum(house.needs_attention for house in rest)
                lines.append(Message("briefing.more_houses", count=len(rest), urgent=urgent))
            paragraphs.append([*lines, recipient.link])
        if is_alone:
            title = Message("briefing.title", house=names[0], day=day, gist=gists[names[0]])
        else:
            urgent = sum(house.needs_attention for house in houses)
            title = Message("briefing.title_of_several", day=day, count=len(houses), urgent=urgent)
        return written(recipient, title, paragraphs)

    def _bulletin(self, entry: Entry) -> Bulletin:
        with suppress(InputError, sqlite3.Error, OSError):  # which its standing tells
            return self._live.bulletins.of(entry.name, [HOURS])
        return self._live.bulletins.standing(entry)

    def _in_full(self, recipient: Recipient, entry: Entry, bulletin: Bulletin) -> list[Paragraph]:
        status, link = bulletin.status(), link_to(recipient, entry.name)
        if not (bulletin.climate and status.is_current):
            return [[trouble_in(bulletin)], [link]]
        warning = trouble_in(bulletin) if status.needs_attention else None
        if warning is None and lacks_weather(bulletin.climate.site, bulletin.climate.forecast):
            warning = Message("weather.is_lacking")
        faults = [fault.statement for fault in bulletin.faults]
        if recipient.address.is_sms:
            return [[*faults, warning, tonight_in(bulletin), link]]
        with self._advising.of(entry.name):
            advice = self._what_to_do(entry.name, entry.id, state_of(entry, bulletin.now))
        caution = Message("briefing.state", headline=status.headline) if status.state == "untested" else None
        return [faults, [warning, tonight_in(bulletin)], _risks(bulletin.climate), advice, [caution, link]]

    def _advise(self, name: str, number: int, state: State) -> list[Message]:
        """The ``number`` and the ``state`` are there to tell when what was kept is out of date."""
        try:
            # Advice that nobody asked for would count as followed whenever the settings strayed its way.
            with told.off_the_record():
                return _to_do(self._live.steering.advise(name, DAY_HOURS, None)[0])
        except InputError as reason:
            return [Message("advice.withheld", reason=reason.message)]
        except Exception:
            logger.exception("The advice for a briefing failed for site %r", name)
            return [Message("advice.withheld", reason=Message("service.own_fault"))]


def _house(name: str, bulletin: Bulletin) -> House:
    house, climate = Link(name, ""), bulletin.climate
    if not climate:
        return House(house, bulletin.status())
    first = next(
        (Likeliest(risk.limit.label, risk.probability, risk.statement) for risk in climate.risks), None
    )
    faults = [(fault.label, fault.statement) for fault in bulletin.faults]
    return House(house, bulletin.status(), first, len(climate.not_judged), faults=faults)


def _gist(house: House) -> Message:
    """A house in a few words, which are never calm while any of it is not judged."""
    is_named = house.chance >= WORTH_NAMING
    return Message(
        "briefing.gist",
        fault=house.faults[0][0] if house.is_faulty else None,
        state=house.status.headline if house.status.needs_attention else None,
        risk=house.risk.label if house.risk and is_named else None,
        is_likely=house.chance >= LIKELY,
        chance=chance(house.chance),
        is_judged=house.risk is not None,
        not_judged=house.not_judged,
    )


def _risks(climate: Issued) -> list[Message]:
    named = [risk for risk in climate.risks if risk.highest >= WORTH_NAMING]
    lines = [
        Message(
            "briefing.risk",
            label=risk.limit.label,
            statement=risk.statement,
            spot=risk.worst_spot and risk.worst_spot.statement,
        )
        for risk in named[:_RISKS]
    ]
    if others := [
        Message("briefing.risk_in_short", label=risk.limit.label, chance=chance(risk.probability))
        for risk in named[_RISKS:]
    ]:
        lines.append(Message("briefing.other_risks", risks=others))
    return lines


def _to_do(advice: Advice) -> list[Message]:
    # Beside a threat, the headline only repeats the risks above.
    lines = [
        Message("briefing.against", label=threat.label, remedy=remedy)
        for threat in advice.threats
        if (remedy := threat.by_hand or threat.outcome)
    ]
    if not lines:
        lines = [Message("briefing.point", text=advice.headline)]
    elif advice.saving:
        lines.append(Message("briefing.plan", saving=advice.saving.message))
    lines += [Message("briefing.step", action=step.action) for step in advice.steps[:_STEPS]]
    if advice.steps:
        lines.append(Message("briefing.ask_first", more=len(advice.steps[_STEPS:])))
    return [Message("briefing.what_to_do"), *lines]
