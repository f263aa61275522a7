"""Cutting a site into quarter-hours, and into hours that are counted from any quarter."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.forecasters.climate.windows import Windows, bridged, is_live, one_window
from hortcast.glossary import CLIMATE, PLAN, WEATHER
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, DAY_QUARTERS, HOUR, HOUR_QUARTERS, QUARTER
from hortcast.site import Site
from hortcast.targets.quarters import by_hour, by_quarter, held_hours, is_fine

_INSIDE = np.s_[..., : len(CLIMATE)]


def last_quarters(site: Site, inputs: Sequence[str], end: pd.Timestamp, count: int) -> np.ndarray | None:
    """``Windows.quarters`` before one start; None unless the last day's climate is that fine."""
    if site.fine is None:
        return None
    quarters = _of_fine_variables(_tables(site, inputs, end, count)[0][None])
    return None if np.isnan(quarters[:, -HOUR_QUARTERS:][_INSIDE]).all() else quarters


def quarter_window(
    site: Site, outlook: Outlook, inputs: Sequence[str], context: int, start: pd.Timestamp
) -> Windows:
    """The window of a day from any quarter, with ``context`` hours before it both as hours and as quarters."""
    quarters, filled = _tables(site, inputs, start, context * HOUR_QUARTERS)
    history, passed = bridged(by_hour(filled)[None]), (start - site.hourly.index[0]) % HOUR // QUARTER
    clock = pd.date_range(start - passed * QUARTER, periods=DAY_HOURS + 1, freq=HOUR)
    ahead = by_hour(outlook.hours(site, clock).repeat(HOUR_QUARTERS, axis=0)[passed : passed + DAY_QUARTERS])
    window = replace(
        one_window(start, inputs, history, ahead, outlook), quarters=_of_fine_variables(quarters[None])
    )
    if outlook.plan is None or not set(PLAN) <= set(inputs):
        return window
    # In an hour that a plan gives only a part of, the rest is as it was yesterday.
    given = outlook.plan.quarters(start, DAY_QUARTERS)
    yesterday = filled[-DAY_QUARTERS:, [list(inputs).index(name) for name in PLAN]]
    hours = by_hour(np.where(np.isnan(given), yesterday, given))
    return replace(window, plan=np.where(np.isnan(by_hour(given)), np.nan, hours)[None])


def replay_quarters(
    site: Site,
    inputs: Sequence[str],
    context: int,
    first: pd.Timestamp,
    end: pd.Timestamp,
    stride: int,
    leads: int,
) -> tuple[Windows, np.ndarray] | None:
    """Windows from every ``stride``-th quarter since ``first``, with the measured weather; and what came."""
    past = context * HOUR_QUARTERS
    count = past + (end - first) // QUARTER
    quarters, filled = (
        np.pad(x, ((0, DAY_QUARTERS), (0, 0)), constant_values=np.nan)
        for x in _tables(site, inputs, end, count)
    )
    rows = np.arange(count - leads, past - 1, -stride)[::-1]
    seen = ~np.isnan(quarters[_INSIDE]).all(axis=-1)
    rows = rows[seen[rows - 1] & seen[rows] & (np.cumsum(seen)[rows] >= 2 * DAY_QUARTERS)]
    if not len(rows):
        return None
    before, after = rows[:, None] + np.arange(-past, 0), rows[:, None] + np.arange(DAY_QUARTERS)
    weather = [list(inputs).index(name) for name in WEATHER if name in inputs]
    windows = Windows(
        end - pd.to_timedelta((count - rows) * QUARTER),
        bridged(by_hour(filled[before])),
        by_hour(filled[after][..., weather])
        if weather
        else np.full((len(rows), DAY_HOURS, len(WEATHER)), np.nan),
        quarters=_of_fine_variables(quarters[before]),
    )
    return windows, np.where(are_fine(windows)[:, None], quarters[after[:, :leads]][_INSIDE], np.nan)


def are_fine(windows: Windows) -> np.ndarray:
    """Whether each climate variable can be forecast by the quarter-hour: (window, variable)."""
    assert windows.quarters is not None
    return is_live(windows.history) & ~np.isnan(windows.quarters[:, -DAY_QUARTERS:][_INSIDE]).all(axis=1)


def _tables(
    site: Site, inputs: Sequence[str], end: pd.Timestamp, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Quarters as ``Windows.quarters`` has them; and the inputs with hourly means wherever there is nothing finer."""
    means, last = by_quarter(site, inputs, end, count)
    filled = np.where(np.isnan(means), held_hours(site.for_models, inputs, end, count), means)
    # A logger at 15 minutes has one reading, which leans nowhere.
    return np.hstack([means[_INSIDE], filled[:, len(CLIMATE) :], last[_INSIDE] - means[_INSIDE]]), filled


def _of_fine_variables(quarters: np.ndarray) -> np.ndarray:
    coarse = ~is_fine(quarters[_INSIDE])
    quarters[_INSIDE] = np.where(coarse[:, None], np.nan, quarters[_INSIDE])
    return quarters
