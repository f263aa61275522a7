"""The hourly climate as a grower reads it, in local time: charts with the limits, and the plan under them."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hortcast.charts.plot import Plot
from hortcast.charts.style import COLOURS, VARIABLE_COLOURS
from hortcast.crop import air
from hortcast.crop.risk import WORTH_NAMING, likely_hours, with_moist_air
from hortcast.forecast import Forecast
from hortcast.glossary import CLIMATE, label, unit
from hortcast.messages import Message, Reader
from hortcast.report.figures import after_measured, amount_of, amounts_of
from hortcast.report.page import Block, Bullets, Grid, Section, Table, folded
from hortcast.report.plans import plan_plots
from hortcast.report.track_record import track_record_blocks
from hortcast.steering.effects import LEVELS

if TYPE_CHECKING:
    from hortcast.pipeline.bulletin import Issued

_MARKED_ON = {
    "dew_point_margin": "relative_humidity",
    "dew_point": "relative_humidity",
    "humidity_deficit": "vpd",
}
_HOURS_BEFORE = 12
_NEAR = 0.3  # of a chart's range, within which a limit is drawn though it is not likely to be broken


def climate_section(climate: Issued, is_current: bool, reader: Reader) -> Section:
    """The coming hours, what they rest on, and how wrong such forecasts have been."""
    forecast, zone = climate.forecast, climate.site.timezone
    start, hours = forecast.times[0].tz_convert(zone), len(forecast.times)
    times = pd.date_range(end=forecast.times[-1], periods=_HOURS_BEFORE + hours, freq="h")
    before = climate.site.hourly.reindex(times[:_HOURS_BEFORE])
    settings = pd.concat([before.reindex(columns=climate.settings.columns), climate.settings])
    caption = reader("report.settings_caption", start=start, is_planned=bool(forecast.plan))
    blocks: list[Block] = [
        Message("report.climate_basis", start=start, has_weather=bool(forecast.weather)),
        Bullets(climate.notes),
        Grid(_plots(climate, before.reindex(columns=CLIMATE), times.tz_convert(zone), reader)),
        Grid(plan_plots(settings.tz_convert(zone), caption, reader)),
        *track_record_blocks(climate),
        folded(Message("report.hour_by_hour"), _hourly_table(forecast, reader)),
    ]
    return Section(
        Message("report.next_hours" if is_current else "report.hours_after_data", hours=hours), blocks
    )


def _plots(climate: Issued, before: pd.DataFrame, times: pd.DatetimeIndex, reader: Reader) -> list[Plot]:
    """Each variable and the VPD after the last hours as measured, with the limits and the hours at risk."""
    whole, plots = with_moist_air(climate.forecast), []
    before = before.assign(vpd=air.vpd(before["temp_air"].to_numpy(), before["relative_humidity"].to_numpy()))
    for name in [name for name in (*CLIMATE, "vpd") if name in whole.variables]:
        bands = np.quantile(whole.paths(name), LEVELS, axis=0)
        at_risk = np.zeros(len(times), bool)
        limits = []
        low, high = bands.min() - _NEAR * np.ptp(bands), bands.max() + _NEAR * np.ptp(bands)
        for risk in climate.risks:
            limit, is_named = risk.limit, risk.probability >= WORTH_NAMING
            if is_named and _MARKED_ON.get(limit.variable, limit.variable) == name:
                at_risk[_HOURS_BEFORE:] |= likely_hours(limit, climate.forecast)
            is_near = low <= limit.threshold <= high and limit.rule == "spell"
            if limit.variable == name and (is_named or is_near):
                title = reader("chart.limit", risk=limit.label, level=amount_of(name, limit.threshold))
                limits.append((title, reader.convert(limit.threshold, unit(name))))
        colour = COLOURS.index(VARIABLE_COLOURS.get(name, COLOURS[3]))
        lines = after_measured(
            reader("chart.forecast"), before[name].to_numpy(), whole.paths(name), unit(name), colour, reader
        )
        caption = reader("chart.band", step="hour", has_risk=at_risk.any())
        plots.append(Plot(label(name), reader.unit(unit(name)), times, lines, caption, limits, at_risk))
    return plots


def _hourly_table(forecast: Forecast, reader: Reader) -> Table:
    table = {reader("report.hour"): list(forecast.times.tz_convert(forecast.timezone).strftime("%a %H:%M"))}
    for name in forecast.variables:
        hours = [amounts_of(name, levels) for levels in np.quantile(forecast.paths(name), LEVELS, axis=0).T]
        table[reader.heading(label(name), unit(name))] = [
            reader("report.with_range", low=low, middle=middle, high=high) for low, middle, high in hours
        ]
    return Table(pd.DataFrame(table), Message("report.median_and_band"))
