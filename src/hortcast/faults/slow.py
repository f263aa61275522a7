"""Faults that show over days: a sensor that drifts, a vent position that never moves, and heat use that has risen.

Every eight days a house's normal is set aside as a reference, and the whole days after it are held against that.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hortcast.faults.energy_use import EnergyUse, has_new_settings
from hortcast.faults.episodes import Episode, Sign, remembered
from hortcast.faults.equations import Factors
from hortcast.faults.evidence import LEAD_IN, LEARNT_HOURS, Normal
from hortcast.faults.signals import Log, between, signals_of
from hortcast.faults.witness import Witness, reading_of
from hortcast.glossary import FaultKind
from hortcast.periods import DAY_HOURS, MOST_OF_A_DAY

REFERENCE_DAYS = 8
FOLLOWED_DAYS = 3 * REFERENCE_DAYS
FOLLOWED_HOURS = (FOLLOWED_DAYS + 1) * DAY_HOURS
_NOTICED_DAYS = (
    2 * REFERENCE_DAYS
)  # after which the crop has grown too far from the reference to start an alarm
LEAST_DAYS = 14  # of a reference
_CLEARING_DAYS = 2
_LOG_ODDS = -5.0  # so that any sudden fault is listed first


class _Sensor(NamedTuple):
    kind: FaultKind
    needs: set[str]  # without which a change of season would pass for a drift
    least: tuple[float, float]  # by which a day's mean must be too low or too high, in the reading's unit


_SENSORS = {  # by equation
    "temperature": _Sensor("temperature_sensor", {"setpoint_heating", "temp_out", "radiation"}, (2, 2)),
    # A growing crop makes the house damper by itself.
    "humidity": _Sensor("humidity_sensor", {"temp_out", "radiation", "vent_lee"}, (9, 15)),
    "co2": _Sensor("co2", {"setpoint_co2", "vent_lee"}, (250, 250)),
}
_DRIFT_DAYS, _UNMOVED_DAYS, _RISEN_DAYS = 3, 2, 3  # in a row
_UNMOVED = 0.1  # points in a day
_CALLED_FOR, _CALLED_HOURS = 15.0, 4  # points from the expected position, and for how long in a day
# By how much heat must be over the expected: as a share, in kWh/m², and in spreads.
_RISEN_SHARE, _RISEN_LEAST, _RISEN_SPREADS = 0.25, 0.2, 2.0
_RISEN_MEDIAN_DAYS = 5
_HEAT_DAYS = 28  # of a reference
_BAND = 1.645  # spreads that hold 90 % of the days


def of_sensors_and_vents(log: Log, start: int) -> list[Episode]:
    """Those that the reference of the row ``start`` shows."""
    first, days = max(start - LEARNT_HOURS, 0), (len(log["temp_air"]) - start) // DAY_HOURS
    if days < _UNMOVED_DAYS or start < LEAST_DAYS * DAY_HOURS:
        return []
    part = between(log, first, start + min(days, FOLLOWED_DAYS) * DAY_HOURS)
    return [_limited(each.moved(first), start, days) for each in remembered(_in_hours, part, start - first)]


def of_heat(terms: np.ndarray, use: np.ndarray, start: int) -> list[Episode]:
    """The same from arrays (day, term) and (day), and in hours from the first of those days."""
    past, ahead = slice(max(start - _HEAT_DAYS, 0), start), slice(start, start + FOLLOWED_DAYS)
    if start < LEAST_DAYS or not (usual := EnergyUse.of(terms[past], use[past])):
        return []
    measured, expected = use[ahead], terms[ahead] @ usual.weights
    # Its errors grow with the use, where that is beyond what the reference has seen.
    spread = usual.spread * np.maximum(expected / max(np.nanmean(use[past]), _RISEN_LEAST), 1)
    allowed = np.maximum(np.maximum(_RISEN_SHARE * expected, _RISEN_SPREADS * spread), _RISEN_LEAST)
    excess = np.where(has_new_settings(terms[ahead], terms[past]), np.nan, (measured - expected) / allowed)
    # The median of the last days, since a single one errs by much.
    excess = (
        pd.Series(excess)
        .rolling(_RISEN_MEDIAN_DAYS, min_periods=3)
        .median()
        .mask(np.isnan(excess))
        .to_numpy()
    )
    band = np.maximum(expected - _BAND * spread, 0), expected + _BAND * spread
    rows = (1000 / DAY_HOURS * np.array([measured, expected, *band])).repeat(DAY_HOURS, axis=1)
    found = _episodes(
        "other", "heat_use", excess, _RISEN_DAYS, Witness("heat", rows, None, rows[0], rows[0] - rows[1])
    )
    return [_limited(each.moved(start * DAY_HOURS), start * DAY_HOURS, len(use) - start) for each in found]


def _limited(episode: Episode, start: int, days: int) -> Episode:
    if episode.cleared is not None or days <= FOLLOWED_DAYS:
        return episode
    return replace(episode, cleared=start + FOLLOWED_HOURS - 1)


def _in_hours(log: Log, start: int) -> list[Episode]:
    if not (normal := Normal.of(log, start, [*_SENSORS, "venting"])):
        return []
    part = normal.part(log, start, len(log["temp_air"]))
    factors, witnesses = Factors(signals_of(part)), {}
    for name, fitted in normal.fitted.items():
        level, spread, *_ = fitted.errors(factors)
        variable, rows = reading_of(name, part, factors[fitted.equation.response], level, spread)
        witnesses[name] = Witness(variable, rows[:, LEAD_IN:])
    found: list[Episode] = []
    for name, sensor in _SENSORS.items():
        if name in witnesses and sensor.needs <= set(normal.columns):
            gap, (low, high) = _by_day(witnesses[name].gap), map(_by_day, witnesses[name].rows[2:])
            for way, least in zip((-1, 1), sensor.least, strict=True):
                allowed = np.maximum(least, (high - low) / 2)  # and outside the band of a single hour
                found += _episodes(sensor.kind, "drift", way * gap / allowed, _DRIFT_DAYS, witnesses[name])
    if "venting" in witnesses:
        found += _episodes(
            "vents", "unmoved", _stillness(witnesses["venting"]), _UNMOVED_DAYS, witnesses["venting"]
        )
    return [each.moved(start) for each in found]


def _by_day(hours: np.ndarray) -> np.ndarray:
    days = hours.reshape(-1, DAY_HOURS)
    counts = np.count_nonzero(~np.isnan(days), axis=1)
    return np.nansum(days, axis=1) / np.where(counts >= MOST_OF_A_DAY, counts, np.nan)


def _stillness(vents: Witness) -> np.ndarray:
    """By the day: two if they stayed put though called on to move, one if they only stayed put, and else zero."""
    measured, expected = vents.rows[:2].reshape(2, -1, DAY_HOURS)
    has_moved = np.fmax.reduce(measured, axis=1) - np.fmin.reduce(measured, axis=1) > _UNMOVED
    was_called = (np.abs(expected - measured) > _CALLED_FOR).sum(axis=1) >= _CALLED_HOURS
    return np.where(has_moved, 0, np.where(was_called, 2, 1))


def _episodes(
    kind: FaultKind, sign: Sign, excess: np.ndarray, days: int, witness: Witness
) -> Iterator[Episode]:
    """Where a daily ``excess`` is over one on so many ``days`` in a row, until it is under half.

    A day of exactly one does not count, but does not break the row. NaN is passed over.
    """
    onset, over, under, lasting = None, 0, 0, None
    for day in np.flatnonzero(~np.isnan(excess)).tolist():
        last_hour = (day + 1) * DAY_HOURS - 1
        over = over + (excess[day] > 1) if excess[day] >= 1 else 0
        under = 0 if excess[day] > 0.5 else under + 1
        onset = None if under else day if onset is None else onset
        if lasting and not under:
            lasting = replace(lasting, last_seen=last_hour)
        elif lasting and under >= _CLEARING_DAYS:
            yield replace(lasting, cleared=last_hour)
            lasting = None
        elif not lasting and onset is not None and over >= days and day < _NOTICED_DAYS:
            lasting = Episode(
                kind, sign, onset * DAY_HOURS, last_hour, last_hour, None, _LOG_ODDS, 0, witness
            )
    if lasting:
        yield lasting
