"""Series as they are stored, for data that arrives a few rows at a time.

A batch keeps its readings as they were written, so that units, running totals and faults are judged once,
over the whole series, exactly as they would be in one file.
"""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

import numpy as np

from hortcast.config import SiteConfig
from hortcast.ingest.columns.names import Meaning, Rank, Source, meaning_of
from hortcast.ingest.columns.neighbours import as_configured
from hortcast.ingest.columns.table import Heading, Origin
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.text.cells import holds_nothing
from hortcast.ingest.times.mending import usual_step
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, day_starts
from hortcast.quality.log import ReadingLog
from hortcast.quality.screening import error_codes

_VERSION = 3


@dataclass(frozen=True)
class Column:
    """What identifies a stored series, and what its first file showed it to mean without the site's settings.

    Attributes:
        marks: Which end its times mark, where that does not follow from the site's settings.
        file, sheet, arrival: Those of the export that it began with, which its later ones continue. The file has a
            name only if one was given.
        is_vouched_for: Whether that export is known to be of this house.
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
    sheet: str = ""
    arrival: int = 0
    is_vouched_for: bool = False

    @property
    def heading(self) -> Heading:
        """Its heading."""
        return Heading(self.name, self.qualifiers, self.unit_row, self.tags)

    @property
    def export(self) -> tuple[str, str, int]:
        """The same for all the series that came together."""
        return self.file, self.sheet, self.arrival

    @property
    def path(self) -> Path:
        """The name by which messages and the site file call its export."""
        return Path(self.file or f"readings {self.arrival or ''}".strip())

    @property
    def place(self) -> str:
        """Its export's path and sheet, as the account of a reading has them."""
        return f"{self.path}:{self.sheet}" if self.sheet else str(self.path)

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

    @cached_property
    def as_written(self) -> Meaning:
        """What it means if the site's settings say nothing of it."""
        meaning = meaning_of(self.heading, harvest=self.quantity == "harvest")
        is_own_unit = meaning.unit and meaning.unit.text == self.unit
        return replace(
            meaning,
            quantity=self.quantity,
            rank=meaning.rank if meaning.quantity == self.quantity else Rank.BARE,
            unit=meaning.unit if is_own_unit else units.parse(self.unit or ""),
            compartment=self.compartment,
            cultivar=self.cultivar,
            sources=self.sources,
        )

    def meaning(self, config: SiteConfig) -> Meaning:
        """What it means, under the site's present settings."""
        columns = config.for_file(self.path, self.sheet).columns if config.files else config.columns
        return as_configured(self.as_written, self.heading, columns)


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


def batches_of(all_series: list[Series], unnamed: Path | None = None) -> list[Batch]:
    """Series as batches. The file ``unnamed`` came without a name of its own."""
    batches = []
    for series in all_series:
        is_pick = series.meaning.quantity == "harvest"
        if (rows := np.isfinite(series.values) | (is_pick & np.isnan(series.values))).any():
            batches.append(Batch(_column(series, unnamed), series.seconds[rows], series.values[rows]))
    return batches


def series_from(batches: Iterable[Batch], config: SiteConfig, log: ReadingLog) -> list[Series]:
    """Batches as series, one for each column, with the meaning that the settings give them."""
    origins: dict[tuple[str, str, int], Origin] = {}
    all_series = []
    for batch in batches:
        origin = origins.get(batch.column.export) or _origin(batch.column, config)
        all_series.append(_one_series(batch, origins.setdefault(batch.column.export, origin), config, log))
    changes = [series.seconds for series in all_series if series.heard is not None]
    heard = np.unique(np.concatenate(changes)) if changes else None
    for series in all_series:
        series.heard = None if series.heard is None else heard
        series.entry.settle("ignored", series.meaning.ignored or Message("columns.empty"))
    return [series for series in all_series if not (series.meaning.ignored or holds_nothing(series.values))]


def _column(series: Series, unnamed: Path | None) -> Column:
    heading, meaning, origin = series.heading, series.as_written or series.meaning, series.origin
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
        None if series.marks == origin.settings.time_marks else series.marks,
        series.early,
        "" if origin.path == unnamed else origin.path.name,
        origin.sheet,
        origin.arrival,
        origin.is_vouched_for,
    )


def _origin(column: Column, config: SiteConfig) -> Origin:
    settings = config.for_file(column.path, column.sheet)
    return Origin(column.path, settings, column.sheet, column.arrival, column.is_vouched_for)


def _one_series(batch: Batch, origin: Origin, config: SiteConfig, log: ReadingLog) -> Series:
    column, meaning = batch.column, batch.column.meaning(config)
    # What earlier releases stored cannot be read again, and may hold such codes.
    is_missing = np.isin(batch.values, origin.settings.missing) | error_codes(batch.values)
    return Series(
        origin,
        column.heading,
        meaning,
        log.column(origin, column.heading.label),
        batch.seconds,
        np.where(is_missing, np.nan, batch.values),
        column.daily,
        usual_step(batch.seconds),
        heard=batch.seconds if column.on_change else None,
        early=column.early,
        marks=None if meaning.quantity == "harvest" else column.marks or origin.settings.time_marks,
        as_written=column.as_written,
    )
