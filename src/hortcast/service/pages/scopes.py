"""Where in the site file an answer goes, so that it reaches what was asked about and nothing else."""

import glob
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import PurePath

from hortcast.config import ColumnSettings, SiteConfig
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.series.batches import Column
from hortcast.messages import File, Message
from hortcast.messages.message import within

Key = tuple[str, ...]
# How a file is written. Its maker writes the next one alike, and another maker does not.
OF_THE_FORMAT = ("encoding", "date_order", "decimal", "time_column", "time_marks", "missing")
_CUT_NAME = 60  # characters, to which the page cuts a file's name before its ending


def named_like(name: str) -> str:
    """A pattern for a file and those that differ from it only in their digits."""
    stem, ending = re.fullmatch(r"(.*?)((?:\.[^\W\d]\w{0,3}){0,2})", name, re.DOTALL).groups()  # type: ignore[union-attr]
    # A bare star would fit every file of that ending.
    digits = "*" if re.search(r"[^\W\d_]", stem) else "[0-9]*"
    pattern = re.sub(r"\d+", digits, glob.escape(stem))
    return pattern + "*" * (len(name) == _CUT_NAME and not pattern.endswith("*")) + ending


def for_its_file(key: Key, message: Message) -> Key:
    """A key on how a file is written, under a pattern for the file that the message is about."""
    if key[-1] not in OF_THE_FORMAT or "columns" in key[:-1]:
        return key
    name = key[1] if key[0] == "files" else next((file.name for file in files_in(message)), None)
    if name is None:
        return key
    # A workbook is decoded before it has sheets.
    file, colon, sheet = name.partition(":") if key[-1] != "encoding" else (name, "", "")
    return "files", named_like(file) + colon + glob.escape(sheet), key[-1]


def files_in(message: Message) -> Iterator[File]:
    """Those that it names, and those that the messages within it do."""
    for value in (value for inner in within(message) for value in inner.values.values()):
        for each in value if isinstance(value, list | tuple) else [value]:
            if isinstance(each, File | PurePath):
                yield each if isinstance(each, File) else File(str(each))


def label_of(column: Column) -> str:
    """Its name in the site file. The plots of a log are one column of it."""
    return (replace(column.heading, tags=()) if column.daily else column.heading).label


def column_keys(
    label: str, exports: Collection[str], stored: Collection[Column], config: SiteConfig
) -> list[Key]:
    """The keys for a column of some exports: under ``files`` if another has it too, or they have an answer there."""
    line = {label: ColumnSettings()}
    reached = {column.place for column in stored if setting_of(column.heading, line)}
    own = sorted(reached.intersection(exports))
    has_own_answer = any(
        label in config.files[pattern].columns
        for column in stored
        if column.place in own
        for pattern in config.patterns_for(column.path, column.sheet)
    )
    if own and (reached.difference(own) or has_own_answer):
        return [("files", glob.escape(export), "columns", label) for export in own]
    return [("columns", label)]


def stem_of(label: str) -> str:
    """What sibling columns have in common: their heading without its numbers and lone letters."""
    return re.sub(r"\d+|(?<![^\W\d_]|[(/°])[^\W\d_](?![^\W\d_]|[)/])", "#", label).casefold()
