"""What some plans would change."""

from typing import Any

import numpy as np
import pandas as pd

from hortcast.charts.plot import Line, Plot
from hortcast.charts.style import COLOURS, VARIABLE_COLOURS, Chart, chart, drawing
from hortcast.crop.risk import chance
from hortcast.glossary import QUANTITIES, label, unit
from hortcast.messages import Amount, Message, Reader
from hortcast.periods import DAY_HOURS
from hortcast.report.figures import DECIMALS, amount_of
from hortcast.report.page import Block, Bullets, Grid, Note, Section, Table, Tile, folded
from hortcast.report.plans import change_plots
from hortcast.steering.climate import POINTS
from hortcast.steering.effects import LEVELS, Effect, Effects
from hortcast.steering.past_changes import PastChanges

_HEADLINE = ("cost", "heat", "electricity", "harvest", "growth", "temp_air", "relative_humidity")
_RISK_WORTH_NAMING = 3  # % points
_DRAWN_HOURS = 3 * DAY_HOURS
_FEW_DAYS, _LISTED = 8, 12
_MOST_DRAWN = 12  # scenarios


def sentence(effects: Effects, scenario: str) -> Message:
    """One scenario's main effects, each with its 90 % range."""
    plan, parts = list(effects.plans).index(scenario), []
    for name, effect in effects.quantities.items():
        is_risk = effect.unit == POINTS and np.abs(effect.samples[plan]).max() >= _RISK_WORTH_NAMING
        is_named = name in _HEADLINE and not (name == "growth" and "harvest" in effects.quantities)
        if is_risk or (is_named and effect.samples[plan].any()):
            low, middle, high = _changes(effect, plan)
            parts.append(Message("effects.part", label=effect.label, low=low, middle=middle, high=high))
    return Message("effects.sentence", span=_span(effects), parts=parts)


def what_if_sections(effects: Effects, past: PastChanges, reader: Reader) -> list[Section]:
    """A section for each scenario, what holds for all of them, and the house's record."""
    scenarios = []
    for name in effects.plans:
        blocks = [sentence(effects, name), *scenario_blocks(effects, name, reader)]
        scenarios.append(Section(Message("effects.title", name=name), blocks))
    return [*scenarios, basis_section(effects), _record(past, reader)]


def basis_section(effects: Effects, folded: bool = False) -> Section:
    """What the figures are, and what was not judged."""
    basis, unjudged = Message("effects.basis", span=_span(effects)), map(Note, effects.not_judged.values())
    return Section(Message("effects.basis_title"), [basis, *unjudged, Bullets(effects.notes)], folded)


def scenario_blocks(effects: Effects, name: str, reader: Reader, is_advice: bool = False) -> list[Block]:
    """One scenario's cautions, large figures, charts and table. Advice has its cautions and plan elsewhere."""
    number, rows, tiles = list(effects.plans).index(name), [], {}
    moves_co2 = not effects.usual.filter(["setpoint_co2"]).equals(
        effects.plans[name].filter(["setpoint_co2"])
    )
    for key, effect in effects.quantities.items():
        (low, middle, high), usual = _changes(effect, number), _usual(key, effect)
        change, span = reader("effects.change", amount=middle), reader("effects.range", low=low, high=high)
        rows.append((reader.heading(effect.label, effect.unit), usual and reader.phrase(usual), change, span))
        is_main = key in _HEADLINE or key.startswith("harvest") or (key == "co2" and moves_co2)
        size = max(np.abs(effect.samples[number]).max(), effect.usual / 2)
        if is_main or (effect.unit == POINTS and size >= _RISK_WORTH_NAMING):
            detail = Message("effects.detail", range=span, usual=usual)
            tiles[key] = Tile(effect.label, change, reader.unit(effect.unit), detail)
    if any(key.startswith("harvest") for key in tiles):
        del tiles["growth"]
    order = sorted(tiles, key=lambda key: _HEADLINE.index(key) if key in _HEADLINE else len(_HEADLINE))
    unjudged = [why.values["label"] for why in effects.not_judged.values()]
    blocks: list[Block] = [
        *map(Note, () if is_advice else effects.cautions[name]),
        Grid([tiles[key] for key in order]),
        Message("effects.not_judged", labels=unjudged) if unjudged else None,
    ]
    if number < _MOST_DRAWN:
        plans = {reader("chart.this_plan"): effects.plans[name], reader("chart.unchanged"): effects.usual}
        local = {
            title: plan.iloc[:_DRAWN_HOURS].tz_convert(effects.forecast.timezone)
            for title, plan in plans.items()
        }
        moved = [index for index in range(effects.hourly.shape[2]) if effects.hourly[number, :, index].any()]
        blocks += [
            Grid([_effect_plot(effects, number, index, reader) for index in moved]),
            None if is_advice else Grid(change_plots(local, reader)),
        ]
    columns = [reader(f"effects.column_{each}") for each in ("quantity", "usual", "change", "range")]
    return [*blocks, folded(Message("effects.every_quantity"), Table(pd.DataFrame(rows, columns=columns)))]


