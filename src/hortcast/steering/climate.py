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
_LASTING = (
    0.9  # the share of an hour's uncertainty that is of the house, and so does not average out over the hours
)
# Control takes back a share of any surprise that goes this way past a setting, by more than this.
_HELD_BY = {"relative_humidity": ("setpoint_humidity", 1, 0), "temp_air": ("setpoint_heating", -1, 1)}
_TAKEN_BACK = 0.6
_HOUSES = 5  # groups of paths, by what they take the house to be, over which a chance's effect varies
POINTS = "% points"


def imagined_houses(count: int, variables: int, seed: int) -> np.ndarray:
    """Array (house, variable): by how many standard deviations each house's effects differ from those expected."""
    random, evenly = np.random.default_rng([seed, 3]), ndtri((np.arange(count) + 0.5) / count)
    return np.stack([random.permutation(evenly) for _ in range(variables)], axis=-1)


class ClimateEffects:
    """Each plan's hourly effect on the climate, in as many imagined houses as the ``baseline`` has paths."""

    def __init__(self, site: Site, rollout: Rollout, baseline: Baseline, seed: int) -> None:
        self.site, self.rollout, self.baseline = site, rollout, baseline
        self.forecast = forecast = baseline.over(len(rollout.times))
        self.columns = [CLIMATE.index(name) for name in forecast.variables]
        self.change = (rollout.climate[1:] - rollout.climate[0])[..., self.columns]
        self.effect_sd = rollout.effect_sd[1:][..., self.columns]
        self.low, self.high = self._by_physics()
        self.houses = imagined_houses(len(forecast.samples), len(self.columns), seed)

    def hourly(self) -> np.ndarray:
        """Array (plan, hour, variable, level) at ``LEVELS``."""
        bands = self.change[..., None] + self.effect_sd[..., None] * ndtri(LEVELS)
        return bands.clip(self.low[:, None, :, None], self.high[:, None, :, None])

    def paths(self, usual: np.ndarray, plans: slice = slice(None), wider: float = 1) -> dict[str, np.ndarray]:
        """By variable, paths (run, path, hour): the ``usual`` ones (path, hour, variable), and each plan's.

        The imagined houses lie ``wider`` apart by that factor.
        """
        count, hours, _ = usual.shape
        paths = {}
        for index, name in enumerate(self.forecast.variables):
            change, sd, low, high = (
                np.insert(part[plans, ..., index], 0, 0, axis=0).astype(np.float32)[:, None]
                for part in (self.change, self.effect_sd, self.low[:, None], self.high[:, None])
            )
            own, change = usual[..., index].astype(np.float32), change[..., :hours]
            apart = wider * sd[..., :hours] * self.houses[:count, index, None].astype(np.float32)
            setting, way, beyond = _HELD_BY.get(name, ("", 0, 0))
            if setting in self.rollout.experience.logged:
                held = self.rollout.setting(setting)[:, None, :hours].astype(np.float32) + way * beyond
                room = (way * (np.concatenate([held[:1], held[1:][plans]]) - change - own)).clip(0)
                apart -= way * _TAKEN_BACK * (way * apart - room).clip(0)
            moved = (change + apart).clip(low, high) + own
            paths[name] = moved.clip(*QUANTITIES[name].bounds)
        return paths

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
            day = self.paths(self.baseline.day.samples, slice(plan, plan + 1))
            margins = [risk.severity(limit, day, before[name], clock)[0] for name, limit in limits.items()]
            as_usual, planned = 1.0 * (np.stack(margins, axis=1) > 0)
            changes.append(100 * self.by_house(planned - as_usual))
        chances = {each.name: each.probability for each in self.baseline.risks}
        for index, (name, limit) in enumerate(limits.items()):
            title = Message("what_if.risk", label=limit.label)
            samples = np.array([each[index] for each in changes])
            found.effects[f"risk_{name}"] = Effect(title, POINTS, 100 * chances[name], samples)

    def by_house(self, tipped: np.ndarray) -> np.ndarray:
        """Means (row, group) of what tipped over (row, path), in groups along the uncertainty that matters."""
        houses = self.houses[: tipped.shape[1]]
        order = (tipped @ houses @ houses.T).argsort(axis=1)
        groups = np.array_split(np.take_along_axis(tipped, order, axis=1), min(_HOUSES, len(houses)), axis=1)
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
