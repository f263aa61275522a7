"""From a table to its series: one column's numbers, in time order, with their meaning."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.config import offset_zone
from hortcast.errors import InputError
from hortcast.ingest.columns.names import Meaning, Rank, outside_twins
from hortcast.ingest.columns.neighbours import meanings_in
from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.series import faults
from hortcast.ingest.series.identity import Group, groups_of, key_columns
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.text.cells import Numbers, numbers
from hortcast.ingest.text.words import concepts, key
from hortcast.ingest.times import zones
from hortcast.ingest.times.clock import Stamps
from hortcast.ingest.times.rows import Rows, dated_rows, in_time, is_daily
from hortcast.quality.grids import DAY, HOUR
from hortcast.quality.log import ColumnEntry, FileEntry, ReadingLog


def own_zone(table: Table, stamps: Stamps) -> str | None:
    """The time zone that a table gives the site, if the user gives none."""
    offsets = stamps.offset[~np.isnan(stamps.offset)]
    by_offset = offset_zone(int(offsets[0])) if len(offsets) else None
    return zones.region_named(table.region) or zones.stated_zone(table, stamps.columns) or by_offset


def series_of(table: Table, stamps: Stamps, timezone: str | None, log: ReadingLog) -> list[Series]:
    """The series of a table. ``timezone`` is the user's, and the clock of times that state none."""
    keys = key_columns(table, stamps.wall, stamps.columns, stamps.timed)
    positions, wall = dated_rows(table, stamps, list(keys), log)
    zone, clock = _clock(table, stamps, timezone)
    daily = is_daily(stamps, wall[positions])
    if daily and stamps.timed:
        wall = _on_local_dates(wall, stamps, positions, timezone)
    columns = _numeric_columns(table, {*stamps.columns, *keys}, log)
    groups = [
        (group, in_time(table, stamps, group.rows, wall, zone, daily, log))
        for group in groups_of(table, positions, keys)
    ]
    faults.report_skipped_hour(table, groups, columns, wall, zone, log)
    all_series = _all_series(table, groups, columns, keys, log)
    faults.blank_dead_rows(all_series, log)
    if "name" in keys.values() and not daily and _logs_changes_only(table, stamps, all_series):
        heard = np.unique(np.concatenate([series.seconds for series in all_series]))
        all_series = [replace(series, heard=heard) for series in all_series]
        log.note(f"{table.origin} logs values only when they change, so each was held until the next.")
    shown = np.concatenate([rows.wall for _, rows in groups] or [wall[positions]])
    if len(shown):
        first, last = (pd.Timestamp(int(time), unit="s") for time in (shown.min(), shown.max()))
        order = {"dmy": ", day first", "mdy": ", month first", "ymd": ", year first"}.get(stamps.order, "")
        log.files.append(
            FileEntry(str(table.origin), len(positions), first, last, groups[0][1].step, clock + order)
        )
    return [_at_interval_starts(series, table) for series in all_series]


def _clock(table: Table, stamps: Stamps, timezone: str | None) -> tuple[str | None, str]:
    """The zone of times without an offset, and the clock in words."""
    stated = zones.stated_zone(table, stamps.columns)
    if table.origin.settings.timezone is None and not np.isnan(stamps.offset[~np.isnan(stamps.wall)]).any():
        return None, "offsets in the file"
    if not stamps.timed:
        return None, "local dates"
    if stated is None and timezone is None:
        raise InputError(
            f"{table.origin}: its times do not say which time zone they are in, and that is never guessed. "
            'Give --timezone Europe/Amsterdam (or yours), or put timezone = "Europe/Amsterdam" in the site file.'
        )
    in_file = stated and not table.origin.settings.timezone
    return stated or timezone, f"{stated or timezone}{' (as the file says)' if in_file else ''}"


def _on_local_dates(
    wall: np.ndarray, stamps: Stamps, positions: np.ndarray, timezone: str | None
) -> np.ndarray:
    """Daily rows that are stamped with local midnight in UTC, as 23:00Z, on the site's own clock."""
    utc = wall[positions] - stamps.offset[positions]
    if timezone is None or np.isnan(utc).any() or not (wall[positions] % DAY).any():
        return wall
    local = wall.copy()
    local[positions] = zones.to_wall(utc.astype(np.int64), timezone)
    return local


def _numeric_columns(table: Table, used: set[int], log: ReadingLog) -> dict[int, Numbers]:
    columns = {}
    for column, (heading, cells) in enumerate(zip(table.headings, table.cells, strict=True)):
        if column in used:
            continue
        said = concepts(heading.name)
        counts_rows = heading.name == "#" or (
            said & {"bookkeeping", "id"} and said <= {"bookkeeping", "id", "number"}
        )
        if (
            counts_rows
            and heading.label not in table.origin.settings.columns
            and not units.parse(heading.unit)
        ):
            log.columns.append(ColumnEntry(str(table.origin), heading.label, "ignored", detail="bookkeeping"))
        else:
            where = f"{table.origin}, column {heading.label!r}"
            columns[column] = numbers(cells, table.decimal, table.origin.settings.missing, where)
    return columns


