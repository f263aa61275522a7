"""A chart over time as data. A browser with script draws it with values on hover; a file holds it as SVG."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from hortcast.charts.style import COLOURS, INK, Chart, chart, drawing
from hortcast.messages import Reader
from hortcast.periods import DAY
from hortcast.storage.files import jsonable

Style = Literal["solid", "dashed", "dotted"]
STYLES: tuple[Style, ...] = ("solid", "dashed", "dotted")  # so that no line is told by its colour alone
_MOST_TICKS, _LONGEST_LABEL = 6, 24
_FEW_STEPS = 10  # which each get a dot, since a lone one makes no line
_SHOWN = " "  # before a label, since matplotlib leaves out one that starts with an underscore
_WARNING = COLOURS[4]


@dataclass(frozen=True, eq=False)
class Line:
    """``colour`` is an index of ``COLOURS``, or None for ink. ``band`` has the low and the high values."""

    label: str
    values: np.ndarray
    colour: int | None = None
    style: Style = "solid"
    band: np.ndarray | None = None
    is_stepped: bool = False


@dataclass(frozen=True, eq=False)
class Plot:
    """Lines over evenly spaced local ``times``.

    Attributes:
        limits: Levels to draw across it, by their labels.
        at_risk: For each time, whether to mark it.
        is_low: Whether it is a strip, as for a plan under a forecast.
    """

    title: str
    unit: str
    times: pd.DatetimeIndex
    lines: Sequence[Line]
    caption: str = ""
    limits: Sequence[tuple[str, float]] = ()
    at_risk: np.ndarray | None = None
    is_low: bool = False

    def data(self) -> dict[str, Any]:
        """The same in the types that JSON has."""
        lines = [
            vars(line) | {"values": _rounded(line.values), "band": _rounded(line.band)} for line in self.lines
        ]
        form = "%a %H:%M" if self._is_hourly else "%a %d %b"
        own = {"labels": list(self.times.strftime(form)), "ticks": self._ticks(), "lines": lines}
        return jsonable(own | {name: getattr(self, name) for name in ("unit", "limits", "at_risk", "is_low")})

    def drawn(self, reader: Reader) -> Chart:
        """As SVG."""
        with drawing(height=2.1 if self.is_low else 2.8) as figure:
            axes, steps = figure.subplots(), np.arange(len(self.times))
            for line in self.lines:
                colour = INK if line.colour is None else COLOURS[line.colour]
                drawstyle = "steps-post" if line.is_stepped else "default"
                axes.plot(
                    steps,
                    line.values,
                    marker="." if len(steps) < _FEW_STEPS else "",
                    color=colour,
                    linestyle=line.style,
                    drawstyle=drawstyle,
                    label=_SHOWN + line.label,
                )
                if line.band is not None:
                    axes.fill_between(steps, *line.band, color=colour, alpha=0.2, linewidth=0)
            for label, level in self.limits:
                axes.axhline(level, color=_WARNING, linestyle="-.", linewidth=1.2, label=label)
            if self.at_risk is not None and self.at_risk.any():
                marked, edges = np.repeat(self.at_risk, 2).tolist(), np.c_[steps - 0.5, steps + 0.5].ravel()
                strip = axes.fill_between(edges, 0, 1, marked, transform=axes.get_xaxis_transform())
                strip.set(color=_WARNING, alpha=0.2, linewidth=0, label=reader("report.hours_at_risk"))
            axes.set_xticks(*zip(*self._ticks(), strict=True))
            axes.margins(x=0)
            handles, labels = axes.get_legend_handles_labels()
            labels = [text.removeprefix(_SHOWN)[:_LONGEST_LABEL] for text in labels]
            figure.legend(handles, labels, loc="outside lower center", ncols=min(3, len(labels)))
            return chart(figure, self.caption)

    @property
    def _is_hourly(self) -> bool:
        return len(self.times) > 1 and self.times[1] - self.times[0] < DAY / 2

    def _ticks(self) -> list[tuple[int, str]]:
        steps = np.flatnonzero(self.times.hour % 6 == 0) if self._is_hourly else np.arange(len(self.times))
        steps = steps[:: -(-len(steps) // _MOST_TICKS)] if len(steps) else np.zeros(1, int)
        form = "%H:%M\n%a" if self._is_hourly else "%d\n%b"
        return [(int(step), self.times[step].strftime(form)) for step in steps]


def _rounded(values: np.ndarray | None) -> np.ndarray | None:
    return None if values is None else values.astype(float).round(4)
