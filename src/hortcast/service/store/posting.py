"""Laying a post's batches over what a site holds, so that several posts make what the same files would."""

import difflib
import re
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.ingest.columns.names import Meaning
from hortcast.ingest.series.batches import Batch, Column
from hortcast.ingest.series.joining import MUCH
from hortcast.ingest.series.overlaps import TELLING_S
from hortcast.ingest.times.zones import to_wall
from hortcast.messages import Allow, Message
from hortcast.quality.grids import DAY_S, FINE_S, HOUR_S
from hortcast.service.store.database import Conflict
from hortcast.service.store.readings import Readings, days_of, points_of

MAX_COLUMNS = 500
DAYS_AHEAD = 17  # of weather, which may be posted as a forecast
_FEW_READINGS, _FEW_DAYS = 6, 2  # that may be corrected without saying so
_ANY_EXPORT = {"file": "", "sheet": "", "arrival": 0, "is_vouched_for": False}


@dataclass(frozen=True)
class Post:
    """An export as it was received.

    Attributes:
        is_named: Whether the path has the export's own name.
        corrects: Whether it is meant to replace what is stored.
        new_sensors: Whether it is from other sensors of this house. If None, its values must show that.
    """

    path: Path
    is_named: bool = False
    corrects: bool = False
    new_sensors: bool | None = None


class _Overlap(NamedTuple):
    """What a series holds of a batch's days, the times that both have, and at which of those they differ."""

    points: np.ndarray
    times: np.ndarray
    differs: np.ndarray


