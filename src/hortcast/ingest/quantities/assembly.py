"""From channels to a site: every quantity on the five-minute, hourly and daily grids."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES, TARGETS, quantity_and_probe
from hortcast.ingest import limits
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.grouping import grouped
from hortcast.ingest.quantities.choosing import Chooser, Source
from hortcast.ingest.quantities.circuits import whole_days
from hortcast.ingest.quantities.harvests import harvests_of
from hortcast.ingest.quantities.probe_grid import Probed, probed
from hortcast.ingest.quantities.unit_inference import Unsure
from hortcast.ingest.series.joining import Channel, Joiner
from hortcast.ingest.text.cells import holds_nothing
from hortcast.messages import Message
from hortcast.periods import date_of
from hortcast.quality import frames, grids
from hortcast.quality.grids import DAY_S, FINE_S, HOUR_S
from hortcast.quality.log import Flag, ReadingLog
from hortcast.quality.probes import median
from hortcast.site import Site

_DAYS_AROUND = 17  # by which amounts that are spread over a period reach beyond their rows


class _Grid:
    """Columns on a regular grid that spans the given channels. It starts ``phase`` seconds after a whole step."""

    def __init__(self, channels: list[Channel], step: int, phase: int = 0) -> None:
        ends = [
            (time, series.origin)
            for channel in channels
            for series in channel.parts
            for time in (series.start, (series.seconds if series.heard is None else series.heard)[-1])
        ]
        self.step, self.phase, self.first, self.count = step, phase, 0, 0
        if ends:
            (first, earliest), (last, latest) = (pick(ends, key=lambda end: end[0]) for pick in (min, max))
            files = list(dict.fromkeys((earliest.file, latest.file)))
            grids.check_span(first, last, files)
            # A meter's reading tells of the period before it.
            spare = _DAYS_AROUND if step == DAY_S else 2
            self.first, self.count = first // step - spare, last // step - first // step + 2 * spare + 1
            limits.check(files, "grid", self.count * len(channels), limits.MAX_VALUES)
        self.values = np.empty((len(channels), self.count))
        self._empty = np.arange(self.count)  # the rows in which no column has a value yet
        self.names: list[str] = []
        self._bins: tuple[np.ndarray, np.ndarray, bool] | None = None

    def add(self, sources: list[Source]) -> None:
        """Add a column: the sum of meters, or the median of probes."""
        column = self.values[len(self.names)]
        if len(sources) == 1:
            self._bin(sources[0], column)
        else:
            column[:] = _combined(sources, [self._bin(source, np.empty(self.count)) for source in sources])
        if not holds_nothing(column):
            self.names.append(sources[0].name)
            self._empty = self._empty[np.isnan(column[self._empty])]

    def frame(self) -> pd.DataFrame:
        """The columns, from the first row that holds anything to the last."""
        values, filled = self.values[: len(self.names)], np.delete(np.arange(self.count), self._empty)
        start, stop = (filled[0], filled[-1] + 1) if self.names else (0, 0)
        if self.step == DAY_S:
            index = grids.dates_of(np.arange(self.first + start, self.first + stop))
        else:
            index = grids.utc_grid((self.first + start) * self.step + self.phase, stop - start, self.step)
        return pd.DataFrame(values[:, start:stop].T, index, self.names, copy=False)

    def _bin(self, source: Source, column: np.ndarray) -> np.ndarray:
        if self._bins is None or self._bins[0] is not source.seconds:
            steps = (
                grids.hour_numbers(source.seconds, self.phase) if self.phase else source.seconds // self.step
            )
            bins = steps - self.first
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
    timed = [channel for channel in channels if not channel.daily]
    inside = [channel for channel in timed if channel.meaning.role == "inside"]
    phase = grids.hour_phase(timezone, [channel.parts[0].seconds for channel in inside or timed])
    chooser = Chooser(config, timezone, phase, log, Joiner(log))
    chooser.learn_tables(channels)
    harvests, rejects = _picks([each for each in channels if each.meaning.quantity == "harvest"], chooser)
    others = [channel for channel in channels if channel.meaning.quantity != "harvest"]
    by_day = [it for it in others if it.daily or grids.aggregation(it.meaning.quantity or "") == "sum"]
    daily, hourly = _Grid(by_day, DAY_S), _Grid(timed, HOUR_S, phase)
    fine = _Grid([channel for channel in timed if channel.fine], FINE_S)
    spread, circuits, houses = {}, {}, []
    for sources in _columns(others, chooser):
        coarse, finer = sources, [source for source in sources if source.fine]
        if probes := [source for source in sources if source.probe]:
            houses.append(house := probed(probes, phase, timezone))
            coarse = [house.hourly, *(source for source in coarse if not source.probe)]
            finer = [*filter(None, [house.fine]), *(source for source in finer if not source.probe)]
        (daily if sources[0].daily else hourly).add(coarse)
        if finer:
            fine.add(finer)
        if sources[0].name in TARGETS and (by_meter := _by_meter(sources, timezone)).shape[1] > 1:
            circuits[sources[0].name] = by_meter
        if read_on := [_dates_read(source) for source in sources if source.read_on is not None]:
            spread[sources[0].name] = pd.concat(read_on).groupby(level=0).max()
    site = Site.from_screened(
        hourly.frame(), fine.frame() if fine.names else None, daily.frame(), harvests, timezone, config, log
    )
    site = replace(site, rejects=frames.picks(rejects, timezone), spread=spread, circuits=circuits)
    return _with_probes(site, houses) if houses else site


def _with_probes(site: Site, houses: list[Probed]) -> Site:
    faults = tuple(fault for house in houses for fault in house.faults)
    site.log.flags += [
        Flag(fault.name, Message(f"quality.flag_{fault.kind}"), date=date_of(fault.since, site.timezone))
        for fault in faults
    ]
    sensors = pd.concat([house.sensors.reindex(site.hourly.index) for house in houses], axis=1)
    return replace(site, sensors=sensors, probe_faults=faults)


def without_withheld(site: Site) -> Site:
    """The site without the quantities that wait for the answer to a question."""
    withheld = list({quantity for doubt in site.log.open_questions.values() for quantity in doubt.withholds})
    for entry in site.log.columns:
        if entry.status == "mapped" and entry.name.replace("rejects", "harvest") in withheld:
            entry.settle("ignored", Message("columns.in_doubt"))
    if not withheld:
        return site
    tables = {"hourly": site.hourly, "daily": site.daily, "fine": site.fine}
    changes = {
        name: it.drop(columns=withheld, errors="ignore") for name, it in tables.items() if it is not None
    }
    changes |= {"harvests": site.harvests[:0], "rejects": site.rejects[:0]} if "harvest" in withheld else {}
    probes = [name for name in site.sensors if quantity_and_probe(name)[0] not in withheld]
    spread = {name: read for name, read in site.spread.items() if name not in withheld}
    circuits = {name: days for name, days in site.circuits.items() if name not in withheld}
    return replace(site, **changes, sensors=site.sensors[probes], spread=spread, circuits=circuits)


def _picks(channels: list[Channel], chooser: Chooser) -> tuple[pd.DataFrame | None, pd.DataFrame | None]:
    found = chooser.amounts(channels)
    for channel in channels:
        channel.settle("ignored", chooser.spare.get(channel, Message("columns.in_doubt")))
    try:
        is_settled = found and not chooser.log.withholding("harvest")
        return harvests_of(found, chooser.config) if is_settled else (None, None)
    except Unsure as doubt:
        chooser.log.ask(doubt.question)
        return None, None


def _by_meter(sources: list[Source], timezone: str) -> pd.DataFrame:
    """The daily totals of those that are added up."""
    days: dict[str, pd.Series] = {}
    for source in (each for each in sources if each.added):
        amounts = pd.Series(source.values, source.seconds).dropna()
        totals = amounts if source.daily else whole_days(amounts, timezone)
        days[source.heading] = totals.combine_first(days.get(source.heading, totals))
    table = pd.DataFrame(days).sort_index()
    return table.set_axis(grids.dates_of(table.index.to_numpy(np.int64) // DAY_S))


def _dates_read(source: Source) -> pd.Series:
    assert source.read_on is not None
    return pd.Series(grids.dates_of(source.read_on // DAY_S), grids.dates_of(source.seconds // DAY_S))


def _columns(channels: list[Channel], chooser: Chooser) -> Iterator[list[Source]]:
    """The sources of each column, by the hour or the day: the glossary's in its order, and then the others."""
    by_quantity = grouped(channels, lambda channel: channel.meaning.quantity)
    sources: list[Source] = []
    for name, own in ((name, by_quantity[name]) for name in QUANTITIES if name in by_quantity):
        if QUANTITIES[name].role == "resource":
            sources += chooser.metered(own)
        else:
            own = chooser.without_raw_counts(own)
            for daily in (False, True):
                sources += chooser.measured([channel for channel in own if channel.daily == daily])
    mapped, order = grouped(sources, lambda source: (source.name, source.daily)), list(QUANTITIES)
    yield from (mapped[column] for column in sorted(mapped, key=lambda column: order.index(column[0])))
    others = [channel for channel in channels if channel.meaning.quantity is None or channel in chooser.spare]
    kept = grouped(others, lambda channel: (channel.label, channel.daily))
    used = {channel.label for channel in channels if channel.entry.status == "mapped"}
    known = {name for name, _ in mapped}
    for (label, daily), alike in kept.items():
        quantity = alike[0].meaning.quantity
        # As an input, a meter that repeats another would hand a model the answer.
        is_a_copy = label in used or alike[0].is_processed or quantity in TARGETS
        if is_a_copy and quantity in known:
            for channel in alike:
                channel.settle("ignored", chooser.spare[channel])
            continue
        by_name = meaning_of(alike[0].heading).quantity
        doubted = by_name is not None and (by_name, daily) not in mapped and not alike[0].meaning.is_mapped
        yield [chooser.kept(channel, doubted) for channel in alike]


def _combined(sources: list[Source], columns: list[np.ndarray]) -> np.ndarray:
    if any(source.added for source in sources):
        # A sum is unknown where a meter that has begun to report has a gap, unless a whole one stands in.
        known = ~np.isnan(columns)
        running = np.maximum.accumulate(known, axis=1)
        replaced = np.array([not source.added for source in sources])[:, None]
        total = np.where(running & ~replaced, columns, 0).sum(axis=0)
        total = np.where((running & ~replaced).any(axis=0), total, np.nan)
        return np.fmax.reduce([total, *np.where(replaced, columns, np.nan)])
    if grids.aggregation(sources[0].name) == "angle":
        return pd.DataFrame(columns).bfill().to_numpy()[0]
    return median(np.array(columns))
