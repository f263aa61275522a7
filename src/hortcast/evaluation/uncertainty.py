"""What a model's predicted covariance says over time (doi:10.3390/agriculture15232461, sections 2.3, 3.2, 3.3)."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
import pandas as pd

from hortcast.evaluation import scores
from hortcast.evaluation.replay import Replay
from hortcast.evaluation.significance import Verdict, wald_slope

_BINS = 20


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """Predicted normal distributions in time order, and the measurements that the model had learnt from.

    Attributes:
        centre: The predicted means, by time and variable.
        covariance: Array (time, variable, variable).
    """

    centre: pd.DataFrame
    covariance: np.ndarray
    training: pd.DataFrame

    @classmethod
    def from_backtest(cls, backtest: Replay, hourly: pd.DataFrame, lead: int = 3) -> Self:
        """The forecasts ``lead`` hours ahead; ``hourly`` before the first of them counts as training data."""
        variables = max((forecast.variables for forecast in backtest.forecasts), key=len)
        forecasts = [forecast for forecast in backtest.forecasts if forecast.variables == variables]
        centre, covariance = scores.moments(
            np.stack([forecast.samples[:, lead - 1] for forecast in forecasts], axis=1)
        )
        times = pd.DatetimeIndex([forecast.times[lead - 1] for forecast in forecasts])
        training = hourly.loc[hourly.index < forecasts[0].times[0], variables]
        return cls(pd.DataFrame(centre, times, variables), covariance, training)

    @property
    def sigma(self) -> pd.DataFrame:
        """Predicted standard deviations, in each variable's unit."""
        variances = np.diagonal(self.covariance, axis1=1, axis2=2)
        return pd.DataFrame(np.sqrt(variances), self.centre.index, self.centre.columns)

    @property
    def normalised_sigma(self) -> pd.DataFrame:
        """σ over its own median, which makes the variables comparable."""
        return self.sigma / self.sigma.median()

    @property
    def rho(self) -> dict[tuple[str, str], pd.Series]:
        """The predicted correlation of each pair's errors over time (eq. 4)."""
        sigma = self.sigma
        return {
            (first, second): self.covariance[:, row, column] / (sigma[first] * sigma[second])
            for (row, first), (column, second) in combinations(enumerate(sigma), 2)
        }

    def global_correlation(self, first: str, second: str) -> float:
        """Pearson's correlation of the two measured series themselves, over all the training data."""
        return float(self.training[[first, second]].corr().iloc[0, 1])

    def commonness(self, variable: str) -> pd.Series:
        """The share (%) of training hours in the same twentieth of the range as each predicted value."""
        counts, edges = np.histogram(self.training[variable].dropna(), _BINS)
        shares = np.pad(100 * counts / max(counts.sum(), 1), 1)
        return pd.Series(shares[np.digitize(self.centre[variable], edges)], self.centre.index)

    def rarity_test(self, variable: str) -> Verdict:
        """The slope of σ on commonness, with its Wald test. Negative: less sure in rare conditions."""
        return wald_slope(self.commonness(variable).to_numpy(), self.sigma[variable].to_numpy())
