"""A change to a site's readings or settings. It is worked out in memory, where it can be tried, and saved whole."""

import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from hortcast.config import SiteConfig
from hortcast.errors import Damaged, InputError
from hortcast.ingest.reading import Reader
from hortcast.ingest.series.batches import Batch, batches_of
from hortcast.ingest.times.zones import to_wall
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S, day_starts
from hortcast.service.store import forecasts, models
from hortcast.service.store.database import Conflict, Entry, Store
from hortcast.service.store.imports import UPLOADS, Import, Imports, Layout, Sheet, renumbered
from hortcast.service.store.placement import Placement, Post
from hortcast.service.store.posting import Posting
from hortcast.service.store.readings import REMOVED, Days, Readings, days_of, points_of
from hortcast.service.store.rereading import is_read_otherwise, only_drops

_PRESENT_DAYS = 3  # before a series' last: readings that are no older are news, and leave its past as it was


class Parsed(NamedTuple):
    """A post as it was read."""

    batches: list[Batch]
    timezone: str
    reader: Reader


def parse(post: Post, config: SiteConfig) -> Parsed:
    """Read a post's file under some settings."""
    reader = Reader(config)
    all_series, timezone = reader.series([post.path])
    return Parsed(batches_of(all_series, None if post.is_named else post.path), timezone, reader)


