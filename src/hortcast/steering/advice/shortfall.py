"""The warmth and the growth that the last days lacked or had to spare, and what the days ahead are to aim for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from hortcast.forecasters.harvest.steered import Canopy, Growth
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN, SWITCHED
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.steering.advice.levers import is_on, is_sunny

COOLER, WARMER = 0.15, 0.25  # K by which days may miss their aim, which is about a thermometer's error
_OTHER_PLAN = 0.3  # K by which the hours must differ on average, for the plan to have been another
# K by which the network may miss the mean of some days: that of a change, and that of a house with nothing amiss.
_OWN_ERROR, _FAILURE = 0.05, 0.4
_COOL_DAYS = 0.25  # the quantile of the days that stand least above their setpoint
_ALIKE = 10  # W/m² of sun, within which lamps would do the same
_SAME_GROWTH = 0.02  # days' worth, by which it is not known what the usual plan would have grown
_MAKING_UP_DAYS = 2  # in one, each day's make-up would swing a later one's the other way, without end
_MOST_MADE_UP, _MOST_SPENT = 0.1, 0.02  # of a day's growth


class Aims(NamedTuple):
    """For each day, beside the usual plan: the K of mean temperature, and the least share more of growth."""

    warmth: float
    growth: float


@dataclass(frozen=True)
class Shortfall:
    """Sums over the last ``days``, which are negative for what there was to spare.

    Attributes:
        warmth: In K × days.
        growth: In days' worth of the growth ahead.
    """

    days: int = 0
    warmth: float = 0.0
    growth: float = 0.0

    def aims(self, swing: float) -> Aims:
        """Half of it a day, and no more than ``swing`` K."""
        stunted = self.growth - np.clip(self.growth, -_SAME_GROWTH, _SAME_GROWTH)
        return Aims(
            float(np.clip(self.warmth / _MAKING_UP_DAYS, -swing, swing)),
            float(np.clip(stunted / _MAKING_UP_DAYS, -_MOST_SPENT, _MOST_MADE_UP)),
        )


def shortfall_of(site: Site, canopy: Canopy, ahead: Rollout) -> Shortfall:
    """Run the last days twice: as they were set, and under the usual plan of the days ``ahead``."""
    days = site.config.advice.temperature_days
    if not days:
        return Shortfall()
    past = ahead.behind(site, days * DAY_HOURS)
    past = past.under(_as_usual(past, ahead)[None])
    was, would_be = past.climate[..., 0]
    missed = np.nan_to_num(was - site.hourly.reindex(past.times).get("temp_air", np.nan)).mean()
    # What really came shows where the network misjudged another plan. Under the usual one, it shows only a failure.
    was_other = np.abs(would_be - was).mean() > _OTHER_PLAN
    own_error = (-_OWN_ERROR, _OWN_ERROR) if was_other else (-np.inf, _FAILURE)
    warmth = (would_be - was).mean() + missed - np.clip(missed, *own_error)
    if was_other and "setpoint_heating" in past.experience.logged:
        warmth = np.fmax(warmth, _under_the_setpoint(site, past))
    light = canopy.light_in(past)[1].reshape(days, DAY_HOURS).mean(axis=1) / canopy.light_in(ahead)[0].mean()
    lacked = -np.expm1(-Growth.of(canopy, past, 0, 0).likely[1]) @ light
    return Shortfall(days, days * float(warmth), float(lacked))


def _under_the_setpoint(site: Site, past: Rollout) -> float:
    """The K by which the days were cooler than the usual heating setpoint keeps this house on most days.

    Days of steep steps teach the network that the boiler is weak, and it then has the usual plan too cool.
    """
    weeks = site.hourly.reindex(index=past.past.index, columns=["temp_air", "setpoint_heating"])
    above = (weeks["temp_air"] - weeks["setpoint_heating"]).groupby(np.arange(len(weeks)) // DAY_HOURS).mean()
    measured = weeks["temp_air"].reindex(past.times)
    return (past.setting("setpoint_heating")[1] - measured).mean() + min(above.quantile(_COOL_DAYS), 0)


def _as_usual(past: Rollout, ahead: Rollout) -> np.ndarray:
    """The settings (hour, ``PLAN``) that the usual plan would have had. What was changed on purpose stays as set."""
    as_usual = past.settings[0].copy()
    for name in set(ahead.experience.logged) - set(ahead.fresh_days):
        usual = ahead.setting(name)[0].reshape(-1, DAY_HOURS)
        if name in SWITCHED:
            coming, sun = np.nan_to_num(ahead.sun).reshape(usual.shape), np.where(is_sunny(past), past.sun, 0)
            as_usual[:, PLAN.index(name)] = _switched(usual, coming, sun, past.setting(name)[0])
        else:
            as_usual[:, PLAN.index(name)] = np.resize(usual.mean(axis=0), len(as_usual))
    return as_usual


def _switched(usual: np.ndarray, coming: np.ndarray, sun: np.ndarray, as_set: np.ndarray) -> np.ndarray:
    """Lamps or a screen in the past ``sun``, from their ``usual`` days (day, hour) in the ``coming`` sun.

    A climate computer has them on at certain times of day, unless the sun passes a threshold. Where the days ahead
    do not show which side of that an hour was on, or its sun is not known, it stays as it was set.
    """
    was_on = is_on(usual)
    brightest = coming[was_on].max(initial=0) + _ALIKE
    # An hour that is too bright on every day ahead is in that time if the hours on both sides of it are.
    by_clock = pd.Series(np.tile(usual.max(axis=0), 3)).where(np.tile((coming <= brightest).any(axis=0), 3))
    level = np.minimum(by_clock.ffill(), by_clock.bfill()).fillna(0).to_numpy()[DAY_HOURS : 2 * DAY_HOURS]
    dimmest = coming[~was_on & is_on(level) & (coming > brightest)].min(initial=np.inf)
    level = np.resize(level, len(sun))
    return np.select([sun <= brightest, sun >= dimmest], [level, 0], np.minimum(as_set, level))
