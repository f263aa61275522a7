"""How much of the gap between two houses' heat their settings account for.

Each house is run week by week through the response network, under its own weather, with each group of its settings
either its own or the other's. A group's share is its Shapley value, and the two houses' answers are averaged.
"""

from itertools import product
from math import factorial

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN, WEATHER
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, HOUR, WEEK_DAYS
from hortcast.site import Site

GROUPS = {
    "lines": ("setpoint_heating", "setpoint_vent"),
    "lamps": ("lamps",),
    "screens": ("screen_energy", "screen_blackout"),
    "drying": ("setpoint_humidity", "setpoint_deficit", "setpoint_vent_min"),
    "pipes": ("setpoint_pipe_rail", "setpoint_pipe_grow"),
}
_MIXES = np.array(list(product((False, True), repeat=len(GROUPS))))  # which groups are the other house's
_IN_GROUP = np.array([[name in names for name in PLAN] for names in GROUPS.values()])
_LEARNING_HOURS = 3 * DAY_HOURS


class Weeks:
    """A house's rollouts through some hours. Each knows the house up to its own start."""

    def __init__(self, site: Site, times: pd.DatetimeIndex, heat: pd.Series) -> None:
        self.times, self.rollouts = times, []
        self.settings = pd.DataFrame(np.nan, times, PLAN)
        first = site.hourly["temp_air"].first_valid_index() if "temp_air" in site.hourly else None
        later = times[times >= first + _LEARNING_HOURS * HOUR] if first is not None else times[:0]
        for start in range(0, len(later), WEEK_DAYS * DAY_HOURS):
            week = later[start : start + WEEK_DAYS * DAY_HOURS]
            record = site.hourly.reindex(week)
            try:
                outlook = Outlook.of(site, record.filter(WEATHER).dropna(axis=1, how="all"))
                rollout = Rollout.of(site.before(week[0]), outlook, len(week), [None])
            except NotEnoughData:
                continue
            if rollout.times[0] == week[0]:
                rollout = rollout.under(record.reindex(columns=PLAN).to_numpy()[None])
                self.rollouts.append(rollout)
                self.settings.loc[week, rollout.experience.known] = rollout.frame(1)
        demand = pd.concat(
            [pd.Series(each.heat[1], each.times) for each in self.rollouts] or [pd.Series(dtype=float)]
        )
        both = pd.DataFrame({"demand": demand, "heat": heat}).dropna()
        # kWh/m² an hour for each W/m² of the network's, as the meter shows it.
        self.size = both["heat"].sum() / both["demand"].sum() if both["demand"].sum() > 0 else np.nan

    def shares_of_becoming(self, other: "Weeks") -> np.ndarray:
        """By group: the kWh/m² that this house would add over all the hours, with the other's settings."""
        heat, hours = np.zeros(len(_MIXES)), 0
        for rollout in self.rollouts:
            theirs = other.settings.reindex(rollout.times).to_numpy()
            is_swapped = (_MIXES @ _IN_GROUP)[:, None] & ~np.isnan(theirs)
            heat += rollout.under(np.where(is_swapped, theirs, rollout.settings[1])).heat[1:].sum(axis=1)
            hours += int((~np.isnan(theirs)).any(axis=1).sum())
        return (
            _SHAPLEY @ heat * self.size * len(self.times) / hours if hours else np.full(len(GROUPS), np.nan)
        )


def _shapley_weights() -> np.ndarray:
    """(group, mix): a group's Shapley value is these weights times each mix's outcome."""
    count, others = len(GROUPS), _MIXES.sum(axis=1) - _MIXES.T
    orders = np.vectorize(lambda before: factorial(before) * factorial(count - 1 - before))(others)
    return np.where(_MIXES.T, 1, -1) * orders / factorial(count)


_SHAPLEY = _shapley_weights()


def accounted_for(house: Weeks, reference: Weeks) -> np.ndarray:
    """By group: the kWh/m² by which its settings make a house take more heat than the reference."""
    views = np.array([-house.shares_of_becoming(reference), reference.shares_of_becoming(house)])
    known = views[~np.isnan(views).any(axis=1)]
    return known.mean(axis=0).round(6) + 0.0 if len(known) else views[0]
