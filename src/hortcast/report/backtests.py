"""The end of a report: whole backtests, beside the naive baselines."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.charts.figures import date_axis, lead_chart
from hortcast.charts.style import COLOURS, INK, VARIABLE_COLOURS, Chart, chart, drawing
from hortcast.evaluation.backtest import Backtest
from hortcast.evaluation.own_backtests import MODEL, WITH_MODELLED, WITH_WEATHER, best_baselines
from hortcast.evaluation.replay import JOINT, Replay
from hortcast.evaluation.uncertainty import Uncertainty
from hortcast.glossary import CLIMATE, label, quantity_of, unit
from hortcast.messages import Amount, Message, Reader
from hortcast.periods import DAY, STEP_NAMES, dates_of
from hortcast.report.page import Block, Bullets, Grid, Note, Table, folded
from hortcast.report.uncertainty import uncertainty_charts
from hortcast.site import Site
from hortcast.steering.effects import LEVELS

_HEADINGS = {"rmse": "RMSE", "mae": "MAE", "r2": "R²", "crps": "CRPS", "nll": "NLL"}
_REPLAY_DAYS = 7


def backtest_blocks(site: Site, backtest: Backtest, reader: Reader) -> list[Block]:
    """How it was run, each variable's errors, and charts that suit its step."""
    own, target = backtest.replays[MODEL], backtest.target
    first, last = (own.forecasts[end].times[0].tz_convert(site.timezone) for end in (0, -1))
    shown = Backtest(target, {name: _in_units(replay, reader) for name, replay in backtest.replays.items()})
    knew = Message("report.knew_weather") if own.measured_weather else None
    for title in {WITH_WEATHER, WITH_MODELLED} & backtest.replays.keys():
        knew = Message("report.one_knew_weather", model=title)
    blocks: list[Block] = [
        Message(
            "report.backtest_method", count=len(own.forecasts), first=first, last=last, refits=target.refits
        ),
        *_verdicts(backtest),
        Message("weather.replayed_as_issued", count=len(own.as_issued)) if own.as_issued else None,
        Note(knew) if knew else None,
    ]
    if target.step < DAY:
        blocks += _hourly_charts(site, shown, reader)
    elif target.name != "climate":
        charts = [_replayed(shown, lead, reader) for lead in (1, target.horizon)]
        blocks.append(Grid([each for each in charts if each]))
    return [*blocks, folded(Message("report.all_scores"), _scores(shown, reader))]


def _verdicts(backtest: Backtest) -> list[Block]:
    table, lines, losses = backtest.summary().set_index(["variable", "model"]), [], []
    for name, (rival, is_beaten) in best_baselines(backtest.summary()).items():
        scores, measure = table.loc[name], unit(quantity_of(backtest.target.name, name))
        own, naive = Amount.alike(scores["mae"][[MODEL, rival]], measure, figures=2, is_change=True)
        title = _title(backtest, rival)
        coverage = scores.loc[MODEL, "coverage_90"]
        lines.append(
            Message("report.score", variable=name, own=own, naive=naive, rule=title, coverage=coverage)
        )
        if not is_beaten and naive.value > 0:
            losses.append(Note(Message("report.no_better", variables=[name], rule=title)))
    return [Bullets(lines), *losses]


def _title(backtest: Backtest, model: str) -> str:
    """Frames keep only the words of a message, so it is looked up again."""
    return backtest.target.baselines.get(model) or next(name for name in backtest.replays if name == model)


def _in_units(replay: Replay, reader: Reader) -> Replay:
    def converted(values: np.ndarray, units: list[str]) -> np.ndarray:
        return np.stack([reader.convert(values[..., at], each) for at, each in enumerate(units)], axis=-1)

    forecasts, measured = [], []
    for made, came in zip(replay.forecasts, replay.measured, strict=True):
        units = list(map(made.unit, made.variables))
        forecasts.append(replace(made, samples=converted(made.samples, units)))
        measured.append(converted(came, units))
    return replace(replay, forecasts=forecasts, measured=measured)


def _scores(backtest: Backtest, reader: Reader) -> Table:
    table = backtest.summary(joint=backtest.target.step < DAY)
    order = {name: place for place, name in enumerate(table["variable"].unique())}
    table = table.sort_values("variable", key=lambda names: names.map(order), kind="stable")
    names = [_name(name, reader, unit(quantity_of(backtest.target.name, name))) for name in table["variable"]]
    shown = {
        reader("report.variable"): names,
        reader("report.forecaster"): [reader.words(_title(backtest, model)) for model in table["model"]],
        **{heading: table[score].to_numpy() for score, heading in _HEADINGS.items()},
        reader("report.inside_band"): 100 * table["coverage_90"].to_numpy(),
    }
    return Table(pd.DataFrame(shown), Message("report.scores_caption"))


def _name(variable: str, reader: Reader, measure: str = "") -> str:
    return reader("report.all_together") if variable == JOINT else reader.heading(label(variable), measure)


