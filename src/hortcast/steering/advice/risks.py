"""The crop's risks under plans, on the forecast's own paths moved by each plan's effect, as what-if moves them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from hortcast.crop import risk
from hortcast.crop.growth import traits_of
from hortcast.crop.limits import Limit
from hortcast.forecast import Forecast
from hortcast.forecasters.rollout import Rollout
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.steering.climate import ClimateEffects
from hortcast.steering.effects import Baseline

FROST = Limit(label="Frost", variable="temp_air", below=0)
GOAL = 0.2  # the chance to which a likely risk is brought down
_QUICK_PATHS, _FEW_PATHS = 160, 12
_SAME, _FAINT = 0.01, 0.03  # a rise in a chance, and a chance, that the paths cannot tell from none
_AT_WORST = 0.1  # the rise in the fifth of the imagined houses that take a plan worst
# What a plan may add to the expected hours beyond a threshold: in a day, and as a share of the usual ones.
_SPARE_HOURS, _SPARE_SHARE = 0.25, 0.05
_DIP = 2  # K under the lowest heating setpoint that advice sets
_BLUR = 0.12  # of the paths' spread, by which a threshold is smoothed, so that few give a steady chance
_CHANCE_UNIT, _HOURS_UNIT = 0.1, 1.0  # what counts as one unit of violation
_REMOTE = 1.5  # spreads of the paths, beyond which the nearest of a few is taken to speak for all
# What protection is worth, in days' bills for the whole chance: until a risk is unlikely, and from there to the goal.
_UNLIKELY, _URGENT, _WANTED = 0.35, 1.0, 0.25
_DIRE = 5.0  # in place of the first, for a grower's own limit, and for cold and heat
_MILD = 0.1  # in place of both, for a limit that only warns of a graver one
_EASED = 0.1  # the fall in a chance that is worth nothing yet
_CONDITIONS = 3  # as ``Watch.violations`` lists them
_TAILS = 1.4  # what stretches a few paths to the tails of many
_SOFT = 0.7  # spreads, over which pressure sets in
_HOURS_LEFT = 0.25  # the share of its hours beyond the threshold that a likely risk may keep
Paths = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Watch:
    """One limit in one day of a rollout.

    Attributes:
        usual: Its chance under the usual plan.
        spread: That of how far the usual paths are from breaking it.
        goal: The chance to which it is to be brought down, if any.
        by_chance, by_hours: Whether a plan is held to its chance, and to its expected hours beyond the threshold.
        is_mild: Whether it only warns of a graver limit on humidity, so that it is worth less to keep.
    """

    name: str
    limit: Limit
    day: int
    before: np.ndarray
    clock: np.ndarray
    usual: float = 0.0
    spread: float = 1.0
    goal: float | None = None
    by_chance: bool = True
    by_hours: bool = False
    is_mild: bool = False

    @property
    def hours(self) -> slice:
        """Those of its day."""
        return slice(DAY_HOURS * self.day, DAY_HOURS * (self.day + 1))

    @property
    def is_dire(self) -> bool:
        """Whether a single spell can do lasting harm."""
        return self.limit.harm in ("cold", "heat")

    def severity(self, paths: Paths) -> tuple[np.ndarray, np.ndarray]:
        """As ``risk.severity``. A later day starts early enough to hold the spells that run into it."""
        early = self.limit.hours if self.day and self.limit.rule == "spell" else 0
        hours = slice(self.hours.start - early, self.hours.stop)
        own = {name: values[..., hours] for name, values in paths.items()}
        before = np.full_like(self.before, np.nan) if self.day else self.before
        margin, excess = risk.severity(self.limit, own, before, self.clock[hours])
        return margin, excess[..., early:]

    def violations(self, chance: np.ndarray, worst: np.ndarray, hours: np.ndarray) -> np.ndarray:
        """Array (condition, plan), from each run's ``chance`` and ``hours``, and each plan's ``worst`` rise."""
        accept = self.limit.accept
        over = [
            (chance[1:] - max(chance[0] + _SAME, accept or _FAINT)) / _CHANCE_UNIT,
            (worst - _AT_WORST) / _CHANCE_UNIT,
            (hours[1:] - (1 + _SPARE_SHARE) * hours[0] - _SPARE_HOURS) / _HOURS_UNIT,
        ]
        holds = self.by_chance, self.by_chance and accept is None, self.by_hours and accept is None
        return np.where(np.array(holds)[:, None], over, 0)

    def exposure(self, chance: np.ndarray, hours: np.ndarray) -> np.ndarray:
        """By plan, the days' bills that it would be worth to bring the risk to its goal."""
        if self.limit.accept is not None:
            return _DIRE * (chance[1:] - self.limit.accept).clip(0)
        left = np.minimum(chance[1:], chance[0] - _EASED)
        longer = (hours[1:] / (hours[0] or 1)).clip(_HOURS_LEFT, 1 - 2 * _EASED) - _HOURS_LEFT
        if self.is_mild:
            return _MILD * (left - GOAL).clip(0)
        urgency = _DIRE if self.is_dire else _URGENT
        return urgency * (left - _UNLIKELY).clip(0) + _WANTED * ((left - GOAL).clip(0) + longer)


class Verdict(NamedTuple):
    """``violations`` (plan, day, limit, condition) must not be positive. ``exposed`` (plan, threat) is in bills."""

    violations: np.ndarray
    exposed: np.ndarray


