"""The search for the cheapest plan that fails the crop in nothing.

Each generation draws prices for what the crop is owed, takes the plan that is best at each, and runs it in full. The
next one starts from the best so far, and draws nearer to its prices. Last, small edits are tried on that plan.
"""

from collections.abc import Sequence

import numpy as np

from hortcast.periods import DAY_HOURS
from hortcast.steering.advice.lamps import Lamps
from hortcast.steering.advice.levers import HEATING, LAMPS, VENTING, Lever, least_gap
from hortcast.steering.advice.neighbours import neighbours
from hortcast.steering.advice.objective import Objective, Outcome
from hortcast.steering.advice.proposals import Table

# Each generation's spread of prices, and what a unit of violation counts for: little at first, since a good plan is
# often reached by way of one that goes a little too far.
THOROUGH = (1.0, 0.2), (0.8, 0.4), (0.6, 0.8), (0.5, 1.5), (0.4, 3.0)
BRIEF = (0.7, 1.0), (0.5, 3.0)
FIRM = 20.0
_EDITS = 3  # rounds of them
_GROUPS, _DRAWS, _KEPT = (
    16,
    8,
    2,
)  # sets of prices of risks; the other prices drawn with each; the plans that are run
_JOINED = 12  # plans that are run, of those put together from others
_HOLDING = 0.25  # the chance that a draw leaves a lever where it is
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
        watches, days = objective.risks.watches, len(objective.rollout.times) // DAY_HOURS
        of_risks = np.reshape([_RISK if each.goal is None else _THREAT for each in watches], (-1, days)).T
        first = [_WARMTH, np.log(_GROWTH), np.log(_HEAT)]
        self._plans, self._prices = (
            objective.rollout.settings[:1],
            np.c_[[first] * days, np.log(of_risks)][None],
        )
        self._outcomes = np.array(objective(self._plans))

    def best(
        self, generations: Sequence[tuple[float, float]] = THOROUGH, near: np.ndarray | None = None
    ) -> np.ndarray:
        """The best plan (hour, ``PLAN``) that it comes by; the usual one if none is better."""
        if near is not None:
            self._run(near[None], self._prices)
        for spread, firmness in generations:
            self._breed(self._leader(firmness), spread, firmness)
            self._join_days(firmness)
        self._join_days(FIRM)
        for _ in range(_EDITS):
            self._edit(leader := self._leader(FIRM))
            if self._leader(FIRM) == leader:
                break
        return self._plans[self._leader(FIRM)]

    def _leader(self, firmness: float) -> int:
        scores = self.objective.score(Outcome(*self._outcomes), firmness)
        return int(np.where(self._allows(self._plans), scores, np.inf).argmin())

    def _allows(self, plans: np.ndarray) -> np.ndarray:
        is_allowed = np.ones(len(plans), bool)
        if "setpoint_vent" in (*self.levers, *self.objective.rollout.experience.logged):
            gap = plans[..., VENTING] - plans[..., HEATING]
            is_allowed = (gap >= least_gap(self.objective.rollout)).all(axis=1)
        return is_allowed & self.lamps.allow(plans[..., LAMPS]) if self.lamps else is_allowed

    def _run(self, plans: np.ndarray, prices: np.ndarray) -> np.ndarray:
        """Their outcomes (part, plan, day)."""
        outcomes = np.array(self.objective(plans))
        prices = np.broadcast_to(prices, (len(plans), *self._prices.shape[1:]))
        self._plans, self._prices = (
            np.concatenate([self._plans, plans]),
            np.concatenate([self._prices, prices]),
        )
        self._outcomes = np.concatenate([self._outcomes, outcomes], axis=1)
        return outcomes

    def _breed(self, leader: int, spread: float, firmness: float) -> None:
        setpoints = [lever for lever in self.levers.values() if lever.column != LAMPS]
        table = Table(self.objective, setpoints, self.lamps, self._plans[leader])
        drawn = self._drawn(self._prices[leader], spread)
        warmth, growth, harms = drawn[..., :1], np.exp(drawn[..., 1:2]), np.exp(drawn[..., 2:])
        prices = np.concatenate([np.ones_like(warmth), -warmth, -growth, harms], -1)
        is_held = self._random.random((len(drawn), len(setpoints) + 1)) < _HOLDING
        plans, changes = table.best_at(prices, is_held)
        # The table cannot judge the risks, but it can tell which draws give the crop about what it is owed.
        cost, *owed = np.moveaxis(changes[..., :4], -1, 0)
        cost = cost + (changes[..., 4:] * harms[..., 1:]).sum(axis=-1)
        cost -= self.objective.crop_value / self.objective.bill * owed[1]
        expected = Outcome(cost, np.zeros_like(cost), *(self._outcomes[2:, leader, None] + owed))
        ranks = self.objective.score(expected, firmness).reshape(_GROUPS, _DRAWS).argsort(axis=1)
        kept = (ranks[:, :_KEPT] + _DRAWS * np.arange(_GROUPS)[:, None]).ravel()
        self._run(plans[kept], drawn[kept])

    def _drawn(self, centre: np.ndarray, spread: float) -> np.ndarray:
        """Array (draw, day, price) around a ``centre``. The days share half of each draw."""
        days, count = centre.shape
        shared, own = (self._random.normal(size=(_GROUPS, _DRAWS, each, count)) for each in (1, days))
        noise = (shared + own) / 2**0.5
        noise[..., 3:] = noise[:, :1, :, 3:]
        sds = np.r_[_WARMTH_SD, _GROWTH_SD, _HEAT_SD, np.full(count - 3, _RISK_SD)]
        return (centre + spread * sds * noise).reshape(-1, days, count)

    def _join_days(self, firmness: float) -> None:
        """Run the likeliest pairs of one plan's first day and another's second."""
        if self._outcomes.shape[-1] == 1:
            return
        first, second = np.broadcast_arrays(self._outcomes[:, :, None, 0], self._outcomes[:, None, :, 1])
        scores = self.objective.score(Outcome(*np.stack([first, second], axis=-1)), firmness)
        ones, others = np.unravel_index(scores.argsort(axis=None)[: 50 * _JOINED], scores.shape)
        plans = np.hstack([self._plans[ones, :DAY_HOURS], self._plans[others, DAY_HOURS:]])
        self._run_new(plans, np.stack([self._prices[ones, 0], self._prices[others, 1]], axis=1))

    def _edit(self, leader: int) -> None:
        """Run every small edit, and then the likeliest pairs of them, since one often pays for another."""
        base, prices = self._plans[leader], self._prices[leader]
        edited = neighbours(base, self.levers.values())
        if not len(edited := edited[self._allows(edited)] if len(edited) else edited):
            return
        outcomes, is_moved = self._run(edited, prices), (edited != base).reshape(len(edited), -1)
        both = outcomes[:, :, None] + outcomes[:, None] - self._outcomes[:, leader, None, None]
        both[1] = both[1].clip(0)
        clash = (is_moved.astype(np.float32) @ is_moved.T > 0) | np.tri(len(edited), dtype=bool)
        scores = np.where(clash, np.inf, self.objective.score(Outcome(*both), FIRM))
        ones, others = np.unravel_index(
            scores.argsort(axis=None)[: min(4 * _JOINED, (~clash).sum())], scores.shape
        )
        plans = np.where(edited[ones] != base, edited[ones], edited[others])
        self._run_new(plans, np.broadcast_to(prices, (len(plans), *prices.shape)))

    def _run_new(self, plans: np.ndarray, prices: np.ndarray) -> None:
        """The first few that are allowed, and have not been run."""
        known, chosen = {plan.tobytes() for plan in self._plans}, list[int]()
        for index in np.flatnonzero(self._allows(plans)):
            if len(chosen) < _JOINED and (key := plans[index].tobytes()) not in known:
                known.add(key)
                chosen.append(index)
        if chosen:
            self._run(plans[chosen], prices[chosen])
