"""The evidence for a fault in each hour: how a house differs from its past weeks, and what would explain that."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from hortcast.faults.equations import EQUATIONS, Errors, Factors, Fitted, extremes_of, fit_all
from hortcast.faults.signals import Log, earlier, light_meter, signals_of, trailing_mean
from hortcast.periods import DAY_HOURS

LEARNT_HOURS = 21 * DAY_HOURS
LEAD_IN = 2 * DAY_HOURS + 8  # hours before the first that is judged, on which its evidence draws
_LATELY = 2 * DAY_HOURS  # within which a column must have had a reading to be counted on
_LEAST_SHARE = 0.5  # of the temperature's hours that it must have
_ALWAYS_ON = 90  # %: such a column tells that the lamps may burn, and teaches nothing of what they do
# What a device may have done in place of what was logged: its columns, and their true values from the logged ones.
_SUSPICIONS = {
    "screen_open": (("screen_energy",), lambda logged: 0 * logged),
    "screen_shut": (("screen_energy",), lambda logged: 0 * logged + 100),
    "lamps_off": (("lamps",), lambda logged: 0 * logged),
    "lamps_on": (("lamps",), lambda logged: 0 * logged + 100),
    "vents_open": (("vent_lee", "vent_wind"), lambda logged: np.minimum(logged + 15, 100)),
    "vents_shut": (("vent_lee", "vent_wind"), lambda logged: 0 * logged),
}
# Signals that are evidence as they are; set against their past extremes; and set against the hours before.
_AS_THEY_ARE = (
    *(
        "air",
        "warming",
        "humidity",
        "co2",
        "heat",
        "ajar",
        "lamps",
        "screen",
        "blackout",
        "sun",
        "lead",
        "wind",
    ),
    *("too_cold", "too_warm", "co2_short", "dosing", "minimum_heat", "minimum_vent", "too_damp"),
)
_RANGED = (
    *("air", "humidity", "vapour", "co2", "heat", "ajar", "lead", "lamps", "screen"),
    *("too_cold", "too_warm", "co2_short"),
)
_MOVING = ("air", "vapour", "humidity", "co2", "heat", "outside", "too_cold")
_HOURS_BEFORE = (2, 5, 10, DAY_HOURS)
_TAILS = 4
_PLAINLY_COLD = 3.0  # K
_LAST_NIGHTS = 7
_HELD = 0.6  # K from one night's lowest to the next, under which a house is taken to be heated


@dataclass(frozen=True, eq=False)
class Normal:
    """How a house behaved in some weeks.

    Attributes:
        columns: Those that can be counted on.
        extremes: By signal, its low and its high in those weeks.
        traits: How long the house has been known, and how evenly its nights and days are held.
        held_at: The °C to which its last nights fell, if they were so alike that it is heated; else minus infinity.
    """

    columns: tuple[str, ...]
    fitted: dict[str, Fitted]
    extremes: dict[str, np.ndarray]
    traits: np.ndarray
    held_at: float

    @classmethod
    def of(cls, log: Log, stop: int, equations: Iterable[str] = tuple(EQUATIONS)) -> Self | None:
        """From the weeks before the hour ``stop``; None if they are too few."""
        past = {name: values[max(stop - LEARNT_HOURS, 0) : max(stop, 0)] for name, values in log.items()}
        hours = np.count_nonzero(~np.isnan(past["temp_air"]))
        live = {
            name: values
            for name, values in past.items()
            if name == "temp_air"
            or ((known := ~np.isnan(values)).sum() >= _LEAST_SHARE * hours and known[-_LATELY:].any())
        }
        if "lamps" in live and not light_meter(live) and np.nanmean(live["lamps"]) > _ALWAYS_ON:
            del live["lamps"]
        if not hours or "temperature" not in (fitted := fit_all(signals := signals_of(live), equations)):
            return None
        extremes = {name: extremes_of(signals[name]) for name in _RANGED if name in signals}
        air = live["temp_air"]
        days = air[len(air) % DAY_HOURS :].reshape(-1, DAY_HOURS)
        days = days[~np.isnan(days).all(axis=1)]
        unevenness = [np.median(np.abs(np.diff(each.reduce(days, axis=1)))) for each in (np.fmin, np.fmax)]
        traits = np.log([hours / LEARNT_HOURS, *np.add(unevenness, 0.1)])
        held_at = np.nanmin(days[-_LAST_NIGHTS:]) if unevenness[0] < _HELD else -np.inf
        return cls(tuple(live), fitted, extremes, traits, float(held_at))

    def part(self, log: Log, start: int, stop: int) -> dict[str, np.ndarray]:
        """Its columns from ``LEAD_IN`` hours before ``start``, with NaN before the log begins."""
        lacking = np.full(max(LEAD_IN - start, 0), np.nan)
        return {name: np.append(lacking, log[name][max(start - LEAD_IN, 0) : stop]) for name in self.columns}

    def is_plainly_cold(self, log: Log, start: int, stop: int) -> np.ndarray:
        """For each hour, whether it and the one before were far colder than the heating has ever let the house get."""
        part = self.part(log, start, stop)
        if "too_cold" in self.extremes:
            line = np.fmin(part["setpoint_heating"], earlier(part["setpoint_heating"]))
            floor = line - max(np.sinh(self.extremes["too_cold"][1]), 0)
        else:
            floor = np.full_like(part["temp_air"], self.held_at)
        lack = floor - part["temp_air"]
        return ((lack > _PLAINLY_COLD) & (earlier(lack) > _PLAINLY_COLD / 3))[LEAD_IN:]

    def evidence(self, log: Log, start: int, stop: int) -> np.ndarray:
        """Array (hour, feature), with zero for what cannot be told."""
        part = self.part(log, start, stop)
        factors = Factors(signals_of(part))
        errors = {name: fitted.errors(factors) for name, fitted in self.fitted.items()}
        unknown = np.full_like(part["temp_air"], np.nan)
        ratios, information = self._suspicions(part, errors)
        features = [
            *self._of_errors(errors, np.nan_to_num(part["hour"]).astype(int), unknown),
            *self._of_signals(factors, unknown),
            *(np.arcsinh(span * trailing_mean(ratios, span)) for span in (1, 2, 4, 8)),
            np.arcsinh(4 * trailing_mean(information, 4)),
            self.traits[:, None] * np.ones_like(unknown),
        ]
        return np.nan_to_num(np.concatenate(features, dtype=np.float32).T[LEAD_IN:])

    def _of_errors(
        self, errors: dict[str, Errors], hour: np.ndarray, unknown: np.ndarray
    ) -> list[np.ndarray]:
        """Arrays (equation, hour): the last hours' errors, and what this house's errors have been before."""
        every = [errors.get(name, (unknown,) * 4) for name in EQUATIONS]
        level, level_spread, news, news_spread = np.swapaxes(every, 0, 1)
        surprise, level = news / news_spread, level / level_spread
        day_before, spell = earlier(trailing_mean(level, DAY_HOURS), 6), trailing_mean(level, 3)
        fitted = [self.fitted.get(name) for name in EQUATIONS]
        habit = np.array([each.habit[hour] if each else unknown for each in fitted])
        low, high = np.transpose([each.extremes if each else (np.nan, np.nan) for each in fitted])[..., None]
        sizes = [
            *(earlier(surprise, lag) for lag in range(6)),
            *(earlier(level - day_before, lag) for lag in range(5)),
            *(earlier(trailing_mean(level, 4), lag) for lag in (4, DAY_HOURS)),
            day_before,
            trailing_mean(habit / level_spread, 2),
            2 * spell / np.maximum(np.where(spell < 0, -low, high), 0.5),
        ]
        return [*map(np.arcsinh, sizes), np.log(news_spread) + 2, ~np.isnan(surprise)]

    def _of_signals(self, factors: Factors, unknown: np.ndarray) -> list[np.ndarray]:
        """Arrays (signal, hour), from which physics that holds in any house can be learnt."""
        plain, ranged, moving = (
            np.array([factors.get(name, unknown) for name in names])
            for names in (_AS_THEY_ARE, _RANGED, _MOVING)
        )
        low, high = np.transpose([self.extremes.get(name, (np.nan, np.nan)) for name in _RANGED])[..., None]
        beyond = np.concatenate([low - ranged, ranged - high])
        sizes = [
            *(earlier(plain, lag) for lag in (0, 1)),
            *(earlier(trailing_mean(plain, span), span) for span in (2, 4)),
            *(2 * trailing_mean(beyond, span) for span in (1, 4)),
            *(2 * (moving - earlier(moving, lag)) for lag in _HOURS_BEFORE),
        ]
        return [*map(np.arcsinh, sizes), ~np.isnan(plain)]

    def _suspicions(self, part: Log, errors: dict[str, Errors]) -> tuple[np.ndarray, np.ndarray]:
        """Arrays (suspicion, hour): its log-likelihood over the log's, and how well the two can be told apart."""
        rewritten = {name: np.tile(values, (len(_SUSPICIONS), 1)) for name, values in part.items()}
        for row, (columns, truly) in enumerate(_SUSPICIONS.values()):
            for name in part.keys() & set(columns):
                rewritten[name][row] = truly(part[name])
        factors = Factors(signals_of(rewritten))
        names = [name for name in errors if name != "venting"]  # which is of the log itself
        logged = np.array([errors[name].level for name in names])[:, None]
        spread = np.array([errors[name].level_spread for name in names])[:, None]
        shift = (np.array([self.fitted[name].level(factors) for name in names]) - logged) / spread
        error = (logged - earlier(trailing_mean(logged, DAY_HOURS), 6)) / spread
        ratio = (_TAILS + 1) / 2 * np.log((_TAILS + error**2) / (_TAILS + (error + shift) ** 2))
        return np.nansum(ratio, axis=0), np.nansum(shift**2, axis=0)
