"""The sections on heat, electricity and harvest."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hortcast.charts.plot import STYLES, Line, Plot
from hortcast.charts.style import COLOURS
from hortcast.forecasters.energy.bill import amounts
from hortcast.glossary import label, unit
from hortcast.messages import Amount, Message, Reader
from hortcast.periods import DAY, WEEK_DAYS, dates_of, name_days
from hortcast.quality.records import rejected_share
from hortcast.report.figures import after_measured, notes_section, total_tile
from hortcast.report.page import Block, Grid, Section, Table, folded
from hortcast.report.track_record import track_record_blocks
from hortcast.steering.effects import LEVELS
from hortcast.targets.days import energy_of, variables_of

if TYPE_CHECKING:
    from hortcast.pipeline.bulletin import Issued

_COLOURS = {"heat": 1, "electricity": 4, "harvest": 2}
_DAYS_BEFORE = 14


def energy_section(issued: Issued, reader: Reader) -> Section:
    """The week's total and what it costs, the days, and the track record."""
    site, target, measure = issued.site, issued.forecast.target, unit(issued.forecast.target)
    dates, paths = dates_of(issued.forecast.times, site.timezone), issued.forecast.paths(target)
    use, listed = energy_of(site, target)[0], amounts(site, target)
    if not (use.any() or paths.any()):
        return Section(label(target), [Message("report.no_use", target=target)])
    count, total = len(dates), paths.sum(axis=1)
    earlier = use.reindex(dates - count * DAY).sum(skipna=False)
    before = None if np.isnan(earlier) else Amount.alike([earlier], measure)[0]
    tiles = [
        total_tile(Message(f"report.amount_{each.name}", days=count), total * each.factor, each.unit, reader)
        for each in listed
    ]
    has_area, has_cost = (any(each.name == name for each in listed) for name in ("whole_house", "cost"))
    for_more = Message("report.for_more_figures", has_area=has_area, has_cost=has_cost)
    times = pd.date_range(end=dates[-1], periods=_DAYS_BEFORE + count)
    measured = use.reindex(times[:_DAYS_BEFORE]).to_numpy()
    lines = after_measured(reader("chart.forecast"), measured, paths, measure, _COLOURS[target], reader)
    caption = reader("chart.band", step="day", has_risk=False)
    weekdays = [reader("report.weekday", date=date) for date in dates]
    days = _table({reader("report.day"): weekdays}, paths, measure, reader)
    blocks: list[Block] = [
        Message("report.energy_span", span=name_days(list(dates)), days=count, before=before),
        Grid(tiles),
        None if has_area and has_cost else for_more,
        notes_section(issued.notes),
        Plot(reader("chart.a_day", target=target), reader.unit(measure), times, lines, caption),
        *track_record_blocks(issued),
        folded(Message("report.day_by_day"), Table(days, Message("report.days_caption", unit=measure))),
    ]
    return Section(label(target), blocks)


def harvest_section(issued: Issued, reader: Reader) -> Section:
    """What can be promised, week by week; the season's curve; and the track record."""
    site, forecast, measure = issued.site, issued.forecast, unit("harvest")
    starts, seasons = dates_of(forecast.times, site.timezone), variables_of(site)
    when = {
        reader("report.from"): [reader.words(name_days([start])) for start in starts],
        reader("report.week"): [(start + WEEK_DAYS // 2 * DAY).week for start in starts],
    }
    tiles, so_far, weeks = [], [], []
    for name in forecast.variables:
        paths, picks = forecast.paths(name), seasons[name]["harvest"]
        title = Message("report.harvest_total", name=name, weeks=len(starts))
        tiles.append(total_tile(title, paths.sum(axis=1), measure, reader))
        cultivar, total = None if name == "harvest" else name, Amount.alike([picks.sum()], measure)[0]
        so_far.append(
            Message(
                "report.season_so_far",
                name=cultivar,
                total=total,
                first=picks.index[0],
                has_flags=picks.hasnans,
            )
        )
        labels = {reader("report.cultivar"): name} if len(seasons) > 1 else {}
        weeks.append(_table(labels | when, paths, measure, reader))
    if len(seasons) == 1 and site.config.floor_m2:
        kilos = site.config.floor_m2 * forecast.samples.sum(axis=(1, 2))
        title = Message("report.harvest_whole_house", weeks=len(starts))
        tiles.append(total_tile(title, kilos, "kg", reader))
    share = rejected_share(site.harvests, site.rejects)
    blocks: list[Block] = [
        Message.joined(Message("report.harvest_span", weeks=len(starts), start=starts[0]), *so_far),
        Grid(tiles),
        None if share is None else Message("report.rejected", share=share),
        notes_section(issued.notes),
        Table(pd.concat(weeks), Message("report.weeks_caption", unit=measure)),
        _season_plot(issued, starts, seasons, reader),
        *track_record_blocks(issued),
    ]
    return Section(label("harvest"), blocks)


def _table(labels: dict, paths: np.ndarray, measure: str, reader: Reader) -> pd.DataFrame:
    names = reader("report.low"), reader("report.expected"), reader("report.high")
    levels = reader.convert(np.quantile(paths, LEVELS, axis=0), measure)
    return pd.DataFrame(labels | dict(zip(names, levels.round(4), strict=True)))


def _season_plot(
    issued: Issued, starts: pd.DatetimeIndex, seasons: dict[str, pd.DataFrame], reader: Reader
) -> Plot:
    """Running totals by the day. The forecast runs straight between the ends of its weeks."""
    forecast, lines, measure = issued.forecast, [], unit("harvest")
    ends = (starts + (WEEK_DAYS - 1) * DAY).insert(0, starts[0] - DAY)
    dates = pd.date_range(min(seasons[name].index[0] for name in forecast.variables), ends[-1])
    for number, name in enumerate(forecast.variables):
        so_far = seasons[name]["harvest"].fillna(0).cumsum().reindex(dates[dates <= ends[0]], method="ffill")
        totals = so_far.iloc[-1] + np.pad(forecast.paths(name).cumsum(axis=1), ((0, 0), (1, 0)))
        ahead = pd.DataFrame(np.quantile(totals, LEVELS, axis=0).T, ends).reindex(dates).interpolate()
        low, middle, high = reader.convert(ahead.to_numpy(copy=True).T, measure)
        middle[: len(so_far)] = reader.convert(so_far.to_numpy(), measure)
        colour, style = (_COLOURS["harvest"] + number) % len(COLOURS), STYLES[number % len(STYLES)]
        lines.append(Line(label(name), middle, colour, style, np.array([low, high])))
    caption = reader("chart.season_caption", start=starts[0])
    return Plot(reader("chart.season"), reader.unit(measure), dates, lines, caption)
