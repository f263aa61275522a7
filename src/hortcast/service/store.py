"""The service's one SQLite file: sites, readings, models and every forecast issued."""

import json
import math
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from hortcast.config import SiteConfig
from hortcast.errors import InputError

SCHEMA_VERSION = 1
_ISSUED = "CAST(strftime('%s', issued_at) AS INTEGER)"
_SCHEMA = f"""
BEGIN;
CREATE TABLE sites (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, settings TEXT NOT NULL,
    timezone TEXT, revision INTEGER NOT NULL DEFAULT 0, climate_day INTEGER NOT NULL DEFAULT 0);
CREATE TABLE series (
    id INTEGER PRIMARY KEY, site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, heading TEXT NOT NULL,
    UNIQUE (site, heading));
CREATE TABLE readings (
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE, day INTEGER NOT NULL, points BLOB NOT NULL,
    PRIMARY KEY (series, day));
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT, site INTEGER NOT NULL UNIQUE REFERENCES sites ON DELETE CASCADE,
    content BLOB NOT NULL);
CREATE TABLE refits (
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, data_end INTEGER NOT NULL, outcome TEXT NOT NULL);
CREATE INDEX refits_by_site ON refits (site);
CREATE TABLE forecasts (
    id INTEGER PRIMARY KEY, site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, target TEXT NOT NULL,
    origin INTEGER NOT NULL, issued_at TEXT NOT NULL, had_weather INTEGER NOT NULL, variables TEXT NOT NULL,
    bands BLOB NOT NULL, answer BLOB NOT NULL);
CREATE INDEX forecasts_by_origin ON forecasts (site, target, origin);
CREATE TABLE alerts (
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, risk TEXT NOT NULL, PRIMARY KEY (site, risk));
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


class UnknownSite(LookupError):
    """No site has that name."""


class Conflict(InputError):
    """A sound request that the site's present state does not allow."""


@dataclass(frozen=True)
class Entry:
    """A site as the store lists it.

    Attributes:
        timezone: The one in ``config``, or else the one that the first readings showed.
        revision: Goes up with every change that could alter a forecast.
        climate_day: The last day with inside climate, counted from 1970; 0 if there is none.
    """

    id: int
    name: str
    config: SiteConfig
    timezone: str | None
    revision: int
    climate_day: int


class Store:
    """One connection, shared by all threads. A transaction is on disk by the time that it ends."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path = folder / "hortcast.sqlite"
        self._lock = threading.RLock()
        try:
            self._connection = sqlite3.connect(path, 10, isolation_level=None, check_same_thread=False)
            version = self.rows("PRAGMA user_version")[0][0]
            if version != SCHEMA_VERSION and self.rows("SELECT 1 FROM sqlite_master"):
                raise InputError(
                    f"{path} has schema version {version}, and this hortcast reads {SCHEMA_VERSION}. "
                    "Upgrade hortcast, or give another folder to --store."
                )
            for setting in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
                self.rows(f"PRAGMA {setting}")
            if version != SCHEMA_VERSION:
                self._connection.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise InputError(
                f"{path} cannot be opened as a store: {error}. Check the folder and disk."
            ) from error

    def rows(self, statement: str, *values: Any) -> list[tuple[Any, ...]]:
        """Run one statement, and give its rows."""
        with self._lock:
            return self._connection.execute(statement, values).fetchall()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Keep all of the block's statements or none. Other threads wait."""
        with self._lock:
            self.rows("BEGIN IMMEDIATE")
            try:
                yield
                self._connection.commit()
            finally:
                self._connection.rollback()

    def entries(self) -> list[Entry]:
        """Every site, by name."""
        return [_entry(*row) for row in self.rows("SELECT * FROM sites ORDER BY name")]

    def find(self, name: str) -> Entry | None:
        """The site of that name, if there is one."""
        return next((_entry(*row) for row in self.rows("SELECT * FROM sites WHERE name = ?", name)), None)

    def entry(self, name: str) -> Entry:
        """The site of that name."""
        if entry := self.find(name):
            return entry
        raise UnknownSite(f"There is no site {name!r}. Posting readings to it creates it.")

    def save_site(self, name: str, config: SiteConfig, timezone: str | None) -> Entry:
        """Create a site, or change its settings."""
        self.rows(
            "INSERT INTO sites (name, settings, timezone) VALUES (?1, ?2, ?3) "
            "ON CONFLICT (name) DO UPDATE SET settings = ?2, timezone = ?3, revision = revision + 1",
            name,
            config.model_dump_json(exclude_unset=True),
            timezone,
        )
        return self.entry(name)

    def touch(self, entry: Entry, climate_day: int = 0) -> None:
        """Mark the site's forecasts as out of date."""
        self.rows(
            "UPDATE sites SET revision = revision + 1, climate_day = max(climate_day, ?) WHERE id = ?",
            climate_day,
            entry.id,
        )

    def latest_answer(self, entry: Entry, target: str, until: float = math.inf) -> dict[str, Any] | None:
        """The last forecast that had been issued by ``until`` (UTC seconds)."""
        rows = self.rows(
            f"SELECT answer, issued_at FROM forecasts WHERE site = ? AND target = ? AND {_ISSUED} <= ? "
            "ORDER BY origin DESC, id DESC LIMIT 1",
            entry.id,
            target,
            until,
        )
        return next((unpack_answer(answer) | {"issued_at": issued_at} for answer, issued_at in rows), None)

    def first_issued(self, entry: Entry, target: str, since: int, columns: str) -> list[tuple[Any, ...]]:
        """Columns of the first forecast at each origin from ``since`` (UTC seconds) on: the one that is scored.

        One that was issued late and with weather is left out, since that weather may have been measured.
        """
        return self.rows(
            f"SELECT {columns} FROM forecasts WHERE id IN (SELECT min(id) FROM forecasts "
            "WHERE site = ? AND target = ? AND origin >= ? GROUP BY origin) "
            f"AND NOT (had_weather AND {_ISSUED} > origin + ?) ORDER BY origin",
            entry.id,
            target,
            since,
            3600 * (3 if target == "climate" else 24),
        )


def unpack_answer(packed: bytes) -> dict[str, Any]:
    """A forecast's JSON from the ``answer`` column."""
    return json.loads(zlib.decompress(packed))


def pack_answer(answer: dict[str, Any]) -> bytes:
    """A forecast's JSON for the ``answer`` column, at about a quarter of its size."""
    return zlib.compress(json.dumps(answer, separators=(",", ":")).encode())


@lru_cache(maxsize=4096)
def _config(settings: str) -> SiteConfig:
    return SiteConfig.model_validate_json(settings)


def _entry(number: int, name: str, settings: str, *rest: Any) -> Entry:
    return Entry(number, name, _config(settings), *rest)
