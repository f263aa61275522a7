"""The climate's part of a run."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.evaluation.backtest import Backtest
from hortcast.evaluation.climate import backtest_climate, outcomes, summarise
from hortcast.evaluation.uncertainty import Uncertainty
from hortcast.forecasters.catalogue import fit
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.climate.baselines import BASELINES
from hortcast.pipeline.outcome import Outcome
from hortcast.report.climate import forecast_section
from hortcast.report.page import Block, Grid, Note, Section
from hortcast.report.track_record import MODEL, WITH_WEATHER, backtest_section, how_wrong, losses_to_baselines
from hortcast.report.uncertainty import uncertainty_charts
from hortcast.site import Site
from hortcast.status import by_age, evidence_in, status_of


@dataclass(frozen=True, eq=False)
class Comparison:
    """A model's backtest without the weather ahead, and the ``outcomes`` of it and its rivals by ``model``."""

    backtest: Backtest
    rows: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """Scores by model and variable."""
        return summarise(self.rows, ["model", "variable"])

    def summary(self) -> dict[str, Any]:
        """The backtest's part of ``summary.json``."""
        forecasts = self.backtest.forecasts
        first, last = (
            forecast.times[0].tz_convert(forecast.timezone) for forecast in (forecasts[0], forecasts[-1])
        )
        scores, by_lead = (
            table.assign(measured_weather=table["model"] == WITH_WEATHER).to_dict("records")
            for table in (self.table, summarise(self.rows, ["model", "variable", "lead"]))
        )
        return {
            "origins": len(forecasts),
            "first": first,
            "last": last,
            "scores": scores,
            "scores_by_lead": by_lead,
        }


def compare(site: Site, model: str = "default", with_weather: bool = False, seed: int = 0) -> Comparison:
    """Backtest a climate model and the naive baselines on the same origins."""
    own = backtest_climate(site, partial(fit, model=model, seed=seed), with_weather=with_weather)
    backtests = dict(zip((MODEL, WITH_WEATHER), own, strict=False))
    backtests |= {
        title: backtest_climate(site, partial(fit, model=name))[0] for name, title in BASELINES.items()
    }
    rows = [outcomes(backtest).assign(model=title) for title, backtest in backtests.items()]
    return Comparison(own[0], pd.concat(rows, ignore_index=True))


def forecast_climate(
    site: Site, name: str, weather: pd.DataFrame | None, seed: int, now: pd.Timestamp
) -> tuple[Outcome, list[Section]]:
    """The outcome, and the report's later sections on the backtest and on uncertainty."""
    model = fit(site, "climate", name, seed)
    assert isinstance(model, ClimateForecaster)
    forecast = model.predict(site, weather, seed=seed, measured_weather=False)
    used_weather = model.window(site, weather).has_weather
    summary: dict[str, Any] = {
        "model": name,
        "description": model.description,
        "start": forecast.times[0].tz_convert(site.timezone),
        "variables": forecast.variables,
        "weather_forecast": used_weather,
        "notes": forecast.notes,
        "backtest": None,
    }
    assumed = "It uses a weather forecast." if used_weather else "It was made without a weather forecast."
    age = by_age("climate", summary["start"], now)
    try:
        comparison = compare(site, name, used_weather, seed)
    except NotEnoughData as reason:
        untested: list[Block] = [Note(f"This forecast could not be tested on your data yet. {reason}")]
        section = forecast_section(site, forecast, assumed, untested, age.is_current)
        return Outcome(
            model, forecast, None, None, summary, section, age & status_of(site, "climate", forecast, {})
        ), []
    backtest, table = comparison.backtest, comparison.table
    section = forecast_section(
        site, forecast, assumed, how_wrong(comparison.rows, forecast.variables), age.is_current
    )
    status = age & status_of(site, "climate", forecast, evidence_in(backtest, "climate"))
    beats_baseline = not losses_to_baselines(table)
    summary |= {"backtest": comparison.summary(), "beats_baseline": beats_baseline}
    details = [
        backtest_section(comparison.rows, model.description, site.timezone),
        _uncertainty(site, backtest),
    ]
    return Outcome(model, forecast, backtest, beats_baseline, summary, section, status), details


def _uncertainty(site: Site, backtest: Backtest) -> Section:
    charts = uncertainty_charts(Uncertainty.from_backtest(backtest, site.hourly), site.timezone)
    lead_in = (
        "How sure the backtest's forecasts were three hours ahead, and how the variables' errors were expected to "
        "move together. The data before the first of them counts as training."
    )
    return Section(
        "Uncertainty and correlation",
        [lead_in, Section("Show the figures", [Grid(list(charts.values()))], folded=True)],
    )
