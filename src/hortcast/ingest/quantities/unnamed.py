"""Questions about columns that have no quantity, but whose unit or values show that they may be a target."""

import numpy as np

from hortcast.ingest.columns.names import Rank
from hortcast.ingest.columns.table import column_line
from hortcast.ingest.quantities.circuits import marks_of
from hortcast.ingest.quantities.unit_inference import opening
from hortcast.ingest.series.joining import Channel
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question, listed

_VAGUE = frozenset(
    {
        "energy",
        "use",
        "total",
        "cumulative",
        "daily",
        "each",
        "unknown",
        "number",
        "weight",
        "filler",
        "sensor",
    }
    | {"position", "part", "circuit", "source", "leaf", "value", "mean", "inside", "compartment", "housing"}
)
_GREENHOUSE_AIR = (5, 100)  # as a median, in °C or °F


def ask_about_unnamed(channels: list[Channel], log: ReadingLog) -> None:
    """Ask after those of the channels that were kept under their own names."""
    used = [each for each in channels if each.parts[0].entry.status == "mapped"]
    kept = [
        each
        for each in channels
        if each.parts[0].entry.status == "kept" and each.meaning.rank == Rank.GUESSED
    ]
    for channel in kept:
        unit = channel.meaning.unit
        if question := _casts_doubt(channel, used) or _in_a_strange_unit(channel, used):
            log.ask(question)
        if unit is None and {"energy"} <= channel.meaning.concepts <= _VAGUE:
            text = 'no unit is given, nor if this is "heat" or "electricity". To use it, say both in the site file:'
            log.ask(Question(text, (column_line(channel.column, "electricity", "kWh"),), channel.about))
        if channel.meaning.quantity or unit is None or not channel.meaning.concepts <= _VAGUE:
            continue
        if unit.dimension == "energy":
            log.ask(_heat_or_electricity(channel, used))
        elif unit.dimension == "mass" and channel.daily:
            text = "a weight. If it is a harvest, put in the site file:"
            log.ask(Question(text, (column_line(channel.column, "harvest"),), channel.about))
    quantities = {each.meaning.quantity for each in used}
    candidates = [each for each in kept if _may_be_air(each, has_weather="temp_out" in quantities)]
    if candidates and "temp_air" not in quantities and "climate" not in log.withheld:
        first, names = candidates[0], listed([repr(each.label) for each in candidates], 6)
        in_fahrenheit = np.median(opening(first.parts[0].values)) > 50
        line = column_line(
            first.label, "temp_air", "" if first.meaning.unit else "°F" if in_fahrenheit else "°C"
        )
        text = f"no column is known as the inside temperature. If one of {names} is, say so in the site file, as in:"
        log.ask(Question(text, (line,), ((str(first.parts[0].origin), ""),)))


def _casts_doubt(channel: Channel, used: list[Channel]) -> Question | None:
    """A column that shows that what was taken for a target is more, or less, than it."""
    said, beside = (
        channel.meaning.concepts,
        [each.meaning for each in used if each.parts[0].origin is channel.parts[0].origin],
    )
    picks = [each for each in beside if each.quantity == "harvest"]
    is_a_share = channel.basis is not None and channel.basis[0] == "share"
    if (
        said & {"marketable", "reject"}
        and is_a_share
        and picks
        and not any(each.concepts & {"marketable", "reject"} for each in picks)
    ):
        target, doubt = (
            "harvest",
            "only a part of the yield beside it is sold. Add a column of the marketable weight",
        )
    elif (
        {"gas", "chp"} <= said
        and any(
            each.quantity == "heat" and (each.concepts & {"gas", "source"}) and "chp" not in each.concepts
            for each in beside
        )
        and not any("chp" in each.concepts and each.quantity == "heat" for each in beside)
    ):
        target, doubt = "heat", "a CHP's gas gives both heat and power. Add a column of its heat"
    else:
        return None
    return Question(
        f"{doubt} or, to go on without it:", (column_line(channel.column, "keep"),), channel.about, (target,)
    )


def _in_a_strange_unit(channel: Channel, used: list[Channel]) -> Question | None:
    """A column that is named for a target that the site lacks, and is kept only for its unit."""
    said, unit = channel.meaning.concepts, channel.meaning.unit
    target = next((name for name in ("harvest", "heat", "electricity") if name in said), None)
    if (
        target is None
        or not said <= _VAGUE | {target}
        or any(each.meaning.quantity == target for each in used)
    ):
        return None
    if unit is not None and unit.dimension != "other":
        return None
    text = "its unit is not known. Give its quantity in the site file, and a `unit` per m², plant, plot or house."
    return Question(text, about=channel.about) if target == "harvest" or "(" in channel.label else None


def _heat_or_electricity(channel: Channel, used: list[Channel]) -> Question:
    """Beside meters that are only parts of a resource, an unnamed one may be the part that is missing."""
    beside = [each for each in used if each.parts[0].origin is channel.parts[0].origin]
    for quantity in ("heat", "electricity"):
        meters = [each for each in beside if each.meaning.quantity == quantity]
        are_parts = meters and all(marks_of(each) and each.meaning.rank != Rank.CONFIGURED for each in meters)
        if are_parts and "total" not in channel.meaning.concepts:
            text = f'is this {quantity} too, like the columns beside it? If not, write "electricity", "heat" or "keep":'
            return Question(text, (column_line(channel.column, quantity),), channel.about, (quantity,))
    unit = channel.meaning.unit
    likelier = "electricity" if unit and "wh" in unit.text.lower() else "heat"
    text = 'the name does not say if this is "heat" or "electricity". To use it, say which in the site file:'
    return Question(text, (column_line(channel.column, likelier),), channel.about)


def _may_be_air(channel: Channel, has_weather: bool) -> bool:
    meaning, first = channel.meaning, opening(channel.parts[0].values)
    if (
        channel.daily
        or not len(first)
        or not meaning.concepts <= _VAGUE - {"part"} | {"temperature", "air", "name"}
    ):
        return False
    if meaning.unit:
        return meaning.unit.dimension == "temperature"
    is_temperature = "temperature" in meaning.concepts
    is_bland = not has_weather and not meaning.concepts & {"energy", "use", "total", "cumulative", "weight"}
    return (is_temperature or is_bland) and bool(_GREENHOUSE_AIR[0] <= np.median(first) <= _GREENHOUSE_AIR[1])
