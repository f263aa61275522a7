"""One house's what-if and advice."""

from typing import Any

import pandas as pd
from starlette.requests import Request

from hortcast.errors import InputError
from hortcast.evaluation.status import Status
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import label
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.report.advice import advice_blocks, evidence_for
from hortcast.report.days import rounded
from hortcast.report.page import Block, Bullets, Link, Note, Part, Section, Table
from hortcast.report.units import Units
from hortcast.report.what_if import limits_of, scenario_blocks
from hortcast.service.pages.fields import asked_in
from hortcast.service.pages.frame import page, part, units_of
from hortcast.service.work.steering import Steering
from hortcast.steering.advice.result import Advice
from hortcast.steering.effects import Effects

_RECORDS_SHOWN = 10


def plans(request: Request, steering: Steering, name: str) -> str:
    """The button that asks for advice, the controls of what-if, and past advice."""
    entry, units = steering.store.entry(name), units_of(request)
    try:
        site, outlook = steering.ahead(entry)
        known, prices = (
            Rollout.of(site, outlook, DAY_HOURS, [None]).experience.known,
            steering.prices(name)["prices"],
        )
    except InputError as reason:
        blocks: list[Block] = [
            Note(asked_in(str(reason)).text),
            Link("Add exports, or answer questions about them", "setup"),
        ]
        return page(request, name, "", [Section("Not yet", blocks)], house=name, tab="plans")
    degrees = units.name("°C")
    sliders: list[tuple[str, str, str, float, float, str]] = [
        (
            "Night temperature",
            "temperature {} at night",
            degrees,
            5 if units.fahrenheit else 3,
            1 if units.fahrenheit else 0.5,
            "setpoint_heating",
        ),
        ("Lamp hours", "lamps {}", "h", 6, 1, "lamps"),
        ("Hours with the screen shut", "screen {}", "h", 4, 1, "screen_energy"),
        ("Humidity limit", "humidity limit {}", "%", 5, 1, "setpoint_humidity"),
    ]
    if "setpoint_deficit" in known and "setpoint_humidity" not in known:
        sliders[-1] = (
            "Humidity limit, as the minimum deficit",
            "deficit {}",
            "g/m³",
            1.5,
            0.25,
            "setpoint_deficit",
        )
    until = f"{pd.Timestamp(prices[-1]['time']) + HOUR:%a %d %b %H:%M}" if prices else None
    sections = [
        Section("What should I do?", [Part("advise.html", {"until": until})]),
        Section("What if…", [Part("what-if.html", {"sliders": sliders, "known": known})]),
    ]
    if past := steering.past_advice(name, _RECORDS_SHOWN):
        sections.append(Section("Earlier advice", [_outcome(record, units) for record in past]))
    return page(request, name, f"Times are local ({site.timezone}).", sections, house=name, tab="plans")


def effects_part(request: Request, status: Status, effects: Effects) -> str:
    """The answer to the controls."""
    start = effects.usual.index[0].tz_convert(effects.forecast.timezone)
    blocks: list[Block] = [Note(str(status))] * status.needs_attention
    blocks.append(
        f"Beside your usual plan, in the {len(effects.usual)} hours from {start:%a %d %b %H:%M}, with 90 % ranges:"
    )
    for name in effects.plans:
        blocks += scenario_blocks(effects, name, units_of(request))
    return part([*blocks, Section("What these figures rest on", limits_of(effects), folded=True)])


def advice_part(request: Request, advice: Advice, number: int | None) -> str:
    """The answer to the button."""
    units, files = units_of(request), [Part("advice-files.html", {"number": number})] * bool(advice.steps)
    return part([*advice_blocks(advice, units), *files, *evidence_for(advice, units, folded=True)])


def _outcome(record: dict[str, Any], units: Units) -> Section:
    rows = []
    for row in record["predicted"]:
        measure, known = (
            row["unit"],
            [row[key] for key in ("q05", "q50", "q95", "measured") if row[key] is not None],
        )
        low, middle, high, *measured = rounded([units.of(value, measure) for value in known])
        when = f"on {pd.Timestamp(row['date']):%a %d %b}" if row["date"] else "over 24 hours"
        rows.append(
            (
                f"{label(row['quantity'])} {when} ({units.name(measure)})",
                f"{middle} ({low} to {high})",
                next(iter(measured), "Not yet"),
            )
        )
    blocks: list[Block] = [
        record["headline"],
        Bullets([units.text(step["action"]) for step in record["steps"]]),
    ]
    blocks.append(Table(pd.DataFrame(rows, columns=["Quantity", "Predicted, if followed", "Measured"])))
    blocks += [Part("advice-files.html", {"number": record["id"]})] * bool(record["steps"])
    return Section(
        f"{pd.Timestamp(record['origin']):%a %d %b %H:%M}: {record['followed']['verdict']}",
        blocks,
        folded=True,
    )
