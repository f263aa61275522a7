"""The week ahead: a table of days, and how such forecasts have fared beside last week's figures."""

import numpy as np
import pandas as pd

from hortcast.evaluation.backtest import Backtest
from hortcast.evaluation.climate import MODEL
from hortcast.forecast import Forecast
from hortcast.glossary import label, unit
from hortcast.report.days import RANGE
from hortcast.report.page import Block, Note, Section, Table
from hortcast.report.units import METRIC, Units
from hortcast.targets.week import AT_RISK

RULE = "last_week"


def week_section(forecast: Forecast, past: Backtest | None, units: Units = METRIC) -> Section:
    """Without a backtest, it says that it is untested."""
    table = {"Day": list(forecast.times.strftime("%a %d %b"))}
    for name in forecast.variables:
        digits = 0 if name == AT_RISK else 1
        table[f"{label(name)} ({units.name(unit(name))})"] = [
            f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
            for low, middle, high in units.of(np.quantile(forecast.paths(name), RANGE, axis=0), unit(name)).T
        ]
    caption = (
        "The median, and the 90 % range. The lowest and highest are of hourly means, and the first day counts "
        "the hours that it has had. An hour is at risk if it lies in a spell that breaks one of the crop's limits."
    )
    record = (
        _record(past) if past else [Note("These days' figures have not been tested on this house's records.")]
    )
    notes = [Note(units.text(note)) for note in forecast.notes]
    return Section(
        "The week ahead",
        [Table(pd.DataFrame(table), caption), *record, *[Section("Notes", notes, folded=True)] * bool(notes)],
    )


def _record(past: Backtest) -> list[Block]:
    scores = past.summary().set_index(["model", "variable"])
    own, rule = scores.loc[MODEL], scores.loc[RULE].reindex(scores.loc[MODEL].index)
    table = {
        "Figure": [f"{label(name)} ({unit(name)})" for name in own.index],
        "Mean error": own["mae"],
        "Of last week's average": rule["mae"],
        "In the 90 % range, %": (100 * own["coverage_90"]).round().astype(int),
    }
    replay = past.replays[MODEL]
    weather = (
        "the weather that really came, so expect worse" if replay.measured_weather else "no weather forecast"
    )
    caption = f"{len(replay.forecasts)} past forecasts of seven days, which were given {weather}."
    worse = [label(name).lower() for name in own.index[own["mae"] > rule["mae"]]]
    verdict = Note(f"Last week's average has been the better guide here for: {', '.join(worse)}.")
    return [
        *[verdict] * bool(worse),
        Section("Can you trust it?", [Table(pd.DataFrame(table), caption)], folded=True),
    ]
