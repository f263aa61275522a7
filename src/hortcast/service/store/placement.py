"""Which stored series each column of a post continues, and where it begins a new one."""

import difflib
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.glossary import CLIMATE
from hortcast.ingest.columns.names import Meaning
from hortcast.ingest.series.batches import Batch, Column
from hortcast.ingest.series.joining import MUCH
from hortcast.ingest.series.overlaps import TELLING_S
from hortcast.ingest.times.zones import to_wall
from hortcast.messages import Allow, Message
from hortcast.quality.grids import DAY_S, HOUR_S
from hortcast.service.store.database import Conflict
from hortcast.service.store.readings import ALL_DAYS, Readings, days_of

MAX_COLUMNS = 500
DAYS_AHEAD = 17  # of weather, which may be posted as a forecast
_FEW_READINGS, _FEW_DAYS = 6, 2  # that may be corrected without saying so
_LATELY = 30  # days
_ANY_EXPORT: dict[str, Any] = {"file": "", "sheet": "", "arrival": 0, "is_vouched_for": False}
Export = tuple[str, str, int]


@dataclass(frozen=True)
class Post:
    """An export as it was received.

    Attributes:
        is_named: Whether the path has the export's own name.
        corrects: Whether it is meant to replace what is stored.
        new_sensors: Whether it is from other sensors of this house. If None, its values must show that.
        connection: The name of the one that brought it, if any did.
    """

    path: Path
    is_named: bool = False
    corrects: bool = False
    new_sensors: bool | None = None
    connection: str = ""


class Overlap:
    """A batch beside what a series ``held`` of its days: the ``times`` that both have, and where it ``differs``.

    ``repeats`` are the batch's rows that are held exactly as they are given.
    """

    def __init__(self, held: np.ndarray, batch: Batch, meaning: Meaning, now: pd.Timestamp) -> None:
        self.held, self._batch, self._meaning, self._now = held, batch, meaning, now
        self.times, old, new = np.intersect1d(
            held["time"], batch.seconds, assume_unique=True, return_indices=True
        )
        self.differs = np.abs(held["value"][old] - batch.values[new]) > 1e-6
        self.repeats = new[held["value"][old] == batch.values[new]]
        self._held_between = _count_within(held["time"], batch.seconds)

    @property
    def clashes(self) -> int:
        """How many readings show that the batch is more than a small correction; 0 if it is not."""
        differs, is_daily = self.differs, self._batch.column.daily
        few = _FEW_DAYS if is_daily else _FEW_READINGS
        # A forecast gives way to what comes after it.
        if self._meaning.is_outdoors or not self._meaning.quantity:
            differs = differs[self.times < self._now.timestamp() - DAYS_AHEAD * DAY_S]
        elif differs.all() and (between := min(self._held_between, self._given_between)) > few:
            return between  # two sources that take turns
        if len(changed := np.flatnonzero(differs)) <= few:
            return 0
        # Unchanged rows must not dilute a long stretch that differs.
        is_long = not is_daily and self.times[changed[-1]] - self.times[changed[0]] > TELLING_S
        return (
            len(changed)
            if (differs[changed[0] : changed[-1] + 1] if is_long else differs).mean() > MUCH
            else 0
        )

    @property
    def disagrees(self) -> bool | None:
        """Whether over the same time the two mostly differ, or never share a time. None if they hardly meet."""
        if self.clashes:
            return True
        differs, seconds = self.differs, self._batch.seconds
        if len(self.times) and self.times[-1] == self.held["time"][-1] < seconds[-1]:
            differs = differs[:-1]  # the last export's end may have been unfinished
        is_most = self._held_between >= max(min(len(seconds), len(self.held)) / 2, 1)
        if not (is_most or (len(differs) > 1 and differs.all())) or (len(self.times) and not len(differs)):
            return None
        return not self._meaning.is_outdoors and (not len(differs) or bool(differs.mean() > MUCH))

    @property
    def _given_between(self) -> int:
        return _count_within(self._batch.seconds, self.held["time"]) if len(self.held) else 0