@dataclass
class Posting:
    """One import on its way in. One that was taken before, and ``had`` some series, is never refused.

    Attributes:
        placed: Its batches, by the series that each went on.
        changed: By series, the times whose readings it added or changed.
        has_rivals: Whether it went beside series that have its headings.
    """

    readings: Readings
    config: SiteConfig
    post: Post
    number: int
    now: pd.Timestamp
    had: tuple[int, ...] | None = None
    placed: list[tuple[int, Batch]] = field(default_factory=list)
    changed: dict[int, np.ndarray] = field(default_factory=dict)
    new: int = 0
    corrected: int = 0
    leans: bool = False
    has_rivals: bool = False

    def lay(self, batches: list[Batch], timezone: str, is_on_local_clock: bool) -> None:
        """Put each batch on the series that it continues, or on a new one."""
        arrival = max((column.arrival + 1 for column in self.readings.columns.values()), default=0)
        if self.post.new_sensors is False:
            self._require_known_sensors(batches)
        for _, together in groupby(batches, lambda batch: batch.column.export):
            placed = self._placed([self._timed_if_meant(batch, timezone) for batch in together], arrival)
            for series, batch in (
                self._past_the_clock_change(placed, timezone) if is_on_local_clock else placed
            ):
                self._merge(series, batch)
                self.placed.append((series, batch))

    def _meaning(self, column: Column) -> Meaning:
        return column.meaning(self.config)

    def _require_known_sensors(self, batches: list[Batch]) -> None:
        has_climate = any(self._meaning(it).quantity == "temp_air" for it in self.readings.columns.values())
        inside = [batch.column for batch in batches if self._meaning(batch.column).quantity in CLIMATE]
        if has_climate and inside and not any(map(self._alike, inside)):
            raise Conflict(Message("service.other_sensors", Allow("new_sensors"), file=self.post.path))

    def _alike(self, column: Column) -> list[int]:
        """The series that are the same column, from whichever export."""

        def forms(each: Column) -> set[Column]:
            plain, meaning = replace(each, **_ANY_EXPORT), self._meaning(each)  # type: ignore[arg-type]
            return {
                plain,
                replace(plain, quantity=meaning.quantity, unit=meaning.unit.text if meaning.unit else None),
            }

        named = {series: each for series, each in self.readings.columns.items() if each.name == column.name}
        return [series for series, each in named.items() if each == column or forms(each) & forms(column)]

    def _timed_if_meant(self, batch: Batch, timezone: str) -> Batch:
        """A lone date in a column that has always come with times is midnight: some writers leave out 00:00."""
        if batch.column.daily and len(batch.seconds) == 1 and not self._alike(batch.column):
            timed = batch.at_midnight(timezone)
            return timed if self._alike(timed.column) else batch
        return batch

    def _placed(self, batches: list[Batch], arrival: int) -> list[tuple[int, Batch]]:
        """The series of one export's batches. Its new ones belong to the export that its main columns continue."""
        columns, own = self.readings.columns, batches[0].column
        alike = {batch: self._alike(batch.column) for batch in batches}
        main = [batch for batch in batches if self._meaning(batch.column).quantity in CLIMATE]
        main = main or [batch for batch in batches if not is_weather(self._meaning(batch.column))]
        rivals = self._rivals(own, main, alike)
        self.has_rivals |= bool(rivals)
        found = {batch: self._continued(batch, options, rivals) for batch, options in alike.items()}
        # A sensor's rows have another heading in a post that holds no other sensor's.
        sensors = {(batch.column.name, batch.column.sources) for batch in main if batch.column.sources}
        of_sensors = (
            series for series, it in columns.items() if (it.name, it.sources) in sensors and not rivals
        )
        related = (*map(found.get, main or batches), *(self.had or ()), *of_sensors)
        if kin := next((series for series in related if series in columns), None):
            export = {name: getattr(columns[kin], name) for name in _ANY_EXPORT}
        else:
            is_taken = own.file and any(export[:2] == own.export[:2] for export in rivals)
            file = f"{own.path.stem} ({arrival + 1}){own.path.suffix}" if is_taken else own.file
            is_vouched_for = own.is_vouched_for or bool(self.post.new_sensors)
            export = {"file": file, "arrival": arrival + own.arrival, "is_vouched_for": is_vouched_for}
        if len(columns) + list(found.values()).count(None) > MAX_COLUMNS:
            raise Conflict(Message("service.too_many_columns", most=MAX_COLUMNS))
        return [
            (it or self.readings.describe(replace(batch.column, **export)), batch)
            for batch, it in found.items()
        ]

    def _rivals(
        self, own: Column, main: list[Batch], alike: dict[Batch, list[int]]
    ) -> set[tuple[str, str, int]]:
        """The exports that have this one's headings, but are from other sensors.

        Unless the post says so, that takes another name, and other values in each of its main columns.
        """
        verdicts: dict[tuple[str, str, int], list[bool]] = {}
        is_told = bool(self.post.new_sensors) and not self.post.corrects
        for batch in alike if is_told else () if self.post.corrects else main:
            for series in alike[batch]:
                other = self.readings.columns[series]
                is_named_apart = other.export[:2] != own.export[:2] and bool(
                    (own.file and other.file) or own.sheet
                )
                if (is_told or is_named_apart) and (differs := self._differs(series, batch)) is not None:
                    verdicts.setdefault(other.export, []).append(differs)
        return {export for export, said in verdicts.items() if (any(said) if is_told else all(said))}

    def _differs(self, series: int, batch: Batch) -> bool | None:
        """Whether over the same time the two mostly disagree, or never share a time. None if they hardly meet."""
        points, times, differs = self._overlap(series, batch)
        between = (points["time"] >= batch.seconds[0]) & (points["time"] <= batch.seconds[-1])
        if self._replaces_much(batch, times, differs):
            return True
        if between.sum() < min(len(batch.seconds), len(points)) / 2 or not between.any():
            return None
        return not is_weather(self._meaning(batch.column)) and (not len(times) or bool(differs.mean() > MUCH))

    def _continued(self, batch: Batch, options: list[int], rivals: set[tuple[str, str, int]]) -> int | None:
        """Of the series that are the batch's column, the one that it repeats, or whose file is named most alike."""
        columns, name = self.readings.columns, batch.column.file
        own = [series for series in options if series in (self.had or ())]
        options = own or [series for series in options if columns[series].export not in rivals]
        if not own and (rivals or len(options) > 1):
            repeated = [series for series in options if self._differs(series, batch) is False]
            namesakes = [series for series in options if _letters(columns[series].file) == _letters(name)]
            options = repeated or (namesakes if rivals else options)
        if len(options) < 2:
            return options[0] if options else None
        likeness = {
            it: (
                difflib.SequenceMatcher(None, columns[it].file, name).ratio(),
                columns[it].sheet == batch.column.sheet,
            )
            for it in options
        }
        options = [series for series in options if likeness[series] == max(likeness.values())]
        if len(files := {columns[series].path.name: None for series in options}) > 1 and self.had is None:
            raise Conflict(Message("service.which_file", column=batch.column.name, files=list(files)))
        return options[-1]

    def _overlap(self, series: int, batch: Batch) -> _Overlap:
        points = self.readings.held(series, days_of(batch.seconds), self.number)
        times, old, new = np.intersect1d(
            points["time"], batch.seconds, assume_unique=True, return_indices=True
        )
        return _Overlap(points, times, np.abs(points["value"][old] - batch.values[new]) > 1e-6)

    def _replaces_much(self, batch: Batch, times: np.ndarray, differs: np.ndarray) -> bool:
        """Whether much differs: of all that is repeated, or of a long stretch, which unchanged rows must not dilute."""
        meaning, is_daily = self._meaning(batch.column), batch.column.daily
        if (
            is_weather(meaning) or meaning.quantity is None
        ):  # forecasts give way to newer ones, and to measurements
            differs = differs[times < self.now.timestamp() - DAYS_AHEAD * DAY_S]
        changed = np.flatnonzero(differs)
        if len(changed) <= (_FEW_DAYS if is_daily else _FEW_READINGS):
            return False
        is_long = not is_daily and times[changed[-1]] - times[changed[0]] > TELLING_S
        return bool((differs[changed[0] : changed[-1] + 1] if is_long else differs).mean() > MUCH)

    def _merge(self, series: int, batch: Batch) -> None:
        """Lay what a batch adds or changes over what is held."""
        held, times, differs = self._overlap(series, batch)
        if self.had is None and not self.post.corrects and self._replaces_much(batch, times, differs):
            remedies, count = (Allow("new_sensors"), Allow("corrects")), int(differs.sum())
            raise Conflict(
                Message(
                    "service.would_replace",
                    *remedies,
                    file=self.post.path,
                    count=count,
                    column=batch.column.name,
                )
            )
        given = points_of(batch.seconds, batch.values, self.number)
        if batch.column.daily:
            # A log that repeats picks which are held is that log again, and so corrects the ones that differ.
            is_again = len(set(days_of(batch.seconds))) > 1 and not differs.all()
            fresh = self._by_date(held, given, is_again, self._meaning(batch.column))
        else:
            is_held = np.isin(batch.seconds, times, assume_unique=True)
            is_repeat = is_held.copy()
            is_repeat[is_held] = (
                batch.values[is_held] == held["value"][np.isin(held["time"], times, assume_unique=True)]
            )
            self.new += int(np.count_nonzero(~is_held))
            self.corrected += int(np.count_nonzero(is_held & ~is_repeat))
            self.leans |= bool(is_repeat.any())
            fresh = given[~is_repeat]
        self.readings.lay(series, fresh)
        if len(fresh):
            self.changed[series] = np.union1d(self.changed.get(series, fresh["time"]), fresh["time"])

    def _by_date(self, held: np.ndarray, given: np.ndarray, is_again: bool, meaning: Meaning) -> np.ndarray:
        """All rows of each date that a daily log changes. Picks of one date add up."""
        adds_up = meaning.quantity == "harvest" and not meaning.cumulative and not self.post.corrects
        days, starts = np.unique(given["time"] // DAY_S, return_index=True)
        fresh = [given[:0]]
        for day, rows in zip(days.tolist(), np.split(given, starts[1:]), strict=True):
            before = held[slice(*np.searchsorted(held["time"], [day * DAY_S, (day + 1) * DAY_S]))]
            # One that only lacks a pick of this date is older than that pick, as when a post is retried.
            if adds_up and not (is_again and _weights(rows) - _weights(before)):
                rows = _with_picks(before, rows, self.number)
            old, new = ({(time, str(value)) for time, _, value in each.tolist()} for each in (before, rows))
            self.leans |= bool(old)
            if new != old:
                self.new += max(len(new) - len(old), 0)
                self.corrected += len(old - new)
                fresh.append(rows)
        return np.concatenate(fresh)

    def _past_the_clock_change(
        self, placed: list[tuple[int, Batch]], timezone: str
    ) -> list[tuple[int, Batch]]:
        """Move local times to the second pass of autumn's repeated hour, if the first has been posted already.

        A file that spans the change shows the clock going back. A post that starts inside the hour does not.
        """

        def is_first_pass(seconds: np.ndarray) -> np.ndarray:
            return to_wall(seconds, timezone) == to_wall(seconds + HOUR_S, timezone)

        def clashes(series: int, batch: Batch) -> bool:
            later, rows = (
                self.readings.held(series, days_of(batch.seconds[:1]), self.number),
                is_first_pass(batch.seconds),
            )
            later = later[later["time"] >= batch.seconds[0]][["time", "value"]]
            return len(later) > 0 and not set(
                zip(batch.seconds[rows], batch.values[rows], strict=True)
            ) <= set(later.tolist())

        times = np.unique(np.concatenate([batch.seconds for _, batch in placed]))
        if not is_first_pass(times[:1])[0] or is_first_pass(times - HOUR_S).any():
            return placed
        is_ahead = times[is_first_pass(times)][-1] + HOUR_S > self.now.timestamp() + FINE_S
        if is_ahead or not any(clashes(*each) for each in placed):
            return placed
        self.leans = True
        return [
            (it, replace(batch, seconds=batch.seconds + HOUR_S * is_first_pass(batch.seconds)))
            for it, batch in placed
        ]


def is_weather(meaning: Meaning) -> bool:
    """Whether a column is of the outside."""
    return meaning.quantity is not None and QUANTITIES[meaning.quantity].role == "outside"


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]+", "", name)


def _weights(picks: np.ndarray) -> Counter[tuple[int, str]]:
    """Picks by their minute and weight. Those of a bare date are all of its first minutes."""
    return Counter((time // FINE_S, str(value)) for time, _, value in picks.tolist())


def _with_picks(before: np.ndarray, given: np.ndarray, source: int) -> np.ndarray:
    """A date's picks and those of the given ones that are new, a second from each other at least."""
    picks = [(time // FINE_S, value) for time, _, value in before.tolist()]
    picks += [(slot, float(value)) for slot, value in (_weights(given) - _weights(before)).elements()]
    slots, values = map(np.array, zip(*sorted(picks, key=lambda pick: pick[0]), strict=True))
    order = np.arange(len(picks))
    return points_of(np.maximum.accumulate(slots * FINE_S - order) + order, values, source)
