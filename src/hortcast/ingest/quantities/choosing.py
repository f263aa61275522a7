"""Which channels make each quantity, and how several of them combine."""

from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from hortcast.config import SiteConfig
from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.ingest.columns.names import Rank, outside_twins
from hortcast.ingest.columns.table import Origin, column_line
from hortcast.ingest.quantities.conversion import Converted, convert
from hortcast.ingest.quantities.unit_inference import Unsure, looks_fahrenheit
from hortcast.ingest.series.change_logs import held
from hortcast.ingest.series.joining import Channel, Joiner, is_processed
from hortcast.quality.grids import DAY, HOUR, binned
from hortcast.quality.log import ReadingLog
from hortcast.quality.screening import screen, within_range

Reading = tuple[Channel, Converted]
Span = tuple[int, int]
_PROBES_DIFFER = {
    "temp_air": 5.0,
    "relative_humidity": 20.0,
}  # typically, beyond which two are not in one room


@dataclass(frozen=True, eq=False)
class Source:
    """Screened readings that go into one column of the site."""

    name: str
    seconds: np.ndarray
    values: np.ndarray
    daily: bool
    fine: bool
    added: bool = False  # to the column's other sources; otherwise their median is taken


@dataclass
class Chooser:
    """Turns channels into sources, and records what became of each."""

    config: SiteConfig
    log: ReadingLog
    joiner: Joiner
    _fahrenheit: set[Origin] = field(default_factory=set)

    def learn_scales(self, channels: list[Channel]) -> None:
        """Note the tables whose air temperature is in °F: their other temperatures will be too."""
        for channel in channels:
            if channel.meaning.quantity in ("temp_air", "temp_out") and channel.meaning.rank != Rank.GUESSED:
                self._fahrenheit |= {
                    series.origin for series in channel.parts if looks_fahrenheit(channel, series.values)
                }

    def converted(self, channel: Channel) -> Converted | None:
        """The channel in glossary units, or None with a question for the user."""
        try:
            fahrenheit = (
                True if channel.parts[0].origin in self._fahrenheit else None if self._fahrenheit else False
            )
            return convert(channel, *self.joiner.readings(channel), fahrenheit, self.config, self.log)
        except Unsure as doubt:
            if str(doubt):
                self.log.ask(str(doubt))
            return None

    def sources(self, channels: list[Channel]) -> tuple[list[Source], list[Channel]]:
        """The sources of one quantity, and the channels that were not used for it.

        The surest channels are used. Less sure ones only stand in at times that those files do not cover.
        """
        sources: list[Source] = []
        used: list[Channel] = []
        asked = len(self.log.questions)
        for _, tier in groupby(sorted(channels, key=_precedence), key=_precedence):
            covered = [span for channel in used for span in _spans(channel)]
            chosen = self._usable(list(tier), covered)
            sources += [self._source(*reading, covered, _together(chosen)) for reading in chosen]
            used += [channel for channel, _ in chosen]
        if not sources and any(each.meaning.quantity in CLIMATE[:2] and not each.daily for each in channels):
            # The climate is there, but cannot be used as it stands: to go on without it would hide that.
            self.log.problems += self.log.questions[asked:]
            del self.log.questions[asked:]
        return sources, [channel for channel in channels if channel not in used]

    def kept(self, channel: Channel, detail: str, doubted: bool) -> Source:
        """A channel as it is, under its own name. It is marked if it could pass for a glossary quantity."""
        marked = doubted or channel.label in (*QUANTITIES, "time", "date")
        name, unit = channel.label + " (as read)" * marked, channel.meaning.unit
        channel.record(self.log, "kept", name, unit.text if unit else "", detail)
        seconds, values = self.joiner.readings(channel)
        seconds, values = _held(channel, name, seconds, within_range(name, values, self.log))
        return Source(name, seconds, values, channel.daily, channel.fine)

    def _usable(self, peers: list[Channel], covered: list[Span]) -> list[Reading]:
        """Those of some equally sure channels that add something, and may be combined."""
        rank = peers[0].meaning.rank
        if covered and (rank == Rank.GUESSED or not any(_reaches_beyond(each, covered) for each in peers)):
            return []
        if rank >= Rank.VAGUE and not self._stand_alone(peers):
            return []
        found = [(channel, converted) for channel in peers if (converted := self.converted(channel))]
        if rank == Rank.CONFIGURED or not _together(found):
            return found
        is_meter = QUANTITIES[found[0][1].quantity].role == "resource"
        return self._meters_to_add(found) if is_meter else self._agreeing_probes(found)

    def _stand_alone(self, peers: list[Channel]) -> bool:
        """Whether channels that are guessed or vaguely named have no rival for their quantity."""
        first, quantity = peers[0], peers[0].meaning.quantity or ""
        kinds = {channel.meaning.unknown for channel in peers}
        one_kind_of_probe = first.meaning.rank == Rank.GUESSED and len(kinds) == 1 and kinds != {()}
        if simultaneous(peers) and not one_kind_of_probe:
            labels = ", ".join(repr(channel.label) for channel in peers[:8])
            self.log.ask(
                f"{first.parts[0].origin}: which of {labels} is {quantity}? Name each that is in the site file: "
                f"{column_line(first.label, quantity)}"
            )
            return False
        if first.meaning.rank == Rank.GUESSED:
            self.log.ask(
                f"{first.where} was taken as {quantity}, though not all of its name is known. "
                f"If that is wrong: {column_line(first.label, 'keep')}"
            )
        return True

    def _meters_to_add(self, found: list[Reading]) -> list[Reading]:
        """The meters that are parts of one whole; failing that the first, since two may measure the same."""
        first, converted = found[0]
        parts = [each for each in found if _is_part(each[0], first) and each[1].unit == converted.unit]
        parts = parts or found[:1]
        if others := ", ".join(repr(each[0].label) for each in found if each not in parts):
            self.log.ask(
                f"{first.where} was used for {converted.quantity}, and not {others}, which may measure the same. "
                f"To add them up, name each in the site file: {column_line(first.label, converted.quantity)}"
            )
        return parts

    def _agreeing_probes(self, found: list[Reading]) -> list[Reading]:
        """The probes, unless they are two that disagree: then no median can tell which is right."""
        (first, one), (second, other) = found[:2]
        if len(found) > 2 or one.quantity not in _PROBES_DIFFER:
            return found
        if (gap := _typical_gap(one, other)) <= _PROBES_DIFFER[one.quantity]:
            return found
        origin = second.parts[0].origin
        line = column_line(second.label, outside_twins()[one.quantity])
        self.log.ask(
            f"{first.where} and {second.label!r} in {origin} differ by about {gap:.0f} "
            f"{QUANTITIES[one.quantity].unit}, too much for two probes in one compartment. Say which is outside "
            f"in the site file, as in {origin.setting(line) if first.label == second.label else line}"
        )
        return []

    def _source(self, channel: Channel, converted: Converted, covered: list[Span], together: bool) -> Source:
        name, seconds, values = converted.quantity, converted.seconds, converted.values
        added = QUANTITIES[name].role == "resource"
        if not channel.daily:
            values = screen(name, seconds, values, self.log)
        elif not added:  # a day's energy is judged against its season, when fitting
            values = within_range(name, values, self.log)
        if not converted.summed:
            seconds, values = _held(channel, name, seconds, values)
        for start, end in covered:
            values = np.where((seconds >= start) & (seconds <= end), np.nan, values)
        role = ["where the other column's files do not reach"] if covered else []
        role += ["summed with the others" if added else "median of the probes"] if together else []
        channel.record(
            self.log, "mapped", name, converted.unit, "; ".join(filter(None, [converted.detail, *role]))
        )
        return Source(
            name, seconds, values, channel.daily, channel.fine and not converted.summed, added and together
        )


