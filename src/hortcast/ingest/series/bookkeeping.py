"""The columns of a table that hold measurements, and an entry in the account for each that does not."""

import numpy as np

from hortcast.config import LABELS
from hortcast.errors import InputError
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.columns.table import Heading, Table
from hortcast.ingest.series.identity import CHANNEL_WORDS
from hortcast.ingest.text.cells import Numbers, holds_nothing
from hortcast.ingest.text.words import concepts, key
from hortcast.messages import Message
from hortcast.quality.log import ReadingLog

_NUMBERING = frozenset({"bookkeeping", "id", "number"})
_LEAST_COUNT = 10  # rows that go up by one each, which no measurement does


def measurements_in(
    table: Table, times: tuple[int, ...], keys: dict[int, str], log: ReadingLog
) -> tuple[dict[int, Numbers], dict[str, str]]:
    """The columns of numbers by position, and the other columns that hold one label throughout."""
    columns, constants, file = {}, {}, table.origin.file
    for column, heading in enumerate(table.headings):
        setting = setting_of(heading, table.origin.settings.columns)
        is_mapped = setting is not None and setting.quantity not in ("ignore", *LABELS)
        if column in keys:
            role = Message("columns.key", kind=keys[column])
            log.column(table.origin, heading.label).settle("mapped", role, "label")
        elif column in times:
            if setting and setting.quantity != "keep":
                raise InputError(Message("columns.mapped_time", file=file, column=heading.label))
            log.column(table.origin, heading.label).settle("mapped", "", "time")
        elif setting and setting.quantity == "ignore":
            log.column(table.origin, heading.label).settle("ignored", Message("reading.by_settings"))
        else:
            read = table.numbers(column, table.origin.settings.missing)
            if is_mapped and read.are_text and np.isnan(read.values).all():
                raise InputError(
                    Message("columns.mapped_text", file=file, column=heading.label, example=read.example[:40])
                )
            why = _why_not(heading, read, is_mapped, bool(keys))
            if not why:
                columns[column] = read
                continue
            if why.code != "columns.empty" or not heading.name.startswith("column "):
                log.column(table.origin, heading.label).settle("ignored", why)
            if why.code != "columns.empty" and len(texts := table.texts(column)) == 1:
                constants[heading.label] = texts[0]
    return columns, constants


def _why_not(heading: Heading, read: Numbers, is_mapped: bool, is_long: bool) -> Message | None:
    """The reason that a column is no measurement, if there is one."""
    is_empty = holds_nothing(read.values)
    if read.unreadable and (is_empty or (read.are_text and not is_long and not is_mapped)):
        return Message("columns.text", example=read.example[:40])
    if is_empty:
        return Message("columns.empty")
    meaning, said = meaning_of(heading), concepts(heading.name)
    if is_mapped or meaning.unit or (meaning.quantity and "id" not in said):
        return None
    if heading.name == "#" or (said & {"bookkeeping", "id"} and said <= _NUMBERING):
        return Message("columns.bookkeeping")
    if any(value % 1 > 0 for value in read.values[:_LEAST_COUNT].tolist()):
        return None
    if "id" in said or key(heading.name) in CHANNEL_WORDS:
        return None if (read.values % 1 > 0).any() else Message("columns.numbering")
    counts = len(read.values) >= _LEAST_COUNT and np.mean(np.abs(np.diff(read.values)) == 1) > 0.95
    return Message("columns.row_counter") if counts and np.ptp(read.values[:_LEAST_COUNT]) > 2 else None
