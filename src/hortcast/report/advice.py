"""Advice as a person reads it."""

from dataclasses import replace

import pandas as pd

from hortcast.charts.style import COLOURS, INK, Chart, chart, drawing
from hortcast.report.page import Action, Block, Bullets, Grid, Lead, Note, Section, Table
from hortcast.report.units import METRIC, Units
from hortcast.report.what_if import limits_of, scenario_blocks
from hortcast.steering.advice.result import SCENARIO, Advice, Saving

_BY_HAND = "hortcast changes nothing by itself. Enter these together, since each saving is on top of those before it."


def advice_blocks(advice: Advice, units: Units = METRIC) -> list[Block]:
    """The headline, the steps, and what must be known of them."""
    headline = advice.headline
    if advice.saving:
        headline = headline.replace(str(advice.saving), _in(advice.saving, units))
    blocks: list[Block] = [Lead(headline) if advice.is_given else Note(headline)]
    actions = [
        Action(units.text(step.action), f"It {_in(step.saving, units)}.", step.reason)
        for step in advice.steps
    ]
    blocks += [Grid(actions), _BY_HAND] if actions else []
    return blocks + [Bullets([units.text(note) for note in advice.notes])] * bool(advice.notes)


def evidence_for(advice: Advice, units: Units = METRIC, folded: bool = False) -> list[Section]:
    """What the plan would do, kilos against cost, and what the figures rest on."""
    sections = []
    if advice.steps:
        blocks = [
            block for block in scenario_blocks(advice.effects, SCENARIO, units) if not isinstance(block, Note)
        ]
        sections.append(Section("What this plan would change", blocks, folded))
    if advice.curve is not None:
        money = advice.effects.quantities["cost"].unit if "cost" in advice.effects.quantities else "money"
        sections.append(Section("Kilos against cost", _trade(advice.curve, money, units), folded))
    return (
        sections
        + [Section("What these figures rest on", limits_of(advice.effects), folded)] * advice.is_given
    )


def _in(saving: Saving, units: Units) -> str:
    amounts = {name: units.of(getattr(saving, name), saving.money) for name in ("low", "middle", "high")}
    return str(replace(saving, **amounts, money=units.name(saving.money)))


def _trade(curve: pd.DataFrame, money: str, units: Units) -> list[Block]:
    cost, margin, low, high = units.of(
        curve[["cost", "margin", "margin_q05", "margin_q95"]].to_numpy().T, money
    )
    kilos = units.of(curve[["harvest_q05", "harvest", "harvest_q95"]].to_numpy().T, "kg/m²")
    money, weight = units.name(money), units.name("kg/m²")
    with drawing(height=3) as figure:
        axes = figure.subplots()
        axes.plot(cost, kilos[1], "o-", color=COLOURS[2])
        axes.fill_between(cost, kilos[0], kilos[2], color=COLOURS[2], alpha=0.2, linewidth=0)
        axes.plot(0, 0, "s", color=INK)
        for text, x, y in [
            ("Usual", 0, 0),
            *zip((f"{light:.0f} %" for light in curve["light"]), cost, kilos[1], strict=True),
        ]:
            axes.annotate(
                text,
                (x, y),
                (0, -14 if text == "Usual" else 7),
                textcoords="offset points",
                ha="center",
                fontsize=8,
            )
        axes.set(xlabel=f"Change in cost ({money})", ylabel=f"Change in harvest ({weight})")
        drawn: Chart = chart(
            figure, "The cheapest plans found for some light sums, with the 90 % range of their kilos."
        )
    table = {
        "Light sum (% of the usual)": curve["light"].astype(int),
        f"Cost ({money})": cost,
        f"Harvest ({weight})": kilos[1],
        f"Margin ({money})": margin,
        f"Low ({money})": low,
        f"High ({money})": high,
    }
    return [
        drawn,
        Table(
            pd.DataFrame(table), "Changes beside the usual plan. Low and high are the margin's 90 % range."
        ),
    ]
