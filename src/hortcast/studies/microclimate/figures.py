"""The study's figures of accuracy, training and importance."""

import numpy as np
import pandas as pd

from hortcast.charts.style import COLOURS, INK, VARIABLE_COLOURS, Chart, chart, drawing, stacked
from hortcast.evaluation import scores
from hortcast.forecasters.climate.baselines import BASELINES
from hortcast.glossary import label, unit
from hortcast.report.uncertainty import uncertainty_charts
from hortcast.studies.microclimate.default import DEFAULT
from hortcast.studies.microclimate.protocols import LEAD
from hortcast.studies.microclimate.study import Study
from hortcast.studies.microclimate.trials import CYCLIC_WIND, NETWORKS

TITLES = {
    "cnn": "CNN, probabilistic",
    "lstm": "LSTM, probabilistic",
    "cnn_deterministic": "CNN, deterministic",
    "lstm_deterministic": "LSTM, deterministic",
    CYCLIC_WIND: "CNN, probabilistic, wind as sine and cosine",
    DEFAULT: "hortcast's default",
} | BASELINES
_MOST_INPUTS = 45


def figures(study: Study, table: pd.DataFrame, protocol: str) -> dict[str, Chart]:
    """Every figure of one protocol, by a name that can be a file's."""
    table = table[table["protocol"] == protocol]
    charts = {
        "rmse-by-window": _by_window(table[table["metric"] == "rmse"]),
        "predicted-against-measured": _scatter(study, protocol),
        "training-loss": _losses(study, protocol),
        "importance": _importance(table[table["metric"] == "importance"], "one input"),
        "importance-grouped": _importance(table[table["metric"] == "group_importance"], "a group of inputs"),
    } | uncertainty_charts(study.uncertainty(protocol), study.site.timezone)
    return {
        name: Chart(figure.svg, f"Protocol “{protocol}”. {figure.caption}") for name, figure in charts.items()
    }


def _over_seeds(rows: pd.DataFrame, by: str) -> pd.DataFrame:
    return rows.groupby(by)["value"].agg(["mean", "std"]).fillna(0)


def _by_window(rmse: pd.DataFrame) -> Chart:
    style: dict = {"markersize": 3, "linewidth": 1, "capsize": 2}
    with drawing(height=5.2) as figure:
        for axes, (target, rows) in stacked(figure, rmse.groupby("target", sort=False)):
            for model, marker in zip(NETWORKS, "osD^", strict=True):
                own = _over_seeds(rows[rows["model"] == model], "window")
                windows = own.index.astype(str)
                axes.errorbar(windows, own["mean"], own["std"], marker=marker, label=TITLES[model], **style)
            naive = rows[rows["model"].isin(BASELINES)].groupby("model")["value"].mean().min()
            axes.axhline(naive, color=INK, linestyle="--", linewidth=1, label="Best baseline")
            axes.set(title=label(target), ylabel=f"RMSE ({unit(target)})")
        axes.set_xlabel("Window (hours)")
        figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=2)
        return chart(figure, "Test RMSE by window: the mean and standard deviation over seeds.")


def _scatter(study: Study, protocol: str) -> Chart:
    result = study.featured(protocol)[0]
    measured = study.datasets[protocol].measured.iloc[result["rows"] + LEAD]
    with drawing(height=5.2) as figure:
        for axes, (index, name) in stacked(figure, enumerate(measured), sharex=False):
            truth, centre = measured[name].to_numpy(), result["centre"][:, index]
            band, colour = 1.645 * np.sqrt(result["covariance"][:, index, index]), VARIABLE_COLOURS[name]
            axes.vlines(truth, centre - band, centre + band, color=colour, alpha=0.15, linewidth=0.6)
            axes.plot(truth, centre, ".", color=colour, markersize=2.5)
            axes.axline((truth.mean(), truth.mean()), slope=1, color=INK, linewidth=0.8)
            axes.set(
                title=f"{label(name)}: R² {scores.r2(truth, centre):.2f}",
                xlabel=f"Measured ({unit(name)})",
                ylabel="Predicted",
            )
        return chart(
            figure, "The probabilistic CNN's test predictions with their 90 % intervals, for the first seed."
        )


def _losses(study: Study, protocol: str) -> Chart:
    training, validation = study.featured(protocol)[0]["losses"]
    with drawing() as figure:
        axes = figure.subplots()
        for name, loss in (("Training", training), ("Validation", validation)):
            axes.plot(np.arange(1, len(loss) + 1), loss, ".-", markersize=2, label=name)
        axes.set(xlabel="Epoch", ylabel="NLL (scaled units)")
        axes.legend()
        return chart(
            figure, "The probabilistic CNN's loss, for the first seed. The best epoch on validation is kept."
        )


def _importance(rows: pd.DataFrame, what: str) -> Chart:
    rise = 100 * _over_seeds(rows, "input").sort_values("mean").tail(_MOST_INPUTS)
    with drawing(height=0.9 + 0.16 * len(rise)) as figure:
        axes = figure.subplots()
        axes.barh(
            range(len(rise)), rise["mean"], xerr=rise["std"], color=COLOURS[0], error_kw={"linewidth": 0.7}
        )
        axes.set_yticks(range(len(rise)), [label(name)[:30] for name in rise.index])
        axes.set(xlabel="Rise in RMSE (%)")
        axes.margins(y=0.01)
        return chart(
            figure, f"Permutation importance for the probabilistic CNN: {what} swapped between test examples."
        )
