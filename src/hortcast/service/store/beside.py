"""Opening a store from the terminal, while a service may be running on it."""

import sqlite3
import threading
from contextlib import closing
from pathlib import Path

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.service.store.database import FILE_NAME, Store, connect
from hortcast.service.store.schema import SCHEMA_VERSION


class StoreBeside(Store):
    """A store that is there already, without the claim that keeps a second service out."""

    def __init__(self, folder: Path) -> None:
        if not (path := folder / FILE_NAME).is_file():
            raise InputError(Message("service.no_store", folder=folder))
        if _version_of(path) < SCHEMA_VERSION:
            Store(folder).close()  # with the claim, so that it is not migrated under an earlier release
        self._lock, self._connection = threading.RLock(), connect(path)

    def close(self) -> None:
        """Close this connection, and leave the service's alone."""
        self._connection.close()


def _version_of(path: Path) -> int:
    try:
        with closing(sqlite3.connect(path)) as connection:
            return connection.execute("PRAGMA user_version").fetchone()[0]
    except sqlite3.Error as error:
        raise InputError(Message("service.store_unopened", path=path, cause=str(error))) from error
