"""The account of a reading: what became of every file, column and row, and what was left unsettled."""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, SupportsInt

import pandas as pd

from hortcast.glossary import TARGETS
from hortcast.quality.questions import Question, listed
from hortcast.storage.files import jsonable

Status = Literal["mapped", "kept", "ignored"]
Fate = Literal["used", "merged", "kept", "left out"]
FATES: tuple[Fate, ...] = ("used", "merged", "kept", "left out")


@dataclass(eq=False)
class ColumnEntry:
    """What became of a column: a glossary quantity (or the time), an input under its own name, or nothing.

    Attributes:
        merged: Whether it makes its quantity together with other columns.
    """

    file: str
    column: str
    status: Status = "ignored"
    name: str = ""
    unit: str = ""
    detail: str = ""
    merged: bool = False

    @property
    def fate(self) -> Fate:
        """The outcome in a word."""
        if self.status == "mapped":
            return "merged" if self.merged else "used"
        return "kept" if self.status == "kept" else "left out"

    def settle(
        self, status: Status, detail: str, name: str = "", unit: str = "", merged: bool = False
    ) -> None:
        """Enter the outcome."""
        self.status, self.detail, self.name, self.unit, self.merged = status, detail, name, unit, merged


@dataclass(frozen=True)
class RowCount:
    """Rows of one table that share a fate."""

    fate: Fate
    reason: str
    count: int


@dataclass(eq=False)
class FileEntry:
    """A table that was read. ``first`` and ``last`` are as the file's own clock shows them.

    Attributes:
        rows: Those that have a time.
        set_aside: The rows that were dropped or merged while they were put in time.
        sources: For each source in the table, such as a sensor: its other rows, and the columns made of them.
    """

    file: str
    rows: int
    first: pd.Timestamp
    last: pd.Timestamp
    step_seconds: float | None
    clock: str
    set_aside: list[RowCount] = field(default_factory=list)
    sources: list[tuple[int, list[ColumnEntry]]] = field(default_factory=list)

    def row_counts(self) -> list[RowCount]:
        """What became of the rows below the header that hold anything. A row fares as its best column does."""
        counts: dict[tuple[Fate, str], int] = {}
        for rows, columns in self.sources:
            best = min(columns, key=lambda column: FATES.index(column.fate), default=None)
            outcome: tuple[Fate, str] = ("left out", best.detail if best else "no column holds a measurement")
            if best and best.status != "ignored":
                outcome = (
                    ("used", "") if best.status == "mapped" else ("kept", "no column is in the glossary")
                )
            counts[outcome] = counts.get(outcome, 0) + rows
        for each in self.set_aside:
            counts[each.fate, each.reason] = counts.get((each.fate, each.reason), 0) + each.count
        return [RowCount(*outcome, count) for outcome, count in counts.items() if count]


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
        passed_over: The files, folders and sheets that were left out whole, each with the reason.
        unread: Those of them that look like exports, but hold nothing that could be read.
        notes: Decisions that were taken, as sentences.
        open_questions: What could not be settled, by kind.
        problems: Faults so grave that no forecast may be made.
    """

    files: list[FileEntry] = field(default_factory=list)
    passed_over: dict[str, str] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    columns: list[ColumnEntry] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    open_questions: dict[str, Question] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    @property
    def questions(self) -> list[str]:
        """The open questions, each with the lines of the site file that settle it; the gravest first."""
        asked = map(str, sorted(self.open_questions.values(), key=lambda doubt: not doubt.targets))
        return [text for text in asked if text not in self.problems]

    @property
    def withheld(self) -> dict[str, str]:
        """The targets that are not forecast until a question is settled, each with that question."""
        waiting = {
            target: [str(doubt) for doubt in self.open_questions.values() if target in doubt.targets]
            for target in TARGETS
        }
        return {target: "\n".join(texts) for target, texts in waiting.items() if texts}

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

    def ask(self, question: Question) -> None:
        """Record an open question, together with any other of its kind."""
        known = self.open_questions.get(question.text)
        self.open_questions[question.text] = (known or question).joined(question)

    def column(self, file: object, label: str) -> ColumnEntry:
        """Open the entry of a column, for whatever decides its fate to settle."""
        self.columns.append(ColumnEntry(str(file), label))
        return self.columns[-1]

    def columns_once(self) -> list[tuple[ColumnEntry, list[str]]]:
        """The columns, where one that fares alike in several files stands once, with those files."""
        alike: dict[tuple[object, ...], list[ColumnEntry]] = {}
        for entry in self.columns:
            outcome = entry.column, entry.fate, entry.name, entry.unit, entry.detail
            alike.setdefault(outcome, []).append(entry)
        files = [list(dict.fromkeys(entry.file for entry in entries)) for entries in alike.values()]
        return [
            (replace(entries[0], file=listed(names, 1)), names)
            for entries, names in zip(alike.values(), files, strict=True)
        ]

    def to_dict(self) -> dict[str, Any]:
        """The record in the types that JSON has."""
        facts = ("file", "rows", "first", "last", "step_seconds", "clock")
        return jsonable(
            {
                "files": [
                    {fact: getattr(entry, fact) for fact in facts}
                    | {"row_counts": [asdict(count) for count in entry.row_counts()]}
                    for entry in self.files
                ],
                "passed_over": [{"file": file, "reason": why} for file, why in self.passed_over.items()],
                "columns": [
                    asdict(entry) | {"fate": entry.fate, "files": files}
                    for entry, files in self.columns_once()
                ],
                "flags": [asdict(flag) for flag in self.flags],
                "notes": self.notes,
                "questions": self.questions,
                "withheld": self.withheld,
                "problems": self.problems,
            }
        )