def _precedence(channel: Channel) -> tuple[object, ...]:
    """What sorts first is used first."""
    meaning, said = channel.meaning, channel.meaning.concepts
    if meaning.rank == Rank.CONFIGURED:
        return (False, not channel.fine)
    role = QUANTITIES[meaning.quantity or ""].role
    if role == "resource":
        rank, second_best = max(meaning.rank, Rank.EXPLICIT), ("gas" in said, "total" not in said)
    else:
        asked_for = role == "setpoint" and not said & {"calculated", "named"}  # as against the one in force
        rank, second_best = meaning.rank, (asked_for, bool(said & {"mean", "daily"}))
    in_joules = meaning.unit is not None and meaning.unit.dimension == "energy"
    light_sum = meaning.quantity == "radiation" and (in_joules or bool(said & {"total", "cumulative"}))
    processed = is_processed(channel.parts[0])
    return (
        True,
        rank == Rank.GUESSED,
        processed,
        light_sum,
        rank,
        not meaning.placed,
        not channel.fine,
        second_best,
    )


def _spans(channel: Channel) -> list[Span]:
    return [(series.seconds[0], series.seconds[-1] + int(series.step or 1) - 1) for series in channel.parts]


def _reaches_beyond(channel: Channel, covered: list[Span]) -> bool:
    seconds = np.concatenate([series.seconds for series in channel.parts])
    outside = np.ones(len(seconds), bool)
    for start, end in covered:
        outside &= (seconds < start) | (seconds > end)
    return bool(outside.any())


def simultaneous(channels: list[Channel]) -> bool:
    """Whether any two run side by side, and do not merely follow each other as a renamed column does."""
    spans = sorted((channel.parts[0].seconds[0], channel.parts[-1].seconds[-1]) for channel in channels)
    return any(min(a[1], b[1]) - b[0] >= min(a[1] - a[0], b[1] - b[0]) / 2 for a, b in pairwise(spans))


def _together(found: list[Reading]) -> bool:
    return simultaneous([channel for channel, _ in found])


def _is_part(channel: Channel, first: Channel) -> bool:
    """Whether a meter is one of a set, such as peak and off-peak, or boilers 1 and 2."""
    marks = {"part", "number", "position"}
    same_table = channel.parts[0].origin is first.parts[0].origin
    return same_table and bool(channel.meaning.concepts & marks) and bool(first.meaning.concepts & marks)


def _typical_gap(first: Converted, second: Converted) -> float:
    """The median difference between two series' hourly means, over their first weeks together."""
    start = max(first.seconds[0], second.seconds[0]) // HOUR
    hours = 14 * DAY // HOUR
    means = []
    for series in (first, second):
        hour = series.seconds // HOUR - start
        inside = (hour >= 0) & (hour < hours)
        means.append(binned("", hour[inside], series.values[inside], hours))
    gaps = np.abs(means[0] - means[1])
    return float(np.nanmedian(gaps)) if not np.isnan(gaps).all() else 0.0


def _held(
    channel: Channel, name: str, seconds: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    heard = [series.heard for series in channel.parts if series.heard is not None]
    return (
        held(name, seconds, values, np.union1d(seconds, np.concatenate(heard)))
        if heard
        else (seconds, values)
    )
