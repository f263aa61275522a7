"""The study's report."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from hortcast.charts.style import Chart
from hortcast.evaluation.scores import rmse
from hortcast.glossary import label
from hortcast.report.page import Block, Bullets, Grid, Note, Section, Table, folded, render
from hortcast.studies.yield_energy import figures, findings, phases
from hortcast.studies.yield_energy.examples import LONG_WEEKS
from hortcast.studies.yield_energy.outcome import EXPLAINER, Experiment, Study

_SOURCE = "After Explainable Deep Learning for Greenhouse Horticulture, doi:10.20944/preprints202602.1268.v1."
_ANSWERS = {True: "yes", False: "no", None: "not measured"}
_PROTOCOLS = (
    "paper: our reading of a paper that does not say how it splits its data. We shuffle overlapping windows, and "
    "let the energy models see the same day's pipes and lamps. Yield is interpolated toward the next pick, as the "
    "paper does say. These scores say nothing about forecasting.",
    "honest: training, validation and test follow each other in time, and nothing inside the house is seen "
    "past the midnight of the forecast. Energy is the next day's total, given that day's measured weather, "
    "which no weather forecast matches. Harvest is what is picked in the next week, given the pick dates. "
    "The networks learn the departure from yesterday's energy, or the last three weeks' rate of harvest, "
    "and that departure is what is explained.",
)


def study_page(study: Study) -> tuple[str, dict[str, Chart]]:
    """The report as HTML, and its figures by file name."""
    charts: dict[str, Chart] = {}
    targets = list(dict.fromkeys(experiment.examples.target for experiment in study.experiments))
    sections = [_findings(study)]
    for number, target in enumerate(targets, 1):
        stem = f"{number}-{re.sub(r'[^a-z0-9]+', '-', target.label.lower())[:40].strip('-')}"
        own = [each for each in reversed(study.experiments) if each.examples.target == target]
        sections.append(Section(target.label, [_experiment(each, study, stem, charts) for each in own]))
    title = "Yield and energy study" + ("" if study.budget.name == "full" else f" ({study.budget.name})")
    return render(title, _SOURCE, sections), charts


def _findings(study: Study) -> Section:
    budget = study.budget
    spent = (
        f"Budget: {budget.name}. At most {budget.examples:,} examples a target, {budget.trials} tuning "
        f"trials a model, {budget.seeds} seeds, and {budget.explained} explained windows."
    )
    ordered = sorted(study.experiments, key=lambda experiment: experiment.examples.protocol)
    return Section(
        "Findings",
        [
            spent if budget.name == "full" else Note(f"{spent} Longer training can change the ranking."),
            *map(Note, study.notes),
            Bullets(_PROTOCOLS),
            "The paper found recurrent networks best for yield, and TinyTimeMixer for energy. A difference "
            "counts here when a Diebold–Mariano test on the squared errors passes at 5 %.",
            Table(pd.DataFrame(map(_accuracy_row, ordered)), "Does the paper's ranking hold?"),
            "The paper found that light and drain drive yield, and that the outside climate drives energy. "
            "These rankings are the models' associations, not proven causes.",
            Table(pd.DataFrame(map(_drivers_row, ordered)), "Do its drivers appear in Gradient SHAP?"),
            "For yield it found attention on drain and irrigation, early in the window and again in the crop's later "
            "phases; for energy, on the outside climate and at the window's end. Here TCN-CBAM is trained anew on "
            f"windows of {LONG_WEEKS} weeks, and again on a control: a made-up target that depends on one input in "
            "just those weeks. Where attention misses the control, this record cannot judge the claim.",
            Table(pd.DataFrame(map(_attention_row, ordered)), "Does its attention look like that?"),
        ],
    )


def _accuracy_row(experiment: Experiment) -> dict[str, str]:
    chosen, baseline = experiment.chosen, experiment.rmse(experiment.best_baseline)
    ratio = experiment.rmse(chosen) / baseline if baseline else None
    return {
        "Target": experiment.examples.name,
        "The paper's ranking": findings.architecture_verdict(experiment),
        "Best on test": min(experiment.rivals, key=experiment.rmse),
        "Chosen on validation": chosen,
        "Its RMSE against the best baseline's": findings.skill_verdict(experiment, chosen)
        + (f" (× {ratio:.2f})" if ratio else ""),
    }


def _drivers_row(experiment: Experiment) -> dict[str, str]:
    credit, inputs = findings.outside_share(experiment)
    shares, drivers = findings.consensus(experiment), findings.DRIVERS[experiment.task]
    return {
        "Target": experiment.examples.name,
        f"All in the top {findings.TOP}": _ANSWERS[findings.are_on_top(experiment, shares, drivers)],
        "Rank of the paper's drivers": _ranks(experiment, shares, drivers),
        "Top inputs": ", ".join(map(label, shares.index[:3])),
        "Weather's share": f"{credit:.0%} of the credit, {inputs:.0%} of the inputs",
        "Beats the baseline": _ANSWERS[findings.skill_verdict(experiment, experiment.chosen) == "better"],
    }


def _attention_row(experiment: Experiment) -> dict[str, str]:
    row = {
        "Target": experiment.examples.name,
        "In time": phases.time_verdict(experiment),
        "By input": phases.channel_verdict(experiment),
    }
    if not experiment.attended:
        return row
    measured = experiment.examples.measured
    baseline = experiment.rmse(experiment.best_baseline)
    error = np.mean([rmse(measured, run["predicted"]) for run in experiment.attended])
    drivers = phases.ATTENDED[experiment.task]
    return row | {
        "Rank of the paper's drivers": _ranks(experiment, phases.attended_channels(experiment), drivers),
        "Its RMSE against the best baseline's": f"× {error / baseline:.2f}" if baseline else "",
    }


def _ranks(experiment: Experiment, importance: pd.Series, drivers: findings.Drivers) -> str:
    ranks = findings.driver_ranks(experiment, importance, drivers)
    return "; ".join(f"{driver}: {rank}" for driver, rank in ranks.items())


def _experiment(experiment: Experiment, study: Study, stem: str, charts: dict[str, Chart]) -> Section:
    examples = experiment.examples

    def grid(draw: Callable[[Experiment], dict[str, Chart]]) -> Grid:
        drawn = draw(experiment)
        charts.update({f"{stem}-{examples.protocol}-{name}": chart for name, chart in drawn.items()})
        return Grid(list(drawn.values()))

    counts = ", ".join(f"{len(rows)} for {part}" for part, rows in examples.parts.items())
    caveat, clock = _caveat(experiment, experiment.chosen), _clock(experiment)
    blocks: list[Block] = [
        f"Scores are of {examples.scored}. Examples: {counts}.",
        _scores(experiment),
        grid(figures.accuracy),
        folded("Inputs and tuning", grid(figures.selection), _tuning(experiment)),
        folded("Gradient SHAP", caveat, grid(figures.beeswarms), grid(figures.groups)),
        folded("Integrated Gradients and Grad-CAM", caveat, clock, grid(figures.timing)),
    ]
    if EXPLAINER in experiment.models:
        own, caveat = experiment.scores(EXPLAINER).mean(), _caveat(experiment, EXPLAINER)
        score = f"Its own test RMSE is {own['rmse']:.3g} {examples.target.unit}, and its R² {own['r2']:.2f}."
        blocks.append(folded("TCN-CBAM attention", score, caveat, clock, grid(figures.attention)))
    checks = folded(
        "Do the explanations agree, and hold?", _agreement(experiment, study), _checks(experiment)
    )
    return Section(f"Protocol: {examples.protocol}", [*blocks, checks])


def _caveat(experiment: Experiment, model: str) -> Note | None:
    if (verdict := findings.skill_verdict(experiment, model)) == "better":
        return None
    return Note(
        f"{model} does not clearly beat the baseline “{experiment.best_baseline}” (it is {verdict}). "
        "These figures describe the networks, and may say nothing about the greenhouse."
    )


def _clock(experiment: Experiment) -> str | None:
    if (experiment.examples.protocol, experiment.task) != ("honest", "energy"):
        return None
    return "Weather runs a day ahead of this time axis: its last 24 hours are the day that is forecast."


def _scores(experiment: Experiment) -> Table:
    rows = []
    for model in [*experiment.models, *experiment.examples.baselines]:
        scores = experiment.scores(model)
        errors, is_network = scores["rmse"], model in experiment.models
        rows.append(
            {
                "Model": model if is_network else f"Baseline: {model}",
                f"RMSE, {experiment.examples.target.unit}": errors.mean(),
                "R²": scores["r2"].mean(),
                "RMSE over seeds": f"{errors.min():.3g} to {errors.max():.3g}" if is_network else None,
            }
        )
    return Table(pd.DataFrame(rows))


def _tuning(experiment: Experiment) -> Table:
    rows = [
        {
            "Model": model,
            "Learning rate": fitted.settings["learning_rate"],
            "Batch": fitted.settings["batch_size"],
            "Width": fitted.settings["width"],
            "Window, h": round(fitted.settings["length"] * experiment.examples.step_hours),
            "Validation RMSE": fitted.validation_rmse,
        }
        for model, fitted in experiment.models.items()
    ]
    return Table(pd.DataFrame(rows), "The settings that did best on the validation data.")


def _agreement(experiment: Experiment, study: Study) -> Table:
    pairs = findings.agreements(experiment, study.experiments)
    means = pairs.groupby("between", sort=False)[["rank_correlation", "top_overlap"]].mean().reset_index()
    table = means.set_axis(["Between", "Rank correlation", f"Top-{findings.TOP} overlap"], axis=1)
    return Table(
        table, "Means over all pairs; 1 is full agreement. Methods are SHAP and Integrated Gradients."
    )


def _checks(experiment: Experiment) -> Table:
    rows = [
        {
            "Model": model,
            "Gap of SHAP, %": 100 * fitted.shap().completeness_gap,
            "Gap of Integrated Gradients, %": 100 * fitted.integrated().completeness_gap,
            "Top 3 removed": float(fitted.runs[0]["deletion"][0]),
            "Any 3 removed": float(fitted.runs[0]["deletion"][1]),
        }
        for model, fitted in experiment.models.items()
    ]
    caption = (
        "A gap is how far the attributions are from adding up to the prediction minus the baseline. "
        f"Removal gives the rise in RMSE, {experiment.examples.target.unit}: the top inputs should hurt more."
    )
    return Table(pd.DataFrame(rows), caption)
