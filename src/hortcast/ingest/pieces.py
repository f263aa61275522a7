"""Reading in two steps, for data that arrives a few rows at a time and is stored in between.

A piece keeps its readings as they were written, so that units, running totals and faults are judged once,
over the whole series, exactly as they would be in one file.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.ingest import units
from hortcast.ingest.context import as_configured
from hortcast.ingest.names import Rank, meaning_of
from hortcast.ingest.stages import site_of, traces_in
from hortcast.ingest.table import Heading, Origin
from hortcast.ingest.timeline import usual_step
from hortcast.ingest.trace import Trace
from hortcast.quality.grids import DAY, day_starts
from hortcast.quality.log import ReadingLog
from hortcast.site import Site

_VERSION = 1


@dataclass(frozen=True, eq=False)
class Piece:
    """Readings of one series. Pieces with the same ``series`` join by time, a later value replacing an earlier.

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

    def at_midnight(self, timezone: str) -> "Piece":
        """Daily rows as readings at local midnight, for a writer that leaves out a time of 00:00."""
        *column, _, on_change = json.loads(self.series)
        series = json.dumps([*column, False, on_change], ensure_ascii=False)
        return Piece(series, day_starts(self.seconds // DAY, timezone), self.values)


def read_pieces(path: Path, config: SiteConfig) -> tuple[list[Piece], str, ReadingLog]:
    """The pieces in a file, the time zone (the config's, or else the file's) and what was done on the way."""
    log = ReadingLog()
    traces, timezone = traces_in([path], config, log)
    known = [(trace, ~np.isnan(trace.values)) for trace in traces]
    pieces = [
        Piece(_series(trace), trace.seconds[rows], trace.values[rows]) for trace, rows in known if rows.any()
    ]
    return pieces, timezone, log


def join_pieces(pieces: Iterable[Piece], timezone: str, config: SiteConfig) -> Site:
    """The site that the pieces make, one for each series. Look in ``site.log.problems`` before forecasting."""
    origin = Origin(Path("readings"), config.for_file(Path("readings")))
    traces = [_trace(piece, origin) for piece in pieces]
    changes = [trace.seconds for trace in traces if trace.heard is not None]
    heard = np.unique(np.concatenate(changes)) if changes else None
    traces = [trace if trace.heard is None else replace(trace, heard=heard) for trace in traces]
    return site_of([trace for trace in traces if not trace.meaning.ignored], timezone, config, ReadingLog())


def _series(trace: Trace) -> str:
    heading, meaning = trace.heading, trace.meaning
    column = [heading.name, heading.qualifiers, heading.unit]
    what = [
        meaning.quantity,
        meaning.unit and meaning.unit.text,
        meaning.compartment,
        meaning.cultivar,
        meaning.replicate,
    ]
    return json.dumps([_VERSION, *column, *what, trace.daily, trace.heard is not None], ensure_ascii=False)


def _trace(piece: Piece, origin: Origin) -> Trace:
    version, *fields = json.loads(piece.series)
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
    heard = piece.seconds if on_change else None
    return Trace(
        origin, heading, meaning, piece.seconds, piece.values, daily, usual_step(piece.seconds), heard
    )
