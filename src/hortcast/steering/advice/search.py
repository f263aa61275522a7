"""The search for the cheapest position of the levers that fails the crop in nothing.

Each round runs every single move through the response network. An integer programme then takes the best set of
moves, as if their effects added up. Later rounds may take ever fewer moves, for which that is ever truer.
"""

from collections.abc import Sequence

import numpy as np

from hortcast.steering.advice.levers import Levers, Switch
from hortcast.steering.advice.objective import Objective
from hortcast.steering.advice.programme import Programme
from hortcast.steering.advice.rules import Rules

# Each round's most moves, and its penalty for a unit of harm. A single move into new hours looks riskier than a whole
# period there, so harm is cheap at first. A second day is searched only briefly, since it will be advised again.
_THOROUGH = (16, 0.03), (10, 0.07), (8, 0.15), (6, 0.3), (6, 0.6), (4, 1.5), (4, 5), (3, 20), (2, 20)
_BRIEF = (12, 1), (4, 3), (3, 20), (2, 20)
_STRIDES = (-2, -1, 1, 2)  # of a knob
# Penalties are shares of a day's usual cost. That for a unit of violation where the usual plan fails too:
_UNMENDED = 0.2
# For each thing that a person must enter:
_SWITCHING, _SHIFTING, _STEP = 0.002, 0.002, 0.004
# Of a unit of violation: what passes, and what is kept in hand for effects that do not add up.
_ROUNDING, _IN_HAND = 0.05, 0.02
_GRAIN = 0.005  # of a unit of violation, in whole numbers of which the programme counts
_UNFIT = 100  # a score that only a position which harms the crop reaches


