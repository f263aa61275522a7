"""How good the chances of crop risks were: Brier scores and reliability, beside last week's rate."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hortcast.crop.risk import assess, happened
from hortcast.evaluation.scores import mean
from hortcast.forecast import Forecast
from hortcast.site import Site

_BIN_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9)


@dataclass(frozen=True, eq=False)
class TrackRecord:
    """One risk's past forecasts: the chance given, last week's rate at the time, and 1 if it happened."""

    chance: np.ndarray
    last_week: np.ndarray
    outcome: np.ndarray

    @property
    def brier(self) -> float:
        """The mean squared error of the chances (Brier, 1950): 0 is perfect, and always 50 % gives 0.25."""
        return mean((self.chance - self.outcome) ** 2)

    @property
    def brier_last_week(self) -> float:
        """The same for last week's rate, on the same forecasts."""
        return mean((self.last_week - self.outcome) ** 2)

    def reliability(self) -> pd.DataFrame:
        """For each band of chances: their mean, how often it happened, and the count of forecasts."""
        frame = pd.DataFrame({"chance": self.chance, "happened": self.outcome})
        bands = frame.groupby(np.digitize(self.chance, _BIN_EDGES))
        return bands.mean().assign(forecasts=bands.size()).reset_index(drop=True)

    def summary(self) -> dict[str, Any]:
        """The same in the types that JSON has."""
        return {
            "forecasts": len(self.outcome),
            "happened": int(self.outcome.sum()),
            "brier": self.brier,
            "brier_last_week": self.brier_last_week,
            "reliability": self.reliability().to_dict("records"),
        }


def track_records(site: Site, forecasts: Iterable[Forecast]) -> dict[str, TrackRecord]:
    """Score past climate forecasts by risk, leaving out those that lack an outcome or a baseline."""
    rows: dict[str, list[tuple[float, float, float]]] = {}
    for forecast in forecasts:
        outcomes = happened(site, forecast)
        for risk in assess(site, forecast):
            row = risk.probability, risk.last_week, outcomes[risk.name]
            if not np.isnan(row).any():
                rows.setdefault(risk.name, []).append(row)
    return {name: TrackRecord(*np.array(scored).T) for name, scored in rows.items()}
