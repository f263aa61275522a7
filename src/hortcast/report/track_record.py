"""How the climate forecasts have done on this site, beside the naive baselines."""

import numpy as np
import pandas as pd

from hortcast.charts.figures import date_axis, lead_chart
from hortcast.charts.style import COLOURS, INK, VARIABLE_COLOURS, Chart, chart, drawing
from hortcast.evaluation.backtest import Backtest
from hortcast.evaluation.climate import MODEL, WITH_WEATHER
from hortcast.evaluation.replay import JOINT
from hortcast.glossary import label, unit
from hortcast.periods import DAY_HOURS
from hortcast.report.climate import amount
from hortcast.report.page import Block, Bullets, Grid, Note, Section, Table
from hortcast.targets.climate import ORIGINS_APART

_HEADINGS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r2": "R²",
    "crps": "CRPS",
    "nll": "NLL",
    "coverage_90": "In the 90 % band (%)",
}
_REPLAY_DAYS = 7


def losses_to_baselines(table: pd.DataFrame) -> dict[str, str]:
    """The variables for which a baseline's mean error is as low as the model's or lower, with that baseline."""
    errors = table.pivot(index="variable", columns="model", values="mae")
    baselines = errors.drop(columns=[MODEL, WITH_WEATHER], errors="ignore")
    return baselines.idxmin(axis=1)[baselines.min(axis=1) <= errors[MODEL]].to_dict()


def how_wrong(backtest: Backtest, variables: list[str]) -> list[Block]:
    """A grower's summary of the backtest, for a forecast of ``variables``."""
    rows, table, lines = backtest.outcomes, backtest.summary(), []
    origins, tested = rows["origin"].nunique(), rows.groupby("variable")["origin"].nunique()
    for name, scores in table.groupby("variable", sort=False):
        scores = scores.set_index("model")
        rival = scores["mae"].drop([MODEL, WITH_WEATHER], errors="ignore").idxmin()
        miss = {model: amount(name, value, name != "co2") for model, value in scores["mae"].items()}
        line = f"{label(name)} was off by {miss[MODEL]} on average, against {miss[rival]} for “{rival}”"
        line += f", and fell inside the 90\u00a0% band {100 * scores.loc[MODEL, 'coverage_90']:.0f}\u00a0% of the time."
        if tested[name] < origins:
            line += f" It was measured for {tested[name]} of those forecasts."
        if WITH_WEATHER in miss:
            line += (
                f" Given the measured weather, which no forecast matches, it was off by {miss[WITH_WEATHER]}."
            )
        lines.append(line)
    days = (rows["origin"] + pd.to_timedelta(rows["lead"], "h")).nunique() / DAY_HOURS
    blocks: list[Block] = [
        f"In {origins} past forecasts, which overlap and cover {days:.1f} days, and knew no weather to come:",
        Bullets(lines),
    ]
    blocks += [
        Note(f"{label(name)} has too short a record to have been tested.")
        for name in variables
        if name not in tested
    ]
    for name, rival in losses_to_baselines(table).items():
        blocks.append(
            Note(f"For {label(name)}, the model did no better here than the simple rule “{rival}”.")
        )
    return [Section("How wrong such forecasts have been here", blocks)]


def backtest_section(backtest: Backtest, description: str, timezone: str) -> Section:
    """Scores, errors by lead and calibration."""
    own = backtest.outcomes[backtest.outcomes["model"] == MODEL]
    variables = [name for name in own["variable"].unique() if name != JOINT]
    first, last = (time.tz_convert(timezone) for time in own["origin"].agg(["min", "max"]))
    by_lead = backtest.summary(["model", "variable", "lead"], joint=True)
    blocks: list[Block] = [
        f"Model: {description}.",
        f"Wherever there was data, a forecast was issued every {ORIGINS_APART} hours "
        f"from {first.day} {first:%B %Y} to {last.day} {last:%B %Y}, "
        f"from the data before it alone. The model was fitted and calibrated anew {backtest.target.refits} times. "
        "Only measured hours are scored.",
    ]
    if WITH_WEATHER in backtest.replays:
        blocks.append(
            Note(f"“{WITH_WEATHER}” knew the weather that really came. A weather forecast gives less.")
        )
    blocks += [
        Grid([lead_chart(backtest, name) for name in variables]),
        Grid([_replay(own[own["variable"] == name], name, timezone) for name in variables]),
        Section("All scores", [_scores(backtest.summary(joint=True))], folded=True),
        Section(
            "Calibration",
            [Grid([_reliability(own, variables), _coverage_by_lead(by_lead[by_lead["model"] == MODEL])])],
        ),
    ]
    return Section("Backtest", blocks)


