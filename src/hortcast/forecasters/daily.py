"""What the forecasters of days and weeks share: the weather by date, and being open to questions."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.glossary import WEATHER
from hortcast.outlook import Outlook
from hortcast.site import Site
from hortcast.targets import target_named
from hortcast.targets.days import unfinished_day


@dataclass(frozen=True, eq=False)
class Response:
    """A forecast as a function of its inputs, with what was learnt and the random draws held fixed.

    Attributes:
        past: The inputs as they acted on each past day. Columns are (name, days of delay).
        ahead: The same, as expected on the days of the forecast.
        given: The weather that was known for those days.
        recorded: What was used or harvested per past day, a column per variable.
        respond: From values like ``ahead`` to samples like the forecast's.
        by_step: From daily values like ``recorded``, for the days of ``ahead``, to (step, variable).
    """

    forecast: Forecast
    past: pd.DataFrame
    ahead: pd.DataFrame
    given: pd.DataFrame
    recorded: pd.DataFrame
    respond: Callable[[np.ndarray], np.ndarray]
    by_step: Callable[[np.ndarray], np.ndarray]


class DailyForecaster(Forecaster, ABC):
    """A model of energy or harvest. Most store nothing: they learn from the site at each forecast.

    Attributes:
        reads: The weather that it goes by, where the site has it.
    """

    reads: tuple[str, ...] = ()

    def forecast(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Forecast:
        response = self.response(site, outlook, horizon, samples, seed)
        read = response.ahead.columns.get_level_values(0)
        used = tuple(name for name in response.given.dropna(axis=1, how="all") if name in read)
        unused = outlook.unused(used, self.reads, target_named(self.target).is_picked)
        return replace(response.forecast, weather=used, notes=(*response.forecast.notes, *unused))

    @abstractmethod
    def response(self, site: Site, outlook: Outlook, horizon: int, samples: int, seed: int) -> Response:
        """The forecast, open to what-if questions."""


def daily_weather(site: Site, outlook: Outlook, dates: pd.DatetimeIndex) -> pd.DataFrame:
    """The outlook's means of the local ``dates``, and where it has none, those that the site itself holds."""
    own = site.for_models.daily.filter(WEATHER)
    if list(own.index[-1:]) == [unfinished_day(site)]:  # means of hours are there only for whole days
        own = own[:-1].combine_first(own.filter(site.for_models.hourly.columns))
    return outlook.days(site, dates).combine_first(own.reindex(dates).dropna(axis=1, how="all"))
