"""What all climate models share: reading a site, calibrating, and drawing paths."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from itertools import compress
from typing import Self

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.forecast import Forecast, require_finite
from hortcast.forecasters.base import Forecaster, State
from hortcast.forecasters.calibration import reach_of, spread_factor
from hortcast.forecasters.climate.distribution import Distribution
from hortcast.forecasters.climate.quarter_windows import are_fine, quarter_window, replay_quarters
from hortcast.forecasters.climate.windows import (
    MINIMUM_HOURS,
    Windows,
    is_live,
    measured_weather,
    replay,
    usable_rows,
    window_of,
)
from hortcast.forecasters.energy.weather import by_gaps
from hortcast.glossary import CLIMATE, WEATHER
from hortcast.messages import Amount, Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, DAY_HOURS, HOUR, HOUR_QUARTERS, QUARTER, name_hours
from hortcast.plan import Experience
from hortcast.site import Site
from hortcast.targets import BY_NAME, target_named
from hortcast.targets.climate import climate_end
from hortcast.targets.quarters import quarter_start

HORIZON = BY_NAME["climate"].horizon
CALIBRATION_HOURS = 28 * DAY_HOURS
STRIDE = 5  # hours, which share no factor with a day's, so that replayed forecasts start at every time of day
_QUARTER_STRIDE = 23  # quarters, likewise
_QUARTER_TRUST = 0.5  # of ``trust_days``: errors of a few hours tell sooner than those of a day
_UNSEEN_BY = (
    6  # °C beyond the outside temperatures of the history, from where the house's response is a guess
)


class ClimateForecaster(Forecaster, ABC):
    """A model that turns ``Windows`` into a ``Distribution``.

    Attributes:
        variables: What it forecasts.
        inputs: The columns of ``site.hourly`` that it reads, ``CLIMATE`` first.
        spread: Calibration factors (without or with weather, variable).
        quarter_spread: The same (variable) for quarter-hours.
        modelled: The weather that it was calibrated on though the site had no sensor for it.
    """

    context_hours = 14 * DAY_HOURS
    max_horizon = BY_NAME["climate"].longest
    other_steps: tuple[pd.Timedelta, ...] = ()

    def __init__(self, name: str, variables: Sequence[str], inputs: Sequence[str]) -> None:
        self.name, self.variables, self.inputs = name, list(variables), list(inputs)
        self.spread, self.quarter_spread = np.ones((2, len(CLIMATE))), np.ones(len(CLIMATE))
        self.modelled: list[str] = []

    @abstractmethod
    def uncalibrated(self, windows: Windows) -> Distribution:
        """The model's own forecast of every window."""

    def distribution(self, windows: Windows) -> Distribution:
        """The calibrated forecast of every window, in one batch."""
        return self.calibrated(self.uncalibrated(windows), windows)

    def calibrated(self, own: Distribution, windows: Windows) -> Distribution:
        """Its own forecast of some windows, with the spread that the site has shown."""
        has_weather = ~np.isnan(windows.ahead).all(axis=-1)
        return own.widened(self.spread[has_weather.astype(int)])

    def window(self, site: Site, outlook: Outlook, horizon: int) -> Windows:
        """The one window that a forecast reads."""
        if horizon > self.max_horizon:
            raise InputError(
                Message(
                    "forecast.beyond_model_horizon",
                    model=self.name,
                    longest=self.max_horizon,
                    horizon=horizon,
                )
            )
        return window_of(site, outlook, self.reads(outlook), self.context_hours, horizon)

    def forecast(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Forecast:
        return self._forecasts([site], [outlook], horizon, samples, seed)[0]

    def in_steps_of(
        self, step: pd.Timedelta, site: Site, outlook: Outlook, horizon: int | None, samples: int, seed: int
    ) -> Forecast:
        if step not in self.other_steps:
            return super().in_steps_of(step, site, outlook, horizon, samples, seed)
        steps = target_named("climate", step).steps(horizon)
        return (self.days if step == DAY else self._quarters)(site, outlook, steps, samples, seed)

    def days(self, site: Site, outlook: Outlook, days: int, samples: int, seed: int) -> Forecast:
        """The forecast of ``ClimateDays``, if ``other_steps`` has the day."""
        raise NotImplementedError

    def by_quarter(self, windows: Windows) -> Distribution:
        """The calibrated forecast of the next 24 quarter-hours, if ``other_steps`` has that step."""
        raise NotImplementedError

    def reads(self, outlook: Outlook) -> Sequence[str]:
        """The columns that a forecast for this outlook reads."""
        return self.inputs

    def _quarters(self, site: Site, outlook: Outlook, steps: int, samples: int, seed: int) -> Forecast:
        window = quarter_window(site, outlook, self.reads(outlook), self.context_hours, quarter_start(site))
        is_fine = are_fine(window)[0]
        coarse = [name for name in window.live(self.variables) if not is_fine[CLIMATE.index(name)]]
        if coarse and not (is_fine & np.isin(CLIMATE, self.variables)).any():
            raise InputError(Message("forecast.too_coarse"))
        distribution = self.by_quarter(window).during(slice(steps))
        require_finite(distribution.quantiles[:, :, is_fine], distribution.factor, distribution.in_time)
        covered = window.during(slice(math.ceil(steps / HOUR_QUARTERS)))
        made = self.described(site, outlook, covered, distribution.sample(0, samples, seed)).without(coarse)
        notes = [Message("forecast.variable_too_coarse", variable=name) for name in coarse]
        times = pd.date_range(window.starts[0], periods=steps, freq=QUARTER)
        return replace(made, times=times, step=QUARTER, notes=(*notes, *made.notes))

    def predict_many(
        self,
        sites: Sequence[Site],
        weather: Sequence[pd.DataFrame | None] | None = None,
        *,
        horizon: int | None = None,
        samples: int = 1000,
        seed: int = 0,
        measured_weather: bool = True,
    ) -> list[Forecast]:
        """``predict`` for each site, with its own weather, in one batch."""
        given = zip(sites, [None] * len(sites) if weather is None else weather, strict=True)
        outlooks = [Outlook.of(site, ahead, measured_weather=measured_weather) for site, ahead in given]
        return self._forecasts(sites, outlooks, self.steps(horizon, samples), samples, seed) if sites else []

    def _forecasts(
        self, sites: Sequence[Site], outlooks: list[Outlook], horizon: int, samples: int, seed: int
    ) -> list[Forecast]:
        each = [self.window(site, outlook, horizon) for site, outlook in zip(sites, outlooks, strict=True)]
        if len(each) > 1 and any(window.plan is not None for window in each):
            return [
                self.forecast(*pair, horizon, samples, seed) for pair in zip(sites, outlooks, strict=True)
            ]
        batch = Windows(
            pd.DatetimeIndex([window.starts[0] for window in each]),
            np.concatenate([window.history for window in each]),
            np.concatenate([window.ahead for window in each]),
            np.array([window.measured_weather for window in each]),
            each[0].plan,
            _stacked([window.quarters for window in each]),
        )
        distribution = self.distribution(batch)
        # Drawing paths clips and sorts, which would hide what is not finite.
        forecast = is_live(batch.history) & np.isin(CLIMATE, self.variables)
        require_finite(
            distribution.quantiles.swapaxes(1, 2)[forecast], distribution.factor, distribution.in_time
        )
        return [
            self.described(sites[index], outlooks[index], window, distribution.sample(index, samples, seed))
            for index, window in enumerate(each)
        ]

    def calibrate(self, site: Site, trust_days: float, first_row: int = 0) -> None:
        """Set ``spread`` from the errors of the last four weeks, from ``first_row`` on, blind and with weather."""
        self.modelled = site.only_modelled
        if not (replayed := self.recent_windows(site, first_row)):
            return
        windows, measured = replayed
        for given, inputs in enumerate((windows.blind(), windows)):
            self.spread[given] = self._spread_for(inputs, measured, trust_days)

    def calibrate_quarters(self, site: Site, trust_days: float, first_row: int = 0) -> None:
        """Set ``quarter_spread`` likewise, where the site is that fine. Every other forecast is given the weather."""
        try:
            end = quarter_start(site)
        except InputError:
            return
        first = max(site.hourly.index[first_row], end - CALIBRATION_HOURS * HOUR)
        leads = target_named("climate", QUARTER).longest
        if replayed := replay_quarters(
            site, self.inputs, self.context_hours, first, end, _QUARTER_STRIDE, leads
        ):
            windows, measured = replayed
            windows.ahead[::2], self.quarter_spread = np.nan, np.ones(len(CLIMATE))
            own, trust = self.by_quarter(windows), _QUARTER_TRUST * trust_days
            self.quarter_spread = np.array(_spreads(own, windows, measured, trust))

    def _spread_for(self, windows: Windows, measured: np.ndarray, trust_days: float) -> list[float]:
        return _spreads(self.uncalibrated(windows), windows, measured, trust_days)

    def recent_windows(self, site: Site, first_row: int = 0) -> tuple[Windows, np.ndarray] | None:
        """The last four weeks' windows from ``first_row`` on, and what followed them; None if there are none."""
        rows = recent_rows(site, first_row)
        return replay(site, rows, self.inputs, self.context_hours, HORIZON) if len(rows) else None

    def state(self) -> State:
        arrays = {"spread": self.spread, "quarter_spread": self.quarter_spread}
        return {"variables": self.variables, "inputs": self.inputs, "modelled": self.modelled}, arrays

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        settings, arrays = state
        model = cls(name, settings["variables"], settings["inputs"])
        model.spread, model.modelled = arrays["spread"], settings.get("modelled", [])
        model.quarter_spread = arrays.get("quarter_spread", model.quarter_spread)
        return model

    def described(self, site: Site, outlook: Outlook, window: Windows, paths: np.ndarray) -> Forecast:
        """The live variables' paths, with notes on what the window lacked."""
        variables, times = window.live(self.variables), window.times
        if not variables:
            raise NotEnoughData(Message("forecast.no_live_variable", variables=self.variables))
        silent = [name for name in self.variables if name not in variables]
        notes = [Message("forecast.variable_not_live", variable=name) for name in silent]
        notes += [note for name in variables for note in _sensor_notes(name, window.history[0])]
        used = tuple(compress(WEATHER, ~np.isnan(window.ahead[0]).all(axis=0)))
        if used:
            notes += self._gaps_in_weather(window, times.tz_convert(site.timezone))
            notes += _unseen_weather(self.inputs, window)
        read = [name for name in WEATHER if name in self.inputs]
        settings: tuple[str, ...] = ()
        notes += outlook.unused(used, read, with_plan=window.plan is not None)
        if window.plan is not None:
            experience = Experience.of(site, times, self.context_hours)
            notes, settings = notes + experience.notes(window.plan[0]), experience.used(window.plan[0])
        if len(variables) < len(CLIMATE):
            paths = paths[..., [CLIMATE.index(name) for name in variables]]
        return Forecast(times, variables, paths, site.timezone, tuple(notes), weather=used, plan=settings)

    def _gaps_in_weather(self, window: Windows, times: pd.DatetimeIndex) -> list[Message]:
        usable = measured_weather(self.inputs, window.history[0])
        ahead = pd.DataFrame(window.ahead[0], times, WEATHER).loc[:, usable]
        return [
            Message("outlook.hours_lacking", quantities=names, hours=name_hours(pd.DatetimeIndex(hours)))
            for hours, names in by_gaps(ahead).items()
        ]


def recent_rows(site: Site, first_row: int, stride: int = STRIDE) -> np.ndarray:
    """The rows of the last four weeks, from ``first_row`` on, at which replayed forecasts start."""
    end = climate_end(site)
    return usable_rows(site, max(first_row, end - CALIBRATION_HOURS), end - HORIZON // 2, stride)


def _spreads(own: Distribution, windows: Windows, measured: np.ndarray, trust_days: float) -> list[float]:
    age = ((windows.starts[-1] - windows.starts) / DAY).to_numpy()
    worth = (np.median(-np.diff(age)) if len(age) > 1 else 0) / measured.shape[1]
    band = np.moveaxis(own.at([0.05, 0.5, 0.95]), -1, 0)
    by_variable = np.moveaxis(reach_of(measured, *band), -1, 0)
    return [spread_factor(reach, age[:, None], worth, trust_days) for reach in by_variable]


def _stacked(quarters: list[np.ndarray | None]) -> np.ndarray | None:
    """One array, with NaN for the windows that have none."""
    like = next((own for own in quarters if own is not None), None)
    if like is None:
        return None
    return np.concatenate([np.nan * like if own is None else own for own in quarters])


def _unseen_weather(inputs: Sequence[str], window: Windows) -> list[Message]:
    """A warning about cold or heat far beyond the history's, to which the models respond too little."""
    ahead = window.ahead[0, :, WEATHER.index("temp_out")]
    if np.isnan(ahead).all():
        return []
    seen = window.history[0, :, list(inputs).index("temp_out")]
    extremes = {True: (np.nanmin(ahead), np.nanmin(seen)), False: (np.nanmax(ahead), np.nanmax(seen))}
    return [
        Message(
            "weather.unseen",
            is_cold=is_cold,
            coming=Amount(round(coming), "°C"),
            seen=Amount(round(past), "°C"),
        )
        for is_cold, (coming, past) in extremes.items()
        if (past - coming if is_cold else coming - past) > _UNSEEN_BY
    ]


def _sensor_notes(name: str, history: np.ndarray) -> list[Message]:
    """Warnings about a variable that is forecast from old or few measurements."""
    seen = np.flatnonzero(~np.isnan(history[:, CLIMATE.index(name)]))
    silent = len(history) - 1 - seen[-1]
    if silent > 3:
        return [Message("forecast.sensor_silent", variable=name, hours=int(silent))]
    if len(seen) < MINIMUM_HOURS:
        return [Message("forecast.few_recent_hours", variable=name, hours=len(seen))]
    return []
