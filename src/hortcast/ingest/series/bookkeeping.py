"""The columns of a table that hold measurements, and an entry in the account for each that does not."""

import numpy as np

from hortcast.config import LABELS
from hortcast.errors import InputError
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.series.identity import CHANNEL_WORDS
from hortcast.ingest.text.cells import Numbers, distinct, holds_nothing, numbers
from hortcast.ingest.text.words import concepts, key
from hortcast.quality.log import ReadingLog

_NUMBERING = frozenset({"bookkeeping", "id", "number"})
_LEAST_COUNT = 10  # rows that go up by one each, which no measurement does
_KEY_ROLES = {
    "unit": "gives each row's unit",
    "name": "names each row's variable",
    "unknown": "tells the rows of several sources apart",
}


def measurements_in(
    table: Table, times: tuple[int, ...], keys: dict[int, str], log: ReadingLog
) -> tuple[dict[int, Numbers], dict[str, str]]:
    """The columns of numbers by position, and the other columns that hold one label throughout."""
    columns, constants = {}, {}
    for column, (heading, cells) in enumerate(zip(table.headings, table.cells, strict=True)):
        setting = setting_of(heading, table.origin.settings.columns)
        is_mapped = setting is not None and setting.quantity not in ("ignore", *LABELS)
        if column in keys:
            role = _KEY_ROLES.get(keys[column], f"says which {keys[column]} a row is of")
            log.column(table.origin, heading.label).settle("mapped", role, "label")
        elif column in times:
            if setting and setting.quantity != "keep":
                raise _not_a_measurement(
                    table, heading, "it gives the rows' times. Name another with `time_column`"
                )
            log.column(table.origin, heading.label).settle("mapped", "", "time")
        elif setting and setting.quantity == "ignore":
            log.column(table.origin, heading.label).settle("ignored", "the site file says so")
        else:
            where = f"{table.origin}, column {heading.label!r}"
            read = numbers(cells, table.decimal, table.origin.settings.missing, where)
            if is_mapped and read.are_text and np.isnan(read.values).all():
                raise _not_a_measurement(table, heading, f"it holds text, such as {read.example[:40]!r}")
            why = _why_not(heading, read, is_mapped, bool(keys))
            if not why:
                columns[column] = read
                continue
            if why != "empty" or not heading.name.startswith("column "):
                log.column(table.origin, heading.label).settle("ignored", why)
            if why != "empty" and len(texts := distinct(cells)[0]) == 1:
                constants[heading.label] = texts[0]
    return columns, constants


def _why_not(heading: Heading, read: Numbers, is_mapped: bool, is_long: bool) -> str:
    """The reason that a column is no measurement, if there is one."""
    is_empty = holds_nothing(read.values)
    if read.unreadable and (is_empty or (read.are_text and not is_long and not is_mapped)):
        return f"text, such as {read.example[:40]!r}"
    if is_empty:
        return "empty"
    meaning, said = meaning_of(heading), concepts(heading.name)
    if is_mapped or meaning.unit or (meaning.quantity and "id" not in said):
        return ""
    if heading.name == "#" or (said & {"bookkeeping", "id"} and said <= _NUMBERING):
        return "bookkeeping"
    if any(value % 1 > 0 for value in read.values[:_LEAST_COUNT].tolist()):
        return ""
    if "id" in said or key(heading.name) in CHANNEL_WORDS:
        return "" if (read.values % 1 > 0).any() else "bookkeeping: it numbers something"
    counts = len(read.values) >= _LEAST_COUNT and np.mean(np.abs(np.diff(read.values)) == 1) > 0.95
    return "bookkeeping: it counts the rows" if counts and np.ptp(read.values[:_LEAST_COUNT]) > 2 else ""


def _not_a_measurement(table: Table, heading: Heading, cause: str) -> InputError:
    return InputError(
        f"{table.origin}: the site file says what the column {heading.label!r} holds, but {cause}, or remove that line."
    )
