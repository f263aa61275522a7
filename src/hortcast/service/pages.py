"""The pages that people read: all compartments by risk, and one compartment in full."""

import threading
from typing import Any

import pandas as pd

from hortcast.crop.risk import Risk
from hortcast.errors import Damaged, InputError
from hortcast.evaluation.risks import TrackRecord, track_records
from hortcast.glossary import TARGETS, label
from hortcast.periods import DAY, STEP_NAMES
from hortcast.report.climate import fan_charts
from hortcast.report.page import Grid, Link, Section, Table, render
from hortcast.report.risk import risk_section
from hortcast.report.status import House, index_sections, status_section
from hortcast.service.issuing import Issued, as_of
from hortcast.service.live import Live
from hortcast.service.store import Entry, unpack_answer
from hortcast.service.verification import MEMORY
from hortcast.site import Site
from hortcast.status import Status, failed
from hortcast.targets import data_ends, target_named

_DRAWING = threading.Lock()  # matplotlib's style settings are shared by all threads


def overview(live: Live) -> str:
    """Every compartment: first those that need attention, and then the others by their likeliest risk."""
    houses = []
    for entry in live.store.entries():
        answer, link = live.standing(entry), Link(entry.name, f"sites/{entry.name}/page")
        status = Status.from_dict(answer["status"])
        houses.append(House(link, status, answer.get("risks", []), len(answer.get("not_judged", []))))
    empty = Section("No compartments yet", ["Post an export to /sites/NAME/readings to add one."])
    sections = index_sections(houses, "Compartment") or [empty]
    return render(
        "Compartments", "Risks are for the 24 hours from each one's last reading.", sections, live.clock()
    )


def compartment(live: Live, name: str) -> str:
    """One compartment's status, risks, forecasts and running scores."""
    entry, now = live.store.entry(name), live.clock()
    back = Section("Other compartments", [Link("All compartments, by risk", "../../")])
    try:
        site = live.site(entry)
    except InputError as reason:
        return render(name, "", [status_section({"climate": failed(reason)}), back], now)
    statuses, sections, known = {}, [], [*data_ends(site), *site.log.withheld]
    for target in (TARGETS[0], *(target for target in TARGETS[1:] if target in known)):
        try:
            issued = live.current(name, target)
        except InputError as reason:
            statuses[target] = failed(reason)
        else:
            answer = as_of(issued.answer, now)
            statuses[target] = Status.from_dict(answer["status"])
            sections += (
                _climate(live, entry, site, issued) if target == "climate" else [_records(issued.answer)]
            )
    subtitle = f"Times are local ({site.timezone})."
    return render(name, subtitle, [status_section(statuses), *sections, back], now.tz_convert(site.timezone))


def _climate(live: Live, entry: Entry, site: Site, issued: Issued) -> list[Section]:
    answer, records = issued.answer, _risk_records(live, entry, site, issued)
    with _DRAWING:
        risks = risk_section(site, issued.forecast, issued.risks, records, measured_weather=False)
        charts = Grid(fan_charts(site, issued.forecast))
    notes = answer["notes"] or ([] if answer["had_weather"] else ["Made without a weather forecast."])
    return [risks, Section("Climate", [*notes, charts, _score(answer, "Same as yesterday")])]


def _risk_records(live: Live, entry: Entry, site: Site, issued: Issued) -> dict[str, TrackRecord]:
    """Past chances, for the risks whose limits are still the same."""
    since = int((issued.forecast.times[0] - MEMORY * DAY).timestamp())
    current = {risk.name: (risk.limit, risk.summary()["limit"]) for risk in issued.risks}
    past = []
    for origin, packed in live.store.first_issued(entry, "climate", since, "origin, answer"):
        try:
            told_then = unpack_answer(packed)["risks"]
        except Damaged:
            continue
        risks = [
            Risk(told["name"], current[told["name"]][0], told["probability"], None, False, told["last_week"])
            for told in told_then
            if told["last_week"] is not None
            and told["name"] in current
            and told["limit"] == current[told["name"]][1]
        ]
        past.append((pd.Timestamp(origin, unit="s", tz="UTC"), risks))
    return track_records(site, past, len(issued.forecast.times))


def _records(answer: dict[str, Any]) -> Section:
    target, step = answer["target"], STEP_NAMES[target_named(answer["target"]).step]
    table = pd.DataFrame(
        {
            {"day": "Day", "week": "Week from"}[step]: row["time"][:10],
            "Of": label(row["variable"]),
            "Low": row["q05"],
            "Expected": row["q50"],
            "High": row["q95"],
        }
        for row in answer["forecast"]
    )
    caption = f"In {next(iter(answer['units'].values()))}. Nine in ten should fall between low and high."
    naive = f"Same as the last {step} known"
    shown = table if len(answer["units"]) > 1 else table.drop(columns="Of")
    return Section(label(target), [*answer["notes"], Table(shown, caption), _score(answer, naive)])


def _score(answer: dict[str, Any], naive: str) -> Section:
    rows = [
        {
            "Of": f"{label(name)} ({answer['units'][name]})",
            "Mean error": score["mae"],
            naive: score["mae_naive"],
            "In the 90 % band (%)": round(100 * score["coverage_90"]),
            "Steps checked": score["steps"],
        }
        for name, score in answer["score"].items()
        if score
    ]
    if not rows:
        return Section(
            "Running score", ["No forecast has been checked yet. Until then, the bands are kept wide."]
        )
    return Section(
        "Running score", [Table(pd.DataFrame(rows), "Forecasts issued here, against what was then measured.")]
    )
