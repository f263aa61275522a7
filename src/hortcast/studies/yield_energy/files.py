"""The study's folder: the report, its figures, and its numbers as CSV."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from hortcast.storage.files import write_csv, write_text
from hortcast.storage.results import REPORT, STUDY_FILES, publishing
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
    with publishing(out, STUDY_FILES) as folder:
        write_text(folder / REPORT, html)
        for name, table in tables.items():
            write_csv(folder / f"{name}.csv", table)
        for name, figure in figures.items():
            write_text(folder / "figures" / f"{name}.svg", figure.svg)


def _stacked(study: Study, table: Callable[[Experiment], pd.DataFrame]) -> pd.DataFrame:
    parts = []
    for experiment in study.experiments:
        examples, rows = experiment.examples, table(experiment)
        target = examples.target
        keys = {
            "protocol": examples.protocol,
            "task": target.task,
            "target": target.name,
            "cultivar": target.cultivar,
        }
        parts.append(rows.assign(**keys)[[*keys, *rows]].assign(budget=study.budget.name))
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
        for method, seed in kinds + [(ATTENTION, 0)] * (model == EXPLAINER):
            rows += [
                (model, method, seed, *pair) for pair in experiment.importance(model, method, seed).items()
            ]
    return pd.DataFrame(rows, columns=["model", "method", "seed", "input", "importance"])
