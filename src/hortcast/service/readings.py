"""Readings in the store: as they were written, a day of one column to a row.

Hours, units and faults are worked out on loading, so a hundred small posts give what one file would.
"""

from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.errors import InputError, NotEnoughData
from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.ingest.batches import Batch, Column, join_batches, read_batches
from hortcast.ingest.times.zones import to_wall
from hortcast.quality.grids import DAY, FINE, HOUR, seconds_of
from hortcast.service.store import Conflict, Entry, Store
from hortcast.site import Site

MAX_COLUMNS = 500
_DAYS_AHEAD = 17  # of weather, which may be posted as a forecast
_POINT = np.dtype([("time", "<i8"), ("value", "<f8")])


def add(store: Store, name: str, config: SiteConfig, export: Path, now: pd.Timestamp) -> dict[str, Any]:
    """Store all of an export's readings or none, and say what was understood and what changed."""
    batches, timezone, log = read_batches(export, config)
    posted = join_batches(batches, timezone, config)
    if posted.log.problems:
        raise InputError(" ".join(posted.log.problems))
    _refuse_future(posted, export, now)
    climate_end = posted.hourly.reindex(columns=CLIMATE).last_valid_index()
    with store.transaction():
        entry = store.find(name)
        if entry is None or entry.config != config or entry.timezone is None:
            entry = store.save_site(name, config, config.timezone or (entry and entry.timezone) or timezone)
        stored = store.rows("SELECT heading, id FROM series WHERE site = ?", entry.id)
        known = {Column.from_text(text): number for text, number in stored}
        batches = [_timed_if_meant(batch, known, timezone) for batch in batches]
        series = _series_ids(store, entry, known, batches)
        if all(file.clock.partition(",")[0] == timezone for file in log.files):
            batches = _past_the_clock_change(store, series, batches, timezone, now)
        new, corrected = np.sum(
            [_merge(store, series[batch.column], batch) for batch in batches], axis=0
        ).tolist()
        if new or corrected:
            store.touch(entry, 0 if climate_end is None else int(climate_end.timestamp()) // DAY)
    return {
        "site": name,
        "readings": sum(len(batch.values) for batch in batches),
        "new": new,
        "corrected": corrected,
        "columns": {
            column.column: column.name or None
            for column in log.columns + posted.log.columns
            if column.name not in ("time", "label", "values")
        },
        "questions": [
            question.replace(str(export), export.name)
            for question in log.questions + posted.log.questions
            if not (entry.climate_day and "no column is known as the inside" in question)
        ],
    }


def load(store: Store, entry: Entry, days: int, now: pd.Timestamp, for_climate: bool) -> Site:
    """The site's last ``days``, without an hour that is still coming in."""
    own = "series IN (SELECT id FROM series WHERE site = ?)"
    last = entry.climate_day if for_climate else 0
    last = (
        last
        or store.rows(
            f"SELECT max(day) FROM readings WHERE {own} AND day <= ?", entry.id, now.timestamp() // DAY
        )[0][0]
    )
    if last is None or entry.timezone is None:
        raise NotEnoughData("The site has no readings yet. Post an export.")
    rows = store.rows(
        "SELECT heading, points FROM series JOIN readings ON series = id "
        "WHERE site = ? AND day BETWEEN ? AND ? ORDER BY id, day",
        entry.id,
        last - days,
        last + _DAYS_AHEAD,
    )
    batches = []
    for series, blocks in groupby(rows, key=lambda row: row[0]):
        points = np.frombuffer(b"".join(block for _, block in blocks), _POINT)
        batches.append(Batch(Column.from_text(series), points["time"].copy(), points["value"].copy()))
    return _whole_hours(join_batches(batches, entry.timezone, entry.config), now)


def count(store: Store, entry: Entry) -> int:
    """How many values the site holds."""
    size = store.rows(
        "SELECT total(length(points)) FROM series JOIN readings ON series = id WHERE site = ?", entry.id
    )
    return int(size[0][0]) // _POINT.itemsize


def _refuse_future(posted: Site, export: Path, now: pd.Timestamp) -> None:
    measured = [name for name, it in QUANTITIES.items() if it.role in ("inside", "resource")]
    last_hour = posted.hourly.reindex(columns=measured).last_valid_index()
    last_day = posted.daily.reindex(columns=measured).last_valid_index()
    today = now.tz_convert(posted.timezone).tz_localize(None)
    for last, limit in (last_hour, now), (last_day, today), (posted.harvests["date"].max(), today):
        if pd.notna(last) and last > limit + pd.Timedelta(minutes=10):
            raise InputError(
                f"{export}: it has measurements of {last.isoformat()}, which is in the future. Check the "
                "logger's clock, the time zone and the order of day and month. Only weather may lie ahead."
            )


def _timed_if_meant(batch: Batch, known: dict[Column, int], timezone: str) -> Batch:
    """A lone date in a column that has always come with times is midnight: some writers leave out 00:00."""
    if batch.column.daily and len(batch.seconds) == 1 and batch.column not in known:
        timed = batch.at_midnight(timezone)
        return timed if timed.column in known else batch
    return batch


def _series_ids(
    store: Store, entry: Entry, known: dict[Column, int], batches: list[Batch]
) -> dict[Column, int]:
    if len(known.keys() | {batch.column for batch in batches}) > MAX_COLUMNS:
        raise Conflict(
            f"A site holds at most {MAX_COLUMNS} columns. Post fewer, under the same names each time."
        )
    for batch in batches:
        if batch.column not in known:
            known[batch.column] = store.rows(
                "INSERT INTO series VALUES (NULL, ?, ?) RETURNING id", entry.id, batch.column.text
            )[0][0]
    return known


def _held(store: Store, series: int, day: int) -> np.ndarray:
    rows = store.rows("SELECT points FROM readings WHERE series = ? AND day = ?", series, day)
    return np.frombuffer(rows[0][0] if rows else b"", _POINT)


def _merge(store: Store, series: int, batch: Batch) -> tuple[int, int]:
    """Lay a batch over what is held, and count the values that are new and that were changed."""
    points = np.empty(len(batch.seconds), _POINT)
    points["time"], points["value"] = batch.seconds, batch.values
    days, starts = np.unique(points["time"] // DAY, return_index=True)
    new = corrected = 0
    for day, given in zip(days.tolist(), np.split(points, starts[1:]), strict=True):
        held = _held(store, series, day)
        # A date's rows go together: a corrected pick log may have fewer of them.
        both = np.frombuffer(given.tobytes() + (b"" if batch.column.daily else held.tobytes()), _POINT)
        merged = both[np.unique(both["time"], return_index=True)[1]]
        if merged.tobytes() != held.tobytes():
            new += max(len(merged) - len(held), 0)
            corrected += len(set(held.tolist()) - set(merged.tolist()))
            store.rows("REPLACE INTO readings VALUES (?, ?, ?)", series, day, merged.tobytes())
    return new, corrected


def _past_the_clock_change(
    store: Store, series: dict[Column, int], batches: list[Batch], timezone: str, now: pd.Timestamp
) -> list[Batch]:
    """Move local times to the second pass of autumn's repeated hour, if the first has been posted already.

    A file that spans the change shows the clock going back. A post that starts inside the hour does not.
    """

    def is_first_pass(seconds: np.ndarray) -> np.ndarray:
        return to_wall(seconds, timezone) == to_wall(seconds + HOUR, timezone)

    def clashes(batch: Batch, rows: np.ndarray) -> bool:
        held = _held(store, series[batch.column], int(batch.seconds[0]) // DAY)
        held = held[held["time"] >= batch.seconds[0]]
        is_repeat = set(zip(batch.seconds[rows], batch.values[rows], strict=True)) <= set(held.tolist())
        return len(held) > 0 and not is_repeat

    times = np.unique(np.concatenate([batch.seconds for batch in batches]))
    if not is_first_pass(times[:1])[0] or is_first_pass(times - HOUR).any():
        return batches
    moving = [is_first_pass(batch.seconds) for batch in batches]
    if times[is_first_pass(times)][-1] + HOUR > now.timestamp() + FINE or not any(
        map(clashes, batches, moving)
    ):
        return batches
    return [
        replace(batch, seconds=batch.seconds + HOUR * rows)
        for batch, rows in zip(batches, moving, strict=True)
    ]


def _whole_hours(site: Site, now: pd.Timestamp) -> Site:
    phase = pd.Timedelta(minutes=site.hourly.index[0].minute if len(site.hourly) else 0)
    end = (now - phase).floor("h") + phase
    if site.fine is not None:
        inside = site.fine.reindex(columns=CLIMATE).notna().any(axis=1)
        times = seconds_of(site.fine.index[inside])[-13:]
        last_hour = site.hourly.reindex(columns=CLIMATE).last_valid_index()
        if len(times) > 1 and times[-1] >= last_hour.timestamp():
            next_due = pd.Timestamp(times[-1] + np.median(np.diff(times)), unit="s", tz="UTC")
            end = min(end, (next_due - phase).floor("h") + phase)
    pending = (site.hourly.index >= end)[:, None] & site.hourly.columns.isin(CLIMATE)
    return replace(site, hourly=site.hourly.mask(pending)) if pending.any() else site
