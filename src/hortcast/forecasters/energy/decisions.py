"""What the grower may decide during the week: keep a schedule as it is, or change it with the season."""

from dataclasses import dataclass

import numpy as np

_REPEAT = 0.02  # two days this close ran on the same schedule
_FULL_TURN = 0.4  # the change in the logarithm of sunlight that marks a change of season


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
        recency = 0.7 ** np.arange(len(repeats))[::-1]
        holding = 0.5 * (repeats @ recency) / (recency.sum() + 0.4)
        days_off = np.argmax(np.r_[use[::-1], 1] > 0)
        if habits.switched and days_off:
            holding = 1 - (1 - holding) / (1 + days_off) ** 1.5
        chance = np.minimum.accumulate(random.random((samples, days)), axis=1)
        last, holds = np.where(fluke, use[-2], use[-1])[:, None], random.random((samples, 1)) < holding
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
