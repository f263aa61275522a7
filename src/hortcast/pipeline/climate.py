"""The climate's part of a run."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from hortcast.errors import NotEnoughData
from hortcast.evaluation.backtest import Backtest
from hortcast.evaluation.climate import MODEL, Fits, compare, fits_of
from hortcast.evaluation.replay import Replay
from hortcast.evaluation.uncertainty import Uncertainty
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.outlook import Outlook
from hortcast.periods import DAY
from hortcast.pipeline.findings import Findings
from hortcast.pipeline.week import week_findings
from hortcast.report.climate import forecast_section
from hortcast.report.page import Block, Grid, Note, Section
from hortcast.report.plans import under_forecast
from hortcast.report.track_record import backtest_section, how_wrong, losses_to_baselines
from hortcast.report.uncertainty import uncertainty_charts
from hortcast.site import Site
from hortcast.storage.results import WEEK


def climate_findings(
    site: Site, model: Forecaster, forecast: Forecast, outlook: Outlook, seed: int, is_current: bool
) -> Findings:
    """The hourly forecast's, with the week ahead among its extras if the model has one."""
    fits = fits_of(model.name, seed)
    found = _hourly(site, model, fits, forecast, outlook, seed, is_current)
    with suppress(NotEnoughData):
        if DAY in getattr(model, "other_steps", ()):
            return replace(found, extras={WEEK: week_findings(site, model, fits, outlook, seed)})
    return found


def _hourly(
    site: Site,
    model: Forecaster,
    fits: Fits,
    forecast: Forecast,
    outlook: Outlook,
    seed: int,
    is_current: bool,
) -> Findings:
    """The past forecasts are blind. If the live one has weather, a second set is given the measured weather."""
    summary: dict[str, Any] = {
        "model": model.name,
        "description": model.description,
        "start": forecast.times[0].tz_convert(site.timezone),
        "variables": forecast.variables,
        "weather_forecast": bool(forecast.weather),
        "notes": forecast.notes,
        "backtest": None,
    }
    assumed = "It uses a weather forecast." if forecast.weather else "It was made without a weather forecast."
    plan = under_forecast(site, forecast, outlook)
    try:
        past = compare(site, fits, bool(forecast.weather), seed)
    except NotEnoughData as reason:
        untested: list[Block] = [Note(f"This forecast could not be tested on your data yet. {reason}")]
        return Findings(
            None, None, summary, forecast_section(site, forecast, assumed, untested, is_current, plan)
        )
    section = forecast_section(site, forecast, assumed, how_wrong(past, forecast.variables), is_current, plan)
    own, beats_baseline = past.replays[MODEL], not losses_to_baselines(past.summary())
    summary |= {"backtest": scores_by_lead(past), "beats_baseline": beats_baseline}
    details = [backtest_section(past, model.description, site.timezone), _uncertainty(site, own)]
    return Findings(own, beats_baseline, summary, section, details)


def scores_by_lead(past: Backtest) -> dict[str, Any]:
    """A backtest of hours, as ``summary.json`` has it."""
    origins = [made.times[0].tz_convert(made.timezone) for made in past.replays[MODEL].forecasts]
    scores, by_lead = (
        past.summary(by, joint=True).rename(columns={"coverage_90": "coverage90"}).to_dict("records")
        for by in (["model", "variable"], ["model", "variable", "lead"])
    )
    span = {"origins": len(origins), "first": origins[0], "last": origins[-1]}
    return span | {"scores": scores, "scores_by_lead": by_lead}


def _uncertainty(site: Site, backtest: Replay) -> Section:
    charts = uncertainty_charts(Uncertainty.from_backtest(backtest, site.hourly), site.timezone)
    lead_in = (
        "How sure the backtest's forecasts were three hours ahead, and how the variables' errors were expected to "
        "move together. The data before the first of them counts as training."
    )
    return Section(
        "Uncertainty and correlation",
        [lead_in, Section("Show the figures", [Grid(list(charts.values()))], folded=True)],
    )
