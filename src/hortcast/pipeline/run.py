"""From a site to a folder of forecasts, backtests, models and one report."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast import __version__
from hortcast.errors import NotEnoughData
from hortcast.evaluation.status import Status, failed
from hortcast.explanation import explain
from hortcast.explanation.wording import sentences
from hortcast.forecast import Forecast
from hortcast.forecasters.sensors import risks_and_probes
from hortcast.glossary import TARGETS, WEATHER
from hortcast.outlook import Outlook
from hortcast.pipeline.findings import Findings
from hortcast.pipeline.outcome import Outcome, work_out
from hortcast.report.drivers import drivers_section
from hortcast.report.page import Section, render
from hortcast.report.quality import quality_section, quality_summary, questions_sections, without_folders
from hortcast.report.risk import risk_report
from hortcast.report.sensors import sensors_section
from hortcast.report.status import status_section
from hortcast.report.tonight import tonight_blocks
from hortcast.site import Site
from hortcast.storage.files import write_csv, write_json, write_text
from hortcast.storage.results import (
    BACKTEST,
    FORECAST,
    MODELS,
    OTHER_BACKTESTS,
    OTHER_FORECASTS,
    REPORT,
    RUN_FILES,
    SENSORS,
    SUMMARY,
    claim,
    publishing,
)
from hortcast.targets import data_ends, target_named
from hortcast.targets.climate import forecast_start
from hortcast.weather import fetch_weather

SUMMARY_VERSION = 1


def run(
    site: Site,
    out: str | Path,
    *,
    model: str = "default",
    weather: pd.DataFrame | None = None,
    picks: Sequence[Any] | None = None,
    seed: int = 0,
    on_step: Callable[[str], None] = lambda step: None,
    now: pd.Timestamp | None = None,
) -> dict[str, Any]:
    """Forecast all that the site has, write the results to ``out``, and return what ``summary.json`` holds.

    Earlier results in ``out`` stay whole unless everything succeeds, and no other file there is touched.

    Args:
        model: The climate model.
        weather: A weather forecast; see ``outlook_for`` for where one comes from otherwise.
        picks: Planned pick dates.
        on_step: Told what is being worked on.
        now: The time by which the data's age is judged.
    """
    claim(Path(out), RUN_FILES)
    now = (pd.Timestamp.now("UTC") if now is None else now).tz_convert(site.timezone)
    outlook, source = outlook_for(site, weather, picks)
    summary: dict[str, Any] = {
        "version": SUMMARY_VERSION,
        "hortcast": __version__,
        "status": None,
        "made": now.isoformat(timespec="seconds"),
        "name": site.config.name,
        "timezone": site.timezone,
        "weather_source": source,
        "risks": None,
        "not_forecast": site.log.withheld,
    }
    outcomes: dict[str, Outcome] = {}
    extras: dict[str, tuple[Forecast, Findings]] = {}
    sections, drivers = questions_sections(site), []
    others = [target for target in data_ends(site) if target != "climate"]
    # A site that has nothing else must fail with what is wrong with its climate.
    for target in ["climate"] * ("climate" not in site.log.withheld or not others) + others:
        on_step(f"Forecasting, backtesting and explaining {target}")
        ahead = outlook if target_named(target).is_picked else replace(outlook, picks=None)
        try:
            outcome = work_out(site, target, ahead, "default" if target in others else model, seed, now)
        except NotEnoughData as reason:
            if target not in others:
                raise
            summary["not_forecast"][target] = str(reason)
            continue
        outcomes[target], found, status = outcome, outcome.findings, {"status": outcome.status.to_dict()}
        if target not in others:
            risks, probes = risks_and_probes(site, outcome.forecast, ahead, seed)
            on_risk, told = risk_report(site, outcome.forecast, risks, found.backtest)
            tonight = tonight_blocks(site, outcome.forecast, risks, outcome.status.is_current)
            sections = [
                Section("Tonight" if outcome.status.is_current else "The last forecast", tonight),
                *sections,
                on_risk,
            ]
            if probes:
                told_of = {"variables": probes.variables, "notes": probes.notes}
                extras[SENSORS] = (
                    probes,
                    Findings(None, None, told_of, sensors_section(site, outcome.forecast, probes)),
                )
            extras |= found.extras
            summary["risks"] = status | told
        explanation = explain(outcome.model, site, ahead, seed=seed)
        reasons = sentences(explanation, found.beats_baseline)
        told = {"importance": explanation.importance.to_dict(), "sentences": reasons}
        summary[target] = status | found.summary | {"drivers": told}
        sections.append(found.section)
        drivers.append(drivers_section(explanation, found.beats_baseline))
    details = [section for outcome in outcomes.values() for section in outcome.findings.details]
    sections += [
        *(found.section for _, found in extras.values()),
        *[Section("What drives these forecasts", drivers)] * bool(drivers),
        *details,
        quality_section(site),
    ]
    summary |= {name: found.summary for name, (_, found) in extras.items()}
    summary["quality"] = quality_summary(site)

    statuses = {target: outcome.status for target, outcome in outcomes.items()}
    statuses |= {
        target: failed(without_folders(why, site)) for target, why in summary["not_forecast"].items()
    }
    summary["status"] = statuses["climate"].to_dict()
    unjudged = ["The crop's risks were not judged."] * ("climate" not in outcomes)
    if picks is not None and "harvest" not in outcomes:
        unjudged.append("The planned picks were not used: there is no forecast of the harvest.")
    subtitle = subtitle_of(site, source)
    page = render(
        site.config.name or "Greenhouse forecast",
        subtitle,
        [status_section(statuses, unjudged), *sections],
        now,
    )
    _write(Path(out), outcomes, extras, summary, page)
    return summary


def statuses_in(summary: dict[str, Any]) -> dict[str, Status]:
    """The status of each target in what ``run`` returned."""
    made = {target: Status.from_dict(summary[target]["status"]) for target in TARGETS if target in summary}
    return made | {target: failed(why) for target, why in summary["not_forecast"].items()}


def subtitle_of(site: Site, source: str | None) -> str:
    """A report's line on its clock, and on the ``source`` of its weather that ``outlook_for`` gives."""
    return " ".join(filter(None, [f"Times are local ({site.timezone}).", source]))


