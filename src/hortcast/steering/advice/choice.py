"""Whether the best plan that is found is worth advising."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.steering.advice import remarks
from hortcast.steering.advice.levers import Levers
from hortcast.steering.advice.objective import Objective, aims
from hortcast.steering.advice.result import Saving, Step
from hortcast.steering.advice.risks import Risks
from hortcast.steering.advice.rules import Rules
from hortcast.steering.advice.search import Search
from hortcast.steering.advice.shortfall import shortfall_of
from hortcast.steering.advice.steps import saving_of, steps_of
from hortcast.steering.advice.trade import Trade
from hortcast.steering.costs import Costs

# The units of violation that a plan must rid the usual one of, to be advised without a sure saving.
_WORTH_MENDING = 2


@dataclass(frozen=True, eq=False)
class Choice:
    """The ``plan`` (hour, ``PLAN``) to follow, and the parts of ``Advice`` that say why."""

    plan: np.ndarray
    headline: Message
    notes: tuple[Message, ...] = ()
    curve: pd.DataFrame | None = None
    steps: tuple[Step, ...] = ()
    saving: Saving | None = None


def choose(site: Site, rollout: Rollout, levers: Levers, costs: Costs, risks: Risks, seed: int) -> Choice:
    """The usual plan, unless another surely saves, or gives the crop what the usual one would not."""
    if costs.lack:
        raise InputError(costs.lack)
    notes, hours = remarks.on_prices(costs, rollout), len(rollout.times)
    if not levers.knobs:
        return Choice(levers.usual, Message("advice.nothing_to_move"), tuple(notes))
    shortfall, trade = shortfall_of(site, rollout), Trade.of(site, costs, notes, risks.paths, seed)
    notes += remarks.on_the_crop(site, shortfall) + remarks.on_bounds(site, rollout)
    crop_value = trade.value if trade else None
    objective = Objective(site, rollout, costs, risks, *aims(site, shortfall, bool(crop_value)), crop_value)
    daily_cost = costs.scale(rollout) * DAY_HOURS / hours
    search = Search(levers, Rules.of(site, rollout, levers), objective, daily_cost)
    position = search.best()
    plans, steps = levers.plans(position[None]), steps_of(levers, position, rollout, costs)
    planned, curve = rollout.under(plans), trade.curve(search, position) if trade else None

    changes = costs.priced(planned).samples[0]
    saving, gain = (
        saving_of(changes - kilos, costs.money) for kilos in (0, trade.worth(planned)[0] if trade else 0)
    )
    mended = (search.excused - objective(plans).violations[0].clip(0)).sum()
    if not steps or (gain.low <= 0 and mended < _WORTH_MENDING):
        why = Message("advice.unsure_saving", gain=gain.message) if steps else Message("advice.none_found")
        return Choice(levers.usual, why, (*notes, *remarks.on_own_limits(risks, levers.usual)), curve)
    headline = Message.joined(
        Message("advice.headline", saving=saving.message, hours=hours, start=rollout.experience.times[0]),
        Message("advice.with_kilos", gain=gain.message) if trade else None,
        Message("advice.for_the_crop") if gain.low <= 0 else None,
    )
    return Choice(plans[0], headline, (*notes, *remarks.on_own_limits(risks, plans[0])), curve, steps, saving)
