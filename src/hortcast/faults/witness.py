"""The reading that shows a fault most plainly, beside what it should have been."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple, Self

import numpy as np

from hortcast.faults.equations import Factors
from hortcast.faults.evidence import LEAD_IN, Normal
from hortcast.faults.signals import (
    FULL_HEAT,
    LIGHT_METERS,
    Log,
    humidity_at,
    light_meter,
    signals_of,
)
from hortcast.glossary import FaultKind
from hortcast.periods import DAY_HOURS

SHOWN_BEFORE = DAY_HOURS  # before the hour in which it was noticed
_LONGEST_UNNOTICED = 8  # hours
_PLAIN = 0.6  # half-widths of its band by which a reading must stray to be named
_LEAST_BAND = {"heat": 10.0, "vents": 5.0}  # where a reading of zero has shut its band
_BAND = 1.8  # spreads that hold 90 % of the hours


class _Reading(NamedTuple):
    variable: str
    from_signal: Callable[[np.ndarray], np.ndarray]


_HEAT = _Reading("heat", lambda signal: np.maximum(FULL_HEAT * signal, 0))
_READINGS = {  # by equation
    "temperature": _Reading("temp_air", lambda signal: 20 + 5 * signal),
    "humidity": _Reading("relative_humidity", humidity_at),
    "co2": _Reading("co2", lambda signal: 420 + 300 * signal),
    "heat_balance": _HEAT,
    "heating": _HEAT,
    "venting": _Reading("vents", lambda signal: np.minimum(30 * np.maximum(signal, 0) ** 2, 100)),
}
# By kind, the equations that may show it and the way in which their reading then strays; 0 for either. Those of a
# screen and of lamps are for one that is logged as on, and are reversed for one that is logged as off.
_IN_THE_AIR = dict.fromkeys(("temperature", "humidity", "co2", "heat_balance", "heating"), 0)
_COOLING = {"temperature": -1, "heat_balance": 1, "heating": 1}
_SIGNS: dict[FaultKind, dict[str, int]] = {
    "heating": {"temperature": 0},
    "vents": _IN_THE_AIR | {"venting": 0},
    "screen": _COOLING | {"humidity": -1, "light": 1},
    "lamps": _COOLING | {"light": -1},
    "co2": {"co2": 0},
    "humidity_sensor": {"humidity": 0},
    "temperature_sensor": {"temperature": 0},
    "other": _IN_THE_AIR,
}
_SWITCHES = {"screen": "screen_energy", "lamps": "lamps"}
_SETPOINTS = {"heating": "setpoint_heating", "co2": "setpoint_co2"}


@dataclass(frozen=True, eq=False)
class Witness:
    """One reading through some hours. ``heat`` is in W/m², and ``vents`` in %.

    Attributes:
        rows: Array (measured, expected, low, high; hour). Nine hours in ten lie between the last two.
        setpoint: Where the fault is that the reading falls short of one.
        heat, extra_heat: W/m² that were given, and by how much that was more than expected; None if not logged.
        is_on: Whether a screen or the lamps were logged as closed or on.
        is_plain: Whether this reading alone shows the fault.
    """

    variable: str
    rows: np.ndarray
    setpoint: np.ndarray | None = None
    heat: np.ndarray | None = None
    extra_heat: np.ndarray | None = None
    _: KW_ONLY
    is_on: bool = True
    is_plain: bool = True

    @property
    def gap(self) -> np.ndarray:
        """The measured less the setpoint, or else less the expected."""
        return self.rows[0] - (self.rows[1] if self.setpoint is None else self.setpoint)

    @classmethod
    def of(cls, kind: FaultKind, normal: Normal, log: Log, noticed: int, stop: int) -> Self:
        """From ``SHOWN_BEFORE`` hours before ``noticed``. Which reading it is was settled by then."""
        part = normal.part(log, noticed, stop)
        factors = Factors(signals_of(part))
        errors = {name: _errors(normal, name, factors) for name in normal.fitted}
        shown, last_two = slice(LEAD_IN - SHOWN_BEFORE, None), slice(SHOWN_BEFORE - 1, SHOWN_BEFORE + 1)
        is_on = kind not in _SWITCHES or _mean(part[_SWITCHES[kind]][shown][last_two]) > 50
        signs = {name: way if is_on else -way for name, way in _SIGNS[kind].items() if name in errors}
        candidates = []
        for name, way in (signs or {"temperature": 0}).items():
            signal = factors[normal.fitted[name].equation.response][shown]
            variable, rows = reading_of(name, part, signal, *errors[name])
            measured, expected, low, high = rows[:, last_two]
            size = _mean(2 * (measured - expected) / (high - low + _LEAST_BAND.get(variable, 1e-6)))
            candidates.append((way * size if way else abs(size), variable, rows))
        size, variable, rows = max(candidates, key=lambda each: each[0])
        setpoint = part[_SETPOINTS[kind]][shown] if _SETPOINTS.get(kind) in part else None
        is_short = setpoint is not None and rows[0, SHOWN_BEFORE] < setpoint[SHOWN_BEFORE]
        heat = (
            [FULL_HEAT * factors["heat"][shown], FULL_HEAT * errors["heating"][0]]
            if "heating" in errors
            else []
        )
        return cls(
            variable,
            rows,
            setpoint if is_short else None,
            *heat,
            is_on=is_on,
            is_plain=is_short or size > _PLAIN,
        )

    def hours_unnoticed(self) -> int:
        """For how many hours the reading had been off when that was noticed."""
        gap = self.gap[SHOWN_BEFORE - _LONGEST_UNNOTICED : SHOWN_BEFORE + 1][::-1]
        is_off = gap[1:] * np.sign(gap[0]) > abs(gap[0]) / 4
        return int(np.argmin(np.append(is_off, False)))


def reading_of(
    equation: str, log: Log, signal: np.ndarray, error: np.ndarray, spread: np.ndarray
) -> tuple[str, np.ndarray]:
    """The ``variable`` and ``rows`` of a witness, from an equation's response, its errors and their spread."""
    meter = light_meter(log) or "par"
    reading = _READINGS.get(equation) or _Reading(
        meter, lambda light: LIGHT_METERS[meter] * np.maximum(light, 0)
    )
    expected = signal - error
    rows = reading.from_signal(
        np.array([signal, expected, expected - _BAND * spread, expected + _BAND * spread])
    )
    return reading.variable, np.concatenate([rows[:2], np.sort(rows[2:], axis=0)]).astype(np.float32)


def _errors(normal: Normal, equation: str, factors: Factors) -> tuple[np.ndarray, np.ndarray]:
    """An equation's errors in the hours that are shown, less those of the day before the fault; and their spread."""
    level, spread, *_ = normal.fitted[equation].errors(factors)
    usual = _mean(level[LEAD_IN - _LONGEST_UNNOTICED - DAY_HOURS : LEAD_IN - _LONGEST_UNNOTICED])
    return level[LEAD_IN - SHOWN_BEFORE :] - usual, spread[LEAD_IN - SHOWN_BEFORE :]


def _mean(values: np.ndarray) -> float:
    return float(np.nansum(values) / max(np.count_nonzero(~np.isnan(values)), 1))
