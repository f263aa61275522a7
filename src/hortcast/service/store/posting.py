"""Laying a post over what a site holds, so that several posts make what the same files would."""

import difflib
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.ingest.batches import Batch, Column, join_batches, read_batches
from hortcast.ingest.times.zones import to_wall
from hortcast.messages import API, Allow, Message
from hortcast.quality.grids import DAY_S, FINE_S, HOUR_S
from hortcast.service.store.database import Conflict, Entry, Store
from hortcast.service.store.readings import DAYS_AHEAD, POINT, columns_of, held, put
from hortcast.site import Site

MAX_COLUMNS = 500
_MUCH = 0.3  # of the values that a post and a series both have; as for files, beyond it they are two sensors'
_FEW_READINGS, _FEW_DAYS = 6, 2  # that may be corrected without saying so
_PRESENT_S = 3 * DAY_S  # readings that are no older are news, and call for no replay of the past
_LONG_STRETCH = 6 * HOUR_S  # more than a change of the clock can move


@dataclass(frozen=True)
class Post:
    """An export as it was received.

    Attributes:
        is_named: Whether the path has the export's own name.
        corrects: Whether it is meant to replace what is stored.
        new_sensors: Whether its climate may be all from columns that the site has never had.
    """

    path: Path
    is_named: bool = False
    corrects: bool = False
    new_sensors: bool = True


def add(store: Store, name: str, config: SiteConfig, post: Post, now: pd.Timestamp) -> dict[str, Any]:
    """Store all of an export's readings or none, and say what was understood and what changed."""
    batches, timezone, log = read_batches(post.path, config, post.is_named)
    posted = join_batches(batches, timezone, config)
    if posted.log.problems:
        raise InputError(Message.joined(*posted.log.problems))
    _refuse_future(posted, post.path, now)
    with store.transaction():
        entry = store.find(name)
        if entry is None or entry.config != config or entry.timezone is None:
            entry = store.save_site(name, config, config.timezone or (entry and entry.timezone) or timezone)
        series = columns_of(store, entry)
        has_climate = any(column.meaning(config).quantity == "temp_air" for column in series)
        inside = [batch.column for batch in batches if batch.column.meaning(config).quantity in CLIMATE]
        if (
            has_climate
            and inside
            and not post.new_sensors
            and not any(_alike(each, series) for each in inside)
        ):
            raise Conflict(Message("service.other_sensors", Allow("new_sensors"), file=post.path))
        placed: list[Batch] = []
        for batch in batches:
            batch = _timed_if_meant(batch, series, timezone)
            placed.append(replace(batch, column=_column_for(store, entry, series, batch, post)))
        if all(file.zone == timezone for file in log.files):
            placed = _past_the_clock_change(store, series, placed, timezone, now)
        new, corrected = np.sum(
            [_merge(store, series[each.column], each, post, now) for each in placed], axis=0
        ).tolist()
        if new or corrected:
            earliest = min(batch.seconds[0] for batch in placed)
            store.touch(entry, changes_past=bool(earliest < now.timestamp() - _PRESENT_S))
    columns = [
        column
        for column in log.columns + posted.log.columns
        if column.name not in ("time", "label", "values")
    ]
    return {
        "site": name,
        "readings": sum(len(batch.values) for batch in batches),
        "new": new,
        "corrected": corrected,
        "columns": {column.column: column.name or None for column in columns},
        "questions": [
            API.words(question)
            for question in log.questions + posted.log.questions
            if not (has_climate and "quantities.no_inside_temperature" in question.codes)
        ],
    }


def _refuse_future(posted: Site, export: Path, now: pd.Timestamp) -> None:
    measured = [name for name, it in QUANTITIES.items() if it.role in ("inside", "resource")]
    last_hour = posted.hourly.reindex(columns=measured).last_valid_index()
    last_day = posted.daily.reindex(columns=measured).last_valid_index()
    today = now.tz_convert(posted.timezone).tz_localize(None)
    for last, limit in (last_hour, now), (last_day, today), (posted.harvests["date"].max(), today):
        if pd.notna(last) and last > limit + pd.Timedelta(minutes=10):
            raise InputError(Message("service.in_the_future", file=export, time=last))


def _alike(column: Column, series: dict[Column, int]) -> list[Column]:
    return [each for each in series if each.name == column.name and replace(each, file=column.file) == column]


def _timed_if_meant(batch: Batch, series: dict[Column, int], timezone: str) -> Batch:
    """A lone date in a column that has always come with times is midnight: some writers leave out 00:00."""
    if batch.column.daily and len(batch.seconds) == 1 and not _alike(batch.column, series):
        timed = batch.at_midnight(timezone)
        return timed if _alike(timed.column, series) else batch
    return batch


def _column_for(store: Store, entry: Entry, series: dict[Column, int], batch: Batch, post: Post) -> Column:
    """The stored series that a batch goes on, or a new one. A file of another name may be another probe or cultivar."""
    column, alike = batch.column, _alike(batch.column, series)
    if column in series:
        return column
    if column.file and not post.corrects:
        alike = [each for each in alike if not (each.file and _are_rivals(store, series[each], batch))]
    if len(alike) > 1:
        likeness = {each: difflib.SequenceMatcher(None, each.file, column.file).ratio() for each in alike}
        alike = [each for each in alike if likeness[each] == max(likeness.values())]
    if len(alike) > 1:
        raise Conflict(Message("service.which_file", column=column.name, files=[each.file for each in alike]))
    if alike:
        return alike[0]
    if len(series) >= MAX_COLUMNS:
        raise Conflict(Message("service.too_many_columns", most=MAX_COLUMNS))
    insert = "INSERT INTO series VALUES (NULL, ?1, ?2, crc(?2)) RETURNING id"
    series[column] = store.rows(insert, entry.id, column.text)[0][0]
    return column


