"""Figures of attributions and attention over windows of telemetry."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hortcast.charts.style import COLOURS, INK, Chart, chart, drawing
from hortcast.explanation.attention import high_spans
from hortcast.glossary import label
from hortcast.periods import DAY_HOURS

_ROWS = 10  # inputs in a heat map
_LONGEST_LABEL = 30


def beeswarm(attributions: pd.DataFrame, values: pd.DataFrame, unit: str, title: str, caption: str) -> Chart:
    """A dot per example for every input (column), coloured by the rank of its value."""
    names = attributions.abs().mean().sort_values().index
    cells = attributions[names].to_numpy()
    heights = np.column_stack([row + _swarm(column, np.ptp(cells)) for row, column in enumerate(cells.T)])
    colours = (values[names].rank() - 0.5) / len(values)
    with drawing(height=1.1 + 0.23 * max(len(names), 4)) as figure:
        axes = figure.subplots()
        axes.axvline(0, color=INK, linewidth=0.6)
        dots = axes.scatter(
            cells, heights, 14, colours.to_numpy(), cmap="coolwarm", vmin=0, vmax=1, linewidths=0
        )
        _name_rows(axes, names)
        axes.locator_params(axis="x", nbins=4)
        axes.set(xlabel=f"Gradient SHAP, {unit}", title=title)
        bar = figure.colorbar(dots, aspect=35)
        bar.set_ticks([0, 1], labels=["low", "high"])
        return chart(figure, caption)


def ranking_bars(importance: pd.Series, axis: str, caption: str, muted: Sequence[str] = ()) -> Chart:
    """A bar for each input, largest first. Those in ``muted`` are grey."""
    ordered = importance.sort_values()
    with drawing(height=0.7 + 0.19 * max(len(ordered), 4)) as figure:
        axes = figure.subplots()
        colours = ["#c3c9c5" if name in muted else COLOURS[0] for name in ordered.index]
        axes.barh(range(len(ordered)), ordered, color=colours)
        _name_rows(axes, ordered.index)
        axes.locator_params(axis="x", nbins=4)
        axes.set(xlabel=axis, ymargin=0.01)
        return chart(figure, caption)


def heat_map(heat: pd.DataFrame, step_hours: float, unit: str, caption: str) -> Chart:
    """The most important inputs (columns) against the steps of the window (rows)."""
    names = heat.sum().nlargest(_ROWS).index[::-1]
    edges, axis = _time_edges(len(heat), step_hours)
    with drawing(height=1.3 + 0.2 * max(len(names), 4)) as figure:
        axes = figure.subplots()
        extent = (edges[0], 0, -0.5, len(names) - 0.5)
        image = axes.imshow(
            heat[names].T,
            "Blues",
            aspect="auto",
            interpolation="nearest",
            vmin=0,
            origin="lower",
            extent=extent,
        )
        _name_rows(axes, names)
        axes.set_xlabel(axis)
        axes.grid(False)
        figure.colorbar(image, aspect=35, label=f"{unit} a step")
        return chart(figure, caption)


def attention_curve(weights: np.ndarray, step_hours: float, caption: str) -> Chart:
    """Temporal attention on its whole range, so that a flat curve looks flat, with its high spans shaded."""
    edges, axis = _time_edges(len(weights), step_hours)
    with drawing() as figure:
        axes = figure.subplots()
        for first, end in high_spans(weights):
            axes.axvspan(edges[first], edges[end], color=COLOURS[4], alpha=0.3, linewidth=0)
        axes.stairs(weights, edges, baseline=None, color=COLOURS[0], linewidth=1.5)
        axes.set(xlabel=axis, ylabel="Temporal attention", xlim=(edges[0], 0), ylim=(0, 1))
        return chart(figure, caption)


def time_profiles(profiles: Mapping[str, np.ndarray], step_hours: float, caption: str) -> Chart:
    """Each step's importance by several methods, as a multiple of the method's mean."""
    with drawing(height=3) as figure:
        axes = figure.subplots()
        for name, profile in profiles.items():
            edges, axis = _time_edges(len(profile), step_hours)
            axes.stairs(profile / (profile.mean() or 1), edges, baseline=None, label=name, linewidth=1.2)
        axes.set(xlabel=axis, ylabel="Importance (mean = 1)", xlim=(edges[0], 0), ylim=(0, None))
        figure.legend(loc="outside upper center", ncols=2)
        return chart(figure, caption)


def _time_edges(steps: int, step_hours: float) -> tuple[np.ndarray, str]:
    hours = step_hours * np.arange(steps, -1, -1)
    if hours[0] > 4 * DAY_HOURS:
        return hours / DAY_HOURS, "Days before the forecast"
    return hours, "Hours before the forecast"


def _swarm(values: np.ndarray, width: float) -> np.ndarray:
    """Heights that stack dots of like value alternately above and below their row."""
    place = pd.Series(values).groupby(np.round(40 * values / (width or 1))).cumcount().to_numpy()
    layers = (place + 1) // 2 * (-1.0) ** place
    return layers * min(0.13, 0.4 / max(np.abs(layers).max(), 1))


def _name_rows(axes: Axes, names: pd.Index) -> None:
    labels = [label(name) for name in names]
    short = [text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…" for text in labels]
    axes.set_yticks(range(len(names)), short, fontsize=8)
    axes.grid(False, axis="y")
