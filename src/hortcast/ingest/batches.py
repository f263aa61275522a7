"""Reading in two steps, for data that arrives a few rows at a time and is stored in between.

A batch keeps its readings as they were written, so that units, running totals and faults are judged once,
over the whole series, exactly as they would be in one file.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.ingest.columns.names import Rank, meaning_of
from hortcast.ingest.columns.neighbours import as_configured
from hortcast.ingest.columns.table import Heading, Origin
from hortcast.ingest.reading import series_in, site_of
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.times.mending import usual_step
from hortcast.quality.grids import DAY, day_starts
from hortcast.quality.log import ReadingLog
from hortcast.site import Site

_VERSION = 1


@dataclass(frozen=True, eq=False)
class Batch:
    """Readings of one series. Batches with the same ``series`` join by time, a later value replacing an earlier.

    Attributes:
        series: Text that identifies the column and what it means, fit to store.
        seconds: Ascending whole seconds since 1970: UTC, or for daily rows the local date's midnight.
        values: In the column's own unit, and never NaN.
    """

    series: str
    seconds: np.ndarray
    values: np.ndarray

    @property
    def daily(self) -> bool:
        """Whether its readings are of whole days, or picks."""
        return json.loads(self.series)[-2]

    def at_midnight(self, timezone: str) -> "Batch":
        """Daily rows as readings at local midnight, for a writer that leaves out a time of 00:00."""
        *column, _, on_change = json.loads(self.series)
        series = json.dumps([*column, False, on_change], ensure_ascii=False)
        return Batch(series, day_starts(self.seconds // DAY, timezone), self.values)


def read_batches(path: Path, config: SiteConfig) -> tuple[list[Batch], str, ReadingLog]:
    """The batches in a file, the time zone (the config's, or else the file's) and what was done on the way."""
    log = ReadingLog()
    all_series, timezone = series_in([path], config, log)
    known = [(series, ~np.isnan(series.values)) for series in all_series]
    batches = [
        Batch(_series(series), series.seconds[rows], series.values[rows])
        for series, rows in known
        if rows.any()
    ]
    return batches, timezone, log


def join_batches(batches: Iterable[Batch], timezone: str, config: SiteConfig) -> Site:
    """The site that the batches make, one for each series. Look in ``site.log.problems`` before forecasting."""
    origin = Origin(Path("readings"), config.for_file(Path("readings")))
    all_series = [_one_series(batch, origin) for batch in batches]
    changes = [series.seconds for series in all_series if series.heard is not None]
    heard = np.unique(np.concatenate(changes)) if changes else None
    all_series = [series if series.heard is None else replace(series, heard=heard) for series in all_series]
    return site_of(
        [series for series in all_series if not series.meaning.ignored], timezone, config, ReadingLog()
    )


def _series(series: Series) -> str:
    heading, meaning = series.heading, series.meaning
    column = [heading.name, heading.qualifiers, heading.unit]
    what = [
        meaning.quantity,
        meaning.unit and meaning.unit.text,
        meaning.compartment,
        meaning.cultivar,
        meaning.replicate,
    ]
    return json.dumps([_VERSION, *column, *what, series.daily, series.heard is not None], ensure_ascii=False)


def _one_series(batch: Batch, origin: Origin) -> Series:
    version, *fields = json.loads(batch.series)
    if version != _VERSION:
        raise InputError(
            f"The stored readings are of version {version}, and this hortcast reads {_VERSION}. Upgrade it."
        )
    name, qualifiers, unit_row, quantity, unit, compartment, cultivar, replicate, daily, on_change = fields
    heading = Heading(name, tuple(qualifiers), unit_row)
    meaning = meaning_of(heading, harvest=quantity == "harvest")
    meaning = replace(
        meaning,
        quantity=quantity,
        rank=meaning.rank if meaning.quantity == quantity else Rank.BARE,
        unit=meaning.unit if meaning.unit and meaning.unit.text == unit else units.parse(unit or ""),
        compartment=compartment,
        cultivar=cultivar,
        replicate=replicate,
    )
    meaning = as_configured(meaning, heading, origin.settings.columns)
    heard = batch.seconds if on_change else None
    return Series(
        origin, heading, meaning, batch.seconds, batch.values, daily, usual_step(batch.seconds), heard
    )
