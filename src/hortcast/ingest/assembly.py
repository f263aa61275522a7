"""From channels to a site: every quantity on the five-minute, hourly and daily grids."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest import limits
from hortcast.ingest.channels import Channel, Joiner
from hortcast.ingest.choosing import Chooser, Source, simultaneous
from hortcast.ingest.harvests import harvests_of
from hortcast.ingest.names import Rank
from hortcast.ingest.table import column_line
from hortcast.quality import grids
from hortcast.quality.grids import DAY, FINE, HOUR
from hortcast.quality.log import ReadingLog
from hortcast.site import Site


class _Grid:
    """Columns on a regular grid that spans the given channels."""

    def __init__(self, channels: list[Channel], step: int) -> None:
        ends = [
            (time, trace.origin)
            for channel in channels
            for trace in channel.traces
            for time in (trace.seconds[0], (trace.seconds if trace.heard is None else trace.heard)[-1])
        ]
        self.step, self.first, self.count = step, 0, 0
        if ends:
            (first, earliest), (last, latest) = (pick(ends, key=lambda end: end[0]) for pick in (min, max))
            where = " and ".join(dict.fromkeys((str(earliest), str(latest))))
            grids.check_span(first, last, where)
            # A meter's reading tells of the period before it.
            self.first, self.count = first // step - 1, last // step - first // step + 2
            limits.check(
                where, "values in the period that they span", self.count * len(channels), limits.MAX_VALUES
            )
        self.values = np.empty((len(channels), self.count))
        self.names: list[str] = []
        self._bins: tuple[np.ndarray, np.ndarray, bool] | None = None

    def add(self, sources: list[Source]) -> None:
        """Add a column: the sum of meters, or the median of probes."""
        columns = [self._binned(source) for source in sources]
        if len(columns) == 1:
            column = columns[0]
        elif any(source.added for source in sources):
            column = _sum_of_meters(columns)
        elif grids.aggregation(sources[0].name) == "angle":
            column = pd.DataFrame(columns).bfill().to_numpy()[0]
        else:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                column = np.nanmedian(columns, axis=0)
        if not np.isnan(np.fmax.reduce(column)):
            self.values[len(self.names)] = column
            self.names.append(sources[0].name)

    def frame(self) -> pd.DataFrame:
        """The columns, from the first row that holds anything to the last."""
        values = self.values[: len(self.names)]
        start, stop = 0, self.count if self.names else 0
        if self.names:
            filled = np.flatnonzero(~np.isnan(np.fmax.reduce(values, axis=0)))
            start, stop = filled[0], filled[-1] + 1
        if self.step == DAY:
            index = grids.dates_of(np.arange(self.first + start, self.first + stop))
        else:
            index = grids.utc_grid((self.first + start) * self.step, stop - start, self.step)
        return pd.DataFrame(values[:, start:stop].T, index, self.names, copy=False)

    def _binned(self, source: Source) -> np.ndarray:
        if self._bins is None or self._bins[0] is not source.seconds:
            bins = source.seconds // self.step - self.first
            self._bins = source.seconds, bins, bool((np.diff(bins) > 0).all())
        _, bins, one_each = self._bins
        if not one_each:
            return grids.binned(source.name, bins, source.values, self.count)
        column = np.full(self.count, np.nan)
        column[bins] = source.values
        return column


def assemble(channels: list[Channel], timezone: str, config: SiteConfig, log: ReadingLog) -> Site:
    """The site that the channels make."""
    chooser = Chooser(config, log, Joiner(log))
    chooser.learn_scales(channels)
    _set_aside_unitless(channels)
    picks = [channel for channel in channels if channel.meaning.quantity == "harvest"]
    converted = [(channel, chooser.converted(channel)) for channel in picks]
    for channel in (channel for channel, result in converted if result is None):
        channel.record(log, "ignored", detail="see the question")
    harvests = harvests_of([(channel, result) for channel, result in converted if result], log)
    others = [channel for channel in channels if channel.meaning.quantity != "harvest"]
    days, timed = ([channel for channel in others if channel.daily == daily] for daily in (True, False))
    daily, hourly = _Grid(days, DAY), _Grid(timed, HOUR)
    fine = _Grid([channel for channel in timed if channel.fine], FINE)
    for sources in _columns(timed, chooser):
        hourly.add(sources)
        if finer := [source for source in sources if source.fine]:
            fine.add(finer)
    for sources in _columns(days, chooser):
        daily.add(sources)
    return Site.from_screened(
        hourly.frame(), fine.frame() if fine.names else None, daily.frame(), harvests, timezone, config, log
    )


def _set_aside_unitless(channels: list[Channel]) -> None:
    """A total without a unit is not worth a question where another column gives the same with one."""
    totals = [each for each in channels if grids.aggregation(each.meaning.quantity or "") == "sum"]
    for channel in totals:
        quantity = channel.meaning.quantity
        if (
            channel.meaning.unit is None
            and channel.meaning.rank != Rank.CONFIGURED
            and any(
                other.meaning.unit and other.meaning.quantity == quantity and simultaneous([channel, other])
                for other in totals
            )
        ):
            channel.meaning = replace(channel.meaning, quantity=None)


def _columns(channels: list[Channel], chooser: Chooser) -> Iterator[list[Source]]:
    """The sources of each column: the glossary's in its order, and then those under their own names."""
    spare = {id(channel): "" for channel in channels if channel.meaning.quantity is None}
    mapped: dict[str, list[Source]] = {}
    for quantity in QUANTITIES:
        sources, unused = chooser.sources(
            [channel for channel in channels if channel.meaning.quantity == quantity]
        )
        spare |= {id(channel): f"not used for {quantity}" for channel in unused}
        for source in sources:
            mapped.setdefault(source.name, []).append(source)
    yield from (mapped[name] for name in QUANTITIES if name in mapped)
    kept: dict[str, list[Channel]] = {}
    for channel in channels:
        if id(channel) in spare:
            kept.setdefault(channel.label, []).append(channel)
    used = {entry.column for entry in chooser.log.columns if entry.status == "mapped"}
    for label, alike in kept.items():
        if label in used and alike[0].meaning.quantity in mapped:
            alike[0].record(chooser.log, "ignored", detail="another file has it in more detail")
            continue
        _ask_about(alike[0], chooser.log)
        yield [chooser.kept(channel, spare[id(channel)]) for channel in alike]


def _ask_about(channel: Channel, log: ReadingLog) -> None:
    """Ask after a column that has no quantity, but whose unit shows that it may be a target."""
    meaning = channel.meaning
    if meaning.quantity or meaning.rank != Rank.GUESSED or meaning.unit is None:
        return
    vague = meaning.concepts <= {
        "energy",
        "use",
        "total",
        "cumulative",
        "daily",
        "unknown",
        "number",
        "weight",
        "filler",
    }
    if vague and meaning.unit.dimension == "energy":
        log.ask(
            f"{channel.where} does not say if it is heat or electricity. To use it: {column_line(channel.label, 'heat')}"
        )
    elif vague and meaning.unit.dimension == "mass" and channel.daily:
        log.ask(f"{channel.where} is a weight. If it is a harvest: {column_line(channel.label, 'harvest')}")


def _sum_of_meters(columns: list[np.ndarray]) -> np.ndarray:
    """The sum, which is unknown where a meter that has begun to report has a gap."""
    begun = np.maximum.accumulate(~np.isnan(columns), axis=1)
    return np.where(begun.any(axis=0), np.where(begun, columns, 0).sum(axis=0), np.nan)
