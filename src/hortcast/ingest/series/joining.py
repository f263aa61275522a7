"""Joining the series of one column across files, such as monthly exports that overlap."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hortcast.ingest.columns.names import Meaning
from hortcast.ingest.columns.table import column_setting
from hortcast.ingest.grouping import grouped
from hortcast.ingest.series.series import Series
from hortcast.ingest.text.words import key
from hortcast.messages import Message, Setting
from hortcast.quality.grids import DAY_S, HOUR_S
from hortcast.quality.log import Detail, ReadingLog, Status
from hortcast.quality.questions import Place, Question

MUCH = 0.3  # of the values that two series both have: beyond it, they are two sources'
_UNFINISHED_ROWS = 2  # at an export's end, which the next one may put right
# The times of some series, all of those in order, and where each one's lie among them unless they only follow on.
_Plan = tuple[list[np.ndarray], np.ndarray, list[np.ndarray | slice] | None]


@dataclass(eq=False)
class Channel:
    """One sensor or meter: series of the same column, oldest first.

    Its rows are days if it is ``daily``, and come more often than hourly if it is ``fine``.
    """

    parts: list[Series]
    meaning: Meaning

    def __post_init__(self) -> None:
        first = self.parts[0]  # which stands for them all
        self.origin, self.heading, self.entry = first.origin, first.heading, first.entry
        self.daily, self.fine, self.is_processed = first.daily, _is_fine(first), first.is_processed

    @property
    def label(self) -> str:
        """The column's name."""
        return self.heading.label

    @property
    def column(self) -> str:
        """The name by which one line of the site file reaches it and its like, such as the other plots."""
        return self.heading.untagged.label

    @property
    def about(self) -> tuple[Place, ...]:
        """The column and its first file, for a question."""
        return ((self.origin.file, self.column),)

    @property
    def basis(self) -> tuple[str, str] | None:
        """What its amounts measure, and per what. Between two of these, only the user's figures convert."""
        unit = self.meaning.unit
        return (unit.dimension, unit.per) if unit else None

    def question(self, doubt: Message, *withholds: str) -> Question:
        """A doubt about it."""
        return Question(doubt, self.about, withholds)

    def setting(self, quantity: str, unit: str | None = None, **more: Any) -> Setting:
        """The setting that says what it and its like are."""
        return column_setting(self.column, quantity, unit, **more)

    def steps(self, seconds: np.ndarray) -> np.ndarray:
        """The usual step of the file that each of these times lies in."""
        return np.array([series.step or HOUR_S for series in self.parts])[self._part_of(seconds)]

    def as_written(self, seconds: np.ndarray) -> np.ndarray:
        """Times as their files have them, before they were moved to the starts of their periods."""
        return seconds + np.array([series.shift for series in self.parts])[self._part_of(seconds)]

    def settle(
        self, status: Status, detail: Detail, name: str = "", unit: str = "", merged: bool = False
    ) -> None:
        """Enter what became of the column."""
        for series in self.parts:
            series.entry.settle(status, detail, name, unit, merged)

    def _part_of(self, seconds: np.ndarray) -> np.ndarray:
        starts = [series.start for series in self.parts]
        return np.maximum(np.searchsorted(starts, seconds, "right") - 1, 0)


@dataclass
class Joiner:
    """Joins channels' readings. The columns of the same files share the work of merging their times."""

    log: ReadingLog
    _plans: dict[tuple[int, ...], _Plan] = field(default_factory=dict)

    def readings(self, channel: Channel) -> tuple[np.ndarray, np.ndarray]:
        """The times and values. Where files overlap, the later file's value stands, if it has one."""
        all_series = channel.parts
        if len(all_series) == 1:
            return all_series[0].seconds, all_series[0].values
        _, seconds, places = self._plan([series.seconds for series in all_series])
        if places is None:
            return seconds, np.concatenate([series.values for series in all_series])
        values = np.full(len(seconds), np.nan)
        for series, place in zip(all_series, places, strict=True):
            known = values[place]
            if differing := np.count_nonzero(np.abs(known - series.values) > 1e-6):
                self.log.flag(channel.label, Message("times.files_differ"), differing)
            values[place] = np.where(np.isnan(series.values), known, series.values)
        return seconds, values

    def _plan(self, parts: list[np.ndarray]) -> _Plan:
        # The plan holds on to the arrays, so that no other array can take their identity.
        identities = tuple(map(id, parts))
        if identities not in self._plans:
            seconds, places = np.concatenate(parts), None
            if not (np.diff(seconds) > 0).all():
                total = len(seconds)
                seconds = np.unique(seconds)
                places = [_as_slice(np.searchsorted(seconds, part)) for part in parts]
                self.log.note(Message("times.in_several_files", count=total - len(seconds)))
            self._plans[identities] = parts, seconds, places
        return self._plans[identities]


