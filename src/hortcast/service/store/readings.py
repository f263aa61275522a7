"""Readings in the store: as they were written, a day of one column to a row.

Hours, units and faults are worked out on loading, so a hundred small posts give what one file would.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.errors import Damaged, NotEnoughData
from hortcast.glossary import CLIMATE
from hortcast.ingest.batches import Batch, Column, join_batches
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, seconds_of
from hortcast.service.store.database import Entry, Store
from hortcast.service.store.schema import crc
from hortcast.site import Site

DAYS_AHEAD = 17  # of weather, which may be posted as a forecast
POINT = np.dtype([("time", "<i8"), ("value", "<f8")])
_STRAY_GAP = 14  # days without climate, after which one day of it starts no new record


def columns_of(store: Store, entry: Entry) -> dict[Column, int]:
    """The site's series, each with its number."""
    rows = store.rows("SELECT heading, id, checksum FROM series WHERE site = ?", entry.id)
    try:
        if all(crc(text) == checksum for text, _, checksum in rows):
            return {Column.from_text(text): number for text, number, _ in rows}
    except (ValueError, TypeError):
        pass
    raise Damaged(Message("service.damaged_columns", site=entry.name))


def held(store: Store, series: int, first_day: int, last_day: int) -> np.ndarray:
    """A series' points in a span of days."""
    rows = store.rows(
        "SELECT day, points, checksum FROM readings WHERE series = ? AND day BETWEEN ? AND ? ORDER BY day",
        series,
        first_day,
        last_day,
    )
    for day, points, checksum in rows:
        if crc(points) != checksum:
            date = np.datetime64(day, "D")
            raise Damaged(Message("service.damaged_readings", date=str(date), next_date=str(date + 1)))
    return np.frombuffer(b"".join(points for _, points, _ in rows), POINT)


def put(store: Store, series: int, day: int, points: np.ndarray) -> None:
    """Replace a series' points of one day."""
    if len(points):
        store.rows("REPLACE INTO readings VALUES (?1, ?2, ?3, crc(?3))", series, day, points.tobytes())
    else:
        store.rows("DELETE FROM readings WHERE series = ? AND day = ?", series, day)


def load(store: Store, entry: Entry, days: int, now: pd.Timestamp, for_climate: bool) -> Site:
    """The site's last ``days``, without an hour that is still coming in."""
    columns = columns_of(store, entry)
    inside = [number for column, number in columns.items() if _is_climate(column, entry)]
    today = int(now.timestamp()) // DAY_S
    climate_days = _last_days(store, inside, today)
    strays = (
        climate_days[:1] if len(climate_days) > 1 and climate_days[0] - climate_days[1] > _STRAY_GAP else []
    )
    others = _last_days(store, [number for number in columns.values() if number not in inside], today)
    ends = climate_days[len(strays) :][:1]
    last = max(ends if for_climate and ends else ends + others, default=None)
    if last is None or entry.timezone is None:
        raise NotEnoughData(Message("service.no_readings"))
    batches = []
    for column, number in columns.items():
        is_measured_inside = number in inside or (for_climate and not column.is_weather)
        end = min([last + DAYS_AHEAD, *(day - 1 for day in strays if is_measured_inside)])
        if len(points := held(store, number, last - days, end)):
            batches.append(Batch(column, points["time"].copy(), points["value"].copy()))
    site = _whole_hours(join_batches(batches, entry.timezone, entry.config), now)
    for day in strays:
        site.log.note(Message("service.stray_day", date=str(np.datetime64(day, "D"))))
    return site


def remove(store: Store, entry: Entry, start: pd.Timestamp, end: pd.Timestamp) -> int:
    """Delete the readings from ``start`` up to ``end``, and count them. A damaged day in that span goes whole."""
    removed = 0
    with store.transaction():
        for column, number in columns_of(store, entry).items():
            times = pd.DatetimeIndex([time.tz_convert(entry.timezone or "UTC") for time in (start, end)])
            # Daily rows are stored by their local dates.
            first, stop = seconds_of(times.tz_localize(None) if column.daily else times).tolist()
            span = number, first // DAY_S, (stop - 1) // DAY_S
            for (day,) in store.rows(
                "SELECT day FROM readings WHERE series = ? AND day BETWEEN ? AND ?", *span
            ):
                try:
                    points = held(store, number, day, day)
                except Damaged:
                    points = np.empty(0, POINT)
                kept = points[(points["time"] < first) | (points["time"] >= stop)]
                removed += len(points) - len(kept)
                put(store, number, day, kept)
        store.rows("DELETE FROM series WHERE site = ? AND id NOT IN (SELECT series FROM readings)", entry.id)
        store.touch(entry, changes_past=True)
    return removed


def count(store: Store, entry: Entry) -> int:
    """How many values the site holds."""
    size = store.rows(
        "SELECT total(length(points)) FROM series JOIN readings ON series = id WHERE site = ?", entry.id
    )
    return int(size[0][0]) // POINT.itemsize


def _is_climate(column: Column, entry: Entry) -> bool:
    return not column.daily and column.meaning(entry.config).quantity in CLIMATE


def _last_days(store: Store, series: list[int], today: int) -> list[int]:
    """The two latest days, up to ``today``, on which any of the series has readings."""
    latest = "SELECT day FROM readings WHERE series = ? AND day <= ? ORDER BY day DESC LIMIT 2"
    return sorted({day for number in series for (day,) in store.rows(latest, number, today)}, reverse=True)[
        :2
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
