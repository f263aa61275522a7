"""Prices of power in a file, as an exchange or a supplier publishes them or as someone has typed them."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from hortcast.config import SiteConfig
from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.ingest.columns.table import Table
from hortcast.ingest.numbered_periods import counting_columns, raw_tables
from hortcast.ingest.prices import choosing, timing
from hortcast.ingest.prices.documents import as_table
from hortcast.ingest.times.across import with_times_down
from hortcast.messages import Message, Setting
from hortcast.periods import DAY, HOUR, MOST_OF_A_DAY, step_starts
from hortcast.quality.grids import seconds_of
from hortcast.quality.prices import hourly_means
from hortcast.site import Site

_LONGEST_HOLD = DAY / 2  # of a price whose repeats are left out; a longer gap is missing prices
_MAX_STEPS = 2_000_000  # over fifty years of quarter-hours
_SUMMARY = re.compile(r"(?i)min|max|mean|av(erage|g)|total|sum|(off.?)?peak|base")  # in place of a time


def read_prices(path: str | os.PathLike[str], site: Site) -> pd.Series:
    """The price of a kWh of power in each hour that a file has one for, in UTC and the site's currency.

    Shorter periods are averaged over their time. The surcharge of the site file is not added: ``advise`` and
    ``what_if`` do that.

    Args:
        path: A table, ENTSO-E's XML, or the JSON of an exchange or a supplier.
        site: Gives the currency, the clock of times that state none, and under ``[prices]`` in its site file
            whatever else a file leaves open.

    Raises:
        InputError: If the prices are in another currency, or their column, area, auction, unit or clock is in doubt.
    """
    periods = read_periods(Path(path), site)
    starts, ends = seconds_of(periods.index), seconds_of(pd.DatetimeIndex(periods["end"]))
    # On steps that divide every period, a plain mean weights each price by its time.
    step = np.gcd.reduce([*starts, *ends, int(HOUR.total_seconds())])
    limits.check(Path(path), "values", int((ends - starts).sum() // step), _MAX_STEPS)
    times = np.concatenate([np.arange(start, end, step) for start, end in zip(starts, ends, strict=True)])
    prices = periods["price"].repeat((ends - starts) // step)
    prices.index = pd.to_datetime(times, unit="s", utc=True)
    return hourly_means(prices, site.timezone, site.config.prices.currency)


def read_periods(path: Path, site: Site) -> pd.DataFrame:
    """The ``price`` of a kWh and the ``end`` of each of a file's own periods, by its start."""
    rows = pd.concat([_rows(with_times_down(table), site) for table in _tables(path, site)])
    by_start = rows.groupby(level=0)
    if (differ := by_start["price"].nunique() > 1).any():
        fault = Message(
            "quality.rows_disagree", what="prices", time=differ.idxmax().tz_convert(site.timezone)
        )
        raise InputError(Message("reading.in_file", file=path, fault=fault))
    periods = by_start.first()
    if periods["price"].notna().any():
        periods["end"] = _ends(periods, site.timezone)
        # Some publishers fill tomorrow with zeros until its auction. No market clears at zero all day.
        runs = periods["price"].ne(periods["price"].shift()).cumsum()
        lasts = (periods["end"] - periods.index).groupby(runs).transform("sum")
        periods["price"] = periods["price"].mask(periods["price"].eq(0) & (lasts >= MOST_OF_A_DAY * HOUR))
    if periods["price"].isna().all():
        raise InputError(Message("prices.none", file=path))
    return periods.dropna()


def _tables(path: Path, site: Site) -> list[Table]:
    """The site file's encoding and decimal mark are its logger's, so they count only where the file needs them."""
    try:
        return raw_tables(path, SiteConfig(), as_table)
    except InputError as error:
        asked = {each.key[-1] for each in error.message.remedies if isinstance(each, Setting)}
        given = site.config.model_dump(
            include=asked & {"encoding", "decimal", "time_column"}, exclude_none=True
        )
        if not given:
            raise
        return raw_tables(path, SiteConfig(**given), as_table)


def _rows(table: Table, site: Site) -> pd.DataFrame:
    """A table's prices for a kWh and their stated ends, by their starts."""
    file, settings = table.origin.file, site.config.prices
    table.decimal = table.decimal or site.config.decimal
    table.cells = [_single_spaced(cells) for cells in table.cells]
    starting, ending = timing.time_columns(table)
    stamps = timing.stamps_in(table, [*starting, *ending, table.anchor][0], site)
    ends = timing.stamps_in(table, ending[0], site) if starting and ending else None
    counting = [at for at in counting_columns(table) if not choosing.is_priced(table.headings[at].label)]
    label, read = choosing.price_column(table, {*starting, *ending, *stamps.columns, *counting}, settings)
    faults = [*+table.dropped]  # the plus leaves out counts of zero
    faults += [Message("columns.not_a_number", example=read.example[:40])] if read.unreadable else []
    if faults:
        raise InputError(
            Message("reading.faulty_rows", file=file, what="prices", name=label, cause=faults[0])
        )
    is_priced, is_timed = ~np.isnan(read.values), ~np.isnan(stamps.wall)
    for row in np.flatnonzero(is_priced & ~is_timed):
        if not any(_SUMMARY.match(str(table.cells[at][row])) for at in stamps.columns):
            raise InputError(Message("prices.no_time", file=file, price=read.values[row]))
    rows = np.flatnonzero(choosing.own_rows(table, is_priced, settings) & is_timed)
    prices = choosing.per_kwh(table, label, read, rows, settings)
    start, end = (
        pd.to_datetime(seconds, unit="s", utc=True).round("min")
        for seconds in timing.periods_of(table, stamps, ends, rows, label, site)
    )
    return pd.DataFrame({"price": prices, "end": end}, start)


def _single_spaced(cells: pa.Array) -> pa.Array:
    is_text = pa.types.is_string(cells.type)
    return pc.utf8_trim_whitespace(pc.replace_substring_regex(cells, r"[\s\xa0]+", " ")) if is_text else cells


def _ends(periods: pd.DataFrame, timezone: str) -> pd.Series:
    """A price holds to its stated end, or else to the end of its hour, and never past the next one's start."""
    starts = periods.index.to_series()
    following, gaps = starts.shift(-1), -starts.diff(-1)
    hour_ends = pd.Series(step_starts(periods.index, timezone) + HOUR, periods.index)
    ends = periods["end"].where(periods["end"] > hour_ends, hour_ends)
    # Where hours lack some of their quarters and no price is ever repeated, it is the repeats that are left out.
    is_whole_hour = (following == hour_ends) & (gaps == HOUR)
    skips_quarters = (gaps > gaps.min()) & ((starts + gaps.min() < hour_ends) | (gaps % HOUR != gaps.min()))
    if gaps.min() < HOUR and (skips_quarters & ~is_whole_hour).any() and periods["price"].diff().ne(0).all():
        ends = ends.mask(gaps <= _LONGEST_HOLD, following)
    return ends.mask(following < ends, following)
