"""Advice as a person reads it."""

from collections.abc import Sequence

import pandas as pd

from hortcast.charts.plot import Line, Plot
from hortcast.charts.style import COLOURS, INK, chart, drawing
from hortcast.glossary import label, unit
from hortcast.messages import Message, Reader
from hortcast.report.page import Action, Block, Bullets, Grid, Lead, Note, Section, Table
from hortcast.report.plans import change_plots
from hortcast.report.what_if import basis_section, scenario_blocks
from hortcast.steering.advice.periods import Period
from hortcast.steering.advice.result import SCENARIO, Advice


def advice_blocks(advice: Advice, reader: Reader, files: Block = None) -> list[Block]:
    """The headline and the likely risks, what to enter, its timeline, and the standing changes."""
    actions = [
        Action(
            Message("what_if.quantity", name=step.setting),
            entry_table(step.periods, reader),
            Message("effects.step_saving", saving=step.saving.message) if step.saving else None,
            step.reason,
        )
        for step in advice.steps
    ]
    headline = Lead(advice.headline) if advice.is_given else Note(advice.headline)
    blocks: list[Block] = [
        headline,
        *(Note(threat.message) for threat in advice.threats[1:]),
        Grid(actions),
    ]
    if actions:
        blocks += [Message("effects.by_hand"), files]
    blocks += [Bullets(advice.notes), Section(Message("effects.timeline"), _timeline(advice, reader))]
    if advice.standing:
        intro = Message("advice.standing_intro", days=advice.standing[0].days)
        changes = Bullets([change.message for change in advice.standing])
        blocks.append(Section(Message("effects.standing"), [intro, changes]))
    return blocks


def entry_table(periods: Sequence[Period], reader: Reader) -> Table:
    """One setting's rows, as a climate computer has them."""
    rows = [
        (
            reader("effects.from", time=period.start),
            reader("effects.to", time=period.end, start=period.start),
            reader.words(period.to_enter),
            reader.words(period.was),
        )
        for period in periods
    ]
    columns = [reader(f"effects.column_{each}") for each in ("from", "to", "enter", "was")]
    return Table(pd.DataFrame(rows, columns=columns))


def _timeline(advice: Advice, reader: Reader) -> list[Block]:
    """Usual against advised, under the price of power and the sun."""
    if not advice.steps:
        return []
    zone, plots = advice.forecast.timezone, list[Block]()
    conditions = advice.conditions.tz_convert(zone)
    times, currency = pd.DatetimeIndex(conditions.index), advice.money.removesuffix("/m²")
    for name, title, measure, colour in (
        ("price", reader("chart.power_price"), f"{currency}/kWh", 3),
        ("radiation", label("radiation"), unit("radiation"), 4),
    ):
        if name in conditions and conditions[name].nunique() > 1:
            line = Line(title, reader.convert(conditions[name].to_numpy(), measure), colour, is_stepped=True)
            plots.append(Plot(title, reader.unit(measure), times, [line], is_low=True))
    plans = {
        reader("chart.advised"): advice.effects.plans[SCENARIO],
        reader("chart.usual"): advice.effects.usual,
    }
    return [*plots, *change_plots({title: plan.tz_convert(zone) for title, plan in plans.items()}, reader)]


def evidence_for(advice: Advice, reader: Reader, folded: bool = False) -> list[Section]:
    """What the plan would do, kilos against cost, and what the figures rest on."""
    sections = []
    if advice.steps:
        blocks = scenario_blocks(advice.effects, SCENARIO, reader, is_advice=True)
        sections.append(Section(Message("effects.what_it_changes"), blocks, folded))
    if advice.curve is not None:
        sections.append(Section(Message("effects.trade"), _trade(advice.curve, advice.money, reader), folded))
    return [*sections, basis_section(advice.effects, folded)] if advice.is_given else sections


def _trade(curve: pd.DataFrame, money: str, reader: Reader) -> list[Block]:
    weight, cost = unit("harvest"), reader.convert(curve["cost"], money)
    kilos = reader.convert(curve[["harvest_q05", "harvest", "harvest_q95"]].to_numpy().T, weight)
    with drawing(height=3) as figure:
        axes = figure.subplots()
        axes.plot(cost, kilos[1], "o-", color=COLOURS[2])
        axes.fill_between(cost, kilos[0], kilos[2], color=COLOURS[2], alpha=0.2, linewidth=0)
        axes.plot(0, 0, "s", color=INK)
        style: dict = {"textcoords": "offset points", "ha": "center", "fontsize": 8}
        axes.annotate(reader("chart.usual"), (0, 0), (0, -14), **style)
        for light, x, y in zip(curve["light"], cost, kilos[1], strict=True):
            axes.annotate(f"{light:.0f} %", (x, y), (0, 7), **style)
        axes.set_xlabel(reader.heading(Message("chart.change_in_cost"), money))
        axes.set_ylabel(reader.heading(Message("chart.change_in_harvest"), weight))
        drawn = chart(figure, reader("chart.trade"))
    table = {reader("effects.column_light"): curve["light"].astype(int)}
    for name in ("cost", "harvest", "margin", "margin_q05", "margin_q95"):
        measure = weight if name == "harvest" else money
        table[reader.heading(Message(f"effects.column_{name}"), measure)] = reader.convert(
            curve[name], measure
        )
    return [drawn, Table(pd.DataFrame(table), Message("effects.trade_caption"))]
