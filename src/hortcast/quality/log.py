"""The record of what was read, mapped, converted, flagged and ignored."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, SupportsInt

import pandas as pd

from hortcast.output import jsonable

Status = Literal["mapped", "kept", "ignored"]


@dataclass(frozen=True)
class FileEntry:
    """A table that was read. ``first`` and ``last`` are as the file's own clock shows them."""

    file: str
    rows: int
    first: pd.Timestamp
    last: pd.Timestamp
    step_seconds: float | None
    clock: str


@dataclass(frozen=True)
class ColumnEntry:
    """What became of a column: a glossary quantity, an input under its own name, or nothing."""

    file: str
    column: str
    status: Status
    name: str = ""
    unit: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Flag:
    """A count of readings that were dropped or changed; ``date`` is set for a single day's entry."""

    name: str
    cause: str
    count: int = 1
    date: pd.Timestamp | None = None


@dataclass
class ReadingLog:
    """Everything that was done to the data on its way into a site.

    Attributes:
        notes: Decisions that were taken, as sentences.
        questions: What could not be settled, each with the line of the site file that settles it.
        problems: Faults so grave that no forecast may be made.
    """

    files: list[FileEntry] = field(default_factory=list)
    columns: list[ColumnEntry] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def flag(self, name: str, cause: str, count: SupportsInt) -> None:
        """Add to the count of readings of ``name`` that were dropped or changed for ``cause``."""
        if not count:
            return
        for position, known in enumerate(self.flags):
            if (known.name, known.cause, known.date) == (name, cause, None):
                self.flags[position] = Flag(name, cause, known.count + int(count))
                return
        self.flags.append(Flag(name, cause, int(count)))

    def note(self, text: str) -> None:
        """Record a decision, once."""
        if text not in self.notes:
            self.notes.append(text)

    def ask(self, text: str) -> None:
        """Record an open question, once."""
        if text not in self.questions:
            self.questions.append(text)

    def to_dict(self) -> dict[str, Any]:
        """The record in the types that JSON has."""
        return jsonable(asdict(self))
