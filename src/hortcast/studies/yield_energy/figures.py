"""The figures of one experiment, by the end of their file name."""

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

from hortcast.charts.style import COLOURS, INK, Chart, chart, drawing
from hortcast.glossary import label
from hortcast.periods import HOUR, WEEK
from hortcast.report.attribution import attention_curve, beeswarm, heat_map, ranking_bars, time_profiles
from hortcast.studies.yield_energy.examples import LONG_WEEKS
from hortcast.studies.yield_energy.findings import consensus, input_groups
from hortcast.studies.yield_energy.outcome import ATTENTION, EXPLAINER, INTEGRATED, Experiment


def accuracy(experiment: Experiment) -> dict[str, Chart]:
    """Predicted against measured, as a scatter for each network and through time."""
    return {"predicted-measured": _scatters(experiment), "predicted-in-time": _in_time(experiment)}


def selection(experiment: Experiment) -> dict[str, Chart]:
    """Mutual information, inside and outside variables apart."""
    charts = {}
    for outside, ranking in experiment.examples.ranking.groupby("outside"):
        kind, shown = "outside" if outside else "inside", ranking.head(20)
        charts[f"information-{kind}"] = ranking_bars(
            shown["information"],
            "Mutual information, nats",
            f"{ranking['selected'].sum()} of {len(ranking)} {kind} variables were selected (blue).",
            muted=list(shown.index[~shown["selected"]]),
        )
    return charts


def beeswarms(experiment: Experiment) -> dict[str, Chart]:
    """Gradient SHAP for each network."""
    names, charts = experiment.examples.inputs.columns, {}
    span = "last day or less" if experiment.task == "energy" else "length"
    for model in experiment.rivals:
        fitted = experiment.models[model]
        charts[f"shap-{model.lower()}"] = beeswarm(
            pd.DataFrame(fitted.shap().by_feature, columns=names),
            pd.DataFrame(fitted.runs[0]["values"], columns=names),
            experiment.examples.target.unit,
            model,
            f"{model}: a dot per test window, coloured by the input's mean over its {span}.",
        )
    return charts


def groups(experiment: Experiment) -> dict[str, Chart]:
    """The consensus, with inputs that move together as one bar."""
    order = list(consensus(experiment).index)
    members = [sorted(group, key=order.index) for group in input_groups(experiment)]
    joint = [group for group in members if len(group) > 1]
    names = {" + ".join(group): f"{label(group[0])} +{len(group) - 1}" for group in joint}
    legend = "; ".join(" + ".join(map(label, group)) for group in joint) or "none"
    caption = f"Gradient SHAP over all networks and seeds. Added up, since |ρ| ≥ 0.8 by day: {legend}."
    return {"groups": ranking_bars(100 * consensus(experiment, members).rename(names), "Share, %", caption)}


def timing(experiment: Experiment) -> dict[str, Chart]:
    """The best network's feature-by-time map, and Grad-CAM for the convolutional ones."""
    examples, models = experiment.examples, experiment.models
    # A recurrent network's map shows little but the ends of its window, whatever the true lag.
    chosen = min(models, key=lambda model: ("LSTM" in model, models[model].validation_rmse))
    heat = pd.DataFrame(experiment.models[chosen].integrated().heat, columns=examples.inputs.columns)
    caption = f"{chosen}: the mean size of Integrated Gradients, by input and time."
    charts = {"heat-map": heat_map(heat, examples.step_hours, examples.target.unit, caption)}
    for model, fitted in experiment.models.items():
        if curves := fitted.runs[0].get("grad_cam"):
            profiles = dict(zip(("Grad-CAM", "Grad-CAM, elementwise"), curves, strict=True))
            profiles[INTEGRATED] = fitted.integrated().by_step
            caption = f"{model}: which part of the window counts."
            charts[f"grad-cam-{model.lower()}"] = time_profiles(profiles, examples.step_hours, caption)
    return charts


def attention(experiment: Experiment) -> dict[str, Chart]:
    """TCN-CBAM's channel ranking and temporal curve, and each seed's curve over the crop's phases."""
    steps = experiment.models[EXPLAINER].runs[0]["attention"][1]
    long = {
        f"attention-weeks-{seed}": attention_curve(
            run["attention"][1], WEEK / HOUR, f"Over {LONG_WEEKS} weeks, seed {seed}."
        )
        for seed, run in enumerate(experiment.attended)
    }
    return {
        "attention-channels": ranking_bars(
            experiment.importance(EXPLAINER, ATTENTION),
            "Channel attention",
            "Means over the test windows. Every weight starts at 0.5.",
        ),
        "attention-time": attention_curve(
            steps, experiment.examples.step_hours, "Spans of high attention, if any, are shaded."
        ),
    } | long


def _scatters(experiment: Experiment) -> Chart:
    measured, unit = experiment.examples.test["measured"], experiment.examples.target.unit
    with drawing(height=4.2) as figure:
        panels = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
        for axes, model in zip(panels, [*experiment.rivals, experiment.best_baseline], strict=False):
            axes.axline((measured.mean(), measured.mean()), slope=1, color=INK, linewidth=0.6)
            axes.plot(measured, experiment.predictions(model)[0], ".", markersize=4)
            axes.set_title(f"{model}, R² {experiment.scores(model)['r2'][0]:.2f}", fontsize=9)
        figure.supxlabel(f"Measured, {unit}", fontsize=9)
        figure.supylabel(f"Predicted, {unit}", fontsize=9)
        return chart(figure, "The test examples, for the first seed. Exact predictions lie on the line.")


def _in_time(experiment: Experiment) -> Chart:
    examples = experiment.examples
    times = np.asarray(examples.test["time"].dt.tz_localize(None))
    with drawing(height=4.2) as figure:
        axes = figure.subplots()
        axes.plot(times, examples.test["measured"], color=INK, linewidth=2, label="Measured")
        for model in experiment.rivals:
            axes.plot(times, experiment.predictions(model)[0], linewidth=0.9, label=model)
        baseline = experiment.best_baseline
        axes.plot(times, examples.baselines[baseline], "--", color=COLOURS[6], linewidth=0.9, label=baseline)
        locator = AutoDateLocator(minticks=3, maxticks=7)
        axes.xaxis.set(major_locator=locator, major_formatter=ConciseDateFormatter(locator))
        axes.set_ylabel(f"{label(examples.target.name)}, {examples.target.unit}")
        figure.legend(loc="outside upper center", ncols=3)
        return chart(figure, "The same examples through time, with the best baseline.")
