"""What the study produced."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hortcast.evaluation.scores import r2, rmse
from hortcast.explanation.gradients import Attribution
from hortcast.studies.yield_energy.budget import Budget
from hortcast.studies.yield_energy.examples import Examples

EXPLAINER = "TCN-CBAM"  # trained for its attention; the paper keeps it out of the comparison
SHAP, INTEGRATED, ATTENTION = "Gradient SHAP", "Integrated Gradients", "Attention"


@dataclass(frozen=True, eq=False)
class Fitted:
    """Tuned settings, and what ``fit_and_explain`` gave for each seed. The first has every method."""

    settings: dict[str, Any]
    runs: list[dict[str, Any]]

    @property
    def validation_rmse(self) -> float:
        return float(np.mean([run["validation_rmse"] for run in self.runs]))

    def shap(self, seed: int = 0) -> Attribution:
        return Attribution(**self.runs[seed]["shap"])

    def integrated(self) -> Attribution:
        return Attribution(**self.runs[0]["integrated"])


@dataclass(frozen=True, eq=False)
class Experiment:
    """Every model on one target under one protocol.

    Attributes:
        attended: What ``attend`` gave for each seed; nothing where the records are shorter than its window.
    """

    examples: Examples
    models: dict[str, Fitted]
    attended: list[dict[str, Any]] = field(default_factory=list)

    @property
    def task(self) -> str:
        return self.examples.target.task

    @property
    def rivals(self) -> list[str]:
        """The networks that the paper compares."""
        return [model for model in self.models if model != EXPLAINER]

    @property
    def chosen(self) -> str:
        """The network that a user would pick: the best on the validation data."""
        return min(self.rivals, key=lambda model: self.models[model].validation_rmse)

    @property
    def best_baseline(self) -> str:
        return min(self.examples.baselines, key=self.rmse)

    def predictions(self, model: str) -> list[np.ndarray]:
        """A network's test predictions for each seed, or a baseline's one."""
        if model in self.models:
            return [run["predicted"] for run in self.models[model].runs]
        return [self.examples.baselines[model]]

    def scores(self, model: str) -> pd.DataFrame:
        """Test ``rmse`` and ``r2``, a row per seed."""
        measured, runs = self.examples.measured, self.predictions(model)
        return pd.DataFrame({"rmse": rmse(measured, run), "r2": r2(measured, run)} for run in runs)

    def rmse(self, model: str) -> float:
        """The test RMSE, averaged over seeds."""
        return float(self.scores(model)["rmse"].mean())

    def importance(self, model: str, method: str = SHAP, seed: int = 0) -> pd.Series:
        """Each input's importance to a model."""
        fitted = self.models[model]
        if method == ATTENTION:
            values = fitted.runs[0]["attention"][0]
        else:
            values = (fitted.shap(seed) if method == SHAP else fitted.integrated()).importance
        return pd.Series(values, self.examples.inputs.columns)


@dataclass(frozen=True, eq=False)
class Study:
    """The experiments, and a sentence for each thing that had to be left out."""

    experiments: list[Experiment]
    notes: list[str]
    budget: Budget
