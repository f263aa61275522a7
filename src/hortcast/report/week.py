"""The week ahead, as a bar for each day."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from hortcast.glossary import unit
from hortcast.messages import Amount, Message, Reader
from hortcast.report.figures import notes_section
from hortcast.report.page import Day, Grid, Section
from hortcast.steering.effects import LEVELS
from hortcast.targets.week import AT_RISK

if TYPE_CHECKING:
    from hortcast.pipeline.bulletin import Issued

_ENDS = ("temp_min", "temp_max")


def week_section(week: Issued, reader: Reader) -> Section:
    """All days share one scale of temperature."""
    forecast = week.forecast
    levels = {name: np.quantile(forecast.paths(name), LEVELS, axis=0).T for name in forecast.variables}
    has_bars = set(_ENDS) <= set(levels)
    bars = np.zeros((len(forecast.times), 4))
    if has_bars:
        bars = np.c_[levels["temp_min"][:, :2], levels["temp_max"][:, 1:]]
    places, days = (bars - bars.min()) / (np.ptp(bars) or 1), []
    for day, time in enumerate(forecast.times):
        figures = {name: _figure(name, values[day]) for name, values in levels.items() if name not in _ENDS}
        warning = figures.pop(AT_RISK) if AT_RISK in levels and round(levels[AT_RISK][day, 1]) else ""
        low, high = (
            reader.number(Amount(end, "°C", decimals=1)) if has_bars else "" for end in bars[day, 1:3]
        )
        weekday, detail = reader("report.weekday", date=time), Message.joined(*figures.values())
        days.append(Day(weekday, low, high, places[day].tolist(), detail, warning))
    blocks = [
        Message("report.week_bars", unit="°C") if has_bars else None,
        Grid(days),
        Message("report.week_caption", has_risk=AT_RISK in levels),
        notes_section(week.notes),
    ]
    return Section(Message("report.week_ahead"), blocks)


def _figure(name: str, levels: np.ndarray) -> Message:
    if name == AT_RISK:
        low, middle, high = (Amount(value, unit(name), decimals=0) for value in levels)
    else:
        low, middle, high = Amount.alike(levels, unit(name), figures=3 if unit(name) == "°C" else 2)
    return Message("report.day_figure", name=name, low=low, middle=middle, high=high)
