"""A house run forward under its usual settings and under some plans. Every target's effects start here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from hortcast.errors import NotEnoughData
from hortcast.forecast import Forecast, require_finite
from hortcast.forecasters.climate.pretrained import in_whole_days, shipped_network
from hortcast.forecasters.climate.windows import forecastable, window_of
from hortcast.glossary import CLIMATE, PLAN, QUANTITIES, WEATHER
from hortcast.messages import Message
from hortcast.networks.pretrained import conditions
from hortcast.networks.pretrained.context import CONTEXT_HOURS
from hortcast.networks.pretrained.response import Reading, Run
from hortcast.networks.pretrained.setpoint_control import LEAD_IN
from hortcast.networks.pretrained.settings import RECORDS, followed
from hortcast.outlook import Outlook
from hortcast.periods import HOUR
from hortcast.plan import Experience, Plan
from hortcast.site import Site

_HOURS_AT_ONCE = 50_000  # over all plans, which bounds the memory
_PATH_HOURS = 48  # as far as the climate is forecast
_ROUNDING = 1e-3  # a smaller difference between two runs is the arithmetic's, and no effect
_SD_OF_LAPLACE = 2**0.5  # in its mean absolute errors
# The network's uncertainty is learnt in our own simulator. In two houses of GreenLight's, which are not among the
# benchmark's, its 90 % ranges had to be this much wider to hold.
_OTHER_PHYSICS = 1.7


@dataclass(frozen=True, eq=False)
class Rollout:
    """Arrays (run, hour, ...) by the response network. The first run is the usual one, and the rest are the plans.

    Attributes:
        times: The hours, in UTC, from where the site's climate ends.
        given: What each plan gives (plan, hour, ``PLAN``).
        settings: What that comes to, with the usual settings for the rest.
        effect_sd: The standard deviation of each run's effect on the climate, beside the usual run.
        heat: In W/m², if the house is of a typical build.
        dosing: In proportion to the CO₂ that is dosed.
        weather: (hour, ``WEATHER``) as far as it was given and could be used.
        sun: (hour) in W/m², as given or else as usual; NaN if the house does not record it.
        past: The last four weeks' ``heat``, ``dosing`` and ``lamps``, likewise; NaN where the climate was not measured.
        variables: The climate that the house measures.
    """

    times: pd.DatetimeIndex
    given: np.ndarray
    settings: np.ndarray
    climate: np.ndarray
    effect_sd: np.ndarray
    heat: np.ndarray
    dosing: np.ndarray
    weather: np.ndarray
    sun: np.ndarray
    past: pd.DataFrame
    variables: list[str]
    experience: Experience
    _house: tuple[Reading, torch.Tensor]
    _states: np.ndarray

    @classmethod
    @torch.inference_mode()
    def of(
        cls, site: Site, outlook: Outlook, hours: int, plans: Sequence[Plan | None], usual: Plan | None = None
    ) -> Self:
        """Run ``hours`` under each plan. None is the usual one, which the records show where ``usual`` is silent."""
        fitted, window = forecastable(site), window_of(site, outlook, RECORDS, CONTEXT_HOURS, hours)
        variables, times = window.live(fitted), window.times.rename("time")
        if not variables:
            raise NotEnoughData(Message("plan.too_few_readings"))

        nothing = np.full((hours, len(PLAN)), np.nan, np.float32)
        stated, *given = (nothing if plan is None else plan.hours(times) for plan in (usual, *plans))
        reading, habit = shipped_network().as_usual(
            torch.tensor(window.history), torch.tensor(in_whole_days(window.ahead))
        )
        asked = torch.tensor(in_whole_days(stated[None]))[None]
        house = reading, followed(asked, habit, reading.house.logged[:, None] > 0)
        record = pd.DataFrame(
            window.history[0], pd.date_range(end=times[0] - HOUR, periods=CONTEXT_HOURS, freq="h"), RECORDS
        )
        past = {
            "heat": reading.past.heat[0].numpy(),
            "dosing": reading.past.dosing[0].numpy(),
            "lamps": reading.settings[0, :, PLAN.index("lamps")].numpy(),
        }
        was_measured = record[variables].notna().any(axis=1)
        return cls(
            times=times,
            weather=window.ahead[0],
            sun=_sun(reading, hours) if record["radiation"].count() else np.full(hours, np.nan),
            past=pd.DataFrame(past, record.index, dtype=float).where(was_measured, axis=0),
            variables=variables,
            experience=Experience.of(site, times, CONTEXT_HOURS),
            _house=house,
            **_runs(*house, np.stack(given)),
        )

    def under(self, given: np.ndarray) -> Self:
        """The same house, hours and usual run, under other plans (plan, hour, ``PLAN``)."""
        return replace(self, **_runs(*self._house, given))

    @torch.inference_mode()
    def behind(self, site: Site, hours: int) -> Self:
        """The rollout of the whole days before this one, in which the usual run has the settings that were logged."""
        reading, times = self._house[0].rewound(hours), self.past.index[-hours:]
        house = reading, reading.settings[:, None, -hours:]
        return replace(
            self,
            times=times,
            weather=site.hourly.reindex(index=times, columns=WEATHER).to_numpy(),
            sun=np.full(hours, np.nan) if np.isnan(self.sun).all() else _sun(reading, hours),
            experience=Experience.of(site, times, CONTEXT_HOURS),
            _house=house,
            **_runs(*house, np.full((1, hours, len(PLAN)), np.nan)),
        )

    @torch.inference_mode()
    def paths(self, first: Forecast, count: int, hours: int) -> dict[str, np.ndarray]:
        """By variable, ``count`` joint paths (plan, path, hour), much as ``predict`` would give under each plan.

        They are those of the forecast under the ``first`` plan, moved and widened, which is far quicker.
        """
        samples, network = first.samples[:, :hours].astype(np.float32), shipped_network()
        spread = np.ones((hours, len(CLIMATE)), np.float32)
        spread[:, [CLIMATE.index(name) for name in first.variables]] = samples.std(axis=0) + _ROUNDING
        parts = [
            torch.tensor(x[:, :hours], dtype=torch.float32)
            for x in (self.climate, self.heat, self.dosing, self._states)
        ]
        usual, planned = Run(*(x[:1] for x in parts)), Run(*(x[1:] for x in parts))
        effect_error = network.response.effect_error(planned, usual) / torch.tensor(spread)
        factors = torch.cat(network.widening_of(usual, planned, effect_error), -1).numpy()
        factors, change = factors / factors[0], (planned.climate - planned.climate[0]).numpy()
        medians, paths = np.median(samples, axis=0), {}
        for index, name in enumerate(first.variables):
            column, apart = CLIMATE.index(name), samples[:count, :, index] - medians[:, index]
            below, above = (factors[:, None, :, column, side] for side in (0, 1))
            moved = medians[:, index] + change[:, None, :, column] + apart * np.where(apart < 0, below, above)
            paths[name] = moved.clip(*QUANTITIES[name].bounds)
        return paths

    @property
    def used_weather(self) -> tuple[str, ...]:
        """The quantities of the weather ahead that it rests on."""
        return tuple(
            name for name, column in zip(WEATHER, self.weather.T, strict=True) if not np.isnan(column).all()
        )

    def setting(self, name: str) -> np.ndarray:
        """One setting: array (run, hour)."""
        return self.settings[..., PLAN.index(name)]

    def frame(self, run: int) -> pd.DataFrame:
        """A run's settings, as far as the house logs or implies them."""
        known = self.experience.known
        return pd.DataFrame(
            self.settings[run][:, [PLAN.index(name) for name in known]].round(3), self.times, known
        )


