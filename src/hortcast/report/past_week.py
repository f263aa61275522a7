"""The week in review, as sentences for a message and as sections of a page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hortcast.charts.plot import Line, Plot
from hortcast.faults.fault import Fault
from hortcast.glossary import label, unit
from hortcast.messages import Amount, Message, Reader
from hortcast.periods import WEEK_DAYS
from hortcast.report.faults import fault_section
from hortcast.report.page import Bars, Block, Bullets, Grid, Lead, Note, Section
from hortcast.report.track_record import score_line
from hortcast.steering.comparison.weeks import EnergyChange

if TYPE_CHECKING:
    from hortcast.pipeline.past_week import PastWeek

_PARTS = ("weather", "settings", "unexplained")
_NO_CHANGE = 0.005  # of the use


def on_faults(week: PastWeek) -> Message:
    """How many there were, or that the house was not watched."""
    if not (week.faults or week.faults.watched):
        return week.faults.scope
    labels = list({fault.label: None for fault in week.faults})
    return Message("week.faults", count=len(week.faults), labels=labels, lasting=len(week.faults.under_way))


def on_risk(week: PastWeek) -> Message:
    """The hours at risk, beside those of the week before."""
    (hours, judged), (before, judged_before) = week.at_risk
    return Message("week.at_risk", hours=hours, judged=judged, before=before, judged_before=judged_before)


def on_forecasts(week: PastWeek) -> list[Message]:
    """A line for each variable."""
    rule = Message("report.rule_yesterday")
    lines = [score_line(name, score, unit(name), rule) for name, score in week.scores.items()]
    return lines or [Message("week.no_forecasts")]


def on_energy(change: EnergyChange) -> Message:
    """One meter's use, and the parts of its change."""
    use, before, *parts = Amount.alike([change.use, change.before, *_parts(change)], "kWh/m²")
    return Message(
        "week.energy",
        name=change.circuit or label(change.target),
        use=use,
        before=before,
        days=None if change.days == WEEK_DAYS else change.days,
        parts=parts,
        is_alike=_is_alike(change),
    )


def past_week_sections(
    week: PastWeek, reader: Reader, controls: Callable[[Fault], Sequence[Block]] = lambda fault: ()
) -> list[Section]:
    """Each fault gets its ``controls``."""
    faults = [fault_section(fault, reader, controls(fault)) for fault in week.faults]
    scope = week.faults.scope if week.faults or week.faults.watched else None
    charts = [_outcomes(name, week, reader) for name in week.outcomes]
    is_replayed = any(score.replayed for score in week.scores.values())
    forecasts: list[Block] = [
        Bullets(on_forecasts(week)),
        Message("week.fault_hours_left_out") if week.scores and week.faults else None,
        Message("week.replayed") if is_replayed else None,
        Grid(charts),
    ]
    energy = [block for change in week.energy for block in _energy(change, reader)]
    return [
        Section(Message("week.title_faults"), [Lead(on_faults(week)), scope, *faults]),
        Section(Message("week.title_risk"), [on_risk(week)]),
        Section(
            Message("week.title_energy"),
            [*energy, Message("week.about_parts" if energy else "week.no_energy")],
        ),
        Section(Message("week.title_forecasts"), forecasts),
    ]


def _is_alike(change: EnergyChange) -> bool:
    return max(map(abs, [change.use - change.before, *_parts(change)])) <= _NO_CHANGE * change.before


def _parts(change: EnergyChange) -> list[float]:
    return [] if change.weather is None else [getattr(change, name) for name in _PARTS]


def _energy(change: EnergyChange, reader: Reader) -> list[Block]:
    blocks: list[Block] = [on_energy(change), *map(Note, change.notes)]
    if (parts := _parts(change)) and not _is_alike(change):
        amounts = Amount.alike([change.use, change.before, *parts], "kWh/m²")[2:]
        rows = [
            (reader(f"week.part_{name}"), amount.value, reader("week.signed", amount=amount))
            for name, amount in zip(_PARTS, amounts, strict=True)
        ]
        title = reader.heading(change.circuit or label(change.target), "kWh/m²")
        blocks.append(Grid([Bars(title, rows, max(map(abs, parts)))]))
    return blocks


def _outcomes(name: str, week: PastWeek, reader: Reader) -> Plot:
    hours = week.outcomes[name]
    low, middle, high, measured = reader.convert(
        hours[["low", "middle", "high", "measured"]].to_numpy().T, unit(name)
    )
    lines = [
        Line(reader("chart.measured"), measured),
        Line(reader("week.forecast"), middle, 0, "dashed", np.array([low, high])),
    ]
    return Plot(label(name), reader.unit(unit(name)), hours.index, lines, reader("week.chart_caption"))
