"""What lamps and screens must keep to, as linear conditions on the knobs: few periods, and a dark night."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hortcast.crop.growth import traits_of
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN
from hortcast.periods import DAY, DAY_HOURS, HOUR, WEEK_DAYS, dates_of, spans_of
from hortcast.site import Site
from hortcast.steering.advice.levers import LAMPS, Levers, Switch, is_on

_MOST_SWITCHINGS = 4  # in a day, which makes two periods
_SPARE_LAMP_HOURS = 2  # beyond the most that the house has burnt in a day, to make up light
_SHUT = 95  # % of a blackout screen


class Hours(NamedTuple):
    """Some quantities that are linear in a position: ``fixed + by_knob @ position``."""

    fixed: np.ndarray
    by_knob: np.ndarray

    def rows(self, chosen: slice | np.ndarray) -> "Hours":
        """Only some of them."""
        return Hours(self.fixed[chosen], self.by_knob[chosen])

    def at(self, position: np.ndarray) -> np.ndarray:
        """Their values."""
        return self.fixed + self.by_knob @ position


@dataclass(frozen=True, eq=False)
class Rules:
    """Conditions on a position.

    Attributes:
        switchings: For each switch and day, its steps from hour to hour, and how many of them may be other than zero.
        lamp_hours: Each day's, and the most.
        nights: For each night, the lit hours in each span that could be its dark period. One of them must be zero.
    """

    switchings: list[tuple[Hours, int]]
    lamp_hours: list[tuple[Hours, int]]
    nights: list[Hours]
    start: np.ndarray

    @classmethod
    def of(cls, site: Site, rollout: Rollout, levers: Levers) -> Self:
        """The usual plan keeps them all."""
        switchings, lamp_hours = [], []
        for lever, day in levers.groups:
            if isinstance(lever, Switch):
                column = PLAN.index(lever.settings[0])
                states = _states(levers, column).rows(slice(DAY_HOURS * day, DAY_HOURS * (day + 1)))
                steps = Hours(*(np.diff(part, axis=0) for part in states))
                usual = int(np.count_nonzero(steps.at(levers.start)))
                switchings.append((steps, max(_MOST_SWITCHINGS, usual)))
                if column == LAMPS:
                    total = Hours(*(part.sum(axis=0, keepdims=True) for part in states))
                    lamp_hours.append((total, int(max(_most_lamp_hours(site), total.at(levers.start)[0]))))
        return cls(switchings, lamp_hours, _nights(site, rollout, levers) if lamp_hours else [], levers.start)

    def count(self, position: np.ndarray) -> int:
        """How often lamps and screens switch."""
        return sum(int(np.count_nonzero(steps.at(position))) for steps, _ in self.switchings)

    def in_two_hours(self, steps: Hours) -> np.ndarray:
        """How many switchings each two hours may hold: no period is one hour long, unless a usual one is."""
        usual = np.abs(steps.at(self.start))
        return np.maximum(usual[1:] + usual[:-1], 1)

    def allow(self, position: np.ndarray) -> bool:
        """Whether a position keeps them."""
        return (
            all(np.count_nonzero(steps.at(position)) <= most for steps, most in self.switchings)
            and all(hours.at(position)[0] <= most for hours, most in self.lamp_hours)
            and all((spans.at(position) == 0).any() for spans in self.nights)
        )


def dark_hours(site: Site) -> int:
    """The hours in a row that the crop must have dark, if the usual plan gives it as many."""
    own = site.config.advice.dark_hours
    return (traits_of(site.config.crop).dark_hours or DAY_HOURS) if own is None else own


def _states(levers: Levers, column: int) -> Hours:
    """1 in each hour that a switch is on."""
    by_knob = np.zeros((len(levers.usual), len(levers.knobs)))
    for index, knob in enumerate(levers.knobs):
        if knob.lever.settings == (PLAN[column],):
            by_knob[knob.slot, index] = 1
    return Hours(is_on(levers.usual[:, column]) * (1 - by_knob.sum(axis=1)), by_knob)


def _most_lamp_hours(site: Site) -> float:
    if site.config.advice.most_lamp_hours is not None:
        return site.config.advice.most_lamp_hours
    lit = pd.Series(is_on(site.hourly["lamps"].to_numpy()[-4 * WEEK_DAYS * DAY_HOURS :]))
    return lit.groupby(lit.index[::-1] // DAY_HOURS).sum().max() + _SPARE_LAMP_HOURS


def _nights(site: Site, rollout: Rollout, levers: Levers) -> list[Hours]:
    """A night runs from noon to noon. None may rest on a later day's advice, which may never be followed."""
    hours, lamps = len(levers.usual), _states(levers, LAMPS)
    times = pd.date_range(rollout.times[0] - DAY, periods=hours + 2 * DAY_HOURS, freq="h")
    # The days before and after are taken to be like their neighbours, but for the lamps that were logged. An hour
    # that was not logged may have been lit.
    like = np.r_[:DAY_HOURS, :hours, hours - DAY_HOURS : hours]
    as_usual = 1.0 * is_on(levers.usual[like, LAMPS])
    as_usual[:DAY_HOURS] = is_on(site.hourly["lamps"].reindex(times[:DAY_HOURS]).fillna(100).to_numpy())
    daylight = (levers.is_sunny & (rollout.setting("screen_blackout")[0] < _SHUT))[like]
    night = pd.factorize(dates_of(times + DAY_HOURS // 2 * HOUR, site.timezone))[0]
    wanted, found = dark_hours(site), []
    for stop in range(DAY_HOURS, hours + 1, DAY_HOURS):
        advised = slice(DAY_HOURS, DAY_HOURS + stop)
        lit = Hours(as_usual + daylight, np.zeros((len(times), len(levers.knobs))))
        lit.fixed[advised] = lamps.fixed[:stop] + daylight[advised]
        lit.by_knob[advised] = lamps.by_knob[:stop]
        for number in np.unique(night[stop : stop + DAY_HOURS]):
            own = lit.rows(night == number)
            dark = [end - first for first, end in spans_of(own.at(levers.start) == 0)]
            if needed := min(max(dark, default=0), wanted):
                windows = np.lib.stride_tricks.sliding_window_view
                spans = Hours(*(windows(part, needed, axis=0).sum(axis=-1) for part in own))
                found.append(spans.rows(spans.fixed == 0))
    return found
