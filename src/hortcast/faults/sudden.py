"""Faults that show within hours: when each was noticed and when it ended, from the odds of each hour.

A house's normal is learnt anew for each period, from the weeks before it. A fault that is noticed in a period is
followed against that period's normal, so it does not become the normal itself. Periods are fixed in time and none
depends on another's findings, so an hour gets the same verdict whenever it is asked about.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hortcast.faults.classifier import Classifier
from hortcast.faults.episodes import Episode, remembered
from hortcast.faults.evidence import LEARNT_HOURS, Normal
from hortcast.faults.signals import Log, between
from hortcast.faults.witness import SHOWN_BEFORE, Witness
from hortcast.glossary import FAULT_KINDS, FaultKind
from hortcast.periods import DAY_HOURS

PERIOD_HOURS = 2 * DAY_HOURS
FOLLOWED_HOURS = (
    5 * PERIOD_HOURS
)  # from the start of its period; a fault that lasts longer must be noticed anew
ALARM = 2.0  # log-odds at which a fault is told, in every house
_STILL_THERE = ALARM - 2.5  # and down to which it is confirmed
_PLAIN = ALARM + 1.5  # those of a house that is plainly too cold
_COOL_TOO: tuple[FaultKind, ...] = ("heating", "vents", "temperature_sensor")
_CLEARING_HOURS = 2  # in a row in which it would have shown, and did not
_PATIENCE = 3  # hours that it is remembered unseen, for each in which it was seen; a day at most
_NEEDS: dict[FaultKind, str] = {
    "screen": "screen_energy",
    "lamps": "lamps",
    "co2": "co2",
    "humidity_sensor": "relative_humidity",
}
# The column that decides whether a fault shows, and its level. A failed boiler hides in the sun.
_CIRCUMSTANCES: dict[FaultKind, tuple[str, float]] = {
    "screen": ("screen_energy", 50),
    "lamps": ("lamps", 50),
    "co2": ("setpoint_co2", 500),
    "humidity_sensor": ("relative_humidity", 0),
}
_SUNNY = "radiation", 50
_DAYTIME = 9, 19  # hours, which stand in for a column that is lacking


class Verdict(NamedTuple):
    """What was noticed in a period, and the kinds that could have been."""

    episodes: list[Episode]
    watched: tuple[FaultKind, ...]


@dataclass
class _Track:
    kind: FaultKind
    noticed: int
    last_seen: int
    log_odds: float
    seen: int = 1
    unseen: int = 0  # hours in a row in which it would have shown
    cleared: int | None = None


def verdict_on(log: Log, start: int, classifier: Classifier) -> Verdict:
    """Of the period from the row ``start``."""
    first = max(start - LEARNT_HOURS, 0)
    for hours in (PERIOD_HOURS, 2 * PERIOD_HOURS, FOLLOWED_HOURS):
        found, watched = remembered(_verdict, between(log, first, start + hours), start - first, classifier)
        if start + hours >= len(log["temp_air"]) or all(each.cleared is not None for each in found):
            break
    if len(log["temp_air"]) > start + FOLLOWED_HOURS:
        found = [replace(each, cleared=each.cleared or start - first + FOLLOWED_HOURS) for each in found]
    return Verdict([each.moved(first) for each in found], watched)


def _verdict(log: Log, start: int, classifier: Classifier) -> Verdict:
    if "hour" not in log or not (normal := Normal.of(log, start)):
        return Verdict([], ())
    stop = len(log["temp_air"])
    watched = tuple(kind for kind in FAULT_KINDS if _NEEDS.get(kind, "temp_air") in normal.columns)
    odds = classifier.log_odds(normal.evidence(log, start, stop))
    # What could kill the crop by morning does not wait for the odds, unless they firmly name another cause of cold.
    is_cold = normal.is_plainly_cold(log, start, stop) & (odds[:, _columns(*_COOL_TOO)].max(axis=1) < _PLAIN)
    odds[
        np.ix_(is_cold, _columns(*(kind for kind in FAULT_KINDS if kind not in ("heating", "co2"))))
    ] = -_PLAIN
    odds[np.ix_(is_cold, [*_columns("heating"), -1])] = _PLAIN
    odds[:, _columns(*(kind for kind in FAULT_KINDS if kind not in watched))] = -np.inf
    odds[np.isnan(log["temp_air"][start:])] = np.nan
    episodes = []
    for track in _tracks(odds, between(log, start, stop)):
        noticed, cleared = start + track.noticed, track.cleared and start + track.cleared
        witness = Witness.of(track.kind, normal, log, noticed, stop if cleared is None else cleared + 1)
        onset, last_seen = noticed - witness.hours_unnoticed(), start + track.last_seen
        hours = onset, noticed, last_seen, cleared
        episodes.append(
            Episode(track.kind, "sudden", *hours, track.log_odds, noticed - SHOWN_BEFORE, witness)
        )
    return Verdict(episodes, watched)


def _columns(*kinds: FaultKind) -> list[int]:
    return [FAULT_KINDS.index(kind) for kind in kinds]


def _tracks(odds: np.ndarray, log: Log) -> list[_Track]:
    """From an array (hour, each kind and then any) that begins with the period."""
    of_kinds = odds[:, :-1]
    # Kinds that look alike share their odds, so those of any fault at all count for half.
    is_alarming = (odds[:, -1] + of_kinds.max(axis=1)) / 2 > ALARM
    if not is_alarming[:PERIOD_HOURS].any():
        return []
    circumstances = {kind: _circumstance(kind, log) for kind in FAULT_KINDS}
    tracks: list[_Track] = []
    for hour, row in enumerate(of_kinds.tolist()):
        own, lasting = (
            dict(zip(FAULT_KINDS, row, strict=True)),
            [each for each in tracks if each.cleared is None],
        )
        likeliest = FAULT_KINDS[int(np.argmax(row))] if is_alarming[hour] else None
        for track in lasting:
            alike = circumstances[track.kind]
            _follow(
                track, hour, own[track.kind], track.kind == likeliest, alike[hour] == alike[track.noticed]
            )
        if likeliest and hour < PERIOD_HOURS:
            # While one fault lasts, it takes firm odds of another kind to make a second.
            taken = {track.kind for track in lasting if track.cleared is None}
            named = [kind for kind in FAULT_KINDS if own[kind] > ALARM or (kind == likeliest and not taken)]
            # A house without heat is too far from its normal for anything but its CO₂ to be judged.
            named = [kind for kind in named if kind == "co2"] if "heating" in taken else named
            tracks += [_Track(kind, hour, hour, own[kind]) for kind in named if kind not in taken]
    return tracks


def _follow(track: _Track, hour: int, log_odds: float, is_likeliest: bool, would_show: bool) -> None:
    if not np.isnan(log_odds):
        track.log_odds = log_odds
        if is_likeliest or log_odds > _STILL_THERE:
            track.seen, track.last_seen, track.unseen = track.seen + 1, hour, 0
        else:
            track.unseen += would_show
    has_worked = track.unseen >= min(track.seen, _CLEARING_HOURS)
    if has_worked or hour - track.last_seen >= min(_PATIENCE * track.seen, DAY_HOURS):
        track.cleared = hour


def _circumstance(kind: FaultKind, log: Log) -> np.ndarray:
    column, level = _CIRCUMSTANCES.get(kind, _SUNNY)
    by_day = (log["hour"] >= _DAYTIME[0]) & (log["hour"] < _DAYTIME[1])
    return np.where(np.isnan(log[column]), by_day, log[column] > level) if column in log else by_day