def _hourly_charts(site: Site, backtest: Backtest, reader: Reader) -> list[Block]:
    own = backtest.outcomes[backtest.outcomes["model"] == MODEL]
    variables = [name for name in own["variable"].unique() if name != JOINT]
    by_lead = backtest.summary(["model", "variable", "lead"], joint=True)
    calibration = [
        _reliability(own, variables, reader),
        _coverage_by_lead(by_lead[by_lead["model"] == MODEL], reader),
    ]
    hourly = site.hourly.filter(CLIMATE).apply(lambda column: reader.convert(column, unit(column.name)))
    uncertainty = Uncertainty.from_backtest(backtest.replays[MODEL], hourly)
    spreads = list(uncertainty_charts(uncertainty, site.timezone, reader).values())
    return [
        Grid([lead_chart(backtest, name, reader) for name in variables]),
        Grid([_last_week(own[own["variable"] == name], name, site.timezone, reader) for name in variables]),
        folded(Message("report.calibration"), Grid(calibration)),
        folded(Message("report.uncertainty"), Message("report.uncertainty_lead"), Grid(spreads)),
    ]


def _last_week(rows: pd.DataFrame, name: str, timezone: str, reader: Reader) -> Chart:
    rows = rows[rows["origin"] > rows["origin"].max() - _REPLAY_DAYS * DAY]
    times = rows["origin"] + pd.to_timedelta(rows["lead"] - 1, "h")
    rows = rows.set_index(times.dt.tz_convert(timezone).dt.tz_localize(None))
    with drawing() as figure:
        axes = figure.subplots()
        measured = rows["measured"].groupby(level=0).first().asfreq("h")
        axes.plot(measured, color=INK, linewidth=1, label=reader("chart.measured"))
        for number, (_, forecast) in enumerate(rows.groupby("origin")):
            title = None if number else reader("chart.forecasts")
            axes.plot(forecast["median"], color=VARIABLE_COLOURS[name], linewidth=0.9, alpha=0.8, label=title)
        axes.set_title(_name(name, reader, unit(name)))
        date_axis(axes)
        figure.legend(loc="outside lower center", ncols=2)
        return chart(figure, reader("chart.last_week", variable=name))


def _reliability(rows: pd.DataFrame, variables: list[str], reader: Reader) -> Chart:
    bands = np.linspace(0, 0.98, 50)
    with drawing() as figure:
        axes = figure.subplots()
        axes.plot([0, 100], [0, 100], color=INK, linewidth=0.8, linestyle="--")
        for name in variables:
            distance = np.abs(2 * rows.loc[rows["variable"] == name, "rank"].to_numpy() - 1)
            inside = (distance[:, None] <= bands).mean(axis=0)
            axes.plot(100 * bands, 100 * inside, color=VARIABLE_COLOURS[name], label=label(name))
        axes.set(xlabel=reader("chart.band_width"), ylabel=reader("chart.outcomes_inside"))
        axes.legend()
        return chart(figure, reader("chart.honest_bands"))


def _coverage_by_lead(table: pd.DataFrame, reader: Reader) -> Chart:
    with drawing() as figure:
        axes = figure.subplots()
        axes.axhline(90, color=INK, linewidth=0.8, linestyle="--")
        for name, scores in table.groupby("variable", sort=False):
            coverage = 100 * scores.set_index("lead")["coverage_90"].sort_index()
            axes.plot(coverage, color=VARIABLE_COLOURS.get(name, COLOURS[6]), label=_name(name, reader))
        axes.set(
            xlabel=reader("chart.steps_ahead", step="hour"),
            ylabel=reader("report.inside_band"),
            ylim=(0, 101),
        )
        axes.legend(ncols=2, loc="lower left")
        return chart(figure, reader("chart.coverage_by_lead"))


def _replayed(backtest: Backtest, lead: int, reader: Reader) -> Chart | None:
    """The forecasts for their ``lead``-th step, with the variables added up, beside what came."""
    past, step = backtest.replays[MODEL], STEP_NAMES[backtest.target.step]
    rows = [
        (
            dates_of(made.times, made.timezone)[lead - 1],
            outcome[lead - 1].sum(),
            *np.quantile(made.samples[:, lead - 1].sum(axis=1), LEVELS),
        )
        for made, outcome in zip(past.forecasts, past.measured, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["date", "measured", "low", "middle", "high"]).dropna()
    if len(frame) < 2:
        return None
    dates, measured, low, middle, high = (frame[name] for name in frame)
    with drawing() as figure:
        axes = figure.subplots()
        axes.fill_between(dates, low, high, color=COLOURS[0], alpha=0.2, linewidth=0)
        axes.plot(dates, middle, color=COLOURS[0], label=reader("chart.forecast"))
        axes.plot(dates, measured, "o", color=INK, markersize=3, label=reader("chart.measured"))
        axes.set(title=reader("chart.so_far_ahead", lead=lead, step=step), ylim=(0, None))
        axes.set_ylabel(reader("chart.unit_a_step", unit=unit(backtest.target.name), step=step))
        date_axis(axes)
        figure.legend(loc="outside lower center", ncols=2)
        given = {"knew_weather": past.measured_weather, "as_issued": bool(past.as_issued)}
        return chart(figure, reader("chart.replayed", lead=lead, step=step, **given))
