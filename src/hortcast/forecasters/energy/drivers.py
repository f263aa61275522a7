"""What moves daily energy use: the weather, by physics, and whatever else a site's own records show."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from hortcast.glossary import QUANTITIES

# Heating is mostly for the night, which is the further below the daily mean the sunnier and drier the day:
# some 5 K, about half the daily range, after a day of 300 W/m² and 50 % humidity.
_NIGHT_COOLING = 0.035  # K per W/m², in dry air
_LONGEST_DELAY = 7  # days
_DAYS_TO_SEARCH = 42
_DIFFUSE_SUN = 30  # W/m², below which more light hardly changes the use
_USUAL_HUMIDITY = 70  # %, for a site that does not measure it
_LEAST_COVER = 0.8  # of the days of use, for a column to be searched
_CONTRADICTION = 3  # standard errors between the site's effect and the prior, beyond which the site's holds
_OWN_VARIANCE = 0.7  # the share that the weather must leave unexplained, or a column only echoes it
_FALSE_ALARMS = 0.002  # the chance that a search among pure decoys finds one


@dataclass(frozen=True)
class Driver:
    """An input ``delay`` days earlier, and the prior of its effect: a share of the mean use per unit."""

    name: str
    effect: float
    effect_sd: float
    delay: int = 0
    at_night: bool = False


# Round figures from the heat balance Q = U (T_in − T_out) − η I. With the inside some 14 K above the
# outside, a kelvin is 7 % of the loss. U grows by a few percent per m/s of wind, and a wet roof, which
# also loses heat by evaporation, can nearly double it. Sun and lamps replace heating only by day.
PRIORS = {
    "heat": (
        Driver("temp_out", -0.07, 0.04, at_night=True),
        Driver("radiation", -0.3, 0.3),
        Driver("wind_speed", 0.03, 0.04),
        Driver("rain", 0.8, 0.5),
        Driver("relative_humidity_out", 0, 0.004),
    ),
    "electricity": (
        Driver("radiation", -0.3, 0.3),
        Driver("temp_out", 0, 0.005),
    ),
}


def as_felt(drivers: Sequence[Driver], values: np.ndarray) -> np.ndarray:
    """Values (..., driver) on the scales on which they act."""
    today = {driver.name: values[..., column] for column, driver in enumerate(drivers) if not driver.delay}
    felt = values.copy()
    for column, driver in enumerate(drivers):
        if driver.name == "radiation":  # sun saturates: vents open, and lamps cannot go below off
            felt[..., column] = np.log(values[..., column].clip(0) + _DIFFUSE_SUN)
        if driver.at_night:
            dryness = 1 - np.clip(today.get("relative_humidity_out", _USUAL_HUMIDITY), 0, 100) / 100
            felt[..., column] -= _NIGHT_COOLING * dryness * np.maximum(today.get("radiation", 0), 0)
    return felt


def find_drivers(use: pd.Series, measured: pd.DataFrame, target: str, most_found: int) -> list[Driver]:
    """The priors, corrected where the site plainly contradicts them, and any other clear driver.

    The evidence is day-to-day change, so that two things which merely share a season are not linked.
    """
    drivers = list(PRIORS[target])
    if not use.mean() > 0:
        return drivers
    change = (use / use.mean()).diff().dropna()
    if np.count_nonzero(change) < _DAYS_TO_SEARCH:
        return drivers
    measured = measured.drop(columns=target, errors="ignore").loc[
        :, lambda frame: frame.count() >= _LEAST_COVER * len(change)
    ]
    present = [driver for driver in drivers if driver.name in measured]
    steps = _steps([Driver(name, 0, 0) for name in measured], measured)
    known = _steps(present, measured).loc[change.index].fillna(0).to_numpy()
    found = _search(change, known, steps, {driver.name for driver in present}, most_found)
    effects, errors = _regress(change.to_numpy(), np.c_[known, _delayed(steps, found, change.index)])
    for driver, effect, error in zip(present, effects, errors, strict=False):
        if abs(effect - driver.effect) > _CONTRADICTION * np.hypot(error, driver.effect_sd / 2):
            drivers[drivers.index(driver)] = replace(driver, effect=effect, effect_sd=abs(effect) / 2 + error)
    news = zip(found, effects[len(present) :], strict=True)
    return drivers + [Driver(name, effect, abs(effect) / 2, delay) for (name, delay), effect in news]


def _steps(drivers: list[Driver], measured: pd.DataFrame) -> pd.DataFrame:
    names = [driver.name for driver in drivers]
    return pd.DataFrame(as_felt(drivers, measured[names].to_numpy(float)), measured.index, names).diff()


def _search(
    change: pd.Series, known: np.ndarray, steps: pd.DataFrame, taken: set[str], most_found: int
) -> list[tuple[str, int]]:
    """Forward selection of (input, delay) by partial correlation of ranks, with Bonferroni's bound."""
    candidates = [(name, delay) for name in steps for delay in range(1, _LONGEST_DELAY + 1)]
    candidates += [
        (name, 0)
        for name in steps
        if name not in taken and _stands_apart(name, _delayed(steps, [(name, 0)], change.index), known)
    ]
    if not candidates:
        return []
    # A driver must show both with and without use's own past as a control. Without, yesterday's pipe
    # temperature would pass for one; with it, yesterday's weather would, by marking what was noise.
    own = [change.shift(delay, "D").reindex(change.index).fillna(0) for delay in range(1, _LONGEST_DELAY + 1)]
    controls = _normal_scores(np.column_stack([*own, known]))
    columns = _normal_scores(np.c_[change, _delayed(steps, candidates, change.index)])
    found: list[tuple[str, int]] = []
    while len(found) < most_found:
        strength = np.minimum(_strength(columns, controls), _strength(columns, controls[:, len(own) :]))
        freedom = len(change) - controls.shape[1] - 2
        bound = stdtrit(freedom, 1 - _FALSE_ALARMS / 2 / len(candidates))
        best = int(strength.argmax())
        if strength[best] < bound / np.sqrt(freedom + bound**2):
            break
        found.append(candidates[best])
        controls = np.c_[controls, columns[:, best + 1]]
    return found


