"""How good the chances of crop risks were: Brier scores and reliability, beside last week's rate."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hortcast.crop.risk import Risk, happened
from hortcast.evaluation.scores import mean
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


def track_records(
    site: Site, issued: Iterable[tuple[pd.Timestamp, list[Risk]]], steps: int
) -> dict[str, TrackRecord]:
    """Score by name the risks that were given for ``steps`` hours from each origin.

    Those that lack an outcome or last week's rate are left out.
    """
    rows: dict[str, list[tuple[pd.Timestamp, Risk]]] = {}
    for origin, risks in issued:
        for risk in risks:
            rows.setdefault(risk.name, []).append((origin, risk))
    records = {}
    for name, given in rows.items():
        limit = given[-1][1].limit
        outcomes = happened(site, limit, pd.DatetimeIndex([origin for origin, _ in given]), steps)
        table = np.column_stack([[(risk.probability, risk.last_week) for _, risk in given], outcomes])
        if len(scored := table[~np.isnan(table).any(axis=1)]):
            records[name] = TrackRecord(*scored.T)
    return records
