"""Faults as sections: what is seen, the evidence, what to check and what it costs."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hortcast.charts.plot import Line, Plot
from hortcast.faults.fault import Diagnosis, Fault
from hortcast.messages import Message, Reader
from hortcast.periods import DAY_HOURS
from hortcast.report.page import Block, Lead, Note, Section

_MOST_HOURS = 5 * DAY_HOURS  # of a chart by the hour


def fault_section(fault: Fault, reader: Reader, more: Sequence[Block] = (), is_dated: bool = True) -> Section:
    """One fault. It stands out while it is under way."""
    mark = Message(f"faults.marked_{fault.mark}", lasts=fault.end is None) if fault.mark else None
    blocks: list[Block] = [
        Lead(fault.statement) if fault.is_under_way else fault.statement,
        Note(mark) if mark else None,
        fault.check if fault.is_under_way else None,
        fault.cost.message,
        *more,
        _plot(fault, reader),
    ]
    title = Message("faults.dated", label=fault.label, start=fault.start) if is_dated else fault.label
    return Section(title, blocks, state="failed" if fault.is_under_way else "")


def scope_block(faults: Diagnosis) -> Block:
    """That no fault is seen, and what that is worth."""
    if not faults.watched:
        return Note(faults.scope)
    return Message.joined(None if faults.under_way else Message("faults.none_seen"), faults.scope)


def faults_table(faults: Sequence[Fault], reader: Reader) -> pd.DataFrame:
    """A row for each, as for a spreadsheet."""
    columns = ["id", "kind", "sign", "start", "known_at", "end", "mark", "statement", "check"]
    return pd.DataFrame([fault.to_dict(reader) for fault in faults], columns=columns)


def _plot(fault: Fault, reader: Reader) -> Plot:
    evidence, is_daily = fault.evidence.iloc[-_MOST_HOURS:], fault.sign in ("drift", "heat_use")
    if is_daily:
        evidence = fault.evidence.resample("D").mean()
    shown = {name: reader.convert(column.to_numpy(), fault.unit) for name, column in evidence.items()}
    lines = [
        Line(reader("chart.measured"), shown["measured"]),
        Line(
            reader("faults.expected"), shown["expected"], 0, "dashed", np.array([shown["low"], shown["high"]])
        ),
    ]
    if "setpoint" in shown:
        lines.append(Line(reader("faults.setpoint"), shown["setpoint"], 1, "dotted"))
    title = reader("faults.chart_title", variable=fault.variable, is_daily=is_daily)
    return Plot(title, reader.unit(fault.unit), evidence.index, lines, reader("faults.chart_caption"))
