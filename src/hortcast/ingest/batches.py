"""Reading in two steps, for data that arrives a few rows at a time and is stored in between.

A batch keeps its readings as they were written, so that units, running totals and faults are judged once,
over the whole series, exactly as they would be in one file.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.ingest.columns.names import Rank, Source, meaning_of
from hortcast.ingest.columns.neighbours import as_configured
from hortcast.ingest.columns.table import Heading, Origin
from hortcast.ingest.reading import Reader
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.times.mending import usual_step
from hortcast.quality.grids import DAY, day_starts
from hortcast.quality.log import ReadingLog
from hortcast.site import Site

_VERSION = 2


@dataclass(frozen=True)
class Column:
    """What identifies a stored series, and what its first file showed it to mean."""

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

    @property
    def text(self) -> str:
        """The form in which it is stored."""
        return json.dumps([_VERSION, asdict(self)], ensure_ascii=False)

    @classmethod
    def from_text(cls, text: str) -> Self:
        """The column that was stored, by this hortcast or an earlier one."""
        version, *stored = json.loads(text)
        if version == 1:
            name, qualifiers, *middle, plot, daily, on_change = stored
            # Version 1 kept a row's cultivar and plot among the qualifiers, and had its times moved already.
            tags = tuple(each for each in (middle[-1], plot) if each and each in qualifiers)
            qualifiers = tuple(each for each in qualifiers if each not in tags)
            sources = (Source("plot", "", plot),) if plot else ()
            return cls(name, qualifiers, *middle, sources, daily, on_change, tags)  # type: ignore[call-arg]
        if version != _VERSION:
            raise InputError(
                f"The stored readings are of version {version}, and this hortcast reads {_VERSION}. Upgrade it."
            )
        fields = stored[0] | {name: tuple(stored[0][name]) for name in ("qualifiers", "tags")}
        return cls(**fields | {"sources": tuple(Source(*each) for each in fields["sources"])})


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
            replace(self.column, daily=False), day_starts(self.seconds // DAY, timezone), self.values
        )


def read_batches(path: Path, config: SiteConfig) -> tuple[list[Batch], str, ReadingLog]:
    """The batches in a file, the time zone (the config's, or else the file's) and what was done on the way."""
    reader = Reader(config)
    all_series, timezone = reader.series([path])
    known = [
        (series, ~np.isnan(series.values) | (series.meaning.quantity == "harvest")) for series in all_series
    ]
    batches = [
        Batch(_column(series), series.seconds[rows], series.values[rows])
        for series, rows in known
        if rows.any()
    ]
    return batches, timezone, reader.log


def join_batches(batches: Iterable[Batch], timezone: str, config: SiteConfig) -> Site:
    """The site that the batches make, one for each column. Look in ``site.log.problems`` before forecasting."""
    origin, reader = Origin(Path("readings"), config.for_file(Path("readings"))), Reader(config)
    all_series = [_one_series(batch, origin, reader.log) for batch in batches]
    changes = [series.seconds for series in all_series if series.heard is not None]
    heard = np.unique(np.concatenate(changes)) if changes else None
    for series in all_series:
        series.heard = None if series.heard is None else heard
        series.entry.settle("ignored", series.meaning.ignored)
    return reader.site([series for series in all_series if not series.meaning.ignored], timezone)


def _column(series: Series) -> Column:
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
        series.marks,
    )


def _one_series(batch: Batch, origin: Origin, log: ReadingLog) -> Series:
    column = batch.column
    heading = Heading(column.name, column.qualifiers, column.unit_row, column.tags)
    meaning = meaning_of(heading, harvest=column.quantity == "harvest")
    meaning = replace(
        meaning,
        quantity=column.quantity,
        rank=meaning.rank if meaning.quantity == column.quantity else Rank.BARE,
        unit=meaning.unit
        if meaning.unit and meaning.unit.text == column.unit
        else units.parse(column.unit or ""),
        compartment=column.compartment,
        cultivar=column.cultivar,
        sources=column.sources,
    )
    meaning = as_configured(meaning, heading, origin.settings.columns)
    entry, step = log.column(origin, heading.label), usual_step(batch.seconds)
    heard = batch.seconds if column.on_change else None
    return Series(
        origin,
        heading,
        meaning,
        entry,
        batch.seconds,
        batch.values,
        column.daily,
        step,
        heard,
        marks=column.marks,
    )
