"""Whether a house can be seen to follow the setpoints that it does not log.

A tunnel with no heater and a house that is heated to just under its usual nights look alike in the records. So where
the network has a house ignore such a setpoint, that is want of knowledge, and no finding of "no effect".
"""

import numpy as np

from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import CLIMATE, IMPLIED_BY, PLAN

_FOLLOWED = 1 / 3  # of what is asked, in the quarter of the hours that follow best
_TRIALS = {"setpoint_heating": 2, "setpoint_vent": -2, "setpoint_co2": 200}  # each the way in which it acts


def follows(rollout: Rollout, name: str) -> bool:
    """Whether the climate would answer a firm push of one implied setpoint."""
    trial = rollout.settings[0].copy()
    trial[:, PLAN.index(name)] += _TRIALS[name]
    return not ignored(rollout, trial)


def ignored(rollout: Rollout, settings: np.ndarray) -> list[str]:
    """The implied setpoints that these ``settings`` (hour, ``PLAN``) move, and that the climate does not answer."""
    usual, untold = rollout.settings[0], []
    for variable in dict.fromkeys(IMPLIED_BY.values()):
        own = [name for name, shown in IMPLIED_BY.items() if shown == variable]
        moved = [name for name in own if (settings != usual)[:, PLAN.index(name)].any()]
        if not moved or set(moved) & set(rollout.experience.logged):
            continue
        alone = np.where(np.isin(PLAN, moved), settings, usual)
        climate = rollout.under(alone[None]).climate[..., CLIMATE.index(variable)]
        asked, answer = np.abs(alone - usual).max(axis=1), np.abs(climate[1] - climate[0])
        if np.quantile(answer[asked > 0] / asked[asked > 0], 0.75) < _FOLLOWED:
            untold += moved
    return untold
