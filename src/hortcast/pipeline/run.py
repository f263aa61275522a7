"""From a site to a folder of forecasts, backtests, models and one report."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast import __version__
from hortcast.errors import NotEnoughData
from hortcast.explanation import explain
from hortcast.explanation.wording import sentences
from hortcast.forecasters.climate.windows import forecast_start
from hortcast.glossary import TARGETS, WEATHER
from hortcast.output import write_csv, write_json, write_text
from hortcast.pipeline.climate import forecast_climate
from hortcast.pipeline.outcome import Outcome
from hortcast.pipeline.planning import plan
from hortcast.report.drivers import drivers_section
from hortcast.report.page import Section, render
from hortcast.report.quality import quality_section, quality_summary, questions_sections, without_folders
from hortcast.report.risk import risk_report
from hortcast.report.status import status_section
from hortcast.results import RUN_FILES, claim, publishing
from hortcast.site import Site
from hortcast.status import Status, failed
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
        weather: A weather forecast; see ``outlook`` for where one comes from otherwise.
        picks: Planned pick dates.
        on_step: Told what is being worked on.
        now: The time by which the data's age is judged.
    """
    claim(Path(out), RUN_FILES)
    now = (pd.Timestamp.now("UTC") if now is None else now).tz_convert(site.timezone)
    weather, source = outlook(site, weather)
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
    outcomes, sections = {}, questions_sections(site)
    details: list[Section] = []
    if "climate" not in site.log.withheld or not _other_targets(site):
        on_step("Forecasting and backtesting the climate")
        climate, details = forecast_climate(site, model, weather, seed, now)
        risks, summary["risks"] = risk_report(site, climate.forecast, climate.backtest)
        summary["risks"] = {"status": climate.status.to_dict()} | summary["risks"]
        outcomes["climate"] = climate
        sections += [risks, climate.section]
    for target in _other_targets(site):
        on_step(f"Forecasting and backtesting {target}")
        try:
            outcomes[target] = plan(site, target, weather, picks, seed, now)
            sections.append(outcomes[target].section)
        except NotEnoughData as reason:
            summary["not_forecast"][target] = str(reason)

    on_step("Explaining the forecasts")
    drivers = []
    for target, outcome in outcomes.items():
        options: dict[str, Any] = {"picks": picks} if target == "harvest" else {}
        explanation = explain(outcome.model, site, weather, seed=seed, measured_weather=False, **options)
        drivers.append(drivers_section(explanation, outcome.beats_baseline))
        told = {
            "importance": explanation.importance.to_dict(),
            "sentences": sentences(explanation, outcome.beats_baseline),
        }
        summary[target] = {"status": outcome.status.to_dict()} | outcome.summary | {"drivers": told}
    sections += [
        *[Section("What drives these forecasts", drivers)] * bool(drivers),
        *details,
        quality_section(site),
    ]
    summary["quality"] = quality_summary(site)

    statuses = {target: outcome.status for target, outcome in outcomes.items()}
    statuses |= {
        target: failed(without_folders(why, site)) for target, why in summary["not_forecast"].items()
    }
    summary["status"] = statuses["climate"].to_dict()
    unjudged = ["The crop's risks were not judged."] * ("climate" not in outcomes)
    subtitle = " ".join(filter(None, [f"Times are local ({site.timezone}).", source]))
    page = render(
        site.config.name or "Greenhouse forecast",
        subtitle,
        [status_section(statuses, unjudged), *sections],
        now,
    )
    _write(Path(out), outcomes, summary, page)
    return summary


def statuses_in(summary: dict[str, Any]) -> dict[str, Status]:
    """The status of each target in what ``run`` returned."""
    made = {target: Status.from_dict(summary[target]["status"]) for target in TARGETS if target in summary}
    return made | {target: failed(why) for target, why in summary["not_forecast"].items()}


def outlook(site: Site, given: pd.DataFrame | None = None) -> tuple[pd.DataFrame | None, str | None]:
    """The weather to come, and a sentence on its source.

    It is the ``given`` forecast, or else the weather rows that the exports hold beyond the inside climate,
    continued by Open-Meteo's forecast where the site file asks for that.
    """
    if given is not None:
        return given, None
    if "climate" in site.log.withheld:
        return fetch_weather(site)
    beyond = site.hourly.loc[forecast_start(site) :].reindex(columns=WEATHER).dropna(how="all")
    fetched, source = fetch_weather(site)
    if len(beyond) < 6:  # a station's export often runs a little longer than the greenhouse's
        return fetched, source
    own = "The exports' weather runs past their inside climate, and was taken as the weather forecast."
    return beyond if fetched is None else beyond.combine_first(fetched), " ".join(filter(None, [own, source]))


def _other_targets(site: Site) -> list[str]:
    energy = [
        name for name in ("heat", "electricity") if name in site.daily and site.daily[name].notna().any()
    ]
    return energy + ["harvest"] * (len(site.harvests) > 0)


def _write(out: Path, outcomes: dict[str, Outcome], summary: dict[str, Any], report: str) -> None:
    with publishing(out, RUN_FILES) as scratch:
        for target, outcome in outcomes.items():
            outcome.model.save(scratch / "models" / target)
            write_csv(scratch / f"forecast-{target}.csv", outcome.forecast.to_frame())
            if outcome.backtest:
                write_csv(scratch / f"backtest-{target}.csv", outcome.backtest.to_frame())
        write_json(scratch / "summary.json", summary)
        write_text(scratch / "report.html", report)
