"""What a plan takes of heat, power and CO₂, and what that costs."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hortcast.errors import InputError, NotEnoughData
from hortcast.forecast import level_names
from hortcast.forecasters.energy import dosing
from hortcast.forecasters.energy.balance import EnergyBalance
from hortcast.forecasters.energy.steered import supply_of, why_unsteered
from hortcast.forecasters.energy.supply import Supply
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import IMPLIED_BY, PLAN, unit
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import HOUR, date_of, dates_of
from hortcast.site import Site
from hortcast.steering.effects import LEVELS, Effect, Findings
from hortcast.steering.prices import hourly_prices

_OTHER_SETTINGS = [name not in IMPLIED_BY for name in PLAN]  # than the heating, ventilation and CO₂ setpoints


@dataclass(frozen=True, eq=False)
class Item:
    """One line of the bill.

    Attributes:
        price: By the hour of the rollout; NaN where there is none.
        remark: On hours that lack a price, or take the site file's.
    """

    supply: Supply
    price: np.ndarray
    remark: Message | None

    def total(self, rollout: Rollout, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The usual use, and samples (plan, sample) of each plan's change in it, summed with these hourly weights."""
        supply = self.supply.under(rollout)
        weights = np.r_[np.zeros(len(supply.times) - len(weights)), weights]
        moved = rollout.settings[1:] - rollout.settings[0]
        is_alike = (moved >= 0).all(axis=(1, 2)) | (moved <= 0).all(axis=(1, 2))
        one_way = is_alike & ~moved[..., _OTHER_SETTINGS].any(axis=(1, 2))
        changes = np.array([supply.effect(run, weights, way) for run, way in enumerate(one_way, 1)])
        usual = supply.usual(weights)
        return usual, changes.clip(-usual if weights.min() >= 0 else -np.inf)

    def expected(self, rollout: Rollout) -> np.ndarray:
        """The mean change in use (plan, hour)."""
        return self.supply.under(rollout).expected_changes()[:, -len(rollout.times) :]


@dataclass(frozen=True, eq=False)
class Costs:
    """A house's bill in the hours of one rollout, under any plans.

    Attributes:
        items: ``heat``, ``electricity`` and ``dosing``, as far as each can be told.
        unknown: Why heat or electricity cannot.
        area: The m² that amounts of ``money`` are for.
    """

    items: dict[str, Item]
    unknown: dict[str, Message]
    notes: tuple[Message, ...]
    money: str
    area: float
    hours: int

    @classmethod
    def of(
        cls, site: Site, rollout: Rollout, outlook: Outlook, prices: pd.Series | None, samples: int, seed: int
    ) -> Self:
        """With ``prices`` of power from ``with_surcharge``."""
        config, dates = site.config, dates_of(rollout.times, site.timezone).unique()
        supplies, unknown, notes = {}, {}, []
        for number, target in enumerate(("heat", "electricity")):
            try:
                if lack := why_unsteered(site, target):
                    raise NotEnoughData(lack)
                model = EnergyBalance.fit(site, target, "default")
                supplies[target], said = supply_of(
                    model, site, rollout, dates, outlook, samples, 2 * seed + number
                )
                notes += said
            except InputError as reason:
                unknown[target] = reason.message
        if config.prices.co2_per_kg is not None and "co2" in rollout.variables:
            random = np.random.default_rng([seed, 4])
            supplies["dosing"] = dosing.dosing_supply(site, rollout, samples, random)
            notes.append(dosing.NOTE)
        items = {
            name: Item(supply, *hourly_prices(site, name, prices, rollout.times))
            for name, supply in supplies.items()
        }
        money = config.prices.currency + ("" if config.floor_m2 else "/m²")
        return cls(items, unknown, tuple(notes), money, config.floor_m2 or 1, len(rollout.times))

    def has_price(self, name: str) -> np.ndarray:
        """By the hour, whether an item is known and has a price."""
        return ~np.isnan(self.items[name].price) if name in self.items else np.zeros(self.hours, bool)

    @property
    def energy_price(self) -> float | None:
        """The mean size of a kWh's price; None if neither heat nor power has both a known use and a price."""
        prices = [item.price[self.has_price(name)] for name, item in self.items.items() if name != "dosing"]
        return float(np.abs(known).mean()) if len(known := np.concatenate([[], *prices])) else None

    def priced(self, rollout: Rollout) -> Effect:
        """The cost of all that has a price."""
        totals = [item.total(rollout, self.area * np.nan_to_num(item.price)) for item in self.items.values()]
        usual, changes = zip(*totals, strict=True)
        title = Message("what_if.cost", with_dosing="dosing" in self.items)
        return Effect(title, self.money, sum(usual), np.sum(changes, axis=0))

    def whole_days(self, rollout: Rollout) -> pd.DataFrame:
        """Under the first plan: a row for each ``target`` and ``date`` that ends within the rollout, at ``LEVELS``."""
        zone, rows = str(rollout.experience.times.tz), []
        dates = dates_of(rollout.times, zone).unique()
        dates = dates[dates < date_of(rollout.times[-1] + HOUR, zone)]
        for name in [name for name in self.items if name != "dosing"]:
            days = np.quantile(self.items[name].supply.under(rollout).days(1), LEVELS, axis=0).T
            rows += [(name, date, *levels) for date, levels in zip(dates, days, strict=False)]
        return pd.DataFrame(rows, columns=["target", "date", *level_names(LEVELS)])

    def scale(self, rollout: Rollout) -> float:
        """What the usual plan would cost if no price were negative, which is never quite zero."""
        items = self.items.values()
        return (
            sum(each.total(rollout, self.area * np.abs(np.nan_to_num(each.price)))[0] for each in items)
            + 1e-9
        )

    def add_to(self, found: Findings, rollout: Rollout) -> None:
        """The totals over the rollout's hours, and their cost if all that a plan changes has a price."""
        found.notes += self.notes
        for name, reason in self.unknown.items():
            found.cannot_tell(name, reason)
        moves_lamps = np.ptp(rollout.setting("lamps"), axis=0).any()
        gaps: list[Message | None] = [
            Message("what_if.use_unknown", name=name)
            for name in self.unknown
            if name == "heat" or moves_lamps
        ]
        for name, item in self.items.items():
            title, measure = Message("what_if.dosing"), "kg/m²"
            if name != "dosing":
                title, measure = Message("what_if.quantity", name=name), unit(name)
            found.effects[name] = Effect(title, measure, *item.total(rollout, np.ones(len(rollout.times))))
            if item.expected(rollout)[:, np.isnan(item.price)].any():
                gaps.append(item.remark)
            elif item.remark and not np.isnan(item.price).all():
                found.notes.append(item.remark)
        has_price = np.array([~np.isnan(item.price) for item in self.items.values()])
        if gaps or not has_price.any():
            reason = Message.joined(*gaps) if gaps else Message("what_if.no_prices")
            found.cannot_tell("cost", reason, Message("what_if.cost", with_dosing=False))
            return
        cost = self.priced(rollout)
        found.effects["cost"] = cost if has_price.all() else replace(cost, usual=np.nan)
        if "dosing" not in self.items and np.ptp(rollout.setting("setpoint_co2"), axis=0).any():
            found.notes.append(Message("what_if.dosing_unpriced"))
