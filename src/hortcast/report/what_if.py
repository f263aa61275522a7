"""The report on what some plans would change."""

import numpy as np
import pandas as pd

from hortcast.charts.plot import Line, Plot
from hortcast.charts.style import COLOURS, VARIABLE_COLOURS, Chart, chart, drawing
from hortcast.crop import risk
from hortcast.glossary import QUANTITIES, label, unit
from hortcast.periods import DAY_HOURS
from hortcast.report.days import rounded
from hortcast.report.page import Block, Bullets, Grid, Note, Section, Table, Tile
from hortcast.report.plans import change_plots
from hortcast.report.units import METRIC, Units
from hortcast.steering.climate import POINTS
from hortcast.steering.effects import LEVELS, Effect, Effects
from hortcast.steering.record import PastChanges

_HEADLINE = ("cost", "heat", "electricity", "harvest", "growth", "temp_air", "relative_humidity")
_RISK_WORTH_NAMING = 3  # % points
_DRAWN_HOURS = 3 * DAY_HOURS
_FEW_DAYS, _LISTED = 8, 12
_MOST_DRAWN = 12  # scenarios


def sentence(effects: Effects, scenario: str) -> str:
    """One scenario's main effects, each with its 90 % range."""
    plan, parts = list(effects.plans).index(scenario), []
    for name, effect in effects.quantities.items():
        is_risk = effect.unit == POINTS and np.abs(effect.samples[plan]).max() >= _RISK_WORTH_NAMING
        is_named = name in _HEADLINE and not (name == "growth" and "harvest" in effects.quantities)
        if is_risk or (is_named and effect.samples[plan].any()):
            low, middle, high = _signed(effect, plan)
            what = f"{effect.label} risk" if is_risk else effect.label
            parts.append(f"{what} {middle} {effect.unit} ({low} to {high})")
    return f"Over {_span(effects)}: {'; '.join(parts) or 'no change in temperature, energy or risk'}."


def what_if_sections(effects: Effects, past: PastChanges) -> list[Section]:
    """A section for each scenario, what holds for all of them, and the house's record."""
    scenarios = [
        Section(f"What if: {name}", [sentence(effects, name), *scenario_blocks(effects, name)])
        for name in effects.plans
    ]
    return [*scenarios, Section("What these figures rest on", limits_of(effects)), _record(past)]


def limits_of(effects: Effects) -> list[Block]:
    """What the figures are, and what was not judged."""
    limits: list[Block] = [
        f"Each figure is a change beside the usual plan, over {_span(effects)}; risks are for the first 24 hours. "
        "Its range allows for what is not known of this house, and should hold 9 times in 10."
    ]
    limits += [Note(f"{label(name).capitalize()} is not judged. {why}") for name, why in _unjudged(effects)]
    return limits + [Bullets(effects.notes)] * bool(effects.notes)


def scenario_blocks(effects: Effects, name: str, units: Units = METRIC) -> list[Block]:
    """One scenario's cautions, large figures, charts and table."""
    number, rows, tiles = list(effects.plans).index(name), [], {}
    moves_co2 = "setpoint_co2" in effects.usual and not effects.usual["setpoint_co2"].equals(
        effects.plans[name]["setpoint_co2"]
    )
    for key, effect in effects.quantities.items():
        (low, middle, high), measure = _signed(effect, number, units), units.name(effect.unit)
        is_risk, title = (
            effect.unit == POINTS,
            f"{effect.label} risk" if effect.unit == POINTS else effect.label,
        )
        usual = "–" if np.isnan(effect.usual) else rounded([units.of(effect.usual, effect.unit)])[0]
        usual = risk.in_words(effect.usual / 100) if is_risk else usual
        rows.append((f"{title} ({measure})", usual, middle, f"{low} to {high}"))
        is_main = key in _HEADLINE or key.startswith("harvest") or (key == "co2" and moves_co2)
        if is_main or (
            is_risk and max(np.abs(effect.samples[number]).max(), effect.usual / 2) >= _RISK_WORTH_NAMING
        ):
            beside = "" if usual == "–" else f". Usually {usual}" + f" {measure}" * (not is_risk)
            tiles[key] = Tile(title, middle, measure, f"{low} to {high}{beside}")
    if any(key.startswith("harvest") for key in tiles):
        del tiles["growth"]
    tiles |= {
        key: Tile(key.capitalize(), "–", "", f"Not judged. {why}")
        for key, why in effects.not_judged.items()
        if key in _HEADLINE
    }
    order = sorted(tiles, key=lambda key: _HEADLINE.index(key) if key in _HEADLINE else len(_HEADLINE))
    blocks: list[Block] = [
        *(Note(units.text(text)) for text in effects.cautions[name]),
        Grid([tiles[key] for key in order]),
    ]
    if number < _MOST_DRAWN:
        zone = effects.forecast.timezone
        plans = {"This plan": effects.plans[name], "Usual": effects.usual}
        settings = change_plots(
            {title: plan.iloc[:_DRAWN_HOURS].tz_convert(zone) for title, plan in plans.items()}, units
        )
        moved = [index for index in range(effects.hourly.shape[2]) if effects.hourly[number, :, index].any()]
        blocks += [Grid([_effect_plot(effects, number, index, units) for index in moved]), Grid(settings)]
    table = Table(pd.DataFrame(rows, columns=["Quantity", "As usual", "Change", "90 % range"]))
    return [*blocks, Section("Every quantity and risk", [table], folded=True)]


