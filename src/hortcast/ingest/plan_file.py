"""A plan in a file: read as an export is, but with no figure left out."""

from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from hortcast.config import ColumnSettings, SiteConfig
from hortcast.errors import InputError
from hortcast.glossary import PLAN, SWITCHED
from hortcast.ingest.columns.names import meaning_of
from hortcast.ingest.columns.table import Heading
from hortcast.ingest.numbered_periods import numbered_periods, raw_tables
from hortcast.ingest.reading import Reader
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.times.date_order import AmbiguousDates
from hortcast.messages import Message
from hortcast.plan import no_setting
from hortcast.quality.log import ReadingLog
from hortcast.site import Site

# In a plan, these can only be settings.
_SHORT = {
    "heating": "setpoint_heating",
    "venting": "setpoint_vent",
    "co2": "setpoint_co2",
    "screen": "screen_energy",
}


def read_plan(path: Path, site: Site) -> pd.DataFrame:
    """The settings in a file, in glossary names and units. A column with no unit is in that of the site's own."""
    own_units = {entry.column: entry.unit for entry in site.log.columns if entry.status == "mapped"}
    columns: dict[str, pd.Series] = {}
    for series in _hourly_series(path, site):
        name, heading = series.meaning.quantity or "", series.heading.label
        if name not in PLAN:
            raise InputError(Message("reading.in_file", file=path, fault=no_setting(name or heading)))
        if name in columns:
            raise InputError(Message("reading.setting_twice", file=path, quantity=name))
        unit = series.meaning.unit or units.parse(own_units.get(heading, "")) or units.of(name)
        values = units.converted(series.values, unit, name)
        is_share = name in SWITCHED and not series.meaning.unit and 0.5 <= np.nanmax(values) <= 1
        times = pd.to_datetime(series.seconds, unit="s", utc=True)
        columns[name] = pd.Series(100 * values if is_share else values, times)
    return pd.DataFrame(columns)


def _hourly_series(path: Path, site: Site) -> list[Series]:
    # How the house's own logger marks its times says nothing of a file that someone has typed.
    columns = site.config.columns | {short: ColumnSettings(quantity=name) for short, name in _SHORT.items()}

    def read(order: Literal["dmy", "mdy", "ymd"] | None) -> tuple[list[Series], ReadingLog]:
        reader = Reader(SiteConfig(timezone=site.timezone, date_order=order, columns=columns))
        tables = raw_tables(path, reader.config)
        if any(numbered_periods(table, site.timezone) is not None for table in tables):
            raise InputError(Message("reading.numbered_hours", file=path))
        return reader.series([path])[0], reader.log

    try:
        found, log = read(site.config.date_order)
    except AmbiguousDates:  # as those of a single day often are: it is the one next to the site's data
        if site.hourly.empty:
            raise
        end = site.hourly.index[-1].timestamp()
        found, log = min(read("dmy"), read("mdy"), key=lambda each: abs(each[0][0].seconds[0] - end))
    if any(series.daily for series in found):
        raise InputError(Message("reading.whole_days", file=path, what="plan"))
    if flag := next((flag for flag in log.flags if "times.skipped_hour" not in flag.cause.codes), None):
        raise InputError(
            Message("reading.faulty_rows", file=path, what="plan", name=flag.name, cause=flag.cause)
        )
    for entry in log.columns:
        is_setting = entry.column.casefold() in _SHORT or meaning_of(Heading(entry.column)).quantity in PLAN
        if is_setting and entry.status == "ignored" and entry.detail_code not in ("", "columns.empty"):
            raise InputError(
                Message("reading.unusable_column", file=path, column=entry.column, cause=entry.detail)
            )
    return found
