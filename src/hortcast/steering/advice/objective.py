"""What a plan costs, and by how much it falls short of what the crop is owed. Amounts are in days' bills."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from hortcast.crop.growth import by_co2, by_hourly_light
from hortcast.forecasters.harvest.steered import Canopy, Growth
from hortcast.forecasters.rollout import Rollout
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.steering.advice.entering import effort
from hortcast.steering.advice.risks import Risks
from hortcast.steering.advice.shortfall import COOLER, WARMER, Aims
from hortcast.steering.costs import Costs

# A search seeks out the model's errors. So what a plan gains in an hour counts for this much less, and what it loses
# for this much more: of heat, and of warmth, since a boiler is slower to raise the air than the network has it.
_HEAT_DISTRUST, _WARMTH_DISTRUST = 0.07, 0.1
_LEAST_BILL = 0.5  # kWh/m² a day, whose price stands in for a smaller bill, as in summer
_MINUTE = 5.0  # kWh, whose price is about that of a minute's work
_UNPRICED_CO2 = 0.03  # what a usual day's CO₂ more counts for, if it has no price
_SETTING = 0.003  # of the bill: a smaller saving is lost in the model's errors
_LENT_WARMTH, _LENT_GROWTH = 0.25, 0.03  # what one day may leave to the other: in K, and as a share
_WARMTH_UNIT, _GROWTH_UNIT, _HEAT_UNIT = 1.0, 0.1, 0.3  # one unit of violation: in K, and as shares
OWN_PARTS = 4
_YIELDING = 1.0  # the most that such a unit counts for against protecting the crop


class Outcome(NamedTuple):
    """Arrays (..., day). ``cost`` holds the trouble of entering a plan, and the likely risks that it leaves.

    Attributes:
        violation: Of the risks, in all.
        warmth, growth, heat: Beside the usual plan's: in K, and as shares. ``heat`` counts only if it has no price.
    """

    cost: np.ndarray
    warmth: np.ndarray
    growth: np.ndarray
    heat: np.ndarray
    violation: np.ndarray

    @classmethod
    def of(cls, parts: np.ndarray) -> Self:
        """From an array (..., day, part): the first ``OWN_PARTS`` as here, and then each condition on a risk."""
        cost, warmth, growth, heat = np.moveaxis(parts[..., :OWN_PARTS], -1, 0)
        return cls(cost, warmth, growth, heat, parts[..., OWN_PARTS:].clip(0).sum(axis=-1))


@dataclass(frozen=True, eq=False)
class Objective:
    """Scores plans beside the usual one of a rollout.

    Attributes:
        bill: That of a usual day, in money.
        trouble: What a setting must save to be worth opening.
        crop_value: What a day's growth is worth in money, if kilos are traded against cost.
    """

    rollout: Rollout
    canopy: Canopy
    costs: Costs
    risks: Risks
    aims: Aims
    bill: float
    trouble: float
    crop_value: float = 0.0

    @classmethod
    def of(cls, site: Site, rollout: Rollout, canopy: Canopy, costs: Costs, risks: Risks, aims: Aims) -> Self:
        """Without a price for the crop."""
        price, days = costs.energy_price or 1, len(rollout.times) // DAY_HOURS
        bill = max(costs.scale(rollout) / days, _LEAST_BILL * price * costs.area)
        minute = _MINUTE * price / bill if site.config.floor_m2 else 0
        return cls(rollout, canopy, costs, risks, aims, bill, max(_SETTING, minute))

    def __call__(self, plans: np.ndarray) -> np.ndarray:
        """Array (plan, day, part) of ``plans`` (plan, hour, ``PLAN``), for ``Outcome.of``. Parts add up over edits."""
        rollout = self.rollout.under(plans)
        cost, warmth, _, heat = np.moveaxis(by_day(self._by_hour(rollout))[1:], -1, 0)
        growth, verdict = Growth.of(self.canopy, rollout, 0, 0).likely[1:], self.risks(rollout)
        cost = cost + self.trouble * effort(plans, rollout.settings[0])
        for watch, exposed in zip(self.risks.threats, verdict.exposed.T, strict=True):
            cost[:, watch.day] += exposed
        cost -= self.crop_value / self.bill * growth
        return np.dstack([cost, warmth, growth, heat, verdict.violations.reshape(*cost.shape, -1)])

    def score(self, outcome: Outcome, firmness: float) -> np.ndarray:
        """The lower the better. ``firmness`` is what a unit of violation counts for."""
        lends = outcome.cost.shape[-1] > 1
        warmth, growth = outcome.warmth - self.aims.warmth, outcome.growth - self.aims.growth
        too_cool, too_warm, stunted = (
            missed.mean(axis=-1).clip(0) * missed.shape[-1] + lends * (missed - lent).clip(0).sum(axis=-1)
            for missed, lent in (
                (-warmth - COOLER, _LENT_WARMTH),
                (warmth - WARMER, _LENT_WARMTH),
                (-growth, _LENT_GROWTH),
            )
        )
        harms = self.risks.harms
        # A house cannot be kept from heat without being cooler, nor from cold without being warmer.
        owed = (too_cool * ("heat" not in harms) + too_warm * ("cold" not in harms)) / _WARMTH_UNIT
        owed += stunted / _GROWTH_UNIT + outcome.heat.clip(0).sum(axis=-1) / _HEAT_UNIT
        firmness = min(firmness, _YIELDING) if harms else firmness
        return outcome.cost.sum(axis=-1) + firmness * (outcome.violation.sum(axis=-1) + owed)

    def features(self, plans: np.ndarray) -> np.ndarray:
        """Array (plan, hour, feature): each hour's part in cost, warmth, growth and heat, and its pressure on risks."""
        rollout = self.rollout.under(plans)
        return np.concatenate([self._by_hour(rollout), self.risks.pressure(rollout)], -1)[1:].astype(
            np.float32
        )

    def _by_hour(self, rollout: Rollout) -> np.ndarray:
        cost, heat = np.zeros((2, *rollout.heat.shape))
        for name, item in self.costs.items.items():
            change = item.expected(rollout)
            distrusted = change + _HEAT_DISTRUST * np.abs(change) if name == "heat" else change
            cost[1:] += self.costs.area * distrusted * np.nan_to_num(item.price) / self.bill
        if "dosing" not in self.costs.items:
            cost += (
                _UNPRICED_CO2
                * (rollout.dosing - rollout.dosing[0]).clip(0)
                / (rollout.dosing[0].mean() * DAY_HOURS + 1)
            )
        air, _, co2 = np.moveaxis(rollout.climate, -1, 0)
        fixed = by_hourly_light(self.canopy.light_in(rollout))
        if "co2" in rollout.variables:
            fixed = fixed * by_co2(co2)
        if not self.costs.has_price("heat").any():
            usual = max(rollout.heat[0].mean() * DAY_HOURS, 1000 * _LEAST_BILL)
            heat = (rollout.heat - rollout.heat[0]) / usual
        growth = (fixed - fixed[0]) / by_day(fixed[..., None])[0].repeat(DAY_HOURS)
        return np.stack(
            [cost, (air - air[0] - _WARMTH_DISTRUST * np.abs(air - air[0])) / DAY_HOURS, growth, heat],
            axis=-1,
        )


def by_day(hourly: np.ndarray) -> np.ndarray:
    """The sums (..., day, feature) of an array (..., hour, feature)."""
    return hourly.reshape(*hourly.shape[:-2], -1, DAY_HOURS, hourly.shape[-1]).sum(axis=-2)