def _span(effects: Effects) -> str:
    return f"{len(effects.usual) // DAY_HOURS} days" if len(effects.usual) > DAY_HOURS else "24 hours"


def _unjudged(effects: Effects) -> list[tuple[str, str]]:
    return [
        (
            f"the risk of {name.removeprefix('risk_').replace('_', ' ')}"
            if name.startswith("risk_")
            else name,
            why,
        )
        for name, why in effects.not_judged.items()
    ]


def _signed(effect: Effect, plan: int, units: Units = METRIC) -> list[str]:
    values = units.of(np.quantile(effect.samples[plan], LEVELS), effect.unit, is_change=True)
    texts = (
        [f"{abs(value):.0f}" for value in values]
        if effect.unit == POINTS
        else rounded(np.abs(values), figures=2)
    )
    signs = [
        "" if not text.strip("0.,") else "+" if value > 0 else "−"
        for value, text in zip(values, texts, strict=True)
    ]
    return [sign + text for sign, text in zip(signs, texts, strict=True)]


def _effect_plot(effects: Effects, number: int, index: int, units: Units) -> Plot:
    forecast = effects.forecast
    name, usual = forecast.variables[index], np.median(forecast.samples[..., index], axis=0)
    planned = (usual + effects.hourly[number, : len(usual), index].T).clip(*QUANTITIES[name].bounds)
    low, middle, high = units.of(planned, unit(name))
    lines = [
        Line("This plan", middle, COLOURS.index(VARIABLE_COLOURS[name]), band=np.array([low, high])),
        Line("Usual", units.of(usual, unit(name)), style="dashed"),
    ]
    caption = "The band is the 90 % range of the plan's effect."
    return Plot(
        label(name), units.name(unit(name)), forecast.times.tz_convert(forecast.timezone), lines, caption
    )


def _record(past: PastChanges) -> Section:
    title = "How well past changes were predicted"
    if past.rows.empty:
        return Section(
            title,
            [
                Note(
                    "This house's records hold no clear change of a setting, so these effects are untested here."
                )
            ],
        )
    skill, verdicts = past.skill(), []
    for name, days, explained in skill.itertuples():
        verdict = (
            f"explained {100 * explained:.0f} % of what came"
            if explained > 0
            else "did no better than “no effect”"
        )
        few = " That is too few to judge by." * (days < _FEW_DAYS)
        verdicts.append(
            f"{label(name)}: on {days} day{'s' * (days > 1)} with a change, the predictions {verdict}.{few}"
        )
    latest = past.rows.tail(_LISTED).iloc[::-1]
    table = pd.DataFrame(
        {
            "24 hours from": f"{row.start.day} {row.start:%b %H:%M}",
            "Change": f"{label(row.setting)} {row.change:+.3g} {unit(row.setting)}, {row.hours} h",
            "Predicted": f"{row.predicted:+.1f} {unit(row.variable)}",
            "Measured": f"{row.measured:+.1f} {unit(row.variable)}",
        }
        for row in latest.itertuples()
    )
    method = (
        "Each day of the last three months was forecast twice: under the usual plan, and under the settings as they "
        "were in force. Both were given the measured weather. “Measured” is what came less the first forecast, in the "
        "hours of the change. So it holds that forecast's own error, and the effect of any other change that day."
    )
    charts = [_record_chart(past.rows[past.rows["variable"] == name], name) for name in skill.index]
    return Section(
        title,
        [Bullets(verdicts), method, Grid(charts), Section("The latest changes", [Table(table)], folded=True)],
    )


def _record_chart(rows: pd.DataFrame, name: str) -> Chart:
    with drawing(3.4, 3.0) as figure:
        axes = figure.subplots()
        axes.axline((0, 0), slope=1, color=COLOURS[-1], linestyle="--", linewidth=0.8)
        axes.plot(
            rows["predicted"], rows["measured"], "o", color=VARIABLE_COLOURS[name], alpha=0.6, markersize=4
        )
        axes.set(title=f"{label(name)} ({unit(name)})", xlabel="Predicted change", ylabel="Measured change")
        return chart(figure, f"{label(name)}: well predicted changes lie near the dashed line.")
