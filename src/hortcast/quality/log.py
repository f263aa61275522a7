"""The account of a reading: what became of every file, column and row, and what was left unsettled."""

from collections import Counter
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, SupportsInt

import pandas as pd

from hortcast.glossary import TARGETS
from hortcast.messages import File, Message
from hortcast.quality.questions import Question, in_lines
from hortcast.storage.files import jsonable

Status = Literal["mapped", "kept", "ignored"]
Fate = Literal["used", "merged", "kept", "left out"]
FATES: tuple[Fate, ...] = ("used", "merged", "kept", "left out")
Detail = Message | Literal[""]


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
    detail: Detail = ""
    merged: bool = False

    @property
    def fate(self) -> Fate:
        """The outcome in a word."""
        if self.status == "mapped":
            return "merged" if self.merged else "used"
        return "kept" if self.status == "kept" else "left out"

    @property
    def detail_code(self) -> str:
        """The code of its detail; empty if it has none."""
        return self.detail.code if self.detail else ""

    def settle(
        self, status: Status, detail: Detail, name: str = "", unit: str = "", merged: bool = False
    ) -> None:
        """Enter the outcome."""
        self.status, self.detail, self.name, self.unit, self.merged = status, detail, name, unit, merged


@dataclass(frozen=True)
class RowCount:
    """Rows of one table that share a fate."""

    fate: Fate
    reason: Detail
    count: int


@dataclass(eq=False)
class FileEntry:
    """A table that was read. ``first`` and ``last`` are as the file's own clock shows them.

    Attributes:
        rows: Those that have a time.
        zone: The zone on whose local clock its times were read; None for dates, and for times with offsets.
        set_aside: The rows that were dropped or merged while they were put in time.
        sources: For each source in the table, such as a sensor: its other rows, and the columns made of them.
    """

    file: str
    rows: int
    first: pd.Timestamp
    last: pd.Timestamp
    step_seconds: float | None
    clock: Message
    zone: str | None
    set_aside: list[RowCount] = field(default_factory=list)
    sources: list[tuple[int, list[ColumnEntry]]] = field(default_factory=list)

    def row_counts(self) -> list[RowCount]:
        """What became of the rows below the header that hold anything. A row fares as its best column does."""
        counts: Counter[tuple[Fate, Detail]] = Counter()
        for rows, columns in self.sources:
            best = min(columns, key=lambda column: FATES.index(column.fate), default=None)
            if best is None or best.status == "ignored":
                counts["left out", best.detail if best else Message("quality.no_measurement")] += rows
            elif best.status == "kept":
                counts["kept", Message("quality.none_known")] += rows
            else:
                counts["used", ""] += rows
        for each in self.set_aside:
            counts[each.fate, each.reason] += each.count
        return [RowCount(*outcome, count) for outcome, count in counts.items() if count]


@dataclass(frozen=True)
class Flag:
    """A count of readings that were dropped or changed; ``date`` is set for a single day's entry."""

    name: str
    cause: Message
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
    passed_over: dict[str, Message] = field(default_factory=dict)
    unread: list[str] = field(default_factory=list)
    columns: list[ColumnEntry] = field(default_factory=list)
    flags: list[Flag] = field(default_factory=list)
    notes: list[Message] = field(default_factory=list)
    open_questions: dict[tuple[str, str], Question] = field(default_factory=dict)
    problems: list[Message] = field(default_factory=list)

    @property
    def questions(self) -> list[Message]:
        """The open questions, each with the remedies that settle it; the gravest first."""
        asked = sorted(self.open_questions.values(), key=lambda question: not question.targets)
        return [question.message for question in asked if question.message not in self.problems]

    @property
    def withheld(self) -> dict[str, Message]:
        """The targets that are not forecast until a question is settled, each with that question."""
        return {target: in_lines(asked) for target in TARGETS if (asked := self.withholding(target))}

    def withholding(self, target: str) -> list[Message]:
        """The questions that a target waits for."""
        return [question.message for question in self.open_questions.values() if target in question.targets]

    def flag(self, name: str, cause: Message, count: SupportsInt) -> None:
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
            self.notes.append(Message.of(text))

    def ask(self, question: Question) -> None:
        """Record an open question, together with any other of its kind."""
        known = self.open_questions.get(question.kind)
        self.open_questions[question.kind] = known.joined(question) if known else question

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
            (replace(entries[0], file=Message("quality.files", files=list(map(File, names)))), names)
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
