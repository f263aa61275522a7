"""One value for the house from its probes, which a probe that dies, drifts or is moved does not shift.

The house is the probes' median. Each probe's usual offset from it is learnt by the hour of the day. A probe that is
silent, or that strays from its offset, is replaced by what the others say plus that offset. An hour's value
depends on no later reading.
"""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from hortcast.glossary import QUANTITIES
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS, FIVE_MINUTES, HOUR
from hortcast.quality import pairs

Kind = Literal["silent", "drifting", "moved"]
# How far a probe may stray from its offset, beyond what it usually does: about twice a good sensor's accuracy.
_TOLERANCE = {"temp_air": 1.0, "relative_humidity": 5.0, "co2": 75.0}
_HOURLY_SCATTERS, _DAILY_SCATTERS = 6, 2.5  # times the probe's usual scatter, on top of that
_SUSPECT = 0.15  # of the tolerance
_MEMORY_DAYS = 28  # whose median is the offset; a drift of a tenth of the tolerance a day outruns it
_LEARNING_DAYS = 3  # before a probe is judged or replaced, so that one bad day cannot set its offset
_SETTLING_DAYS = 7  # of a steady new offset, after which it is taken to be the probe's own
_HOUR_STEPS = HOUR // FIVE_MINUTES
_LEAST_HOURS = 6  # for a day's verdict
_NEW_SEASON_DAYS = 14  # without any reading, after which probes may have been hung anew


@dataclass(frozen=True)
class ProbeFault:
    """A column of ``site.sensors`` that was in doubt from when that could be told, and ``until`` when."""

    name: str
    kind: Kind
    since: pd.Timestamp
    until: pd.Timestamp | None = None

    def __str__(self) -> str:
        return self.message

    @property
    def message(self) -> Message:
        """What happened to the probe, and when."""
        return Message(
            "quality.probe_fault", name=self.name, kind=self.kind, since=self.since, until=self.until
        )


def known_at(faults: tuple[ProbeFault, ...], time: pd.Timestamp) -> tuple[ProbeFault, ...]:
    """The faults as they stood at a time."""
    seen = (fault for fault in faults if fault.since <= time)
    return tuple(
        replace(fault, until=None) if fault.until and fault.until > time else fault for fault in seen
    )


