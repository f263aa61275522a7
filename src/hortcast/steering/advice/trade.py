"""Kilos against cost, where the crop has a price."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Message
from hortcast.site import Site
from hortcast.steering.advice.search import BRIEF, Search
from hortcast.steering.costs import Costs
from hortcast.steering.crop import daily_kilos, days_gained
from hortcast.steering.effects import LEVELS

LEAST_GROWTH = -0.25  # the share of the usual growth that may be given up
_GROWTHS = (LEAST_GROWTH, -0.12, 0.0, 0.1)  # likewise, along the curve


@dataclass(frozen=True, eq=False)
class Trade:
    """``kilos`` are samples of the kg/m² of a day's growth, and ``price`` is for a kg on each m² of the bill."""

    site: Site
    costs: Costs
    kilos: np.ndarray
    price: float
    seed: int

    @classmethod
    def of(cls, site: Site, costs: Costs, notes: list[Message], samples: int, seed: int) -> Self | None:
        """None without a price for the crop, or with a note if its kilos cannot be told."""
        if not (price := site.config.prices.crop_per_kg):
            return None
        try:
            # Cultivars are each weighed over their own part of the floor.
            kilos = np.mean(list(daily_kilos(site, samples, seed).values()), axis=0)
        except InputError as reason:
            notes.append(Message("advice.crop_price_unused", reason=reason.message))
            return None
        return cls(site, costs, kilos, price * costs.area, seed)

    @property
    def value(self) -> float:
        """What a day's growth is expected to be worth."""
        return self.price * float(self.kilos.mean())

    def worth(self, rollout: Rollout) -> np.ndarray:
        """Samples (plan, sample) of what each plan's extra kilos bring."""
        return self.price * self.kilos * days_gained(self.site, rollout, len(self.kilos), self.seed)

    def curve(self, search: Search, best: np.ndarray) -> pd.DataFrame:
        """As ``Advice.curve``: the cheapest safe plan near the ``best`` one for each of some amounts of growth."""
        objective, found = search.objective, [best]
        for share in _GROWTHS:
            held = replace(objective, aims=objective.aims._replace(growth=share), crop_value=0)
            found.append(Search(held, search.levers, search.lamps, self.seed).best(BRIEF, near=best))
        rollout = objective.rollout.under(np.array(found))
        light = objective.canopy.light_in(rollout).sum(axis=1)
        cost = self.costs.priced(rollout).samples
        worth = self.worth(rollout)
        table = {"light": (100 * light[1:] / light[0]).round(), "cost": np.median(cost, axis=1)}
        for name, samples in (("harvest", worth / self.price), ("margin", worth - cost)):
            table |= dict(
                zip((f"{name}_q05", name, f"{name}_q95"), np.quantile(samples, LEVELS, axis=1), strict=True)
            )
        return pd.DataFrame(table).drop_duplicates("light").sort_values("light", ignore_index=True)
