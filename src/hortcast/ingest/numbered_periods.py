"""Tables whose rows are numbered through each day from 1, as power exchanges publish them."""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.ingest.columns.table import Origin, Table
from hortcast.ingest.files.finding import find_exports
from hortcast.ingest.files.formats import load
from hortcast.ingest.text.cells import blank, carried_down
from hortcast.ingest.text.written_dates import moment
from hortcast.ingest.times.date_order import read_dates
from hortcast.ingest.times.parts import sample
from hortcast.periods import DAY, midnights
from hortcast.quality.grids import HOUR_S, seconds_of
from hortcast.quality.log import ReadingLog

_NUMBERS = re.compile(
    r"(?i)\b(hours?|hr|he|uur|stunde|heure|hora|ora|period[eo]?|quarter)(_?(utc|gmt|[ce]es?t))?\b"
)


def raw_tables(
    path: Path, config: SiteConfig, rewrite: Callable[[str, Origin], str] | None = None
) -> list[Table]:
    """A file's tables as they stand, or as its text does after a ``rewrite``."""
    log = ReadingLog()
    exports = find_exports([path], config, log)
    return [table for export in exports for table in load(export, config, log, rewrite)]


def counting_columns(table: Table) -> list[int]:
    """The columns whose headings say that they may number the periods."""
    named = [at for at, heading in enumerate(table.headings) if _NUMBERS.search(heading.label)]
    return [at for at in named if at != table.anchor]


def numbered_periods(table: Table, zone: str, order: str = "") -> np.ndarray | None:
    """Each row's start in UTC seconds; None unless the table has bare dates, and numbers that reach a day's end.

    They count from midnight in the ``zone``, so a day on which the clocks change has 23 or 25 hours.
    """
    counting = counting_columns(table)
    stamps = [moment(cell) for cell in sample(table.cells[table.anchor])]
    if not counting or not any(stamps) or any(stamp and stamp.seconds for stamp in stamps):
        return None
    numbers, is_blank = table.numbers(counting[0]).values, blank(table.cells[table.anchor])
    rows = numbers % 1 == 0
    if not rows.any() or numbers[rows].min() < 1:
        return None
    days = carried_down(read_dates(table, table.anchor, None, order).days, is_blank)
    if np.isnan(days[rows]).any():
        return None
    dates = pd.to_datetime(days, unit="D")
    start, end = (seconds_of(midnights(each, zone)) for each in (dates, dates + DAY))
    for step in (HOUR_S, HOUR_S / 2, HOUR_S / 4):
        ends = np.where(rows, start + numbers * step, np.nan)
        if not (ends > end).any() and (ends == end).any():
            return ends - step
    return None
