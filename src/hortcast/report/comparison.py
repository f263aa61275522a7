"""Several houses side by side."""

import numpy as np
import pandas as pd

from hortcast.charts.plot import STYLES, Line, Plot
from hortcast.charts.style import COLOURS
from hortcast.glossary import label, unit
from hortcast.messages import Amount, Message, Reader
from hortcast.report.page import Bars, Block, Bullets, Grid, Lead, Section, Table, folded
from hortcast.steering.comparison.compare import Comparison

_DRAWN = ("harvest", "heat", "electricity", "temperature")
_MOST_DRAWN = 12  # houses
_MOST_ABREAST = 3  # houses that fit side by side on a phone


def comparison_section(comparison: Comparison, reader: Reader) -> Section:
    """The table with what it lacks, the season so far, and the gaps in heat."""
    table, means = comparison.table.dropna(axis=1, how="all"), comparison.settings
    houses = {reader("compare.house"): list(table.index)}
    figures = {
        reader.heading(_title(name, reader), comparison.units[name]): _column(comparison, name, reader)
        for name in table
    }
    settings = {
        reader.heading(label(name), unit(name)): [
            reader("common.off") if reader.is_off(mean, name) else reader.convert(mean, unit(name))
            for mean in means[name]
        ]
        for name in means
    }
    caption = Message("compare.caption", start=comparison.start, end=comparison.end)
    is_upright = len(table) <= _MOST_ABREAST
    blocks: list[Block] = [
        _lead(comparison),
        Table(pd.DataFrame(houses | figures), caption, is_upright),
        Bullets(comparison.notes),
        Grid([_so_far(comparison, name, reader) for name in _DRAWN if name in table]),
    ]
    if len(comparison.heat_gap):
        title = Message("compare.why_heat_differs", reference=comparison.reference)
        blocks.append(Section(title, [Message("compare.method"), Grid(_gaps(comparison, reader))]))
    if settings:
        of_settings = Table(pd.DataFrame(houses | settings), is_upright=is_upright)
        blocks.append(folded(Message("compare.mean_settings"), of_settings))
    return Section(Message("compare.title"), blocks)


def _title(name: str, reader: Reader) -> str:
    return reader("compare.heading", figure=Message(f"compare.figure_{name}"))


def _column(comparison: Comparison, name: str, reader: Reader) -> list[float | str]:
    """A figure that lacks some days says so beside itself."""
    days, measure = (comparison.end - comparison.start).days + 1, comparison.units[name]
    recorded = comparison.recorded.get(name, dict.fromkeys(comparison.table.index, days))

    def cell(value: float, count: int) -> float | str:
        if np.isnan(value) or count == days:
            return reader.convert(value, measure)
        figure = Amount.alike([value], measure)[0]
        return reader("compare.partly_recorded", figure=figure, recorded=count, days=days)

    return [cell(value, recorded[house]) for house, value in comparison.table[name].items()]


def _lead(comparison: Comparison) -> Lead | None:
    known = comparison.table.dropna(subset="energy_per_kg").sort_values("energy_per_kg")
    if len(known) < 2:
        return None
    (best, worst), (least, most) = known.index[[0, -1]], known["energy_per_kg"].iloc[[0, -1]]
    kilos = comparison.daily["harvest"].groupby("house").mean()
    fruit = kilos[worst] / kilos[best] - 1
    return Lead(Message("compare.lead", best=best, least=least, worst=worst, most=most, fruit=fruit))


def _so_far(comparison: Comparison, name: str, reader: Reader) -> Plot:
    """A day without a record is a gap in the line."""
    houses = comparison.table[name].dropna().index
    is_mean = name == "temperature"
    measure = comparison.units[name]
    days = comparison.daily[name].unstack("house")[houses[:_MOST_DRAWN]]
    days = reader.convert(days if is_mean else days.cumsum(), measure)
    lines = [
        Line(str(house), days[house].to_numpy(), int(place % len(COLOURS)), STYLES[place % len(STYLES)])
        for house, place in zip(days.columns, comparison.table.index.get_indexer(days.columns), strict=True)
    ]
    title = _title(name, reader) if is_mean else reader("compare.so_far", figure=_title(name, reader))
    caption = reader("compare.first_houses", count=_MOST_DRAWN) if len(houses) > _MOST_DRAWN else ""
    return Plot(title, reader.unit(measure), pd.DatetimeIndex(days.index), lines, caption)


def _gaps(comparison: Comparison, reader: Reader) -> list[Bars]:
    gaps, causes = comparison.heat_gap, comparison.heat_gap.drop(columns="gap")
    reach = float(np.nanmax(causes.abs())) or 1.0

    def amount(value: float) -> Amount:
        return Amount.alike([value, reach], unit("heat"), is_change=True)[0]

    def bar(cause: str, value: float) -> tuple[str, float, str]:
        title = Message(f"compare.cause_{cause}")
        if np.isnan(value):
            return title, 0.0, Message("compare.not_told")
        return title, float(value), Message("effects.change", amount=amount(value))

    charts = []
    for house, row in causes.iterrows():
        gap = Message("effects.signed", amount=amount(gaps.loc[house, "gap"]))
        bars = [bar(cause, value) for cause, value in row.items() if value]
        charts.append(Bars(Message("compare.of_house", house=house, note=gap), bars, reach))
    return charts
