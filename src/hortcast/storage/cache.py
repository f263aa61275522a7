"""Tables that were fetched, kept on disk for other runs and other houses. Losing one only costs a request."""

import contextlib
import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from hortcast.errors import Damaged
from hortcast.storage.files import replacing
from hortcast.storage.packing import pack, unpack

_SUFFIX = ".safetensors"


class Cached(NamedTuple):
    """A ``table`` on a UTC index, when it was fetched, and what else is known ``about`` it."""

    table: pd.DataFrame
    at: pd.Timestamp
    about: dict[str, Any]


class Cache:
    """One folder under ``~/.cache/hortcast``. A key is any text, and shows in no file's name."""

    def __init__(self, *parts: str) -> None:
        self._folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "hortcast", *parts)

    def get(self, key: str) -> Cached | None:
        """None if it is not there, or is damaged."""
        return _read(self._file(key))

    def all(self) -> list[Cached]:
        """The oldest first."""
        found = filter(None, map(_read, self._folder.glob(f"*{_SUFFIX}")))
        return sorted(found, key=lambda cached: cached.at)

    def put(self, key: str, table: pd.DataFrame, at: pd.Timestamp, **about: Any) -> None:
        """A home that cannot be written to is no error."""
        arrays = {str(name): column.to_numpy(float) for name, column in table.items()}
        header = {"at": at.isoformat(), "columns": list(arrays), "about": about}
        with contextlib.suppress(OSError), replacing(self._file(key)) as scratch:
            scratch.write_bytes(
                pack(header, arrays | {"time": pd.DatetimeIndex(table.index).as_unit("s").asi8})
            )

    def remove(self, key: str) -> None:
        """It need not be there."""
        with contextlib.suppress(OSError):
            self._file(key).unlink()

    def remove_before(self, time: pd.Timestamp) -> None:
        """All that was written earlier."""
        for file in self._folder.glob(f"*{_SUFFIX}"):
            with contextlib.suppress(OSError):
                if file.stat().st_mtime < time.timestamp():
                    file.unlink()

    def _file(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(key.encode()).hexdigest()[:24]}{_SUFFIX}"


def _read(file: Path) -> Cached | None:
    try:
        header, arrays = unpack(file.read_bytes())
    except (OSError, Damaged):
        return None
    times = pd.to_datetime(arrays["time"], unit="s", utc=True)
    return Cached(pd.DataFrame(arrays, times, header["columns"]), pd.Timestamp(header["at"]), header["about"])
