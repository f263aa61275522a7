"""The climate inside, by the quarter-hour."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import CLIMATE
from hortcast.messages import Message
from hortcast.periods import DAY_QUARTERS, FIVE_MINUTES, HOUR, HOUR_QUARTERS, QUARTER, WEEK_DAYS
from hortcast.site import Site
from hortcast.targets.climate import ORIGINS_APART, Climate, forecast_start, rows_up_to_last, values

_READINGS = QUARTER // FIVE_MINUTES
_LEAST_SHARE = 0.6  # of the quarters in measured hours; a logger at 30 minutes fills half


class Quarters(Climate):
    """Temperature, humidity and CO₂ together, where they are logged that finely."""

    origins_apart = HOUR_QUARTERS * ORIGINS_APART + 1  # so that origins walk round the hour too

    def truth(self, site: Site) -> pd.DataFrame:
        end = quarter_start(site)
        times = pd.date_range(site.hourly.index[0], end, freq=QUARTER, inclusive="left")
        return pd.DataFrame(by_quarter(site, CLIMATE, end, len(times))[0], times, CLIMATE, float)

    def data_end(self, site: Site) -> pd.Timestamp | None:
        return quarter_start(site).tz_convert(site.timezone)


def quarter_start(site: Site) -> pd.Timestamp:
    """The quarter after the last one with a reading of the inside climate, in UTC."""
    hourly = forecast_start(site)
    if site.fine is None or not (rows := rows_up_to_last(site, site.fine)):
        raise InputError(Message("forecast.too_coarse"))
    start = site.fine.index[rows - 1].floor(QUARTER) + QUARTER
    if start <= hourly - HOUR:
        raise InputError(Message("forecast.too_coarse"))
    return start


def by_quarter(
    site: Site, columns: Sequence[str], end: pd.Timestamp, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The means (quarter, column) of the ``count`` quarters before ``end``, and the last five minutes' of each."""
    assert site.fine is not None
    stop = (end - site.fine.index[0]) // FIVE_MINUTES if len(site.fine) else 0
    readings = values(site, columns, stop - _READINGS * count, stop, site.fine).reshape(count, _READINGS, -1)
    return mean_of(readings), readings[:, -1]


def held_hours(site: Site, columns: Sequence[str], end: pd.Timestamp, count: int) -> np.ndarray:
    """The hourly mean (quarter, column) that each of the ``count`` quarters before ``end`` lies in."""
    hours = ((end - site.hourly.index[0]) // QUARTER + np.arange(-count, 0)) // HOUR_QUARTERS
    return values(site, columns, hours[0], hours[-1] + 1)[hours - hours[0]]


def by_hour(quarters: np.ndarray) -> np.ndarray:
    """Means (..., hour, column) of quarters (..., quarter, column)."""
    return mean_of(quarters.reshape(*quarters.shape[:-2], -1, HOUR_QUARTERS, quarters.shape[-1]))


def mean_of(parts: np.ndarray) -> np.ndarray:
    """The mean along the last axis but one of what is not NaN."""
    seen = ~np.isnan(parts)
    total, count = (sum(np.moveaxis(x, -2, 0), np.float32(0)) for x in (np.where(seen, parts, 0), seen))
    with np.errstate(invalid="ignore"):
        return np.asarray(total / count)


def is_fine(quarters: np.ndarray) -> np.ndarray:
    """Whether each column of quarters (window, quarter, column) was logged that finely in the last week and day.

    A logger that has just come back has a part of an hour in that day, which does not count against it.
    """

    def fills(days: int, slack: int) -> np.ndarray:
        last = quarters[:, -days * DAY_QUARTERS :]
        hours = (~np.isnan(by_hour(last))).sum(axis=1)
        return (hours > 0) & ((~np.isnan(last)).sum(axis=1) + slack > _LEAST_SHARE * HOUR_QUARTERS * hours)

    return fills(WEEK_DAYS, 0) & fills(1, HOUR_QUARTERS - 1)
