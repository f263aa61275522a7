"""The week ahead's part of a run."""

from typing import Any

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.evaluation.backtest import Backtest, backtest
from hortcast.evaluation.climate import MODEL, Fits, fits_of
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.daily import daily_weather
from hortcast.outlook import Outlook
from hortcast.periods import DAY
from hortcast.pipeline.findings import Findings
from hortcast.report.days import start_dates
from hortcast.report.week import RULE, week_section
from hortcast.site import Site

_EVERY_ORIGIN = np.iinfo(np.int32).max


def week_findings(
    site: Site, model: Forecaster, fits: Fits, outlook: Outlook, seed: int
) -> tuple[Forecast, Findings]:
    """The past forecasts reuse the hourly backtest's ``fits``, with measured weather where the live one has any."""
    forecast = model.predict(site, outlook, step=DAY, seed=seed)
    covered = daily_weather(site, outlook, pd.DatetimeIndex(start_dates(forecast))).notna()
    try:
        past = backtest(
            site,
            "climate",
            {MODEL: fits.latest, RULE: fits_of(RULE, seed).latest},
            step=DAY,
            measured_weather=covered,
            refits=_EVERY_ORIGIN,
            baselines=False,
            seed=seed,
        )
    except NotEnoughData:
        past = None
    summary = {
        "start": forecast.times[0],
        "variables": forecast.variables,
        "notes": forecast.notes,
        "backtest": past and scores_by_variable(past),
    }
    return forecast, Findings(
        past.replays[MODEL] if past else None, None, summary, week_section(forecast, past)
    )


def scores_by_variable(past: Backtest) -> dict[str, Any]:
    """A backtest whose variables have different units, as JSON has it."""
    own = past.replays[MODEL]
    return {
        "forecasts": len(own.forecasts),
        "measured_weather": own.measured_weather,
        "scores": past.summary().to_dict("records"),
    }
