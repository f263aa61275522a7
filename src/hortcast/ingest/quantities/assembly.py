"""From channels to a site: every quantity on the five-minute, hourly and daily grids."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest import limits
from hortcast.ingest.columns.names import Rank, meaning_of
from hortcast.ingest.columns.table import column_line
from hortcast.ingest.quantities.choosing import Chooser, Source, simultaneous
from hortcast.ingest.quantities.harvests import harvests_of
from hortcast.ingest.series.joining import Channel, Joiner, is_processed
from hortcast.quality import grids
from hortcast.quality.grids import DAY, FINE, HOUR
from hortcast.quality.log import ReadingLog
from hortcast.site import Site


class _Grid:
    """Columns on a regular grid that spans the given channels."""

    def __init__(self, channels: list[Channel], step: int) -> None:
        ends = [
            (time, series.origin)
            for channel in channels
            for series in channel.parts
            for time in (series.seconds[0], (series.seconds if series.heard is None else series.heard)[-1])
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
        self._empty = np.ones(self.count, bool)
        self.names: list[str] = []
        self._bins: tuple[np.ndarray, np.ndarray, bool] | None = None

    def add(self, sources: list[Source]) -> None:
        """Add a column: the sum of meters, or the median of probes."""
        column = self.values[len(self.names)]
        if len(sources) == 1:
            self._bin(sources[0], column)
        else:
            column[:] = _combined(sources, [self._bin(source, np.empty(self.count)) for source in sources])
        missing = np.isnan(column)
        if not missing.all():
            self.names.append(sources[0].name)
            self._empty &= missing

    def frame(self) -> pd.DataFrame:
        """The columns, from the first row that holds anything to the last."""
        values, filled = self.values[: len(self.names)], np.flatnonzero(~self._empty)
        start, stop = (filled[0], filled[-1] + 1) if self.names else (0, 0)
        if self.step == DAY:
            index = grids.dates_of(np.arange(self.first + start, self.first + stop))
        else:
            index = grids.utc_grid((self.first + start) * self.step, stop - start, self.step)
        return pd.DataFrame(values[:, start:stop].T, index, self.names, copy=False)

    def _bin(self, source: Source, column: np.ndarray) -> np.ndarray:
        if self._bins is None or self._bins[0] is not source.seconds:
            bins = source.seconds // self.step - self.first
            self._bins = source.seconds, bins, len(bins) > 0 and bool((np.diff(bins) == 1).all())
        _, bins, unbroken = self._bins
        if unbroken:
            column[: bins[0]] = column[bins[-1] + 1 :] = np.nan
            column[bins[0] : bins[-1] + 1] = source.values
        else:
            column[:] = grids.binned(source.name, bins, source.values, self.count)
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
        if (label in used or is_processed(alike[0].parts[0])) and alike[0].meaning.quantity in mapped:
            alike[0].record(chooser.log, "ignored", detail="another table has it in more detail")
            continue
        _ask_about(alike[0], chooser.log)
        by_name = meaning_of(alike[0].parts[0].heading).quantity
        doubted = by_name not in (None, *mapped) and alike[0].meaning.rank != Rank.CONFIGURED
        yield [chooser.kept(channel, spare[id(channel)], doubted) for channel in alike]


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
            f"{channel.where} does not say if it is heat or electricity. "
            f"To use it: {column_line(channel.label, 'heat')}"
        )
    elif vague and meaning.unit.dimension == "mass" and channel.daily:
        log.ask(f"{channel.where} is a weight. If it is a harvest: {column_line(channel.label, 'harvest')}")


def _combined(sources: list[Source], columns: list[np.ndarray]) -> np.ndarray:
    if any(source.added for source in sources):
        # A sum is unknown where a meter that has begun to report has a gap.
        begun = np.maximum.accumulate(~np.isnan(columns), axis=1)
        return np.where(begun.any(axis=0), np.where(begun, columns, 0).sum(axis=0), np.nan)
    if grids.aggregation(sources[0].name) == "angle":
        return pd.DataFrame(columns).bfill().to_numpy()[0]
    ranked = np.sort(columns, axis=0)  # NaN sorts last
    count, place = np.count_nonzero(~np.isnan(ranked), axis=0), np.arange(ranked.shape[1])
    return (ranked[(count - 1) // 2, place] + ranked[count // 2, place]) / 2
