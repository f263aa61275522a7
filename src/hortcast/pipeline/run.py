"""From a site to a folder of forecasts, backtests, models and one report."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast import __version__
from hortcast.errors import NotEnoughData
from hortcast.explanation import explain
from hortcast.explanation.wording import sentences
from hortcast.forecasters.catalogue import MODELS
from hortcast.forecasters.climate.windows import forecast_start
from hortcast.glossary import WEATHER, label
from hortcast.output import staging, write_csv, write_json, write_text
from hortcast.pipeline.climate import forecast_climate
from hortcast.pipeline.outcome import Outcome
from hortcast.pipeline.planning import plan
from hortcast.report.drivers import drivers_section
from hortcast.report.page import Note, Section, render
from hortcast.report.quality import quality_section, quality_summary, questions_sections
from hortcast.report.risk import risk_report
from hortcast.site import Site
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
) -> dict[str, Any]:
    """Forecast all that the site has, write the results to ``out``, and return what ``summary.json`` holds.

    Earlier results in ``out`` stay whole unless everything succeeds.

    Args:
        model: The climate model.
        weather: A weather forecast; see ``outlook`` for where one comes from otherwise.
        picks: Planned pick dates.
        on_step: Told what is being worked on.
    """
    weather, source = outlook(site, weather)
    summary: dict[str, Any] = {
        "version": SUMMARY_VERSION,
        "hortcast": __version__,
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
        climate, details = forecast_climate(site, model, weather, seed)
        risks, summary["risks"] = risk_report(site, climate.forecast, climate.backtest)
        outcomes["climate"] = climate
        sections += [risks, climate.section]
    for target in _other_targets(site):
        on_step(f"Forecasting and backtesting {target}")
        try:
            outcomes[target] = plan(site, target, weather, picks, seed)
            sections.append(outcomes[target].section)
        except NotEnoughData as reason:
            summary["not_forecast"][target] = str(reason)
            sections.append(Section(label(target), [Note(str(reason))]))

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
        summary[target] = outcome.summary | {"drivers": told}
    sections += [
        *[Section("What drives these forecasts", drivers)] * bool(drivers),
        *details,
        quality_section(site),
    ]
    summary["quality"] = quality_summary(site)

    subtitle = " ".join(filter(None, [f"Times are local ({site.timezone}).", source]))
    _write(
        Path(out), outcomes, summary, render(site.config.name or "Greenhouse forecast", subtitle, sections)
    )
    return summary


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
    with staging(out) as scratch:
        for target, outcome in outcomes.items():
            outcome.model.save(scratch / "models" / target)
            write_csv(scratch / f"forecast-{target}.csv", outcome.forecast.to_frame())
            if outcome.backtest:
                write_csv(scratch / f"backtest-{target}.csv", outcome.backtest.to_frame())
        write_json(scratch / "summary.json", summary)
        write_text(scratch / "report.html", report)
        written = {path.name for path in scratch.iterdir()}
    # An earlier run's forecast of something that this run lacks must not pass for a fresh one.
    for name in {f"{kind}-{target}.csv" for kind in ("forecast", "backtest") for target in MODELS} - written:
        (out / name).unlink(missing_ok=True)