def channels_of(all_series: list[Series]) -> list[Channel]:
    """The channels. Like columns of two files that cover the same time with other values are two channels."""
    _move_to_starts(all_series)
    channels = []
    for group in grouped(all_series, lambda series: (identity_of(series), _is_fine(series))).values():
        found: list[Channel] = []
        for series in sorted(group, key=lambda series: (series.start, series.end)):
            own = next((channel for channel in found if not _are_apart(channel.parts[-1], series)), None)
            if own is None:
                found.append(Channel([series], series.meaning))
            else:
                own.parts.append(series)
        channels += found
    return channels


def places_of(channels: Iterable[Channel]) -> tuple[Place, ...]:
    """What a question about several channels is about."""
    return tuple(place for channel in channels for place in channel.about)


def identity_of(series: Series) -> tuple[object, ...]:
    """What is the same of one column in every export."""
    meaning = series.meaning
    unit = meaning.unit and (meaning.unit.size, meaning.unit.zero, meaning.unit.per)
    # A column's tags come and go with the other sources in its table.
    name = series.heading.untagged.label
    what = key(name) or name, meaning.quantity, unit, meaning.cumulative
    return *what, meaning.sources, key(meaning.cultivar), series.daily, series.is_processed


def _move_to_starts(all_series: list[Series]) -> None:
    """Move the times that mark the ends of their periods to the starts. A lone row takes its column's step."""
    ending = [each for each in all_series if each.marks == "end" and each.heard is None and not each.shift]
    steps = {series.heading.label: series.step for series in ending if series.step}
    # A table's columns go on sharing their times.
    moved: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}
    for series in ending:
        series.step = series.step or steps.get(series.heading.label)
        series.shift = round(series.step or (DAY_S if series.daily else HOUR_S))
        if series.daily:  # a daily log with days missing still has periods of one day
            series.shift = DAY_S if series.shift <= 2 * DAY_S else series.shift // DAY_S * DAY_S
        shared = id(series.seconds), series.shift
        series.seconds = moved.setdefault(shared, (series.seconds, series.seconds - series.shift))[1]


def _is_fine(series: Series) -> bool:
    is_quick = series.start % HOUR_S > 0 if series.step is None else series.step < 0.75 * HOUR_S
    return not series.daily and (series.heard is not None or is_quick)


def shared_span(one: Series, other: Series) -> tuple[int, int]:
    """From when to when both run. The end lies before the start if they never do."""
    return max(one.start, other.start), min(one.end, other.end)


def are_rivals(first: Series, second: Series, however_short: bool = False) -> bool:
    """Whether two series are from different sources: they cover much the same time, and mostly disagree.

    Args:
        however_short: Whether any time will do that is more than an export's unfinished end.
    """
    start, end = shared_span(first, second)
    shorter = min(first.end - first.start, second.end - second.start)
    rows = min(
        np.ptp(np.searchsorted(each.seconds, [start, max(start, end + 1)])) for each in (first, second)
    )
    is_enough = end - start > shorter / 2 or (however_short and rows > _UNFINISHED_ROWS)
    if not is_enough or min(len(first.seconds), len(second.seconds)) < 2:
        return False
    _, own, other = np.intersect1d(first.seconds, second.seconds, assume_unique=True, return_indices=True)
    differences = np.abs(first.values[own] - second.values[other])
    differences = differences[~np.isnan(differences)]
    if not len(differences):
        return second.meaning.quantity == "harvest" or not second.daily
    return bool(np.mean(differences > 1e-6) > MUCH)


def _are_apart(first: Series, second: Series) -> bool:
    return are_rivals(first, second, however_short="sensor" in (first.origin.overlap, second.origin.overlap))


def _as_slice(places: np.ndarray) -> np.ndarray | slice:
    return slice(places[0], places[-1] + 1) if places[-1] - places[0] + 1 == len(places) else places
