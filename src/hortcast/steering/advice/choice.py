"""Whether the best plan that is found is worth advising."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.forecasters.rollout import Rollout
from hortcast.periods import DAY_HOURS
from hortcast.site import Site
from hortcast.steering.advice import remarks
from hortcast.steering.advice.levers import Levers
from hortcast.steering.advice.objective import Objective
from hortcast.steering.advice.result import Saving, Step
from hortcast.steering.advice.risks import Risks
from hortcast.steering.advice.rules import Rules
from hortcast.steering.advice.search import Search
from hortcast.steering.advice.shortfall import shortfall_of
from hortcast.steering.advice.steps import saving_of, steps_of
from hortcast.steering.advice.trade import Trade
from hortcast.steering.costs import Costs

_WORTH_MENDING = (
    2  # units of violation that a plan must rid the usual one of, to be advised without a sure saving
)


@dataclass(frozen=True, eq=False)
class Choice:
    """The ``plan`` (hour, ``PLAN``) to follow, and the parts of ``Advice`` that say why."""

    plan: np.ndarray
    headline: str
    notes: tuple[str, ...] = ()
    curve: pd.DataFrame | None = None
    steps: tuple[Step, ...] = ()
    saving: Saving | None = None


def choose(site: Site, rollout: Rollout, levers: Levers, costs: Costs, risks: Risks, seed: int) -> Choice:
    """The usual plan, unless another surely saves, or gives the crop what the usual one would not."""
    if not any(costs.has_price(name).any() for name in ("heat", "electricity")):
        lacks = [*costs.unknown.values(), *(item.remark for item in costs.items.values())]
        raise InputError(
            " ".join(["Advice needs the use and the price of heat or of power.", *lacks]).strip()
        )
    notes, hours = remarks.on_prices(costs, rollout), len(rollout.times)
    if not levers.knobs:
        return Choice(levers.usual, "Change nothing. There is no setting that advice may move.", tuple(notes))
    shortfall, trade = shortfall_of(site, rollout), Trade.of(site, costs, notes, risks.paths, seed)
    notes += remarks.on_the_crop(site, shortfall) + remarks.on_bounds(site, rollout)
    objective = Objective.of(site, rollout, costs, risks, shortfall, trade.value if trade else None)
    search = Search(
        levers, Rules.of(site, rollout, levers), objective, costs.scale(rollout) * DAY_HOURS / hours
    )
    position = search.best()
    plans, steps = levers.plans(position[None]), steps_of(levers, position, rollout, costs)
    planned, curve = rollout.under(plans), trade.curve(search, position) if trade else None

    changes = costs.priced(planned).samples[0]
    saving, gain = (
        saving_of(changes - kilos, costs.money) for kilos in (0, trade.worth(planned)[0] if trade else 0)
    )
    mended = (search.excused - objective(plans).violations[0].clip(0)).sum()
    if not steps or (gain.low <= 0 and mended < _WORTH_MENDING):
        none = "No plan was found that keeps the crop as well off, and saves enough to be worth entering."
        why = f"The best plan found {gain}, which is within the doubt." if steps else none
        notes += remarks.on_own_limits(risks, levers.usual)
        return Choice(levers.usual, f"Change nothing. {why}", tuple(notes), curve)
    headline = f"This plan {saving} in the {hours} hours from {rollout.experience.times[0]:%a %H:%M}."
    headline += f" With its kilos counted, it {gain}." * bool(trade)
    headline += " It is advised for the crop's sake." * (gain.low <= 0)
    return Choice(plans[0], headline, (*notes, *remarks.on_own_limits(risks, plans[0])), curve, steps, saving)