def _overlap(store: Store, series: int, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What is held of the batch's days, the times that both have, and at which of those they differ."""
    points = held(store, series, int(batch.seconds[0]) // DAY_S, int(batch.seconds[-1]) // DAY_S)
    times, old, new = np.intersect1d(points["time"], batch.seconds, return_indices=True)
    return points, times, np.abs(points["value"][old] - batch.values[new]) > 1e-6


def _are_rivals(store: Store, series: int, batch: Batch) -> bool:
    """As for files: over the same time, the two mostly disagree, or never share a time."""
    points, times, differs = _overlap(store, series, batch)
    if len(times):
        return not batch.column.is_weather and bool(differs.mean() > _MUCH)
    between = (points["time"] > batch.seconds[0]) & (points["time"] < batch.seconds[-1])
    return not batch.column.is_weather and between.sum() > len(batch.seconds) / 2


def _replaces_much(times: np.ndarray, differs: np.ndarray, is_daily: bool) -> bool:
    """Whether much differs: of all that is repeated, or of a long stretch, which unchanged rows must not dilute."""
    changed = np.flatnonzero(differs)
    if len(changed) <= (_FEW_DAYS if is_daily else _FEW_READINGS):
        return False
    is_long = not is_daily and times[changed[-1]] - times[changed[0]] > _LONG_STRETCH
    return bool((differs[changed[0] : changed[-1] + 1] if is_long else differs).mean() > _MUCH)


def _merge(store: Store, series: int, batch: Batch, post: Post, now: pd.Timestamp) -> tuple[int, int]:
    """Lay a batch over what is held, and count the values that are new and that were changed."""
    stored, times, differs = _overlap(store, series, batch)
    column = batch.column
    if column.is_weather or column.quantity is None:  # forecasts give way to newer ones, and to measurements
        differs = differs[times < now.timestamp() - DAYS_AHEAD * DAY_S]
    if not post.corrects and _replaces_much(times[: len(differs)], differs, column.daily):
        raise Conflict(
            Message(
                "service.would_replace",
                Allow("corrects"),
                file=post.path,
                count=int(differs.sum()),
                column=column.name,
            )
        )
    points = np.empty(len(batch.seconds), POINT)
    points["time"], points["value"] = batch.seconds, batch.values
    # A log that repeats picks which are held is that log again, and so corrects the ones that differ.
    days, starts = np.unique(points["time"] // DAY_S, return_index=True)
    adds_picks = column.is_per_pick and not post.corrects and not (len(days) > 1 and (~differs).any())
    new = corrected = 0
    for day, given in zip(days.tolist(), np.split(points, starts[1:]), strict=True):
        before = stored[slice(*np.searchsorted(stored["time"], [day * DAY_S, (day + 1) * DAY_S]))]
        # One that only lacks a pick of this date is older than that pick, as when a post is retried.
        if adds_picks or (
            column.is_per_pick and not post.corrects and not _weights(given) - _weights(before)
        ):
            merged = _with_picks(before, given)
        else:
            both = np.concatenate([given] if column.daily else [given, before])
            merged = both[np.unique(both["time"], return_index=True)[1]]
        if merged.tobytes() != before.tobytes():
            new += max(len(merged) - len(before), 0)
            corrected += len({point.tobytes() for point in before} - {point.tobytes() for point in merged})
            put(store, series, day, merged)
    return new, corrected


def _weights(picks: np.ndarray) -> Counter[tuple[int, str]]:
    """Picks by their minute and weight. Those of a bare date are all of its first minutes."""
    return Counter((time // FINE_S, str(value)) for time, value in picks.tolist())


def _with_picks(before: np.ndarray, given: np.ndarray) -> np.ndarray:
    """A date's picks and those of the given ones that are new, a second from each other at least."""
    fresh = np.array(
        [(slot * FINE_S, float(value)) for slot, value in (_weights(given) - _weights(before)).elements()],
        POINT,
    )
    both = np.concatenate([before, fresh])
    both = both[np.argsort(both["time"] // FINE_S, kind="stable")]
    order = np.arange(len(both))
    both["time"] = np.maximum.accumulate(both["time"] - order) + order
    return both


def _past_the_clock_change(
    store: Store, series: dict[Column, int], batches: list[Batch], timezone: str, now: pd.Timestamp
) -> list[Batch]:
    """Move local times to the second pass of autumn's repeated hour, if the first has been posted already.

    A file that spans the change shows the clock going back. A post that starts inside the hour does not.
    """

    def is_first_pass(seconds: np.ndarray) -> np.ndarray:
        return to_wall(seconds, timezone) == to_wall(seconds + HOUR_S, timezone)

    def clashes(batch: Batch, rows: np.ndarray) -> bool:
        day = int(batch.seconds[0]) // DAY_S
        later = held(store, series[batch.column], day, day)
        later = later[later["time"] >= batch.seconds[0]]
        is_repeat = set(zip(batch.seconds[rows], batch.values[rows], strict=True)) <= set(later.tolist())
        return len(later) > 0 and not is_repeat

    times = np.unique(np.concatenate([batch.seconds for batch in batches]))
    if not is_first_pass(times[:1])[0] or is_first_pass(times - HOUR_S).any():
        return batches
    moving = [is_first_pass(batch.seconds) for batch in batches]
    if times[is_first_pass(times)][-1] + HOUR_S > now.timestamp() + FINE_S or not any(
        map(clashes, batches, moving)
    ):
        return batches
    return [
        replace(batch, seconds=batch.seconds + HOUR_S * rows)
        for batch, rows in zip(batches, moving, strict=True)
    ]
