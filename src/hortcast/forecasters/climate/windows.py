"""Cutting a site into what a climate model reads: some hours of history, and the weather ahead."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.glossary import CLIMATE, PLAN, WEATHER
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import HOUR
from hortcast.plan import Plan
from hortcast.site import Site
from hortcast.targets.climate import climate_end, in_files, values

MINIMUM_HOURS = 72
_LONGEST_BRIDGE = 2  # hours, as between readings that are three hours apart


@dataclass(frozen=True, eq=False)
class Windows:
    """Inputs for many forecasts, in real units, with NaN for what is unknown.

    Attributes:
        starts: The first hour forecast by each window, in UTC.
        history: (window, hour, input), ending just before the start. The first inputs are ``CLIMATE``.
        ahead: (window, hour, ``WEATHER``), as long as the horizon.
        measured_weather: Whether ``ahead`` is exact, or a weather forecast with errors of its own; or one a window.
        plan: (window, hour, ``PLAN``), if the forecasts are under a plan. The history then has the settings too.
        quarters: (window, quarter, column), where the climate is logged that finely: the inputs, and then each
            climate variable's last five minutes less its quarter's mean.
    """

    starts: pd.DatetimeIndex
    history: np.ndarray
    ahead: np.ndarray
    measured_weather: bool | np.ndarray = True
    plan: np.ndarray | None = None
    quarters: np.ndarray | None = None

    @property
    def times(self) -> pd.DatetimeIndex:
        """The first window's hours ahead."""
        return pd.date_range(self.starts[0], periods=self.ahead.shape[1], freq=HOUR)

    def live(self, variables: Sequence[str]) -> list[str]:
        """Those of some climate variables that the first window has measured enough of late to forecast."""
        return [name for name in variables if is_live(self.history)[0, CLIMATE.index(name)]]

    def of_at_least(self, hours: int) -> Self:
        """The same, with nothing known of any hours that it lacks."""

        def padded(ahead: np.ndarray) -> np.ndarray:
            return np.pad(
                ahead, ((0, 0), (0, max(hours - ahead.shape[1], 0)), (0, 0)), constant_values=np.nan
            )

        return replace(self, ahead=padded(self.ahead), plan=None if self.plan is None else padded(self.plan))

    def during(self, hours: slice) -> Self:
        """The same history, with the weather and plan of only some of the hours ahead."""
        return replace(
            self, ahead=self.ahead[:, hours], plan=None if self.plan is None else self.plan[:, hours]
        )

    def under(self, plan: Plan | None) -> Self:
        """One window, with a plan's settings for its hours ahead."""
        return self if plan is None else replace(self, plan=plan.hours(self.times)[None])

    def without_plan(self, inputs: int) -> Self:
        """The same without a plan, and with only the first ``inputs`` columns of its history."""
        return replace(self, history=self.history[..., :inputs], plan=None)

    def blind(self) -> Self:
        """The same without any weather ahead."""
        return replace(self, ahead=np.full_like(self.ahead, np.nan))


def window_of(site: Site, outlook: Outlook, inputs: Sequence[str], context: int, horizon: int) -> Windows:
    """The one window from where the site's climate ends, without a plan."""
    end = climate_end(site)
    times = pd.date_range(site.hourly.index[end - 1] + HOUR, periods=horizon, freq=HOUR)
    history = bridged(values(site.for_models, inputs, end - context, end)[None])
    return one_window(times[0], inputs, history, outlook.hours(site, times), outlook)


def one_window(
    start: pd.Timestamp, inputs: Sequence[str], history: np.ndarray, weather: np.ndarray, outlook: Outlook
) -> Windows:
    """A history (1, hour, input), with those kinds of ``weather`` (hour, ``WEATHER``) that it has measured."""
    ahead = np.where(measured_weather(inputs, history[0]), weather, np.nan)[None].astype(np.float32)
    # Daily means say too little of the hours to be taken as exact.
    return Windows(pd.DatetimeIndex([start]), history, ahead, outlook.is_measured and not outlook.is_daily)


