"""What drives a forecast."""

from typing import Any

import pandas as pd

from hortcast.errors import InputError
from hortcast.explanation.days import days_of_delay, explain_days
from hortcast.explanation.hours import explain_hours, hours_of_delay
from hortcast.explanation.result import Explanation
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.daily import DailyForecaster
from hortcast.site import Site

__all__ = ["Explanation", "delays", "explain"]
_NO_MODEL = "Give a model from hortcast.fit or hortcast.load to explain."


def explain(
    model: Forecaster, site: Site, weather: pd.DataFrame | None = None, **options: Any
) -> Explanation:
    """Explain the forecast of ``model.predict(site, weather, **options)``, by Shapley values of its inputs.

    Every baseline comes from the site's own past. The options are ``horizon``, ``seed`` and
    ``measured_weather``, and ``picks`` for harvest.
    """
    if isinstance(model, ClimateForecaster):
        return explain_hours(model, site, weather, **options)
    if isinstance(model, DailyForecaster):
        return explain_days(model, site, weather, **options)
    raise InputError(_NO_MODEL)


def delays(model: Forecaster, site: Site, name: str, weather: pd.DataFrame | None = None) -> pd.Series:
    """One input's importance by its delay, largest first: in hours for climate, and otherwise in days."""
    if isinstance(model, ClimateForecaster):
        return hours_of_delay(model, site, name, weather).sort_values(ascending=False)
    if isinstance(model, DailyForecaster):
        return days_of_delay(model, site, name, weather).sort_values(ascending=False)
    raise InputError(_NO_MODEL)
