"""When each row's price starts and ends, in UTC seconds."""

import re
from dataclasses import replace

import numpy as np

from hortcast.errors import InputError
from hortcast.ingest.columns.table import Table
from hortcast.ingest.numbered_periods import counting_columns, numbered_periods
from hortcast.ingest.prices.choosing import INTRADAY, labels
from hortcast.ingest.text.words import concepts, words
from hortcast.ingest.text.written_dates import moment
from hortcast.ingest.times import zones
from hortcast.ingest.times.clock import Stamps, read_stamps
from hortcast.ingest.times.date_order import AmbiguousDates
from hortcast.ingest.times.mending import oldest_first, usual_step
from hortcast.ingest.times.parts import sample
from hortcast.ingest.times.rows import is_daily
from hortcast.messages import Message, Setting
from hortcast.quality.grids import HOUR_S
from hortcast.site import Site

_MARKET_ZONE = "CET"  # of Europe's day-ahead market, also for Finland, the Baltics and Portugal
_IN_MARKET_TIME = re.compile(r"(?i)elspot|(hour|time).?dk\b")  # Nord Pool's old files; Energi Data Service
_OF_AN_EXCHANGE = re.compile(r"(?i)nord.?pool|epex|entso|omie|\bmtu\b|delivery.?start|^hours$")
_LIKE_A_ZONE = re.compile(r"(?<=[(\[])(?:[A-Z]{1,3}T|MSK)(?=[)\]/])")
_ZONE_COLUMN = re.compile(r"(?i)^(time.?zone|tz)$")
_SINCE_1970 = re.compile(r"1\d{9}(\d{3})?")  # seconds or milliseconds
_ENDS = {"to", "till", "until", "tot", "bis", "til", "end", "ends", "ende", "eind", "einde", "slut", "fin"}


def time_columns(table: Table) -> tuple[list[int], list[int]]:
    """The columns of dates that may start a row's period, the likeliest first, and those that end it."""

    def merit(at: int) -> tuple[int, bool]:
        return len(table.texts(at)), bool(zones.stated_zone(replace(table, title=""), (at,)))

    dated = [
        at
        for at, cells in enumerate(table.cells)
        if any(moment(cell) or _SINCE_1970.fullmatch(cell) for cell in sample(cells))
        and (at == table.anchor or not INTRADAY.search(table.headings[at].label))
    ]
    dated.sort(key=merit, reverse=True)
    return [at for at in dated if not _is_end(table, at)], [at for at in dated if _is_end(table, at)]


def stamps_in(table: Table, column: int, site: Site) -> Stamps:
    """The times that go with a column of dates. Those of a single day may leave day and month open."""
    settings = table.origin.settings.model_copy(update={"time_column": table.headings[column].label})
    # In an export, "Hours" is a duration; Nord Pool heads its times of day so.
    headings = [replace(it, name="Hour") if it.name.lower() == "hours" else it for it in table.headings]
    table = replace(table, origin=replace(table.origin, settings=settings), headings=headings, anchor=column)
    is_european = _OF_AN_EXCHANGE.search(table.headings[column].label) or _IN_MARKET_TIME.search(table.title)
    try:
        return read_stamps(table, "dmy" if is_european else site.config.date_order or "")
    except AmbiguousDates:  # it is the day next to the site's data
        if site.hourly.empty:
            raise
        end, readings = site.hourly.index[-1].timestamp(), (read_stamps(table, it) for it in ("dmy", "mdy"))
        return min(readings, key=lambda stamps: abs(np.nanmin(stamps.wall) - end))


def periods_of(
    table: Table, stamps: Stamps, ends: Stamps | None, rows: np.ndarray, label: str, site: Site
) -> tuple[np.ndarray, np.ndarray]:
    """The starts and the stated ends of some ``rows``; NaN for no end, and in the hour that spring skips."""
    zone = _zone(table, stamps, label, site)
    if (numbered := numbered_periods(table, zone, stamps.order)) is not None:
        return numbered[rows], np.full(len(rows), np.nan)
    if not stamps.timed or (ends is None and is_daily(stamps, stamps.wall[rows])):
        raise InputError(Message("reading.whole_days", file=table.origin.file, what="prices"))
    starts = _utc(stamps, rows, zone)
    if _is_end(table, stamps.columns[-1]):
        return starts - min(usual_step(starts[~np.isnan(starts)]) or HOUR_S, HOUR_S), starts
    return starts, _utc(ends, rows, zone) if ends else np.full(len(rows), np.nan)


def _is_end(table: Table, column: int) -> bool:
    name = table.headings[column].name
    said = {word.text for word in words(name)}
    return bool("ending" in concepts(name) or said & _ENDS) and not said & {"from", "start", "van", "von"}


def _utc(stamps: Stamps, rows: np.ndarray, zone: str) -> np.ndarray:
    utc = stamps.wall - stamps.offset
    naive = rows[np.isnan(utc[rows]) & ~np.isnan(stamps.wall[rows])]
    naive = oldest_first(naive, stamps.wall)
    utc[naive] = zones.to_utc(stamps.wall[naive].astype(np.int64), zone)
    return utc[rows]


def _zone(table: Table, stamps: Stamps, label: str, site: Site) -> str:
    """The clock of times without an offset. It is the site's only if nothing hints at another."""
    columns = (*stamps.columns, *counting_columns(table)[:1])
    columns = tuple(at for at in columns if not INTRADAY.search(table.headings[at].label))
    cells = [cell for at in columns if at in table.text_columns for cell in sample(table.cells[at])]
    beside = {*labels(table, _ZONE_COLUMN), *re.findall(r"(?<=\()[A-Z/]+(?=\))", " ".join(cells))} - {""}
    title = "\n".join([f"Time zone: {' '.join(sorted(beside))}", table.title, label])
    if zone := zones.stated_zone(replace(table, title=title), columns) or site.config.prices.file_timezone:
        return zone
    texts = [*(table.headings[at].label for at in columns), table.title]
    if any(map(_IN_MARKET_TIME.search, texts)):
        return _MARKET_ZONE
    wall = stamps.wall[np.isnan(stamps.offset) & ~np.isnan(stamps.wall)].astype(np.int64)
    hints = [*beside, *(hint for text in texts[:-1] for hint in _LIKE_A_ZONE.findall(text))]
    if not np.array_equal(zones.to_wall(wall, _MARKET_ZONE), zones.to_wall(wall, site.timezone)):
        hints += [found[0] for found in map(_OF_AN_EXCHANGE.search, texts) if found]
    if hints and len(wall):
        example = Setting(("prices", "file_timezone"), _MARKET_ZONE)
        raise InputError(Message("prices.which_clock", example, file=table.origin.file, hint=hints[0]))
    return site.timezone