def _all_series(
    table: Table,
    groups: list[tuple[Group, Rows]],
    columns: dict[int, Numbers],
    keys: dict[int, str],
    log: ReadingLog,
) -> list[Series]:
    found = []
    for column, read in columns.items():
        heading = table.headings[column]
        heading = (
            replace(heading, unit=read.unit)
            if read.unit and not (heading.unit or units.split(heading.name)[1])
            else heading
        )
        series = [(group, rows, read.values[rows.positions]) for group, rows in groups]
        series = [each for each in series if len(each[2]) and not np.isnan(np.fmax.reduce(each[2]))]
        if not series or (read.are_text and not keys):
            if not heading.name.startswith("column ") or read.unreadable:
                detail = f"text, such as {read.example[:40]!r}" if read.unreadable else "empty"
                log.columns.append(ColumnEntry(str(table.origin), heading.label, "ignored", detail=detail))
            continue
        repeated_header = read.example == table.headings[column].name or read.example == heading.unit
        if read.unreadable and not repeated_header:
            log.flag(heading.label, f"not a number, such as {read.example[:40]!r}", read.unreadable)
            if groups[0][1].daily:  # a typed log, where one cell is a whole day or pick
                log.ask(
                    f"{table.origin}: {read.example[:40]!r} in the column {heading.label!r} is not a number, "
                    "and was left out. Type the number alone."
                )
        found += [(group.heading(heading), group, rows, values) for group, rows, values in series]
    meanings = meanings_in(table, [heading for heading, *_ in found], log)
    all_series = []
    for (heading, group, rows, values), meaning in zip(found, meanings, strict=True):
        if meaning.ignored:
            log.columns.append(
                ColumnEntry(str(table.origin), heading.label, "ignored", detail="not a measurement")
            )
            continue
        if group.keys:
            heading, meaning = _with_keys(heading, meaning, group)
        all_series.append(_one_series(table, heading, meaning, rows, values))
    faults.merge_repeats(table, all_series, log)
    return all_series


def _with_keys(heading: Heading, meaning: Meaning, group: Group) -> tuple[Heading, Meaning]:
    cultivar = next(iter(group.said("cultivar")), "")
    heading = replace(
        heading, qualifiers=(*heading.qualifiers, *group.said("cultivar"), *group.said("replicate"))
    )
    meaning = replace(meaning, replicate=" ".join(group.said("replicate")))
    compartment = next(iter(group.said("compartment")), meaning.compartment)
    if concepts(compartment) == {"outside"} and meaning.quantity in outside_twins():
        meaning = replace(
            meaning, quantity=outside_twins()[meaning.quantity], rank=min(meaning.rank, Rank.EXPLICIT)
        )
    if concepts(cultivar) == {"total"}:
        return heading, replace(meaning, compartment=compartment, concepts=meaning.concepts | {"total"})
    return heading, replace(meaning, compartment=compartment, cultivar=cultivar or meaning.cultivar)


def _one_series(table: Table, heading: Heading, meaning: Meaning, rows: Rows, values: np.ndarray) -> Series:
    if meaning.quantity == "harvest":
        # Picks belong to local dates. Several of one day stay apart, a second from each other.
        picked = ~np.isnan(values)
        dates = rows.wall[picked] // DAY * DAY
        nth = np.arange(len(dates)) - np.searchsorted(dates, dates)
        return Series(table.origin, heading, meaning, dates + nth, values[picked], True, rows.step)
    early = rows.daily and 0 < np.median(rows.wall % DAY) < DAY / 2
    return Series(
        table.origin, heading, meaning, rows.seconds, values, rows.daily, rows.step, early=bool(early)
    )


def _logs_changes_only(table: Table, stamps: Stamps, all_series: list[Series]) -> bool:
    """Whether values never repeat and come at no steady beat."""
    if not all_series or any(key(table.headings[column].name) == "lastchanged" for column in stamps.columns):
        return bool(all_series)
    repeats = np.concatenate([np.diff(series.values) == 0 for series in all_series])
    uneven = np.concatenate(
        [np.abs(np.diff(series.seconds) / (series.step or 1) - 1) > 0.25 for series in all_series]
    )
    return len(repeats) > 0 and repeats.mean() < 0.01 and uneven.mean() > 0.1


def _at_interval_starts(series: Series, table: Table) -> Series:
    """A series whose times mark the ends of their intervals, moved to the starts."""
    every = table.origin.settings.time_marks == "end" or len(table.preceding) == len(table.headings)
    if series.daily or series.meaning.cumulative or not (every or series.heading.label in table.preceding):
        return series
    first = 0 if every else 1  # the interval before the table's first time is not part of its period
    return replace(
        series, seconds=series.seconds[first:] - round(series.step or HOUR), values=series.values[first:]
    )
