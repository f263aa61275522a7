"""Whether the best plan that is found is worth advising."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hortcast.forecasters.harvest.steered import Canopy
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN
from hortcast.messages import Message
from hortcast.site import Site
from hortcast.steering.advice import remarks
from hortcast.steering.advice.lamps import Lamps
from hortcast.steering.advice.levers import Lever
from hortcast.steering.advice.objective import Objective, Outcome
from hortcast.steering.advice.result import Saving, Step
from hortcast.steering.advice.risks import Risks
from hortcast.steering.advice.search import Search
from hortcast.steering.advice.shortfall import Shortfall, shortfall_of
from hortcast.steering.advice.steps import steps_of
from hortcast.steering.advice.trade import LEAST_GROWTH, Trade
from hortcast.steering.costs import Costs

# The units of violation that a plan must rid the usual one of, to be advised without a sure saving.
_WORTH_MENDING = 0.3


@dataclass(frozen=True, eq=False)
class Choice:
    """The ``plan`` (hour, ``PLAN``) to follow, and the parts of ``Advice`` that say why."""

    plan: np.ndarray
    verdict: Message
    notes: tuple[Message, ...] = ()
    curve: pd.DataFrame | None = None
    steps: tuple[Step, ...] = ()
    saving: Saving | None = None


def choose(
    site: Site, rollout: Rollout, levers: dict[str, Lever], costs: Costs, risks: Risks, seed: int
) -> Choice:
    """The usual plan, unless another protects the crop, surely saves, or gives the crop what it is owed."""
    usual, notes, can_save = (
        rollout.settings[0],
        remarks.on_prices(costs, rollout),
        costs.energy_price is not None,
    )
    if not (can_save or risks.threats):
        return Choice(usual, Message("advice.no_risk_likely"), tuple(notes))
    if not levers:
        return Choice(usual, Message("advice.nothing_to_move"), tuple(notes))
    canopy = Canopy.of(site)
    shortfall = shortfall_of(site, canopy, rollout) if can_save else Shortfall()
    trade = Trade.of(site, costs, notes, len(risks.baseline.day.samples), seed) if can_save else None
    notes += remarks.on_the_crop(site, shortfall) + remarks.on_bounds(site, rollout)
    aims = shortfall.aims(site.config.advice.temperature_swing)
    objective = Objective.of(site, rollout, canopy, costs, risks, aims)
    if trade:
        objective = replace(objective, aims=aims._replace(growth=LEAST_GROWTH), crop_value=trade.value)
    search = Search(
        objective, levers, Lamps(site, rollout, levers["lamps"]) if "lamps" in levers else None, seed
    )
    plan = search.best()
    unchanged = Choice(
        usual, Message("advice.none_found"), tuple(notes), trade.curve(search, plan) if trade else None
    )
    if not (steps := steps_of(objective, plan)):
        return unchanged
    if not can_save:
        is_of_use = any(step.protects for step in steps)
        return (
            replace(unchanged, plan=plan, verdict=Message("advice.cost_unknown"), steps=steps)
            if is_of_use
            else unchanged
        )
    return _weighed(objective, replace(unchanged, plan=plan, steps=steps), trade, unchanged)


def _weighed(objective: Objective, found: Choice, trade: Trade | None, unchanged: Choice) -> Choice:
    rollout, costs, usual = objective.rollout, objective.costs, objective.rollout.settings[0]
    protective = [step.setting for step in found.steps if step.protects]
    dear = [step.setting for step in found.steps if step.protects and step.saving and step.saving.middle < 0]
    plans = np.array([found.plan, np.where(np.isin(PLAN, dear), usual, found.plan)])
    planned, outcome = rollout.under(plans), Outcome.of(objective(np.array([usual, found.plan])))
    changes, unprotected = costs.priced(planned).samples
    saving = Saving.of(changes, costs.money)
    gain = Saving.of(changes - trade.worth(planned)[0], costs.money) if trade else saving
    owed = objective.score(outcome, firmness=1) - objective.score(outcome, firmness=0)
    if gain.low <= 0 and not protective and owed[0] - owed[1] < _WORTH_MENDING:
        return replace(unchanged, verdict=Message("advice.unsure_saving", gain=gain.message))
    is_apart, of_protection = 0 < len(dear) < len(found.steps), changes - unprotected
    verdict = Message.joined(
        Message("advice.protection", saving=Saving.of(of_protection, costs.money).message)
        if is_apart
        else None,
        Message(
            "advice.headline",
            saving=saving.message,
            hours=len(rollout.times),
            start=rollout.experience.times[0],
            is_in_all=is_apart,
        ),
        Message("advice.with_kilos", gain=gain.message) if trade else None,
        Message("advice.for_the_crop") if gain.low <= 0 and not protective else None,
    )
    return replace(found, verdict=verdict, saving=saving)
