"""The crop's risks in plain words, and how far such statements have held."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hortcast.charts.style import COLOURS, Chart, chart, drawing
from hortcast.crop.limits import PRESETS, preset_of
from hortcast.crop.risk import WORTH_NAMING, Risk, needs
from hortcast.evaluation.risks import RiskRecord
from hortcast.messages import Message, Reader
from hortcast.messages.values import fixed
from hortcast.report.page import Block, Chance, Grid, Note, Section, Table, folded

if TYPE_CHECKING:
    from hortcast.pipeline.bulletin import Issued

_FEW_CASES = 5
_A_COIN = 0.25  # the Brier score of always saying 50 %


def risk_section(climate: Issued, reader: Reader) -> Section:
    """The risks of one forecast, then their limits and track records."""
    site, risks, records = climate.site, climate.risks, climate.risk_records
    cards = [
        Chance(risk.limit.label, risk.probability, _line(risk, records.get(risk.name)))
        for risk in risks
        if risk.highest >= WORTH_NAMING
    ]
    # A sensor that has failed needs a card. One that the house never had would make an empty one every day.
    measured = set(site.hourly.dropna(axis=1, how="all"))
    unequipped = [limit.label for limit in climate.not_judged.values() if not set(needs(limit)) <= measured]
    cards += [
        Chance(limit.label, None, Message("report.lacks_measurements"))
        for limit in climate.not_judged.values()
        if limit.label not in unequipped
    ]
    if unlikely := [risk for risk in risks if risk.highest < WORTH_NAMING]:
        title = Message("report.other_risks" if cards or unequipped else "report.every_risk")
        names = Message("report.unlikely", risks=[risk.limit.label for risk in unlikely])
        cards.append(Chance(title, unlikely[0].probability, names))
    labelled = by_label(risks, records)
    preset = preset_of(site.config.crop)
    whose = Message(
        "report.whose_limits", preset=preset, changed=bool(site.config.risks), crops=list(PRESETS)
    )
    rows = [(risk.limit.label, reader.words(risk.limit.condition)) for risk in risks]
    limits = Table(pd.DataFrame(rows, columns=[reader("report.risk"), reader("report.limit")]))
    knew_weather = any(score.knew_weather for score in climate.scores.values())
    trust = [limits, *record_blocks(labelled, knew_weather, reader)] if risks else []
    times = climate.forecast.times.tz_convert(site.timezone)
    blocks: list[Block] = [
        Message("report.risk_hours", hours=len(times), start=times[0]),
        Grid(cards),
        Message("report.no_sensor_for", risks=unequipped) if unequipped else None,
        *(
            Note(Message("report.worse_than_a_coin", risk=label, count=len(record.outcome)))
            for label, record in labelled.items()
            if record.brier > _A_COIN
        ),
        None if preset else whose,  # which a new user must see
        folded(Message("report.limits_and_record"), whose if preset else None, *trust),
    ]
    return Section(Message("report.crop_risk"), blocks)


def by_label(risks: list[Risk], records: Mapping[str, RiskRecord]) -> dict[str, RiskRecord]:
    """The records of those risks that have one."""
    return {risk.limit.label: records[risk.name] for risk in risks if risk.name in records}


def record_blocks(records: Mapping[str, RiskRecord], knew_weather: bool, reader: Reader) -> list[Block]:
    """The Brier scores of some risks, by label."""
    if not records:
        return [Note(Message("report.no_past_chances"))]
    rows = [
        {
            reader("report.risk"): label,
            reader("report.happened"): reader(
                "report.so_many_of", count=int(record.outcome.sum()), total=len(record.outcome)
            ),
            reader("report.brier"): fixed(record.brier, 3),
            reader("report.last_weeks_rate"): fixed(record.brier_last_week, 3),
        }
        for label, record in records.items()
    ]
    return [
        Note(Message("report.knew_weather")) if knew_weather else None,
        Table(pd.DataFrame(rows), Message("report.brier_caption", few=_FEW_CASES)),
    ]


def reliability_charts(records: Mapping[str, RiskRecord], reader: Reader) -> list[Chart]:
    """For each risk that came or was expected, how often it came true at each chance given."""
    return [
        _reliability(label, record, reader)
        for label, record in records.items()
        if record.outcome.any() or record.chance.max() >= WORTH_NAMING
    ]


def _line(risk: Risk, record: RiskRecord | None) -> Message:
    cases = max(record.outcome.sum(), record.chance.sum()) if record else 0  # that came, or were expected
    return Message(
        "report.risk_line",
        statement=risk.statement,
        spot=risk.worst_spot and risk.worst_spot.statement,
        is_beaten=record is not None and cases >= _FEW_CASES and record.brier > record.brier_last_week,
        last_week=None if np.isnan(risk.last_week) else risk.last_week,
    )


def _reliability(label: str, record: RiskRecord, reader: Reader) -> Chart:
    bands = record.reliability()
    with drawing(3.4, 3.0) as figure:
        axes = figure.subplots()
        axes.plot([0, 100], [0, 100], color=COLOURS[-1], linestyle="--", linewidth=0.8)
        axes.plot(100 * bands["chance"], 100 * bands["happened"], marker="o", color=COLOURS[0])
        for chance, happened, count in bands.itertuples(index=False):
            point = 100 * chance, 100 * happened
            axes.annotate(str(count), point, (0, 6), textcoords="offset points", ha="center", fontsize=8)
        axes.set(xlabel=reader("chart.chance_given"), ylabel=reader("chart.happened"))
        axes.set(title=label, xlim=(-6, 106), ylim=(-4, 112))
    return chart(figure, reader("chart.reliability", risk=label))
