"""The examples of one target under one protocol, ready for any network."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from hortcast.errors import NotEnoughData
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS, WEEK_DAYS
from hortcast.studies.yield_energy.table import Target

Parts = dict[str, np.ndarray]
_FEWEST = {"training": 14, "validation": 3, "test": 5}
LONG_WEEKS = 8  # from a tomato's flower to its pick, and several times a cucumber's


@dataclass(frozen=True, eq=False)
class Examples:
    """Windows are cut on demand, since their length is tuned. A network learns (measured − anchor) / scale.

    Attributes:
        inputs: The selected inputs in their own units, with gaps filled.
        centre, spread: What scales each input.
        ranking: Every candidate input, from ``select_inputs``.
        stride: Rows of ``inputs`` from one step of a window to the next.
        lengths: The window lengths to tune among, in steps.
        cases: A row per example: ``time``, ``end`` (the last row of its window), ``measured``, ``anchor``.
        parts: The positions in ``cases`` of the training, validation and test examples.
        baselines: Each naive method's predictions for the test examples.
    """

    protocol: str
    target: Target
    inputs: pd.DataFrame
    centre: pd.Series
    spread: pd.Series
    ranking: pd.DataFrame
    stride: int
    lengths: tuple[int, ...]
    cases: pd.DataFrame
    scale: float
    parts: Parts
    baselines: dict[str, np.ndarray]

    @property
    def name(self) -> str:
        return f"{self.target.label} ({self.protocol})"

    @property
    def scored(self) -> str:
        """What the scores are of."""
        if self.target.task == "yield":
            return "cumulative yield" if self.protocol == "paper" else "the next week's harvest"
        if self.protocol == "paper":
            return "the same day's total"
        return "the next day's total, given its measured weather"

    @property
    def step_hours(self) -> float:
        return self.stride * (self.inputs.index[1] - self.inputs.index[0]) / pd.Timedelta(hours=1)

    @property
    def test(self) -> pd.DataFrame:
        return self.cases.iloc[self.parts["test"]]

    @property
    def measured(self) -> np.ndarray:
        """The outcomes of the test examples."""
        return self.test["measured"].to_numpy()

    def over_the_crop(self) -> Self:
        """The same examples with one window of ``LONG_WEEKS``, in means of a day."""
        rows = round(DAY_HOURS * self.stride / self.step_hours)
        inputs = self.inputs.rolling(rows, min_periods=1).mean()
        return replace(self, inputs=inputs, stride=rows, lengths=(LONG_WEEKS * WEEK_DAYS,))

    def are_whole(self, part: str, length: int) -> np.ndarray:
        """Whether each window of a part starts after the records do."""
        return self.cases["end"].to_numpy()[self.parts[part]] >= self.stride * (length - 1)

    def tensors(self, part: str, length: int) -> tuple[Tensor, Tensor]:
        """Scaled windows (example, step, feature) and targets. What nothing could fill is the centre."""
        cases = self.cases.iloc[self.parts[part]]
        scaled = ((self.inputs - self.centre) / self.spread).fillna(0).to_numpy(np.float32)
        rows = cases["end"].to_numpy()[:, None] - self.stride * np.arange(length)[::-1]
        windows = scaled[rows.clip(min=0)] * (rows >= 0)[..., None]
        targets = ((cases["measured"] - cases["anchor"]) / self.scale).to_numpy(np.float32)
        return torch.from_numpy(windows), torch.tensor(targets)


def mostly_measured(inputs: pd.DataFrame, ends: np.ndarray, rows: int) -> np.ndarray:
    """Whether half or more of the cells in the ``rows`` rows up to each end were measured."""
    return inputs.notna().mean(axis=1).rolling(rows).mean().to_numpy()[ends] >= 0.5


def require_enough(parts: Parts) -> None:
    """Refuse a split that is too small to train on or to score."""
    for part, fewest in _FEWEST.items():
        if len(parts[part]) < fewest:
            raise NotEnoughData(
                Message("study.too_little_overlap", count=len(parts[part]), part=part, least=fewest)
            )


def require_variation(measured: pd.Series, inputs: list[str]) -> None:
    """Refuse a task in which there is nothing to learn, or nothing to learn from."""
    if measured.nunique() < 2:
        raise NotEnoughData(Message("study.target_constant"))
    if not inputs:
        raise NotEnoughData(Message("study.inputs_constant"))
