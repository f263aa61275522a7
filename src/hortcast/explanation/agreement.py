"""Do two explanations tell the same story? Rank correlation, top-k overlap, and inputs that move together."""

from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform


def rank_correlation(first: pd.Series, second: pd.Series) -> float:
    """Spearman's ρ of two importances over the inputs that both have; NaN when either ranks nothing."""
    both = _shared(first, second)
    return float(both.corr("spearman").to_numpy()[0, 1])


def top_overlap(first: pd.Series, second: pd.Series, k: int = 5) -> float:
    """The share of the ``k`` most important inputs that is common to both; NaN when either ranks nothing.

    Inputs that tie for the last place share it, so the order of the columns never counts as agreement.
    """
    both = _shared(first, second)
    if both.nunique().min() < 2:
        return np.nan
    k = min(k, len(both))
    best, worst = (both.rank(ascending=False, method=method) for method in ("min", "max"))
    membership = ((k + 1 - best) / (worst + 1 - best)).clip(0, 1)
    return float(membership.prod(axis=1).sum() / k)


def agreement(importances: Mapping[str, pd.Series], k: int = 5) -> pd.DataFrame:
    """A row for each pair of named importances: first, second, rank_correlation, top_overlap."""
    rows = [
        (first, second, rank_correlation(one, other), top_overlap(one, other, k))
        for (first, one), (second, other) in combinations(importances.items(), 2)
    ]
    return pd.DataFrame(rows, columns=["first", "second", "rank_correlation", "top_overlap"])


def correlated_groups(inputs: pd.DataFrame, threshold: float = 0.8) -> list[list[str]]:
    """Partition the columns so that every pair in a group has |Spearman's ρ| of ``threshold`` or more.

    A model can use any member of a group in place of another, so their credit is best read together.
    """
    if inputs.shape[1] < 2:
        return [[name] for name in inputs]
    distance = 1 - inputs.corr("spearman").abs().fillna(0).clip(upper=1).to_numpy()
    labels = fcluster(linkage(squareform(distance, checks=False), "complete"), 1 - threshold, "distance")
    return [list(inputs.columns[labels == label]) for label in pd.unique(labels)]


def by_group(attributions: pd.DataFrame, groups: Sequence[Sequence[str]]) -> pd.DataFrame:
    """Add up signed attributions (a column per input) within each group, named "a + b"."""
    return pd.DataFrame({" + ".join(group): attributions[list(group)].sum(axis=1) for group in groups})


def _shared(first: pd.Series, second: pd.Series) -> pd.DataFrame:
    return pd.DataFrame({"first": first, "second": second}).dropna()
