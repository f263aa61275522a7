"""The shape of an energy model: sound records in, a week of joint samples out."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.forecast import Forecast, require_finite
from hortcast.forecasters.daily import DailyForecaster, Response, daily_weather
from hortcast.forecasters.energy.unmetered import estimate
from hortcast.glossary import QUANTITIES
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, WEEK_DAYS, midnights
from hortcast.quality.records import flag_notes
from hortcast.site import Site
from hortcast.targets.days import energy_of, first_day

_MEMORY = 365  # days
_TOO_OLD = 42  # days since the last record


class Known(NamedTuple):
    """By date: the past ``use``, all else that was ``measured`` then, and the weather ``given`` for the days ahead."""

    use: pd.Series
    measured: pd.DataFrame
    given: pd.DataFrame
    is_exact: bool  # or else that weather is a forecast


@dataclass(frozen=True, eq=False)
class Paths:
    """Samples (sample, day) of the days ahead, as a function of the inputs on those days.

    Attributes:
        inputs: By date, past days and days ahead; columns as in ``Response``.
    """

    inputs: pd.DataFrame
    draw: Callable[[np.ndarray], np.ndarray]
    notes: tuple[Message, ...] = ()


class EnergyForecaster(DailyForecaster):
    """A model of daily heat or electricity, in kWh/m²."""

    @classmethod
    def fit(cls, site: Site, target: str, name: str, seed: int = 0) -> Self:
        records_of(site, target)
        return cls(target, name)

    def response(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Response:
        use, notes = records_of(site, self.target)
        dates = pd.date_range(use.index[-1] + DAY, periods=horizon)
        given, random = daily_weather(site, outlook, dates), np.random.default_rng(seed)
        paths = self._paths(
            Known(use, site.for_models.daily.reindex(use.index), given, outlook.is_measured), samples, random
        )
        size = size_factor(site, self.target, samples, random)

        def respond(values: np.ndarray) -> np.ndarray:
            drawn = size * paths.draw(values)
            require_finite(drawn)
            return drawn.clip(0, QUANTITIES[self.target].high)[..., None]

        past, ahead = paths.inputs.iloc[:-horizon], paths.inputs.iloc[-horizon:]
        times, draws = midnights(dates, site.timezone), respond(ahead.to_numpy())
        forecast = Forecast(
            times, [self.target], draws, site.timezone, (*paths.notes, *notes), self.target, DAY
        )
        return Response(
            forecast, past, ahead, given, use.loc[past.index].to_frame(), respond, lambda days: days
        )

    @abstractmethod
    def _paths(self, known: Known, samples: int, random: np.random.Generator) -> Paths:
        """Forecast the days of ``known.given``."""


def size_factor(site: Site, target: str, samples: int, random: np.random.Generator) -> np.ndarray | float:
    """A factor (sample, 1) on use that is only estimated, and 1 on use that is metered."""
    estimated = estimate(site, target)
    return np.exp(estimated.size_sd * random.normal(size=(samples, 1))) if estimated else 1.0


def records_of(site: Site, target: str) -> tuple[pd.Series, list[Message]]:
    """The last year's sound records, up to the day before the forecast, and what to tell the reader."""
    site.require(target)
    use, flags = energy_of(site, target)
    notes = list(map(Message.of, flag_notes(flags)))
    if estimated := estimate(site, target):
        use, notes = estimated.use[estimated.use.index < first_day(site)], [estimated.note]
    if target in site.spread:
        notes.append(Message("energy.meter_spread"))
    recorded = use.dropna().index
    if len(recorded):
        recorded = recorded[recorded > recorded[-1] - _MEMORY * DAY]
    if len(recorded) < WEEK_DAYS:
        lack = Message("energy.too_few_days", target=target, least=WEEK_DAYS, days=len(recorded))
        raise NotEnoughData(Message.joined(lack, *notes))
    start = first_day(site)
    age = (start - recorded[-1]).days - 1
    if age > _TOO_OLD:
        raise NotEnoughData(Message("energy.records_too_old", target=target, date=recorded[-1], days=age))
    if age > 1:
        notes.append(Message("energy.last_record", target=target, date=recorded[-1]))
    return use.reindex(pd.date_range(recorded[0], start - DAY)).rename(target), notes
