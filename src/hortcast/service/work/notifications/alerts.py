"""All that a bulletin may raise an alert about."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import pandas as pd

from hortcast.crop.risk import WORTH_NAMING, Risk, chance
from hortcast.faults.fault import Fault
from hortcast.glossary import CLIMATE
from hortcast.messages import API, Message
from hortcast.periods import HOUR
from hortcast.pipeline.bulletin import Bulletin, Issued
from hortcast.service.work.notifications.letters import trouble_in

_URGENT_HARMS = ("cold", "heat")
# The hour at which one occasion of a risk gives way to the next: noon for what comes by night, dusk for the rest.
_NIGHT_HARMS, _NOON, _DUSK = ("cold", "damp", "fumes"), 12, 20
_VITAL = CLIMATE[:2]  # temperature and humidity, which most risks rest on


class Notice(NamedTuple):
    """One piece of news: a ``headline`` and a ``text`` for people, and a ``payload`` for the webhook."""

    headline: Message
    text: Message
    payload: dict[str, Any]


@dataclass(frozen=True)
class Alert:
    """How one ``topic`` of a house stands.

    Attributes:
        kind: Topics of one kind have one remedy, such as the risks of a damp night.
        holds: None while it is not judged, or is too close to call.
        occasion: One word for the night, day or state. Each is told anew.
        is_urgent: Whether it is told in quiet hours too, unless its ``onset`` is well after them.
        ending: What is said when it is over, if anything.
        is_early: Whether the occasion is not this night or day, but the next.
        may_return: Whether, though it no longer holds, it is not yet out of sight.
    """

    topic: str
    kind: str
    holds: bool | None
    occasion: str
    is_urgent: bool
    notice: Notice
    ending: Notice | None
    is_early: bool = False
    may_return: bool = False
    onset: pd.Timestamp | None = None


def alerts_in(site: str, bulletin: Bulletin) -> list[Alert]:
    """Those of faults, of the status, and of risks, likeliest first. While there is no forecast, only the second."""
    alerts, climate = _of_status(site, bulletin), bulletin.climate
    if climate and bulletin.status().is_current:
        about = {"site": site, "origin": climate.data_end.isoformat()}
        now = bulletin.now.tz_convert(climate.site.timezone)
        latest = {fault.topic: fault for fault in sorted(climate.faults, key=lambda fault: fault.known_at)}
        faults = [of_fault(fault, about) for fault in climate.faults if fault is latest[fault.topic]]
        alerts = [*faults, *alerts, *(of_risk(risk, about, now) for risk in climate.risks)]
    return alerts


def of_fault(fault: Fault, about: dict[str, str]) -> Alert:
    """A sudden one is told at any hour. One that the grower has marked ends without a word."""
    payload = about | fault.to_dict() | {"fault": fault.id, "probability": None}
    identity = f"{about['site']}/{fault.id}"
    text = Message.joined(fault.statement, fault.check, fault.cost.message)
    notice = Notice(fault.label, text, payload | {"id": identity, "name": "fault"})
    over = Message("faults.over", label=fault.label, last_seen=fault.last_seen)
    ended = payload | {"id": f"{identity}/over", "name": "over", "statement": API.words(over)}
    ending = None if fault.mark else Notice(Message("faults.is_over", label=fault.label), over, ended)
    topic = f"fault {fault.topic}"
    return Alert(topic, topic, fault.is_under_way, fault.id, fault.sign == "sudden", notice, ending)


def of_risk(risk: Risk, about: dict[str, str], now: pd.Timestamp) -> Alert:
    """``about`` has the ``site`` and the forecast's ``origin``, and ``now`` is on the house's clock."""
    limit, label = risk.limit, risk.limit.label
    # It ends at half its threshold, so that a wobble stays one alert.
    is_over, is_raised = risk.probability < limit.alert_at / 2, risk.probability >= limit.alert_at
    turn = _NOON if limit.harm in _NIGHT_HARMS or risk.onset is None else _DUSK
    present, occasion = (
        str((time.tz_localize(None) - turn * HOUR).date()) for time in (now, max(risk.onset or now, now))
    )
    identity = f"{about['site']}/{risk.name}/{about['origin']}"
    spot = risk.worst_spot and risk.worst_spot.statement
    notice = Notice(
        Message("alert.risk", label=label, chance=chance(risk.probability)),
        Message("briefing.risk", label=label, statement=risk.statement, spot=spot),
        about | {"id": identity} | risk.summary(),
    )
    over = Message("alert.over", label=label, chance=chance(risk.probability), condition=limit.condition)
    # Under another name, so that a program which acts on the risk's own does not take its end for a new alert.
    payload = {
        "id": f"{identity}/over",
        "name": "over",
        "risk": risk.name,
        "label": label,
        "probability": None,
    }
    ending = Notice(
        Message("alert.is_over", label=label), over, about | payload | {"statement": API.words(over)}
    )
    return Alert(
        topic=f"risk {risk.name}",
        kind=limit.harm,
        holds=is_raised if is_raised or is_over else None,
        occasion=occasion,
        is_urgent=limit.harm in _URGENT_HARMS,
        notice=notice,
        ending=ending,
        is_early=occasion != present,
        may_return=risk.probability >= WORTH_NAMING,
        onset=risk.onset,
    )


def _of_status(site: str, bulletin: Bulletin) -> list[Alert]:
    """Each says the whole status as it is now, so several at once make one piece of news."""
    status = bulletin.status()
    payload = {
        "id": f"{site}/status/{bulletin.now.isoformat()}",
        "site": site,
        "name": "status",
        "label": status.headline,
        "probability": None,
        "statement": API.words(status.message),
    }
    if status.needs_attention:
        notice = Notice(status.headline, trouble_in(bulletin), payload)
    else:
        notice = Notice(Message("alert.recovered"), Message("alert.watched_again"), payload)
    alerts = [Alert("forecast", "forecast", not status.is_current, status.state, True, notice, notice)]
    if bulletin.climate and status.is_current:
        is_blind, lacking = status.needs_attention, _lacking(bulletin.climate)
        is_urgent = bulletin.inputs.needs_attention or not lacking.isdisjoint(_VITAL)
        alerts.append(Alert("sight", "sight", is_blind, status.state, is_urgent, notice, notice))
        # A house that has long lacked one sensor must still be heard of when it loses another.
        alerts += [
            Alert(
                f"sensor {name}",
                name,
                is_blind and name in lacking,
                status.state,
                name in _VITAL,
                notice,
                None,
            )
            for name in CLIMATE
        ]
    return alerts


def _lacking(climate: Issued) -> set[str]:
    """What the house measures, or needs to, and has no forecast of."""
    expected = {*_VITAL, *(name for name in CLIMATE if name in climate.site.hourly)}
    return expected - set(climate.forecast.variables)
