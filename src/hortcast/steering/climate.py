"""A plan's effect on the climate, and on the crop's risks."""

import numpy as np
from scipy.special import ndtri

from hortcast.crop import risk
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import CLIMATE, PLAN, QUANTITIES, unit
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.steering.effects import LEVELS, Baseline, Effect, Findings

# The setpoints that, with all else unchanged, can only move a variable their own way, and no further than they move.
_FOLLOWS = {"temp_air": ("setpoint_heating", "setpoint_vent"), "co2": ("setpoint_co2",)}
_LASTING = 0.75  # the share of an hour's uncertainty that is of the house, and so does not average out over the hours
_HOUSES = 5  # groups of paths, by what they take the house to be, over which a chance's effect varies
POINTS = "% points"


class ClimateEffects:
    """Each plan's hourly effect on the climate, in as many imagined houses as the ``baseline`` has paths."""

    def __init__(self, site: Site, rollout: Rollout, baseline: Baseline, seed: int) -> None:
        self.site, self.rollout, self.baseline = site, rollout, baseline
        self.forecast = forecast = baseline.over(len(rollout.times))
        self.columns = [CLIMATE.index(name) for name in forecast.variables]
        self.change = (rollout.climate[1:] - rollout.climate[0])[..., self.columns]
        self.effect_sd = rollout.effect_sd[1:][..., self.columns]
        self.low, self.high = self._by_physics()
        count, random = len(forecast.samples), np.random.default_rng([seed, 3])
        evenly = ndtri((np.arange(count) + 0.5) / count)
        self.houses = np.stack([random.permutation(evenly) for _ in self.columns], axis=-1)

    def hourly(self) -> np.ndarray:
        """Array (plan, hour, variable, level) at ``LEVELS``."""
        bands = self.change[..., None] + self.effect_sd[..., None] * ndtri(LEVELS)
        return bands.clip(self.low[:, None, :, None], self.high[:, None, :, None])

    def _paths(self, plan: int) -> dict[str, np.ndarray]:
        """By variable, the first day's paths (usual or planned, path, hour)."""
        usual, day = self.baseline.day.samples, np.s_[plan, :DAY_HOURS]
        moved = (self.change[day] + self.effect_sd[day] * self.houses[:, None]).clip(
            self.low[plan], self.high[plan]
        )
        both = np.stack([usual, usual + moved]).astype(np.float32)
        return {
            name: both[..., index].clip(*QUANTITIES[name].bounds)
            for index, name in enumerate(self.forecast.variables)
        }

    def add_means(self, found: Findings) -> None:
        """The effect on each variable's mean over all the hours."""
        spread = _LASTING * self.effect_sd.mean(axis=1)[:, None] * self.houses
        means = (self.change.mean(axis=1)[:, None] + spread).clip(self.low[:, None], self.high[:, None])
        # The response network's own level is off by what the forecast has learnt of the house.
        usual, hours = self.rollout.climate[0][:, self.columns], len(self.forecast.times)
        forecast = np.median(self.forecast.samples.mean(axis=1), axis=0)
        levels = usual.mean(axis=0) + forecast - usual[:hours].mean(axis=0)
        for index, name in enumerate(self.forecast.variables):
            title = Message("what_if.mean", variable=name)
            level = np.clip(levels[index], *QUANTITIES[name].bounds)
            found.effects[name] = Effect(title, unit(name), float(level), means[..., index])
        for name in CLIMATE:
            if name not in self.forecast.variables:
                found.cannot_tell(name, Message("what_if.needs_sensor"))

    def add_risks(self, found: Findings) -> None:
        """The effect on the chance of each risk in the first 24 hours."""
        limits, unjudged = risk.site_limits(self.site, self.forecast)
        for name, limit in unjudged.items():
            title = Message("what_if.risk", label=limit.label)
            found.cannot_tell(f"risk_{name}", Message("what_if.needs_sensor"), title)
        if not limits:
            return
        clock, changes = self.rollout.experience.times.hour.to_numpy()[:DAY_HOURS], []
        start = self.forecast.times[0]
        before = {name: risk.spell_before(self.site, limit, start) for name, limit in limits.items()}
        for plan in range(len(self.change)):
            day = self._paths(plan)
            margins = [risk.severity(limit, day, before[name], clock)[0] for name, limit in limits.items()]
            as_usual, planned = 1.0 * (np.stack(margins, axis=1) > 0)
            changes.append(100 * self._by_house(planned - as_usual))
        chances = {each.name: each.probability for each in self.baseline.risks}
        for index, (name, limit) in enumerate(limits.items()):
            title = Message("what_if.risk", label=limit.label)
            samples = np.array([each[index] for each in changes])
            found.effects[f"risk_{name}"] = Effect(title, POINTS, 100 * chances[name], samples)

    def _by_house(self, tipped: np.ndarray) -> np.ndarray:
        """Means (risk, group) of what tipped over, in groups of paths along the uncertainty that matters."""
        order = (tipped @ self.houses @ self.houses.T).argsort(axis=1)
        groups = np.array_split(
            np.take_along_axis(tipped, order, axis=1), min(_HOUSES, len(self.houses)), axis=1
        )
        return np.stack([group.mean(axis=1) for group in groups], axis=1)

    def _by_physics(self) -> tuple[np.ndarray, np.ndarray]:
        """The least and the most (plan, variable) that an effect can be: a higher setpoint never cools a house."""
        moved = self.rollout.settings[1:] - self.rollout.settings[0]
        low, high = np.full((2, len(moved), len(self.columns)), [[[-np.inf]], [[np.inf]]])
        for index, name in enumerate(self.forecast.variables):
            if name in _FOLLOWS:
                own = np.isin(PLAN, _FOLLOWS[name])
                alone = ~moved.any(axis=1)[:, ~own & (np.array(PLAN) != "setpoint_co2")].any(axis=1)
                low[alone, index] = moved[alone][..., own].min(axis=(1, 2), initial=0)
                high[alone, index] = moved[alone][..., own].max(axis=(1, 2), initial=0)
        return low, high
