"""Whether several columns of one quantity are probes in one compartment, and what each is called."""

import re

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

# The typical difference beyond which two probes must move together to be in one room; and beyond which their
# names must say so too.
_PROBES_DIFFER = {"temp_air": (5.0, 9.0), "relative_humidity": (20.0, 35.0)}
_STEADY = 0.2  # of a difference: its usual swing, between probes that move together
_DATE = re.compile(r"[ _-]*20\d\d[_.-]?\d\d([_.-]?\d\d)?.*")  # of an export, which the next will not share
_NAMING = {"position", "number", "sensor", "unknown"}


def disagreement(found: list[Converted]) -> Question | None:
    """The question to ask if no median can stand for the columns; None if one can."""
    quantity, channels = found[0].quantity, [each.channel for each in found]
    if quantity not in NEGLIGIBLE:
        return None
    by_level = sorted(found, key=lambda it: np.nanmean(it.values) if np.isfinite(it.values).any() else 0)
    middle = by_level[len(found) // 2]
    gaps, swings = zip(*(_typical_gap(middle, each) for each in found), strict=True)
    centre, far = middle.channel, channels[int(np.argmax(gaps))]
    sources = [source for source in far.meaning.sources if source not in centre.meaning.sources]
    unknown = next((source for source in sources if source.kind != "sensor"), None)
    if unknown and max(gaps) > NEGLIGIBLE[quantity]:
        return _which_source(unknown.column, channels)
    doubted = [_is_elsewhere(centre, *probe) for probe in zip(channels, gaps, swings, strict=True)]
    if _all_vouched_for(channels) or np.mean(doubted) < 0.5:
        return None
    if sources:
        return _which_source(sources[0].column, channels)
    pair = sorted([centre, far], key=channels.index)
    first, second = reversed(pair) if pair[1].meaning.is_mapped else pair
    places = [] if first.meaning.is_mapped else [(first, quantity)]
    settings = []
    for channel, meant in [*places, (second, outside_twins()[quantity])]:
        setting = column_setting(channel.label, meant)
        settings.append(channel.origin.alone(setting) if first.label == second.label else setting)
    gap = Amount(max(gaps), QUANTITIES[quantity].unit, is_change=True, decimals=0)
    return Question(Message("quantities.probes_differ", *settings, gap=gap), places_of(pair))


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
        (str(it.origin), it.heading.name, it.meaning.sources) if it.meaning.sources else it for it in channels
    ]
    probes = dict(zip(keys, channels, strict=True))
    names = [_own_name(channel) for channel in probes.values()]
    names = _told_apart(names, [f"{_file_name(it)} {_own_name(it)}" for it in probes.values()])
    names = _told_apart(names, [f"{name} #{number}" for number, name in enumerate(names, 1)])
    by_key = dict(zip(probes, names, strict=True))
    return [by_key[each] for each in keys]


def _told_apart(names: list[str], longer: list[str]) -> list[str]:
    """Each name, or its longer form if it is empty or another has it too."""
    pairs = zip(names, longer, strict=True)
    return [name if name and names.count(name) == 1 else other.strip() for name, other in pairs]


def _own_name(channel: Channel) -> str:
    heading = channel.heading
    if probe := quantity_and_probe(heading.name)[1]:
        return probe
    sources = [source.text for source in channel.meaning.sources] or heading.tags
    said = {word.text for text in (*sources, "sensor") for word in words(text)} if sources else set()
    telling = [it.text for it in channel.meaning.words if it.concepts <= _NAMING and it.text not in said]
    spelt = [found[0] if (found := re.search(re.escape(it), heading.label, re.I)) else it for it in telling]
    return " ".join(dict.fromkeys([*sources, *spelt]))


def _file_name(channel: Channel) -> str:
    origin = channel.origin
    return f"{_DATE.sub('', origin.stem)} {origin.sheet}".strip()


def _is_elsewhere(centre: Channel, channel: Channel, gap: float, swing: float) -> bool:
    """Whether a probe that is typically ``gap`` from the middle one may be outside, or in another compartment."""
    near, far = _PROBES_DIFFER.get(channel.meaning.quantity or "", (np.inf, np.inf))
    said = [each.meaning.concepts for each in (channel, centre)]
    is_named = quantity_and_probe(channel.heading.name)[1] or all("inside" in each for each in said)
    if gap <= near or is_named:
        return False
    is_placed = all("position" in each for each in said)
    return not swing <= _STEADY * gap or (gap > far and not is_placed)


def _all_vouched_for(found: list[Channel]) -> bool:
    """Whether the site file says that the columns are sensors of one compartment."""

    def is_vouched_for(channel: Channel) -> bool:
        columns, sources = channel.origin.settings.columns, channel.meaning.sources
        if not sources:
            return channel.meaning.is_mapped
        own_line = channel.heading.tags and channel.label in columns
        return bool(own_line) or all(setting_of(Heading(source.column), columns) for source in sources)

    files = {channel.origin for channel in found}
    is_each_a_file = len(files) == len(found) and sum(each.overlap != "sensor" for each in files) < 2
    return is_each_a_file or all(is_vouched_for(channel) for channel in found)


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
