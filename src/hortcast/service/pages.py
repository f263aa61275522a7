"""The pages that people read: all compartments by risk, and one compartment in full."""

import threading
from typing import Any

import pandas as pd

from hortcast.crop.risk import Risk, in_words
from hortcast.errors import InputError
from hortcast.evaluation.risks import TrackRecord, track_records
from hortcast.forecasters.daily import DAY
from hortcast.glossary import label
from hortcast.report.climate import fan_charts
from hortcast.report.page import Block, Grid, Link, Note, Section, Table, render
from hortcast.report.risk import risk_section
from hortcast.service.issuing import Issued, as_of, data_ends
from hortcast.service.live import Live
from hortcast.service.store import Entry, unpack_answer
from hortcast.service.verification import MEMORY
from hortcast.site import Site

_DRAWING = threading.Lock()  # matplotlib's style settings are shared by all threads
_STEPS = {"heat": "Day", "electricity": "Day", "harvest": "Week from"}


def overview(live: Live) -> str:
    """Every compartment, the one with the likeliest risk first. Stale ones are set apart."""
    fresh, lacking = [], []
    for entry in live.store.entries():
        answer, link = live.latest(entry), Link(entry.name, f"sites/{entry.name}/page")
        if answer is None or answer["stale"]:
            lacking.append(
                {"Compartment": link, "Why": answer["notes"][0] if answer else "No climate forecast yet."}
            )
        elif answer["risks"] and (worst := answer["risks"][0])["probability"] >= 0.05:
            fresh.append((worst["probability"], link, f"{worst['label']}: {worst['statement']}"))
        else:
            fresh.append(
                (0, link, f"Every risk has {in_words(0)} chance" if answer["risks"] else "None is judged")
            )
    sections = []
    if fresh:
        rows = [row[1:] for row in sorted(fresh, key=lambda row: -row[0])]
        sections.append(
            Section("By risk", [Table(pd.DataFrame(rows, columns=["Compartment", "Likeliest risk"]))])
        )
    if lacking:
        sections.append(Section("Without a current forecast", [Table(pd.DataFrame(lacking))]))
    empty = Section("No compartments yet", ["Post an export to /sites/NAME/readings to add one."])
    return render(
        "Compartments", f"The next 24 hours, as of {live.clock():%Y-%m-%d %H:%M} UTC.", sections or [empty]
    )


def compartment(live: Live, name: str) -> str:
    """One compartment's risks, forecasts and running scores."""
    entry = live.store.entry(name)
    try:
        site, sections = live.site(entry), []
    except InputError as reason:
        return render(name, "", [Section("Climate", [Note(str(reason))])])
    for target in ("climate", *(target for target in _STEPS if target in data_ends(site))):
        try:
            issued = live.current(name, target)
        except InputError as reason:
            sections.append(Section(label(target).capitalize(), [Note(str(reason))]))
        else:
            answer = as_of(issued.answer, live.clock())
            sections += _climate(live, entry, site, issued) if target == "climate" else [_records(answer)]
    sections.append(Section("Other compartments", [Link("All compartments, by risk", "../../")]))
    return render(name, f"Times are local ({entry.timezone or 'no time zone yet'}).", sections)


def _climate(live: Live, entry: Entry, site: Site, issued: Issued) -> list[Section]:
    answer = as_of(issued.answer, live.clock())
    records = _risk_records(live, entry, site, issued)
    with _DRAWING:
        risks = risk_section(site, issued.forecast, issued.risks, records, measured_weather=False)
        charts = Grid(fan_charts(site, issued.forecast))
    notes = answer["notes"][answer["stale"] :] or (
        [] if answer["had_weather"] else ["Made without a weather forecast."]
    )
    return [
        *([Section("Stale data", [Note(answer["notes"][0])])] if answer["stale"] else []),
        risks,
        Section("Climate", [*notes, charts, _score(answer, "Same as yesterday")]),
    ]


def _risk_records(live: Live, entry: Entry, site: Site, issued: Issued) -> dict[str, TrackRecord]:
    """Past chances, for the risks whose limits are still the same."""
    since = int((issued.forecast.times[0] - MEMORY * DAY).timestamp())
    current = {risk.name: (risk.limit, risk.summary()["limit"]) for risk in issued.risks}
    past = []
    for origin, packed in live.store.first_issued(entry, "climate", since, "origin, answer"):
        risks = [
            Risk(told["name"], current[told["name"]][0], told["probability"], None, False, told["last_week"])
            for told in unpack_answer(packed)["risks"]
            if told["last_week"] is not None
            and told["name"] in current
            and told["limit"] == current[told["name"]][1]
        ]
        past.append((pd.Timestamp(origin, unit="s", tz="UTC"), risks))
    return track_records(site, past, len(issued.forecast.times))


def _records(answer: dict[str, Any]) -> Section:
    target, step = answer["target"], _STEPS[answer["target"]]
    table = pd.DataFrame(
        {
            step: row["time"][:10],
            "Of": label(row["variable"]),
            "Low": row["q05"],
            "Expected": row["q50"],
            "High": row["q95"],
        }
        for row in answer["forecast"]
    )
    caption = f"In {next(iter(answer['units'].values()))}. Nine in ten should fall between low and high."
    naive = "Same as the last week known" if target == "harvest" else "Same as the last day known"
    shown = table if len(answer["units"]) > 1 else table.drop(columns="Of")
    notes: list[Block] = [
        Note(note) if answer["stale"] and not place else note for place, note in enumerate(answer["notes"])
    ]
    return Section(label(target), [*notes, Table(shown, caption), _score(answer, naive)])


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
