"""Figures of predicted σ and ρ."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hortcast.charts.figures import date_axis
from hortcast.charts.style import COLOURS, INK, VARIABLE_COLOURS, Chart, chart, drawing, stacked
from hortcast.evaluation.uncertainty import Uncertainty
from hortcast.glossary import label, unit
from hortcast.messages import IN_REPORT, Reader


def uncertainty_charts(
    uncertainty: Uncertainty, timezone: str, reader: Reader = IN_REPORT
) -> dict[str, Chart]:
    """Every view, by a name that can be a file's. Correlations need two variables."""
    charts = {
        "sigma-over-time": _sigma_over_time(uncertainty, timezone, reader),
        "sigma-against-commonness": _sigma_against_commonness(uncertainty, reader),
        "sigma-normalised": _normalised_sigma(uncertainty, reader),
    }
    if uncertainty.rho:
        charts["correlation-over-time"] = _rho_over_time(uncertainty, timezone, reader)
        charts["correlation-distribution"] = _rho_distribution(uncertainty, reader)
    return charts


def _over_time(axes: Axes, series: pd.Series, timezone: str, colour: str) -> None:
    local = series.tz_convert(timezone).tz_localize(None)
    axes.plot(local, ".-", color=colour, linewidth=0.5, markersize=2.5)
    date_axis(axes)


def _sigma_over_time(uncertainty: Uncertainty, timezone: str, reader: Reader) -> Chart:
    sigma = uncertainty.sigma
    with drawing(height=3.8) as figure:
        for axes, name in stacked(figure, sigma):
            _over_time(axes, sigma[name], timezone, VARIABLE_COLOURS[name])
            axes.set(title=label(name), ylabel=reader.heading("σ", unit(name)), ylim=(0, None))
        return chart(figure, reader("chart.sigma_over_time"))


def _sigma_against_commonness(uncertainty: Uncertainty, reader: Reader) -> Chart:
    sigma = uncertainty.sigma
    with drawing(height=3.8) as figure:
        for axes, name in stacked(figure, sigma):
            common, test = uncertainty.commonness(name), uncertainty.rarity_test(name)
            axes.plot(common, sigma[name], ".", color=VARIABLE_COLOURS[name], alpha=0.5, markersize=3)
            title = label(name)
            if not np.isnan(test.p_value):
                ends = np.array([common.min(), common.max()])
                axes.plot(
                    ends, sigma[name].mean() + test.estimate * (ends - common.mean()), color=INK, linewidth=1
                )
                title = reader("chart.slope", variable=name, slope=test.estimate, p=test.p_value)
            axes.set(title=title, ylabel=reader.heading("σ", unit(name)), ylim=(0, None))
        axes.set_xlabel(reader("chart.commonness"))
        return chart(figure, reader("chart.sigma_against_commonness"))


def _normalised_sigma(uncertainty: Uncertainty, reader: Reader) -> Chart:
    normalised = uncertainty.normalised_sigma
    with drawing(height=3.8) as figure:
        axes = figure.subplots()
        axes.boxplot(
            normalised, tick_labels=list(map(label, normalised)), whis=(5, 95), flierprops={"markersize": 2}
        )
        axes.set(ylabel=reader("chart.relative_sigma"), ylim=(0, None))
        return chart(figure, reader("chart.sigma_varies"))


def _rho_over_time(uncertainty: Uncertainty, timezone: str, reader: Reader) -> Chart:
    rho = uncertainty.rho
    with drawing(height=3.8) as figure:
        for (axes, pair), colour in zip(stacked(figure, rho), COLOURS[3:], strict=False):
            _over_time(axes, rho[pair], timezone, colour)
            axes.set(title=reader("chart.pair", first=pair[0], second=pair[1]), ylabel="ρ", ylim=(-1, 1))
        return chart(figure, reader("chart.rho_over_time"))


def _rho_distribution(uncertainty: Uncertainty, reader: Reader) -> Chart:
    rho = uncertainty.rho
    with drawing(height=3.8) as figure:
        for (axes, pair), colour in zip(stacked(figure, rho), COLOURS[3:], strict=False):
            axes.hist(rho[pair], np.linspace(-1, 1, 41).tolist(), color=colour)
            axes.axvline(rho[pair].mean(), color=INK, linewidth=1)
            axes.axvline(uncertainty.global_correlation(*pair), color=INK, linewidth=1, linestyle="--")
            axes.set(
                title=reader("chart.pair", first=pair[0], second=pair[1]), ylabel=reader("chart.forecasts")
            )
        axes.set_xlabel("ρ")
        return chart(figure, reader("chart.rho_distribution"))
