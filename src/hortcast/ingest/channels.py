"""Joining the traces of one column across files, such as monthly exports that overlap."""

from dataclasses import dataclass, field, replace

import numpy as np

from hortcast.errors import InputError
from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.ingest.compartments import choose, identity
from hortcast.ingest.names import Meaning, Rank
from hortcast.ingest.table import column_line
from hortcast.ingest.trace import Trace
from hortcast.ingest.words import concepts, key
from hortcast.quality.grids import HOUR
from hortcast.quality.log import ColumnEntry, ReadingLog, Status


@dataclass(eq=False)
class Channel:
    """One sensor or meter: traces of the same column, oldest first."""

    traces: list[Trace]
    meaning: Meaning

    @property
    def label(self) -> str:
        """The column's name."""
        return self.traces[0].heading.label

    @property
    def daily(self) -> bool:
        """Whether its rows are days."""
        return self.traces[0].daily

    @property
    def fine(self) -> bool:
        """Whether its readings come more often than hourly."""
        return _is_fine(self.traces[0])

    @property
    def where(self) -> str:
        """The column and its file, for messages."""
        return f"{self.traces[0].origin}: the column {self.label!r}"

    def steps(self, seconds: np.ndarray) -> np.ndarray:
        """The usual step of the file that each of these times lies in."""
        starts = [trace.seconds[0] for trace in self.traces]
        steps = np.array([trace.step or HOUR for trace in self.traces])
        return steps[np.maximum(np.searchsorted(starts, seconds, "right") - 1, 0)]

    def record(
        self, log: ReadingLog, status: Status, name: str = "", unit: str = "", detail: str = ""
    ) -> None:
        """Enter what became of the column."""
        more = f" and {len(self.traces) - 1} more" if len(self.traces) > 1 else ""
        log.columns.append(
            ColumnEntry(f"{self.traces[0].origin}{more}", self.label, status, name, unit, detail)
        )


@dataclass
class Joiner:
    """Joins channels' readings. The columns of the same files share the work of merging their times."""

    log: ReadingLog
    _plans: dict[tuple[int, ...], tuple[list[np.ndarray], np.ndarray, list[np.ndarray | slice] | None]] = (
        field(default_factory=dict)
    )

    def readings(self, channel: Channel) -> tuple[np.ndarray, np.ndarray]:
        """The times and values. Where files overlap, the later file's value stands, if it has one."""
        traces = channel.traces
        if len(traces) == 1:
            return traces[0].seconds, traces[0].values
        _, seconds, places = self._plan([trace.seconds for trace in traces])
        if places is None:
            return seconds, np.concatenate([trace.values for trace in traces])
        values = np.full(len(seconds), np.nan)
        for trace, place in zip(traces, places, strict=True):
            known = values[place]
            self.log.flag(
                channel.label,
                "differs between overlapping files, the later kept",
                np.count_nonzero(np.abs(known - trace.values) > 1e-6),
            )
            values[place] = np.where(np.isnan(trace.values), known, trace.values)
        return seconds, values

    def _plan(
        self, parts: list[np.ndarray]
    ) -> tuple[list[np.ndarray], np.ndarray, list[np.ndarray | slice] | None]:
        # The plan holds on to the arrays, so that no other array can take their identity.
        identities = tuple(map(id, parts))
        if identities not in self._plans:
            seconds, places = np.concatenate(parts), None
            if not (np.diff(seconds) > 0).all():
                total = len(seconds)
                seconds = np.unique(seconds)
                places = [_as_slice(np.searchsorted(seconds, part)) for part in parts]
                self.log.note(
                    f"{total - len(seconds):,} times stand in more than one file, and were read once."
                )
            self._plans[identities] = parts, seconds, places
        return self._plans[identities]


