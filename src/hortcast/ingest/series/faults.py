"""Faults of whole rows: repeated times, times that cannot exist, and the zeros of a dead logger."""

import numpy as np
import pandas as pd

from hortcast.config import offset_zone
from hortcast.errors import InputError
from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.ingest.columns.table import Table
from hortcast.ingest.series.groups import Group
from hortcast.ingest.series.series import Series
from hortcast.ingest.text.cells import Numbers
from hortcast.ingest.times import zones
from hortcast.ingest.times.rows import Rows
from hortcast.messages import Message, Setting
from hortcast.quality.grids import DAY_S, FINE_S, binned
from hortcast.quality.log import ReadingLog
from hortcast.quality.questions import Question

_HUMIDITY_BESIDE = {"temp_air": "relative_humidity", "temp_out": "relative_humidity_out"}


def merge_repeats(together: list[Series], log: ReadingLog) -> int:
    """Average one source's rows that share a time, unless they show that the times are incomplete. Counts them."""
    measured = [series for series in together if series.meaning.quantity != "harvest"]
    repeats = int(np.count_nonzero(np.diff(measured[0].seconds) == 0)) if measured else 0
    if repeats:
        log.flag("time", Message("quality.repeated_time"), repeats)
        seconds, moment = np.unique(measured[0].seconds, return_inverse=True)
        for series in measured:
            _refuse_lost_times(series)
            series.seconds, series.values = seconds, binned("", moment, series.values, len(seconds))
    return repeats


def _refuse_lost_times(series: Series) -> None:
    quantity = QUANTITIES.get(series.meaning.quantity or "")
    conflicts = np.count_nonzero((np.diff(series.seconds) == 0) & (np.abs(np.diff(series.values)) > 1e-9))
    # Seconds that were dropped from quick readings do no harm, since those are averaged anyway.
    quick = not series.daily and (series.step or 0) < FINE_S
    if quantity is None or quick or conflicts < max(3, 0.2 * len(series.seconds)):
        return
    code = "times.lost_times_of_day" if series.daily else "times.lost_minutes"
    raise InputError(Message(code, file=series.origin.file, column=series.heading.label))


def ask_about_summer_time(
    table: Table,
    groups: list[tuple[Group, Rows]],
    columns: dict[int, Numbers],
    wall: np.ndarray,
    zone: str | None,
    log: ReadingLog,
) -> None:
    """A logger that has readings in the hour that the clocks skip ignores summer time."""
    short = [
        np.setdiff1d(group.rows, np.arange(len(wall))[rows.positions])
        for group, rows in groups
        if len(rows.seconds) < len(group.rows)
    ]
    if not short or zone is None or not columns:
        return
    dropped = np.concatenate(short)
    dropped = dropped[np.isnan(zones.to_utc(wall[dropped].astype(np.int64), zone))]
    if len(dropped) and np.mean([~np.isnan(read.values[dropped]) for read in columns.values()]) > 0.5:
        before = int(wall[dropped[0]]) - DAY_S
        winter = offset_zone(before - int(zones.to_utc(np.array([before]), zone)[0]))
        fixed = table.origin.alone(Setting(("timezone",), winter, assumed=winter))
        doubt = Message(
            "times.ignores_summer_time", fixed, time=pd.Timestamp(before + DAY_S, unit="s"), zone=zone
        )
        log.ask(Question(doubt, ((table.origin.file, ""),)))


def blank_dead_rows(own: list[Series], log: ReadingLog) -> int:
    """A logger that has lost its sensors writes zeros. Air with no water or CO₂ in it gives that away.

    Returns how many of one source's rows were zeros throughout.
    """
    together = [series for series in own if series.meaning.quantity != "harvest"]
    telling = [each for each in together if each.meaning.quantity in (*CLIMATE[1:], "relative_humidity_out")]
    rows = np.flatnonzero(np.any([series.values == 0 for series in telling], axis=0))
    if not len(rows):
        return 0
    all_zero = ~np.any([np.nan_to_num(series.values[rows]) for series in together], axis=0)
    zeros = [_sensor_reads_zero(series, telling, rows) & (series.values[rows] == 0) for series in together]
    for series, zero in zip(together, zeros, strict=True):
        if (dead := all_zero | zero).any():
            alone = np.count_nonzero(zero & ~all_zero)
            log.flag(series.meaning.quantity or "", Message("quality.dead_sensor"), alone)
            series.values = series.values.copy()
            series.values[rows[dead]] = np.nan
    return int(np.count_nonzero(all_zero))


def _sensor_reads_zero(series: Series, telling: list[Series], rows: np.ndarray) -> np.ndarray:
    """For a temperature or humidity, the rows in which the humidity beside it is zero."""
    humidity = _HUMIDITY_BESIDE.get(series.meaning.quantity or "")
    zeros = [
        each.values[rows] == 0 for each in telling if each is series or each.meaning.quantity == humidity
    ]
    return np.any(zeros, axis=0) if zeros else np.zeros(len(rows), bool)