class Search:
    """``daily_cost`` is the usual plan's, in the money of the ``objective``."""

    def __init__(self, levers: Levers, rules: Rules, objective: Objective, daily_cost: float) -> None:
        self.levers, self.rules, self.objective, self.daily_cost = levers, rules, objective, daily_cost
        self.excused = objective(levers.usual[None]).violations[0].clip(0)
        self._days = np.array([knob.day for knob in levers.knobs])

    def best(self, near: np.ndarray | None = None) -> np.ndarray:
        """The best position that it comes by, a day at a time; by a brief search if it starts ``near`` one."""
        position = start = self.levers.start
        for day in np.unique(self._days):
            first = position if near is None else np.where(self._days == day, near, position)
            rounds = _THOROUGH if near is None and day == self._days.min() else _BRIEF
            position, score = self._descended(first, self._days == day, day + 1, rounds)
            is_lost = score >= _UNFIT or (position == first).all()
            if is_lost and rounds is _THOROUGH:
                position, score = self._descended(first, self._days == day, day + 1, _BRIEF)
        if score >= _UNFIT:  # the first day's last hours have harmed the second
            position, score = self._descended(position, self._days >= 0, day + 1, _BRIEF)
        return position if score < self._scores(start[None], day + 1)[0] else start

    def _descended(
        self, position: np.ndarray, is_free: np.ndarray, days: int, rounds: Sequence[tuple[int, float]]
    ) -> tuple[np.ndarray, float]:
        """A position and its score, by the conditions of the first ``days``."""
        visited, scores = [position], [self._scores(position[None], days)[0]]
        for most, penalty in rounds:
            moved = self._improved(visited[-1], np.flatnonzero(is_free), days, most, penalty)
            if (moved != visited[-1]).any():
                visited.append(moved)
                scores.append(self._scores(moved[None], days)[0])
            elif scores[-1] < _UNFIT and penalty >= _UNMENDED:
                break
        # The last may fail only by a step that is better left out.
        pruned = [
            self._pruned(visited[at], scores[at], is_free, days)
            for at in {int(np.argmin(scores)), len(visited) - 1}
        ]
        return min(pruned, key=lambda each: each[1])

    def _scores(self, positions: np.ndarray, days: int) -> np.ndarray:
        """The lower the better."""
        cost, violations = self.objective(self.levers.plans(positions), days)
        moved = positions != self.levers.start
        steps = np.sum([moved[:, knobs].any(axis=1) for knobs in self.levers.groups.values()], axis=0)
        switchings = np.array([self.rules.count(position) for position in positions])
        penalties = self._shifting(positions) + _STEP * steps + _SWITCHING * switchings
        unmended, harm = (
            (violations - most - _ROUNDING).clip(0).sum(axis=(1, 2)) for most in (0, self.excused[:days])
        )
        return cost / self.daily_cost + penalties + _UNMENDED * unmended + 2 * _UNFIT * (harm + (harm > 0))

    def _pruned(
        self, position: np.ndarray, score: float, is_free: np.ndarray, days: int
    ) -> tuple[np.ndarray, float]:
        """Without the steps that are not worth entering."""
        start, groups = self.levers.start, self.levers.groups.values()
        undone = [
            np.where(np.isin(np.arange(len(start)), knobs) & is_free, start, position) for knobs in groups
        ]
        others = [other for other in undone if (other != position).any() and self.rules.allow(other)]
        best = self._scores(np.array([position, *others]), days).argmin()
        if best and (better := self._scores(others[best - 1][None], days)[0]) < score:
            return self._pruned(others[best - 1], better, is_free, days)
        return position, score

    def _shifting(self, positions: np.ndarray) -> np.ndarray:
        steps = np.abs(positions[:, [not isinstance(knob.lever, Switch) for knob in self.levers.knobs]])
        return _SHIFTING * ((steps > 0) + steps / 10).sum(axis=1)

    def _improved(
        self, position: np.ndarray, free: np.ndarray, days: int, most_moves: int, penalty: float
    ) -> np.ndarray:
        levers = self.levers
        least, most = np.array([(knob.least, knob.most) for knob in levers.knobs]).T
        moves = np.concatenate([stride * np.eye(len(position), dtype=int)[free] for stride in _STRIDES])
        moves = moves[((least <= position + moves) & (position + moves <= most)).all(axis=1)]
        if not len(moves):
            return position
        neighbours = np.vstack([position, position + moves])
        cost, violations = self.objective(levers.plans(neighbours, exact=False), days)
        cost = cost / self.daily_cost + self._shifting(neighbours)
        now, slopes = violations[0].ravel(), (violations[1:] - violations[0]).reshape(len(moves), -1).T
        excused = self.excused[:days].ravel()
        room = -now - _IN_HAND * (now > excused + _ROUNDING)
        room, slopes, excused = (np.round(x / _GRAIN) for x in (room, slopes, excused))
        can_fail = np.sort(slopes.clip(0))[:, -most_moves:].sum(axis=1) > room
        each = np.eye(can_fail.sum())

        programme = Programme()
        taken = programme.variables(cost[1:] - cost[0], most=1)
        unmended = programme.variables(
            np.full(len(each), _GRAIN * min(penalty / 2, _UNMENDED)), most=excused[can_fail]
        )
        harm = programme.variables(np.full(len(each), _GRAIN * penalty))
        programme.require({taken: slopes[can_fail], unmended: -each, harm: -each}, room[can_fail])
        programme.require({taken: moves.T[free] != 0}, np.ones(len(free)))
        programme.require({taken: np.abs(moves).sum(axis=1)[None]}, np.array([most_moves]))
        self._add_rules(programme, taken, position, moves)
        solution = programme.solved()
        return position if solution is None else position + solution[: len(moves)].round().astype(int) @ moves

    def _add_rules(self, programme: Programme, taken: int, position: np.ndarray, moves: np.ndarray) -> None:
        for steps, most in self.rules.switchings:
            change, now = steps.by_knob @ moves.T, steps.at(position)
            if change.any():
                switched, each = programme.variables(np.full(len(now), _SWITCHING)), np.eye(len(now))
                for way in (-1, 1):
                    programme.require({taken: way * change, switched: -each}, -way * now)
                programme.require({switched: np.ones((1, len(now)))}, np.array([most]))
                programme.require({switched: each[1:] + each[:-1]}, self.rules.in_two_hours(steps))
        for hours, most in self.rules.lamp_hours:
            programme.require({taken: hours.by_knob @ moves.T}, most - hours.at(position))
        for spans in self.rules.nights:
            # An hour's lamps are off if the span that is chosen as the dark period holds that hour.
            chosen = programme.variables(np.zeros(len(spans.fixed)), most=1)
            hourly = spans.by_knob.any(axis=0)
            programme.require({taken: moves.T[hourly], chosen: spans.by_knob.T[hourly]}, 1 - position[hourly])
            programme.require({chosen: -np.ones((1, len(spans.fixed)))}, np.array([-1]))
