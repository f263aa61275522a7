"""The service's one SQLite file: sites, readings, models and the forecasts issued."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from hortcast.config import SiteConfig, zone_name
from hortcast.errors import Damaged, InputError
from hortcast.messages import Message
from hortcast.service.store.schema import FIRST_SCHEMA, MIGRATIONS, SCHEMA_VERSION, crc
from hortcast.storage.files import replacing

FILE_NAME = "hortcast.sqlite"
# SQL for the last import of the site ?1, as it is when the statement runs.
LAST_IMPORT = "(SELECT coalesce(max(last_import), 0) FROM sites WHERE id = ?1)"


class UnknownSite(InputError):
    """No site has that name."""


class UnknownImport(InputError):
    """The site has no import of that number."""


class Conflict(InputError):
    """A sound request that the site's present state does not allow."""


@dataclass(frozen=True)
class Entry:
    """A site as the store lists it.

    Attributes:
        settings: None if they are damaged.
        timezone: The one in the settings, or else the one that the first readings showed.
        revision: Goes up with every change that could alter a forecast.
        past_revision: Goes up with every change that could alter a replay of its past.
        last_import, last_backfill: The numbers of its last import, and of the last that changed its past hours.
    """

    id: int
    name: str
    settings: SiteConfig | None
    timezone: str | None
    revision: int
    past_revision: int
    last_import: int
    last_backfill: int

    @property
    def config(self) -> SiteConfig:
        """The settings, which must be sound."""
        if self.settings is None:
            raise Damaged(Message("service.damaged_settings", site=self.name))
        return self.settings


class Store:
    """One connection, shared by all threads. A transaction is on disk by the time that it ends."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = threading.RLock()
        self._claim = claim(folder)
        try:
            self._connection = connect(folder / FILE_NAME)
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
            try:
                return self._connection.execute(statement, values).fetchall()
            except sqlite3.IntegrityError as error:
                if error.sqlite_errorname != "SQLITE_CONSTRAINT_FOREIGNKEY":
                    raise
                raise UnknownSite(Message("service.removed_meanwhile")) from error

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
        raise UnknownSite(Message("service.unknown_site", site=name))

    def save_site(self, name: str, config: SiteConfig, timezone: str | None) -> Entry:
        """Create a site, or change its settings."""
        self.rows(
            "INSERT INTO sites (name, settings, timezone, checksum) VALUES (?1, ?2, ?3, crc(?2)) "
            "ON CONFLICT (name) DO UPDATE "
            "SET settings = ?2, timezone = ?3, checksum = crc(?2), "
            "revision = revision + 1, past_revision = past_revision + 1",
            name,
            config.model_dump_json(exclude_unset=True),
            timezone,
        )
        return self.entry(name)

    def touch(self, entry: Entry, changes_past: bool = False) -> None:
        """Mark the site's forecasts as out of date, and if it ``changes_past`` its replayed ones too."""
        self.rows(
            "UPDATE sites SET revision = revision + 1, past_revision = past_revision + ? WHERE id = ?",
            changes_past,
            entry.id,
        )

    def delete(self, entry: Entry) -> None:
        """Remove a site with all that it has."""
        self.rows("DELETE FROM sites WHERE id = ?", entry.id)

    def _entries(self, condition: str, *values: Any) -> list[Entry]:
        settings = "iif(checksum = crc(CAST(settings AS BLOB)), settings, NULL)"
        columns = f"id, name, {settings}, timezone, revision, past_revision, last_import, last_backfill"
        return [_entry(*row) for row in self.rows(f"SELECT {columns} FROM sites {condition}", *values)]


def claim(folder: Path) -> sqlite3.Connection:
    """Hold a lock that ends with the process, however that ends. It is on a file apart, so backups can read."""
    connection = sqlite3.connect(folder / "hortcast.lock", 0, isolation_level=None, check_same_thread=False)
    try:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        connection.close()
        raise InputError(Message("service.store_in_use", folder=folder, cause=str(error))) from error
    return connection


def connect(path: Path) -> sqlite3.Connection:
    """Open the store at the present version. A file appears only once it has tables, so an empty one is damage."""
    try:
        if not path.exists():
            with replacing(path) as scratch, closing(sqlite3.connect(scratch)) as new:
                new.executescript(FIRST_SCHEMA)
        if not path.stat().st_size:
            raise Damaged(Message("service.store_is_empty", path=path))
        keep_private(path)
        connection = sqlite3.connect(path, 10, isolation_level=None, check_same_thread=False)
        connection.text_factory = lambda text: text.decode(errors="replace")
        connection.create_function("crc", 1, crc, deterministic=True)
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version not in (*MIGRATIONS, SCHEMA_VERSION):
            connection.close()
            if not version:
                raise InputError(Message("service.store_lost_tables", path=path))
            raise InputError(
                Message("service.store_is_newer", path=path, version=version, known=SCHEMA_VERSION)
            )
        for setting in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {setting}")
        if version < SCHEMA_VERSION:
            _migrate(connection, version)
    except sqlite3.Error as error:
        raise InputError(Message("service.store_unopened", path=path, cause=str(error))) from error
    return connection


def keep_private(path: Path) -> None:
    """A store holds the keys to other services, and its folder may be open to all. SQLite's log takes its mode."""
    with suppress(PermissionError):  # another user's file, or a drive that has no modes
        path.chmod(0o600)


def _migrate(connection: sqlite3.Connection, version: int) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        for step in range(version, SCHEMA_VERSION):
            MIGRATIONS[step](connection)
        connection.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
    connection.execute("VACUUM")
    connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _entry(number: int, name: str, settings: str | None, timezone: str | None, *revisions: int) -> Entry:
    return Entry(number, name, *_checked(settings, timezone), *revisions)


@lru_cache(maxsize=4096)
def _checked(settings: str | None, timezone: str | None) -> tuple[SiteConfig | None, str | None]:
    zone = None
    try:
        zone = timezone and zone_name(timezone)
        return SiteConfig.model_validate_json(settings or ""), zone
    except ValueError:
        return None, zone
