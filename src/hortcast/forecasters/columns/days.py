"""A daily figure as a drifting level plus the weather's effect, with that rule's own past errors around it."""

from itertools import product

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.forecasters.daily import daily_weather
from hortcast.forecasters.energy.naive import DAYS_AVERAGED, rule_paths
from hortcast.forecasters.energy.weather import continued, forecast_error_share, lacking
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, WEEK_DAYS
from hortcast.site import Site

DRIVERS = ("radiation", "temp_out")
_DRIVER_SETS = ((), DRIVERS[:1], DRIVERS)
# How many rules are averaged, of those with each half-life and set of drivers; and the days that rank them.
_BEST, _JUDGED_DAYS = 4, 21
_RECORD_DAYS, _LONGEST_GAP, _ERROR_DAYS = 120, 14, 42
_LEVEL_HALF_LIVES, _EFFECT_HALF_LIFE, _NOISE_HALF_LIFE = (0.5, 1.5, 4.0), 21, 10  # days
_PENALTY = 0.15  # of a driver's variance: the shrinking of its effect
_TAILS = 8  # the degrees of freedom of a factor on each path's errors, for surprises larger than any yet seen


class Days:
    """One daily figure's record, and the days to forecast.

    Attributes:
        given: The weather that is known for those days, of the kinds that the record has beside it.
    """

    def __init__(self, site: Site, outlook: Outlook, record: pd.Series, dates: pd.DatetimeIndex) -> None:
        known = record.loc[dates[0] - _RECORD_DAYS * DAY : dates[0] - DAY].dropna()
        if len(known) < WEEK_DAYS or dates[0] - known.index[-1] > _LONGEST_GAP * DAY:
            raise NotEnoughData(
                Message("forecast.too_few_column_days", column=str(record.name), days=_LONGEST_GAP)
            )
        self.known, self.count, self.is_exact = known, len(dates), outlook.is_measured
        weather = site.for_models.daily.reindex(index=known.index, columns=DRIVERS)
        self.weather = weather.loc[:, weather.notna().mean() >= 0.8].ffill().bfill()
        self.dates = pd.date_range(known.index[-1] + DAY, dates[-1])  # with any days that it has missed
        self.given = daily_weather(site, outlook, self.dates).reindex(columns=self.weather.columns)

    @property
    def used(self) -> tuple[str, ...]:
        """The kinds of weather that are given."""
        return tuple(self.given.iloc[-self.count :].dropna(axis=1, how="all"))

    @property
    def notes(self) -> tuple[Message, ...]:
        """On the days that lack weather, if others have some."""
        return lacking(self.given.iloc[-self.count :]) if self.used else ()

    def paths(self, model: str, samples: int, seed: int) -> np.ndarray:
        """Array (sample, day), by the ``default`` rule or by a baseline."""
        random = np.random.default_rng(seed)
        if model in DAYS_AVERAGED:
            return rule_paths(self.known, model, len(self.dates), samples, random)[:, -self.count :]
        error_share = forecast_error_share(len(self.dates)) * (not self.is_exact)
        weather = continued(self.weather.to_numpy(), self.given.to_numpy(float), error_share, samples, random)
        if self.known.name in self.weather:
            return weather[:, -self.count :, self.weather.columns.get_loc(self.known.name)]
        rules = (
            _rule(self.known, self.weather * self.weather.columns.isin(drivers), life, len(self.dates))
            for life, drivers in product(_LEVEL_HALF_LIVES, _DRIVER_SETS)
        )
        best = sorted(rules, key=lambda rule: np.abs(rule[2][-_JUDGED_DAYS:]).mean())[:_BEST]
        level, effects, errors = (np.mean(part, axis=0) for part in zip(*best, strict=True))
        size = random.choice([-1, 1], samples) * np.sqrt(_TAILS / random.chisquare(_TAILS, samples))
        drawn = size[:, None] * errors[random.integers(len(errors), size=samples)]
        return (level + weather @ effects + drawn)[:, -self.count :]


def _fading_mean(values: np.ndarray, half_life: float) -> np.ndarray:
    """The exponentially weighted mean up to each day, of an array (day, ...)."""
    means = pd.DataFrame(values.reshape(len(values), -1)).ewm(halflife=half_life).mean()
    return means.to_numpy().reshape(values.shape)


def _rule(
    known: pd.Series, weather: pd.DataFrame, half_life: float, leads: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Today's level and effects, and the errors (origin, lead) that the rule made with what it knew at each origin."""
    table = np.column_stack([weather, known])
    level = _fading_mean(table, half_life)
    surprise = table - np.r_[level[:1], level[:-1]]
    moments = _fading_mean(surprise[:, :, None] * surprise[:, None], _EFFECT_HALF_LIFE)
    gram, shrink = moments[:, :-1, :-1], _PENALTY + 2 / np.arange(1, len(table) + 1)
    effects = np.linalg.solve(
        gram + (shrink[:, None, None] * gram + 1e-9) * np.eye(gram.shape[1]), moments[:, :-1, -1:]
    )[..., 0]
    base = level[:, -1] - (level[:, :-1] * effects).sum(axis=1)
    origins = np.arange(max(len(table) - leads, 4))[-_ERROR_DAYS:]
    came = table[np.minimum(origins[:, None] + np.arange(1, leads + 1), len(table) - 1)]
    errors = came[..., -1] - base[origins, None] - np.einsum("old,od->ol", came[..., :-1], effects[origins])
    # A crop that has grown errs by more than it did.
    noise = _fading_mean(np.abs(surprise[:, -1]), _NOISE_HALF_LIFE)
    noise = noise[np.minimum(np.arange(len(noise)) + leads, len(noise) - 1)] + 0.2 * noise[-1] + 1e-12
    return base[-1], effects[-1], errors * (noise[-1] / noise[origins, None])
