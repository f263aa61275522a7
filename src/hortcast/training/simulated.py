"""An endless supply of pretraining windows from simulated greenhouses."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from hortcast.glossary import CLIMATE, WEATHER
from hortcast.networks.pretrained.context import CONTEXT_HOURS, INPUTS, MAX_HORIZON, OUTSIDE
from hortcast.periods import DAY_HOURS
from hortcast.simulate.chance import Chance
from hortcast.simulate.greenhouse import simulate
from hortcast.simulate.patterns import with_patterns
from hortcast.simulate.sensors import lose, measure, misjudge

_PATTERN_SHARE = 0.4
_DAYS, _WARM_UP_HOURS = 44, 48
# Hours of context and of horizon, in turn. Short windows cost half as much, and teach most of the same.
_SHAPES = (
    (7 * DAY_HOURS, DAY_HOURS),
    (CONTEXT_HOURS, DAY_HOURS),
    (14 * DAY_HOURS, DAY_HOURS),
    (7 * DAY_HOURS, MAX_HORIZON),
    (CONTEXT_HOURS, DAY_HOURS),
    (7 * DAY_HOURS, DAY_HOURS),
    (CONTEXT_HOURS, DAY_HOURS),
    (14 * DAY_HOURS, MAX_HORIZON),
)


def batches(seed: int, count: int, size: int, houses: int) -> Iterator[tuple[Tensor, ...]]:
    """Yield ``count`` batches (history, ahead, is_forecast, truth) from one fresh set of houses."""
    chance = Chance(2 * seed + 1, houses)
    complete = measure(chance, with_patterns(chance, simulate(houses, _DAYS, 2 * seed), _PATTERN_SHARE))
    forecast = misjudge(chance, {name: complete[name] for name in WEATHER}, chance.scale(0.5, 1.5))
    recorded, truth, forecasts = (
        np.stack([record[name].T for name in names], -1, dtype=np.float32)
        for record, names in ((lose(chance, complete), INPUTS), (complete, CLIMATE), (forecast, WEATHER))
    )
    rng = chance.rng
    for index in range(count):
        past, future = _SHAPES[index % len(_SHAPES)]
        house = rng.integers(houses, size=(size, 1))
        origin = rng.integers(_WARM_UP_HOURS + past, DAY_HOURS * _DAYS - future, size=(size, 1))
        before, after = origin + np.arange(-past, 0), origin + np.arange(future)
        history = recorded[house, before]
        started = np.where(rng.random((size, 1)) < 0.15, rng.integers(past - 40, size=(size, 1)), 0)
        history[np.arange(past) < started] = np.nan
        history[rng.random(size) < 0.15, :, OUTSIDE.stop :] = np.nan

        outlook = rng.choice(3, size, p=(0.56, 0.14, 0.3))  # exact, forecast, none
        exact = recorded[house, after, OUTSIDE]
        ahead = np.where((outlook == 1)[:, None, None], forecasts[house, after], exact)
        reach = np.where(rng.random(size) < 0.1, rng.integers(future, size=size), future) * (outlook < 2)
        ahead[np.arange(future) >= reach[:, None]] = np.nan
        ahead = np.where(rng.random((size, 1, len(WEATHER))) < 0.03, np.nan, ahead)
        arrays = history, ahead, (outlook == 1).astype(np.float32), truth[house, after]
        yield tuple(map(torch.from_numpy, arrays))
