"""Which channels make each quantity, and how several of them combine."""

from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.glossary import AS_READ, CLIMATE, QUANTITIES, is_device
from hortcast.ingest.columns.names import VERDICTS, Rank
from hortcast.ingest.columns.table import Origin, column_setting, settings_for_one_of
from hortcast.ingest.quantities import circuits, continuity, probes
from hortcast.ingest.quantities.conversion import Converted, convert, in_steps
from hortcast.ingest.quantities.suggestions import unit_question, units_that_fit
from hortcast.ingest.quantities.unit_inference import OnlyCodes, UnitInDoubt, Unsure, looks_fahrenheit
from hortcast.ingest.series.change_logs import held
from hortcast.ingest.series.joining import Channel, Joiner
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question
from hortcast.quality.screening import screen, within_range

Span = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Source:
    """Screened readings that go into one column of the site.

    Attributes:
        added: Whether it is added to the column's other sources; otherwise their median is taken.
        read_on: See ``Converted``.
        probe: Its name, if it is one of several probes of the inside climate.
        heading: That of its column.
    """

    name: str
    seconds: np.ndarray
    values: np.ndarray
    daily: bool
    fine: bool
    added: bool = False
    read_on: np.ndarray | None = None
    probe: str = ""
    heading: str = ""


class _Precedence(NamedTuple):
    """What sorts first is used first."""

    guessed: bool
    arrival: int  # of a device, which no later export displaces
    worked_up: bool
    light_sum: bool
    rank: Rank
    unplaced: bool
    coarse: bool
    as_asked_for: bool  # a setpoint, as against the one in force
    averaged: bool


