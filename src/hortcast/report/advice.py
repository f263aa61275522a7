"""Advice as a person reads it."""

import pandas as pd

from hortcast.charts.style import COLOURS, INK, chart, drawing
from hortcast.glossary import unit
from hortcast.messages import Message, Reader
from hortcast.report.page import Action, Block, Bullets, Grid, Lead, Note, Section, Table
from hortcast.report.what_if import basis_section, scenario_blocks
from hortcast.steering.advice.result import SCENARIO, Advice


def advice_blocks(advice: Advice) -> list[Block]:
    """The headline, the steps, and what must be known of them."""
    actions = [
        Action(step.action, Message("effects.step_saving", saving=step.saving.message), step.reason)
        for step in advice.steps
    ]
    headline = Lead(advice.headline) if advice.is_given else Note(advice.headline)
    return [headline, Grid(actions), Message("effects.by_hand") if actions else None, Bullets(advice.notes)]


def evidence_for(advice: Advice, reader: Reader, folded: bool = False) -> list[Section]:
    """What the plan would do, kilos against cost, and what the figures rest on."""
    sections = []
    if advice.steps:
        blocks = scenario_blocks(advice.effects, SCENARIO, reader, cautions=False)  # they are in its notes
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
