"""A house's daily use of heat or power, as its weather and its settings explain it.

The use is a sum of physical terms with weights that are never negative, so colder weather never saves heat.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from hortcast.crop.growth import TYPICAL_LAMPS
from hortcast.faults.signals import heat_given
from hortcast.glossary import PIPE_W_PER_K
from hortcast.periods import DAY_HOURS, MOST_OF_A_DAY, dates_of

OF_WEATHER = ["temp_out", "radiation", "wind_speed"]
OF_SETTINGS = [
    "setpoint_heating",
    "screen_energy",
    "screen_blackout",
    "lamps",
    "setpoint_vent_min",
    "vent_lee",
]
OF_SETTINGS += [f"setpoint_{name}" for name in PIPE_W_PER_K]
_LEAST_DAYS = 10
# W/m² for each K through a single cover, and the shares of it that each screen saves and each m/s of wind adds.
_COVER, _SCREEN, _BLACKOUT, _WIND = 6.0, 0.35, 0.25, 0.04
# Houses differ in how much of the sun and the lamps replaces heat, and in the W/m² that come from elsewhere.
_BUILDS = ((0.1, 0.2, 0.0), (0.5, 0.6, 0.0), (0.5, 0.6, 25.0), (1.0, 1.2, 10.0))
_DIM, _BASE_LOAD = 50, 10.0  # W/m²
_SHRINKING = 0.02  # which shares the weight among terms that are alike


def drivers_of(hourly: pd.DataFrame, timezone: str) -> pd.DataFrame:
    """The hourly weather and settings. Without a logged setpoint, the cooler hours of each day show it."""
    drivers = hourly.filter([*OF_WEATHER, *OF_SETTINGS]).dropna(axis=1, how="all")
    if "setpoint_heating" not in drivers and "temp_air" in hourly:
        days = hourly["temp_air"].groupby(dates_of(pd.DatetimeIndex(hourly.index), timezone))
        drivers = drivers.assign(setpoint_heating=days.transform("quantile", 0.25))
    return drivers


def terms_of(target: str, drivers: pd.DataFrame, timezone: str) -> pd.DataFrame:
    """Each date's terms in kWh/m²; none if the house does not log enough."""
    given = {name: drivers[name].to_numpy(float) for name in drivers}
    hourly = (_of_heat if target == "heat" else _of_power)(given)
    days = by_date(np.transpose([np.full(len(drivers), _BASE_LOAD), *hourly]), drivers.index, timezone)
    return days if hourly else days.iloc[:0]


def by_date(watts: np.ndarray, times: pd.DatetimeIndex, timezone: str) -> pd.DataFrame:
    """The kWh of each local date, from an array (hour, column) of W; NaN if too few of its hours are whole."""
    is_whole = ~np.isnan(watts).any(axis=1)
    day, dates = pd.factorize(dates_of(times, timezone))
    hours = np.bincount(day, is_whole)
    sums = np.transpose([np.bincount(day, np.where(is_whole, column, 0)) for column in watts.T])
    return pd.DataFrame(
        sums * DAY_HOURS / 1000 / np.where(hours >= MOST_OF_A_DAY, hours, np.nan)[:, None], dates
    )


def _of_heat(given: dict[str, np.ndarray]) -> list[np.ndarray]:
    if not {"setpoint_heating", "temp_out"} <= given.keys():
        return []
    line, nothing = given["setpoint_heating"], np.zeros_like(given["temp_out"])
    sun, wind, screen, blackout, lamps, vent = (
        given.get(name, nothing)
        for name in (
            "radiation",
            "wind_speed",
            "screen_energy",
            "screen_blackout",
            "lamps",
            "setpoint_vent_min",
        )
    )
    lead = np.maximum(line - given["temp_out"], 0)
    loss = (
        _COVER * lead * (1 - _SCREEN * screen / 100) * (1 - _BLACKOUT * blackout / 100) * (1 + _WIND * wind)
    )
    terms = [
        np.maximum(loss - of_sun * sun - of_lamps * TYPICAL_LAMPS * lamps / 100 - free, 0)
        for of_sun, of_lamps, free in _BUILDS
    ]
    minimums = {name: given.get(f"setpoint_{name}", nothing) for name in PIPE_W_PER_K}
    airing = given.get("vent_lee", vent) * (sun < _DIM)  # in the sun, vents let out heat that cost nothing
    return [*terms, np.asarray(heat_given(minimums | {"temp_air": line})), lead * airing / 10]


def has_new_settings(terms: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Whether each day's minimum pipe or airing is beyond that of all ``known`` days, so that its cost is not known."""
    own, most = terms[:, -2:], np.fmax.reduce(known[:, -2:])
    return (own > 1.25 * most + 0.02).any(axis=1)


def _of_power(given: dict[str, np.ndarray]) -> list[np.ndarray]:
    if "lamps" in given:
        return [TYPICAL_LAMPS * given["lamps"] / 100]
    # Lamps that are not logged burn in the dark, and fans run in the sun.
    return (
        [TYPICAL_LAMPS * np.exp(-given["radiation"] / 150), given["radiation"] / 10]
        if "radiation" in given
        else []
    )


@dataclass(frozen=True, eq=False)
class EnergyUse:
    """The ``weights`` of the terms, and the standard deviation of a day's error, in kWh/m²."""

    weights: np.ndarray
    spread: float

    @classmethod
    def of(cls, terms: np.ndarray, use: np.ndarray) -> Self | None:
        """From arrays (day, term) and (day); None if too few days are whole."""
        whole = ~np.isnan(terms.sum(axis=1) + use)
        if whole.sum() < _LEAST_DAYS:
            return None
        terms, use = terms[whole], use[whole]
        shrinking = _SHRINKING * np.diag(np.linalg.norm(terms, axis=0) + 1e-6)
        weights = nnls(np.vstack([terms, shrinking]), np.append(use, np.zeros(len(shrinking))))[0]
        freedom = max(len(use) - np.count_nonzero(weights), 1)
        return cls(weights, float(np.sqrt(((use - terms @ weights) ** 2).sum() / freedom)))
