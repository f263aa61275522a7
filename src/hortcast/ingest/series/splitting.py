"""From a table to its series: one column's numbers, in time order, with their meaning."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from hortcast.config import offset_zone
from hortcast.errors import InputError
from hortcast.ingest.columns.neighbours import meanings_in
from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.series import faults
from hortcast.ingest.series.bookkeeping import measurements_in
from hortcast.ingest.series.groups import Group, groups_of
from hortcast.ingest.series.identity import key_columns
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.text.cells import Numbers, holds_nothing
from hortcast.ingest.text.words import concepts, key
from hortcast.ingest.times import zones
from hortcast.ingest.times.clock import Stamps
from hortcast.ingest.times.rows import Rows, dated_rows, in_time, is_daily
from hortcast.messages import Message
from hortcast.quality.frames import unknown_picks
from hortcast.quality.grids import DAY_S, FINE_S
from hortcast.quality.log import ColumnEntry, FileEntry, ReadingLog, RowCount
from hortcast.quality.questions import Question


def own_zone(table: Table, stamps: Stamps) -> str | None:
    """The time zone that a table gives the site, if the user gives none."""
    offsets = stamps.offset[~np.isnan(stamps.offset)]
    by_offset = offset_zone(int(offsets[0])) if len(offsets) else None
    return zones.region_named(table.region) or zones.stated_zone(table, stamps.columns) or by_offset


def series_of(
    table: Table, stamps: Stamps, timezone: str | None, headings: list[Heading], log: ReadingLog
) -> list[Series]:
    """The series of a table.

    Args:
        timezone: The user's, and the clock of times that state none.
        headings: Receives every heading by which the site file could call a column.
    """
    keys = key_columns(table, stamps.wall, stamps.columns, stamps.timed)
    positions, wall = dated_rows(table, stamps, list(keys))
    zone, clock = _clock(table, stamps, timezone)
    daily = is_daily(stamps, wall[positions])
    if daily and stamps.timed:
        wall = _on_local_dates(wall, stamps, positions, timezone)
    columns, constants = measurements_in(table, stamps.columns, keys, log)
    groups = [
        (group, in_time(table, stamps, group.rows, wall, zone, daily, log))
        for group in groups_of(table, positions, keys, wall)
    ]
    of_time = [concepts(table.headings[column].name) for column in stamps.columns]
    of_day = [said for said in of_time if said & {"time", "hour"}]
    if (of_day and all("ending" in said for said in of_day)) or (stamps.counts_hours and not table.preceding):
        table = table.marking_ends()
    headings += table.headings
    headings += [group.heading(table.headings[column]) for group, _ in groups for column in columns if keys]
    faults.ask_about_summer_time(table, groups, columns, wall, zone, log)
    shown = np.concatenate([rows.wall for _, rows in groups])
    shown = shown if len(shown) else wall[positions]
    first, last = (pd.Timestamp(int(time), unit="s") for time in (shown.min(), shown.max()))
    clock = Message("times.clock", clock=clock, order=stamps.order)
    file = FileEntry(str(table.origin), len(positions), first, last, groups[0][1].step, clock, zone)
    log.files.append(file)
    log.flag("time", Message("times.swapped"), stamps.swapped)

    all_series = []
    for (_, rows), (own, entries) in zip(groups, _by_group(table, stamps, groups, columns, log), strict=True):
        repeats = faults.merge_repeats(own, log)
        dead = faults.blank_dead_rows(own, log)
        table.dropped[Message("times.dead_logger")] += dead
        file.set_aside.append(RowCount("merged", Message("times.repeated_row"), repeats))
        file.sources.append((len(rows.seconds) - repeats - dead, entries))
        all_series += own
    for cause, count in (+table.dropped).items():  # the plus leaves out counts of zero
        file.set_aside.append(RowCount("left out", cause, count))
        log.flag("time", Message("times.dropped", cause=cause), count)

    heard = None
    if "name" in keys.values() and not daily and _logs_changes_only(table, stamps, all_series):
        heard = np.unique(np.concatenate([series.seconds for series in all_series]))
        log.note(Message("times.logs_changes", file=table.origin.file))
    for series in all_series:
        series.heard, series.constants = heard, constants
    return all_series


def _clock(table: Table, stamps: Stamps, timezone: str | None) -> tuple[str | None, Message]:
    """The zone of times without an offset, and the clock in words."""
    stated = zones.stated_zone(table, stamps.columns)
    if table.origin.settings.timezone is None and not np.isnan(stamps.offset[~np.isnan(stamps.wall)]).any():
        return None, Message("times.offsets")
    if not stamps.timed:
        return None, Message("times.local_dates")
    if stated is None and timezone is None:
        lack = Message("times.file_names_no_zone", file=table.origin.file)
        raise InputError(Message("times.no_zone", zones.A_ZONE, lack=lack))
    zone, is_in_file = stated or timezone, bool(stated and not table.origin.settings.timezone)
    return zone, Message("times.zone", zone=zone, is_in_file=is_in_file)


def _on_local_dates(
    wall: np.ndarray, stamps: Stamps, positions: np.ndarray, timezone: str | None
) -> np.ndarray:
    """Daily rows that are stamped with local midnight in UTC, as 23:00Z, on the site's own clock."""
    utc = wall[positions] - stamps.offset[positions]
    if timezone is None or np.isnan(utc).any() or not (wall[positions] % DAY_S).any():
        return wall
    local = wall.copy()
    local[positions] = zones.to_wall(utc.astype(np.int64), timezone)
    return local


