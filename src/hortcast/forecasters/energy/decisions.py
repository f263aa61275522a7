"""What the grower may decide during the week: keep a schedule as it is, or change it with the season."""

from dataclasses import dataclass

import numpy as np

_REPEAT = 0.02  # two days this close ran on the same schedule
_FULL_TURN = 0.4  # the change in the logarithm of sunlight that marks a change of season
_RECALL = 0.7  # the weight of a day's repeat beside the next day's: schedules last some days
_MOST_KEPT = 0.5  # the chance that a schedule which has always repeated holds for the whole week
_PRIOR_CHANGES = 0.4  # days without a repeat that count from the start, so that one repeat proves little
_STAYING_OFF = 1.5  # the power of the days off by which the chance of switching on again falls


@dataclass(frozen=True)
class Habits:
    """How a kind of use is managed.

    Attributes:
        hazard: The daily chance of a new strategy while the season turns.
        cut, rise: The largest step down and up, as shares of the highest use so far.
        headroom: How much counts of what a filter expects above that highest use.
        switched: Whether use is switched on and off by hand, and so tends to stay off.
    """

    hazard: float
    cut: float
    rise: float
    headroom: float
    switched: bool


HABITS = {
    # A heating strategy changes about monthly, by a degree or two or a screen, and the boiler has room to spare.
    "heat": Habits(hazard=0.03, cut=0.3, rise=0.3, headroom=0.8, switched=False),
    # Lamps can be cut altogether in a day, but there are only so many of them, and so many hours.
    "electricity": Habits(hazard=0.05, cut=1, rise=0.12, headroom=0.4, switched=True),
}


@dataclass(frozen=True, eq=False)
class Decisions:
    """One set of decisions for each sample path."""

    habits: Habits
    last: np.ndarray
    highest: float
    holds: np.ndarray
    chance: np.ndarray
    size: np.ndarray

    @classmethod
    def draw(
        cls, habits: Habits, use: np.ndarray, fluke: np.ndarray, days: int, random: np.random.Generator
    ) -> "Decisions":
        """Draw them from the record of ``use``, which has no gaps; in ``fluke`` paths its last day was a one-off."""
        samples = len(fluke)
        repeats = np.abs(np.diff(use)) <= _REPEAT * use[1:]
        recency = _RECALL ** np.arange(len(repeats))[::-1]
        kept = _MOST_KEPT * (repeats @ recency) / (recency.sum() + _PRIOR_CHANGES)
        days_off = np.argmax(np.r_[use[::-1], 1] > 0)
        if habits.switched and days_off:
            kept = 1 - (1 - kept) / (1 + days_off) ** _STAYING_OFF
        chance = np.minimum.accumulate(random.random((samples, days)), axis=1)
        last, holds = np.where(fluke, use[-2], use[-1])[:, None], random.random((samples, 1)) < kept
        return cls(habits, last, use.max(), holds, chance, random.random(samples))

    def apply(self, paths: np.ndarray, turn: np.ndarray) -> np.ndarray:
        """The paths after the decisions.

        Args:
            turn: Per path, how far the sun has changed since last month, signed as its effect on use.
        """
        habits = self.habits
        changed = self.chance < habits.hazard * np.minimum(np.abs(turn) / _FULL_TURN, 1)[:, None]
        step = self.highest * self.size * np.where(turn > 0, habits.rise, -habits.cut)
        paths = np.where(self.holds, self.last, paths) + changed * step[:, None]
        return paths - (1 - habits.headroom) * np.maximum(paths - self.highest, 0)
