"""Putting a table's rows in time: which are usable, and at what UTC time or local date."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.ingest.columns.table import Table
from hortcast.ingest.text.cells import blank, carried_down, distinct
from hortcast.ingest.text.words import concepts
from hortcast.ingest.times import mending, zones
from hortcast.ingest.times.clock import Stamps
from hortcast.ingest.times.date_order import DAY_FIRST
from hortcast.messages import File, Message
from hortcast.quality.grids import DAY_S, HOUR_S
from hortcast.quality.log import Flag, ReadingLog

_UNREADABLE_SHARE = 0.02


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows of a table, in time order.

    Attributes:
        seconds: UTC seconds or, if ``daily``, the local date's midnight on the wall clock.
        wall: The times as the file's clock shows them.
        step: The usual seconds between rows.
    """

    positions: np.ndarray | slice
    seconds: np.ndarray
    wall: np.ndarray
    daily: bool
    step: float | None


def dated_rows(table: Table, stamps: Stamps, labels: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the rows that have a time, and every row's wall-clock time.

    ``labels`` are columns such as the cultivar: a labelled row with no date has the date above it.
    """
    wall = stamps.wall
    if not np.isnan(wall).any():
        return np.arange(len(wall)), wall
    column = table.anchor if table.anchor in stamps.columns else stamps.columns[0]
    if labels and not stamps.timed:
        labelled = np.any([~blank(table.cells[label]) for label in labels], axis=0)
        wall = carried_down(wall, blank(table.cells[column]) & labelled)
    undated = np.flatnonzero(np.isnan(wall))
    written = [distinct(table.cells[each].take(undated)) for each in stamps.columns]
    cells = [" ".join(texts[rows[row]] for texts, rows in written).strip() for row in range(len(undated))]
    mistyped = list(filter(_is_meant_for_a_date, cells))
    if len(undated) == len(wall) or len(mistyped) > (_UNREADABLE_SHARE * len(wall) if stamps.timed else 0):
        file, label, wrong = table.origin.file, table.headings[column].label, mistyped or cells
        raise InputError(
            Message("times.not_a_date", DAY_FIRST, file=file, column=label, cell=wrong[0], count=len(wrong))
        )
    filled = np.any([~blank(cells.take(undated)) for cells in table.cells], axis=0)
    table.dropped[Message("times.unreadable")] = int(np.count_nonzero(filled))
    return np.flatnonzero(~np.isnan(wall)), wall


def in_time(
    table: Table,
    stamps: Stamps,
    positions: np.ndarray,
    wall: np.ndarray,
    zone: str | None,
    daily: bool,
    log: ReadingLog,
) -> Rows:
    """One series' rows in order. ``zone`` is the clock of those that carry no offset."""
    positions = mending.oldest_first(positions, wall)
    wall = wall[positions].astype(np.int64)
    if daily:
        wall = _with_years_mended(wall, table, log)
        seconds = (wall // DAY_S * DAY_S).astype(float)
    else:
        snapped = mending.snapped(wall)
        log.flag("time", Message("times.snapped"), np.count_nonzero(snapped != wall))
        wall = snapped
        seconds = (
            np.full(len(wall), np.nan) if table.origin.settings.timezone else wall - stamps.offset[positions]
        )
        if (naive := np.isnan(seconds)).any() and zone:
            seconds[naive] = zones.to_utc(wall[naive], zone)
    stray = mending.strays(wall)
    table.dropped[Message("times.stray")] += int(np.count_nonzero(stray))
    table.dropped[Message("times.skipped_hour")] += int(np.count_nonzero(np.isnan(seconds) & ~stray))
    kept = np.flatnonzero(~np.isnan(seconds) & ~stray)
    kept = kept[np.argsort(seconds[kept], kind="stable")]
    whole = len(kept) == len(stamps.wall) and bool((np.diff(positions[kept]) == 1).all())
    times = seconds[kept].astype(np.int64)
    return Rows(
        slice(None) if whole else positions[kept], times, wall[kept], daily, mending.usual_step(times)
    )


def is_daily(stamps: Stamps, wall: np.ndarray) -> bool:
    """Whether the rows are days: they have dates alone, or come no more than once a day."""
    if not stamps.timed:
        return True
    steps = np.diff(np.unique(wall[:2000]))
    if len(steps) and not (wall % DAY_S).any():
        return True
    return len(steps) >= 2 and bool(np.quantile(steps, 0.1) >= 20 * HOUR_S)


def _is_meant_for_a_date(cell: str) -> bool:
    is_remark = len(re.findall(r"[^\W\d]{2,}", cell)) > 1 or re.fullmatch(r"\d+ \w*(rows?|records?)\W*", cell)
    return bool(re.match(r"\W*\d", cell)) and not is_remark and not concepts(cell) & {"total", "mean"}


def _with_years_mended(wall: np.ndarray, table: Table, log: ReadingLog) -> np.ndarray:
    days = wall // DAY_S
    mended = mending.with_years_mended(days)
    for typed, meant in sorted(set(zip(days[days != mended], mended[days != mended], strict=True))):
        cause = Message(
            "times.year_mended", typed=pd.Timestamp(typed, unit="D"), file=File(table.origin.path.name)
        )
        flag = Flag("time", cause, date=pd.Timestamp(meant, unit="D"))
        if flag not in log.flags:
            log.flags.append(flag)
    return wall + (mended - days) * DAY_S
