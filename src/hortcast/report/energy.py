"""The report's section on heat or electricity."""

import pandas as pd

from hortcast.charts.figures import fan_chart
from hortcast.evaluation.backtest import Backtest
from hortcast.forecast import Forecast
from hortcast.forecasters.energy.bill import amounts
from hortcast.glossary import label
from hortcast.periods import DAY, name_days
from hortcast.report.days import RANGE, in_words, rounded, start_dates, track_record
from hortcast.report.page import Block, Bullets, Note, Section, Table
from hortcast.site import Site
from hortcast.targets.days import energy_of

_AMOUNTS = {"whole_house": "The whole house", "gas": "As gas", "cost": "Cost"}


def energy_section(site: Site, forecast: Forecast, past: Backtest | None) -> Section:
    """The week's total and what it costs, the days, and the track record."""
    target, dates = forecast.variables[0], start_dates(forecast)
    week, use = forecast.paths(target).sum(axis=1), energy_of(site, target)[0]
    if not (use.any() or week.any()):
        return Section(label(target), [f"No use of {target} is on record, so none is forecast."])
    opening = f"From {name_days(list(dates))}, expect {in_words(week, 'kWh/m²')}."
    before = use.reindex(dates - len(dates) * DAY)
    if not before.hasnans:
        opening += f" The {len(dates)} days before took {rounded([before.sum()])[0]}."
    blocks: list[Block] = [opening]
    listed = [amount for amount in amounts(site, target) if amount.name in _AMOUNTS]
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
        fan_chart(site, forecast, target),
        Section("Day by day", [Table(days, caption)], folded=True),
        track_record(past),
    ]
    return Section(label(target), blocks)
