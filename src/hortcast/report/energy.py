"""The report's section on heat or electricity."""

import numpy as np
import pandas as pd

from hortcast.evaluation.replay import Replay
from hortcast.forecast import Forecast
from hortcast.forecasters.daily import DAY, energy_of, name_days
from hortcast.forecasters.energy.bill import amounts
from hortcast.glossary import label
from hortcast.report.page import Block, Bullets, Chart, Note, Section, Table
from hortcast.report.replay import RANGE, date_axis, dates_of, in_words, rounded, track_record
from hortcast.report.style import COLOURS, INK, chart, drawing
from hortcast.site import Site

_AMOUNTS = {"whole_house": "The whole house", "gas": "As gas", "cost": "Cost"}
_DAYS_SHOWN = 28


def energy_section(site: Site, forecast: Forecast, past: Replay | None) -> Section:
    """The week's total and what it costs, the days, and the track record."""
    target, dates = forecast.variables[0], dates_of(forecast)
    week, use = forecast.paths(target).sum(axis=1), energy_of(site, target)[0]
    if not (use.any() or week.any()):
        return Section(label(target), [f"No use of {target} is on record, so none is forecast."])
    opening = f"From {name_days(list(dates))}, expect {in_words(week, 'kWh/m²')}."
    before = use.reindex(dates - len(dates) * DAY)
    if not before.hasnans:
        opening += f" The {len(dates)} days before took {rounded([before.sum()])[0]}."
    blocks: list[Block] = [opening]
    listed = [amount for amount in amounts(site.config, target) if amount.name in _AMOUNTS]
    if listed:
        blocks.append(
            Bullets([f"{_AMOUNTS[one.name]}: {in_words(week * one.factor, one.unit)}." for one in listed])
        )
    lacking = {"whole_house": "area_m2 for the whole house's use", "cost": "[prices] for the cost"}
    if wishes := [wish for name, wish in lacking.items() if name not in [amount.name for amount in listed]]:
        blocks.append(f"In the site file, add {' and '.join(wishes)}.")
    blocks += [Note(note) for note in forecast.notes]

    days = pd.DataFrame(forecast.quantiles(RANGE)[:, 0].round(3), columns=["Low", "Expected", "High"])
    days.insert(0, "Day", [f"{date:%a} {date.day} {date:%b}" for date in dates])
    caption = "In kWh/m². Nine days in ten should fall between low and high."
    blocks += [
        _days_chart(use, forecast),
        Section("Day by day", [Table(days, caption)], folded=True),
        track_record(past, "day", "kWh/m²", leads=(1, 7)),
    ]
    return Section(label(target), blocks)


def _days_chart(use: pd.Series, forecast: Forecast) -> Chart:
    dates = dates_of(forecast)
    lately = use.loc[dates[0] - _DAYS_SHOWN * DAY :]
    low, middle, high = np.transpose(forecast.quantiles(RANGE)[:, 0])
    with drawing() as figure:
        axes = figure.subplots()
        axes.plot(lately.index, lately, "o-", color=INK, markersize=3, linewidth=1, label="Measured")
        axes.fill_between(dates, low, high, color=COLOURS[0], alpha=0.2, linewidth=0)
        axes.plot(dates, middle, "o-", color=COLOURS[0], markersize=3, label="Forecast, with 90 % range")
        date_axis(axes, "kWh/m² a day")
        figure.legend(loc="outside lower center", ncols=2)
        return chart(figure, f"{label(forecast.variables[0])}: the last four weeks, and the week ahead.")
