"""Copying the store out and back in, with SQLite's online backup, which a running service does not hinder."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.store.database import FILE_NAME, claim, connect, keep_private
from hortcast.service.store.schema import SCHEMA_VERSION
from hortcast.storage.files import replacing

_PATIENCE_S = 60  # for a running service to end a transaction
_REVISIONS_AHEAD = 2**20  # more than a service can go through while a restore is under way


def back_up(folder: Path, out: Path) -> None:
    """Write the store in ``folder``, as it is at one moment, to a new file that only its owner can read."""
    if not (path := folder / FILE_NAME).is_file():
        raise InputError(Message("service.no_store", folder=folder))
    if out.exists():
        raise InputError(Message("service.backup_exists", path=out))
    with replacing(out) as scratch:
        scratch.touch(0o600)
        _copy(path, scratch)


def restore(backup: Path, folder: Path) -> Path | None:
    """Put a backup in the place of the store in ``folder``, in one transaction. Gives where the old one is kept."""
    if not backup.is_file():
        raise InputError(Message("files.no_such_path", file=backup))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path, kept = folder / FILE_NAME, folder / f"before-restore-{datetime.now():%Y%m%d-%H%M%S-%f}.sqlite"
    with TemporaryDirectory(dir=folder) as scratch:
        _copy(backup, copy := Path(scratch, backup.name))
        with closing(connect(copy)) as new:  # which brings that of an earlier release up to date
            if not path.exists():
                _write(new, path)
                return None
            try:
                back_up(folder, kept)
            except InputError:
                return _replace_damaged(new, path, kept)
            new.execute("ATTACH ? AS old", [str(kept)])
            _keep_people(new)
            _outdate_caches(new)
            new.execute("DETACH old")
            _write(new, path)
    return kept


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise InputError(Message("service.not_a_sound_store", path=path, cause=str(error))) from error


def _copy(source: Path, target: Path) -> None:
    """Copy a store into one file that needs no log, and check the copy."""
    address = f"{source.resolve().as_uri()}?mode=ro"
    with (
        _naming(source),
        closing(sqlite3.connect(address, _PATIENCE_S, uri=True)) as old,
        closing(sqlite3.connect(target)) as new,
    ):
        old.backup(new)
        new.execute("PRAGMA journal_mode = DELETE")
        if (verdict := new.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
        new.execute("SELECT revision FROM sites")


def _write(new: sqlite3.Connection, path: Path) -> None:
    with _naming(path), closing(sqlite3.connect(path, _PATIENCE_S)) as store:
        keep_private(path)
        new.backup(store)


def _replace_damaged(new: sqlite3.Connection, path: Path, kept: Path) -> Path:
    """A store that cannot be copied is moved aside with its log. No service may have it open."""
    with closing(claim(path.parent)):
        for ending in ("", "-wal", "-shm"):
            if (file := Path(f"{path}{ending}")).exists():
                file.rename(f"{kept}{ending}")
        _write(new, path)
    return kept


def _keep_people(new: sqlite3.Connection) -> None:
    """A restore must let in no person, password or token that has been shut out since, nor shut out those who came.

    Only another store's backup brings its own people, if it has any.
    """
    if new.execute("PRAGMA old.user_version").fetchone()[0] != SCHEMA_VERSION:
        return
    is_another = new.execute("SELECT * FROM main.identity EXCEPT SELECT * FROM old.identity").fetchone()
    if is_another and new.execute("SELECT 1 FROM main.people").fetchone():
        return
    new.executescript(
        """
        BEGIN;
        CREATE TEMP TABLE in_both AS SELECT id FROM main.sites JOIN old.sites USING (id, name);
        -- A house that comes back does so with the rights that people had to it.
        CREATE TEMP TABLE kept_rights AS
            SELECT * FROM old.rights WHERE site IN in_both UNION ALL
            SELECT * FROM main.rights WHERE site NOT IN in_both AND person IN (SELECT id FROM old.people);
        DELETE FROM main.people;
        DELETE FROM main.sessions;
        DELETE FROM main.sign_in_links;
        UPDATE main.identity SET name = (SELECT name FROM old.identity);
        INSERT INTO main.people SELECT * FROM old.people;
        INSERT INTO main.sessions SELECT * FROM old.sessions;
        INSERT INTO main.rights SELECT * FROM kept_rights;
        INSERT INTO main.tokens SELECT * FROM old.tokens WHERE site IS NULL OR site IN in_both;
        COMMIT;
        """
    )


def _outdate_caches(new: sqlite3.Connection) -> None:
    """A service keeps things in memory by a site's number and revision, so none of those may come round again."""
    ahead = new.execute("SELECT coalesce(max(revision), 0) FROM old.sites").fetchone()[0] + _REVISIONS_AHEAD
    for table in ("sites", "replays"):
        new.execute(
            f"UPDATE main.{table} SET revision = revision + ?1, past_revision = past_revision + ?1", [ahead]
        )
    sequences = "SELECT * FROM main.sqlite_sequence UNION ALL SELECT * FROM old.sqlite_sequence"
    latest = new.execute(f"SELECT name, max(seq) FROM ({sequences}) GROUP BY name").fetchall()
    new.execute("DELETE FROM main.sqlite_sequence")
    new.executemany("INSERT INTO main.sqlite_sequence VALUES (?, ?)", latest)
