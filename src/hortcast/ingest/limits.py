"""How much input is read. Past a limit the refusal is quick, and comes before the memory is taken."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Literal

from hortcast.errors import InputError
from hortcast.messages import File, Message

MAX_FILES = 5_000
MAX_FILE_BYTES = 256 * 2**20  # as stored, and again once decompressed
MAX_ARCHIVE_BYTES = 2**30  # of a ZIP archive's files together, once decompressed
MAX_COLUMNS = 2_000
MAX_SHEET_CELLS = 50_000_000  # of one workbook sheet or Parquet file
MAX_SPARE_CELLS = 8_000_000  # that a workbook's sheets may span however few are filled: 256 MB in memory
SPARSEST = 20  # cells more for each that is filled, as in a table with a column for each of 20 sensors
MAX_VALUES = 200_000_000  # of all files together, and again of the site's grids

Counted = Literal[
    "files", "bytes", "unpacked", "tables", "columns", "series", "cells", "sheet", "line", "values", "grid"
]
_share: ContextVar[float] = ContextVar("share", default=1.0)


@contextmanager
def files_of_at_most(size: int) -> Iterator[None]:
    """Within the block, a file may unpack to ``size`` bytes, and the other limits of size shrink alike."""
    token = _share.set(min(size / MAX_FILE_BYTES, 1))
    try:
        yield
    finally:
        _share.reset(token)


def sized(limit: int) -> int:
    """A limit of size as it is in force."""
    return round(limit * _share.get())


def check(where: Path | File | list[File], what: Counted, amount: int, limit: int) -> None:
    """Refuse an amount past its limit."""
    if amount > limit:
        raise InputError(
            Message("files.over_limit", where=where, limit=limit, what=Message(f"files.limit_of_{what}"))
        )
