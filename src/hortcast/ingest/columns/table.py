"""A table as it stands in a file, before anything in it has a meaning."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from hortcast.config import ColumnSettings, FileSettings
from hortcast.errors import InputError
from hortcast.ingest.text.cells import Numbers, distinct, numbers
from hortcast.messages import File, Message, Setting


class NoTable(InputError):
    """A file or sheet holds nothing by time. Among other files, it is passed over."""

    def __init__(self, file: File, cause: Message, advice: Message | None = None) -> None:
        super().__init__(Message("files.no_table", file=file, cause=cause, advice=advice))
        self.file, self.cause, self.advice = file, cause, advice

    def __reduce__(self) -> tuple[type[InputError], tuple[Message]]:
        return InputError, (self.message,)  # a job's worker sends back the message alone


class NoMeasurements(NoTable):
    """Nor does it name any quantity, so nothing is lost by passing over it."""


@dataclass(frozen=True)
class Heading:
    """What the header rows say of one column. ``tags`` tell it from its like, and say nothing of what it is."""

    name: str
    qualifiers: tuple[str, ...] = ()
    unit: str = ""
    tags: tuple[str, ...] = ()

    @cached_property
    def label(self) -> str:
        """The column's name in messages, in the site file and, if it is not mapped, in the site."""
        unit = self.unit and f"({self.unit})"
        return " ".join(filter(None, (self.name, *self.qualifiers, *self.tags, unit)))

    @property
    def untagged(self) -> "Heading":
        """The heading that it shares with its like, such as the other plots."""
        return replace(self, tags=()) if self.tags else self


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a table comes from, and the site file's settings for it.

    Attributes:
        arrival: Orders those that came in turn.
        is_vouched_for: Whether it is known to be of the house.
    """

    path: Path
    settings: FileSettings
    sheet: str = ""
    arrival: int = 0
    is_vouched_for: bool = False

    @property
    def overlap(self) -> str | None:
        """What it is known to be beside other tables of the same time."""
        return self.settings.overlap or ("sensor" if self.is_vouched_for else None)

    def __str__(self) -> str:
        return f"{self.path}:{self.sheet}" if self.sheet else str(self.path)

    @cached_property
    def file(self) -> File:
        """As a message names it."""
        return File(str(self))

    @property
    def pattern(self) -> str:
        """As the site file names it."""
        return f"{self.path.name}:{self.sheet}" if self.sheet else self.path.name

    @cached_property
    def stem(self) -> str:
        """The file's name without its endings."""
        return re.sub(r"(\.\w+)?(\.gz)?$", "", self.path.name, flags=re.IGNORECASE)

    @property
    def name(self) -> str:
        """What its maker called the table: the sheet, or else the file."""
        return self.sheet or self.stem

    def alone(self, setting: Setting) -> Setting:
        """A setting for this table alone."""
        return replace(setting, key=("files", self.pattern, *setting.key))


@dataclass(eq=False)
class Table:
    """Headings, and for each a column of numbers or text.

    Attributes:
        anchor: The position of the column by which the rows of data were found.
        title: The text above the header.
        decimal: The decimal mark, if the table shows it.
        zone: The clock, if the format fixes it; ``region`` is the place's own time zone.
        known: What a vendor's format says its columns are, by label.
        preceding: The labels of columns that describe the interval before their time.
        dropped: How many rows could not be split into these columns, by cause.
    """

    origin: Origin
    headings: list[Heading]
    cells: list[pa.Array]
    anchor: int
    title: str = ""
    decimal: str | None = None
    zone: str | None = None
    region: str | None = None
    known: dict[str, ColumnSettings] = field(default_factory=dict)
    preceding: frozenset[str] = frozenset()
    dropped: Counter[Message] = field(default_factory=Counter)

    @property
    def text_columns(self) -> list[int]:
        """The positions of the columns that were not read as plain numbers."""
        return [column for column, cells in enumerate(self.cells) if pa.types.is_string(cells.type)]

    def texts(self, column: int) -> list[str]:
        """The different cells of a column."""
        return distinct(self.cells[column])[0]

    def numbers(self, column: int, missing: Sequence[float] = ()) -> Numbers:
        """A column as numbers, without those that stand for a ``missing`` one."""
        return numbers(
            self.cells[column], self.decimal, missing, (self.origin.file, self.headings[column].label)
        )

    def marking_ends(self) -> "Table":
        """The table, with every column describing the interval before its time."""
        return replace(self, preceding=frozenset(heading.label for heading in self.headings))


def column_setting(
    label: str, quantity: str, unit: str | None = None, *, assumed: Any = None, **more: Any
) -> Setting:
    """The setting that says what a column is. An empty ``unit`` is a blank to fill in."""
    stated = {"unit": unit, **more} if unit is not None else more
    return Setting(("columns", label), {"quantity": quantity, **stated} if stated else quantity, assumed)


def settings_for_one_of(labels: list[str], quantity: str) -> list[Setting]:
    """Settings that make the first column a quantity, and keep the others under their own names."""
    first, *others = dict.fromkeys(labels)
    return [column_setting(first, quantity), *(column_setting(label, "keep") for label in others)]
