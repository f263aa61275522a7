"""The search for the cheapest plan that fails the crop in nothing.

Each generation draws prices for what the crop is owed, takes the plan that is best at each, and runs it in full. The
next one starts from the best so far, with dearer prices for the risks that it raises. Then each round of edits runs
every small change to the best plan, and puts together those that would do best if their effects added up.
"""

from typing import NamedTuple

import numpy as np

from hortcast.periods import DAY_HOURS
from hortcast.steering.advice.entering import MOST_ROWS, daily_rows
from hortcast.steering.advice.lamps import Lamps
from hortcast.steering.advice.levers import HEATING, LAMPS, VENTING, Lever, is_on, is_sunny, least_gap
from hortcast.steering.advice.neighbours import neighbours
from hortcast.steering.advice.objective import OWN_PARTS, Objective, Outcome
from hortcast.steering.advice.proposals import Table


class Effort(NamedTuple):
    """What a unit of violation counts for in each of the ``generations``, and in each round of ``edits``.

    It is little at first, since a good plan is often reached by way of one that goes a little too far.
    """

    generations: tuple[float, ...]
    edits: tuple[float, ...]


THOROUGH, BRIEF = Effort((0.03, 0.06, 0.1), (0.15, 0.4, 1.5, 5, 20)), Effort((0.3,), (1, 20))
_FIRM = 20.0
_GROUPS, _DRAWS = 16, 8  # sets of prices of risks, and the other prices that are drawn with each
_KEPT = 2  # plans of each group that are run
_JOINED = 16  # plans that are run, of those put together from others
_BEAM, _DEPTH = 6, 12  # sets of edits that are carried on, and the most edits in one
_HOLDING = 0.15  # the chance that a draw leaves a lever where it is
_NARROWING = 0.85  # the spread of prices beside the last generation's
_DEARER = 1.0  # the step in the logarithm of the price of a risk that the best plan raises
# In days' bills: the first prices of a K, and of a day's growth, with their spreads. The rest are drawn as logarithms.
_WARMTH, _WARMTH_SD = 0.06, 0.06
_GROWTH, _GROWTH_SD, _HEAT, _HEAT_SD = 0.7, 0.6, 0.5, 1.0
_RISK, _THREAT, _RISK_SD = 0.004, 0.05, 1.8


