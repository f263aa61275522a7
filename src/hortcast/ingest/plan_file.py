"""A plan, or the prices of power, in a file: read as an export is, but with no figure left out."""

import re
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
from hortcast.ingest.reading import Frame, Reader
from hortcast.ingest.series.series import Series
from hortcast.ingest.text import units
from hortcast.ingest.times.date_order import AmbiguousDates
from hortcast.messages import Message
from hortcast.plan import no_setting
from hortcast.quality.log import ReadingLog
from hortcast.site import Site

_CENTS = r"(?<![a-z])(?:(?:eur)?ct|c|(?:euro)?cents?|pence|rp|snt|[øö]re)(?![a-z])|¢"
_PER_KWH = {r"mwh": 1e-3, rf"(?:{_CENTS}).*kwh": 1e-2, r"kwh": 1.0}  # by the heading
_CURRENCIES = r"(?<![a-z])(?:eur|usd|gbp|chf|cad|aud|nzd|sek|nok|dkk|pln|czk|huf|ron|krw|jpy)(?![a-z])"
_MONEY = rf"pri[cjsx]|preis|precio|tari|rate|per.kwh|[€$£]|{_CURRENCIES}|{_CENTS}"
_PRICE_UNIT = r"[^\s,(\[]{1,12} ?(?:/|per) ?[km]wh"
_DEAREST = 2  # prices that name no unit are for a kWh if all are below this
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
    for series in _hourly_series(path, site, "plan")[0]:
        name, heading = series.meaning.quantity or "", series.heading.label
        if name not in PLAN:
            raise InputError(Message("reading.in_file", file=path, fault=no_setting(name or heading)))
        if name in columns:
            raise InputError(Message("reading.setting_twice", file=path, quantity=name))
        unit = series.meaning.unit or units.parse(own_units.get(heading, "")) or units.of(name)
        values = units.converted(series.values, unit, name)
        is_share = name in SWITCHED and not series.meaning.unit and 0.5 <= np.nanmax(values) <= 1
        columns[name] = _by_time(series, 100 * values if is_share else values)
    return pd.DataFrame(columns)


def read_power_prices(path: Path, site: Site) -> pd.Series:
    """The price of a kWh by time, from a file with one column of prices."""
    found, log = _hourly_series(path, site, "prices")
    priced = [series for series in found if re.search(_MONEY, _heading(series))] or found
    if len(priced) != 1:
        labels = [series.heading.label for series in priced]
        raise InputError(Message("reading.several_prices", file=path, columns=labels))
    (series,), currency = priced, site.config.prices.currency
    heading = _heading(series)
    if not re.search("[km]wh", heading):
        titles = " ".join(table.title for table in raw_tables(path, SiteConfig())).casefold()
        if len(above := set(re.findall(_PRICE_UNIT, titles))) == 1:
            heading += f" {above.pop()}"
    if currency.upper() in ("GBP", "£"):  # elsewhere, p/kWh is short for "per kWh"
        heading = re.sub(r"(?<![a-z])p(?![a-z])", "pence", heading)
    stated = set(re.findall(_CURRENCIES, heading.replace("€", " eur ").replace("£", " gbp ")))
    if stated and re.fullmatch(_CURRENCIES, currency.casefold()) and currency.casefold() not in stated:
        raise InputError(
            Message("reading.other_currency", file=path, stated=stated.pop().upper(), currency=currency)
        )
    sizes = [size for mark, size in _PER_KWH.items() if re.search(mark, heading)]
    # Nord Pool's files name only the currency.
    if any(entry.column.casefold().startswith("delivery start") for entry in log.columns):
        sizes.append(_PER_KWH["mwh"])
    if not sizes and (np.nanmax(np.abs(series.values)) >= _DEAREST or re.search(_CENTS, heading)):
        raise InputError(Message("reading.no_price_unit", file=path, column=series.heading.label))
    return _by_time(series, series.values * (sizes or [1])[0])


def _hourly_series(
    path: Path, site: Site, what: Literal["plan", "prices"]
) -> tuple[list[Series], ReadingLog]:
    # How the house's own logger marks its times says nothing of a file that someone has typed.
    columns = site.config.columns | {
        heading: ColumnSettings(quantity=name) for heading, name in _SHORT.items()
    }

    def read(order: Literal["dmy", "mdy", "ymd"] | None) -> tuple[list[Series], Reader]:
        reader = Reader(SiteConfig(timezone=site.timezone, date_order=order, columns=columns))
        numbered = numbered_periods(path, reader.config)
        if numbered is not None and what == "plan":
            raise InputError(Message("reading.numbered_hours", file=path))
        found, _ = (
            reader.series([path]) if numbered is None else reader.series([], [Frame(str(path), numbered)])
        )
        return found, reader

    try:
        found, reader = read(site.config.date_order)
    except AmbiguousDates:  # as those of a single day often are: it is the one next to the site's data
        if site.hourly.empty:
            raise
        end = site.hourly.index[-1].timestamp()
        found, reader = min(read("dmy"), read("mdy"), key=lambda each: abs(each[0][0].seconds[0] - end))
    if any(series.daily for series in found):
        raise InputError(Message("reading.whole_days", file=path, what=what))
    if flag := next(
        (flag for flag in reader.log.flags if "times.skipped_hour" not in flag.cause.codes), None
    ):
        raise InputError(
            Message("reading.faulty_rows", file=path, what=what, name=flag.name, cause=flag.cause)
        )
    for entry in reader.log.columns:
        is_setting = entry.column.casefold() in _SHORT or meaning_of(Heading(entry.column)).quantity in PLAN
        if is_setting and entry.status == "ignored" and entry.detail_code not in ("", "columns.empty"):
            raise InputError(
                Message(
                    "reading.unusable_column", file=path, column=entry.column, what=what, cause=entry.detail
                )
            )
    return found, reader.log


def _heading(series: Series) -> str:
    return f"{series.heading.label} {series.heading.unit}".casefold()


def _by_time(series: Series, values: np.ndarray) -> pd.Series:
    return pd.Series(values, pd.to_datetime(series.seconds, unit="s", utc=True))
