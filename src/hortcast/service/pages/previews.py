"""What an answer would give, in a few lines under its control."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from hortcast.config import ColumnSettings
from hortcast.glossary import QUANTITIES
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.columns.table import Heading
from hortcast.messages import Amount, Message, Reader, Setting
from hortcast.report.page import Block, Part
from hortcast.service.work.previews import Figure, Preview
from hortcast.site import Site

_MOST_FIGURES = 3


def preview_blocks(after: Preview, changes: dict[str, Any], before: Site | None = None) -> list[Block]:
    """The quantities that an answer names or changes, and the dates if they may change."""
    was, figures = Preview(before) if before else None, after.figures
    old, stated = was.figures if was else {}, list(_columns_in(changes))
    patterns, config = set(changes.get("files") or ()), after.site.config
    named = [
        entry.name
        for entry in after.site.log.columns
        if any(setting_of(Heading(entry.column), columns) for columns in stated)
        or (not stated and patterns.intersection(config.patterns_for(Path(entry.file))))
    ]
    named = [name for name in figures if name in named]
    changed = [name for name in figures if figures[name] != old.get(name)] if was or not named else []
    shown = [figures[name] for name in dict.fromkeys([*named, *changed])]
    lines = [Message("answers.figure", quantity=it.quantity, values=in_words(it)) for it in shown]
    if after.dates and not stated and (not was or was.dates != after.dates):
        lines.insert(0, _dates(*after.dates))
    lost = [name for name in old if name not in figures]
    lines = lines[:_MOST_FIGURES] + ([Message("answers.lost", quantities=lost)] if lost else [])
    following = [each for each in after.questions if not was or each not in was.questions]
    if not lines and following:
        asked = [each for each in following[0].remedies if isinstance(each, Setting)]
        keys = [each.key[0] for each in asked if each.key[0] in ("area_m2", "plot_m2", "plants_per_m2")]
        lines = [Message("answers.needs", key=Message(f"config_keys.{keys[0]}") if keys else None)]
    return [Part("preview.html", {"lines": lines or [Message("answers.changes_nothing")]})]


def prices_blocks(prices: pd.Series, site: Site) -> list[Block]:
    """The hours that a file of prices would give, and their range."""
    low, high = Amount.alike([prices.min(), prices.max()], f"{site.config.prices.currency}/kWh")
    hours = prices.index.tz_convert(site.timezone)
    cheapest = prices.idxmin().tz_convert(site.timezone)
    lines = [_dates(hours[0], hours[-1]), Message("answers.prices", low=low, high=high, cheapest=cheapest)]
    return [Part("preview.html", {"lines": lines})]


def in_words(figure: Figure) -> Message:
    """An amount as it comes to in a day or a pick, and a level as its range."""
    quantity = QUANTITIES[figure.quantity]
    if quantity.aggregate != "sum":
        return span_of(figure.low, figure.high, quantity.unit, quantity.name)
    (mean,) = Amount.alike([figure.mean], quantity.unit, figures=2)
    return Message(f"answers.a_{figure.per}", mean=mean)


def span_of(low: float, high: float, unit: str, quantity: str = "") -> Message:
    """From the lowest value to the highest."""
    ends = [replace(end, quantity=quantity) for end in Amount.alike([low, high], unit)]
    return Message("page.span", low=ends[0], high=ends[1], is_off=bool(Reader.is_off(low, quantity)))


def _dates(first: pd.Timestamp, last: pd.Timestamp) -> Message:
    return Message("answers.dates", first=first, last=last)


def _columns_in(changes: dict[str, Any]) -> Iterator[dict[str, ColumnSettings]]:
    """The columns that each table of a patch names, whatever it says of them."""
    for table in (changes, *(changes.get("files") or {}).values()):
        if isinstance(table, dict) and (columns := table.get("columns")):
            yield dict.fromkeys(columns, ColumnSettings())
