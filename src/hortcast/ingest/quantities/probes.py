"""Whether several columns of one quantity are probes in one compartment, and what each is called."""

import re
from collections import Counter

import numpy as np

from hortcast.glossary import QUANTITIES, quantity_and_probe
from hortcast.ingest.columns.names import Source, outside_twins
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.columns.table import Heading, column_setting
from hortcast.ingest.quantities.conversion import Converted
from hortcast.ingest.series.joining import Channel, places_of
from hortcast.ingest.series.overlaps import COMPARED_S, NEGLIGIBLE
from hortcast.ingest.text.words import words
from hortcast.messages import Amount, ChooseCompartment, Message
from hortcast.quality.grids import HOUR_S, binned
from hortcast.quality.questions import Question

Reading = tuple[Channel, Converted]
# The typical difference beyond which two probes must move together to be in one room; and beyond which their
# names must say so too.
_PROBES_DIFFER = {"temp_air": (5.0, 9.0), "relative_humidity": (20.0, 35.0)}
_STEADY = 0.2  # of a difference: its usual swing, between probes that move together
_DATE = re.compile(
    r"[ _-]*20\d\d[_.-]?\d\d([_.-]?\d\d)?.*"
)  # of an export, which the next one will not share
_NAMING = {"position", "number", "sensor", "unknown"}


