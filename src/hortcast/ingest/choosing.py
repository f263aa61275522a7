"""Which channels make each quantity, and how several of them combine."""

from dataclasses import dataclass, field
from itertools import groupby, pairwise

import numpy as np

from hortcast.config import SiteConfig
from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.ingest.channels import Channel, Joiner, is_processed
from hortcast.ingest.conversion import Converted, Unsure, convert, looks_fahrenheit
from hortcast.ingest.holding import held
from hortcast.ingest.names import Rank, outside_twins
from hortcast.ingest.table import Origin, column_line, quoted
from hortcast.quality.grids import DAY, HOUR, binned
from hortcast.quality.log import ReadingLog
from hortcast.quality.screening import screen, within_range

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
                    trace.origin for trace in channel.traces if looks_fahrenheit(channel, trace.values)
                }

    def converted(self, channel: Channel) -> Converted | None:
        """The channel in glossary units, or None with a question for the user."""
        try:
            fahrenheit = (
                True if channel.traces[0].origin in self._fahrenheit else None if self._fahrenheit else False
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
        spare: list[Channel] = []
        covered: list[tuple[int, int]] = []
        asked = len(self.log.questions)
        for _, tier in groupby(sorted(channels, key=_precedence), key=_precedence):
            peers = list(tier)
            rank = peers[0].meaning.rank
            useless = covered and (
                rank == Rank.GUESSED or not any(_reaches_beyond(channel, covered) for channel in peers)
            )
            found = (
                []
                if useless or not self._distinct_enough(peers)
                else [(channel, self.converted(channel)) for channel in peers]
            )
            chosen = self._combinable([(channel, converted) for channel, converted in found if converted])
            spare += [channel for channel in peers if all(channel is not used for used, _ in chosen)]
            sources += [
                self._source(channel, converted, covered, _together(chosen)) for channel, converted in chosen
            ]
            covered += [
                (trace.seconds[0], trace.seconds[-1] + int(trace.step or 1) - 1)
                for channel, _ in chosen
                for trace in channel.traces
            ]
        if not sources and channels and channels[0].meaning.quantity in CLIMATE[:2] and not channels[0].daily:
            # The climate is there, but cannot be used as it stands: to go on without it would hide that.
            self.log.problems += self.log.questions[asked:]
            del self.log.questions[asked:]
        return sources, spare

    def kept(self, channel: Channel, detail: str, doubted: bool) -> Source:
        """A channel as it is, under its own name; marked if it could pass for a quantity that it was not taken as."""
        name = (
            f"{channel.label} (as read)"
            if doubted or channel.label in (*QUANTITIES, "time", "date")
            else channel.label
        )
        seconds, values = self.joiner.readings(channel)
        channel.record(
            self.log, "kept", name, channel.meaning.unit.text if channel.meaning.unit else "", detail
        )
        return Source(
            name,
            *_held(channel, name, seconds, within_range(name, values, self.log)),
            channel.daily,
            channel.fine,
        )

    def _distinct_enough(self, peers: list[Channel]) -> bool:
        """Whether channels that are only guessed, or vaguely named, may stand for the quantity."""
        meaning = peers[0].meaning
        assert meaning.quantity is not None
        if meaning.rank < Rank.VAGUE:
            return True
        kinds = {channel.meaning.unknown for channel in peers}
        several = simultaneous(peers) and (len(kinds) > 1 or meaning.rank == Rank.VAGUE or kinds == {()})
        line = column_line(peers[0].label, meaning.quantity)
        if several:
            labels = ", ".join(repr(channel.label) for channel in peers[:8])
            self.log.ask(
                f"{peers[0].traces[0].origin}: which of {labels} is {meaning.quantity}? Name each that is in the site file: {line}",
            )
        elif meaning.rank == Rank.GUESSED:
            self.log.ask(
                f"{peers[0].where} was taken as {meaning.quantity}, though not all of its name is known. If that is wrong: {column_line(peers[0].label, 'keep')}"
            )
        return not several

    def _combinable(self, found: list[tuple[Channel, Converted]]) -> list[tuple[Channel, Converted]]:
        """Those of equally sure channels that may be combined."""
        if not _together(found):
            return found
        (first, one), quantity = found[0], found[0][1].quantity
        if QUANTITIES[quantity].role == "resource" and first.meaning.rank != Rank.CONFIGURED:
            parts = [
                (channel, converted)
                for channel, converted in found
                if _is_part(channel, first) and converted.unit == one.unit
            ]
            if len(parts) < len(found):
                others = ", ".join(
                    repr(channel.label)
                    for channel, _ in found
                    if all(channel is not part for part, _ in parts or found[:1])
                )
                self.log.ask(
                    f"{first.where} was used for {quantity}, and not {others}, which may measure the same. To add them up, name each in the site file: {column_line(first.label, quantity)}"
                )
            return parts or found[:1]
        if (
            len(found) == 2
            and first.meaning.rank != Rank.CONFIGURED
            and (gap := _typical_gap(one, found[1][1])) > _PROBES_DIFFER.get(quantity, np.inf)
        ):
            second = found[1][0]
            self.log.ask(
                f"{first.where} and {second.label!r} in {second.traces[0].origin} differ by about {gap:.0f} {QUANTITIES[quantity].unit}, too much for two probes in one compartment. Say what each is in the site file, as in {column_line(second.label, outside_twins()[quantity])}, or for a whole file: {second.traces[0].origin.setting('place = ' + quoted('outside'))}",
            )
            return []
        return found

    def _source(
        self, channel: Channel, converted: Converted, covered: list[tuple[int, int]], together: bool
    ) -> Source:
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
    meaning = channel.meaning
    said, role = meaning.concepts, QUANTITIES[meaning.quantity or ""].role
    if meaning.rank == Rank.CONFIGURED:
        return (False, not channel.fine)
    second_best = (
        (role == "setpoint" and not said & {"calculated", "named"})  # asked for, against in force
        or (role == "resource" and "total" not in said)
        or bool(said & {"mean", "daily"} and role != "resource")
    )
    summed_light = (
        role != "resource"
        and meaning.quantity == "radiation"
        and (
            bool(said & {"total", "cumulative"})
            or (meaning.unit is not None and meaning.unit.dimension == "energy")
        )
    )
    rank = max(meaning.rank, Rank.EXPLICIT) if role == "resource" else meaning.rank
    return (
        True,
        rank == Rank.GUESSED,
        is_processed(channel.traces[0]),
        summed_light,
        rank,
        not channel.fine,
        not meaning.placed,
        "gas" in said,
        second_best,
    )


def _reaches_beyond(channel: Channel, covered: list[tuple[int, int]]) -> bool:
    seconds = np.concatenate([trace.seconds for trace in channel.traces])
    outside = np.ones(len(seconds), bool)
    for start, end in covered:
        outside &= (seconds < start) | (seconds > end)
    return bool(outside.any())


def simultaneous(channels: list[Channel]) -> bool:
    """Whether any two run side by side, and do not merely follow each other as a renamed column does."""
    spans = sorted((channel.traces[0].seconds[0], channel.traces[-1].seconds[-1]) for channel in channels)
    return any(min(a[1], b[1]) - b[0] >= min(a[1] - a[0], b[1] - b[0]) / 2 for a, b in pairwise(spans))


def _together(found: list[tuple[Channel, Converted]]) -> bool:
    return simultaneous([channel for channel, _ in found])


def _is_part(channel: Channel, first: Channel) -> bool:
    """Whether a meter is one of a set, such as peak and off-peak, or boilers 1 and 2."""
    marks = {"part", "number", "position"}
    same_table = channel.traces[0].origin is first.traces[0].origin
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
    heard = [trace.heard for trace in channel.traces if trace.heard is not None]
    return (
        held(name, seconds, values, np.union1d(seconds, np.concatenate(heard)))
        if heard
        else (seconds, values)
    )
