"""The days of lamplight that advice may give: few periods, no more hours than the house burns, and a dark night."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from hortcast.crop.growth import traits_of
from hortcast.forecasters.rollout import Rollout
from hortcast.periods import DAY, DAY_HOURS, HOUR, WEEK_DAYS, dates_of, spans_of
from hortcast.site import Site
from hortcast.steering.advice.entering import MOST_ROWS, rows_in
from hortcast.steering.advice.levers import Lever, is_on, is_sunny

_MOST_SWITCHINGS = 4  # in a day, which makes two periods
_SPARE_LAMP_HOURS = 2  # beyond the most that the house has burnt in a day, to make up light
_SHUT = 95  # % of a blackout screen


class Lamps:
    """The usual plan keeps every rule. A night runs from noon to noon."""

    def __init__(self, site: Site, rollout: Rollout, lever: Lever) -> None:
        self.usual, self.on = lever.options[:, 0], float(np.nanmax(lever.options[:, 2]))
        self._is_free, hours = ~np.isnan(lever.options[:, 1]), len(self.usual)
        usual_hours = is_on(self.usual).reshape(-1, DAY_HOURS).sum(axis=1)
        self._most_hours = np.maximum(_most_lamp_hours(site), usual_hours)
        times = pd.date_range(rollout.times[0] - DAY, periods=hours + 2 * DAY_HOURS, freq="h")
        # The days before and after are taken to be like their neighbours, but for the lamps that were logged. An hour
        # that was not logged may have been lit.
        like = np.r_[:DAY_HOURS, :hours, hours - DAY_HOURS : hours]
        self._lit = is_on(self.usual[like])
        self._lit[:DAY_HOURS] = is_on(site.hourly["lamps"].reindex(times[:DAY_HOURS]).fillna(100).to_numpy())
        self._daylight = (is_sunny(rollout) & (rollout.setting("screen_blackout")[0] < _SHUT))[like]
        self._night = pd.factorize(dates_of(times + DAY_HOURS // 2 * HOUR, site.timezone))[0]
        self._dark_hours, self._known = dark_hours(site), dict[bytes, tuple[np.ndarray, np.ndarray]]()

    def allow(self, lamps: np.ndarray) -> np.ndarray:
        """Whether each plan's ``lamps`` (plan, hour) keep the rules."""
        stops = range(DAY_HOURS, lamps.shape[1] + 1, DAY_HOURS)
        return np.all([self._allow_last_day(is_on(lamps[:, :stop])) for stop in stops], axis=0)

    def days_after(self, earlier: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """All the days (pattern, hour) that may follow the lamps' ``earlier`` hours, and the rows of each."""
        if (key := earlier.tobytes()) not in self._known:
            hours = slice(len(earlier), len(earlier) + DAY_HOURS)
            usual = self.usual[hours]
            days = np.vstack([usual, np.where(self._is_free[hours], self.on * _patterns(), usual)])
            lit = np.c_[np.tile(is_on(earlier), (len(days), 1)), is_on(days)]
            days = days[self._allow_last_day(lit) | (np.arange(len(days)) == 0)].astype(np.float32)
            rows = rows_in(days, usual.astype(np.float32))
            self._known[key] = days[rows <= MOST_ROWS], rows[rows <= MOST_ROWS]
        return self._known[key]

    def _allow_last_day(self, lit: np.ndarray) -> np.ndarray:
        """No night may rest on a later day's advice, which may never be followed."""
        stop = lit.shape[1]
        is_kept = lit[:, -DAY_HOURS:].sum(axis=1) <= self._most_hours[stop // DAY_HOURS - 1]
        is_dark = np.tile(~self._lit, (len(lit), 1))
        is_dark[:, DAY_HOURS : DAY_HOURS + stop] = ~lit
        for number in np.unique(self._night[stop : stop + DAY_HOURS]):
            night = self._night == number
            usual = [end - first for first, end in spans_of(~(self._lit | self._daylight)[night])]
            if needed := min(max(usual, default=0), self._dark_hours):
                lasts = is_dark[:, night] & ~self._daylight[night]
                for _ in range(needed - 1):
                    lasts = lasts[:, 1:] & lasts[:, :-1]
                is_kept &= lasts.any(axis=1)
        return is_kept


def dark_hours(site: Site) -> int:
    """The hours in a row that the crop must have dark, if the usual plan gives it as many."""
    own = site.config.advice.dark_hours
    return (traits_of(site.config.crop).dark_hours or DAY_HOURS) if own is None else own


@cache
def _patterns() -> np.ndarray:
    """Every day (pattern, hour) of on and off with few switchings, and two hours at least between them."""
    days = []
    for count in range(_MOST_SWITCHINGS + 1):
        times = np.array(list(combinations(range(1, DAY_HOURS), count)))
        times = times[(np.diff(times) > 1).all(axis=1)]
        days.append((times[..., None] <= np.arange(DAY_HOURS)).sum(axis=1) % 2 == 1)
    return np.vstack([*days, ~np.vstack(days)])


def _most_lamp_hours(site: Site) -> float:
    if site.config.advice.most_lamp_hours is not None:
        return site.config.advice.most_lamp_hours
    lit = pd.Series(is_on(site.hourly["lamps"].to_numpy()[-4 * WEEK_DAYS * DAY_HOURS :]))
    return lit.groupby(lit.index[::-1] // DAY_HOURS).sum().max() + _SPARE_LAMP_HOURS