def _by_group(
    table: Table,
    stamps: Stamps,
    groups: list[tuple[Group, Rows]],
    columns: dict[int, Numbers],
    log: ReadingLog,
) -> list[tuple[list[Series], list[ColumnEntry]]]:
    """For each group of rows, its series, and the account's entries of those and of the ones left out."""
    found = []
    for column, read in columns.items():
        heading = table.headings[column]
        if read.unit and not (heading.unit or units.split(heading.name)[1]):
            heading = replace(heading, unit=read.unit)
        _report_text(table, heading, read, groups[0][1].daily, log)
        parts = [
            (number, group.heading(heading), column, values)
            for number, (group, rows) in enumerate(groups)
            if not holds_nothing(values := read.values[rows.positions])
        ]
        if not parts:
            log.column(table.origin, heading.label).settle("ignored", Message("columns.no_timed_number"))
        elif parts[0][1].label != table.headings[column].label:
            entry = log.column(table.origin, table.headings[column].label)
            entry.settle("mapped", Message("columns.split", count=len(parts)), "values")
        found += parts
    headings, cells = [each[1] for each in found], [each[3] for each in found]
    meanings = as_written = meanings_in(table, headings, cells, table.origin.settings.columns, log)
    if table.origin.settings.columns:
        as_written = meanings_in(table, headings, cells, {}, ReadingLog())
    weighed = np.zeros(len(stamps.wall), bool)
    for column in {each[2] for each, it in zip(found, meanings, strict=True) if it.quantity == "harvest"}:
        weighed |= ~np.isnan(columns[column].values)
    result: list[tuple[list[Series], list[ColumnEntry]]] = [([], []) for _ in groups]
    for (number, heading, column, values), meaning, own in zip(found, meanings, as_written, strict=True):
        (group, rows), entry = groups[number], log.column(table.origin, heading.label)
        result[number][1].append(entry)
        if (meaning := group.meaning(meaning)).ignored:
            entry.settle("ignored", meaning.ignored)
            continue
        series = Series(table.origin, heading, meaning, entry, rows.seconds, values, rows.daily, rows.step)
        series.as_written = group.meaning(own)
        if meaning.quantity == "harvest":
            # An empty cell beside a weight is a class or cultivar that gave nothing.
            _as_picks(series, rows, ~weighed[rows.positions], columns[column].unknown)
        elif stamps.weeks:
            series.seconds, series.marks = rows.seconds - 6 * DAY_S, "start"
        else:
            series.marks = _marks(table, table.headings[column], rows)
            series.early = rows.daily and _is_early(table, rows)
        result[number][0].append(series)
    return result


def _report_text(table: Table, heading: Heading, read: Numbers, daily: bool, log: ReadingLog) -> None:
    is_repeated_header = read.example in (heading.name, heading.unit)
    if read.unreadable and not is_repeated_header:
        log.flag(heading.label, Message("columns.not_a_number", example=read.example[:40]), read.unreadable)
        if daily:  # a typed log, where one cell is a whole day or pick
            doubt = Message("columns.type_the_number", example=read.example[:40])
            log.ask(Question(doubt, ((table.origin.file, heading.label),)))


def _as_picks(series: Series, rows: Rows, blank_row: np.ndarray, said_unknown: np.ndarray | None) -> None:
    """Picks belong to local dates. Several of one time stay apart, a second from each other."""
    known = ~np.isnan(series.values)
    # Empty rows at the end are dates that were filled in ahead.
    doubtful = blank_row & np.maximum.accumulate(known[::-1])[::-1]
    doubtful |= False if said_unknown is None else said_unknown[rows.positions]
    picked = known | unknown_picks(rows.wall, series.values, doubtful)
    dates = np.sort(rows.wall[picked] // FINE_S * FINE_S)
    series.seconds = np.maximum.accumulate(dates - np.arange(len(dates))) + np.arange(len(dates))
    series.values, series.daily = series.values[picked], True


def _marks(table: Table, heading: Heading, rows: Rows) -> Literal["start", "end"] | None:
    marks = table.origin.settings.time_marks or ("end" if heading.label in table.preceding else None)
    beside_date = key(table.headings[table.anchor].name).partition("date")
    if marks is None and rows.daily and {"start", "from"} & set(beside_date):
        return "start"
    # A day that ends in the evening, as at 23:59, is that date's own.
    ends_late = rows.daily and (rows.step or DAY_S) <= DAY_S and np.median(rows.wall % DAY_S) >= DAY_S / 2
    return "start" if marks == "end" and ends_late else marks


def _is_early(table: Table, rows: Rows) -> bool:
    """Whether daily rows were taken before noon. Only a logger's midnight is a time, and not a bare date."""
    of_day = np.median(rows.wall % DAY_S)
    return bool(of_day < DAY_S / 2 and (of_day > 0 or table.preceding))


def _logs_changes_only(table: Table, stamps: Stamps, all_series: list[Series]) -> bool:
    """Whether values never repeat and come at no steady beat."""
    if not all_series or any(key(table.headings[column].name) == "lastchanged" for column in stamps.columns):
        return bool(all_series)
    repeats = np.concatenate([np.diff(series.values) == 0 for series in all_series])
    steps = np.concatenate([np.diff(series.seconds) / (series.step or 1) for series in all_series])
    return len(repeats) > 0 and repeats.mean() < 0.01 and (np.abs(steps - 1) > 0.25).mean() > 0.1
