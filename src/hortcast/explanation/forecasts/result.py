"""An explanation of one forecast."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from hortcast.explanation.agreement import correlated_groups
from hortcast.messages import Message

_WORTH_GROUPING = 0.02  # an input with a smaller share takes no credit from another


@dataclass(frozen=True, eq=False)
class Breakdown:
    """One figure of a forecast, as a baseline plus a part for each input, in the variables' own units.

    Attributes:
        prediction, baseline: Arrays (step, variable).
        attributions: Shapley values (input, step, variable), which add up to prediction − baseline.
        occlusion: The same by a second method, to check against; these need not add up.
    """

    prediction: np.ndarray
    baseline: np.ndarray
    attributions: np.ndarray
    occlusion: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What a model associates with its forecast; these are not proven causes.

    Attributes:
        times: The start of each step, on the site's clock.
        inputs: What the model reads. For energy and harvest, the target's name stands for its own record.
        centre, spread: The median, and the width of the 90 % band.
        reference: What the baseline stands for.
        changes: How far each input is from the reference, in its own unit: array (input, step). NaN where a
            grower could not check that, as for the target's own record, or weather that nobody forecast.
        when: For each input, the time of that change, or None if it is the step itself.
        importance: Each input's share in moving the median, largest first; 0 for a column that is not read.
        groups: The same, with strongly correlated inputs taken together and named "a + b".
        members: The inputs in each of those groups.
        variation: Each input's standard deviation of late, or NaN.
    """

    target: str
    times: pd.DatetimeIndex
    variables: list[str]
    inputs: list[str]
    centre: Breakdown
    spread: Breakdown
    reference: Message
    changes: np.ndarray
    when: list[Message | None]
    importance: pd.Series
    groups: pd.Series
    members: list[list[str]]
    variation: np.ndarray

    def __repr__(self) -> str:
        shares = [f"{name} {share:.0%}" for name, share in self.importance.head().items() if share]
        return f"<Explanation of {self.target} against {self.reference}: {', '.join(shares) or 'no inputs'}>"

    def of_variables(self, names: Collection[str]) -> Self:
        """The same of only some variables."""
        kept = [index for index, name in enumerate(self.variables) if name in names]
        centre, spread = (
            Breakdown(*(array[..., kept] for array in vars(figure).values()))
            for figure in (self.centre, self.spread)
        )
        return replace(
            self, variables=[self.variables[index] for index in kept], centre=centre, spread=spread
        )

    def to_frame(self) -> pd.DataFrame:
        """A row per input, step and variable, with its part in the ``centre`` and in the ``spread``."""
        rows = pd.MultiIndex.from_product(
            [self.inputs, self.times, self.variables], names=["input", "time", "variable"]
        )
        parts = {"centre": self.centre.attributions.ravel(), "spread": self.spread.attributions.ravel()}
        return pd.DataFrame(parts, rows).reset_index()


def ranking(parts: np.ndarray, inputs: list[str], history: pd.DataFrame, columns: pd.Index) -> dict[str, Any]:
    """The fields of an ``Explanation`` that rank its inputs.

    From Shapley values (reference, input, step, variable), the inputs' past, and all the site's columns.
    """
    each = shares_of(parts, inputs).reindex(list(dict.fromkeys([*inputs, *columns])), fill_value=0.0)
    leading = [name for name in history if each[name] >= _WORTH_GROUPING]
    members = correlated_groups(history[leading]) + [[name] for name in inputs if name not in leading]
    together = [parts[:, [inputs.index(name) for name in group]].sum(axis=1) for group in members]
    groups = shares_of(np.stack(together, axis=1), [" + ".join(group) for group in members])
    each, groups = (one.sort_values(ascending=False, kind="stable") for one in (each, groups))
    variation = history.std().reindex(inputs).to_numpy(float)
    return {"importance": each, "groups": groups, "members": members, "variation": variation}


def shares_of(parts: np.ndarray, names: list[str] | list[int]) -> pd.Series:
    """Mean absolute Shapley values as shares of their sum, in which every variable counts alike."""
    sizes = np.abs(parts).mean(axis=(0, 2))
    shares = (sizes / np.maximum(sizes.sum(axis=0), 1e-9)).sum(axis=1)
    return pd.Series(shares / max(shares.sum(), 1e-9), names, name="importance")