def outlook_for(
    site: Site, weather: pd.DataFrame | None = None, picks: Sequence[Any] | None = None
) -> tuple[Outlook, str | None]:
    """What is known ahead, with the weather taken as a forecast, and a sentence on that weather's source."""
    weather, source = _weather_ahead(site) if weather is None else (weather, None)
    return Outlook.of(site, weather, picks, measured_weather=False), source


def _weather_ahead(site: Site) -> tuple[pd.DataFrame | None, str | None]:
    """The exports' weather beyond the inside climate, continued by Open-Meteo's where the site file asks."""
    if "climate" not in data_ends(site):
        return fetch_weather(site)
    beyond = site.hourly.loc[forecast_start(site) :].reindex(columns=WEATHER).dropna(how="all")
    fetched, source = fetch_weather(site)
    if len(beyond) < 6:  # a station's export often runs a little longer than the greenhouse's
        return fetched, source
    own = "The exports' weather runs past their inside climate, and was taken as the weather forecast."
    return beyond if fetched is None else beyond.combine_first(fetched), " ".join(filter(None, [own, source]))


def _write(
    out: Path,
    outcomes: dict[str, Outcome],
    extras: dict[str, tuple[Forecast, Findings]],
    summary: dict[str, Any],
    report: str,
) -> None:
    made = {target: (outcome.forecast, outcome.findings) for target, outcome in outcomes.items()} | extras
    with publishing(out, RUN_FILES) as scratch:
        for target, outcome in outcomes.items():
            outcome.model.save(scratch / MODELS / target)
        for name, (forecast, found) in made.items():
            write_csv(scratch / OTHER_FORECASTS.get(name, FORECAST.format(name)), forecast.to_frame())
            if found.backtest:
                write_csv(
                    scratch / OTHER_BACKTESTS.get(name, BACKTEST.format(name)), found.backtest.to_frame()
                )
        write_json(scratch / SUMMARY, summary)
        write_text(scratch / REPORT, report)
