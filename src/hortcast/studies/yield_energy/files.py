"""The study's folder: the report, its figures, and its numbers as CSV."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from hortcast.studies.common import publish
from hortcast.studies.yield_energy.findings import agreements
from hortcast.studies.yield_energy.outcome import ATTENTION, EXPLAINER, INTEGRATED, SHAP, Experiment, Study
from hortcast.studies.yield_energy.page import study_page


def results(study: Study) -> pd.DataFrame:
    """A row per protocol, target, cultivar, model, seed and metric. Baselines have only seed 0."""
    return _stacked(study, _scores)


def write_study(study: Study, out: Path) -> None:
    """Write ``report.html``, ``figures/*.svg`` and the tables."""
    html, figures = study_page(study)
    tables = {
        "results": results(study),
        "predictions": _stacked(study, _predictions),
        "importance": _stacked(study, _importances),
        "agreement": _stacked(study, lambda experiment: agreements(experiment, study.experiments)),
    }
    publish(out, html, tables, figures)


def _stacked(study: Study, table: Callable[[Experiment], pd.DataFrame]) -> pd.DataFrame:
    parts = []
    for experiment in study.experiments:
        examples, rows = experiment.examples, table(experiment)
        target = examples.target
        keys = {"task": target.task, "target": target.name, "cultivar": target.cultivar}
        labelled = rows.assign(protocol=examples.protocol, **keys, budget=study.budget.name)
        parts.append(labelled[["protocol", *keys, *rows, "budget"]])
    return pd.concat(parts, ignore_index=True)


def _scores(experiment: Experiment) -> pd.DataFrame:
    examples = experiment.examples
    rows = [
        (model, seed, metric, value, examples.target.unit if metric == "rmse" else "", len(examples.test))
        for model in [*experiment.models, *examples.baselines]
        for seed, scores in experiment.scores(model).iterrows()
        for metric, value in scores.items()
    ]
    table = pd.DataFrame(rows, columns=["model", "seed", "metric", "value", "unit", "test_examples"])
    return table.assign(scored=examples.scored)


def _predictions(experiment: Experiment) -> pd.DataFrame:
    test = experiment.examples.test[["time", "measured"]]
    return pd.concat(
        test.assign(model=model, seed=seed, predicted=predicted)
        for model in [*experiment.models, *experiment.examples.baselines]
        for seed, predicted in enumerate(experiment.predictions(model))
    )


def _importances(experiment: Experiment) -> pd.DataFrame:
    rows = []
    for model, fitted in experiment.models.items():
        kinds = [(SHAP, seed) for seed in range(len(fitted.runs))] + [(INTEGRATED, 0)]
        if model == EXPLAINER:
            kinds.append((ATTENTION, 0))
        for method, seed in kinds:
            importance = experiment.importance(model, method, seed)
            rows += [(model, method, seed, name, value) for name, value in importance.items()]
    return pd.DataFrame(rows, columns=["model", "method", "seed", "input", "importance"])