def measured_weather(inputs: Sequence[str], history: np.ndarray) -> np.ndarray:
    """Which of ``WEATHER`` a history (hour, input) has; a house's response to the others is unknown."""
    seen = dict(zip(inputs, ~np.isnan(history).all(axis=0), strict=False))
    return np.array([seen.get(name, False) for name in WEATHER])


def forecastable(site: Site) -> list[str]:
    """The climate variables with enough measurements to fit a model to."""
    counts = (~np.isnan(values(site, CLIMATE, 0, climate_end(site)))).sum(axis=0)
    if (most := int(counts.max())) < MINIMUM_HOURS:
        lack = Message("forecast.too_few_hours", hours=most, in_files=in_files(site), least=MINIMUM_HOURS)
        raise NotEnoughData(lack)
    return [name for name, count in zip(CLIMATE, counts, strict=True) if count >= MINIMUM_HOURS]


def replay(
    site: Site, rows: np.ndarray, inputs: Sequence[str], context: int, horizon: int, as_set: bool = False
) -> tuple[Windows, np.ndarray]:
    """Windows that start at ``rows``, with the measured weather, and the climate that followed them.

    With ``as_set``, their plan is the settings as they were in force, which ``inputs`` must then hold.
    """
    first = rows.min() - context
    table = values(site.for_models, [*inputs, *WEATHER], first, rows.max() + horizon)
    offsets = (rows - first)[:, None]
    history, future = table[offsets + np.arange(-context, 0)], table[offsets + np.arange(horizon)]
    plan = future[..., [list(inputs).index(name) for name in PLAN]] if as_set else None
    windows = Windows(
        site.hourly.index[rows], bridged(history[..., : len(inputs)]), future[..., len(inputs) :], plan=plan
    )
    return windows, np.where(is_live(windows.history)[:, None], future[..., : len(CLIMATE)], np.nan)


def usable_rows(site: Site, first: int, stop: int, stride: int) -> np.ndarray:
    """Every ``stride``-th row from which a forecast can start and be checked, counted back from ``stop``."""
    seen = ~np.isnan(values(site, CLIMATE, 0, stop)).all(axis=1)
    rows = np.arange(stop - 1, max(first, 1) - 1, -stride)[::-1]
    so_far = np.cumsum(seen)
    goes_on = so_far[np.minimum(rows + _LONGEST_BRIDGE, stop - 1)] > so_far[rows - 1]
    return rows[seen[rows - 1] & goes_on & (so_far[rows - 1] >= MINIMUM_HOURS * 2 // 3)]


def bridged(history: np.ndarray) -> np.ndarray:
    """Windows (window, hour, input) with straight lines across their own gaps of an hour or two."""
    out = history.copy()
    for gap in range(1, _LONGEST_BRIDGE + 1):
        before, after = history[:, : -gap - 1], history[:, gap + 1 :]
        for step in range(1, gap + 1):
            between = out[:, step : step - gap - 1]
            np.copyto(between, before + (after - before) * (step / (gap + 1)), where=np.isnan(between))
    return out


def is_live(history: np.ndarray) -> np.ndarray:
    """Whether each climate variable was measured enough of late to forecast it: (window, variable)."""
    seen = ~np.isnan(history[..., : len(CLIMATE)])
    return seen[:, -MINIMUM_HOURS:].any(axis=1) & (seen.sum(axis=1) >= 12)


def carried_forward(series: np.ndarray) -> np.ndarray:
    """The latest value along the second axis that is not NaN."""
    position = np.arange(series.shape[1]).reshape(-1, *[1] * (series.ndim - 2))
    return np.take_along_axis(
        series, np.maximum.accumulate(np.where(np.isnan(series), 0, position), axis=1), axis=1
    )
