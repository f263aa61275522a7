"""How much input is read. Past a limit the refusal is quick, and comes before the memory is taken."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from hortcast.errors import InputError

MAX_FILES = 5_000
MAX_FILE_BYTES = 256 * 2**20  # as stored, and again once decompressed
MAX_ARCHIVE_BYTES = 2**30  # of a ZIP archive's files together, once decompressed
MAX_COLUMNS = 2_000
MAX_SHEET_CELLS = 50_000_000  # of one workbook sheet or Parquet file
MAX_VALUES = 200_000_000  # of all files together, and again of the site's grids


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


def check(where: str, what: str, amount: int, limit: int) -> None:
    """Refuse an amount past its limit."""
    if amount > limit:
        raise InputError(
            f"{where}: more than {limit:,} {what}, which is the limit. "
            "Export a shorter period or fewer columns, in one file a month."
        )