def _name(variable: str) -> str:
    return "All together" if variable == JOINT else label(variable)


def _scores(table: pd.DataFrame) -> Table:
    order = {name: place for place, name in enumerate(table["variable"].unique())}
    table = table.sort_values("variable", key=lambda names: names.map(order), kind="stable")
    names = [_name(name) + (f" ({unit(name)})" if unit(name) else "") for name in table["variable"]]
    shown = table.assign(variable=names, coverage_90=100 * table["coverage_90"])[
        ["variable", "model", *_HEADINGS]
    ]
    return Table(
        shown.rename(columns=_HEADINGS | {"variable": "Variable", "model": "Forecaster"}),
        "Over all leads, in each variable's unit. Lower is better, except for R². NLL, and the χ² region of all "
        "variables together, treat the forecast as normal.",
    )


def _replay(rows: pd.DataFrame, name: str, timezone: str) -> Chart:
    rows = rows[rows["origin"] > rows["origin"].max() - pd.Timedelta(days=_REPLAY_DAYS)]
    times = (
        (rows["origin"] + pd.to_timedelta(rows["lead"] - 1, "h")).dt.tz_convert(timezone).dt.tz_localize(None)
    )
    rows = rows.set_index(times)
    with drawing() as figure:
        axes = figure.subplots()
        axes.plot(
            rows["measured"].groupby(level=0).first().asfreq("h"), color=INK, linewidth=1, label="Measured"
        )
        for number, (_, forecast) in enumerate(rows.groupby("origin")):
            axes.plot(
                forecast["median"],
                color=VARIABLE_COLOURS[name],
                linewidth=0.9,
                alpha=0.8,
                label=None if number else "Forecasts",
            )
        axes.set_title(f"{label(name)} ({unit(name)})")
        date_axis(axes)
        figure.legend(loc="outside lower center", ncols=2)
        return chart(figure, f"{label(name)}: the last week's forecasts, and what was then measured.")


def _reliability(rows: pd.DataFrame, variables: list[str]) -> Chart:
    bands = np.linspace(0, 0.98, 50)
    with drawing() as figure:
        axes = figure.subplots()
        axes.plot([0, 100], [0, 100], color=INK, linewidth=0.8, linestyle="--")
        for name in variables:
            distance = np.abs(2 * rows.loc[rows["variable"] == name, "rank"].to_numpy() - 1)
            axes.plot(
                100 * bands,
                100 * (distance[:, None] <= bands).mean(axis=0),
                color=VARIABLE_COLOURS[name],
                label=label(name),
            )
        axes.set(xlabel="Band (%)", ylabel="Outcomes inside it (%)")
        axes.legend()
        return chart(
            figure, "Honest bands follow the diagonal. Below it they are too narrow, above it too wide."
        )


def _coverage_by_lead(table: pd.DataFrame) -> Chart:
    with drawing() as figure:
        axes = figure.subplots()
        axes.axhline(90, color=INK, linewidth=0.8, linestyle="--")
        for name, scores in table.groupby("variable", sort=False):
            coverage = 100 * scores.set_index("lead")["coverage_90"].sort_index()
            axes.plot(coverage, color=VARIABLE_COLOURS.get(name, COLOURS[6]), label=_name(name))
        axes.set(xlabel="Hours ahead", ylabel="Inside the 90 % band (%)", ylim=(0, 101))
        axes.legend(ncols=2, loc="lower left")
        return chart(figure, "How often the 90 % band held, by hours ahead.")
