"""Prices of power, from a file or a caller, put on the site's hours and checked."""

import pandas as pd

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.quality.frames import hours_ahead

_LARGE_UNITS = ("EUR", "USD", "GBP", "CHF", "CAD", "AUD", "NZD", "€", "$", "£")
DEAREST = 2  # of those, which no kWh costs


def hourly_means(prices: pd.Series, timezone: str, currency: str) -> pd.Series:
    """Prices for a kWh, hourly or finer, as hourly means in UTC. They may be negative."""
    if not isinstance(prices, pd.Series) or prices.empty:
        raise InputError(Message("what_if.prices_not_a_series"))
    hourly = hours_ahead(prices.to_frame("price"), timezone, "prices")["price"]
    if currency.upper() in _LARGE_UNITS and (usual := hourly.abs().median()) > DEAREST:
        raise InputError(Message("what_if.prices_too_high", usual=usual, currency=currency))
    return hourly
