"""What the sections on energy and harvest share: ranges in words, and the track record."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hortcast.charts.figures import date_axis
from hortcast.charts.style import COLOURS, INK, Chart, chart, drawing
from hortcast.evaluation.backtest import Backtest
from hortcast.evaluation.climate import MODEL
from hortcast.evaluation.replay import Replay
from hortcast.forecast import Forecast
from hortcast.periods import STEP_NAMES
from hortcast.report.page import Block, Grid, Note, Section, Table

RANGE = (0.05, 0.5, 0.95)


def in_words(samples: np.ndarray, unit: str) -> str:
    """The median and the 90 % range, such as "about 12.3 kg (90 % range 10.1 to 14.0)"."""
    low, middle, high = rounded(np.quantile(samples, RANGE))
    return f"about {middle} {unit} (90 % range {low} to {high})"


def rounded(values: Sequence[float] | np.ndarray, figures: int = 3) -> list[str]:
    """Numbers to one precision: that many figures of the largest."""
    largest = np.abs(values).max()
    decimals = min(figures - 1 - int(np.floor(np.log10(largest))), 4) if largest else 0
    return [f"{round(float(value), decimals):,.{max(decimals, 0)}f}" for value in values]


def start_dates(forecast: Forecast) -> pd.DatetimeIndex:
    """The local date on which each step starts."""
    return forecast.times.tz_localize(None).normalize()


def best_rule(past: Backtest) -> tuple[str, bool]:
    """The baseline with the lowest mean error, and whether the model's is lower still."""
    errors = past.summary(["model"]).set_index("model")["mae"]
    best = str(errors.drop(MODEL).idxmin())
    return best, bool(errors[MODEL] < errors[best])


def track_record(past: Backtest | None, given: str = "") -> Section:
    """How past forecasts fared, with a chart for the first lead and the last."""
    if past is None:
        return Section("Can you trust it?", [Note("The records are still too short to try the forecast on.")])
    own, titles, (best, is_better) = past.replays[MODEL], past.target.baselines, best_rule(past)
    table, step = past.summary(["model"]).set_index("model"), STEP_NAMES[past.target.step]
    own_error, rival_error = rounded(table["mae"][[MODEL, best]].to_numpy())
    rule, unit = titles[best].lower(), own.forecasts[0].unit(past.target.name)
    blocks: list[Block] = [
        f"We made {len(own.forecasts)} past forecasts, each from the records up to its own day. "
        f"They were off by {own_error} {unit} a {step} on average, against {rival_error} for the rule “{rule}”. "
        f"The 90 % range held {100 * table['coverage_90'][MODEL]:.0f} % of the time.{given}"
    ]
    if own.measured_weather:
        blocks.append(
            Note("They were given the weather that really came. A weather forecast errs, so expect worse.")
        )
    if not is_better and table["mae"][best] > 0:
        blocks.append(Note(f"Here the model has done no better than the rule “{rule}”."))
    scores = pd.DataFrame(
        {
            "Method": [titles.get(name, "This forecast") for name in table.index],
            "Mean error": table["mae"],
            "CRPS": table["crps"],
            "In the 90 % range, %": (100 * table["coverage_90"]).round().astype(int),
        }
    )
    weather = "the measured weather" if own.measured_weather else "no weather forecast"
    charts = [_replayed(own, lead, step, unit, weather) for lead in (1, past.target.horizon)]
    caption = f"In {unit} a {step}, given {weather}. CRPS scores the whole range; lower is better."
    blocks += [Grid([one for one in charts if one]), Section("Scores", [Table(scores, caption)], folded=True)]
    return Section("Can you trust it?", blocks)


def _replayed(past: Replay, lead: int, step: str, unit: str, weather: str) -> Chart | None:
    """The forecasts for their ``lead``-th step, with the variables added up, beside what came."""
    rows = [
        (
            start_dates(made)[lead - 1],
            outcome[lead - 1].sum(),
            *np.quantile(made.samples[:, lead - 1].sum(axis=1), RANGE),
        )
        for made, outcome in zip(past.forecasts, past.measured, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["date", "measured", "low", "middle", "high"]).dropna()
    if len(frame) < 2:
        return None
    with drawing() as figure:
        axes = figure.subplots()
        axes.fill_between(
            frame["date"], frame["low"], frame["high"], color=COLOURS[0], alpha=0.2, linewidth=0
        )
        axes.plot(frame["date"], frame["middle"], color=COLOURS[0], label="Forecast, with 90 % range")
        axes.plot(frame["date"], frame["measured"], "o", color=INK, markersize=3, label="Measured")
        axes.set_title(f"Forecast 1 {step} ahead" if lead == 1 else f"Forecast {lead} {step}s ahead")
        axes.set(ylabel=f"{unit} a {step}", ylim=(0, None))
        date_axis(axes)
        figure.legend(loc="outside lower center", ncols=2)
        return chart(
            figure, f"Past forecasts for {step} {lead}, given {weather}, and what was then measured."
        )
