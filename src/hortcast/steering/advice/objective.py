"""What a plan costs, and by how much it violates the crop's constraints."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hortcast.crop import growth
from hortcast.forecasters.harvest.steered import light_of
from hortcast.forecasters.rollout import Rollout
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.steering.advice.risks import Risks
from hortcast.steering.advice.shortfall import Shortfall
from hortcast.steering.costs import Costs
from hortcast.steering.crop import days_gained

# A search seeks out the model's errors. So heat that a plan saves counts for less, and heat that it adds for more.
_HEAT_DISTRUST = 0.15
_CROPS = 200  # samples of the crop's responses
_COOLER, _WARMER = 0.02, 0.25  # K by which a day may miss its aim
_DIMMER = 0.003  # of the light, which is only rounding
_MAKING_UP_DAYS = 2  # in one, each day's make-up would swing a later one's the other way, without end
_MOST_MADE_UP = 0.1  # of a day's light
_LEAST_LIGHT = 0.7  # of the usual, where kilos are traded against cost
_WARMTH_UNIT, _SHARE_UNIT = 0.2, 0.02  # one unit of violation: in K, and as a share of light or heat


class Evaluation(NamedTuple):
    """Each plan's expected change in ``cost``, and ``violations`` (plan, day, condition) that must not be positive."""

    cost: np.ndarray
    violations: np.ndarray


def aims(site: Site, shortfall: Shortfall, trades_kilos: bool) -> tuple[float, float]:
    """What makes up a shortfall: the K over the usual mean temperature, and the least share of each day's light."""
    swing = site.config.advice.temperature_swing
    warmth = float(np.clip(shortfall.warmth / _MAKING_UP_DAYS, -swing, swing))
    return warmth, _LEAST_LIGHT if trades_kilos else 1 + min(shortfall.light / _MAKING_UP_DAYS, _MOST_MADE_UP)


@dataclass(frozen=True, eq=False)
class Objective:
    """Scores plans beside the usual one of a rollout.

    Attributes:
        warmth, light: See ``aims``.
        crop_value: What a day's growth is worth, if kilos are traded against cost.
    """

    site: Site
    rollout: Rollout
    costs: Costs
    risks: Risks
    warmth: float
    light: float
    crop_value: float | None

    def __call__(self, plans: np.ndarray, days: int | None = None) -> Evaluation:
        """Of ``plans`` (plan, hour, ``PLAN``), exact for the first. Violations are of the first ``days``."""
        rollout, items = self.rollout.under(plans), self.costs.items
        cost = np.zeros(len(plans))
        for name, item in items.items():
            change = item.expected(rollout)
            distrusted = change + (name == "heat") * _HEAT_DISTRUST * np.abs(change)
            cost += self.costs.area * distrusted @ np.nan_to_num(item.price)
        light, (air, _, co2) = light_of(self.site, rollout), np.moveaxis(rollout.climate, -1, 0)
        fixed = growth.by_hourly_light(light) * (growth.by_co2(co2) if "co2" in rollout.variables else 1)
        heat, warmth, *sums = (
            x.reshape(len(x), -1, DAY_HOURS).mean(axis=-1) for x in (rollout.heat, air, light, fixed)
        )
        # Nothing is borrowed from a later day, since that day's advice may not be followed.
        missed = warmth[1:] - warmth[0] - self.warmth
        violations = [(-missed - _COOLER) / _WARMTH_UNIT, (missed - _WARMER) / _WARMTH_UNIT]
        violations += [(self.light - _DIMMER - each[1:] / each[0]) / _SHARE_UNIT for each in sums]
        if not self.costs.has_price("heat").any():
            violations.append((heat[1:] - heat[0]) / (heat[0] + 1) / _SHARE_UNIT)
        if self.crop_value:
            cost -= self.crop_value * days_gained(self.site, rollout, _CROPS, seed=0).mean(axis=1)
        by_risk = self.risks.violations(rollout, days or missed.shape[1])
        return Evaluation(cost, np.dstack([np.dstack(violations)[:, :days], by_risk]))
