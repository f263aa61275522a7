"""One house's night, risks and forecasts."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from starlette.requests import Request

from hortcast.charts.plot import STYLES, Line, Plot
from hortcast.charts.style import COLOURS
from hortcast.crop.risk import Risk
from hortcast.errors import Damaged, InputError
from hortcast.evaluation.risks import TrackRecord, track_records
from hortcast.evaluation.status import Status, failed
from hortcast.evaluation.track_record import MEMORY
from hortcast.forecasters.energy.bill import amounts
from hortcast.glossary import TARGETS, label, unit
from hortcast.outlook import Outlook
from hortcast.periods import DAY, DAY_HOURS, STEP_NAMES
from hortcast.report.days import rounded
from hortcast.report.page import Block, Bullets, Grid, Link, Note, Part, Section, Table, Tile
from hortcast.report.plans import under_forecast
from hortcast.report.risk import risk_section
from hortcast.report.sensors import sensors_section
from hortcast.report.status import status_section
from hortcast.report.tonight import climate_plots, tonight_blocks
from hortcast.report.units import Units
from hortcast.report.week import week_section
from hortcast.service.pages.fields import asked_in
from hortcast.service.pages.frame import page, units_of
from hortcast.service.store import schedules
from hortcast.service.store.database import Entry, unpack_answer
from hortcast.service.views import forecast_in_steps
from hortcast.service.work.issuing import Issued, as_of
from hortcast.service.work.live import Live
from hortcast.service.work.showcase import is_simulated
from hortcast.service.work.steering import Steering
from hortcast.site import Site
from hortcast.steering.effects import LEVELS
from hortcast.steering.prices import hourly_prices, read_prices
from hortcast.steering.usual import usual_plan
from hortcast.targets import data_ends, target_named

_COLOURS = {"heat": 1, "electricity": 4, "harvest": 2}
_DEARER = 0.08  # of the mean price, from which it is worth a word
_AMOUNTS = {"use": "Use", "whole_house": "Whole house", "gas": "Gas", "cost": "Cost"}


def forecasts(request: Request, steering: Steering, name: str) -> str:
    """The status, tonight, the risks, the charts and the downloads."""
    live, units, entry = steering.live, units_of(request), steering.store.entry(name)
    statuses, issued = {}, {}
    try:
        site = live.site(entry)
        known = [*data_ends(site), *site.log.withheld]
    except InputError:
        known = []
    for target in (TARGETS[0], *(target for target in TARGETS[1:] if target in known)):
        try:
            issued[target] = live.current(name, target)
            statuses[target] = Status.from_dict(as_of(issued[target].answer, live.clock())["status"])
        except InputError as reason:
            statuses[target] = failed(asked_in(str(reason)).text)
    more: list[Block] = []
    if is_simulated(entry) and not statuses["climate"].is_current:
        more.append(Part("demo.html", {"root": "../../", "again": True}))
    elif any(status.needs_attention for status in statuses.values()):
        more.append(Link("Add newer exports, or answer questions about them", "setup"))
    sections = [status_section(statuses, more)]
    for target, each in issued.items():
        if target == "climate":
            sections += _climate(steering, entry, site, each, statuses[target], units)
        else:
            sections.append(_records(site, each, units))
    if not is_simulated(entry):
        sections.append(Section("Add newer exports", [Part("drop.html", {"house": name})]))
    sections += [Section("Downloads", [Part("downloads.html", {"targets": list(issued)})])] * bool(issued)
    subtitle = (
        f"Times are local ({entry.timezone}), where it is now {live.clock().tz_convert(entry.timezone):%a %H:%M}."
        if entry.timezone
        else ""
    )
    return page(request, name, subtitle, sections, house=name, tab="page")


def _climate(
    steering: Steering, entry: Entry, site: Site, issued: Issued, status: Status, units: Units
) -> list[Section]:
    answer, forecast = issued.answer, issued.forecast
    tonight = tonight_blocks(site, forecast, issued.risks, status.is_current, units)
    risks = risk_section(
        site, forecast, issued.risks, _risk_records(steering.live, entry, site, issued), False, units
    )
    plan, ask = [], []
    with suppress(InputError):  # the page of plans says why there is none
        known, outlook = steering.ahead(entry)
        own = schedules.plan_of(steering.store, entry, forecast.times[0])
        plan = under_forecast(known, forecast, replace(outlook, plan=own), units)
        if not status.needs_attention:
            ask = [*_on_dear_lamps(steering, entry, known, outlook), Part("ask.html", {})]
    notes = [units.text(note) for note in answer["notes"]]
    notes += ["Made without a weather forecast."] * (not answer["had_weather"])
    evidence = Section("Evidence", [Bullets(notes), *_score(answer, "Same as yesterday", units)], folded=True)
    charts: list[Block] = [Grid(climate_plots(site, forecast, issued.risks, units)), Grid(plan), evidence]
    more = [sensors_section(site, forecast, issued.probes, units)] if issued.probes else []
    with suppress(InputError):  # too short a record
        more.append(week_section(forecast_in_steps(steering.live, entry.name, DAY), None, units))
    return [
        Section("Tonight" if status.is_current else "The last forecast", [*tonight, *ask]),
        risks,
        Section("Climate", charts),
        *more,
    ]


def _on_dear_lamps(steering: Steering, entry: Entry, site: Site, outlook: Outlook) -> list[Block]:
    """A pointer to advice, if the lamps usually burn in hours that are well dearer than the day's mean."""
    usual = usual_plan(site, outlook, DAY_HOURS)
    price = hourly_prices(
        site, "electricity", read_prices(site, steering.prices_of(entry, site)), usual.index
    )[0]
    if "lamps" not in usual or not usual["lamps"].any() or np.isnan(price).any():
        return []
    lit, money = np.average(price, weights=usual["lamps"]), site.config.prices.currency
    words = f"Your lamps usually burn when power is dear: {lit:.3g} {money} a kWh, "
    words += f"against {price.mean():.3g} over these 24 hours."
    return [Note(words)] * bool(lit - price.mean() > _DEARER * np.abs(price).mean())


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


