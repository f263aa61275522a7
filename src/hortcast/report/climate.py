"""The climate forecast as a grower reads it: plain words and fan charts, in local time."""

import numpy as np
import pandas as pd

from hortcast.charts.plot import Plot
from hortcast.crop.risk import assess
from hortcast.forecast import Forecast
from hortcast.glossary import label, unit
from hortcast.report.page import Block, Bullets, Grid, Note, Section, Table
from hortcast.report.tonight import DECIMALS, climate_plots
from hortcast.site import Site


def forecast_section(
    site: Site,
    forecast: Forecast,
    weather: str,
    track_record: list[Block],
    is_current: bool,
    plan: list[Plot],
) -> Section:
    """The coming hours, what weather they assume, and how wrong such forecasts have been."""
    start = forecast.times[0].tz_convert(site.timezone)
    return Section(
        f"The next {len(forecast.times)} hours"
        if is_current
        else f"The {len(forecast.times)} hours after the data ends",
        [
            f"From {start:%A} {start.day} {start:%B %Y, %H:%M}, where the data ends. {weather}",
            *map(Note, forecast.notes),
            Bullets([_in_words(forecast, name) for name in forecast.variables]),
            Grid(climate_plots(site, forecast, assess(site, forecast))),
            Grid(plan),
            *track_record,
            Section("Hour by hour", [_hourly_table(forecast)], folded=True),
        ],
    )


def amount(name: str, value: float, extra_decimals: int = 0) -> str:
    """A value with its unit, to a precision that means something."""
    return f"{value:.{DECIMALS[name] + extra_decimals}f}\u00a0{unit(name)}"


def _in_words(forecast: Forecast, name: str) -> str:
    """Each path has its own lowest and highest hour, and those lie beyond the median path's."""
    paths, times = forecast.paths(name), forecast.times.tz_convert(forecast.timezone)
    parts = []
    for word, steps in (("lowest", paths.argmin(axis=1)), ("highest", paths.argmax(axis=1))):
        low, middle, high = np.quantile(paths[np.arange(len(paths)), steps], [0.05, 0.5, 0.95])
        likely = f"{low:.{DECIMALS[name]}f} to {high:.{DECIMALS[name]}f}"
        when = times[np.bincount(steps).argmax()]
        parts.append(
            f"{word} about {amount(name, middle)} (likely {likely}), most likely around {when:%a %H:%M}"
        )
    return f"{label(name)}: {'; '.join(parts)}."


def _hourly_table(forecast: Forecast) -> Table:
    table = {"Hour": list(forecast.times.tz_convert(forecast.timezone).strftime("%a %H:%M"))}
    for name in forecast.variables:
        digits = DECIMALS[name]
        table[f"{label(name)} ({unit(name)})"] = [
            f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
            for low, median, high in np.quantile(forecast.paths(name), [0.05, 0.5, 0.95], axis=0).T
        ]
    return Table(pd.DataFrame(table), "The median, and the 90 % band.")
