"""Choosing inputs by their mutual information with a target."""

import numpy as np
import pandas as pd
from sklearn.feature_selection import mutual_info_regression

from hortcast.glossary import role_of

_MOST_ROWS = 2000
_FEWEST_ROWS = 5  # the estimator needs three neighbours


def informative(table: pd.DataFrame) -> list[str]:
    """The columns that are known in half the rows or more, that vary, and that repeat no earlier column."""
    kept: list[str] = []
    for name, column in table.items():
        varies = column.max() > column.min()
        if varies and column.notna().mean() >= 0.5 and not any(column.equals(table[other]) for other in kept):
            kept.append(str(name))
    return kept


def is_outside(name: str) -> bool:
    """Whether a column is known to be weather. An unknown one counts as inside."""
    return role_of(name) == "outside"


def select_inputs(
    inputs: pd.DataFrame, target: np.ndarray, inside: int = 12, outside: int = 8
) -> pd.DataFrame:
    """Rank the inputs, inside and outside variables apart, and keep the best of each kind.

    Returns:
        A row per input, best first: ``information`` in nats (Kraskov et al., 2004, on at most 2,000
        evenly spaced rows), ``outside`` and ``selected``.
    """
    rows = np.linspace(0, len(inputs) - 1, min(len(inputs), _MOST_ROWS)).astype(int)
    information = {name: _information(inputs[name].to_numpy()[rows], target[rows]) for name in inputs}
    ranking = pd.Series(information).sort_values(ascending=False, kind="stable").to_frame("information")
    ranking["outside"] = [is_outside(name) for name in ranking.index]
    ranking["selected"] = ranking.groupby("outside").cumcount() < np.where(
        ranking["outside"], outside, inside
    )
    return ranking


def _information(values: np.ndarray, target: np.ndarray) -> float:
    known = ~np.isnan(values) & ~np.isnan(target)
    if known.sum() < _FEWEST_ROWS:
        return 0.0
    return float(mutual_info_regression(values[known, None], target[known], random_state=0)[0])