def in_compartment(traces: list[Trace], wanted: str | None, log: ReadingLog) -> list[Trace]:
    """The traces of the chosen compartment, and those that serve all, such as the weather."""
    named = [
        trace
        for trace in traces
        if trace.meaning.compartment and trace.meaning.quantity and not _outdoors(trace)
    ]
    telling = [trace for trace in named if trace.meaning.quantity in CLIMATE] or named
    if not telling:
        if wanted and not any(note.startswith("Of the compartments") for note in log.notes):
            log.note(f"The exports name no compartments, so all of them were read as {wanted}.")
        return traces
    chosen = identity(
        choose([trace.meaning.compartment for trace in telling], wanted, str(telling[0].origin), log)
    )
    own = {trace.meaning.quantity for trace in named if identity(trace.meaning.compartment) == chosen}
    several = any(identity(trace.meaning.compartment) != chosen for trace in telling)
    kept = []
    for trace in traces:
        meaning = trace.meaning
        if meaning.compartment and identity(meaning.compartment) != chosen and not _outdoors(trace):
            continue
        # What the compartment measures for itself goes before what is measured for no compartment in particular.
        shared = (
            several
            and not meaning.compartment
            and meaning.quantity in own
            and meaning.rank != Rank.CONFIGURED
        )
        kept.append(replace(trace, meaning=replace(meaning, rank=Rank.GUESSED)) if shared else trace)
    return kept


def channels_of(traces: list[Trace]) -> list[Channel]:
    """The channels. Like columns of two files that cover the same time with other values are two channels."""
    alike: dict[tuple[object, ...], list[Trace]] = {}
    for trace in traces:
        if len(trace.seconds):
            meaning = trace.meaning
            what = (
                key(trace.heading.label) or trace.heading.label,
                meaning.quantity,
                meaning.unit and (meaning.unit.size, meaning.unit.zero, meaning.unit.per),
            )
            alike.setdefault((*what, trace.daily, _is_fine(trace), is_processed(trace)), []).append(trace)
    channels = []
    for group in alike.values():
        found: list[Channel] = []
        for trace in sorted(group, key=lambda trace: (trace.seconds[0], trace.seconds[-1])):
            own = next((channel for channel in found if not _rivals(channel.traces[-1], trace)), None)
            if own is None:
                found.append(Channel([trace], trace.meaning))
            else:
                own.traces.append(trace)
        _refuse_other_houses(found)
        channels += found
    return channels


def is_processed(trace: Trace) -> bool:
    """Whether the sheet or file is named as a worked-up copy, which yields to raw data."""
    return "processed" in concepts(trace.origin.sheet) | concepts(trace.origin.stem)


def _is_fine(trace: Trace) -> bool:
    return not trace.daily and (
        trace.heard is not None
        or ((trace.step or 0) < 0.75 * HOUR and (trace.step is not None or trace.seconds[0] % HOUR > 0))
    )


def _outdoors(trace: Trace) -> bool:
    return trace.meaning.quantity is not None and QUANTITIES[trace.meaning.quantity].role == "outside"


def _rivals(earlier: Trace, later: Trace) -> bool:
    """Whether two traces are different sensors: they cover much the same time, and mostly disagree."""
    overlap = min(earlier.seconds[-1], later.seconds[-1]) - later.seconds[0]
    shorter = min(earlier.seconds[-1] - earlier.seconds[0], later.seconds[-1] - later.seconds[0])
    if overlap <= shorter / 2 or min(len(earlier.seconds), len(later.seconds)) < 2:
        return False
    _, first, second = np.intersect1d(earlier.seconds, later.seconds, assume_unique=True, return_indices=True)
    differences = np.abs(earlier.values[first] - later.values[second])
    differences = differences[~np.isnan(differences)]
    if not len(differences):
        return later.meaning.quantity == "harvest" or not later.daily
    return bool(np.mean(differences > 1e-6) > 0.3)


def _refuse_other_houses(rivals: list[Channel]) -> None:
    first, meaning = rivals[0].traces[0], rivals[0].meaning
    others = [
        channel.traces[0]
        for channel in rivals
        if channel.traces[0].origin.path.parent != first.origin.path.parent
    ]
    if others and meaning.quantity and not _outdoors(first) and meaning.rank != Rank.CONFIGURED:
        raise InputError(
            f"{first.origin} and {others[0].origin} both hold {first.heading.label!r} for the same time, "
            "with different values, so they seem to be two compartments. Give one at a time. "
            f"If they are two sensors in one, say so in the site file: "
            f"{column_line(first.heading.label, meaning.quantity)}"
        )


def _as_slice(places: np.ndarray) -> np.ndarray | slice:
    return slice(places[0], places[-1] + 1) if places[-1] - places[0] + 1 == len(places) else places
