"""From a site to a folder of forecasts, backtests, models and one report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast.evaluation.own_backtests import MODEL
from hortcast.evaluation.status import Status, failed
from hortcast.glossary import TARGETS
from hortcast.messages import IN_REPORT
from hortcast.pipeline.ahead import gather
from hortcast.pipeline.bulletin import HOURS, WEEK_AHEAD
from hortcast.pipeline.issuing import subjects_of
from hortcast.pipeline.review import OnStep, issue_and_review, report_of
from hortcast.pipeline.summary import summary_of
from hortcast.site import Site
from hortcast.storage.files import write_csv, write_json, write_text
from hortcast.storage.results import (
    MODELS,
    REPORT,
    RUN_FILES,
    SENSORS,
    SUMMARY,
    WEEK,
    backtest_file,
    claim,
    forecast_file,
    publishing,
)
from hortcast.targets import data_ends


def run(
    site: Site,
    out: str | Path,
    *,
    model: str = "default",
    weather: pd.DataFrame | None = None,
    picks: Sequence[Any] | None = None,
    seed: int = 0,
    on_step: OnStep = lambda step: None,
    now: pd.Timestamp | None = None,
) -> dict[str, Any]:
    """Forecast all that the site has, write the results to ``out``, and return what ``summary.json`` holds.

    Earlier results in ``out`` stay whole unless everything succeeds, and no other file there is touched.

    Args:
        model: The climate model.
        weather: A weather forecast; see ``gather`` for where one comes from otherwise.
        picks: Planned pick dates.
        on_step: Told what is being worked on.
        now: The time by which the data's age is judged.
    """
    claim(Path(out), RUN_FILES)
    (site, outlook, source), now = gather(site, weather, picks), now or pd.Timestamp.now("UTC")
    # A climate that waits for an answer stops the run only if there is nothing else.
    needs_climate = "climate" not in site.log.withheld or not data_ends(site).keys() - {"climate"}
    models = {"climate": model} if needs_climate else {}
    bulletin, review = issue_and_review(site, outlook, source, now, subjects_of(site), models, seed, on_step)
    if needs_climate and HOURS in bulletin.failures:
        raise bulletin.failures[HOURS]
    summary, report = summary_of(site, bulletin, review, source), report_of(site, bulletin, review, IN_REPORT)
    with publishing(Path(out), RUN_FILES) as scratch:
        for subject, issued in bulletin.issued.items():
            name = WEEK if subject == WEEK_AHEAD else subject.target
            write_csv(scratch / forecast_file(name), issued.forecast.to_frame())
            if backtest := review.backtests.get(subject):
                write_csv(scratch / backtest_file(name), backtest.replays[MODEL].to_frame())
            if issued.probes:
                write_csv(scratch / forecast_file(SENSORS), issued.probes.to_frame())
            if name in TARGETS:
                bulletin.models[name].save(scratch / MODELS / name)
        write_json(scratch / SUMMARY, summary)
        write_text(scratch / REPORT, report)
    return summary


def under_way_in(summary: dict[str, Any]) -> list[dict[str, Any]]:
    """The faults in what ``run`` returned that last and are not marked."""
    faults = (summary.get("faults") or {}).get("faults", [])
    return [fault for fault in faults if fault["end"] is None and fault["mark"] is None]


def statuses_in(summary: dict[str, Any]) -> dict[str, Status]:
    """The status of each target in what ``run`` returned."""
    made = {target: Status.from_dict(summary[target]["status"]) for target in TARGETS if target in summary}
    return made | {target: failed(why) for target, why in summary["not_forecast"].items()}
