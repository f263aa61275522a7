"""Plans as charts."""

from collections.abc import Mapping

import pandas as pd

from hortcast.charts.plot import STYLES, Line, Plot
from hortcast.glossary import OFF_AT_ZERO, label, unit
from hortcast.messages import Reader

_COLOURS = {"setpoint_heating": 1, "setpoint_vent": 0, "setpoint_co2": 2, "lamps": 4, "screen_energy": 5}
_TOGETHER = {
    "chart.setpoints": ("setpoint_heating", "setpoint_vent"),
    "chart.lamps_and_screens": ("lamps", "screen_energy", "screen_blackout"),
}


def plan_plots(plan: pd.DataFrame, caption: str, reader: Reader) -> list[Plot]:
    """The main settings of a plan on the local clock, as strips to stand under a forecast."""
    plots, times = [], pd.DatetimeIndex(plan.index)
    for title, names in _TOGETHER.items():
        shown = [name for name in names if name in plan and plan[name].count()]
        lines = [
            _line(plan, name, label(name), _COLOURS.get(name), at, reader) for at, name in enumerate(shown)
        ]
        if lines:
            plots.append(Plot(reader(title), reader.unit(unit(names[0])), times, lines, caption, is_low=True))
    return plots


def change_plots(plans: Mapping[str, pd.DataFrame], reader: Reader) -> list[Plot]:
    """Each setting in which the first plan differs from the second, the usual one."""
    (title, plan), (other, usual) = plans.items()
    plots, times = [], pd.DatetimeIndex(plan.index)
    for name in plan:
        if not plan[name].equals(usual[name]):
            own = _line(plan, name, title, _COLOURS.get(name, 3), 0, reader)
            lines = [own, _line(usual, name, other, None, 1, reader)]
            caption = reader("chart.pipe_off") if name in OFF_AT_ZERO else ""
            plots.append(Plot(label(name), reader.unit(unit(name)), times, lines, caption, is_low=True))
    return plots


def _line(plan: pd.DataFrame, name: str, title: str, colour: int | None, style: int, reader: Reader) -> Line:
    """It has a gap where a pipe is off."""
    values = plan[name].mask(reader.is_off(plan[name], name)).to_numpy(float)
    return Line(title, reader.convert(values, unit(name)), colour, STYLES[style], is_stepped=True)
