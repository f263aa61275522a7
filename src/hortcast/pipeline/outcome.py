"""A run's work for one target: fit, forecast, test and judge."""

from dataclasses import dataclass

import pandas as pd

from hortcast.evaluation.status import Status, by_age, evidence_in, status_of
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.catalogue import fit
from hortcast.outlook import Outlook
from hortcast.periods import DAY
from hortcast.pipeline.climate import climate_findings
from hortcast.pipeline.days import daily_findings
from hortcast.pipeline.findings import Findings
from hortcast.site import Site
from hortcast.targets import data_ends


@dataclass(frozen=True, eq=False)
class Outcome:
    """A fitted model, its forecast, and whether that can be relied on."""

    model: Forecaster
    forecast: Forecast
    findings: Findings
    status: Status


def work_out(
    site: Site,
    target: str,
    outlook: Outlook,
    name: str = "default",
    seed: int = 0,
    now: pd.Timestamp | None = None,
) -> Outcome:
    """Forecast one target with the model ``name``. Raises ``NotEnoughData`` with the reason in plain words."""
    model = fit(site, target, name, seed)
    forecast = model.predict(site, outlook, seed=seed)
    age = by_age(target, data_ends(site)[target], pd.Timestamp.now("UTC") if now is None else now)
    if forecast.step < DAY:
        found = climate_findings(site, model, forecast, outlook, seed, age.is_current)
    else:
        found = daily_findings(site, model, forecast, outlook, seed)
    return Outcome(
        model, forecast, found, age & status_of(site, forecast, evidence_in(found.backtest, target))
    )
