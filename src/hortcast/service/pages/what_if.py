"""One house's what-if and advice."""

from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from starlette.requests import Request

from hortcast.errors import InputError
from hortcast.evaluation.status import Status
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Amount, Message, Reader
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.report.advice import advice_blocks, entry_table, evidence_for
from hortcast.report.page import Block, Link, Note, Part, Section, Table
from hortcast.report.what_if import basis_section, scenario_blocks
from hortcast.service.access import actor_of
from hortcast.service.pages.frame import page, part, reader_of
from hortcast.service.pages.setup import questions_section
from hortcast.service.work.steering import Steering
from hortcast.steering.advice.periods import Period
from hortcast.steering.advice.result import Advice, Saving
from hortcast.steering.costs import Costs
from hortcast.steering.effects import Effects
from hortcast.steering.prices import with_surcharge
from hortcast.steering.unnamed_settings import unnamed_settings

_RECORDS_SHOWN = 10
_FEW_SAMPLES = 2  # enough to find out which costs can be told


class Slider(NamedTuple):
    """It moves a ``setting`` by up to ``reach`` either way. ``words`` are what the parser is given.

    The address holds its value over ``scale``, which is in the glossary's unit whatever the reader's.
    """

    setting: str
    words: str
    unit: str
    reach: float
    step: float
    scale: float = 1


_NIGHT = Slider("setpoint_heating", "temperature {} at night", "°C", reach=3, step=0.5)
_OTHERS = (
    Slider("lamps", "lamps {}", "h", reach=6, step=1),
    Slider("screen_energy", "screen {}", "h", reach=4, step=1),
    Slider("setpoint_humidity", "humidity limit {}", "%", reach=5, step=1),
    Slider("setpoint_deficit", "deficit {}", "g/m³", reach=1.5, step=0.25),
)


def plans(request: Request, steering: Steering, name: str, question: int = 1) -> str:
    """The button that asks for advice, the controls of what-if, and past advice; each only where it can work."""
    entry, reader = steering.store.entry(name), reader_of(request)
    may_change = actor_of(request).may("change", name)
    try:
        site, outlook = steering.ahead(entry)
        rollout, prices = Rollout.of(site, outlook, DAY_HOURS, [None]), steering.prices_of(entry, site)
        costs = Costs.of(
            site, rollout, replace(outlook, plan=None), with_surcharge(site, prices), _FEW_SAMPLES, 0
        )
    except InputError as reason:
        rights = {"may_connect": actor_of(request).may("administer"), "may_change": may_change}
        blocks: list[Block] = [Note(reason.message), Part("mend.html", rights)]
        return page(
            request,
            name,
            "",
            [Section(Message("page.not_yet"), blocks)],
            entry.timezone,
            house=name,
            tab="plans",
        )
    night = _NIGHT._replace(unit="°F", reach=6, step=1, scale=1.8) if reader.fahrenheit else _NIGHT
    sliders = {
        Message(f"page.slider_{each.setting}"): each
        for each in (night, *_OTHERS)
        if each.setting in rollout.experience.known
    }
    until = None if prices is None else prices.index[-1].tz_convert(site.timezone) + HOUR
    advice: list[Block] = [Part("advise.html", {})]
    if costs.energy_price is None and costs.items:
        advice += [Message("advice.cannot_save"), Link(Message("page.to_the_settings"), "setup")]
    if (status := steering.live.bulletins.standing(entry).status()).needs_attention:
        advice = [Note(Message("advice.withheld", reason=status.reasons[0]))]
    advice.append(Part("prices.html", {"until": until}) if "electricity" in costs.items else None)
    past: list[Block] = [_outcome(record, reader) for record in steering.past_advice(name, _RECORDS_SHOWN)]
    planned = list(outlook.plan.settings.dropna(axis=1, how="all")) if outlook.plan else []
    plan = Part("plan.html", {"settings": planned, "may_change": may_change})
    sections = [
        questions_section(request, steering.live, entry, unnamed_settings(site), question),
        Section(Message("page.the_plan"), [plan]) if planned else None,
        Section(
            Message("page.what_should_i_do"), advice if may_change else [Message("page.advice_needs_change")]
        ),
        Section(Message("page.what_if"), [Part("what-if.html", {"sliders": sliders})]),
        Section(Message("page.earlier_advice"), [_total(steering.savings(name)), *past]) if past else None,
    ]
    subtitle = Message("report.local_times", timezone=site.timezone)
    return page(request, name, subtitle, sections, site.timezone, house=name, tab="plans")


