"""What a kWh costs in each hour."""

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.forecasters.energy.bill import tariff
from hortcast.messages import Message
from hortcast.periods import name_hours
from hortcast.quality.frames import hours_ahead
from hortcast.site import Site

_LARGE_UNITS = ("EUR", "USD", "GBP", "CHF", "CAD", "AUD", "NZD", "€", "$", "£")
_DEAREST = 2  # of those, which no kWh costs
_DEARER = 0.08  # of the mean price, from which it is worth a word


def read_prices(site: Site, prices: pd.Series | None) -> pd.Series | None:
    """A caller's prices for a kWh of power, hourly or finer, as hourly means in UTC with the surcharge."""
    return None if prices is None else hourly_means(site, prices) + site.config.prices.surcharge_per_kwh


def hourly_means(site: Site, prices: pd.Series) -> pd.Series:
    """The same without the surcharge. Prices may be negative."""
    if not isinstance(prices, pd.Series) or prices.empty:
        raise InputError(Message("what_if.prices_not_a_series"))
    hourly, currency = (
        hours_ahead(prices.to_frame("price"), site.timezone, "prices")["price"],
        site.config.prices.currency,
    )
    if currency.upper() in _LARGE_UNITS and (usual := hourly.abs().median()) > _DEAREST:
        raise InputError(Message("what_if.prices_too_high", usual=usual, currency=currency))
    return hourly


def hourly_prices(
    site: Site, target: str, prices: pd.Series | None, times: pd.DatetimeIndex
) -> tuple[np.ndarray, Message | None]:
    """The price in each hour, or NaN; and a remark on any hours that lack one or fall back on the site file's."""
    local = times.tz_convert(site.timezone)
    standing = tariff(site.config, target, local)
    if target != "electricity" or prices is None:
        return standing, Message(f"what_if.no_price_of_{target}") if np.isnan(standing).any() else None
    hourly = prices.reindex(times).to_numpy()
    if not (lacking := np.isnan(hourly)).any():
        return hourly, None
    hours, rates = name_hours(local[lacking]), np.unique(standing[lacking]).tolist()
    if np.isnan(standing).any():
        return hourly, Message("what_if.prices_lack_hours", hours=hours)
    return np.where(lacking, standing, hourly), Message("what_if.prices_fall_back", hours=hours, rates=rates)


def on_dear_lamps(site: Site, lamps: pd.Series, prices: pd.Series | None) -> Message | None:
    """A remark if the hourly ``lamps`` burn in hours that are well dearer than the mean."""
    price = hourly_prices(site, "electricity", read_prices(site, prices), lamps.index)[0]
    if not lamps.any() or np.isnan(price).any():
        return None
    lit, currency = np.average(price, weights=lamps), site.config.prices.currency
    if lit - price.mean() <= _DEARER * np.abs(price).mean():
        return None
    return Message("what_if.dear_lamps", lit=lit, mean=price.mean(), currency=currency, hours=len(price))