@dataclass
class Chooser:
    """Turns channels into sources. ``spare`` holds those that it did not use, each with the reason."""

    config: SiteConfig
    timezone: str
    phase: int
    log: ReadingLog
    joiner: Joiner
    spare: dict[Channel, Message] = field(default_factory=dict)
    _fahrenheit: set[Origin] = field(default_factory=set)
    _with_humidity: set[Origin] = field(default_factory=set)

    def learn_tables(self, channels: list[Channel]) -> None:
        """Note the tables whose air temperature is in °F, as their others will be, and those with a humidity."""
        for channel in channels:
            if channel.meaning.quantity in ("temp_air", "temp_out") and channel.meaning.rank != Rank.GUESSED:
                self._fahrenheit |= {
                    it.origin for it in channel.parts if looks_fahrenheit(channel, it.values)
                }
            if channel.meaning.quantity == "relative_humidity":
                self._with_humidity |= {series.origin for series in channel.parts}

    def converted(self, channels: list[Channel]) -> tuple[list[Converted], dict[Channel, Question]]:
        """The channels in glossary units, and the question that keeps each other from it."""
        found: list[Converted] = []
        doubts: dict[Channel, Question] = {}
        unitless: dict[object, UnitInDoubt] = {}
        for channel in channels:
            fahrenheit = channel.origin in self._fahrenheit or (None if self._fahrenheit else False)
            try:
                continuity.require_one_unit(channel)
                seconds, values = self.joiner.readings(channel)
                values = continuity.up_to_a_change_of_scale(channel, seconds, values, self.log)
                found.append(convert(channel, seconds, values, fahrenheit, self.phase, self.config, self.log))
            except OnlyCodes:
                self.spare[channel] = Message("columns.codes")
            except Unsure as doubt:
                self.spare[channel], doubts[channel] = Message("columns.in_doubt"), doubt.question
            except UnitInDoubt as doubt:
                self.spare[channel] = Message("columns.in_doubt")
                unitless.setdefault(_siblings_key(channel), doubt)
        settled = {each.channel for each in found if not each.summed} | set(doubts)
        for shared, first in unitless.items():
            # A small class may seem to be in kilograms, where the large one beside it shows that all are in grams.
            siblings = [each for each in channels if _siblings_key(each) == shared and each not in settled]
            fitting = units_that_fit(siblings, first.quantity, self.config)
            question = unit_question(first.doubt, siblings, first.quantity, fitting)
            doubts |= {channel: question for channel in siblings if channel in self.spare}
        return found, doubts

    def without_raw_counts(self, channels: list[Channel]) -> list[Channel]:
        """The channels, less any that cannot be converted where a worked-up copy or another sheet can."""
        if not any(each.origin.sheet or each.is_processed for each in channels):
            return channels
        trial = replace(self, log=ReadingLog(), joiner=Joiner(ReadingLog()), spare={})
        found, doubts = trial.converted(channels)
        for channel in doubts:
            if copy := next((each.channel for each in found if _is_a_copy(each.channel, channel)), None):
                self.spare[channel] = Message("columns.needless", column=copy.label)
        return [channel for channel in channels if channel not in self.spare]

    def amounts(self, channels: list[Channel]) -> list[Converted]:
        """Meters or harvest logs in glossary units. One in doubt stops the rest, unless they make it needless."""
        found, doubts = self.converted(channels)
        for channel, question in doubts.items():
            if other := next((it.channel for it in found if _makes_needless(it.channel, channel)), None):
                self.spare[channel] = Message("columns.needless", column=other.label)
            else:
                self.log.ask(replace(question, withholds=(channel.meaning.quantity or "",)))
        return found

    def metered(self, channels: list[Channel]) -> list[Source]:
        """The sources of a resource. Meters that follow each other in time each serve their own."""
        meters = [circuits.Meter(each.channel, each, self.timezone) for each in self.amounts(channels)]
        waiting = sorted(meters, key=lambda meter: meter.channel.is_processed)
        sources: list[Source] = []
        used: list[Channel] = []
        while waiting:
            first, *rest = waiting
            alike = [each for each in rest if each.channel.is_processed == first.channel.is_processed]
            together = [first, *(each for each in alike if simultaneous([first.channel, each.channel]))]
            waiting = [each for each in rest if each not in together]
            earlier = list(used)
            try:
                views, left = circuits.views_to_use(together)
            except Unsure as doubt:
                self.log.ask(doubt.question)
                views, left = [], {meter.channel: Message("columns.in_doubt") for meter in together}
            self.spare |= left
            for view in views:
                by_day = any(meter.channel.daily for meter in view)
                covered = [span for each in earlier if each.daily == by_day for span in _spans(each)]
                if covered and not any(_reaches_beyond(meter.channel, covered) for meter in view):
                    self.spare |= {meter.channel: Message("columns.times_covered") for meter in view}
                    continue
                sources += [self._of_meter(meter, by_day, covered, len(view) > 1) for meter in view]
                used += [meter.channel for meter in view]
        if len(used) == 1 and used[0].meaning.rank == Rank.GUESSED:
            self._ask_if_meant(used[0])
        return sources

    def measured(self, channels: list[Channel]) -> list[Source]:
        """The sources of any other quantity.

        The surest channels are used. Less sure ones only stand in at times that those files do not cover.
        """
        sources: list[Source] = []
        used: list[Channel] = []
        asked: list[Question] = []
        for tier in _tiers([channel for channel in channels if not self._may_be_anything(channel)]):
            covered = [span for channel in used for span in _spans(channel)]
            usable = self._usable(tier, covered, asked)
            chosen = [each.channel for each in usable]
            together = simultaneous(chosen)
            own = [self._source(each, covered, together) for each in usable]
            if together and not sources and own[0].name in CLIMATE and not own[0].daily:
                own = [replace(it, probe=name) for it, name in zip(own, probes.names_of(chosen), strict=True)]
            sources += own
            used += chosen
            if asked and not used:
                break  # a less sure column is no answer to a doubt about a surer one
        for channel in (channel for channel in channels if channel not in used):
            why = Message("columns.in_doubt")
            if used:
                why = Message("columns.less_sure", column=used[0].label, quantity=channel.meaning.quantity)
            self.spare.setdefault(channel, why)
        # The climate is there, but cannot be used as it stands: to go on without it would hide that.
        timed = [each.meaning.quantity or "" for each in channels if not each.daily]
        lost = [] if sources else [name for name in timed[:1] if name in CLIMATE[:2]]
        for question in asked:
            self.log.ask(replace(question, withholds=(*question.withholds, *lost)))
        return sources

    def kept(self, channel: Channel, doubted: bool) -> Source:
        """A channel as it is, under its own name. It is marked if it could pass for a glossary quantity."""
        marked = doubted or channel.label in (*QUANTITIES, "time", "date")
        name, unit = channel.label + AS_READ if marked else channel.label, channel.meaning.unit
        is_stated = channel.meaning.stated.quantity == "keep"
        why = Message("reading.by_settings" if is_stated else "columns.no_quantity")
        channel.settle("kept", self.spare.get(channel, why), name, unit.text if unit else "")
        seconds, values = self.joiner.readings(channel)
        seconds, values = _held(channel, name, seconds, within_range(name, values, self.log))
        return Source(name, seconds, values, channel.daily, channel.fine)

    def _may_be_anything(self, channel: Channel) -> bool:
        """Whether a temperature has a strange name, and nothing else to show that it is the air's.

        Under a day of readings can be no ground for a forecast, and gets the benefit of the doubt.
        """
        meaning, span = channel.meaning, channel.parts[-1].end - channel.parts[0].start
        in_air = meaning.concepts & {"air", "inside", "ambient"} or meaning.compartment
        is_strange = meaning.quantity == "temp_air" and meaning.rank == Rank.GUESSED and not in_air
        if not is_strange or channel.origin in self._with_humidity or span < DAY_S:
            return False
        self.spare[channel] = Message("columns.may_be_anything")
        return True

    def _usable(self, peers: list[Channel], covered: list[Span], asked: list[Question]) -> list[Converted]:
        """Those of some equally sure channels that add something, and may be combined."""
        mapped = [channel for channel in peers if channel.meaning.is_mapped]
        rank = min(_rank_by_name(channel) for channel in peers)
        if covered and (rank == Rank.GUESSED or not any(_reaches_beyond(each, covered) for each in peers)):
            return []
        if rank >= Rank.VAGUE and (question := _which_one(peers)):
            if not mapped:
                asked.append(question)
                return []
            peers = mapped
        found, doubts = self.converted(peers)
        asked += doubts.values()
        if is_device(peers[0].meaning.quantity):
            found = self._one_device(found, asked)
        if simultaneous([each.channel for each in found]) and (question := probes.disagreement(found)):
            asked.append(question)
            found = [each for each in found if each.channel in mapped and not each.channel.meaning.sources]
        if rank == Rank.GUESSED and found and not mapped:
            self._ask_if_meant(found[0].channel)
        return found

    def _one_device(self, found: list[Converted], asked: list[Question]) -> list[Converted]:
        """Of devices that run side by side, the one that the site file names or else the first. No mean is true."""
        used: list[Converted] = []
        for device in sorted(found, key=lambda each: not each.channel.meaning.is_mapped):
            first = next((each for each in used if simultaneous([each.channel, device.channel])), None)
            if first is None:
                used.append(device)
                continue
            channel, quantity, label = device.channel, device.quantity, first.channel.label
            self.spare[channel] = Message("columns.other_device", column=label)
            is_told = first.channel.meaning.is_mapped and not channel.meaning.is_mapped
            if not is_told and not np.array_equal(first.values, device.values, equal_nan=True):
                chosen = column_setting(label, quantity, assumed=quantity)
                kept = column_setting(channel.label, "keep", assumed="keep")
                doubt = Message("quantities.two_devices", chosen, kept, used=label, quantity=quantity)
                asked.append(channel.question(doubt))
        return used

    def _ask_if_meant(self, channel: Channel) -> None:
        quantity = channel.meaning.quantity
        kept = column_setting(channel.label, "keep", assumed=quantity)
        self.log.ask(channel.question(Message("quantities.partly_known", kept, quantity=quantity)))

    def _of_meter(self, meter: circuits.Meter, by_day: bool, covered: list[Span], together: bool) -> Source:
        if by_day == meter.channel.daily:
            return self._source(meter.converted, covered, together)
        source = self._source(meter.converted, [], together)
        days: pd.Series = meter.by_day
        return replace(source, seconds=days.index.to_numpy(np.int64), values=days.to_numpy(), daily=True)

    def _source(self, converted: Converted, covered: list[Span], together: bool) -> Source:
        name, seconds, values = converted.quantity, converted.seconds, converted.values
        channel, added = converted.channel, QUANTITIES[name].role == "resource"
        if not channel.daily:
            values = screen(name, seconds, values, self.log)
        elif not added:  # a day's energy is judged against its season, when fitting
            values = within_range(name, values, self.log)
        if not converted.summed:
            seconds, values = _held(channel, name, seconds, values)
        for start, end in covered:
            values = np.where((seconds >= start) & (seconds <= end), np.nan, values)
        steps = list(converted.steps)
        if covered:
            steps.append(Message("columns.stands_in"))
        if together:
            steps.append(Message("columns.summed" if added else "columns.median"))
        channel.settle("mapped", in_steps(steps), name, converted.unit, together)
        fine = channel.fine and not converted.summed
        return Source(
            name,
            seconds,
            values,
            channel.daily,
            fine,
            added and together,
            converted.read_on,
            heading=channel.label,
        )


