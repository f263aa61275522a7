"""What a change of plan would do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.catalogue import fit
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import CLIMATE, IMPLIED_BY, PLAN
from hortcast.outlook import Outlook
from hortcast.periods import name_hours
from hortcast.plan import Plan, in_words
from hortcast.site import Site
from hortcast.steering.climate import ClimateEffects
from hortcast.steering.costs import Costs
from hortcast.steering.crop import add_crop
from hortcast.steering.effects import Effects, Findings
from hortcast.steering.prices import read_prices
from hortcast.steering.questions import Scenario, plans_of, require_possible
from hortcast.targets import target_named

_NO_CHANGE = "It is the usual plan in all of these hours, so it changes nothing."
# The way in which each line pushes, and by how much the climate must stay short of it to count as missed.
_MISSED = {"setpoint_heating": (1, 2), "setpoint_vent": (-1, 4), "setpoint_co2": (1, 150)}


def what_if(
    site: Site,
    plans: Mapping[str, Scenario],
    weather: pd.DataFrame | Outlook | None = None,
    *,
    prices: pd.Series | None = None,
    hours: int | None = None,
    model: Forecaster | None = None,
    samples: int = 1000,
    seed: int = 0,
    measured_weather: bool = True,
) -> Effects:
    """The effect of each plan on the climate, risks, energy, cost and crop, beside the usual plan.

    A plan that cannot be run or judged is refused with the cause.

    Args:
        plans: By name: hourly settings as ``predict`` takes them, or changes to the usual plan in words.
        prices: For a kWh of power, by time. The site file's prices serve for heat, and for hours without one.
        hours: Whole days to judge. By default as far as the plans go, and a week for those in words.
        model: A climate model of the site, for the chances of risks. One is fitted if none is given.
    """
    outlook = replace(Outlook.of(site, weather, measured_weather=measured_weather), plan=None)
    read, hours = plans_of(site, plans, outlook, hours)
    hourly_prices, rollout = read_prices(site, prices), Rollout.of(site, outlook, hours, list(read.values()))
    for run, (name, plan) in enumerate(read.items(), 1):
        require_possible(name, plan, rollout, run)

    forecast = climate_under(site, rollout, outlook, model, samples, seed)(
        np.full_like(rollout.settings[0], np.nan)
    )
    costs = Costs.of(site, rollout, outlook, hourly_prices, samples, seed)
    return effects_of(site, rollout, list(read), forecast, costs, seed)


def climate_under(
    site: Site, rollout: Rollout, outlook: Outlook, model: Forecaster | None, samples: int, seed: int
) -> Callable[[np.ndarray], Forecast]:
    """What forecasts the climate under any settings (hour, ``PLAN``) of the rollout, from the same random draws."""
    model = model or fit(site, "climate", "pretrained")
    if model.target != "climate":
        raise InputError(f"The model must be one of the climate, and this one is of {model.target}.")
    horizon = min(len(rollout.times), target_named("climate").longest)

    def predict(settings: np.ndarray) -> Forecast:
        plan = Plan(
            pd.DataFrame(settings, rollout.times, PLAN)
            .dropna(axis=1, how="all")
            .filter(rollout.experience.known)
        )
        return model.predict(site, replace(outlook, plan=plan), horizon=horizon, samples=samples, seed=seed)

    return predict


def effects_of(
    site: Site, rollout: Rollout, names: Sequence[str], forecast: Forecast, costs: Costs, seed: int
) -> Effects:
    """What the rollout's plans, which have these ``names``, do beside the ``forecast`` under its usual one."""
    found = Findings(notes=[*forecast.notes, *on_weather(rollout)])
    climate = ClimateEffects(site, rollout, forecast, seed)
    climate.add_means(found)
    costs.add_to(found, rollout)
    add_crop(found, site, rollout, len(forecast.samples), seed)
    climate.add_risks(found)

    cautions = {name: _cautions(rollout, run) for run, name in enumerate(names, 1)}
    followed = {name: rollout.frame(run) for run, name in enumerate(names, 1)}
    notes = tuple(dict.fromkeys(found.notes))
    return Effects(
        rollout.frame(0),
        followed,
        found.effects,
        found.not_judged,
        forecast,
        climate.hourly(),
        cautions,
        notes,
    )


def _cautions(rollout: Rollout, run: int) -> tuple[str, ...]:
    settings, experience = rollout.settings[run], rollout.experience
    if not (is_changed := settings != rollout.settings[0]).any():
        return (_NO_CHANGE,)
    cautions = experience.notes(np.where(is_changed, settings, np.nan))
    for line, (way, margin) in _MISSED.items():
        asked, reached = (
            way * rollout.setting(line),
            way * rollout.climate[..., CLIMATE.index(IMPLIED_BY[line])],
        )
        more = asked[run] - asked[0]
        is_missed = (more > 0) & (asked[run] - reached[run] > margin) & (reached[run] - reached[0] < more / 3)
        if IMPLIED_BY[line] in rollout.variables and is_missed.any():
            cautions.append(
                f"By its records, the house cannot follow this {in_words([line])} for "
                f"{name_hours(experience.times[is_missed])}: it seems to lack the equipment, or the capacity."
            )
    return tuple(cautions)


def on_weather(rollout: Rollout) -> list[str]:
    lacking = np.isnan(rollout.weather).all(axis=1)
    if not lacking.any():
        return []
    return [f"For {name_hours(rollout.experience.times[lacking])}, the weather is taken to be as of late."]
