"""Reading in two steps, for data that arrives a few rows at a time and is stored in between.

A batch keeps its readings as they were written, so that units, running totals and faults are judged once,
over the whole series, exactly as they would be in one file.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest.columns.names import Meaning, Rank, Source, meaning_of
from hortcast.ingest.columns.neighbours import as_configured
from hortcast.ingest.columns.table import Heading, Origin
from hortcast.ingest.reading import Reader
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.text.cells import holds_nothing
from hortcast.ingest.times.mending import usual_step
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, day_starts
from hortcast.quality.log import ReadingLog
from hortcast.site import Site

_VERSION = 2
_UNNAMED = "readings"


@dataclass(frozen=True)
class Column:
    """What identifies a stored series, and what its first file showed it to mean.

    Attributes:
        marks: Which end its times mark, where that does not follow from the site's settings.
        file: The name of the first file that it came in, if that was given.
    """

    name: str
    qualifiers: tuple[str, ...]
    unit_row: str
    quantity: str | None
    unit: str | None
    compartment: str
    cultivar: str
    sources: tuple[Source, ...]
    daily: bool
    on_change: bool
    tags: tuple[str, ...] = ()
    marks: Literal["start", "end"] | None = None
    early: bool = False
    file: str = ""

    @property
    def heading(self) -> Heading:
        """Its heading."""
        return Heading(self.name, self.qualifiers, self.unit_row, self.tags)

    @property
    def is_weather(self) -> bool:
        """Whether it is of the outside."""
        return self.quantity is not None and QUANTITIES[self.quantity].role == "outside"

    @property
    def is_per_pick(self) -> bool:
        """Whether its rows are picks, of which a date may have several."""
        return self.quantity == "harvest" and not meaning_of(self.heading).cumulative

    @property
    def text(self) -> str:
        """The form in which it is stored."""
        return json.dumps([_VERSION, asdict(self)], ensure_ascii=False)

    @staticmethod
    @lru_cache(maxsize=16384)
    def from_text(text: str) -> "Column":
        """The column that was stored."""
        _, stored = json.loads(text)
        fields = stored | {name: tuple(stored[name]) for name in ("qualifiers", "tags")}
        return Column(**fields | {"sources": tuple(Source(*each) for each in fields["sources"])})

    @staticmethod
    def from_version_1(text: str) -> "Column":
        """The column as the first release stored it, with a row's cultivar and plot among the qualifiers."""
        _, name, qualifiers, unit_row, quantity, unit, compartment, cultivar, plot, daily, on_change = (
            json.loads(text)
        )
        tags = tuple(each for each in (cultivar, plot) if each and each in qualifiers)
        own = tuple(each for each in qualifiers if each not in tags)
        sources = (Source("plot", "", plot),) if plot else ()
        return Column(
            name, own, unit_row, quantity, unit, compartment, cultivar, sources, daily, on_change, tags
        )

    def meaning(self, config: SiteConfig) -> Meaning:
        """What it means, under the site's present settings."""
        meaning = meaning_of(self.heading, harvest=self.quantity == "harvest")
        meaning = replace(
            meaning,
            quantity=self.quantity,
            rank=meaning.rank if meaning.quantity == self.quantity else Rank.BARE,
            unit=meaning.unit
            if meaning.unit and meaning.unit.text == self.unit
            else units.parse(self.unit or ""),
            compartment=self.compartment,
            cultivar=self.cultivar,
            sources=self.sources,
        )
        columns = config.for_file(Path(self.file or _UNNAMED)).columns if config.files else config.columns
        return as_configured(meaning, self.heading, columns)


@dataclass(frozen=True, eq=False)
class Batch:
    """Readings of one column. Batches of the same column join by time, a later value replacing an earlier.

    Attributes:
        seconds: Ascending whole seconds since 1970, as written: UTC, or for daily rows the local date's midnight.
        values: In the column's own unit; NaN only for a pick of unknown weight.
    """

    column: Column
    seconds: np.ndarray
    values: np.ndarray

    def at_midnight(self, timezone: str) -> "Batch":
        """Daily rows as readings at local midnight, for a writer that leaves out a time of 00:00."""
        return Batch(
            replace(self.column, daily=False), day_starts(self.seconds // DAY_S, timezone), self.values
        )


def read_batches(
    path: Path, config: SiteConfig, is_named: bool = False
) -> tuple[list[Batch], str, ReadingLog]:
    """The batches in a file, the time zone (the config's, or else the file's) and what was done on the way."""
    reader = Reader(config)
    all_series, timezone = reader.series([path])
    known = [
        (series, ~np.isnan(series.values) | (series.meaning.quantity == "harvest")) for series in all_series
    ]
    batches = [
        Batch(_column(series, is_named), series.seconds[rows], series.values[rows])
        for series, rows in known
        if rows.any()
    ]
    return batches, timezone, reader.log


def join_batches(batches: Iterable[Batch], timezone: str, config: SiteConfig) -> Site:
    """The site that the batches make, one for each column. Look in ``site.log.problems`` before forecasting."""
    reader, given = Reader(config), list(batches)
    paths = {batch.column.file: Path(batch.column.file or _UNNAMED) for batch in given}
    origins = {file: Origin(path, config.for_file(path)) for file, path in paths.items()}
    all_series = [_one_series(batch, origins[batch.column.file], config, reader.log) for batch in given]
    changes = [series.seconds for series in all_series if series.heard is not None]
    heard = np.unique(np.concatenate(changes)) if changes else None
    for series in all_series:
        series.heard = None if series.heard is None else heard
        series.entry.settle("ignored", series.meaning.ignored or Message("columns.empty"))
    return reader.site(
        [series for series in all_series if not (series.meaning.ignored or holds_nothing(series.values))],
        timezone,
    )


def _column(series: Series, is_named: bool) -> Column:
    heading, meaning = series.heading, series.meaning
    return Column(
        heading.name,
        heading.qualifiers,
        heading.unit,
        meaning.quantity,
        meaning.unit.text if meaning.unit else None,
        meaning.compartment,
        meaning.cultivar,
        meaning.sources,
        series.daily,
        series.heard is not None,
        heading.tags,
        None if series.marks == series.origin.settings.time_marks else series.marks,
        series.early,
        series.origin.path.name if is_named else "",
    )


def _one_series(batch: Batch, origin: Origin, config: SiteConfig, log: ReadingLog) -> Series:
    column, meaning = batch.column, batch.column.meaning(config)
    values = np.where(np.isin(batch.values, origin.settings.missing), np.nan, batch.values)
    return Series(
        origin,
        column.heading,
        meaning,
        log.column(origin, column.heading.label),
        batch.seconds,
        values,
        column.daily,
        usual_step(batch.seconds),
        heard=batch.seconds if column.on_change else None,
        early=column.early,
        marks=None if meaning.quantity == "harvest" else column.marks or origin.settings.time_marks,
    )
