"""Plans that would be best if each hour stood by itself, at given prices of warmth, growth and risk.

Those prices are the Lagrange multipliers of what the crop is owed. Every option of every lever is run once with the
lamps off and once with them on, and a table of the hours then serves for any number of prices.
"""

from typing import NamedTuple

import numpy as np

from hortcast.periods import DAY_HOURS
from hortcast.steering.advice.entering import MOST_ROWS, ROW, daily_rows
from hortcast.steering.advice.lamps import Lamps
from hortcast.steering.advice.levers import HEATING, LAMPS, VENTING, Lever, least_gap
from hortcast.steering.advice.objective import Objective, by_day

_DEARER_ROWS = (1, 5, 25, 125)
_HELD = 1e3  # what holds a lever to where it stands, wherever that is allowed


class Proposals(NamedTuple):
    """``plans`` (plan, hour, ``PLAN``), and what the table says that each adds to the base (plan, day, feature)."""

    plans: np.ndarray
    changes: np.ndarray


class Table:
    """The features of each hour around one ``base`` plan."""

    def __init__(
        self, objective: Objective, levers: list[Lever], lamps: Lamps | None, base: np.ndarray
    ) -> None:
        self.levers, self.lamps, self.base = levers, lamps, base
        self._row, self._gap = objective.trouble * ROW, least_gap(objective.rollout)
        trials = [base]
        for lever in levers:
            for option in lever.options.T:
                trial = base.copy()
                trial[:, lever.column] = np.where(np.isnan(option), base[:, lever.column], option)
                trial[:, VENTING] = np.maximum(trial[:, VENTING], trial[:, HEATING] + self._gap)
                trials.append(trial)
        states = np.array([trials] * (2 if lamps else 1))
        if lamps:
            states[0, ..., LAMPS], states[1, ..., LAMPS] = 0, lamps.on
        features = objective.features(np.concatenate(list(states))).reshape(*states.shape[:3], -1)
        # (lamps off or on, hour, feature); and for each lever, what its options add (the same, hour, feature, option).
        self._own = features[:, 0]
        added = (features[:, 1:] - features[:, :1]).transpose(0, 2, 3, 1)
        self._added = np.split(added, np.cumsum([lever.options.shape[1] for lever in levers]), -1)[:-1]

    @property
    def width(self) -> int:
        """The number of features."""
        return self._own.shape[-1]

    def best_at(self, prices: np.ndarray, is_held: np.ndarray) -> Proposals:
        """For ``prices`` (plan, day, feature). A lever that ``is_held`` (plan, lever; lamps last) stays as it is."""
        hourly, hours = (
            prices.astype(np.float32).repeat(DAY_HOURS, axis=1).swapaxes(0, 1),
            np.arange(len(self.base)),
        )
        plans = np.repeat(self.base[None], len(prices), axis=0)
        # Arrays (lamps off or on, hour, plan, option).
        costs = [
            hourly @ added + np.where(np.isnan(lever.options), np.inf, 0)[:, None].astype(np.float32)
            for lever, added in zip(self.levers, self._added, strict=True)
        ]
        lit, changes = np.zeros((len(hours), len(prices)), int), np.zeros((*plans.shape[:2], self.width))
        if self.lamps:
            off, on = (hourly @ self._own[..., None])[..., 0] + sum(cost.min(axis=-1) for cost in costs)
            chosen = self._lamps_at(self.lamps, (on - off).T)
            plans[..., LAMPS] = np.where(is_held[:, -1:], self.base[:, LAMPS], chosen)
            more = (plans[..., LAMPS] - self.base[:, LAMPS]) / self.lamps.on
            changes += more[..., None] * (self._own[1] - self._own[0])
            lit = (self.lamps.on / 2 < plans[..., LAMPS].T).astype(int)
        for lever, both, added, holds in zip(self.levers, costs, self._added, is_held.T, strict=False):
            cost = np.where(lit[..., None], both[-1], both[0])
            cost += _HELD * holds[:, None] * (lever.options != self.base[:, lever.column, None])[:, None]
            if lever.column == VENTING:
                cost[lever.options[:, None] < (plans[..., HEATING] + self._gap).T[..., None]] = np.inf
            options = self._few_rows(lever, cost)
            plans[..., lever.column] = lever.options[hours, options.T]
            is_moved = plans[..., lever.column] != self.base[:, lever.column]
            changes += added[lit.T, hours, :, options.T] * is_moved[..., None]
        return Proposals(plans, by_day(changes))

    def _few_rows(self, lever: Lever, cost: np.ndarray) -> np.ndarray:
        """The options (hour, plan) of least ``cost``, with rows made dearer wherever there are too many."""
        options, is_open = np.zeros(cost.shape[:2], int), np.ones(cost.shape[1], bool)
        for dearer in _DEARER_ROWS:
            options[:, is_open] = _cheapest_path(cost[:, is_open], dearer * self._row)
            levels = np.take_along_axis(lever.options, options, axis=1).T
            is_open = daily_rows(levels[..., None], lever.options[:, :1]).max(axis=(1, 2)) > MOST_ROWS
            if not is_open.any():
                break
        return options

    def _lamps_at(self, lamps: Lamps, burning: np.ndarray) -> np.ndarray:
        """The lamps (plan, hour) for what ``burning`` costs in each hour. Each day is to follow the base's."""
        chosen = []
        for start in range(0, len(self.base), DAY_HOURS):
            days, rows = lamps.days_after(self.base[:start, LAMPS])
            cost = burning[:, start : start + DAY_HOURS] / np.float32(lamps.on) @ days.T
            cost += (self._row * rows).astype(np.float32)
            best = cost.argmin(axis=1)
            chosen.append(np.where(best[:, None], days[best], lamps.usual[start : start + DAY_HOURS]))
        return np.hstack(chosen)


def _cheapest_path(cost: np.ndarray, row: float) -> np.ndarray:
    """By Viterbi: the options (hour, plan) of least ``cost`` (hour, plan, option). Each new level costs a ``row``."""
    entry = row * (np.arange(cost.shape[-1]) > 0)
    total, came_from = cost[0] + entry, []
    for hour in cost[1:]:
        turned = total.min(axis=1, keepdims=True) + entry
        came_from.append(
            np.where(total <= turned, np.arange(len(entry)), total.argmin(axis=1, keepdims=True))
        )
        total = np.minimum(total, turned) + hour
    path, plans = [total.argmin(axis=1)], np.arange(len(total))
    for earlier in reversed(came_from):
        path.append(earlier[plans, path[-1]])
    return np.array(path[::-1])