def _records(site: Site, issued: Issued, units: Units) -> Section:
    forecast, answer = issued.forecast, issued.answer
    target, step, measure = forecast.target, STEP_NAMES[forecast.step], unit(forecast.target)
    times, span = (
        forecast.times.tz_convert(site.timezone),
        f"{len(forecast.times)} {STEP_NAMES[forecast.step]}s",
    )
    tiles, lines = [], []
    for number, name in enumerate(forecast.variables):
        total = np.quantile(forecast.paths(name).sum(axis=1), LEVELS)
        if target_named(target).is_picked:
            kinds = [(label(name), measure, 1.0)] + [("Whole house", "kg", site.config.floor_m2 or 1)] * bool(
                site.config.floor_m2 and len(forecast.variables) == 1
            )
        else:
            kinds = [(_AMOUNTS[each.name], each.unit, each.factor) for each in amounts(site, target)]
        for title, own, factor in kinds:
            low, middle, high = rounded(units.of(total * factor, own))
            tiles.append(Tile(f"{title}, {span}", middle, units.name(own), f"Likely {low} to {high}"))
        bands = units.of(np.quantile(forecast.paths(name), LEVELS, axis=0), measure)
        lines.append(
            Line(
                label(name),
                bands[1],
                (_COLOURS[target] + number) % len(COLOURS),
                STYLES[number % len(STYLES)],
                bands[::2],
            )
        )
    plot = Plot(
        f"{label(target)} a {step}",
        units.name(measure),
        times,
        lines,
        f"9 {step}s in 10 should fall inside the band.",
        is_low=True,
    )
    evidence = Section(
        "Evidence",
        [Bullets(answer["notes"]), *_score(answer, f"Same as the last {step} known", units)],
        folded=True,
    )
    return Section(f"{label(target)} from {times[0].day} {times[0]:%B}", [Grid(tiles), plot, evidence])


def _score(answer: dict[str, Any], naive: str, units: Units) -> list[Block]:
    rows = [
        {
            "Of": f"{label(name)} ({units.name(answer['units'][name])})",
            "Mean error": units.of(score["mae"], answer["units"][name], is_change=True),
            naive: units.of(
                np.nan if score["mae_naive"] is None else score["mae_naive"],
                answer["units"][name],
                is_change=True,
            ),
            "In the 90 % band (%)": round(100 * score["coverage_90"]),
            "Steps checked": score["steps"],
        }
        for name, score in answer["score"].items()
        if score
    ]
    if not rows:
        return [
            "No forecast has been checked yet, so the bands are kept wide. The offline report tests them on your past."
        ]
    return [
        Table(pd.DataFrame(rows), "Running score: forecasts issued here, against what was then measured.")
    ]
