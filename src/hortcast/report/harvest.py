"""The report's section on harvest."""

from itertools import cycle

import numpy as np
import pandas as pd

from hortcast.charts.figures import date_axis
from hortcast.charts.style import COLOURS, Chart, chart, drawing
from hortcast.evaluation.backtest import Backtest
from hortcast.forecast import Forecast
from hortcast.periods import DAY, name_days
from hortcast.report.days import RANGE, in_words, rounded, start_dates, track_record
from hortcast.report.page import Block, Bullets, Note, Section, Table
from hortcast.site import Site
from hortcast.targets.days import variables_of


def harvest_section(site: Site, forecast: Forecast, past: Backtest | None, planned: bool) -> Section:
    """What can be promised, week by week; the season's curve; and the track record."""
    starts, seasons, area = start_dates(forecast), variables_of(site), site.config.floor_m2
    span = f"In the {len(starts)} weeks from {name_days([starts[0]])}"
    outlooks = [_outlook(forecast.paths(name), seasons[name]) for name in forecast.variables]
    blocks: list[Block]
    if len(seasons) == 1:
        blocks = [f"{span}, expect {outlooks[0]}"]
        if area:
            blocks.append(
                f"For the whole house that is {in_words(area * forecast.samples.sum(axis=(1, 2)), 'kg')}."
            )
    else:
        lines = [f"{name}: {outlook}" for name, outlook in zip(forecast.variables, outlooks, strict=True)]
        blocks = [f"{span}, expect:", Bullets(lines)]
    if (share := rejected_share(site)) is not None:
        blocks.append(
            f"This is the marketable yield. Of all that was picked, {100 * share:.0f} % was rejected."
        )
    caption = "In kg/m² for seven days. The harvest should reach the low figure in 19 weeks out of 20."
    given = " They knew the dates of the picks." if planned else ""
    blocks += [
        *(Note(note) for note in forecast.notes),
        Table(_weeks(forecast), caption),
        _season_chart(forecast, seasons),
        track_record(past, given),
    ]
    return Section("Harvest", blocks)


def rejected_share(site: Site) -> float | None:
    """The rejects' share of all that was picked and weighed; None if the log tells of no rejects."""
    unweighed = pd.concat(
        picks.loc[picks["harvest"].isna(), "date"] for picks in (site.harvests, site.rejects)
    )
    sold, rejected = (
        picks.loc[~picks["date"].isin(unweighed), "harvest"].sum() for picks in (site.harvests, site.rejects)
    )
    return float(rejected / (sold + rejected)) if rejected > 0 else None


def _outlook(paths: np.ndarray, season: pd.DataFrame) -> str:
    flagged = ", without the flagged picks" if season["harvest"].hasnans else ""
    so_far = rounded([season["harvest"].sum()])[0]
    return f"{in_words(paths.sum(axis=1), 'kg/m²')}. The season so far gave {so_far}{flagged}."


def _weeks(forecast: Forecast) -> pd.DataFrame:
    rows = [
        (name, name_days([start]), (start + 3 * DAY).week, *np.quantile(week, RANGE).round(3))
        for name in forecast.variables
        for start, week in zip(start_dates(forecast), forecast.paths(name).T, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["Cultivar", "From", "Week", "Low", "Expected", "High"])
    return table.drop(columns="Cultivar") if forecast.variables == ["harvest"] else table


def _season_chart(forecast: Forecast, seasons: dict[str, pd.DataFrame]) -> Chart:
    starts = start_dates(forecast)
    ends = (starts + 6 * DAY).insert(0, starts[0] - DAY)
    with drawing() as figure:
        axes, curves = figure.subplots(), []
        for name, colour in zip(forecast.variables, cycle(COLOURS)):
            total = seasons[name]["harvest"].fillna(0).cumsum()
            ahead = total.iloc[-1] + np.pad(forecast.paths(name).cumsum(axis=1), ((0, 0), (1, 0)))
            low, middle, high = np.quantile(ahead, RANGE, axis=0)
            curves += axes.plot(total.index, total, color=colour, drawstyle="steps-post")
            axes.plot(ends, middle, "--", color=colour)
            axes.fill_between(ends, low, high, color=colour, alpha=0.2, linewidth=0)
        axes.set(ylabel="kg/m², season's total", ylim=(0, None))
        date_axis(axes)
        if len(seasons) > 1:
            axes.legend(curves, forecast.variables)
        return chart(figure, "The season so far, and (dashed) the forecast with its 90 % range.")