def _span(effects: Effects) -> Message:
    hours = len(effects.usual)
    if hours > DAY_HOURS:
        return Message("time.days", count=hours // DAY_HOURS)
    return Message("time.hours", count=hours)


def _changes(effect: Effect, plan: int) -> list[Amount]:
    values = np.quantile(effect.samples[plan], LEVELS)
    if effect.unit == POINTS:
        return [Amount(value, POINTS, is_change=True, decimals=0) for value in values]
    return Amount.alike(values, effect.unit, figures=2, is_change=True)


def _usual(key: str, effect: Effect) -> Message | Amount | None:
    """As the forecast's own page shows it."""
    if np.isnan(effect.usual):
        return None
    if effect.unit == POINTS:
        return chance(round(effect.usual / 100, 6))
    return amount_of(key, effect.usual) if key in DECIMALS else Amount.alike([effect.usual], effect.unit)[0]


def _effect_plot(effects: Effects, number: int, index: int, reader: Reader) -> Plot:
    forecast = effects.forecast
    name, usual = forecast.variables[index], np.median(forecast.samples[..., index], axis=0)
    planned = (usual + effects.hourly[number, : len(usual), index].T).clip(*QUANTITIES[name].bounds)
    low, middle, high = reader.convert(planned, unit(name))
    colour = COLOURS.index(VARIABLE_COLOURS[name])
    lines = [
        Line(reader("chart.this_plan"), middle, colour, band=np.array([low, high])),
        Line(reader("chart.unchanged"), reader.convert(usual, unit(name)), style="dashed"),
    ]
    times = forecast.times.tz_convert(forecast.timezone)
    return Plot(label(name), reader.unit(unit(name)), times, lines, reader("chart.effect_band"))


def _record(past: PastChanges, reader: Reader) -> Section:
    title = Message("effects.past_title")
    if past.rows.empty:
        return Section(title, [Note(Message("effects.no_past_changes"))])
    skill = past.skill()
    verdicts = [
        Message("effects.past_skill", variable=name, days=days, explained=explained, are_few=days < _FEW_DAYS)
        for name, days, explained in skill.itertuples()
    ]
    rows = [_past_change(row, reader) for row in past.rows.tail(_LISTED).iloc[::-1].itertuples()]
    columns = [reader(f"effects.column_{each}") for each in ("start", "change", "predicted", "measured")]
    latest = folded(Message("effects.latest_changes"), Table(pd.DataFrame(rows, columns=columns)))
    charts = [_record_chart(past.rows[past.rows["variable"] == name], name, reader) for name in skill.index]
    return Section(title, [Bullets(verdicts), Message("effects.past_method"), Grid(charts), latest])


def _past_change(row: Any, reader: Reader) -> list[str]:
    change = Amount(row.change, unit(row.setting), is_change=True, decimals=1)
    effects = [
        Amount(x, unit(row.variable), is_change=True, decimals=1) for x in (row.predicted, row.measured)
    ]
    return [
        reader("effects.past_start", start=row.start),
        reader("effects.past_change", setting=row.setting, change=change, hours=row.hours),
        *(reader("effects.signed", amount=effect) for effect in effects),
    ]


def _record_chart(rows: pd.DataFrame, name: str, reader: Reader) -> Chart:
    predicted, measured = (
        reader.convert(rows[each], unit(name), is_change=True) for each in ("predicted", "measured")
    )
    with drawing(3.4, 3.0) as figure:
        axes = figure.subplots()
        axes.axline((0, 0), slope=1, color=COLOURS[-1], linestyle="--", linewidth=0.8)
        axes.plot(predicted, measured, "o", color=VARIABLE_COLOURS[name], alpha=0.6, markersize=4)
        axes.set(xlabel=reader("chart.predicted_change"), ylabel=reader("chart.measured_change"))
        axes.set_title(reader.heading(label(name), unit(name)))
        return chart(figure, reader("chart.past_changes", variable=name))