class Search:
    """It keeps every plan that it has run, with its outcome and the prices that led to each of its days."""

    def __init__(
        self, objective: Objective, levers: dict[str, Lever], lamps: Lamps | None, seed: int
    ) -> None:
        self.objective, self.levers, self.lamps = objective, levers, lamps
        self._random = np.random.default_rng([seed, 5])
        watches, self._days = objective.risks.watches, len(objective.rollout.times) // DAY_HOURS
        of_risks = np.reshape([_RISK if each.goal is None else _THREAT for each in watches], (-1, self._days))
        first = [[_WARMTH, np.log(_GROWTH), np.log(_HEAT)]] * self._days
        self._plans, self._prices = objective.rollout.settings[:1], np.c_[first, np.log(of_risks.T)][None]
        self._parts = objective(self._plans)

    def best(self, effort: Effort = THOROUGH, near: np.ndarray | None = None) -> np.ndarray:
        """The best plan (hour, ``PLAN``) that it comes by; the usual one if none is better."""
        if near is not None:
            self._run(near[None], self._prices)
        for generation, firmness in enumerate(effort.generations):
            self._breed(self._leader(firmness), _NARROWING**generation, firmness)
            self._join_days(firmness)
        for firmness in effort.edits:
            self._edit(self._leader(firmness), firmness)
        self._join_days(_FIRM)
        return self._plans[self._leader(_FIRM)]

    def _scores(self, parts: np.ndarray, firmness: float) -> np.ndarray:
        return self.objective.score(Outcome.of(parts), firmness)

    def _leader(self, firmness: float) -> int:
        order = self._scores(self._parts, firmness).argsort(kind="stable")
        return next(int(index) for index in order if self._allows(self._plans[[index]])[0])

    def _allows(self, plans: np.ndarray) -> np.ndarray:
        if not len(plans):
            return np.zeros(0, bool)
        is_allowed = daily_rows(plans, self.objective.rollout.settings[0]).max(axis=(1, 2)) <= MOST_ROWS
        if "setpoint_vent" in (*self.levers, *self.objective.rollout.experience.logged):
            gap = plans[..., VENTING] - plans[..., HEATING]
            is_allowed &= (gap >= least_gap(self.objective.rollout)).all(axis=1)
        return is_allowed & self.lamps.allow(plans[..., LAMPS]) if self.lamps else is_allowed

    def _run(self, plans: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Their parts."""
        parts, prices = self.objective(plans), np.broadcast_to(prices, (len(plans), *self._prices.shape[1:]))
        self._plans, self._parts = np.concatenate([self._plans, plans]), np.concatenate([self._parts, parts])
        self._prices = np.concatenate([self._prices, prices])
        return parts

    def _run_new(self, plans: np.ndarray, prices: np.ndarray) -> None:
        """The first few that are allowed, and have not been run."""
        known, chosen = {plan.tobytes() for plan in self._plans}, list[int]()
        for index in np.flatnonzero(self._allows(plans)).tolist():
            if len(chosen) < _JOINED and (key := plans[index].tobytes()) not in known:
                known.add(key)
                chosen.append(index)
        if chosen:
            self._run(plans[chosen], prices[chosen] if prices.ndim == plans.ndim else prices)

    def _breed(self, leader: int, spread: float, firmness: float) -> None:
        setpoints = [lever for lever in self.levers.values() if lever.column != LAMPS]
        table = Table(self.objective, setpoints, self.lamps, self._plans[leader])
        drawn = self._drawn(leader, spread)
        prices = np.dstack(
            [np.ones(drawn.shape[:2]), -drawn[..., 0], -np.exp(drawn[..., 1]), np.exp(drawn[..., 2:])]
        )
        is_held = self._random.random((len(drawn), len(setpoints) + 1)) < _HOLDING
        plans, changes = table.best_at(prices, is_held)
        # The table cannot judge the risks, but it can tell which draws give the crop about what it is owed.
        expected = self._parts[leader, :, :OWN_PARTS] + changes[..., :OWN_PARTS]
        expected[..., 0] += (changes * prices)[..., OWN_PARTS:].sum(axis=-1)
        expected[..., 0] -= self.objective.crop_value / self.objective.bill * changes[..., 2]
        ranks = self._scores(expected, firmness).reshape(_GROUPS, _DRAWS).argsort(axis=1)
        kept = (ranks[:, :_KEPT] + _DRAWS * np.arange(_GROUPS)[:, None]).ravel()
        self._run(plans[kept], drawn[kept])

    def _drawn(self, leader: int, spread: float) -> np.ndarray:
        """Array (draw, day, price) around a leader's. The days share half of each draw."""
        centre, own_sds = self._prices[leader].copy(), [_WARMTH_SD, _GROWTH_SD, _HEAT_SD]
        of_risks, count = slice(len(own_sds), None), centre.shape[1]
        if limits := count - len(own_sds):
            violations = self._parts[leader, :, OWN_PARTS:].reshape(self._days, limits, -1)
            centre[:, of_risks] += _DEARER * (violations > 0).any(axis=-1)
        shared, own = (self._random.normal(size=(_GROUPS, _DRAWS, each, count)) for each in (1, self._days))
        noise = (shared + own) / 2**0.5
        noise[..., of_risks] = noise[:, :1, :, of_risks]
        return (centre + spread * np.r_[own_sds, [_RISK_SD] * limits] * noise).reshape(-1, *centre.shape)

    def _join_days(self, firmness: float) -> None:
        """Run the likeliest pairs of one plan's first day and another's second."""
        if self._days == 1:
            return
        outcome = np.array(Outcome.of(self._parts), np.float32)
        pairs = np.stack(np.broadcast_arrays(outcome[:, :, None, 0], outcome[:, None, :, 1]), axis=-1)
        scores = self.objective.score(Outcome(*pairs), firmness)
        ones, others = np.unravel_index(_least(scores, 20 * _JOINED), scores.shape)
        plans = np.hstack([self._plans[ones, :DAY_HOURS], self._plans[others, DAY_HOURS:]])
        self._run_new(plans, np.stack([self._prices[ones, 0], self._prices[others, 1]], axis=1))

    def _edit(self, leader: int, firmness: float) -> None:
        base, prices = self._plans[leader], self._prices[leader]
        edited, changes = self._edits_of(leader)
        if not len(edited):
            return
        is_moved = (edited != base).reshape(len(edited), -1).astype(np.float32)
        clashes, sets = is_moved @ is_moved.T > 0, np.zeros((1, len(edited)), bool)
        found, expected = [], []
        for _ in range(_DEPTH):
            so_far = (self._parts[leader] + np.tensordot(sets, changes, 1)).astype(np.float32)
            scores = np.where(sets @ clashes, np.inf, self._scores(so_far[:, None] + changes, firmness))
            best = _least(scores, 3 * _BEAM)
            best = best[np.isfinite(scores.flat[best])]
            if not len(best):
                break
            longer = sets[best // len(edited)] | np.eye(len(edited), dtype=bool)[best % len(edited)]
            distinct = np.sort(np.unique(longer, axis=0, return_index=True)[1])[:_BEAM]
            sets = longer[distinct]
            found += list(sets)
            expected += list(
                scores.flat[best[distinct]] + np.arange(len(sets))
            )  # each size's best comes first
        plans = np.repeat(base[None], len(found), axis=0)
        for plan, index in zip(plans, np.argsort(expected), strict=True):
            for edit in edited[found[index]]:
                plan[edit != base] = edit[edit != base]
        self._run_new(plans, prices)

    def _edits_of(self, leader: int) -> tuple[np.ndarray, np.ndarray]:
        """The plans with one edit, and what each adds to the parts. One run serves for an edit of each day."""
        base = self._plans[leader]
        phases = np.where(is_sunny(self.objective.rollout), 2, is_on(base[:, LAMPS]))
        by_day = []
        for start in range(0, len(base), DAY_HOURS):
            day = slice(start, start + DAY_HOURS)
            edits = neighbours(base, self.levers.values(), day, phases[day])
            plans = np.repeat(base[None], len(edits), axis=0)
            plans[:, day] = edits
            by_day.append(plans[self._allows(plans)])
        runs = np.repeat(base[None], max(map(len, by_day)), axis=0)
        for plans in by_day:
            runs[: len(plans)] = np.where(plans != base, plans, runs[: len(plans)])
        added = self._run(runs, self._prices[leader]) - self._parts[leader] if len(runs) else self._parts[:0]
        own_day = np.eye(self._days)[..., None]
        changes = [added[: len(plans)] * own_day[day] for day, plans in enumerate(by_day)]
        return np.concatenate(by_day), np.concatenate(changes).astype(np.float32)


def _least(scores: np.ndarray, count: int) -> np.ndarray:
    """The flat indices of the lowest scores, in their order."""
    some = scores.argpartition(min(count, scores.size - 1), axis=None)[:count]
    return some[scores.flat[some].argsort(kind="stable")]
