"""Questions about columns that have no quantity, but whose unit or values show that they may be a target."""

import numpy as np

from hortcast.config import SiteConfig
from hortcast.ingest.columns.names import VERDICTS, Rank
from hortcast.ingest.columns.table import column_setting, settings_for_one_of
from hortcast.ingest.quantities.circuits import marks_of
from hortcast.ingest.quantities.suggestions import units_that_fit
from hortcast.ingest.quantities.unit_inference import opening
from hortcast.ingest.series.joining import Channel
from hortcast.ingest.text.words import concept_set
from hortcast.messages import Message
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question

_VAGUE = concept_set("vague")
_OF_ANY_AIR = _VAGUE - {"part"} | {"temperature", "air", "name"}
_MOST_OFFERED = 6  # columns that may be the inside temperature
_GREENHOUSE_AIR = (5, 100)  # as a median, in °C or °F


def ask_about_unnamed(channels: list[Channel], config: SiteConfig, log: ReadingLog) -> None:
    """Ask after those of the channels that were kept under their own names."""
    used = [each for each in channels if each.entry.status == "mapped"]
    kept = [each for each in channels if each.entry.status == "kept" and each.meaning.rank == Rank.GUESSED]
    for channel in kept:
        unit = channel.meaning.unit
        if question := _casts_doubt(channel, used) or _in_a_strange_unit(channel, used):
            log.ask(question)
        if unit is None and {"energy"} <= channel.meaning.concepts <= _VAGUE:
            log.ask(channel.question(Message("quantities.bare_energy", channel.setting("electricity", ""))))
        if channel.meaning.quantity or unit is None or not channel.meaning.concepts <= _VAGUE:
            continue
        if unit.dimension == "energy":
            log.ask(_heat_or_electricity(channel, used))
        elif unit.dimension == "mass" and channel.daily:
            log.ask(channel.question(Message("quantities.unnamed_weight", channel.setting("harvest"))))
    quantities = {each.meaning.quantity for each in used}
    candidates = [each for each in kept if _may_be_air(each, has_weather="temp_out" in quantities)]
    if candidates and "temp_air" not in quantities and not log.withholding("climate"):
        first, names = candidates[0], [each.label for each in candidates]
        settings = settings_for_one_of(names[:_MOST_OFFERED], "temp_air")
        if not first.meaning.unit:
            # The values may single out the unit, but never show that this is the air.
            fitting = units_that_fit([first], "temp_air", config)
            unit_text = fitting[0] if len(fitting) == 1 else ""
            assumed = {"unit": unit_text} if unit_text else None
            settings[0] = column_setting(first.label, "temp_air", unit_text, assumed=assumed)
        doubt = Message("quantities.no_inside_temperature", *settings, columns=names)
        log.ask(Question(doubt, ((first.origin.file, ""),)))


def _casts_doubt(channel: Channel, used: list[Channel]) -> Question | None:
    """A column that shows that what was taken for a target is more, or less, than it."""
    said = channel.meaning.concepts
    beside = [each.meaning for each in used if each.origin is channel.origin]
    picks = [each.concepts for each in beside if each.quantity == "harvest"]
    is_a_share = said & VERDICTS and channel.meaning.dimension == "share"
    if is_a_share and picks and not VERDICTS & set().union(*picks):
        return channel.question(Message("quantities.partly_sold", channel.setting("keep")), "harvest")
    of_heat = set().union(*(each.concepts for each in beside if each.quantity == "heat"))
    if {"gas", "chp"} <= said and of_heat & {"gas", "source"} and "chp" not in of_heat:
        return channel.question(Message("quantities.chp_gas", channel.setting("keep")), "heat")
    return None


def _in_a_strange_unit(channel: Channel, used: list[Channel]) -> Question | None:
    """A column that is named for a target that the site lacks, and is kept only for its unit."""
    said, unit = channel.meaning.concepts, channel.meaning.unit
    target = next((name for name in ("harvest", "heat", "electricity") if name in said), None)
    if target is None or not said <= _VAGUE | {target} or any(it.meaning.quantity == target for it in used):
        return None
    if (unit is not None and unit.dimension != "other") or (target != "harvest" and "(" not in channel.label):
        return None
    return channel.question(Message("quantities.strange_unit", channel.setting(target, "")))


def _heat_or_electricity(channel: Channel, used: list[Channel]) -> Question:
    """Beside meters that are only parts of a resource, an unnamed one may be the part that is missing."""
    beside = [each for each in used if each.origin is channel.origin]
    for quantity in ("heat", "electricity"):
        meters = [each for each in beside if each.meaning.quantity == quantity]
        are_parts = meters and all(marks_of(each) and not each.meaning.is_mapped for each in meters)
        if are_parts and "total" not in channel.meaning.concepts:
            alike = channel.setting(quantity)
            return channel.question(Message("quantities.unnamed_circuit", alike, quantity=quantity), quantity)
    unit = channel.meaning.unit
    likelier = "electricity" if unit and "wh" in unit.text.lower() else "heat"
    return channel.question(Message("quantities.heat_or_electricity", channel.setting(likelier)))


def _may_be_air(channel: Channel, has_weather: bool) -> bool:
    meaning, first = channel.meaning, opening(channel.parts[0].values)
    if channel.daily or not len(first) or not meaning.concepts <= _OF_ANY_AIR:
        return False
    if meaning.unit:
        return meaning.unit.dimension == "temperature"
    is_temperature = "temperature" in meaning.concepts
    is_bland = not has_weather and not meaning.concepts & {"energy", "use", "total", "cumulative", "weight"}
    return (is_temperature or is_bland) and bool(_GREENHOUSE_AIR[0] <= np.median(first) <= _GREENHOUSE_AIR[1])
