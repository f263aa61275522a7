"""Changes of plan, as a grower might ask about them, for running the same day twice."""

from dataclasses import replace

import numpy as np

from hortcast.periods import DAY_HOURS
from hortcast.simulate.chance import Chance
from hortcast.simulate.grower import Plan

# Each setting that a plan can hold: the size of a large change, and the range that it must stay in.
_CHANGES = {
    "heating": (3, 0, 32),
    "venting": (6, 3, 40),
    "co2": (450, 300, 1600),
    "humidity_ceiling": (0.13, 0.4, 0.99),
    "rail_minimum": (50, 0, 70),
    "grow_minimum": (50, 0, 65),
    "vent_minimum": (0.12, 0, 1),
    "lamps": (1.6, 0, 1),
    "screen": (1.6, 0, 1),
    "blackout": (1.6, 0, 1),
}
SETTINGS = tuple(_CHANGES)
# The share of questions that move each setting, most for those that advice moves.
_MOVED, _OTHERS_MOVED = {"heating": 0.25, "venting": 0.3, "humidity_ceiling": 0.3, "co2": 0.2}, 0.16
_BORROWED = 0.4  # of questions, which take over most of another grower's plan; the rest move a few settings
_CROSSED = 0.06  # of questions, in which the vents may open below the heating setpoint


def draw_change(
    chance: Chance, plan: Plan, other: Plan, may_change: dict[str, np.ndarray], spell: np.ndarray
) -> Plan:
    """The plan with another question asked in each spell.

    Args:
        other: What another grower would do in the same houses.
        may_change: For each of ``SETTINGS``, the houses that have it.
        spell: The number of each hour's spell.
    """
    spells, clock = spell.max() + 1, np.arange(len(spell), dtype=np.float32)[:, None] % DAY_HOURS

    def even(low: float = 0, high: float = 1) -> np.ndarray:
        return (low + (high - low) * chance.rng.random((spells, chance.houses), dtype=np.float32))[spell]

    def move() -> np.ndarray:
        hours = ((clock - even(0, DAY_HOURS)) % DAY_HOURS < even(2, 32)).astype(np.float32)
        return hours * even(-1, 1)

    borrowed, together = even() < _BORROWED, (even() < 0.25) * move()
    changed = {}
    for name, (size, low, high) in _CHANGES.items():
        own, is_temperature = getattr(plan, name), name in ("heating", "venting")
        step = size * (even() < _MOVED.get(name, _OTHERS_MOVED)) * move() + 3 * together * is_temperature
        theirs = (even() < 0.8) * np.minimum(even(0.3, 1.6), 1) * (getattr(other, name) - own)
        wanted = np.clip(own + np.where(borrowed, theirs, step), np.minimum(own, low), np.maximum(own, high))
        changed[name] = np.where(may_change[name], wanted, own)
    least_gap = np.minimum(plan.venting - plan.heating, 0.2) - 6 * (even() < _CROSSED)
    in_order = np.maximum(changed["venting"], changed["heating"] + least_gap)
    changed["venting"] = np.where(may_change["venting"], in_order, plan.venting)
    return replace(plan, **changed, vent_maximum=np.maximum(plan.vent_maximum, changed["vent_minimum"]))
