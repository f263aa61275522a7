"""The crop's risks as conditions on a plan, judged on the joint paths of the forecast under it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from hortcast.crop import risk
from hortcast.crop.growth import traits_of
from hortcast.crop.limits import Limit
from hortcast.forecast import Forecast
from hortcast.forecasters.rollout import Rollout
from hortcast.periods import DAY_HOURS
from hortcast.site import Site

_QUICK_PATHS = 128
_SAME, _FAINT = 0.005, 0.03  # a rise in a chance, and a chance, that the paths cannot tell from none
_SPARE_HOURS = 0.1  # a day, that a plan may be expected to add beyond a threshold
_COUNTED = ("temp_air", "relative_humidity")  # whose hours are counted
_DIP = 2  # K under the lowest heating setpoint that advice sets
_REMOTE = 7  # standard deviations of the paths, beyond which only the full forecast watches a risk
_SPREAD_UNIT, _HOURS_UNIT = 0.5, 0.5  # what counts as one unit of violation
_AROUND = np.array([-0.03, 0, 0.03])  # levels whose mean is a steadier quantile of few paths
_EXTREMES = (0.02, 0.99)
Paths = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Watch:
    """One limit in one day of a rollout.

    Attributes:
        allowed: Its greatest chance.
        spread: That of how far the usual paths are from breaking it.
    """

    limit: Limit
    day: int
    before: np.ndarray
    clock: np.ndarray
    allowed: float = 1.0
    spread: float = 1.0

    def severity(self, paths: Paths) -> tuple[np.ndarray, np.ndarray]:
        """As ``risk.severity``. A later day starts early enough to hold the spells that run into it."""
        early = self.limit.hours * (self.limit.rule == "spell") * bool(self.day)
        hours = slice(DAY_HOURS * self.day - early, DAY_HOURS * (self.day + 1))
        own = {name: values[..., hours] for name, values in paths.items()}
        before = np.full_like(self.before, np.nan) if self.day else self.before
        margin, excess = risk.severity(self.limit, own, before, self.clock[hours])
        return margin, excess[..., early:]

    def is_near(self, paths: Paths) -> bool:
        """Whether a few moves could bring any hour of the paths (path, hour) to the threshold."""
        margin, excess = self.severity({name: values[:_QUICK_PATHS] for name, values in paths.items()})
        return bool(np.median(np.maximum(margin, excess.max(axis=-1))) > -_REMOTE * self.spread)

    def level(self, paths: Paths) -> np.ndarray:
        """The margin that has the allowed chance, in units of violation.

        A chance is at most p where the margin's quantile at 1 − p is at most zero; and that has a slope.
        """
        margin = self.severity(paths)[0]
        levels = np.clip(1 - self.allowed + _AROUND * (margin.shape[-1] <= _QUICK_PATHS), *_EXTREMES)
        return np.quantile(margin, levels, axis=-1).mean(axis=0) / self.spread / _SPREAD_UNIT

    def hours(self, paths: Paths) -> np.ndarray:
        """The expected hours beyond the threshold, smoothed, in units of violation."""
        return expit(8 * self.severity(paths)[1] / self.spread).sum(axis=-1).mean(axis=-1) / _HOURS_UNIT


class Risks:
    """No risk may be likelier than usual, and a plan may not add hours beyond a threshold in shorter spells either.

    Args:
        forecast: The climate under the usual plan.
        predict: Gives that under any other, from the same draws.
    """

    def __init__(
        self, site: Site, rollout: Rollout, forecast: Forecast, predict: Callable[[np.ndarray], Forecast]
    ) -> None:
        self._predict, self._forecasts = predict, {rollout.settings[0].tobytes(): forecast}
        self.paths, usual = len(forecast.samples), risk.paths_of(forecast)
        limits = list(risk.site_limits(site, forecast)[0].values())
        # When lamps go off or a screen opens, the air can dip under the heating setpoint before the pipes are warm.
        dip = Limit(label="Dip", variable="temp_air", below=traits_of(site.config.crop).setpoints[0] - _DIP)
        counted = [
            limit
            for limit in limits
            if limit.variable in _COUNTED and limit.accept is None and _is_gravest(limit, limits)
        ]
        self.watches = _watches(site, rollout, limits, usual)
        self._conditions = [
            (each, each.level, 0 if each.limit.accept is not None else max(each.level(usual), 0))
            for each in self.watches
        ]
        for each in _watches(site, rollout, counted + [dip] * ("temp_air" in usual), usual):
            self._conditions.append((each, each.hours, each.hours(usual) + _SPARE_HOURS / _HOURS_UNIT))

    def chances(self, plan: np.ndarray) -> list[float]:
        """That of each of the ``watches``."""
        return [
            float((watch.severity(risk.paths_of(self._under(plan)))[0] > 0).mean()) for watch in self.watches
        ]

    def violations(self, rollout: Rollout, days: int) -> np.ndarray:
        """Array (plan, day, condition). The first plan is forecast in full, and the others beside it."""
        first, count = self._under(rollout.settings[1]), len(rollout.settings) - 1
        full = risk.paths_of(first)
        quick = rollout.paths(first, _QUICK_PATHS, DAY_HOURS * days) if count > 1 else {}
        violations: list[list[np.ndarray]] = [[] for _ in range(days)]
        for watch, measure, most in self._conditions:
            if watch.day < days:
                others = measure(quick) if quick and watch.is_near(full) else np.zeros(count)
                violations[watch.day].append(measure(full) - most + others - others[0])
        return np.reshape(violations, (days, -1, count)).transpose(2, 0, 1)

    def _under(self, plan: np.ndarray) -> Forecast:
        if (key := plan.tobytes()) not in self._forecasts:
            self._forecasts[key] = self._predict(plan)
        return self._forecasts[key]


def _watches(site: Site, rollout: Rollout, limits: list[Limit], usual: Paths) -> list[Watch]:
    watches, clock = [], rollout.experience.times.hour.to_numpy()
    for limit in limits:
        before = risk.spell_before(site, limit, rollout.times[0])
        for day in range(len(clock) // DAY_HOURS):
            watch = Watch(limit, day, before, clock)
            margin = watch.severity(usual)[0]
            allowed = max((margin > 0).mean() + _SAME, _FAINT) if limit.accept is None else limit.accept
            watches.append(replace(watch, allowed=allowed, spread=float(margin.std()) + 1e-3))
    return watches


def _is_gravest(limit: Limit, limits: list[Limit]) -> bool:
    """Whether it is a spell, and no other one lies further out on the same side of the same quantity."""
    way = 1 if limit.below is None else -1
    spells = [other for other in limits if other.rule == "spell" and other.variable == limit.variable]
    alike = [other for other in spells if (other.below is None) == (limit.below is None)]
    return limit.rule == "spell" and all(way * other.threshold <= way * limit.threshold for other in alike)
