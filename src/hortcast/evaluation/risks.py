"""How good the chances of crop risks were: Brier scores and reliability, beside last week's rate."""

import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hortcast.crop.limits import limits_for
from hortcast.crop.risk import Risk, happened
from hortcast.evaluation.scores import mean
from hortcast.site import Site

_BIN_EDGES = (0.1, 0.3, 0.5, 0.7, 0.9)
CHANCE = np.dtype([("limit", "<u4"), ("chance", "<f8"), ("last_week", "<f8")])


@dataclass(frozen=True, eq=False)
class RiskRecord:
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


def chances_of(risks: Iterable[Risk]) -> np.ndarray:
    """What scoring needs of a forecast's risks: an array of ``CHANCE``."""
    return np.array(
        [(key_of(risk.limit.definition), risk.probability, risk.last_week) for risk in risks], CHANCE
    )


def key_of(definition: Mapping[str, Any]) -> int:
    """What tells a limit from every other, so that chances given for an earlier one are not scored against it."""
    return zlib.crc32(json.dumps(definition, sort_keys=True).encode())


def risk_records(site: Site, past: Mapping[int, np.ndarray], steps: int) -> dict[str, RiskRecord]:
    """Score by name the chances that were given for ``steps`` hours from each origin, in UTC seconds.

    Those that lack an outcome or last week's rate are left out.
    """
    given = np.frombuffer(b"".join(chances.tobytes() for chances in past.values()), CHANCE)
    origins = np.array(list(past), int).repeat([len(chances) for chances in past.values()])
    records = {}
    for name, limit in limits_for(site.config.crop, site.config.risks).items():
        if (is_own := given["limit"] == key_of(limit.definition)).any():
            outcomes = happened(site, limit, pd.to_datetime(origins[is_own], unit="s", utc=True), steps)
            table = np.column_stack([given["chance"][is_own], given["last_week"][is_own], outcomes])
            if len(scored := table[~np.isnan(table).any(axis=1)]):
                records[name] = RiskRecord(*scored.T)
    return records
