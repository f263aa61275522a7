"""A grower's questions, as plans that can be judged."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.plan import Plan
from hortcast.site import Site
from hortcast.steering.implied import ignored
from hortcast.steering.parser import Degrees, changes_in
from hortcast.steering.usual import WEEK_HOURS
from hortcast.targets.climate import forecast_start

Scenario: TypeAlias = pd.DataFrame | Plan | str
MOST_HOURS, MOST_SCENARIOS = 4 * WEEK_HOURS, 1000


def plans_of(
    site: Site,
    scenarios: Mapping[str, Scenario],
    outlook: Outlook,
    hours: int | None,
    degrees: Degrees = None,
) -> tuple[dict[str, Plan], int, dict[str, list[Message]]]:
    """Each scenario's plan, the hours to judge, and where a plan falls short of its scenario's words.

    The hours are by default the whole days that the plans reach, or else a week.

    Changes in words are to the outlook's plan, or else the usual one. Without the reader's ``degrees``, they are in
    °C unless the house's records are in °F.
    """
    if not isinstance(scenarios, Mapping) or not 1 <= len(scenarios) <= MOST_SCENARIOS:
        raise InputError(Message("what_if.no_scenarios", most=MOST_SCENARIOS))
    plans = {}
    for name, scenario in scenarios.items():
        if not isinstance(scenario, str):
            with _naming(name):
                plans[name] = Plan.of(site, scenario)
    if hours is None:
        ends = [plan.settings.index.max() + HOUR - forecast_start(site) for plan in plans.values()]
        days = max(int(np.ceil(max(ends) / HOUR / DAY_HOURS)), 1) if ends else WEEK_HOURS // DAY_HOURS
        hours = DAY_HOURS * days
    if hours % DAY_HOURS or not DAY_HOURS <= hours <= MOST_HOURS:
        raise InputError(Message("what_if.not_whole_days", most=MOST_HOURS, hours=hours))
    hours, cautions = int(hours), {name: list[Message]() for name in scenarios}
    if worded := {name: text for name, text in scenarios.items() if isinstance(text, str)}:
        rollout = Rollout.of(site, outlook, hours, [None], outlook.plan)
        usual = rollout.frame(0)
        in_fahrenheit = any(
            entry.name == "temp_air" and "F" in entry.unit.upper() for entry in site.log.columns
        )
        for name, text in worded.items():
            plan = usual
            for change in changes_in(text, degrees or (None if in_fahrenheit else "°C")):
                before, plan = plan, change.applied(plan, rollout.sun, site.timezone)
                cautions[name] += change.shortfalls(before, plan)
            with _naming(name):
                plans[name] = Plan.of(site, plan.where(plan != usual))
    return {name: plans[name] for name in scenarios}, hours, cautions


def require_possible(name: str, plan: Plan, rollout: Rollout, run: int) -> None:
    """Refuse a plan that cannot be run, or not be judged."""
    experience, usual = rollout.experience, rollout.settings[0]
    with _naming(name):
        if not plan.settings.index.isin(rollout.times).any():
            start, first = experience.times[0], plan.settings.index[0].tz_convert(experience.times.tz)
            raise InputError(
                Message("what_if.plan_misses", first=first, hours=len(rollout.times), start=start)
            )
        if unknown := experience.unknown(rollout.given[run - 1]):
            raise InputError(Message("what_if.not_logged", settings=unknown))
        heating, venting = (
            usual[:, PLAN.index(setting)] for setting in ("setpoint_heating", "setpoint_vent")
        )
        if crossing := experience.crossing(rollout.settings[run], allowed=(heating - venting).clip(0)):
            raise InputError(Message("what_if.move_both", crossing=crossing))


def require_answer(name: str, rollout: Rollout, run: int) -> None:
    """Refuse a plan whose effect cannot be told, since it moves a setpoint that the house is not seen to follow."""
    if untold := ignored(
        rollout, np.where(np.isnan(rollout.given[run - 1]), rollout.settings[0], rollout.settings[run])
    ):
        with _naming(name):
            raise InputError(Message("what_if.cannot_be_told", settings=untold))


def refusals(
    site: Site, scenarios: Mapping[str, Scenario], outlook: Outlook, hours: int | None
) -> dict[str, InputError]:
    """Why ``what_if`` would refuse each scenario that it would."""
    refused = {}
    for name, scenario in scenarios.items():
        try:
            plans, span, _ = plans_of(site, {name: scenario}, outlook, hours)
            require_possible(
                name, plans[name], rollout := Rollout.of(site, outlook, span, [plans[name]]), run=1
            )
            require_answer(name, rollout, run=1)
        except InputError as reason:
            refused[name] = reason
    return refused


@contextmanager
def _naming(scenario: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(Message("what_if.of_scenario", scenario=scenario, message=error.message)) from error
