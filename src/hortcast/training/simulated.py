"""An endless supply of pretraining windows from simulated greenhouses."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from hortcast.glossary import CLIMATE, WEATHER
from hortcast.networks.pretrained.context import CONTEXT_HOURS, INPUTS, MAX_HORIZON, OUTSIDE
from hortcast.periods import DAY_HOURS, WEEK_DAYS
from hortcast.simulate.chance import Chance
from hortcast.simulate.greenhouse import hourly_means, integrate
from hortcast.simulate.houses import draw_houses, draw_kinds, draw_places
from hortcast.simulate.inside import Record
from hortcast.simulate.patterns import with_patterns
from hortcast.simulate.season import Season, draw_season
from hortcast.simulate.sensors import draw_logging, lose, measure, misjudge, vent_travel
from hortcast.simulate.weather import Place, Weather, draw_weather, recorded_weather

_PATTERN_SHARE = 0.4
_REAL_WEATHER_SHARE = 0.25  # more would have a few real years learnt by heart
DAYS, WARM_UP_HOURS, STEPS_PER_HOUR = 44, 48, 2
WEEK_HOURS = WEEK_DAYS * DAY_HOURS
# Hours of context and of horizon, in turn. Short windows cost half as much, and teach most of the same.
SHAPES = (
    (WEEK_HOURS, DAY_HOURS),
    (CONTEXT_HOURS, DAY_HOURS),
    (2 * WEEK_HOURS, DAY_HOURS),
    (WEEK_HOURS, MAX_HORIZON),
    (CONTEXT_HOURS, DAY_HOURS),
    (WEEK_HOURS, DAY_HOURS),
    (CONTEXT_HOURS, DAY_HOURS),
    (2 * WEEK_HOURS, MAX_HORIZON),
)


class Batch(NamedTuple):
    """What the network reads without a plan, and the climate that followed."""

    history: Tensor
    ahead: Tensor
    is_forecast: Tensor
    truth: Tensor


def batches(
    seed: int, count: int, size: int, houses: int, years: Sequence[np.ndarray] = ()
) -> Iterator[Batch]:
    """Yield ``count`` batches from one fresh set of houses, some of them under the real weather of ``years``."""
    chance = Chance(seed, houses)
    season = draw_world(chance, years)[1]
    record = hourly_means(integrate(season, STEPS_PER_HOUR), STEPS_PER_HOUR)
    complete = measure(chance, with_patterns(chance, record | vent_travel(chance, record), _PATTERN_SHARE))
    recorded = by_house(lose(chance, complete, draw_logging(chance, season)), INPUTS)
    truth, forecasts, rng = by_house(complete, CLIMATE), weather_forecasts(chance, complete), chance.rng
    for index in range(count):
        past, future = SHAPES[index % len(SHAPES)]
        house = rng.integers(houses, size=(size, 1))
        origin = rng.integers(WARM_UP_HOURS + past, DAY_HOURS * DAYS - future, size=(size, 1))
        before, after = origin + np.arange(-past, 0), origin + np.arange(future)
        history = with_late_starts(rng, recorded[house, before])
        history[rng.random(size) < 0.15, :, OUTSIDE.stop :] = np.nan
        outlook = as_foreseen(rng, recorded[house, after, OUTSIDE], forecasts[house, after], blind=0.3)
        yield Batch(*map(torch.from_numpy, (history, *outlook, truth[house, after])))


def by_house(record: Record, names: Sequence[str]) -> np.ndarray:
    """Array (house, hour, ..., name)."""
    return np.stack([np.moveaxis(record[name], -1, 0) for name in names], -1, dtype=np.float32)


def weather_forecasts(chance: Chance, record: Record) -> np.ndarray:
    """The weather (house, hour, WEATHER) with a forecast's errors."""
    return by_house(
        misjudge(chance, {name: record[name] for name in WEATHER}, chance.scale(0.5, 1.5)), WEATHER
    )


def as_foreseen(
    rng: np.random.Generator, exact: np.ndarray, forecast: np.ndarray, blind: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each window's weather ahead, and whether it is a forecast. Some is cut short, and ``blind`` has none."""
    size, hours = exact.shape[:2]
    is_blind, may_err = rng.random((2, size)) < np.array([[blind], [0.2]])
    is_forecast = ~is_blind & may_err
    ahead = np.where(is_forecast[:, None, None], forecast, exact)
    reach = np.where(rng.random(size) < 0.1, rng.integers(hours, size=size), hours) * ~is_blind
    ahead[np.arange(hours) >= reach[:, None]] = np.nan
    return np.where(rng.random((size, 1, len(WEATHER))) < 0.03, np.nan, ahead), is_forecast.astype(np.float32)


def draw_world(chance: Chance, years: Sequence[np.ndarray], days: int = DAYS) -> tuple[Place, Season]:
    """Houses of all kinds, some of them under the real weather of ``years``."""
    kind = draw_kinds(chance)
    place, houses = draw_places(chance, kind), draw_houses(chance, kind)
    weather = draw_weather(chance, place, days)
    if years:
        is_real, (real_place, real) = chance.has(_REAL_WEATHER_SHARE), recorded_weather(chance, years, days)
        place = replace(place, noon=np.where(is_real, real_place.noon, place.noon))
        weather = Weather(
            **{name: np.where(is_real, vars(real)[name], x) for name, x in vars(weather).items()}
        )
    return place, draw_season(chance, place, houses, weather)


def with_late_starts(rng: np.random.Generator, history: np.ndarray) -> np.ndarray:
    """Windows (window, hour, column), of which some have lost their start, as a new user's have."""
    size, hours = history.shape[:2]
    started = np.where(rng.random((size, 1)) < 0.15, rng.integers(hours - 40, size=(size, 1)), 0)
    history[np.arange(hours) < started] = np.nan
    return history