class Risks:
    """The gravest likely risk of each kind is to be brought down, and no other may become likelier."""

    def __init__(self, site: Site, rollout: Rollout, baseline: Baseline, seed: int) -> None:
        self.site, self.baseline, self.seed = site, baseline, seed
        self._forecast = baseline.over(len(rollout.times))
        limits, clock = risk.site_limits(site, self._forecast)[0], rollout.experience.times.hour.to_numpy()
        counted = [name for name, limit in limits.items() if _is_outermost(limit, list(limits.values()))]
        if "temp_air" in self._forecast.variables:
            # When lamps go off or a screen opens, the air can dip under the setpoint before the pipes are warm.
            dip = Limit(
                label="Dip", variable="temp_air", below=traits_of(site.config.crop).setpoints[0] - _DIP
            )
            limits = {"frost": FROST} | limits | {"": dip}
        self.watches: list[Watch] = []
        for name, limit in limits.items():
            before = risk.spell_before(site, limit, rollout.times[0])
            for day in range(len(clock) // DAY_HOURS):
                watch = Watch(name, limit, day, before, clock, by_chance=bool(name))
                margin = watch.severity(risk.paths_of(self.forecast_of(day)))[0]
                watch = replace(watch, usual=float((margin > 0).mean()), spread=float(margin.std()) + 1e-3)
                is_mild = (
                    limit.variable == "relative_humidity" and limit.rule == "spell" and name not in counted
                )
                by_hours = name in (*counted, "") or watch.usual > risk.LIKELY
                self.watches.append(
                    replace(watch, goal=self._goal_for(watch), by_hours=by_hours, is_mild=is_mild)
                )

    def _goal_for(self, watch: Watch) -> float | None:
        if (accept := watch.limit.accept) is not None:
            return accept if watch.usual > accept else None
        is_led = any(
            other.goal is not None
            and other.usual > risk.LIKELY
            and (other.day, other.limit.harm) == (watch.day, watch.limit.harm)
            for other in self.watches
        )
        return GOAL if watch.by_chance and watch.usual > risk.LIKELY and not is_led else None

    def forecast_of(self, day: int) -> Forecast:
        """The first day's is the one that the house's own forecast shows."""
        return self.baseline.two_days if day else self.baseline.day

    @property
    def threats(self) -> list[Watch]:
        """Those that are to be brought down, day by day, the gravest first."""
        return sorted(
            (watch for watch in self.watches if watch.goal is not None),
            key=lambda watch: (watch.day, not watch.is_dire),
        )

    @property
    def harms(self) -> set[str]:
        """The kinds of the ``threats`` for which a plan may go further than it would to save."""
        return {
            watch.limit.harm for watch in self.threats if not watch.is_mild or watch.limit.accept is not None
        }

    def paths(self, rollout: Rollout, day: int) -> Paths:
        """All of one day's paths (run, path, hour)."""
        return self._effects(rollout).paths(self.forecast_of(day).samples)

    def __call__(self, rollout: Rollout) -> Verdict:
        """Of each of a rollout's plans."""
        effects, days = self._effects(rollout), len(rollout.times) // DAY_HOURS
        paths = effects.paths(self._forecast.samples[:_QUICK_PATHS])
        few = {name: values[:, :_FEW_PATHS] for name, values in paths.items()}
        count, violations, exposed = len(rollout.settings), [], {}
        for watch in self.watches:
            chance, hours, worst = np.zeros(count), np.zeros(count), np.zeros(count - 1)
            if max(each.max() for each in watch.severity(few)) > -_REMOTE * watch.spread:
                margin, excess = watch.severity(paths)
                broken = expit(margin / (_BLUR * watch.spread))
                chance, worst = broken.mean(axis=1), effects.by_house(broken[1:] - broken[0]).max(axis=1)
                if watch.by_hours:
                    hours = (0.5 + excess / (4 * _BLUR * watch.spread)).clip(0, 1).mean(axis=1).sum(axis=-1)
            violations.append(watch.violations(chance, worst, hours))
            exposed[watch] = watch.exposure(chance, hours)
        by_day = np.reshape(violations, (-1, days, _CONDITIONS, count - 1)).transpose(3, 1, 0, 2)
        return Verdict(by_day, np.reshape([exposed[watch] for watch in self.threats], (-1, count - 1)).T)

    def pressure(self, rollout: Rollout) -> np.ndarray:
        """Array (run, hour, limit): how hard each hour presses on each limit, in spreads of the paths."""
        paths = self._effects(rollout).paths(self._forecast.samples[:_FEW_PATHS], wider=_TAILS)
        watches = [watch for watch in self.watches if not watch.day]
        pressures = np.zeros((*rollout.heat.shape, len(watches)), np.float32)
        for index, watch in enumerate(watches):
            limit, way = watch.limit, -1 if watch.limit.rule == "lack" else 1
            excess = way * limit.excess(risk.watched(limit, paths)) / watch.spread
            beyond = np.hypot(excess, _SOFT) + excess - np.hypot(_REMOTE, _SOFT) + _REMOTE
            pressures[..., index] = beyond.clip(0).mean(axis=1) / 2 * np.isin(watch.clock, limit.clock_hours)
        return pressures

    def _effects(self, rollout: Rollout) -> ClimateEffects:
        return ClimateEffects(self.site, rollout, self.baseline, self.seed)


def _is_outermost(limit: Limit, limits: list[Limit]) -> bool:
    """Whether it is a spell of temperature or humidity, and no other lies further out on the same side."""
    spells = [each for each in limits if each.rule == "spell" and each.variable == limit.variable]
    alike = [other.threshold for other in spells if other.harm == limit.harm]
    is_counted = limit.rule == "spell" and limit.variable in ("temp_air", "relative_humidity")
    return is_counted and limit.excess(np.array(alike)).max() <= 0
