"""What a change of plan would do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.faults.exclusion import past_mended
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import CLIMATE, IMPLIED_BY
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import name_hours
from hortcast.site import Site
from hortcast.steering.climate import ClimateEffects
from hortcast.steering.costs import Costs
from hortcast.steering.crop import add_crop
from hortcast.steering.effects import Baseline, Effects, Findings
from hortcast.steering.parser import Degrees
from hortcast.steering.prices import with_surcharge
from hortcast.steering.scenarios import Scenario, plans_of, require_answer, require_possible
from hortcast.steering.unnamed_settings import offering_columns, unnamed_settings

# The way in which each setpoint pushes, and by how much the climate must stay short of it to count as missed.
_MISSED = {"setpoint_heating": (1, 2), "setpoint_vent": (-1, 4), "setpoint_co2": (1, 150)}


def try_scenarios(
    site: Site,
    outlook: Outlook,
    baseline: Baseline,
    scenarios: Mapping[str, Scenario],
    *,
    prices: pd.Series | None = None,
    hours: int | None = None,
    degrees: Degrees = None,
    seed: int = 0,
) -> Effects:
    """The effects of some scenarios beside the outlook's plan, or else the usual one: see ``hortcast.what_if``."""
    site = past_mended(site, baseline.faults)
    with offering_columns(site):
        plans, hours, shortfalls = plans_of(site, scenarios, outlook, hours, degrees)
        hourly_prices = with_surcharge(site, prices)
        rollout = Rollout.of(site, outlook, hours, list(plans.values()), outlook.plan)
        for run, (name, plan) in enumerate(plans.items(), 1):
            require_possible(name, plan, rollout, run)
            require_answer(name, rollout, run)
    costs = Costs.of(
        site, rollout, replace(outlook, plan=None), hourly_prices, len(baseline.day.samples), seed
    )
    effects = effects_of(site, rollout, list(plans), baseline, costs, seed)
    changed = {setting for plan in plans.values() for setting in plan.settings.dropna(axis=1, how="all")}
    cautions = {name: (*shortfalls[name], *own) for name, own in effects.cautions.items()}
    return replace(effects, cautions=cautions, notes=(*effects.notes, *unnamed_settings(site, changed)))


def effects_of(
    site: Site, rollout: Rollout, names: Sequence[str], baseline: Baseline, costs: Costs, seed: int
) -> Effects:
    """What the rollout's plans, which have these ``names``, do beside the ``baseline``."""
    climate = ClimateEffects(site, rollout, baseline, seed)
    found = Findings(notes=[*map(Message.of, climate.forecast.notes), *on_weather(rollout)])
    climate.add_means(found)
    costs.add_to(found, rollout)
    add_crop(found, site, rollout, len(baseline.day.samples), seed)
    climate.add_risks(found)
    return Effects(
        usual=rollout.frame(0),
        plans={name: rollout.frame(run) for run, name in enumerate(names, 1)},
        quantities=found.effects,
        not_judged=found.not_judged,
        forecast=climate.forecast,
        hourly=climate.hourly(),
        cautions={name: _cautions(rollout, run) for run, name in enumerate(names, 1)},
        notes=tuple(dict.fromkeys(found.notes)),
    )


def _cautions(rollout: Rollout, run: int) -> tuple[Message, ...]:
    settings, experience = rollout.settings[run], rollout.experience
    if not (is_changed := settings != rollout.settings[0]).any():
        return (Message("what_if.no_change"),)
    cautions = experience.notes(np.where(is_changed, settings, np.nan))
    for setpoint, (way, margin) in _MISSED.items():
        asked = way * rollout.setting(setpoint)
        reached = way * rollout.climate[..., CLIMATE.index(IMPLIED_BY[setpoint])]
        more = asked[run] - asked[0]
        is_missed = (more > 0) & (asked[run] - reached[run] > margin) & (reached[run] - reached[0] < more / 3)
        if IMPLIED_BY[setpoint] in rollout.variables and is_missed.any():
            hours = name_hours(experience.times[is_missed])
            cautions.append(Message("what_if.cannot_follow", setting=setpoint, hours=hours))
    return tuple(cautions)


def on_weather(rollout: Rollout) -> list[Message]:
    """A note on the hours for which no weather was given."""
    lacking = np.isnan(rollout.weather).all(axis=1)
    if not lacking.any():
        return []
    return [Message("what_if.usual_weather", hours=name_hours(rollout.experience.times[lacking]))]