class Draft:
    """One site as it would be. Nothing else may change it until the draft is saved or dropped.

    Attributes:
        readings, saved: With the draft's changes, and without.
        earlier_settings: Those that it had, if they read its exports otherwise.
        unlearnt: By target, the import from which on nothing that was learnt of it holds any longer.
    """

    def __init__(
        self, store: Store, name: str, entry: Entry | None, config: SiteConfig, now: pd.Timestamp
    ) -> None:
        self._store, self._name, self._entry, self.config, self.now = store, name, entry, config, now
        self.readings = Readings(store, entry.id if entry else None, name)
        self.saved = Readings(store, entry.id if entry else None, name)
        self.imports = Imports(store, entry.id if entry else None)
        self.timezone = config.timezone or (entry.timezone if entry else None)
        self.unlearnt: dict[str, int] = {}
        self._added: tuple[Import, bytes | None] | None = None
        self._redone: list[Import] = []
        self._undone: set[int] = set()
        self._is_changed = self._changes_past = False
        earlier = entry.settings if entry else None
        reads_alike = earlier is None or earlier is config or earlier.of_reading() == config.of_reading()
        self.earlier_settings = None if reads_alike else earlier
        if entry and not (earlier and reads_alike):
            self._read_again()

    def add(self, post: Post, parsed: Parsed) -> Posting:
        """Take a post in as the next import."""
        self.timezone = self.timezone or parsed.timezone
        made = replace(self._next(), filename=post.path.name, is_named=post.is_named, corrects=post.corrects)
        made = replace(made, vouches=bool(post.new_sensors), connection=post.connection)
        made, posting = self._lay(made, post, parsed)
        today, columns = int(self.now.timestamp()) // DAY_S, self.readings.columns
        since = {series: days_of(times)[0] + _PRESENT_DAYS for series, times in posting.changed.items()}
        self._is_changed = bool(since)
        self._changes_past = any(day < min(made.last // DAY_S, today) for day in since.values())
        # The last day that is saved: of these series, or if any is new, of all.
        ends = self.saved.last_days(since if min(since, default=0) >= 0 else self.saved.columns, today, 1)
        old = [series for series, day in since.items() if ends and day < ends[0]]
        self._changes_past |= bool(old)
        self._added = (
            replace(made, fills_past=any(not columns[it].daily for it in old)),
            post.path.read_bytes(),
        )
        return posting

    def remove(self, start: pd.Timestamp, end: pd.Timestamp) -> Import:
        """Hide the readings from ``start`` up to ``end``, as the next import. A damaged day in that span goes whole."""
        made = replace(self._next(), first=int(start.timestamp()), last=int(end.timestamp()) - 1, leans=True)
        for series, span in self._spans(made).items():
            self.readings.drop_damaged(series, days_of(span))
        self._added = replace(self._hide(made), fills_past=True), None
        self._is_changed = self._changes_past = True
        return self._added[0]

    @property
    def news(self) -> Import | None:
        """The import that has been added, if it adds or changes any reading."""
        return self._added[0] if self._added and self._is_changed else None

    def undo(self, imports: list[Import]) -> None:
        """Leave the site as if some imports, the oldest first, had never come."""
        gone: dict[int, list[np.ndarray]] = defaultdict(list)
        for made in imports:
            for series, times in self._withdraw(made).items():
                gone[series].append(times)
        self._undone, self._is_changed, self._changes_past = {made.number for made in imports}, True, True
        later = [made for made in self.imports.since(imports[0].number) if made.number not in self._undone]
        self._lay_again(
            later, (), {series: np.unique(np.concatenate(times)) for series, times in gone.items()}
        )
        kinds = self.imports.of_each_kind()
        for made in kinds:
            if made.number in self._undone:
                self._hand_on(made, kinds)

    def _hand_on(self, undone: Import, kinds: list[Import]) -> None:
        """A series that an undone import began is from now on that of the next which went on it."""
        heirs = {}
        for series in self._spans(undone) if undone.layout else ():
            own = [made for made in kinds if made.layout and series in made.layout.series]
            if (
                own
                and own[0].number == undone.number
                and (heir := self.imports.next_on(series, undone.number, self._undone))
            ):
                heirs[self.readings.columns[series].export] = heir
        for series, column in list(self.readings.columns.items()):
            if heir := heirs.get(column.export):
                # An answer that is filed under its name must go on reaching it.
                has_answers = self.config.for_file(column.path, column.sheet).columns != self.config.columns
                keeps_name = has_answers or column.file != undone.filename or not heir.is_named
                file = column.file if keeps_name else heir.filename
                self.readings.describe(replace(column, file=file, is_vouched_for=heir.vouches), series)

    def _read_again(self) -> None:
        """Apply the settings to the files that came before, where that takes more than giving a column its meaning."""
        kinds = [
            made
            for made in self.imports.of_each_kind()
            if is_read_otherwise(made, self.readings, self.config)
        ]
        if kinds:
            due, later = {(made.layout, made.filename) for made in kinds}, self.imports.since(kinds[0].number)
            self._lay_again(later, {made.number for made in later if (made.layout, made.filename) in due}, {})

    def save(self, with_it: Callable[[], None] = lambda: None) -> None:
        """Store all of it and what goes ``with_it``, or nothing."""
        store, before = self._store, self._entry
        with store.transaction():
            entry = store.find(self._name)
            if (entry and entry.past_revision) != (before and before.past_revision):
                raise Conflict(Message("service.restored_meanwhile"))
            if entry is None or (entry.settings, entry.timezone) != (self.config, self.timezone):
                entry = store.save_site(self._name, self.config, self.timezone)
            saved, imports = self.readings.save(entry.id), Imports(store, entry.id)
            for made in self._redone:
                imports.update(renumbered(made, saved))
            if self._added:
                imports.add(renumbered(self._added[0], saved), self._added[1])
            if self._undone:
                imports.delete(self._undone)
            for target, number in self.unlearnt.items():
                forecasts.void(store, entry, target, number)
            if "climate" in self.unlearnt:
                models.forget(store, entry, self.unlearnt["climate"])
            if self._is_changed:
                store.touch(entry, self._changes_past)
            with_it()

    @contextmanager
    def post_of(self, made: Import) -> Iterator[Post]:
        """An import's file, as it was posted."""
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, UPLOADS, made.filename)
            path.parent.mkdir()
            path.write_bytes(self.imports.content(made.number))
            yield Post(path, made.is_named, made.corrects, connection=made.connection)

    def _next(self) -> Import:
        return Import(1 + (self._entry.last_import if self._entry else 0), int(self.now.timestamp()))

    def _lay(self, made: Import, post: Post, parsed: Parsed) -> tuple[Import, Posting]:
        batches, timezone, reader = parsed
        had, received = (
            made.layout.series if made.layout else None,
            pd.Timestamp(made.received_at, unit="s", tz="UTC"),
        )
        posting = Posting(Placement(self.readings, self.config, post, made.number, received, had))
        posting.lay(batches, timezone, all(file.zone == timezone for file in reader.log.files))
        ends = [self._ends(batch) for _, batch in posting.placed] or [np.array([made.first, made.last])]
        sheets = tuple(
            Sheet(
                str(origin.path).removeprefix(str(post.path)).lstrip("/\\"),
                origin.sheet,
                tuple(dict.fromkeys(own)),
            )
            for origin, own in reader.headings.items()
        )
        series, settings = tuple(dict.fromkeys(it for it, _ in posting.placed)), reader.config.of_reading()
        layout = Layout(
            series, sheets if batches or not made.layout else made.layout.sheets, json.dumps(settings)
        )
        made = replace(made, layout=layout, first=int(np.min(ends)), last=int(np.max(ends)))
        asks = bool(reader.log.open_questions)
        return replace(
            made, new=posting.new, changed=posting.corrected, leans=posting.leans, asks=asks
        ), posting

    def _ends(self, batch: Batch) -> np.ndarray:
        ends = batch.seconds[[0, -1]]
        return day_starts(ends // DAY_S, self.timezone or "UTC") if batch.column.daily else ends

    def _spans(self, made: Import) -> dict[int, np.ndarray]:
        """For each series that an import bears on, its first and last time. Daily rows are stored by local dates."""
        utc, columns = np.array([made.first, made.last]), self.readings.columns
        wall = to_wall(utc, self.timezone or "UTC")
        wall[1] += DAY_S - 1 if made.layout else 0
        own = [series for series in (made.layout.series if made.layout else columns) if series in columns]
        return {series: wall if columns[series].daily else utc for series in own}

    def _hide(self, made: Import) -> Import:
        count = 0
        for series, span in self._spans(made).items():
            held = self.readings.held(series, days_of(span), made.number)
            goes = (held["time"] >= span[0]) & (held["time"] <= span[1])
            days = held["time"] // DAY_S
            rows = np.isin(days, days[goes]) if self.readings.columns[series].daily else goes
            values = np.where(goes, REMOVED, held["value"])
            self.readings.lay(series, points_of(held["time"][rows], values[rows], made.number))
            count += int(np.count_nonzero(goes))
        return replace(made, changed=count)

    def _withdraw(self, made: Import) -> dict[int, np.ndarray]:
        return {
            it: self.readings.withdraw(it, _around(span), made.number)
            for it, span in self._spans(made).items()
        }

    def _lay_again(self, later: list[Import], due: Collection[int], moved: dict[int, np.ndarray]) -> None:
        """Read the imports that are ``due`` under the present settings; and lay again those that lean on what moved.

        Args:
            moved: By series, the times at which what lies beneath the later imports is no longer what it was.
        """
        for made in later:
            if made.number not in due and not (made.leans and self._reaches(made, moved)):
                continue
            if made.layout is None:
                self._withdraw(made)
                self._redone.append(self._hide(made))
                continue
            with self.post_of(made) as post:
                parsed, gone = self._parsed_again(made, post, made.number in due), self._withdraw(made)
                made, posting = self._lay(made, post, parsed)
            for series, times in (*gone.items(), *posting.changed.items()):
                moved[series] = np.union1d(moved.get(series, times), times)
            # It gave the same before, so those after it that lean on these times have what they had.
            for series, batch in posting.placed if made.number not in due else ():
                if series in moved and not batch.column.daily:
                    moved[series] = np.setdiff1d(moved[series], batch.seconds)
            self._redone.append(made)
            self._is_changed = self._changes_past = True

    def _reaches(self, made: Import, moved: dict[int, np.ndarray]) -> bool:
        def within(times: np.ndarray, slack: int) -> bool:
            return bool(np.diff(np.searchsorted(times, [made.first - slack, made.last + slack + 1]))[0])

        own, columns = made.layout.series if made.layout else moved, self.readings.columns
        return any(within(moved[it], 2 * DAY_S * columns[it].daily) for it in own if it in moved)

    def _parsed_again(self, made: Import, post: Post, anew: bool) -> Parsed:
        """A file stays as it was read if it cannot be without an answer that has been taken back."""
        assert made.layout
        for config in (self.config, made.layout.config) if anew else (made.layout.config,):
            try:
                return parse(post, config.model_copy(update={"timezone": config.timezone or self.timezone}))
            except Damaged:
                raise
            except InputError as error:
                if "reading.all_ignored" in error.message.codes:
                    return Parsed([], self.timezone or "UTC", Reader(config))
                if config is made.layout.config or not only_drops(made, self.config):
                    cause = error.message
                    raise Conflict(
                        Message("service.unreadable_import", number=made.number, cause=cause)
                    ) from error
        raise AssertionError


def _around(span: np.ndarray) -> Days:
    first, last = days_of(span)
    return first - 1, last + 1
