"""Weather for the days that no forecast covers: the last weeks' own, carried on at random."""

import numpy as np
import pandas as pd

from hortcast.forecasters.daily import name_days
from hortcast.glossary import label

_USUAL_DAYS, _VARIETY_DAYS = 14, 60


def continued(past: np.ndarray, given: np.ndarray, samples: int, random: np.random.Generator) -> np.ndarray:
    """Paths (sample, day, input) that follow ``given`` (day, input) wherever it is not NaN.

    Elsewhere each input falls back toward its last fortnight's mean, as an AR(1) process whose shocks
    are those of real days, so that dark days stay wet and windy ones.
    """
    usual = pd.DataFrame(past).rolling(_USUAL_DAYS, min_periods=1).mean().to_numpy()
    before, after = (past[:-1] - usual[:-1])[-_VARIETY_DAYS:], (past[1:] - usual[:-1])[-_VARIETY_DAYS:]
    persistence = ((before * after).sum(axis=0) / ((before**2).sum(axis=0) + 1e-12)).clip(0, 0.9)
    shocks = after - persistence * before
    shocks = (shocks - shocks.mean(axis=0))[random.integers(len(shocks), size=(len(given), samples))]
    days = [np.tile(past[-1], (samples, 1))]
    for known, shock in zip(given, shocks, strict=True):
        days.append(
            np.where(np.isnan(known), usual[-1] + persistence * (days[-1] - usual[-1]) + shock, known)
        )
    return np.stack(days[1:], axis=1)


def lacking(given: pd.DataFrame) -> list[str]:
    """Notes on which days lack which weather."""
    by_days: dict[str, list[str]] = {}
    for name, column in given.items():
        if column.isna().any():
            by_days.setdefault(name_days(list(given.index[column.isna()])), []).append(str(name))
    notes = []
    for days, names in by_days.items():
        whole = len(names) == given.shape[1]
        what = "weather forecast" if whole else f"forecast of {', '.join(label(n).lower() for n in names)}"
        notes.append(f"No {what} for {days}: the range allows for weather like that of the last weeks.")
    return notes
