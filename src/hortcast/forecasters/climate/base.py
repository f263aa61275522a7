"""What all climate models share: reading a site, calibrating, and drawing paths."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.forecast import Forecast, require_finite
from hortcast.forecasters.base import Forecaster, State
from hortcast.forecasters.climate.calibration import spread_factors
from hortcast.forecasters.climate.distribution import Distribution
from hortcast.forecasters.climate.outlook import weather_ahead
from hortcast.forecasters.climate.windows import (
    MINIMUM_HOURS,
    Windows,
    bridged,
    climate_end,
    is_live,
    replay,
    usable_rows,
    values,
)
from hortcast.glossary import CLIMATE, WEATHER, label
from hortcast.site import HOUR, Site

HORIZON = 24
CALIBRATION_HOURS = 28 * 24
_STRIDE = 5  # shares no factor with 24, so that replayed forecasts start at every hour of the day


class ClimateForecaster(Forecaster):
    """A model that turns ``Windows`` into a ``Distribution``.

    Attributes:
        variables: What it forecasts.
        inputs: The columns of ``site.hourly`` that it reads, ``CLIMATE`` first.
        spread: Calibration factors (without or with weather, variable).
    """

    target = "climate"
    context_hours = 14 * 24
    max_horizon = 48

    def __init__(self, name: str, variables: Sequence[str], inputs: Sequence[str]) -> None:
        self.name, self.variables, self.inputs = name, list(variables), list(inputs)
        self.spread = np.ones((2, len(CLIMATE)))

    @property
    def description(self) -> str:
        """What the model is, in words for a report."""
        return self.name

    @property
    def uses_weather(self) -> bool:
        """Whether a weather forecast can change its forecast."""
        return any(name in self.inputs for name in WEATHER)

    @abstractmethod
    def uncalibrated(self, windows: Windows) -> Distribution:
        """The model's own forecast of every window."""

    def distribution(self, windows: Windows) -> Distribution:
        """The calibrated forecast of every window, in one batch."""
        has_weather = ~np.isnan(windows.ahead).all(axis=-1)
        return self.uncalibrated(windows).widened(self.spread[has_weather.astype(int)])

    def window(
        self,
        site: Site,
        weather: pd.DataFrame | None = None,
        horizon: int | None = None,
        measured_weather: bool = True,
    ) -> Windows:
        """The one window that ``predict`` reads."""
        hours = HORIZON if horizon is None else horizon
        if not 1 <= hours <= self.max_horizon:
            raise InputError(f"The {self.name} model forecasts 1 to {self.max_horizon} hours, not {hours}.")
        end = climate_end(site)
        times = pd.date_range(site.hourly.index[end - 1] + HOUR, periods=hours, freq="h")
        history = bridged(values(site, self.inputs, end - self.context_hours, end)[None])[0]
        if weather is None or weather.empty:
            return Windows(times[:1], history[None], np.full((1, hours, len(WEATHER)), np.nan, np.float32))
        ahead, is_hourly = weather_ahead(site, weather, times)
        ahead[:, ~self._measured_weather(history)] = np.nan
        return Windows(
            times[:1], history[None], ahead[None].astype(np.float32), measured_weather and is_hourly
        )

    def predict(
        self,
        site: Site,
        weather: pd.DataFrame | None = None,
        *,
        horizon: int | None = None,
        samples: int = 1000,
        seed: int = 0,
        measured_weather: bool = True,
    ) -> Forecast:
        """Forecast the ``horizon`` hours (24) after the site's last inside measurement.

        Args:
            weather: Hourly or daily, with glossary names. It may cover only some hours or quantities.
            measured_weather: True forecasts the climate given exactly this weather. False treats it as
                a weather forecast, whose own errors widen the pretrained network's bands.
        """
        return self.predict_many(
            [site], [weather], horizon=horizon, samples=samples, seed=seed, measured_weather=measured_weather
        )[0]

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
        if samples < 2:
            raise InputError(f"A forecast needs at least 2 samples, not {samples}.")
        if not sites:
            return []
        outlooks = [None] * len(sites) if weather is None else weather
        each = [
            self.window(site, outlook, horizon, measured_weather)
            for site, outlook in zip(sites, outlooks, strict=True)
        ]
        batch = Windows(
            each[0].starts.append([window.starts for window in each[1:]])
            if len(each) > 1
            else each[0].starts,
            np.concatenate([window.history for window in each]),
            np.concatenate([window.ahead for window in each]),
            np.array([window.measured_weather for window in each]),
        )
        distribution = self.distribution(batch)
        # Drawing paths clips and sorts, which would hide what is not finite.
        forecast = is_live(batch.history) & np.isin(CLIMATE, self.variables)
        require_finite(
            distribution.quantiles.swapaxes(1, 2)[forecast], distribution.factor, distribution.in_time
        )
        return [
            self._forecast(
                sites[index], window, distribution.sample(index, samples, seed), outlooks[index] is not None
            )
            for index, window in enumerate(each)
        ]

    def calibrate(self, site: Site, trust_days: float, first_row: int = 0) -> None:
        """Set ``spread`` from the errors of the last four weeks, from ``first_row`` on."""
        replayed = self.recent_windows(site, first_row)
        if replayed:
            self.spread = spread_factors(self.uncalibrated, *replayed, trust_days)

    def recent_windows(self, site: Site, first_row: int = 0) -> tuple[Windows, np.ndarray] | None:
        """The last four weeks' windows from ``first_row`` on, and what followed them; None if there are none."""
        end = climate_end(site)
        rows = usable_rows(site, max(first_row, end - CALIBRATION_HOURS), end - HORIZON // 2, _STRIDE)
        return replay(site, rows, self.inputs, self.context_hours, HORIZON) if len(rows) else None

    def state(self) -> State:
        return {"variables": self.variables, "inputs": self.inputs}, {"spread": self.spread}

    @classmethod
    def from_state(cls, target: str, name: str, state: State) -> Self:
        settings, arrays = state
        model = cls(name, settings["variables"], settings["inputs"])
        model.spread = arrays["spread"]
        return model

    def _measured_weather(self, history: np.ndarray) -> np.ndarray:
        """Which of ``WEATHER`` the history has; a house's response to the others is unknown."""
        seen = dict(zip(self.inputs, ~np.isnan(history).all(axis=0), strict=True))
        return np.array([seen.get(name, False) for name in WEATHER])

    def _forecast(self, site: Site, window: Windows, paths: np.ndarray, was_given_weather: bool) -> Forecast:
        live = dict(zip(CLIMATE, is_live(window.history)[0], strict=True))
        variables = [name for name in self.variables if live[name]]
        if not variables:
            raise NotEnoughData(
                f"This model forecasts {', '.join(self.variables)}, and the site's last days have too few "
                "measurements of that, as after a long gap. Export at least half a day of them, and better a week."
            )
        times = pd.date_range(window.starts[0], periods=paths.shape[1], freq="h")
        notes = [
            f"{label(name)} is not forecast: it has too few recent measurements."
            for name in self.variables
            if not live[name]
        ]
        notes += [note for name in variables for note in _sensor_notes(name, window.history[0])]
        if was_given_weather:
            notes += self._weather_notes(window, times.tz_convert(site.timezone))
        columns = [CLIMATE.index(name) for name in variables]
        return Forecast(
            times,
            variables,
            paths if len(columns) == len(CLIMATE) else paths[..., columns],
            site.timezone,
            tuple(notes),
        )

    def _weather_notes(self, window: Windows, times: pd.DatetimeIndex) -> list[str]:
        usable = self._measured_weather(window.history[0])
        if not usable.any():
            reason = (
                "the site has no recent weather to learn from"
                if self.uses_weather
                else "this model reads none"
            )
            return [f"The weather was not used: {reason}."]
        gaps: dict[str, list[str]] = {}
        for name, is_usable, lacking in zip(WEATHER, usable, np.isnan(window.ahead[0]).T, strict=True):
            if is_usable and lacking.any():
                hours = f"{lacking.sum()} hours, from {times[lacking][0]:%a %H:%M} to {times[lacking][-1]:%a %H:%M}"
                gaps.setdefault(hours, []).append(label(name).lower())
        return [
            f"The weather lacks {', '.join(names)} for {hours}; the forecast is less certain there."
            for hours, names in gaps.items()
        ]


def _sensor_notes(name: str, history: np.ndarray) -> list[str]:
    """Warnings about a variable that is forecast from old or few measurements."""
    seen = np.flatnonzero(~np.isnan(history[:, CLIMATE.index(name)]))
    silent = len(history) - 1 - seen[-1]
    if silent > 3:
        return [
            f"{label(name)} was last measured {silent} hours before this forecast starts. Check its sensor."
        ]
    if len(seen) < MINIMUM_HOURS:
        return [
            f"{label(name)} rests on only {len(seen)} recent hours. Trust it less than its past record suggests."
        ]
    return []
