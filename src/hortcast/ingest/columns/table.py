"""A table as it stands in a file, before anything in it has a meaning."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from hortcast.config import ColumnSettings, FileSettings
from hortcast.errors import InputError


class NoTable(InputError):
    """A file or sheet holds nothing by time. Among other files, it is passed over."""

    def __init__(self, where: object, reason: str, *lines: str) -> None:
        super().__init__("\n    ".join([f"{where}: {reason}", *lines]))
        self.where, self.reason, self.lines = str(where), reason, lines

    def __reduce__(self) -> tuple[type[InputError], tuple[str]]:
        return InputError, (str(self),)  # a job's worker sends back the message alone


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
        return " ".join(
            filter(None, (self.name, *self.qualifiers, *self.tags, self.unit and f"({self.unit})"))
        )


@dataclass(frozen=True, eq=False)
class Origin:
    """Where a table comes from, and the site file's settings for it."""

    path: Path
    settings: FileSettings
    sheet: str = ""

    def __str__(self) -> str:
        return f"{self.path}:{self.sheet}" if self.sheet else str(self.path)

    @cached_property
    def stem(self) -> str:
        """The file's name without its endings."""
        return re.sub(r"(\.\w+)?(\.gz)?$", "", self.path.name, flags=re.IGNORECASE)

    def setting(self, line: str) -> str:
        """A line of the site file that holds for this table alone."""
        pattern = f"{self.path.name}:{self.sheet}" if self.sheet else self.path.name
        return f"files.{quoted(pattern)}.{line}"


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
    dropped: dict[str, int] = field(default_factory=dict)


def quoted(text: str) -> str:
    """Text as a TOML string."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def column_line(label: str, quantity: str, unit: str = "", more: str = "") -> str:
    """The line of the site file that says what a column is."""
    if not unit and not more:
        return f"columns.{quoted(label)} = {quoted(quantity)}"
    settings = filter(None, (f"quantity = {quoted(quantity)}", unit and f"unit = {quoted(unit)}", more))
    return f"columns.{quoted(label)} = {{ {', '.join(settings)} }}"
