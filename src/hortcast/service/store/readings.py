"""Readings in the store: as they were written, a day of one series to a row, each with the import that gave it.

A value that a later import replaced or removed stays beneath it, so that taking that import back brings it up again.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from hortcast.errors import Damaged
from hortcast.ingest.series.batches import Batch, Column
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S
from hortcast.service.store.database import Store
from hortcast.service.store.schema import STORED_POINT, crc

POINT = np.dtype([("time", "<i8"), ("source", "<u4"), ("value", "<f8")])
REMOVED = np.inf  # the value that hides those beneath it
ALL_DAYS = -(2**31), 2**31
Days = tuple[int, int]  # the first and the last, since 1970


class Readings:
    """One site's, with any changes that are not saved yet. A series that is not saved yet has a negative number."""

    def __init__(self, store: Store, site: int | None, name: str) -> None:
        self._store, self._site, self._name = store, site, name
        self._changed: dict[int, dict[int, np.ndarray]] = defaultdict(dict)
        self._described: set[int] = set()

    @cached_property
    def columns(self) -> dict[int, Column]:
        """Each series by its number, the oldest first."""
        rows = self._store.rows(
            "SELECT id, heading, checksum FROM series WHERE site = ? ORDER BY id", self._site
        )
        try:
            if all(crc(text) == checksum for _, text, checksum in rows):
                return {number: Column.from_text(text) for number, text, _ in rows}
        except (ValueError, TypeError):
            pass
        raise Damaged(Message("service.damaged_columns", site=self._name))

    def describe(self, column: Column, series: int | None = None) -> int:
        """Add a series, or describe one anew; and give its number."""
        series = series or min([0, *self.columns]) - 1
        self.columns[series] = column
        self._described.add(series)
        return series

    def layers(self, series: int, days: Days) -> np.ndarray:
        """All points of some days, by time and then by import."""
        changed = {day: it for day, it in self._changed[series].items() if days[0] <= day <= days[1]}
        query = (
            "SELECT day, points, checksum FROM readings WHERE series = ? AND day BETWEEN ? AND ? ORDER BY day"
        )
        rows = [row for row in self._store.rows(query, series, *days) if row[0] not in changed]
        for day, content, checksum in rows:
            if crc(content) != checksum:
                date = np.datetime64(day, "D")
                raise Damaged(Message("service.damaged_readings", date=str(date), next_date=str(date + 1)))
        points = np.frombuffer(b"".join(row[1] for row in rows), STORED_POINT).astype(POINT)
        lengths = [len(row[1]) // STORED_POINT.itemsize for row in rows]
        points["time"] += DAY_S * np.array([row[0] for row in rows], np.int64).repeat(lengths)
        return _in_order([points, *changed.values()]) if changed else points

    def held(self, series: int, days: Days, as_of: int | None = None) -> np.ndarray:
        """The points that count; with ``as_of``, those that did once that import was in."""
        points = self.layers(series, days)
        return self._on_top(series, points if as_of is None else points[points["source"] <= as_of])

    def batches(self, days: Days, columns: Iterable[int] | None = None) -> list[Batch]:
        """What some series, or else all, hold on some days."""
        held = {series: self.held(series, days) for series in (self.columns if columns is None else columns)}
        return [Batch(self.columns[it], own["time"].copy(), own["value"].copy()) for it, own in held.items()]

    def lay(self, series: int, points: np.ndarray) -> None:
        """Add points of one import, in the place of any that it has on those times already."""
        if len(points):
            old = self.layers(series, days_of(points["time"]))
            is_replaced = old["source"] == points["source"][0]
            is_replaced[is_replaced] = np.isin(
                self._slots(series, old[is_replaced]), self._slots(series, points)
            )
            self._put(series, _in_order([old[~is_replaced], points]), points["time"])

    def withdraw(self, series: int, days: Days, source: int) -> np.ndarray:
        """Take out an import's points, and give their times."""
        points = self.layers(series, days)
        is_its = points["source"] == source
        self._put(series, points[~is_its], points["time"][is_its])
        return points["time"][is_its]

    def drop_damaged(self, series: int, days: Days) -> None:
        """Give up the days that fail their checksums."""
        query = "SELECT day FROM readings WHERE series = ? AND day BETWEEN ? AND ? AND checksum IS NOT crc(points)"
        self._changed[series] |= {
            day: np.empty(0, POINT) for (day,) in self._store.rows(query, series, *days)
        }

    def last_days(self, columns: Iterable[int], until: int, count: int) -> list[int]:
        """The latest days, up to ``until``, on which any of some series holds a reading; the last first."""
        query = "SELECT day FROM readings WHERE series = ? AND day <= ? AND count ORDER BY day DESC LIMIT ?"
        days = set()
        for series in columns:
            changed = self._changed[series]
            days |= {day for day, own in changed.items() if day <= until and len(self._on_top(series, own))}
            stored = self._store.rows(query, series, until, count + len(changed))
            days |= {day for (day,) in stored if day not in changed}
        return sorted(days, reverse=True)[:count]

    def days_held(self) -> dict[int, list[int]]:
        """By series, the days on which it has saved readings."""
        days = defaultdict(list)
        query = "SELECT series, day FROM series JOIN readings ON series = id WHERE site = ? AND count"
        for series, day in self._store.rows(query, self._site):
            days[series].append(day)
        return days

    def count(self) -> int:
        """How many saved readings count."""
        query = "SELECT total(count) FROM series JOIN readings ON series = id WHERE site = ?"
        return int(self._store.rows(query, self._site)[0][0])

    def save(self, site: int) -> dict[int, int]:
        """Within a transaction, store the changes. Gives the numbers of the series that were new."""
        rows, saved = self._store.rows, {}
        for series in sorted(self._described, reverse=True):
            upsert = (
                "INSERT INTO series VALUES (?1, ?2, ?3, crc(?3)) "
                "ON CONFLICT (id) DO UPDATE SET heading = ?3, checksum = crc(?3) RETURNING id"
            )
            saved[series] = rows(upsert, series if series > 0 else None, site, self.columns[series].text)[0][
                0
            ]
        for series, days in self._changed.items():
            number = saved.get(series, series)
            for day, points in days.items():
                stored = points.copy()
                stored["time"] -= day * DAY_S
                row = number, day, len(self._on_top(series, points)), stored.astype(STORED_POINT).tobytes()
                if len(points):
                    rows("REPLACE INTO readings VALUES (?1, ?2, ?3, crc(?4), ?4)", *row)
                else:
                    rows("DELETE FROM readings WHERE series = ? AND day = ?", number, day)
            if not all(map(len, days.values())):
                rows(
                    "DELETE FROM series WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM readings WHERE series = ?1)",
                    number,
                )
        return saved

    def _put(self, series: int, points: np.ndarray, times: np.ndarray) -> None:
        """Let the days of some ``times`` hold what they have among ``points``."""
        days = np.unique(times // DAY_S)
        starts, ends = (np.searchsorted(points["time"], DAY_S * each) for each in (days, days + 1))
        self._changed[series] |= {
            day: points[a:b] for day, a, b in zip(days.tolist(), starts, ends, strict=True)
        }

    def _slots(self, series: int, points: np.ndarray) -> np.ndarray:
        """What a point replaces: one of the same time, or in a daily log all of its date."""
        return points["time"] // DAY_S if self.columns[series].daily else points["time"]

    def _on_top(self, series: int, points: np.ndarray) -> np.ndarray:
        slots = self._slots(series, points)
        if not (is_first := np.diff(slots, prepend=slots[:1] - 1) != 0).all():
            latest = np.maximum.reduceat(points["source"], np.flatnonzero(is_first))
            points = points[points["source"] == latest[is_first.cumsum() - 1]]
        is_removed = points["value"] == REMOVED
        return points[~is_removed] if is_removed.any() else points


def points_of(seconds: np.ndarray, values: np.ndarray, source: int) -> np.ndarray:
    """Readings that one import gave."""
    points = np.empty(len(seconds), POINT)
    points["time"], points["source"], points["value"] = seconds, source, values
    return points


def days_of(seconds: np.ndarray) -> Days:
    """Those that some ascending times span."""
    return int(seconds[0]) // DAY_S, int(seconds[-1]) // DAY_S


def _in_order(parts: list[np.ndarray]) -> np.ndarray:
    points = np.concatenate(parts)
    is_ordered = (np.diff(points["time"]) > 0).all()
    return points if is_ordered else points[np.lexsort([points["source"], points["time"]])]
