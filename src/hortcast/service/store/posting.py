"""Laying a post's batches over what a site holds, so that several posts make what the same files would."""

from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from hortcast.ingest.columns.names import Meaning
from hortcast.ingest.series.batches import Batch
from hortcast.messages import Allow, Message
from hortcast.quality.grids import DAY_S, FINE_S, HOUR_S
from hortcast.service.store.database import Conflict
from hortcast.service.store.placement import Overlap, Placement, is_first_pass
from hortcast.service.store.readings import days_of, points_of


@dataclass
class Posting:
    """One import on its way in.

    Attributes:
        placed: Its batches, each with the series that it went on.
        changed: By series, the times whose readings it added or changed.
        leans: See ``Import``.
    """

    placement: Placement
    placed: list[tuple[int, Batch]] = field(default_factory=list)
    changed: dict[int, np.ndarray] = field(default_factory=dict)
    new: int = 0
    corrected: int = 0
    leans: bool = False

    def lay(self, batches: list[Batch], timezone: str, is_on_local_clock: bool) -> None:
        """Put each batch on the series that it continues, or on a new one."""
        placement = self.placement
        arrival = max((column.arrival + 1 for column in placement.readings.columns.values()), default=0)
        if placement.post.new_sensors is False:
            placement.require_known_sensors(batches)
        for _, export in groupby(batches, lambda batch: batch.column.export):
            placed = placement.place(list(export), arrival, timezone)
            placed = self._past_the_clock_change(placed, timezone) if is_on_local_clock else placed
            for series, batch in placed:
                self._merge(series, batch)
            self.placed += placed

    def _merge(self, series: int, batch: Batch) -> None:
        """Lay what a batch adds or changes over what is held."""
        placement, overlap = self.placement, self.placement.overlap(series, batch)
        if placement.had is None and not placement.post.corrects and (count := overlap.clashes):
            about = {"file": placement.post.path, "count": count, "column": batch.column.name}
            raise Conflict(Message("service.would_replace", Allow("new_sensors"), Allow("corrects"), **about))
        given = points_of(batch.seconds, batch.values, placement.number)
        if batch.column.daily:
            # A log that repeats picks which are held is that log again, and so corrects the ones that differ.
            is_again = len(set(days_of(batch.seconds))) > 1 and not overlap.differs.all()
            fresh = self._by_date(overlap.held, given, is_again, batch.column.meaning(placement.config))
        else:
            fresh = self._by_time(overlap, given)
        if len(fresh):
            placement.readings.lay(series, fresh)
            self.changed[series] = (
                np.union1d(self.changed[series], fresh["time"]) if series in self.changed else fresh["time"]
            )

    def _by_time(self, overlap: Overlap, given: np.ndarray) -> np.ndarray:
        """The readings that are not held as they are given."""
        self.new += len(given) - len(overlap.times)
        self.corrected += len(overlap.times) - len(overlap.repeats)
        self.leans |= len(overlap.repeats) > 0
        return np.delete(given, overlap.repeats)

    def _by_date(self, held: np.ndarray, given: np.ndarray, is_again: bool, meaning: Meaning) -> np.ndarray:
        """All rows of each date that a daily log changes. Picks of one date add up."""
        adds_up = (
            meaning.quantity == "harvest" and not meaning.cumulative and not self.placement.post.corrects
        )
        days, starts = np.unique(given["time"] // DAY_S, return_index=True)
        fresh = [given[:0]]
        for day, rows in zip(days.tolist(), np.split(given, starts[1:]), strict=True):
            before = held[slice(*np.searchsorted(held["time"], [day * DAY_S, (day + 1) * DAY_S]))]
            # One that only lacks a pick of this date is older than that pick, as when a post is retried.
            if adds_up and not (is_again and _weights(rows) - _weights(before)):
                rows = _with_picks(before, rows, self.placement.number)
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

        def clashes(series: int, batch: Batch) -> bool:
            later, rows = (
                self.placement.readings.held(series, days_of(batch.seconds[:1]), self.placement.number),
                is_first_pass(batch.seconds, timezone),
            )
            later = later[later["time"] >= batch.seconds[0]][["time", "value"]]
            return len(later) > 0 and not set(
                zip(batch.seconds[rows], batch.values[rows], strict=True)
            ) <= set(later.tolist())

        times = np.unique(np.concatenate([batch.seconds for _, batch in placed]))
        if not is_first_pass(times[:1], timezone)[0] or is_first_pass(times - HOUR_S, timezone).any():
            return placed
        is_ahead = (
            times[is_first_pass(times, timezone)][-1] + HOUR_S > self.placement.now.timestamp() + FINE_S
        )
        if is_ahead or not any(clashes(*each) for each in placed):
            return placed
        self.leans = True
        return [
            (it, replace(batch, seconds=batch.seconds + HOUR_S * is_first_pass(batch.seconds, timezone)))
            for it, batch in placed
        ]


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
