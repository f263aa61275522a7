"""Forecasts and backtests drawn on axes, for reports and for notebooks."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib import dates
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hortcast.charts.style import COLOURS, INK, VARIABLE_COLOURS, Chart, chart, drawing, house_style
from hortcast.glossary import label, quantity_of, unit
from hortcast.messages import TERMINAL, Message, Reader
from hortcast.periods import DAY, DAY_HOURS, HOUR, STEP_NAMES, WEEK
from hortcast.quality.grids import aggregation
from hortcast.site import Site
from hortcast.targets import target_named

if TYPE_CHECKING:
    from hortcast.evaluation.backtest import Backtest
    from hortcast.forecast import Forecast


def forecast_figure(forecast: Forecast, site: Site | None) -> Figure:
    """``Forecast.plot``."""
    with _panels(len(forecast.variables)) as figure:
        for axes, name in zip(figure.axes, forecast.variables, strict=True):
            _fan(axes, forecast, name, site)
    return figure


def backtest_figure(backtest: Backtest) -> Figure:
    """``Backtest.plot``."""
    variables = backtest.summary()["variable"].unique()
    with _panels(len(variables)) as figure:
        for axes, name in zip(figure.axes, variables, strict=True):
            _by_lead(axes, backtest, name, TERMINAL)
    return figure


def lead_chart(backtest: Backtest, name: str, reader: Reader) -> Chart:
    """One variable's errors by lead, from a backtest that is in the reader's units."""
    with drawing(height=3) as figure:
        _by_lead(figure.subplots(), backtest, name, reader)
        figure.legend(loc="outside lower center", ncols=2)
        return chart(figure, reader("chart.error_by_lead", variable=name))


def date_axis(axes: Axes, zone: Any = None) -> None:
    """A few short dates along the bottom."""
    axes.xaxis.set_major_locator(dates.AutoDateLocator(zone, minticks=2, maxticks=6))
    axes.xaxis.set_major_formatter(dates.DateFormatter("%d %b", zone))


@contextmanager
def _panels(count: int) -> Iterator[Figure]:
    from matplotlib import pyplot  # only its figures show in a notebook or a window; reports never need it

    with house_style():
        figure = pyplot.subplots(count, figsize=(7, 0.8 + 2.2 * count), layout="constrained")[0]
        yield figure
        figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)


def _fan(axes: Axes, forecast: Forecast, name: str, site: Site | None) -> None:
    bands = np.quantile(forecast.paths(name), (0.05, 0.25, 0.5, 0.75, 0.95), axis=0)
    times, colour = forecast.times.tz_convert(forecast.timezone), VARIABLE_COLOURS.get(name, COLOURS[0])
    if len(times) == 1:  # a line needs two ends
        times, bands = times.append(times + forecast.step), bands.repeat(2, axis=1)
    low, lower, median, upper, high = bands
    is_hourly = forecast.step < DAY
    is_amount = aggregation(quantity_of(forecast.target, name)) == "sum"
    target = target_named(forecast.target, forecast.step)
    truth = target.truth(site) if site and forecast.step == target.step else pd.DataFrame()
    truth = site.sensors if site and name in site.sensors else truth
    if name in truth:
        shown = truth[name].loc[times[0] - (DAY_HOURS * forecast.step if is_hourly else 4 * WEEK) : times[-1]]
        axes.plot(
            shown, "-" if is_hourly else ".-", color=INK, linewidth=1.2, label=TERMINAL("chart.measured")
        )
    axes.plot(times, median, color=colour, linewidth=1.8, label=TERMINAL("chart.forecast"))
    axes.fill_between(times, lower, upper, color=colour, alpha=0.3, linewidth=0, label="50 %")
    axes.fill_between(times, low, high, color=colour, alpha=0.16, linewidth=0, label="90 %")
    if is_hourly:
        hours = range(0, DAY_HOURS, 12 if forecast.step >= HOUR else 2)
        axes.xaxis.set_major_locator(dates.HourLocator(hours, tz=times.tz))
        axes.xaxis.set_major_formatter(dates.DateFormatter("%H:%M\n%a", tz=times.tz))
        axes.margins(x=0)
    else:
        date_axis(axes, times.tz)
        axes.set_ylim(bottom=0 if is_amount else None)
    step = STEP_NAMES[forecast.step] if is_amount and not is_hourly else None
    axes.set_title(TERMINAL("chart.title", variable=name, unit=forecast.unit(name), step=step))


def _by_lead(axes: Axes, backtest: Backtest, name: str, reader: Reader) -> None:
    target, table = backtest.target, backtest.scores
    for (model, replay), colour in zip(backtest.replays.items(), cycle(COLOURS)):
        is_naive = model in (*target.baselines, *target.baselines.values())
        crps = table[(table["model"] == model) & (table["variable"] == name)].set_index("lead")["crps"]
        # Our own titles are messages, and say it themselves.
        is_unsaid = replay.measured_weather and not isinstance(model, Message)
        axes.plot(
            crps.sort_index(),
            ".-" if len(crps) == 1 else "-",
            color=colour,
            linewidth=1 if is_naive else 2,
            label=reader("chart.given_weather", model=model) if is_unsaid else reader.words(model),
        )
    axes.locator_params("x", integer=True)
    measure = unit(quantity_of(target.name, name))
    ahead = reader("chart.steps_ahead", step=STEP_NAMES[target.step])
    axes.set(title=label(name), xlabel=ahead, ylabel=reader.heading("CRPS", measure), ylim=(0, None))
