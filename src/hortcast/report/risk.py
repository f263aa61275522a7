"""The report's opening: crop risks in plain words, and how far such statements have held."""

from typing import Any

import pandas as pd

from hortcast.charts.style import COLOURS, Chart, chart, drawing
from hortcast.crop.limits import PRESETS, preset_of
from hortcast.crop.risk import Risk, assess, site_limits
from hortcast.evaluation.replay import Replay
from hortcast.evaluation.risks import TrackRecord, track_records
from hortcast.forecast import Forecast
from hortcast.report.page import Block, Chance, Grid, Note, Section, Table
from hortcast.report.units import METRIC, Units
from hortcast.site import Site

_WORTH_A_LINE = 0.05
_FEW_CASES = 5
_A_COIN = 0.25  # the Brier score of always saying 50 %


def risk_report(
    site: Site, forecast: Forecast, risks: list[Risk], backtest: Replay | None
) -> tuple[Section, dict[str, Any]]:
    """The section on crop risk, and its part of ``summary.json``."""
    past = [(made.times[0], assess(site, made)) for made in backtest.forecasts] if backtest else []
    records = track_records(site, past, len(forecast.times))
    measured_weather = backtest is not None and backtest.measured_weather
    summary = {
        "preset": preset_of(site.config.crop),
        "start": forecast.times[0].tz_convert(site.timezone).isoformat(),
        "hours": len(forecast.times),
        "backtest_measured_weather": measured_weather,
        "risks": [
            risk.summary() | {"backtest": records[risk.name].summary() if risk.name in records else None}
            for risk in risks
        ],
        "not_judged": list(site_limits(site, forecast)[1]),
    }
    return risk_section(site, forecast, risks, records, measured_weather), summary


def risk_section(
    site: Site,
    forecast: Forecast,
    risks: list[Risk],
    records: dict[str, TrackRecord],
    measured_weather: bool,
    units: Units = METRIC,
) -> Section:
    """The risks of one forecast, then their track records."""
    start = forecast.times[0].tz_convert(site.timezone)
    blocks: list[Block] = [
        f"In the {len(forecast.times)} hours from {start:%A} {start.day} {start:%B %Y, %H:%M}:"
    ]
    cards = [
        Chance(risk.limit.label, risk.probability, units.text(_line(risk, records.get(risk.name))))
        for risk in risks
        if risk.highest >= _WORTH_A_LINE
    ]
    cards += [
        Chance(limit.label, None, "It lacks measurements.")
        for limit in site_limits(site, forecast)[1].values()
    ]
    if unlikely := [risk for risk in risks if risk.highest < _WORTH_A_LINE]:
        names = f"Under 5 % chance: {', '.join(risk.limit.label for risk in unlikely)}."
        cards.append(Chance("The other risks" if cards else "Every risk", unlikely[0].probability, names))
    blocks += [Grid(cards)] * bool(cards)
    blocks += [
        Note(
            f"{risk.limit.label}: the {len(record.outcome)} past chances given here did worse than tossing a coin."
        )
        for risk in risks
        if (record := records.get(risk.name)) and record.brier > _A_COIN
    ]
    trust: list[Block] = [
        _whose_limits(site),
        *(_trust(risks, records, measured_weather, units) if risks else ()),
    ]
    if not preset_of(site.config.crop):  # which a new user must see
        blocks.append(trust.pop(0))
    blocks += [Section("Limits and track record", trust, folded=True)] * bool(trust)
    return Section("Crop risk", blocks)


def _line(risk: Risk, record: TrackRecord | None) -> str:
    line = f"{risk.statement[0].upper()}{risk.statement[1:]}."
    line += f" {risk.worst_spot.statement}." if risk.worst_spot else ""
    cases = max(record.outcome.sum(), record.chance.sum()) if record else 0  # that came, or were expected
    if record and cases >= _FEW_CASES and record.brier > record.brier_last_week:
        line += " Here, last week's rate has been the better guide"
        line += "." if pd.isna(risk.last_week) else f": it happened on {100 * risk.last_week:.0f} % of days."
    return line


def _whose_limits(site: Site) -> str:
    preset, changed = preset_of(site.config.crop), bool(site.config.risks)
    whose = f"The limits are {f'those for {preset}' if preset else 'general ones'}"
    if changed:
        return f"{whose}, with the changes in the site file."
    crops = "" if preset else f"name the crop ({', '.join(PRESETS)}) or "
    return f"{whose}. In the settings you can {crops}set your own."


def _trust(
    risks: list[Risk], records: dict[str, TrackRecord], measured_weather: bool, units: Units
) -> list[Block]:
    limits = pd.DataFrame({"Risk": risk.limit.label, "Limit": units.text(str(risk.limit))} for risk in risks)
    scored = [(risk.limit.label, records[risk.name]) for risk in risks if risk.name in records]
    if not scored:
        return [Table(limits), Note("There are no past forecasts to check these chances against yet.")]
    scores = pd.DataFrame(
        {
            "Risk": label,
            "Happened": f"{record.outcome.sum():.0f} of {len(record.outcome)}",
            "Brier score": f"{record.brier:.3f}",
            "Last week's rate": f"{record.brier_last_week:.3f}",
        }
        for label, record in scored
    )
    caption = (
        "Past forecasts against what was then measured. A lower Brier score is better: 0 is perfect, and "
        "always saying 50 % scores 0.25. Beside it is the score of giving last week's rate as the chance. "
        f"A risk that happened fewer than {_FEW_CASES} times has hardly been tested."
    )
    weather = "These past forecasts were given the measured weather. With a weather forecast, expect worse."
    diagrams = [
        _reliability(label, record)
        for label, record in scored
        if record.outcome.any() or record.chance.max() >= _WORTH_A_LINE
    ]
    return [
        Table(limits),
        *([Note(weather)] if measured_weather else []),
        Table(scores, caption),
        Grid(diagrams),
    ]


def _reliability(label: str, record: TrackRecord) -> Chart:
    bands = record.reliability()
    with drawing(3.4, 3.0) as figure:
        axes = figure.subplots()
        axes.plot([0, 100], [0, 100], color=COLOURS[-1], linestyle="--", linewidth=0.8)
        axes.plot(100 * bands["chance"], 100 * bands["happened"], marker="o", color=COLOURS[0])
        for chance, happened, count in bands.itertuples(index=False):
            point = 100 * chance, 100 * happened
            axes.annotate(str(count), point, (0, 6), textcoords="offset points", ha="center", fontsize=8)
        axes.set(
            title=label, xlabel="Chance given (%)", ylabel="Happened (%)", xlim=(-6, 106), ylim=(-4, 112)
        )
    return chart(figure, f"{label}: honest chances lie near the dashed line. Numbers count the forecasts.")