def simultaneous(channels: list[Channel]) -> bool:
    """Whether any two run side by side, and do not merely follow each other as a renamed column does."""
    spans = sorted((channel.parts[0].start, channel.parts[-1].end) for channel in channels)
    return any(min(a[1], b[1]) - b[0] >= min(a[1] - a[0], b[1] - b[0]) / 2 for a, b in pairwise(spans))


def _tiers(channels: list[Channel]) -> list[list[Channel]]:
    """The channels by how sure they are. Those that the site file maps join the ones that were used without it."""
    mapped = [channel for channel in channels if channel.meaning.is_mapped]
    named = [each for each in channels if each not in mapped or each.meaning.rank_by_name is not None]
    tiers = [list(tier) for _, tier in groupby(sorted(named, key=_precedence), key=_precedence)]
    if not mapped or not tiers:
        return [mapped] if mapped else tiers
    surest = _precedence(tiers[0][0])
    is_setpoint = mapped[0].meaning.role == "setpoint"
    # A guess yields to the user's word, and so does a rival for a setpoint, since only one is in force.
    yields = surest.guessed or surest.light_sum or is_setpoint
    joins = not yields or any(channel in mapped for channel in tiers[0])
    first = mapped + [channel for channel in tiers[0] if joins and channel not in mapped]
    later = ([channel for channel in tier if channel not in first] for tier in tiers)
    return [first, *filter(None, later)]


