"""How each column was understood: a card for it, or for it and its siblings."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES
from hortcast.ingest.series.batches import Column
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S
from hortcast.quality.log import ColumnEntry
from hortcast.report.page import Part
from hortcast.service.pages.fields import column_fields, for_siblings
from hortcast.service.pages.previews import in_words, span_of
from hortcast.service.pages.scopes import column_keys, label_of, stem_of
from hortcast.service.store.database import Entry
from hortcast.service.store.placement import DAYS_AHEAD
from hortcast.service.store.readings import Readings
from hortcast.service.work.live import Live
from hortcast.service.work.previews import figure_of, values_of
from hortcast.site import Site

_POINTS, _WIDTH, _HEIGHT = 7 * 24, 120, 30  # of a column's small chart
_UNFOLDED = 8  # cards, which a phone shows in two screens
_DAYS, _DATES, _MOST_READ = 7, 60, 8  # what is read of the store for a card: days, a log's dates, and series


@dataclass(frozen=True)
class _Card:
    """Some stored ``series``. ``points`` draws the latest values."""

    series: list[int]
    labels: list[str]
    source: str
    meaning: Message
    detail: str
    points: str


def columns_part(live: Live, entry: Entry, site: Site) -> Part:
    """Those that are used come first, in the glossary's order."""
    readings, today = live.readings(entry.name), int(live.clock().timestamp()) // DAY_S
    columns, fates = readings.columns, {(each.file, each.column): each for each in site.log.columns}
    groups: dict[tuple[str, ...], tuple[ColumnEntry, list[int]]] = {}
    for series, column in columns.items():
        export, heading = column.place, column.heading.label
        fate = fates.get((export, heading)) or ColumnEntry(export, heading)
        kin = fate.name if fate.status == "mapped" else stem_of(label_of(column))
        groups.setdefault((export, fate.status, fate.unit, kin), (fate, []))[1].append(series)
    order, has_several = list(QUANTITIES), len({export for export, *_ in groups}) > 1

    def rank(fate: ColumnEntry) -> int:
        is_used = fate.status == "mapped" and fate.name in order
        return order.index(fate.name) if is_used else len(order) + (fate.status == "ignored")

    cards = []
    for fate, own in sorted(groups.values(), key=lambda group: rank(group[0])):
        values, span = _as_read(site, fate, len(own)) or _as_written(readings, own, fate, today)
        labels = list(dict.fromkeys(label_of(columns[series]) for series in own))
        meaning = Message(f"page.column_{fate.status}", name=fate.name, span=span)
        cards.append(_Card(own, labels, fate.file * has_several, meaning, fate.detail, _points(values)))
    return Part("columns.html", {"cards": cards[:_UNFOLDED], "others": cards[_UNFOLDED:]})


def change_part(live: Live, name: str, series: Sequence[int]) -> Part:
    """The form that says what the columns of one card are."""
    config, stored = live.store.entry(name).config, live.readings(name).columns
    own = [stored[number] for number in series if number in stored]
    if not own:
        raise InputError(Message("answers.column_is_gone"))
    named = dict.fromkeys((label_of(column), column.place) for column in own)
    keys = [key for label, export in named for key in column_keys(label, [export], stored.values(), config)]
    said = own[0].meaning(config).stated.model_dump(exclude_none=True)
    fields = column_fields(keys[0], said, own[0].as_written.quantity or "")
    return Part("change.html", {"fields": for_siblings(fields, keys)})


def _as_read(site: Site, fate: ColumnEntry, count: int) -> tuple[np.ndarray, Message] | None:
    """The quantity that ``count`` columns make, if they make it by themselves."""
    makers = sum((each.status, each.name) == ("mapped", fate.name) for each in site.log.columns)
    is_theirs = fate.status == "mapped" and fate.name in QUANTITIES and makers == count
    if is_theirs and (figure := figure_of(site, fate.name)):
        return values_of(site, fate.name)[1].to_numpy(float), in_words(figure)
    return None


def _as_written(
    readings: Readings, own: list[int], fate: ColumnEntry, today: int
) -> tuple[np.ndarray, Message | None]:
    """The latest values of the first series, and the range of the latest of several."""
    latest, column = [], readings.columns[own[0]]
    for series in own[:_MOST_READ]:
        if days := readings.last_days([series], today + DAYS_AHEAD, _days_of(column)):
            values = readings.held(series, (days[-1], days[0]))["value"]
            latest.append(values[np.isfinite(values)])
    if not (latest := [values for values in latest if len(values)]):
        return np.empty(0), None
    together, unit = np.concatenate(latest), (fate.unit or column.unit or "").replace("/m2", "/m²")
    return latest[0], span_of(together.min(), together.max(), unit, fate.name)


def _days_of(column: Column) -> int:
    return _DATES if column.daily else _DAYS


def _points(values: np.ndarray) -> str:
    if not len(values := values[-_POINTS:]):
        return ""
    scaled = _HEIGHT * (1 - (values - values.min()) / (np.ptp(values) or 1))
    return " ".join(
        f"{x:.1f},{y:.1f}" for x, y in zip(np.linspace(0, _WIDTH, len(scaled)), scaled, strict=True)
    )
