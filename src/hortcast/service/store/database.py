"""The service's one SQLite file: sites, readings, models and the forecasts issued."""

import json
import math
import sqlite3
import threading
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from hortcast.config import SiteConfig, zone_name
from hortcast.errors import Damaged, InputError
from hortcast.quality.grids import DAY_S
from hortcast.service.store.schema import FIRST_SCHEMA, MIGRATIONS, SCHEMA_VERSION, crc
from hortcast.storage.files import replacing
from hortcast.targets import target_named

THINNED_AFTER_DAYS = 90
_ISSUED = "CAST(strftime('%s', issued_at) AS INTEGER)"


class UnknownSite(LookupError):
    """No site has that name."""


class Conflict(InputError):
    """A sound request that the site's present state does not allow."""


@dataclass(frozen=True)
class Entry:
    """A site as the store lists it.

    Attributes:
        settings: None if they are damaged.
        timezone: The one in the settings, or else the one that the first readings showed.
        revision: Goes up with every change that could alter a forecast.
    """

    id: int
    name: str
    settings: SiteConfig | None
    timezone: str | None
    revision: int

    @property
    def config(self) -> SiteConfig:
        """The settings, which must be sound."""
        if self.settings is None:
            raise Damaged(f"The stored settings of {self.name!r} are damaged. PUT its site file again.")
        return self.settings


class Store:
    """One connection, shared by all threads. A transaction is on disk by the time that it ends."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = threading.RLock()
        self._claim = _claim(folder)
        try:
            self._connection = _connect(folder / "hortcast.sqlite")
        except BaseException:
            self._claim.close()
            raise

    def close(self) -> None:
        """Leave everything in the one file, and let another service have it."""
        with self._lock:
            self._connection.close()  # the last connection to close moves the log's pages into the file
            self._claim.close()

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
        return self._entries("ORDER BY name")

    def find(self, name: str) -> Entry | None:
        """The site of that name, if there is one."""
        return next(iter(self._entries("WHERE name = ?", name)), None)

    def entry(self, name: str) -> Entry:
        """The site of that name."""
        if entry := self.find(name):
            return entry
        raise UnknownSite(f"There is no site {name!r}. Posting readings to it creates it.")

    def save_site(self, name: str, config: SiteConfig, timezone: str | None) -> Entry:
        """Create a site, or change its settings."""
        self.rows(
            "INSERT INTO sites (name, settings, timezone, checksum) VALUES (?1, ?2, ?3, crc(?2)) "
            "ON CONFLICT (name) DO UPDATE "
            "SET settings = ?2, timezone = ?3, checksum = crc(?2), revision = revision + 1",
            name,
            config.model_dump_json(exclude_unset=True),
            timezone,
        )
        return self.entry(name)

    def touch(self, entry: Entry) -> None:
        """Mark the site's forecasts as out of date."""
        self.rows("UPDATE sites SET revision = revision + 1 WHERE id = ?", entry.id)

    def latest_answer(self, entry: Entry, target: str, until: float = math.inf) -> dict[str, Any] | None:
        """The last forecast that had been issued by ``until`` (UTC seconds). Raises ``Damaged``."""
        rows = self.rows(
            "SELECT answer, issued_at FROM forecasts WHERE id = "
            f"(SELECT max(id) FROM forecasts WHERE site = ? AND target = ? AND {_ISSUED} <= ?)",
            entry.id,
            target,
            until,
        )
        return next((unpack_answer(answer) | {"issued_at": issued_at} for answer, issued_at in rows), None)

    def first_issued(self, entry: Entry, target: str, since: int, columns: str) -> list[tuple[Any, ...]]:
        """Columns of the first forecast at each origin from ``since`` (UTC seconds) on: the one that is scored.

        One that was issued late and with weather is left out, since that weather may have been measured.
        So is one that is damaged.
        """
        return self.rows(
            f"SELECT {columns} FROM forecasts WHERE id IN (SELECT min(id) FROM forecasts "
            "WHERE site = ? AND target = ? AND origin >= ? GROUP BY origin) "
            f"AND NOT (had_weather AND {_ISSUED} > origin + ?) AND checksum = crc(bands) AND json_valid(variables) "
            "ORDER BY origin",
            entry.id,
            target,
            since,
            min(target_named(target).stale_after.total_seconds(), DAY_S),
        )

    def thin(self, entry: Entry, now: float) -> None:
        """Of the climate forecasts that were issued long before ``now``, keep those of each day's first origin."""
        own = "FROM forecasts WHERE site = ?1 AND target = 'climate' AND origin < ?2"
        self.rows(
            f"DELETE {own} AND origin NOT IN (SELECT min(origin) {own} GROUP BY origin / {DAY_S}) AND {_ISSUED} < ?2",
            entry.id,
            int(now) - THINNED_AFTER_DAYS * DAY_S,
        )

    def _entries(self, condition: str, *values: Any) -> list[Entry]:
        columns = "id, name, iif(checksum = crc(CAST(settings AS BLOB)), settings, NULL), timezone, revision"
        return [_entry(*row) for row in self.rows(f"SELECT {columns} FROM sites {condition}", *values)]