def _rank_by_name(channel: Channel) -> Rank:
    return channel.meaning.rank if channel.meaning.rank_by_name is None else channel.meaning.rank_by_name


def _precedence(channel: Channel) -> _Precedence:
    meaning, said, rank = channel.meaning, channel.meaning.concepts, _rank_by_name(channel)
    in_joules = meaning.dimension == "energy"
    return _Precedence(
        guessed=rank == Rank.GUESSED,
        arrival=channel.parts[0].origin.arrival if is_device(meaning.quantity) else 0,
        worked_up=channel.is_processed,
        light_sum=meaning.quantity == "radiation" and (in_joules or bool(said & {"total", "cumulative"})),
        rank=rank,
        unplaced=not meaning.placed,
        coarse=not channel.fine,
        as_asked_for=meaning.role == "setpoint" and not said & {"calculated", "named"},
        averaged=bool(said & {"mean", "daily"}),
    )


def _which_one(peers: list[Channel]) -> Question | None:
    """The question to ask if channels that are guessed or vaguely named are rivals for their quantity."""
    first, quantity = peers[0], peers[0].meaning.quantity or ""
    kinds = {channel.meaning.unknown for channel in peers}
    one_kind_of_probe = _rank_by_name(first) == Rank.GUESSED and len(kinds) == 1 and kinds != {()}
    if one_kind_of_probe or not simultaneous(peers):
        return None
    labels = [channel.label for channel in peers[:8]]
    settings = settings_for_one_of(labels, quantity)
    doubt = Message("quantities.which_one", *settings, columns=labels, quantity=quantity)
    return Question(doubt, ((first.origin.file, ""),))


def _makes_needless(usable: Channel, doubted: Channel) -> bool:
    """Whether a column of amounts holds all that another would add: it is the whole, or the same part."""

    def part(channel: Channel) -> tuple[object, ...]:
        meaning = channel.meaning
        if meaning.quantity != "harvest":
            return tuple(sorted(circuits.marks_of(channel)))
        return *meaning.grade, *filter(None, [meaning.cultivar]), *meaning.concepts & VERDICTS

    is_the_whole = not part(usable) and not doubted.meaning.concepts & VERDICTS
    holds_it = is_the_whole or part(usable) == part(doubted)
    return not doubted.meaning.is_mapped and holds_it and simultaneous([usable, doubted])


def _siblings_key(channel: Channel) -> object:
    """What columns of one quantity have in common if they share a unit."""
    return channel.meaning.unit, channel.daily, "gas" in channel.meaning.concepts


def _is_a_copy(usable: Channel, raw: Channel) -> bool:
    ours, theirs = usable.origin, raw.origin
    is_akin = usable.is_processed or (ours.path == theirs.path and ours.sheet != theirs.sheet)
    is_sure = usable.meaning.rank != Rank.GUESSED or usable.label == raw.label
    return is_akin and is_sure and usable.daily == raw.daily and simultaneous([usable, raw])


def _spans(channel: Channel) -> list[Span]:
    return [(series.start, series.end + int(series.step or 1) - 1) for series in channel.parts]


def _reaches_beyond(channel: Channel, covered: list[Span]) -> bool:
    seconds = np.concatenate([series.seconds for series in channel.parts])
    outside = np.ones(len(seconds), bool)
    for start, end in covered:
        outside &= (seconds < start) | (seconds > end)
    return bool(outside.any())


def _held(
    channel: Channel, name: str, seconds: np.ndarray, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    heard = [series.heard for series in channel.parts if series.heard is not None]
    if not heard:
        return seconds, values
    return held(name, seconds, values, np.union1d(seconds, np.concatenate(heard)))