def disagreement(found: list[Reading]) -> Question | None:
    """The question to ask if no median can stand for the columns; None if one can."""
    quantity = found[0][1].quantity
    if quantity not in NEGLIGIBLE:
        return None
    by_level = sorted(
        found, key=lambda each: np.nanmean(each[1].values) if np.isfinite(each[1].values).any() else 0
    )
    centre = by_level[len(found) // 2]
    gaps, swings = zip(*(_typical_gap(centre[1], converted) for _, converted in found), strict=True)
    far = found[int(np.argmax(gaps))]
    pair = sorted([centre, far], key=found.index)
    about = places_of(channel for channel, _ in pair)
    sources = [source for source in far[0].meaning.sources if source not in centre[0].meaning.sources]
    unknown = next((source for source in sources if source.kind != "sensor"), None)
    if unknown and max(gaps) > NEGLIGIBLE[quantity]:
        return _which_source(unknown.column, [channel for channel, _ in found])
    doubted = [
        _is_elsewhere(channel, centre[0], gap, swing)
        for (channel, _), gap, swing in zip(found, gaps, swings, strict=True)
    ]
    if _all_vouched_for(found) or np.mean(doubted) < 0.5:
        return None
    if sources:
        return _which_source(sources[0].column, [channel for channel, _ in found])
    first, second = (channel for channel, _ in pair)
    first, second = (second, first) if second.meaning.is_mapped else (first, second)
    places = [(first, quantity)] if not first.meaning.is_mapped else []
    settings = []
    for channel, meant in [*places, (second, outside_twins()[quantity])]:
        setting = column_setting(channel.label, meant)
        settings.append(channel.origin.alone(setting) if first.label == second.label else setting)
    gap = Amount(max(gaps), QUANTITIES[quantity].unit, is_change=True, decimals=0)
    return Question(Message("quantities.probes_differ", *settings, gap=gap), about)


def choice_of_source(sources: list[Source]) -> Message:
    """The offer to read one of the sources that a column names, unless they are all one house's."""
    names = tuple(dict.fromkeys(source.text for source in sources))
    return Message(
        "quantities.choose_source", ChooseCompartment(names, sources[0].column or None), names=names
    )


def names_of(channels: list[Channel]) -> list[str]:
    """What tells each probe from the others: its source, the place or number in its heading, or else its file."""
    # A sensor's rows get another heading in a post that holds no other sensor's.
    keys = [
        (str(each.origin), each.heading.name, each.meaning.sources) if each.meaning.sources else each
        for each in channels
    ]
    probes = dict(zip(keys, channels, strict=True))
    own = [_own_name(channel) for channel in probes.values()]
    repeats = Counter(own)
    names = [
        name if name and repeats[name] == 1 else f"{_file_name(channel)} {name}".strip()
        for channel, name in zip(probes.values(), own, strict=True)
    ]
    repeats = Counter(names)
    unique = [
        name if name and repeats[name] == 1 else f"{name} #{number}".strip()
        for number, name in enumerate(names, 1)
    ]
    return list(map(dict(zip(probes, unique, strict=True)).__getitem__, keys))


def _own_name(channel: Channel) -> str:
    heading = channel.heading
    if probe := quantity_and_probe(heading.name)[1]:
        return probe
    sources = [source.text for source in channel.meaning.sources] or heading.tags
    said = {word.text for text in (*sources, "sensor") for word in words(text)} if sources else set()
    telling = [
        word.text for word in channel.meaning.words if word.concepts <= _NAMING and word.text not in said
    ]
    spelt = [
        found[0] if (found := re.search(re.escape(text), heading.label, re.IGNORECASE)) else text
        for text in telling
    ]
    return " ".join(dict.fromkeys([*sources, *spelt]))


def _file_name(channel: Channel) -> str:
    origin = channel.origin
    return f"{_DATE.sub('', origin.stem)} {origin.sheet}".strip()


def _is_elsewhere(channel: Channel, centre: Channel, gap: float, swing: float) -> bool:
    """Whether a probe that is typically ``gap`` from the middle one may be outside, or in another compartment."""
    near, far = _PROBES_DIFFER.get(channel.meaning.quantity or "", (np.inf, np.inf))
    said = [each.meaning.concepts for each in (channel, centre)]
    is_named = quantity_and_probe(channel.heading.name)[1] or all("inside" in each for each in said)
    if gap <= near or is_named:
        return False
    is_placed = all("position" in each for each in said)
    return not swing <= _STEADY * gap or (gap > far and not is_placed)


def _all_vouched_for(found: list[Reading]) -> bool:
    """Whether the site file says that the columns are sensors of one compartment."""

    def is_vouched_for(channel: Channel) -> bool:
        columns, sources = channel.origin.settings.columns, channel.meaning.sources
        if not sources:
            return channel.meaning.is_mapped
        own_line = channel.heading.tags and channel.label in columns
        return bool(own_line) or all(setting_of(Heading(source.column), columns) for source in sources)

    files = {channel.origin for channel, _ in found}
    is_each_a_file = len(files) == len(found) and sum(each.settings.overlap != "sensor" for each in files) < 2
    return is_each_a_file or all(is_vouched_for(channel) for channel, _ in found)


def _which_source(column: str, found: list[Channel]) -> Question:
    sources = [source for each in found for source in each.meaning.sources if source.column == column]
    doubt = Message("quantities.climates_differ", choice=choice_of_source(sources))
    return Question(doubt, ((found[0].origin.file, column),))


def _typical_gap(first: Converted, second: Converted) -> tuple[float, float]:
    """The median difference between two series' hourly means over their first weeks together, and its usual swing."""
    start, hours = max(first.seconds[0], second.seconds[0]) // HOUR_S, COMPARED_S // HOUR_S
    means = []
    for series in (first, second):
        inside = slice(*np.searchsorted(series.seconds, [start * HOUR_S, (start + hours) * HOUR_S]))
        means.append(binned("", series.seconds[inside] // HOUR_S - start, series.values[inside], hours))
    gaps = np.abs(means[0] - means[1])
    if not np.isnan(gaps).all():
        return (gap := float(np.nanmedian(gaps))), float(np.nanmedian(np.abs(gaps - gap)))
    # Sensors that never report in the same hour can only be compared by their levels.
    apart = 0.0 if np.isnan(means).all(axis=1).any() else abs(np.nanmean(means[0]) - np.nanmean(means[1]))
    return float(apart), np.nan
