"""What a kWh costs in each hour."""

import numpy as np
import pandas as pd

from hortcast.forecasters.energy.bill import tariff
from hortcast.messages import Message
from hortcast.periods import name_hours
from hortcast.quality.prices import hourly_means
from hortcast.site import Site

_DEARER = 0.08  # of the mean price, from which it is worth a word


def with_surcharge(site: Site, prices: pd.Series | None) -> pd.Series | None:
    """A caller's prices for a kWh of power, hourly or finer, as hourly means in UTC with the surcharge."""
    if prices is None:
        return None
    settings = site.config.prices
    return hourly_means(prices, site.timezone, settings.currency) + settings.surcharge_per_kwh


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
    price = hourly_prices(site, "electricity", with_surcharge(site, prices), lamps.index)[0]
    if not lamps.any() or np.isnan(price).any():
        return None
    lit, currency = np.average(price, weights=lamps), site.config.prices.currency
    if lit - price.mean() <= _DEARER * np.abs(price).mean():
        return None
    return Message("what_if.dear_lamps", lit=lit, mean=price.mean(), currency=currency, hours=len(price))
