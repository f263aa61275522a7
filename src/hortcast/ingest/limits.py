"""How much input is read. Past a limit the refusal is quick, and comes before the memory is taken."""

from hortcast.errors import InputError

MAX_FILES = 5_000
MAX_FILE_BYTES = 256 * 2**20  # as stored, and again once decompressed
MAX_ARCHIVE_BYTES = 2**30  # of a ZIP archive's files together, once decompressed
MAX_COLUMNS = 2_000
MAX_SHEET_CELLS = 50_000_000  # of one workbook sheet or Parquet file
MAX_VALUES = 200_000_000  # of all files together, and again of the site's grids


def check(where: str, what: str, amount: int, limit: int) -> None:
    """Refuse an amount past its limit."""
    if amount > limit:
        raise InputError(
            f"{where}: more than {limit:,} {what}, which is the limit. "
            "Export a shorter period or fewer columns, in one file a month."
        )
