"""A plan's effect on the crop."""

import numpy as np

from hortcast.errors import InputError
from hortcast.forecasters.harvest.growth import FruitGrowth
from hortcast.forecasters.harvest.steered import Canopy, Growth, crop_notes
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import unit
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, WEEK_DAYS
from hortcast.site import Site
from hortcast.steering.effects import Effect, Findings

_HARVEST_WEEKS = 4


def daily_kilos(site: Site, samples: int, seed: int) -> dict[str, np.ndarray]:
    """By cultivar, samples of the kg/m² a day that the coming weeks will give."""
    picked = FruitGrowth("harvest", "default").forecast(site, Outlook(), _HARVEST_WEEKS, samples, seed)
    return dict(zip(picked.variables, picked.samples.mean(axis=1).T / WEEK_DAYS, strict=True))


def days_gained(site: Site, rollout: Rollout, samples: int, seed: int) -> np.ndarray:
    """The days' worth of growth (plan, sample) that each plan adds."""
    growth = Growth.of(Canopy.of(site), rollout, samples, seed)
    return np.array([growth.gain(run).sum(axis=1) for run in range(1, len(rollout.settings))])


def add_crop(found: Findings, site: Site, rollout: Rollout, samples: int, seed: int) -> None:
    """The growth during the rollout's days, and the kilos that it comes to once that fruit is picked."""
    days, count = days_gained(site, rollout, samples, seed), len(rollout.times) // DAY_HOURS
    found.effects["growth"] = Effect(Message("what_if.growth"), "%", np.nan, 100 * days / count)
    found.notes += crop_notes(rollout)
    try:
        rates = daily_kilos(site, samples, seed)
    except InputError as reason:
        found.cannot_tell("harvest", reason.message)
        return
    for name, rate in rates.items():
        key, title = f"harvest_{name}", Message("what_if.cultivar", name=name)
        if name == "harvest":
            key, title = name, Message("what_if.quantity", name=name)
        found.effects[key] = Effect(title, unit("harvest"), count * float(np.median(rate)), rate * days)
