"""What a house's page and its report open with: tonight in a sentence, and a few large figures."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hortcast.crop.risk import LIKELY, WORTH_NAMING, chance
from hortcast.glossary import unit, within_sentence
from hortcast.messages import Message, Reader
from hortcast.report.figures import amount_of, amounts_of
from hortcast.report.page import Grid, Lead, Section, Tile

if TYPE_CHECKING:
    from hortcast.pipeline.bulletin import Issued
    from hortcast.pipeline.tonight import Extreme


def tonight_section(
    climate: Issued, extremes: dict[str, Extreme], is_current: bool, reader: Reader
) -> Section:
    """Each figure names its hours."""
    tiles = Grid([_tile(name, extreme, is_current, reader) for name, extreme in extremes.items()])
    start = climate.forecast.times[0].tz_convert(climate.site.timezone)
    if not is_current:
        lead = Lead(Message("report.nothing_for_tonight", end=start))
        return Section(Message("report.last_forecast"), [lead, tiles])
    coolest, dampest = (
        amount_of(extremes[name].variable, extremes[name].middle) if name in extremes else None
        for name in ("coolest", "dampest")
    )
    night = Message("report.night", coolest=coolest, dampest=dampest) if coolest or dampest else None
    hours, verdict, unjudged = len(climate.forecast.times), _verdict(climate), len(climate.not_judged)
    risks = Message("report.risks_ahead", hours=hours, start=start, verdict=verdict, unjudged=unjudged)
    return Section(Message("report.tonight"), [Lead(Message.joined(night, risks)), tiles])


def _tile(name: str, extreme: Extreme, is_current: bool, reader: Reader) -> Tile:
    low, middle, high = amounts_of(extreme.variable, (extreme.low, extreme.middle, extreme.high))
    return Tile(
        Message(f"report.extreme_{name}", is_current=is_current, start=extreme.start),
        reader.number(middle),
        reader.unit(unit(extreme.variable)),
        Message("report.likely_during", low=low, high=high, start=extreme.start, end=extreme.end),
    )


def _verdict(climate: Issued) -> Message | None:
    """On the risks that are judged, if any is."""
    if not climate.risks:
        return None
    first, local = climate.risks[0], max(climate.risks, key=lambda risk: risk.highest)
    if first.probability >= WORTH_NAMING:
        return Message(
            "report.verdict_risk",
            risk=within_sentence(first.limit.label),
            is_high=first.probability >= LIKELY,
            chance=chance(first.probability),
            onset=first.onset,
            under_way=first.under_way,
        )
    if local.worst_spot and local.highest >= WORTH_NAMING:
        risk, probe = within_sentence(local.limit.label), local.worst_spot.name
        return Message("report.verdict_spot", risk=risk, chance=chance(local.highest), probe=probe)
    return Message("report.verdict_judged_are_low" if climate.not_judged else "report.verdict_none")
