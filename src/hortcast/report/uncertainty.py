"""Figures of predicted σ and ρ."""

import numpy as np
import pandas as pd

from hortcast.charts.figures import date_axis
from hortcast.charts.style import COLOURS, INK, VARIABLE_COLOURS, Chart, chart, drawing
from hortcast.evaluation.uncertainty import Uncertainty
from hortcast.glossary import label, unit


def uncertainty_charts(uncertainty: Uncertainty, timezone: str) -> dict[str, Chart]:
    """Every view, by a name that can be a file's. Correlations need two variables."""
    charts = {
        "sigma-over-time": _sigma_over_time(uncertainty, timezone),
        "sigma-against-commonness": _sigma_against_commonness(uncertainty),
        "sigma-normalised": _normalised_sigma(uncertainty),
    }
    if uncertainty.rho:
        charts["correlation-over-time"] = _rho_over_time(uncertainty, timezone)
        charts["correlation-distribution"] = _rho_distribution(uncertainty)
    return charts


def _local(series: pd.Series, timezone: str) -> pd.Series:
    return series.tz_convert(timezone).tz_localize(None)


def _pair(pair: tuple[str, str]) -> str:
    return " and ".join(map(label, pair))


def _sigma_over_time(uncertainty: Uncertainty, timezone: str) -> Chart:
    sigma = uncertainty.sigma
    with drawing(height=3.8) as figure:
        for axes, name in zip(
            figure.subplots(sigma.shape[1], sharex=True, squeeze=False)[:, 0], sigma, strict=True
        ):
            axes.plot(
                _local(sigma[name], timezone),
                ".-",
                color=VARIABLE_COLOURS[name],
                linewidth=0.5,
                markersize=2.5,
            )
            axes.set(title=label(name), ylabel=f"σ ({unit(name)})", ylim=(0, None))
            date_axis(axes)
        return chart(figure, "The predicted standard deviation σ over time.")


def _sigma_against_commonness(uncertainty: Uncertainty) -> Chart:
    sigma = uncertainty.sigma
    with drawing(height=3.8) as figure:
        for axes, name in zip(
            figure.subplots(sigma.shape[1], sharex=True, squeeze=False)[:, 0], sigma, strict=True
        ):
            common, test = uncertainty.commonness(name), uncertainty.rarity_test(name)
            axes.plot(common, sigma[name], ".", color=VARIABLE_COLOURS[name], alpha=0.5, markersize=3)
            title = label(name)
            if not np.isnan(test.p_value):
                ends = np.array([common.min(), common.max()])
                axes.plot(
                    ends, sigma[name].mean() + test.estimate * (ends - common.mean()), color=INK, linewidth=1
                )
                title += f": slope {test.estimate:.2g}, " + (
                    "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"
                )
            axes.set(title=title, ylabel=f"σ ({unit(name)})", ylim=(0, None))
        axes.set_xlabel("Training hours with such a value (%)")
        return chart(
            figure,
            "σ against how common the predicted value was in training, with the Wald test of the slope.",
        )


def _normalised_sigma(uncertainty: Uncertainty) -> Chart:
    normalised = uncertainty.normalised_sigma
    with drawing(height=3.8) as figure:
        axes = figure.subplots()
        axes.boxplot(
            normalised, tick_labels=list(map(label, normalised)), whis=(5, 95), flierprops={"markersize": 2}
        )
        axes.set(ylabel="σ over its median", ylim=(0, None))
        return chart(figure, "How much each σ varies. Whiskers span the 5th to the 95th percentile.")


def _rho_over_time(uncertainty: Uncertainty, timezone: str) -> Chart:
    rho = uncertainty.rho
    with drawing(height=3.8) as figure:
        for axes, pair, colour in zip(
            figure.subplots(len(rho), sharex=True, squeeze=False)[:, 0], rho, COLOURS[3:], strict=False
        ):
            axes.plot(_local(rho[pair], timezone), ".-", color=colour, linewidth=0.5, markersize=2.5)
            axes.set(title=_pair(pair), ylabel="ρ", ylim=(-1, 1))
            date_axis(axes)
        return chart(figure, "The predicted correlation ρ between the variables' errors over time.")


def _rho_distribution(uncertainty: Uncertainty) -> Chart:
    rho = uncertainty.rho
    with drawing(height=3.8) as figure:
        for axes, pair, colour in zip(
            figure.subplots(len(rho), sharex=True, squeeze=False)[:, 0], rho, COLOURS[3:], strict=False
        ):
            axes.hist(rho[pair], np.linspace(-1, 1, 41), color=colour)
            axes.axvline(rho[pair].mean(), color=INK, linewidth=1)
            axes.axvline(uncertainty.global_correlation(*pair), color=INK, linewidth=1, linestyle="--")
            axes.set(title=_pair(pair), ylabel="Forecasts")
        axes.set_xlabel("ρ")
        return chart(
            figure,
            "The distribution of ρ with its mean (solid), and the global correlation of the measurements (dashed).",
        )