@dataclass
class Placement:
    """That of the import ``number``. One that was taken before, and ``had`` some series, is never refused.

    Attributes:
        has_rivals: Whether it went beside series that have its headings.
    """

    readings: Readings
    config: SiteConfig
    post: Post
    number: int
    now: pd.Timestamp
    had: tuple[int, ...] | None = None
    has_rivals: bool = False

    def overlap(self, series: int, batch: Batch) -> Overlap:
        """With what the series held when this import came."""
        held = self.readings.held(series, days_of(batch.seconds), self.number)
        return Overlap(held, batch, batch.column.meaning(self.config), self.now)

    def require_known_sensors(self, batches: list[Batch]) -> None:
        """Refuse a climate from columns that are all new to a site that has one."""
        has_climate = any(self._quantity(column) == "temp_air" for column in self.readings.columns.values())
        inside = [batch.column for batch in batches if self._quantity(batch.column) in CLIMATE]
        if has_climate and inside and not any(map(self._alike, inside)):
            raise Conflict(Message("service.other_sensors", Allow("new_sensors"), file=self.post.path))

    def place(self, batches: list[Batch], arrival: int, timezone: str) -> list[tuple[int, Batch]]:
        """The series of one export's batches. If it continues no export, it is the site's ``arrival``."""
        batches = [self._timed_if_meant(batch, timezone) for batch in batches]
        main = [batch for batch in batches if self._quantity(batch.column) in CLIMATE]
        main = (
            main
            or [batch for batch in batches if not batch.column.meaning(self.config).is_outdoors]
            or batches
        )
        alike = {batch: self._going_on(batch) or self._alike(batch.column) for batch in batches}
        # In autumn's repeated hour, one logger has two values for each time.
        rivals = (
            set()
            if is_first_pass(main[0].seconds[:1], timezone)[0] and not self.post.new_sensors
            else self._rivals(main, alike)
        )
        self.has_rivals |= bool(rivals)
        found = {batch: self._continued(batch, options, rivals) for batch, options in alike.items()}
        if len(self.readings.columns) + list(found.values()).count(None) > MAX_COLUMNS:
            raise Conflict(Message("service.too_many_columns", most=MAX_COLUMNS))
        kin = None if self.post.new_sensors else self._kin(main, found, rivals)
        own = self._as_new(batches[0].column, arrival, rivals)
        for batch in (batch for batch, series in found.items() if series is None):
            joined = replace(batch.column, **kin or own)
            # What the settings say of its own file must go on reaching it.
            found[batch] = self.readings.describe(
                joined if reads_alike(self.config, batch.column, joined) else replace(joined, **own)
            )
        return [(series or 0, batch) for batch, series in found.items()]

    def _quantity(self, column: Column) -> str | None:
        return column.meaning(self.config).quantity

    def _alike(self, column: Column) -> list[int]:
        """The series that are the same column, from whichever export."""

        def forms(each: Column) -> set[Column]:
            """As written, and as an earlier release may have stored it."""
            plain, meaning = replace(each, **_ANY_EXPORT), each.meaning(self.config)
            unit = meaning.unit.text if meaning.unit else None
            return {plain, replace(plain, quantity=meaning.quantity, unit=unit)}

        return [
            series
            for series, each in self.readings.columns.items()
            if each.name == column.name
            and (each == column or (forms(each) & forms(column) and reads_alike(self.config, column, each)))
        ]

    def _going_on(self, batch: Batch) -> list[int]:
        """The series that a connection has just been adding to under a batch's heading.

        What a bare name means depends on its neighbours, and a few minutes' readings may lack some of those.
        """
        if not self.post.connection:
            return []
        own, day = batch.column, days_of(batch.seconds)[0]
        namesakes = [
            series
            for series, each in self.readings.columns.items()
            if (each.file, each.sheet, each.heading, each.daily)
            == (own.file, own.sheet, own.heading, own.daily)
        ]
        if namesakes == self._alike(own):
            return namesakes
        return [it for it in namesakes if len(self.readings.held(it, (day - _LATELY, day), self.number - 1))]

    def _timed_if_meant(self, batch: Batch, timezone: str) -> Batch:
        """A lone date in a column that has always come with times is midnight: some writers leave out 00:00."""
        if batch.column.daily and len(batch.seconds) == 1 and not self._alike(batch.column):
            timed = batch.at_midnight(timezone)
            return timed if self._alike(timed.column) else batch
        return batch

    def _rivals(self, main: list[Batch], alike: dict[Batch, list[int]]) -> set[Export]:
        """The exports that have this one's headings, but are from other sensors.

        Unless the post says so, that takes another name, and other values in each of its main columns.
        """
        if self.post.corrects:
            return set()
        verdicts: dict[Export, list[bool]] = {}
        own, is_told = main[0].column, bool(self.post.new_sensors)
        for batch in alike if is_told else main:
            for series in alike[batch]:
                other = self.readings.columns[series]
                is_named_apart = other.sheet != own.sheet or (own.file and other.file not in ("", own.file))
                if (is_told or is_named_apart) and (
                    verdict := self.overlap(series, batch).disagrees
                ) is not None:
                    verdicts.setdefault(other.export, []).append(verdict)
        return {export for export, said in verdicts.items() if (any(said) if is_told else all(said))}

    def _continued(self, batch: Batch, options: list[int], rivals: set[Export]) -> int | None:
        """Of the series that are the batch's column, the one that it repeats, or whose file is named most alike."""
        columns, column = self.readings.columns, batch.column
        own = [series for series in options if series in (self.had or ())]
        options = own or [series for series in options if columns[series].export not in rivals]
        if not own and (rivals or len(options) > 1):
            repeated = [series for series in options if self.overlap(series, batch).disagrees is False]
            namesakes = [
                series for series in options if _letters(columns[series].file) == _letters(column.file)
            ]
            options = repeated or (namesakes if rivals else options)
        if len(options) < 2:
            return options[0] if options else None
        likeness = {series: _likeness(columns[series], column) for series in options}
        *others, last = [series for series in options if likeness[series] == max(likeness.values())]
        others = [series for series in others if columns[series].path != columns[last].path]
        if others and self.had is None and not self._follows(last, others):
            files = [columns[series].path.name for series in (*others, last)]
            raise Conflict(Message("service.which_file", column=column.name, files=files))
        return last

    def _follows(self, series: int, others: list[int]) -> bool:
        """Whether a series began only once some others had ended, as after a change of unit."""
        readings = self.readings
        for day in readings.last_days(others, ALL_DAYS[1], 1):
            end = max(readings.held(each, (day, day))["time"].max(initial=0) for each in others)
            return not (
                readings.last_days([series], day - 1, 1)
                or (readings.held(series, (day, day))["time"] <= end).any()
            )
        return True

    def _kin(
        self, main: list[Batch], found: dict[Batch, int | None], rivals: set[Export]
    ) -> dict[str, Any] | None:
        """The export that new columns belong to, since the post's main columns continue it."""
        columns = self.readings.columns
        # A sensor's rows have another heading in a post that holds no other sensor's.
        sensors = {
            (batch.column.name, batch.column.sources) for batch in main if batch.column.sources and not rivals
        }
        of_sensors = [
            series for series, column in columns.items() if (column.name, column.sources) in sensors
        ]
        related = [
            columns[it] for it in (*map(found.get, main), *(self.had or ()), *of_sensors) if it in columns
        ]
        return {name: getattr(related[0], name) for name in _ANY_EXPORT} if related else None

    def _as_new(self, own: Column, arrival: int, rivals: set[Export]) -> dict[str, Any]:
        is_taken = own.file and any(export[:2] == own.export[:2] for export in rivals)
        return {
            "file": f"{own.path.stem} ({arrival + 1}){own.path.suffix}" if is_taken else own.file,
            "sheet": own.sheet,
            "arrival": arrival + own.arrival,
            "is_vouched_for": own.is_vouched_for or bool(self.post.new_sensors),
        }


