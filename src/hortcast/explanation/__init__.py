"""What drives a forecast."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from hortcast.errors import InputError
from hortcast.explanation.forecasts.days import days_of_delay, explain_days
from hortcast.explanation.forecasts.hours import explain_hours, hours_of_delay
from hortcast.explanation.forecasts.result import Explanation
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.climate.base import ClimateForecaster
from hortcast.forecasters.daily import DailyForecaster
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.site import Site

__all__ = ["Explanation", "delays", "explain"]
_SAMPLES = 1000  # as in predict


def explain(
    model: Forecaster,
    site: Site,
    weather: pd.DataFrame | Outlook | None = None,
    *,
    picks: Sequence[Any] | None = None,
    horizon: int | None = None,
    samples: int = _SAMPLES,
    seed: int = 0,
    measured_weather: bool = True,
) -> Explanation:
    """Explain what ``model.predict`` gives for the same arguments, by Shapley values of its inputs.

    Every baseline comes from the site's own past.
    """
    outlook = Outlook.of(site, weather, picks, measured_weather)
    if outlook.plan is not None:
        raise InputError(Message("explain.under_a_plan"))
    if isinstance(model, ClimateForecaster):
        return explain_hours(model, site, outlook, model.steps(horizon, samples), seed)
    if isinstance(model, DailyForecaster):
        response = model.response(site, outlook, model.steps(horizon, samples), samples, seed)
        return explain_days(response, site, seed)
    raise InputError(Message("explain.no_model"))


def delays(model: Forecaster, site: Site, name: str, weather: pd.DataFrame | None = None) -> pd.Series:
    """One input's importance by its delay, largest first: in hours for climate, and otherwise in days."""
    outlook = Outlook.of(site, weather)
    if isinstance(model, ClimateForecaster):
        return hours_of_delay(model, site, name, outlook).sort_values(ascending=False)
    if isinstance(model, DailyForecaster):
        response = model.response(site, outlook, model.steps(None, _SAMPLES), _SAMPLES, seed=0)
        return days_of_delay(response, name).sort_values(ascending=False)
    raise InputError(Message("explain.no_model"))
