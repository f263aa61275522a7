"""A house run forward under its usual settings and under some plans. Every target's effects start here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import torch

from hortcast.errors import NotEnoughData
from hortcast.forecast import require_finite
from hortcast.forecasters.climate.pretrained import in_whole_days, shipped_network
from hortcast.forecasters.climate.windows import forecastable, window_of
from hortcast.glossary import CLIMATE, PLAN, WEATHER
from hortcast.messages import Message
from hortcast.networks.pretrained import conditions
from hortcast.networks.pretrained.context import CONTEXT_HOURS
from hortcast.networks.pretrained.response import Reading
from hortcast.networks.pretrained.setpoint_control import LEAD_IN
from hortcast.networks.pretrained.settings import RECORDS, followed, superseded
from hortcast.outlook import Outlook
from hortcast.periods import HOUR
from hortcast.plan import Experience, Plan
from hortcast.site import Site

_HOURS_AT_ONCE = 50_000  # over all plans, which bounds the memory
_ROUNDING = 1e-3  # a smaller difference between two runs is the arithmetic's, and no effect
_SD_OF_LAPLACE = 2**0.5  # in its mean absolute errors
# The network's uncertainty is learnt in our own simulator. In houses of GreenLight's that are not among the
# benchmark's, its 90 % ranges had to be this much wider to hold.
_OTHER_PHYSICS = {"temp_air": 1.7, "relative_humidity": 1.3, "co2": 2.2}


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
        fresh_days: For each setting whose usual plan rests on a deliberate change, the whole days since that.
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
    fresh_days: dict[str, int]
    _house: tuple[Reading, torch.Tensor]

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
        history = torch.tensor(window.history)
        reading, habit = shipped_network().as_usual(history, torch.tensor(in_whole_days(window.ahead)))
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
            fresh_days=_fresh_days(
                superseded(history, reading.settings)[0].numpy(), (house[1] == habit)[0, 0].numpy()
            ),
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
            weather=site.for_models.hourly.reindex(index=times, columns=WEATHER).to_numpy(),
            sun=np.full(hours, np.nan) if np.isnan(self.sun).all() else _sun(reading, hours),
            experience=Experience.of(site, times, CONTEXT_HOURS),
            _house=house,
            **_runs(*house, np.full((1, hours, len(PLAN)), np.nan)),
        )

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
    hours, parts = given.shape[1], []
    asked = torch.tensor(in_whole_days(given), dtype=usual.dtype)[None]
    for some in asked.split(max(_HOURS_AT_ONCE // hours, 1), 1):
        _, settings, first, planned, effect_error = shipped_network().respond_beside(reading, usual, some)
        spread = _SD_OF_LAPLACE * effect_error * usual.new_tensor([_OTHER_PHYSICS[name] for name in CLIMATE])
        parts.append((settings[:, 1:], planned.climate, spread, planned.heat, planned.dosing))
    as_usual = usual, first.climate, torch.zeros_like(first.climate), first.heat, first.dosing
    set_to, *outcomes = (
        torch.cat(part, 1)[0, :, :hours].double().numpy() for part in zip(as_usual, *parts, strict=True)
    )
    require_finite(set_to, *outcomes)
    climate, sd, heat, dosing = (np.where(np.abs(x - x[0]) < _ROUNDING, x[0], x) for x in outcomes)
    outputs = {"climate": climate, "effect_sd": sd, "heat": heat, "dosing": dosing}
    return outputs | {"given": given, "settings": set_to}


def _fresh_days(is_superseded: np.ndarray, is_habit: np.ndarray) -> dict[str, int]:
    """From arrays (``PLAN``, day) and (hour, ``PLAN``). One odd day in the past makes no change."""
    fresh = {}
    for name, days, is_taken in zip(PLAN, is_superseded[:, ::-1], np.all(is_habit, axis=0), strict=True):
        if days.any() and is_taken and days[days.argmax() :].mean() > 0.5:
            fresh[name] = int(days.argmax())
    return fresh


def _sun(reading: Reading, hours: int) -> np.ndarray:
    sun = conditions.sun(reading.house.surroundings)
    return sun[0, LEAD_IN : LEAD_IN + hours, 0].numpy() * conditions.SUN_UNIT