def reads_alike(config: SiteConfig, column: Column, stored: Column) -> bool:
    """Whether a posted column may go on a stored one, whose first file's settings will then reach it.

    It may take over an answer on its meaning, or that it is a sensor of the house, but nothing else.
    """
    if not config.files:
        return True
    own, theirs = (config.for_file(each.path, each.sheet) for each in (column, stored))
    stated = [each.meaning(config).stated for each in (column, stored, replace(column, **_ANY_EXPORT))]
    return (
        stated[0] in stated[1:]
        and (own.time_marks, own.missing) == (theirs.time_marks, theirs.missing)
        and (own.overlap == theirs.overlap or (own.overlap, theirs.overlap) == (None, "sensor"))
    )


def is_first_pass(seconds: np.ndarray, timezone: str) -> np.ndarray:
    """Which times are in the hour that autumn repeats, before the clock goes back."""
    return to_wall(seconds, timezone) == to_wall(seconds + HOUR_S, timezone)


def _count_within(times: np.ndarray, span: np.ndarray) -> int:
    return int(np.count_nonzero((times >= span[0]) & (times <= span[-1])))


def _letters(name: str) -> str:
    return re.sub(r"[\W\d_]+", "", name)


def _likeness(stored: Column, posted: Column) -> tuple[float, bool]:
    return difflib.SequenceMatcher(None, stored.file, posted.file).ratio(), stored.sheet == posted.sheet