def median(rows: np.ndarray) -> np.ndarray:
    """Of what is not NaN in each column."""
    ranked = np.sort(rows, axis=0)  # NaN sorts last
    count, place = np.count_nonzero(~np.isnan(ranked), axis=0), np.arange(ranked.shape[1])
    return (ranked[(count - 1) // 2, place] + ranked[count // 2, place]) / 2


class Probes:
    """What is known of one quantity's probes, fed a day of 24 hours at a time."""

    def __init__(self, quantity: str, names: list[str]) -> None:
        self.names, self.tolerance, self.bounds = names, _TOLERANCE[quantity], QUANTITIES[quantity].bounds
        self.faults: list[ProbeFault] = []
        self._open: dict[int, int] = {}  # by probe, the position of its fault that has not ended
        self._forget()

    def _forget(self) -> None:
        count = len(self.names)
        self.offsets = np.full((_MEMORY_DAYS, count, DAY_HOURS), np.nan)  # on each one's last sound days
        self.offset, self.scatter, self.days_seen = np.zeros((3, count, DAY_HOURS))
        self.unsteadiness, self.moved_by, self.days_in_doubt = np.zeros((3, count))
        self.strayed = np.zeros((_SETTLING_DAYS, count))  # from its offset, on each of the last days
        self.left_out = np.zeros((count, 1), bool)  # in the hour before
        self.before = np.full((count, 1), np.nan)  # that hour's readings, less their offsets
        self.saw_it_leap = False  # the last of two probes that was blamed, which settles it
        self.finer_before = np.full((count, _HOUR_STEPS), np.nan)
        self.days, self.empty_days = np.full((_SETTLING_DAYS, DAY_HOURS), np.nan), 0  # the house of late

    def day(
        self, hours: np.ndarray, finer: np.ndarray | None, end: pd.Timestamp | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The house by the hour and more finely, from readings (probe, step). A day with an ``end`` is learnt from."""
        if np.isnan(hours).all():
            self.empty_days += 1
            if self.empty_days == _NEW_SEASON_DAYS:
                self._forget()
            return hours[0], None
        left_out = self._left_out(hours - self.offset, finer)
        house = self._house(hours, left_out, 1)
        # Finer steps go by the verdict on the hour before, since their own hour has not ended.
        earlier = np.hstack([self.left_out, left_out[:, :-1]])
        by_step = None if finer is None else self._house(finer, earlier, _HOUR_STEPS)
        self.left_out, self.before = left_out[:, -1:], (hours - self.offset)[:, -1:]
        if finer is not None:
            self.finer_before = finer[:, -_HOUR_STEPS:]
        if end is not None:
            self._learn(hours, house, left_out, end)
        return house, by_step

    def _left_out(self, told: np.ndarray, finer: np.ndarray | None) -> np.ndarray:
        """Which readings (probe, hour) are not believed, from what each tells of the house."""
        is_known = self.days_seen >= _LEARNING_DAYS
        left_out = np.repeat(self.days_in_doubt[:, None] > 0, DAY_HOURS, axis=1)
        voters = np.where(left_out | ~is_known, np.nan, told)
        count, allowed = (~np.isnan(voters)).sum(axis=0), self.tolerance + _HOURLY_SCATTERS * self.scatter
        strays = np.abs(voters - median(voters))
        # With others to go by, it costs nothing to leave out a probe well before its drift is certain.
        is_suspect = (
            np.abs(self.strayed[-1]) > _SUSPECT * self.tolerance + _DAILY_SCATTERS * self.unsteadiness
        )
        left_out |= ((strays > allowed) | is_suspect[:, None]) & (count > 2)
        for hour in np.flatnonzero((count == 2) & (2 * strays > allowed).any(axis=0))[:1]:
            pair = np.flatnonzero(~np.isnan(voters[:, hour]))
            left_out[pair[self._jumped(pair, hour, told, finer)], hour:] = True
        return left_out & (~left_out & ~np.isnan(told)).any(axis=0)

    def _jumped(self, pair: np.ndarray, hour: int, told: np.ndarray, finer: np.ndarray | None) -> np.ndarray:
        """Which of two probes that have parted in an hour is to blame, if that is clear."""
        if hour == 0 and self.left_out[pair].any():
            return self.left_out[pair, 0]
        before, now = np.hstack([self.before, told])[pair, hour : hour + 2].T
        if finer is not None:
            readings = np.hstack([self.finer_before, finer])[
                pair, hour * _HOUR_STEPS : (hour + 2) * _HOUR_STEPS
            ]
            if (blamed := pairs.by_readings(readings, np.ptp(now))).any():
                self.saw_it_leap = True
                return blamed
        self.saw_it_leap = False
        changes = np.diff(self.days.ravel(), prepend=np.nan)[hour::DAY_HOURS]
        return pairs.by_course(before, now, changes, self.tolerance / 4)

    def _is_misjudged(self, told: np.ndarray, left_out: np.ndarray) -> bool:
        """Whether the rest of the day belies the blame that one of two probes has just got."""
        pair = np.flatnonzero(~np.isnan(told).all(axis=1))
        blamed = np.count_nonzero(left_out[pair], axis=1) > 0
        if len(pair) != 2 or blamed.sum() != 1 or self.saw_it_leap or self.days_in_doubt.max() > 1:
            return False
        return pairs.is_belied(
            median((told[pair] - median(self.days))[:, left_out[pair].any(axis=0)].T), blamed
        )

    def _house(self, readings: np.ndarray, left_out: np.ndarray, steps: int) -> np.ndarray:
        offset, left_out, is_known = (
            x.repeat(steps, axis=1) for x in (self.offset, left_out, self.days_seen >= _LEARNING_DAYS)
        )
        sound = np.where(left_out, np.nan, readings)
        if np.isnan(sound).any():
            told = median(np.where(is_known, sound - offset, np.nan))
            sound = np.where(np.isnan(sound) & is_known, told + offset, sound)
        return median(sound - self.moved_by[:, None]).clip(*self.bounds)

    def _learn(self, hours: np.ndarray, house: np.ndarray, left_out: np.ndarray, end: pd.Timestamp) -> None:
        if (~np.isnan(hours).all(axis=1) & ~self.days_seen.any(axis=1)).any():  # a new probe moves the median
            moved_by, left_out = self.moved_by, left_out & False
            house = median(hours - moved_by[:, None])
            self._forget()
            self.moved_by = moved_by
        told = hours - self.offset
        if self._is_misjudged(told, left_out):
            left_out, self.left_out = left_out & False, self.left_out & False
        others = median(np.where(left_out | (self.days_seen < _LEARNING_DAYS), np.nan, told))
        enough = (~np.isnan(told - others) & (self.days_seen >= _LEARNING_DAYS)).sum(axis=1) >= _LEAST_HOURS
        strayed = np.where(enough, median((told - others).T), self.strayed[-1])
        allowed = self.tolerance + _DAILY_SCATTERS * self.unsteadiness
        step = np.abs(strayed - self.strayed[-1])
        self.strayed = np.vstack([self.strayed[1:], strayed])
        in_doubt = np.abs(strayed) > allowed
        self.days_in_doubt = np.where(in_doubt, self.days_in_doubt + enough, 0)
        settled = (self.days_in_doubt >= _SETTLING_DAYS) & (np.ptp(self.strayed, axis=0) < allowed / 2)
        self.offsets[:, settled] += strayed[settled, None]
        self.moved_by[settled] += strayed[settled]
        self.days_in_doubt[settled], self.strayed[:, settled] = 0, 0

        learns = ~np.isnan(hours) & ~in_doubt[:, None]
        self.days_seen += learns
        self.offsets = np.where(learns, np.concatenate([self.offsets[1:], [hours - house]]), self.offsets)
        self.offset = np.nan_to_num(median(self.offsets.reshape(_MEMORY_DAYS, -1))).reshape(hours.shape)
        days = self.days_seen.clip(1, _MEMORY_DAYS)
        self.scatter = np.nansum(np.abs(self.offsets - self.offset), axis=0) / (days - 1).clip(1)
        self.unsteadiness += (
            (enough & ~in_doubt) * (step.clip(max=allowed) - self.unsteadiness) / days.max(axis=1)
        )
        self.days, self.empty_days = np.vstack([self.days[1:], house]), 0

        is_silent = (
            np.isnan(hours).all(axis=1)
            & self.days_seen.any(axis=1)
            & ((~np.isnan(house)).sum() >= DAY_HOURS / 2)
        )
        is_back = ~np.isnan(hours).all(axis=1) & (self.days_in_doubt == 0)
        for probe in [probe for probe in self._open if is_back[probe]]:
            position = self._open.pop(probe)
            self.faults[position] = replace(self.faults[position], until=end)
        for probe in set(np.flatnonzero(is_silent | (self.days_in_doubt > 0)).tolist()) - set(self._open):
            kind: Kind = (
                "silent" if is_silent[probe] else "moved" if step[probe] > allowed[probe] / 2 else "drifting"
            )
            self._open[probe] = len(self.faults)
            self.faults.append(ProbeFault(self.names[probe], kind, end))