@torch.inference_mode()
def _runs(reading: Reading, usual: torch.Tensor, given: np.ndarray) -> dict[str, Any]:
    """A rollout's fields that depend on its plans."""
    hours, parts, states = given.shape[1], [], []
    asked = torch.tensor(in_whole_days(given), dtype=usual.dtype)[None]
    for some in asked.split(max(_HOURS_AT_ONCE // hours, 1), 1):
        _, settings, first, planned, effect_error = shipped_network().respond_beside(reading, usual, some)
        spread = _OTHER_PHYSICS * _SD_OF_LAPLACE * effect_error
        parts.append((settings[:, 1:], planned.climate, spread, planned.heat, planned.dosing))
        states.append(planned.state[0, :, :_PATH_HOURS].clone())
    as_usual = usual, first.climate, torch.zeros_like(first.climate), first.heat, first.dosing
    set_to, *outcomes = (
        torch.cat(part, 1)[0, :, :hours].double().numpy() for part in zip(as_usual, *parts, strict=True)
    )
    require_finite(set_to, *outcomes)
    climate, sd, heat, dosing = (np.where(np.abs(x - x[0]) < _ROUNDING, x[0], x) for x in outcomes)
    kept = torch.cat([first.state[0, :, :_PATH_HOURS], *states]).numpy()
    outputs = {"climate": climate, "effect_sd": sd, "heat": heat, "dosing": dosing}
    return outputs | {"given": given, "settings": set_to, "_states": kept}


def _sun(reading: Reading, hours: int) -> np.ndarray:
    sun = conditions.sun(reading.house.surroundings)
    return sun[0, LEAD_IN : LEAD_IN + hours, 0].numpy() * conditions.SUN_UNIT
