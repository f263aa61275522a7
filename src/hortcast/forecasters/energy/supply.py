"""Heat and electricity under a plan: what the physics asks for, corrected by the site's own records.

A day's use is size × demand + rest. The demand is the response network's heat, or the lamp hours. The size and
the rest drift, as Gaussian processes whose scale is unknown (Rasmussen and Williams, 2006, ch. 2). The size is
never negative, so more demand never means less use.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hortcast.crop.growth import TYPICAL_LAMPS
from hortcast.errors import NotEnoughData
from hortcast.forecasters.energy.unmetered import lamp_watts
from hortcast.forecasters.energy.weather import forecast_error_share
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS, dates_of
from hortcast.site import Site


class _Prior(NamedTuple):
    """Standard deviations, as shares of the size or of the recent mean use."""

    size: float  # how well the ratio of use to demand tells the size
    size_drift: float
    rest: float  # what is used whatever the demand
    rest_drift: float
    noise: float  # of a day by itself
    effect: float  # of the logarithm of a plan's effect, for what the house may do otherwise than the physics
    besides: float  # of what any change may do to the use, however small its effect by the physics
    hourly: float  # of the logarithm of an hour's share of its day
    least_scale: float  # on the drifts and the noise, since days already seen fit better than those ahead


_PRIORS = {
    "heat": _Prior(0.2, 0.1, 0.25, 0.1, 0.05, effect=0.35, besides=0.004, hourly=0.25, least_scale=0.8),
    "electricity": _Prior(0.15, 0.03, 0.1, 0.03, 0.02, effect=0.04, besides=0, hourly=0.02, least_scale=0.1),
}
_SIZE_DAYS, _REST_DAYS = 15, 5  # in which each drift forgets
_RECALL = 0.85  # a day's weight beside the next one's, in the ratio of use to demand
_LITTLE = 0.05  # kWh/m² a day, below which use says little about the size
_PRIOR_DAYS = 4  # that the least scale counts for
_SCALE_DAYS = 10  # the latest, whose errors are set against it
_LEAST_DAYS, _LEAST_HOURS = 3, 22
_LEAST_BOILER = 70.0  # W/m²
_IDLE_SHARE = 0.03  # of the mean demand, that an hour without any may still use


@dataclass(frozen=True, eq=False)
class Supply:
    """How a site's use follows the demand on the days ahead. Arrays are (sample, day), or (run, hour) for ``demand``.

    Attributes:
        times: The hours of those days, in UTC, as far as the rollout goes.
        day: The number of each hour's day.
        demand_in: Gives the demand in a rollout's own hours.
        trust: A factor (sample, 1) on a plan's effect.
        imbalance: (sample): the share by which what a plan adds may outweigh what it saves, or the other way.
        besides: (sample): the share of the usual use that any plan which changes the demand may add to its effect.
    """

    times: pd.DatetimeIndex
    day: np.ndarray
    demand: np.ndarray
    demand_in: Callable[[Rollout], np.ndarray]
    size: np.ndarray
    rest: np.ndarray
    trust: np.ndarray
    imbalance: np.ndarray
    besides: np.ndarray
    unevenness: float

    @classmethod
    def learn(
        cls,
        site: Site,
        use: pd.Series,
        rollout: Rollout,
        dates: pd.DatetimeIndex,
        is_exact: bool,
        samples: int,
        random: np.random.Generator,
    ) -> Self:
        """From the daily ``use`` before ``dates``."""
        target = str(use.name)
        power = (lamp_watts(site) or TYPICAL_LAMPS) / 1000 / 100  # kW/m² for each %
        demand_in: Callable[[Rollout], np.ndarray]
        if target == "heat":
            before, demand_in = rollout.past["heat"] / 1000, _heat_in
        else:
            before, demand_in = rollout.past["lamps"] * power, partial(_lamps_in, power)
        ahead = demand_in(rollout)
        times = before.index.append(rollout.times)
        demand = np.c_[np.tile(before.interpolate(limit_direction="both"), (len(ahead), 1)), ahead]
        by_day = before.groupby(dates_of(before.index, site.timezone))
        past = (by_day.mean() * by_day.size()).where(by_day.count() >= _LEAST_HOURS)
        records = pd.DataFrame({"demand": past, "use": use}).dropna()
        day = dates.get_indexer(dates_of(times, site.timezone))
        if len(records) < _LEAST_DAYS or not np.isin(np.arange(len(dates)), day).all():
            raise NotEnoughData(Message("energy.too_few_days_for_plan", target=target, least=_LEAST_DAYS))
        prior, lead = _PRIORS[target], (dates - dates[0]).days.to_numpy()
        size, rest = _drawn(prior, records, (records.index - dates[0]).days.to_numpy(), lead, samples, random)
        # A weather forecast's error moves the demand by a share of what the weather has moved it lately.
        unknown = 0 if is_exact else forecast_error_share(len(dates))
        lasting = np.linalg.cholesky(_fading(lead, 2)) @ random.normal(size=(len(dates), samples))
        rest += (target == "heat") * size * unknown * records["demand"].tail(14).std() * lasting.T
        times, demand, day = times[day >= 0], demand[:, day >= 0], day[day >= 0]
        rest *= _covered(day)
        trust = np.exp(prior.effect * random.normal(size=(samples, 1)))
        imbalance = 2**0.5 * prior.effect * random.normal(size=samples)
        besides = prior.besides * random.spawn(1)[0].normal(size=samples)
        return cls(times, day, demand, demand_in, size, rest, trust, imbalance, besides, prior.hourly)

    def under(self, rollout: Rollout) -> Self:
        """The same for other plans in the same house and hours."""
        ahead = self.demand_in(rollout)
        return replace(self, demand=np.c_[np.tile(self.demand[0, : -ahead.shape[1]], (len(ahead), 1)), ahead])

    def over(self, rollout: Rollout) -> Self:
        """For the effects of plans in other hours of the same house, as one day with the first day's size."""
        day, demand = np.zeros(len(rollout.times), int), self.demand_in(rollout)
        size, rest = self.size[:, :1], self.rest[:, :1]
        return replace(self, times=rollout.times, day=day, demand=demand, size=size, rest=rest)

    def expected_changes(self) -> np.ndarray:
        """The mean change in use (plan, hour) that each plan makes."""
        return (self.demand[1:] - self.demand[0]) * self.size.mean(axis=0)[self.day]

    def with_usual_use(self, use: np.ndarray, where: np.ndarray) -> Self:
        """The same, but with ``use`` (sample, day) as the usual plan's on some days."""
        rest = use * _covered(self.day) - self.size * np.bincount(self.day, self.demand[0])
        return replace(self, rest=np.where(where, rest, self.rest))

    def days(self, run: int) -> np.ndarray:
        """Use (sample, day) in kWh/m²."""
        usual, planned = (np.bincount(self.day, self.demand[which]) for which in (0, run))
        return (self.size * (usual + self.trust * (planned - usual)) + self.rest).clip(0)

    def hours(self, run: int, random: np.random.Generator) -> np.ndarray:
        """Use (sample, hour) in kWh/m², which adds up to ``days``."""
        shares = self._shape(run) * np.exp(
            self.unevenness * random.normal(size=(len(self.size), len(self.day)))
        )
        totals = np.add.reduceat(shares, np.flatnonzero(np.diff(self.day, prepend=-1)), axis=1)
        return shares * (self.days(run) / totals)[:, self.day]

    def usual(self, weights: np.ndarray) -> float:
        """The expected use under the usual plan, summed over the hours with these weights."""
        shares = self._shape(0) / np.bincount(self.day, self._shape(0))[self.day]
        return float(np.median(self.days(0), axis=0)[self.day] * shares @ weights)

    def effect(self, run: int, weights: np.ndarray, goes_one_way: bool) -> np.ndarray:
        """Samples of the change in use that a plan makes, summed over the hours with these weights.

        Unless the plan ``goes_one_way``, what it adds and what it saves are each uncertain, though they cancel.
        """
        change = weights * (self.demand[run] - self.demand[0])
        cancelling = 0 if goes_one_way else min(change.clip(0).sum(), -change.clip(max=0).sum())
        net = self.size @ np.bincount(self.day, change)
        usual = np.abs(weights) @ self.demand[0] if change.any() else 0
        effect = self.trust[:, 0] * net + (
            self.imbalance * cancelling + self.besides * usual
        ) * self.size.mean(axis=1)
        return np.where(effect * net < 0, 0, effect) if goes_one_way else effect

    def _shape(self, run: int) -> np.ndarray:
        """What each hour is expected to take, in proportion."""
        rest = (self.rest.mean(axis=0).clip(0) / self.size.mean(axis=0))[self.day] / DAY_HOURS
        return self.demand[run] + rest + _IDLE_SHARE * self.unevenness * self.demand[0].mean() + 1e-9


