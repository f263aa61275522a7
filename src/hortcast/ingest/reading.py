"""The two steps of reading: from files to series, and from series to a checked site."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from hortcast.config import ColumnSettings, SiteConfig
from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES, quantity_and_probe
from hortcast.ingest import limits
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.columns.table import Heading, NoTable, Origin, Table
from hortcast.ingest.files.finding import find_exports
from hortcast.ingest.files.formats import frame_table, load, pass_over
from hortcast.ingest.quantities.assembly import assemble, without_withheld
from hortcast.ingest.quantities.believable import ask_if_unbelievable
from hortcast.ingest.quantities.cross_checks import cross_check
from hortcast.ingest.quantities.unnamed import ask_about_unnamed
from hortcast.ingest.series.batches import Batch, series_from
from hortcast.ingest.series.compartment import in_compartment
from hortcast.ingest.series.groups import mapped_as_one
from hortcast.ingest.series.joining import channels_of
from hortcast.ingest.series.overlaps import of_one_house
from hortcast.ingest.series.own_export import kept_apart, read_back
from hortcast.ingest.series.series import Series
from hortcast.ingest.series.splitting import own_zone, series_of
from hortcast.ingest.times.across import with_times_down
from hortcast.ingest.times.clock import Stamps, read_stamps, side_by_side
from hortcast.ingest.times.date_order import AmbiguousDates
from hortcast.ingest.times.zones import A_ZONE
from hortcast.messages import File, Message
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question
from hortcast.site import Site


class Frame(NamedTuple):
    """A DataFrame to read like a file. If it is ``in_glossary_names``, no other name is interpreted."""

    name: str
    frame: pd.DataFrame
    in_glossary_names: bool = False


@dataclass
class Reader:
    """One reading. ``headings`` gathers those of each table, and of the series that were made of it.

    ``carried`` are the settings that came in an export of hortcast's own. Those of ``config`` go before them.
    """

    config: SiteConfig
    log: ReadingLog = field(default_factory=ReadingLog)
    headings: dict[Origin, list[Heading]] = field(default_factory=dict)
    carried: SiteConfig = field(default_factory=SiteConfig)

    def series(self, paths: list[Path], frames: Sequence[Frame] = ()) -> tuple[list[Series], str]:
        """The series in files, folders and frames, and the site's time zone."""
        all_series: list[Series] = []
        zones, values, exported = [], 0, []
        for table, stamps in self._stamped(paths, frames):
            values += len(table.cells) * len(stamps.wall)
            limits.check(table.origin.file, "values", values, limits.MAX_VALUES)
            headings = self.headings.setdefault(table.origin, [])
            if own := read_back(table, stamps):
                batches, self.carried = own
                exported.append((table.origin, batches))
                headings += [batch.column.heading for batch in batches]
                zones.append(self.carried.timezone)
            else:
                all_series += series_of(table, stamps, self.config.timezone, headings, self.log)
                zones.append(own_zone(table, stamps))
        all_series += series_from(
            kept_apart(exported, len(zones) > 1), self.config.over(self.carried), self.log
        )
        files = [File(entry.file) for entry in self.log.files[:3]]
        if not all_series:
            texts = [each.detail for each in self.log.columns if each.detail_code == "columns.text"]
            raise InputError(Message("reading.no_numbers", files=files, texts=texts[:1]))
        if fault := mapped_as_one(all_series):
            raise InputError(fault)
        return all_series, self.config.timezone or self._zone_from_data(zones, files)

    def site(self, all_series: list[Series], timezone: str) -> Site:
        """The site that series make, with what is in doubt withheld, and the questions in its log."""
        config = self.config.over(self.carried)
        own = in_compartment(all_series, config.compartment, self.log)
        channels = channels_of(of_one_house(own, self.log))
        site = assemble(channels, timezone, config, self.log)
        cross_check(site)
        ask_if_unbelievable(site, channels)
        ask_about_unnamed(channels, self.config, self.log)
        site = without_withheld(site)
        has_others = len(site.harvests) or site.daily.columns.isin(["heat", "electricity"]).any()
        if not has_others:
            self.log.problems += self.log.withholding("climate")
        return site

    def _stamped(self, paths: list[Path], frames: Sequence[Frame]) -> Iterator[tuple[Table, Stamps]]:
        """Each table with its times. One whose dates are ambiguous waits for a file like it to settle them."""
        exports = find_exports(paths, self.config, self.log) if paths or not frames else []
        loaders = [(partial(load, export, self.config, self.log), export.named) for export in exports]
        loaders += [(partial(self._tables_of, frame), True) for frame in frames]
        orders: list[tuple[set[str], str]] = []
        waiting: list[Table] = []
        passed_over: list[NoTable] = []
        for tables, is_named in loaders:
            refused, taken = [], len(orders) + len(waiting)
            try:
                for table in chain.from_iterable(map(side_by_side, map(with_times_down, tables()))):
                    try:
                        stamps = read_stamps(table)
                    except AmbiguousDates:
                        waiting.append(table)
                    except NoTable as error:
                        refused.append(error)
                    else:
                        orders.append(({heading.label for heading in table.headings}, stamps.order))
                        yield table, stamps
            except NoTable as error:
                refused.append(error)
            if refused and is_named and taken == len(orders) + len(waiting):
                raise refused[0]
            passed_over += refused
        if not orders and not waiting:
            raise (passed_over[0] if passed_over else InputError(Message("reading.all_ignored")))
        for reason in passed_over:
            pass_over(reason, self.log)
        for table in waiting:
            labels = {heading.label for heading in table.headings}
            found = {
                order for known, order in orders if order and len(known & labels) > max(1, len(labels) / 2)
            }
            yield table, read_stamps(table, found.pop() if len(found) == 1 else "")

    def _tables_of(self, frame: Frame) -> list[Table]:
        origin = Origin(Path(frame.name), self.config.for_file(Path(frame.name)))
        table = frame_table(frame.frame, origin)
        for heading in table.headings if frame.in_glossary_names else ():
            in_glossary = quantity_and_probe(heading.label)[0] in (*QUANTITIES, "cultivar")
            is_known = in_glossary or setting_of(heading, origin.settings.columns)
            if not is_known and heading is not table.headings[table.anchor]:
                table.known[heading.label] = ColumnSettings(quantity="keep")
        return [table]

    def _zone_from_data(self, zones: list[str | None], files: list[File]) -> str:
        """The site's zone where the user gives none: a region that a file names, or else a file's offset."""
        stated = sorted(
            filter(None, zones), key=lambda zone: (zone.startswith(("UTC", "Etc/")), zone == "UTC")
        )
        if not stated:
            lack = Message("times.exports_name_no_zone", files=files)
            raise InputError(Message("times.no_zone", A_ZONE, lack=lack))
        if stated[0].startswith(("UTC", "Etc/")):
            self.log.ask(Question(Message("times.own_clock", A_ZONE, zone=stated[0])))
        return stated[0]


def join_batches(batches: Iterable[Batch], timezone: str, config: SiteConfig) -> Site:
    """The site that stored batches make. Look in ``site.log.problems`` before forecasting."""
    reader = Reader(config)
    all_series = series_from(batches, config, reader.log)
    if fault := mapped_as_one(all_series):  # they may have come one at a time
        reader.log.problems.append(fault)
    return reader.site(all_series, timezone)
