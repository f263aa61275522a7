"""The report's section on why a forecast is what it is."""

import textwrap

import numpy as np
import pandas as pd

from hortcast.charts.style import COLOURS, INK, Chart, chart, drawing
from hortcast.explanation.forecasts.result import Explanation
from hortcast.explanation.wording import Story, sentences, stories
from hortcast.glossary import label
from hortcast.messages import IN_REPORT, Message, Reader
from hortcast.report.page import Block, Bullets, Grid, Section, Table, folded

_BARS, _WATERFALLS = 5, 4
_A_BAR = 0.1  # of the largest part; a chart with one bar says no more than its sentence


def drivers_section(
    explanation: Explanation, beats_baseline: bool | None, reader: Reader = IN_REPORT
) -> Section:
    """A few sentences, and a waterfall where several inputs have a part. A model without skill gets neither."""
    title, lines = Message("report.why", target=explanation.target), sentences(explanation, beats_baseline)
    told = [] if beats_baseline is False else stories(explanation)
    if not told:
        return Section(title, lines)
    shared = [story for story in told if (story.parts.abs() >= _A_BAR * story.parts.abs().max()).sum() > 1]
    waterfalls = [_waterfall(story, explanation.reference, reader) for story in shared[:_WATERFALLS]]
    shares = explanation.groups[explanation.groups >= 0.005]
    names = {" + ".join(group): " + ".join(map(label, group)) for group in explanation.members}
    percents = (100 * shares).round().astype(int).array
    table = pd.DataFrame({reader("report.input"): shares.index.map(names), reader("report.share"): percents})
    ranking = folded(Message("report.ranking"), Table(table, Message("report.ranking_caption")))
    blocks: list[Block] = [Bullets(lines[: len(told)]), Message.joined(*lines[len(told) :]), Grid(waterfalls)]
    return Section(title, [*blocks, ranking] if len(table) else blocks)


def _waterfall(story: Story, reference: str, reader: Reader) -> Chart:
    parts = reader.convert(story.parts[story.parts != 0], story.unit, is_change=True).rename(reader.words)
    subject, reference = reader.words(story.subject), reader.words(reference)
    if len(parts) > _BARS + 1:
        parts = pd.concat(
            [parts.iloc[:_BARS], pd.Series({reader("report.all_else"): parts.iloc[_BARS:].sum()})]
        )
    edges = reader.convert(story.baseline, story.unit, story.is_spread) + np.r_[0, parts.cumsum()]
    rows = np.arange(1, len(parts) + 1)
    decimals = int(np.clip(1 - np.floor(np.log10(parts.abs().max())), 0, 3))
    names = [
        textwrap.fill(name, 24, max_lines=3)
        for name in (reference[:1].upper() + reference[1:], *parts.index, reader("chart.forecast"))
    ]
    with drawing(height=1.2 + 0.36 * len(names)) as figure:
        axes = figure.subplots()
        axes.use_sticky_edges = False
        axes.barh(rows, parts, 0.6, edges[:-1], color=[COLOURS[int(part > 0)] for part in parts])
        axes.vlines(edges, np.arange(len(edges)), np.arange(len(edges)) + 1, color=INK, linewidth=0.6)
        axes.plot(edges[[0, -1]], [0, len(edges)], "o", color=INK)
        first, last = (f"{edge:.{decimals}f}" for edge in edges[[0, -1]])
        figures = [first, *(f"{part:+z.{decimals}f}" for part in parts), last]
        ends = [edges[0], *np.fmax(edges[:-1], edges[1:]), edges[-1]]
        for row, (text, end) in enumerate(zip(figures, ends, strict=True)):
            axes.annotate(text, (end, row), xytext=(6, 0), textcoords="offset points", va="center")
        axes.margins(x=0.2)
        axes.set_yticks(range(len(names)), names)
        axes.set(ylim=(len(names) - 0.5, -0.5), xlabel=reader.unit(story.unit))
        axes.grid(False, axis="y")
        figure.suptitle(textwrap.shorten(subject, 60), x=0.02, ha="left", fontsize=10)
        return chart(figure, reader("report.waterfall", subject=subject, reference=reference))