def _heat_in(rollout: Rollout) -> np.ndarray:
    """Each run's demand in kWh/m², at a first guess of the size."""
    # The further beyond all that the boiler has had to give, the likelier it is to fall short.
    proven = max(rollout.past["heat"].max(), rollout.heat[0].max(), _LEAST_BOILER)
    beyond = (rollout.heat / proven - 1).clip(0)
    return (rollout.heat - proven * (beyond - np.tanh(beyond))) / 1000


def _lamps_in(power: float, rollout: Rollout) -> np.ndarray:
    return rollout.setting("lamps") * power


def _drawn(
    prior: _Prior,
    records: pd.DataFrame,
    past: np.ndarray,
    ahead: np.ndarray,
    samples: int,
    random: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """The size and the rest (sample, day) on the days ``ahead``, given the records of the days ``past``."""
    demand, use = records["demand"].to_numpy(), records["use"].to_numpy()
    weight = _RECALL ** (past[-1] - past)
    level, asked = (np.average(values, weights=weight) + _LITTLE for values in (use, demand))
    days, count = np.r_[past, ahead], len(past)
    moving = prior.size_drift**2 * _fading(days, _SIZE_DAYS)
    passing = prior.rest_drift**2 * _fading(days, _REST_DAYS) + prior.noise**2 * np.eye(len(days))
    load, missed = demand / asked, use / level - demand / asked

    def seen(of_size: np.ndarray, of_rest: np.ndarray) -> np.ndarray:
        return np.outer(load, load) * of_size[:count, :count] + of_rest[:count, :count]

    # Each day's surprise, given the days before it, tells the scale.
    surprises = np.linalg.solve(
        np.linalg.cholesky(seen(moving + prior.size**2, passing + prior.rest**2)), missed
    )
    latest = surprises[1:][-_SCALE_DAYS:]
    freedom = _PRIOR_DAYS + len(latest)
    scale = max((_PRIOR_DAYS * prior.least_scale**2 + latest @ latest) / freedom, prior.least_scale**2)
    of_size, of_rest = scale * moving + prior.size**2, scale * passing + prior.rest**2

    link = np.r_[of_size[count:, :count] * load, of_rest[count:, :count]]
    gain, apart = np.linalg.solve(seen(of_size, of_rest), link.T).T, np.zeros((len(ahead), len(ahead)))
    covariance = (
        np.block([[of_size[count:, count:], apart], [apart, of_rest[count:, count:]]]) - gain @ link.T
    )
    roughness = np.sqrt(freedom / random.chisquare(freedom, (samples, 1)))
    draws = gain @ missed + roughness * random.multivariate_normal(
        np.zeros(len(gain)), covariance, samples, method="eigh"
    )
    size, rest = np.split(draws, 2, axis=1)
    return level / asked * (1 + size).clip(0.05), level * rest


def _covered(day: np.ndarray) -> np.ndarray:
    """The share of each day that some hours cover, since a rollout may end during one."""
    return np.minimum(np.bincount(day) / (DAY_HOURS - 1), 1)


def _fading(days: np.ndarray, memory: float) -> np.ndarray:
    return np.exp(-np.abs(days[:, None] - days) / memory)
