"""Faults of whole rows: repeated times, times that cannot exist, and the zeros of a dead logger."""

import numpy as np
import pandas as pd

from hortcast.config import offset_zone
from hortcast.errors import InputError
from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.ingest.columns.table import Table, quoted
from hortcast.ingest.series.identity import Group
from hortcast.ingest.series.series import Series
from hortcast.ingest.text.cells import Numbers
from hortcast.ingest.times import zones
from hortcast.ingest.times.rows import Rows
from hortcast.quality.grids import DAY, FINE, binned
from hortcast.quality.log import ReadingLog


def merge_repeats(table: Table, all_series: list[Series], log: ReadingLog) -> None:
    """Average the rows that share a time, unless they show that the times are incomplete."""
    plans: dict[int, tuple[np.ndarray, np.ndarray, np.ndarray] | None] = {}
    for series in all_series:
        seconds = series.seconds
        if id(seconds) not in plans:
            repeats = np.count_nonzero(np.diff(seconds) == 0)
            plans[id(seconds)] = (seconds, *np.unique(seconds, return_inverse=True)) if repeats else None
            log.flag("time", "repeated time, merged", repeats)
        if plan := plans[id(seconds)]:
            _refuse_lost_times(table, series)
            series.seconds, series.values = plan[1], binned("", plan[2], series.values, len(plan[1]))


def _refuse_lost_times(table: Table, series: Series) -> None:
    quantity = QUANTITIES.get(series.meaning.quantity or "")
    conflicts = np.count_nonzero((np.diff(series.seconds) == 0) & (np.abs(np.diff(series.values)) > 1e-9))
    # Seconds that were dropped from quick readings do no harm, since those are averaged anyway.
    quick = not series.daily and (series.step or 0) < FINE
    if quantity is None or quick or conflicts < max(3, 0.2 * len(series.seconds)):
        return
    if series.daily:
        cause = "the rows have dates but no times of day, and there are several to a date"
        remedy = "Export it again with the times; a spreadsheet may have dropped them when it saved the file."
    else:
        cause = "many rows share a time but differ in their values"
        remedy = (
            "The times may have lost their minutes, or their AM and PM. Export it again with a 24-hour clock."
        )
    raise InputError(f"{table.origin}: {cause} (in {series.heading.label!r}). {remedy}")


def report_skipped_hour(
    table: Table,
    groups: list[tuple[Group, Rows]],
    columns: dict[int, Numbers],
    wall: np.ndarray,
    zone: str | None,
    log: ReadingLog,
) -> None:
    """Count readings in the hour that the clocks skip: a logger that writes them ignores summer time."""
    short = [
        np.setdiff1d(group.rows, np.arange(len(wall))[rows.positions])
        for group, rows in groups
        if len(rows.seconds) < len(group.rows)
    ]
    if not short or zone is None or not columns:
        return
    dropped = np.concatenate(short)
    dropped = dropped[np.isnan(zones.to_utc(wall[dropped].astype(np.int64), zone))]
    filled = np.any([~np.isnan(read.values[dropped]) for read in columns.values()], axis=0)
    log.flag("time", "in the hour that the clocks skip, dropped", np.count_nonzero(filled))
    if len(dropped) and np.mean([~np.isnan(read.values[dropped]) for read in columns.values()]) > 0.5:
        before = int(wall[dropped[0]]) - DAY
        winter = offset_zone(before - int(zones.to_utc(np.array([before]), zone)[0]))
        log.ask(
            f"{table.origin} has readings at {pd.Timestamp(before + DAY, unit='s'):%Y-%m-%d %H:%M}, a time that {zone} "
            f"skips. If its clock ignores summer time: {table.origin.setting(f'timezone = {quoted(winter)}')}"
        )


def blank_dead_rows(all_series: list[Series], log: ReadingLog) -> None:
    """A logger that has lost its sensors writes zeros. Air with no water or CO₂ in it gives that away."""
    tables: dict[int, list[Series]] = {}
    for series in all_series:
        tables.setdefault(id(series.seconds), []).append(series)
    for together in tables.values():
        telling = [
            series
            for series in together
            if series.meaning.quantity in (*CLIMATE[1:], "relative_humidity_out")
        ]
        rows = np.flatnonzero(np.any([series.values == 0 for series in telling], axis=0))
        if not len(rows):
            continue
        all_zero = ~np.any([np.nan_to_num(series.values[rows]) for series in together], axis=0)
        log.flag("time", "row of zeros from a dead logger, dropped", np.count_nonzero(all_zero))
        for series in together:
            dead = all_zero | (_sensor_reads_zero(series, telling, rows) & (series.values[rows] == 0))
            if dead.any():
                log.flag(
                    series.meaning.quantity or "",
                    "zero from a dead sensor",
                    np.count_nonzero(dead & ~all_zero),
                )
                series.values = series.values.copy()
                series.values[rows[dead]] = np.nan


def _sensor_reads_zero(series: Series, telling: list[Series], rows: np.ndarray) -> np.ndarray:
    """For a temperature or humidity, the rows in which the humidity beside it is zero."""
    humidity = {"temp_air": "relative_humidity", "temp_out": "relative_humidity_out"}.get(
        series.meaning.quantity or ""
    )
    beside = [each for each in telling if each is series or each.meaning.quantity == humidity]
    return (
        np.any([each.values[rows] == 0 for each in beside], axis=0) if beside else np.zeros(len(rows), bool)
    )
