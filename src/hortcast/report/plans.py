"""Plans as charts."""

from collections.abc import Mapping

import pandas as pd

from hortcast.charts.plot import STYLES, Line, Plot
from hortcast.errors import NotEnoughData
from hortcast.forecast import Forecast
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import label, unit
from hortcast.outlook import Outlook
from hortcast.periods import HOUR
from hortcast.report.tonight import hours_drawn
from hortcast.report.units import METRIC, Units
from hortcast.site import Site

_COLOURS = {"setpoint_heating": 1, "setpoint_vent": 0, "setpoint_co2": 2, "lamps": 4, "screen_energy": 5}
_TOGETHER = {
    "Heating and ventilation setpoints": ("setpoint_heating", "setpoint_vent"),
    "Lamps and screens": ("lamps", "screen_energy", "screen_blackout"),
}


def plan_plots(plan: pd.DataFrame, caption: str, units: Units) -> list[Plot]:
    """The main settings of a plan on the local clock, as strips to stand under a forecast."""
    plots = []
    for title, names in _TOGETHER.items():
        shown = [name for name in names if name in plan and plan[name].count()]
        lines = [
            _line(plan, name, label(name), _COLOURS.get(name), index, units)
            for index, name in enumerate(shown)
        ]
        plots += [
            Plot(title, units.name(unit(names[0])), pd.DatetimeIndex(plan.index), lines, caption, is_low=True)
        ] * bool(lines)
    return plots


def change_plots(plans: Mapping[str, pd.DataFrame], units: Units) -> list[Plot]:
    """Each setting in which the first plan differs from the second, the usual one."""
    (title, plan), (other, usual) = plans.items()
    return [
        Plot(
            label(name),
            units.name(unit(name)),
            pd.DatetimeIndex(plan.index),
            [
                _line(plan, name, title, _COLOURS.get(name, 3), 0, units),
                _line(usual, name, other, None, 1, units),
            ],
            is_low=True,
        )
        for name in plan
        if not plan[name].equals(usual[name])
    ]


def _line(plan: pd.DataFrame, name: str, title: str, colour: int | None, style: int, units: Units) -> Line:
    return Line(
        title, units.of(plan[name].to_numpy(float), unit(name)), colour, STYLES[style], is_stepped=True
    )


def under_forecast(site: Site, forecast: Forecast, outlook: Outlook, units: Units = METRIC) -> list[Plot]:
    """The settings as they were logged, and then as planned or else as usual."""
    try:
        rollout = Rollout.of(site, outlook, len(forecast.times), [outlook.plan])
    except NotEnoughData:
        return []
    ahead, times = rollout.frame(1)[list(rollout.experience.logged)], hours_drawn(forecast)
    plan = ahead.reindex(times).fillna(site.hourly.loc[: rollout.times[0] - HOUR])
    whose = "your plan" if outlook.plan else "what you usually set"
    return plan_plots(
        plan.tz_convert(site.timezone),
        f"As logged, and from {rollout.experience.times[0]:%a %H:%M} {whose}.",
        units,
    )