def effects_part(request: Request, status: Status, effects: Effects) -> str:
    """The answer to the controls."""
    start = effects.usual.index[0].tz_convert(effects.forecast.timezone)
    blocks: list[Block] = [
        Note(status.message) if status.needs_attention else None,
        Message(
            "effects.beside", is_planned=bool(effects.forecast.plan), hours=len(effects.usual), start=start
        ),
    ]
    for name in effects.plans:
        blocks += scenario_blocks(effects, name, reader_of(request))
    return part(request, [*blocks, basis_section(effects, folded=True)])


def advice_part(request: Request, advice: Advice, number: int | None) -> str:
    """The answer to the button."""
    files = Part("advice-files.html", {"number": number}) if advice.steps else None
    reader = reader_of(request)
    return part(request, [*advice_blocks(advice, reader, files), *evidence_for(advice, reader, folded=True)])


def _total(savings: dict[str, Any]) -> Message | None:
    if not savings["total"]:
        return None
    amounts = [Saving(**total).in_words(is_past=True) for total in savings["total"]]
    return Message("page.running_total", amounts=amounts, since=pd.Timestamp(savings["since"]))


def _outcome(record: dict[str, Any], reader: Reader) -> Section:
    """From the record's figures, since its sentences were kept in °C and m²."""
    start, rows = pd.Timestamp(record["origin"]), []
    for row in record["predicted"]:
        known = [row[key] for key in ("q05", "q50", "q95", "measured") if row[key] is not None]
        low, middle, high, *measured = Amount.alike(known, row["unit"])
        date = row["date"] and pd.Timestamp(row["date"])
        rows.append(
            (
                reader.heading(Message("page.predicted", quantity=row["quantity"], date=date), row["unit"]),
                reader("report.with_range", low=low, middle=middle, high=high),
                reader.number(measured[0]) if measured else reader("page.not_yet"),
            )
        )
    labels, followed = list(dict.fromkeys(each["label"] for each in record["threats"])), record["followed"]
    headline = None if record["steps"] else Message("page.changed_nothing")
    if record["saving"]:
        saving = Saving(**record["saving"]).message
        headline = Message(
            "advice.headline", saving=saving, hours=record["hours"], start=start, is_in_all=False
        )
    periods = [Period.from_json(period) for step in record["steps"] for period in step["periods"]]
    settings = [
        replace(
            entry_table([period for period in periods if period.setting == name], reader),
            caption=Message(
                "page.setting_followed", setting=name, verdict=_verdict(verdict, followed["is_over"])
            ),
        )
        for name, verdict in followed["settings"].items()
    ]
    columns = [
        reader("effects.column_quantity"),
        reader("page.predicted_if_followed"),
        reader("effects.column_measured"),
    ]
    blocks: list[Block] = [
        headline,
        Message("page.warned_of", labels=labels) if labels else None,
        *settings,
        Table(pd.DataFrame(rows, columns=columns)),
        Part("advice-files.html", {"number": record["id"]}) if record["steps"] else None,
    ]
    verdict = _verdict(followed["verdict"], followed["is_over"])
    return Section(Message("page.earlier", start=start, verdict=verdict), blocks, folded=True)


def _verdict(verdict: str, is_over: bool) -> Message:
    return Message(f"page.verdict_{verdict.replace(' ', '_')}", is_over=is_over)