def _strength(columns: np.ndarray, controls: np.ndarray) -> np.ndarray:
    """The size of the first column's partial correlation with each of the others."""
    left = _unexplained(columns, controls)
    size = np.linalg.norm(left, axis=0) + 1e-6
    return np.abs(left[:, 0] @ left[:, 1:]) / (size[0] * size[1:])


def _stands_apart(name: str, column: np.ndarray, known: np.ndarray) -> bool:
    """Whether the same day's value may be used: it is neither a result of the use nor an echo of weather."""
    if name in QUANTITIES and QUANTITIES[name].role not in ("outside", "setpoint"):
        return False
    return bool(_unexplained(column, known).var() > _OWN_VARIANCE * column.var())


def _delayed(steps: pd.DataFrame, pairs: list[tuple[str, int]], dates: pd.Index) -> np.ndarray:
    padded = np.nan_to_num(np.pad(steps.to_numpy(float), ((_LONGEST_DELAY, 0), (0, 0))))
    delays = np.array([delay for _, delay in pairs], int)
    rows = steps.index.get_indexer(dates)[:, None] + _LONGEST_DELAY - delays
    return padded[rows, steps.columns.get_indexer([name for name, _ in pairs])]


def _normal_scores(columns: np.ndarray) -> np.ndarray:
    return ndtri(pd.DataFrame(columns).rank().to_numpy() / (len(columns) + 1))


def _unexplained(columns: np.ndarray, controls: np.ndarray) -> np.ndarray:
    design = np.c_[np.ones(len(controls)), controls]
    return columns - design @ np.linalg.lstsq(design, columns)[0]


def _regress(outcome: np.ndarray, design: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Least squares, with standard errors that allow for unequal noise (White, 1980)."""
    inverse = np.linalg.pinv(design)
    effects = inverse @ outcome
    errors = np.sqrt(inverse**2 @ (outcome - design @ effects) ** 2)
    return effects, np.where(design.any(axis=0), errors, np.inf)
