"""The baselines that an energy model must beat."""

import numpy as np
import pandas as pd

from hortcast.forecasters.energy.base import EnergyForecaster, Known, Paths
from hortcast.periods import WEEK_DAYS

DAYS_AVERAGED = {"yesterday": 1, "last_week": WEEK_DAYS}
_ERRORS_KEPT = 42  # origins


class NaiveEnergy(EnergyForecaster):
    """The last day's use, or the last week's mean, plus that rule's own recent errors of either sign."""

    def _paths(self, known: Known, samples: int, random: np.random.Generator) -> Paths:
        draws = rule_paths(known.use.dropna(), self.name, len(known.given), samples, random)
        return Paths(pd.DataFrame(index=known.use.index.append(known.given.index)), lambda _: draws)


def rule_paths(
    known: pd.Series, name: str, days: int, samples: int, random: np.random.Generator
) -> np.ndarray:
    """Paths (sample, day) of the baseline ``name``, from records without gaps."""
    rule = known.rolling(DAYS_AVERAGED[name], min_periods=1).mean().to_numpy()
    origins = np.arange(max(len(known) - days, 3))[-_ERRORS_KEPT:, None]
    outcomes = np.minimum(origins + np.arange(1, days + 1), len(known) - 1)
    errors = known.to_numpy()[outcomes] - rule[origins]
    both_ways = np.stack([errors, -errors], axis=1)[random.permutation(len(errors))]
    return rule[-1] + np.resize(both_ways, (samples, days))
