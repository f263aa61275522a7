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
_SPARE_HOURS, _SPARE_SHARE = 0.1, 0.05  # a day, and of the usual ones, that a plan may add beyond a threshold
_DIP = 2  # K under the lowest heating setpoint that advice sets
_BLUR = (
    0.12  # of the paths' spread, over which a threshold is smoothed, so that few paths give a steady chance
)
_CHANCE_UNIT, _HOURS_UNIT = 0.1, 1.0  # what counts as one unit of violation
_REMOTE = 1.5  # spreads of the paths, beyond which the nearest of a few is taken to speak for all
# What protection is worth, in days' bills for the whole chance: until a risk is unlikely, and from there to the goal.
_UNLIKELY, _URGENT, _WANTED = 0.4, 5.0, 0.5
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

    @property
    def hours(self) -> slice:
        """Those of its day."""
        return slice(DAY_HOURS * self.day, DAY_HOURS * (self.day + 1))

    def severity(self, paths: Paths) -> tuple[np.ndarray, np.ndarray]:
        """As ``risk.severity``. A later day starts early enough to hold the spells that run into it."""
        early = self.limit.hours if self.day and self.limit.rule == "spell" else 0
        hours = slice(self.hours.start - early, self.hours.stop)
        own = {name: values[..., hours] for name, values in paths.items()}
        before = np.full_like(self.before, np.nan) if self.day else self.before
        margin, excess = risk.severity(self.limit, own, before, self.clock[hours])
        return margin, excess[..., early:]


class Verdict(NamedTuple):
    """The units (plan, day) by which a plan ``violates`` the risks, and the bills (plan, threat) left ``exposed``."""

    violates: np.ndarray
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
                by_hours = name in (*counted, "") or watch.usual > risk.LIKELY
                self.watches.append(replace(watch, goal=self._goal_for(watch), by_hours=by_hours))

    def _goal_for(self, watch: Watch) -> float | None:
        if (accept := watch.limit.accept) is not None:
            return accept if watch.usual > accept else None
        is_led = any(
            other.goal is not None and (other.day, other.limit.harm) == (watch.day, watch.limit.harm)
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
            (watch for watch in self.watches if watch.goal is not None), key=lambda watch: watch.day
        )

    def paths(self, rollout: Rollout, day: int) -> Paths:
        """All of one day's paths (run, path, hour)."""
        return self._effects(rollout).paths(self.forecast_of(day).samples)

    def __call__(self, rollout: Rollout) -> Verdict:
        """Of each of a rollout's plans."""
        effects = self._effects(rollout)
        paths = effects.paths(self._forecast.samples[:_QUICK_PATHS])
        few = {name: values[:, :_FEW_PATHS] for name, values in paths.items()}
        violates = np.zeros((len(rollout.settings) - 1, len(rollout.times) // DAY_HOURS))
        exposed = np.zeros((len(violates), len(threats := self.threats)))
        for watch in self.watches:
            margin, excess = watch.severity(few)
            if max(margin.max(), excess.max()) < -_REMOTE * watch.spread:
                continue
            margin, excess = watch.severity(paths)
            broken = expit(margin / (_BLUR * watch.spread))
            chance, accept = broken.mean(axis=1), watch.limit.accept
            if watch.by_hours:
                hours = (0.5 + excess / (4 * _BLUR * watch.spread)).clip(0, 1).sum(axis=-1).mean(axis=-1)
                more = hours[1:] - (1 + _SPARE_SHARE) * hours[0] - _SPARE_HOURS
                violates[:, watch.day] += more.clip(0) / _HOURS_UNIT * (accept is None)
                if watch.goal is not None and accept is None and hours[0]:
                    exposed[:, threats.index(watch)] += _WANTED * (hours[1:] / hours[0] - _HOURS_LEFT).clip(0)
            if watch.by_chance:
                over = (chance[1:] - max(chance[0] + _SAME, accept or _FAINT)).clip(0)
                if accept is None:
                    over += (effects.by_house(broken[1:] - broken[0]).max(axis=1) - _AT_WORST).clip(0)
                violates[:, watch.day] += over / _CHANCE_UNIT
            if watch.goal is not None:
                urgent, wanted = (
                    chance[1:] - each for each in (_UNLIKELY if accept is None else accept, watch.goal)
                )
                exposed[:, threats.index(watch)] += _URGENT * urgent.clip(0) + _WANTED * wanted.clip(0)
        return Verdict(violates, exposed)

    def pressure(self, rollout: Rollout) -> np.ndarray:
        """Array (run, hour, limit): how hard each hour presses on each limit, in spreads of the paths."""
        paths, pressures = self._effects(rollout).paths(self._forecast.samples[:_FEW_PATHS]), []
        for watch in self.watches:
            if not watch.day:
                limit = watch.limit
                excess = limit.excess(risk.watched(limit, paths)) / watch.spread
                beyond = np.log1p(np.exp(np.clip((-2 if limit.rule == "lack" else 2) * excess, -30, 30))) / 2
                pressures.append(beyond.mean(axis=1) * np.isin(watch.clock, limit.clock_hours))
        return np.stack(pressures, axis=-1) if pressures else np.zeros((*rollout.heat.shape, 0))

    def _effects(self, rollout: Rollout) -> ClimateEffects:
        return ClimateEffects(self.site, rollout, self.baseline, self.seed)


def _is_outermost(limit: Limit, limits: list[Limit]) -> bool:
    """Whether it is a spell of temperature or humidity, and no other lies further out on the same side."""
    spells = [each for each in limits if each.rule == "spell" and each.variable == limit.variable]
    alike = [other.threshold for other in spells if other.harm == limit.harm]
    is_counted = limit.rule == "spell" and limit.variable in ("temp_air", "relative_humidity")
    return is_counted and limit.excess(np.array(alike)).max() <= 0