def unpack_answer(packed: bytes) -> dict[str, Any]:
    """A forecast's JSON from the ``answer`` column, whose compression has a checksum of its own."""
    try:
        return json.loads(zlib.decompress(packed))
    except (zlib.error, ValueError, TypeError) as error:
        raise Damaged("That forecast's record is damaged.") from error


def pack_answer(answer: dict[str, Any]) -> bytes:
    """A forecast's JSON for the ``answer`` column, at about a quarter of its size."""
    return zlib.compress(json.dumps(answer, separators=(",", ":")).encode())


def _claim(folder: Path) -> sqlite3.Connection:
    """Hold a lock that ends with the process, however that ends. It is on a file apart, so backups can read."""
    connection = sqlite3.connect(folder / "hortcast.lock", 0, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        connection.close()
        raise InputError(
            f"{folder} is in use by another hortcast service ({error}). Stop that one, or give another --store."
        ) from error
    return connection


def _connect(path: Path) -> sqlite3.Connection:
    """Open the store at the present version. A file appears only once it has tables, so an empty one is damage."""
    try:
        if not path.exists():
            with replacing(path) as scratch, closing(sqlite3.connect(scratch)) as new:
                new.executescript(FIRST_SCHEMA)
        if not path.stat().st_size:
            raise Damaged(
                f"{path} is empty, so what it held has been lost. Restore it from a backup, or remove it to start anew."
            )
        connection = sqlite3.connect(path, 10, isolation_level=None, check_same_thread=False)
        connection.text_factory = lambda text: text.decode(errors="replace")
        connection.create_function("crc", 1, crc, deterministic=True)
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version not in (*MIGRATIONS, SCHEMA_VERSION):
            connection.close()
            lost = (
                f"It has lost its tables, or is no store: restore it from a backup, with its {path.name}-wal."
            )
            raise InputError(
                f"{path} has schema version {version}, and this hortcast reads up to {SCHEMA_VERSION}. "
                + ("Upgrade hortcast, or give another folder to --store." if version else lost)
            )
        for setting in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {setting}")
        if version < SCHEMA_VERSION:
            _migrate(connection, version)
    except sqlite3.Error as error:
        raise InputError(
            f"{path} cannot be opened as a store: {error}. Check the folder and disk."
        ) from error
    return connection


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for step in range(version, SCHEMA_VERSION):
            MIGRATIONS[step](connection)
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
    connection.execute("VACUUM")
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _entry(number: int, name: str, settings: str | None, timezone: str | None, revision: int) -> Entry:
    return Entry(number, name, *_checked(settings, timezone), revision)


@lru_cache(maxsize=4096)
def _checked(settings: str | None, timezone: str | None) -> tuple[SiteConfig | None, str | None]:
    zone = None
    try:
        zone = timezone and zone_name(timezone)
        return SiteConfig.model_validate_json(settings or ""), zone
    except ValueError:
        return None, zone
