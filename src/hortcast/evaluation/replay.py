"""Replaying forecasts of days and weeks, and their track record."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.evaluation import scores
from hortcast.evaluation.backtest import Backtest
from hortcast.forecast import Forecast
from hortcast.site import Site

_LEAST_FORECASTS = 4


@dataclass(frozen=True)
class Record:
    """Mean scores over every step of a backtest, in the variable's unit."""

    crps: float
    mae: float
    coverage_90: float


@dataclass(frozen=True, eq=False)
class Replay:
    """A model's backtest, scored beside naive baselines' on the same origins."""

    backtest: Backtest
    record: Record
    baselines: dict[str, Record]

    @property
    def best_baseline(self) -> str:
        """The name of the baseline with the lowest mean error."""
        return min(self.baselines, key=lambda name: self.baselines[name].mae)

    @property
    def beats_baseline(self) -> bool:
        """Whether the model's mean error is below every baseline's."""
        return self.record.mae < self.baselines[self.best_baseline].mae


def replay(
    site: Site,
    origins: pd.DatetimeIndex,
    forecast: Callable[[str, Site, pd.Timestamp], Forecast],
    truth: Callable[[Forecast], np.ndarray],
    baselines: list[str],
    measured_weather: bool,
) -> Replay | None:
    """Replay the model named "default" and the baselines; None if too few origins can be scored.

    Args:
        origins: Local midnights.
        forecast: From a model's name, the site as it was known, and the date, to a forecast.
        truth: What was measured for a forecast's steps and variables.
    """
    issued: list[dict[str, Forecast]] = []
    measured = []
    for origin in origins:
        date = origin.tz_localize(None).normalize()
        known = site.before(origin)
        # Empty rows up to the origin, so that the forecast starts there even when no record reaches it.
        eve = date - pd.Timedelta(days=1)
        known = replace(
            known, daily=known.daily.reindex(pd.date_range(min([*known.daily.index[:1], eve]), eve))
        )
        try:
            made = {name: forecast(name, known, date) for name in ("default", *baselines)}
        except NotEnoughData:
            continue
        outcome = truth(made["default"])
        if made["default"].times[0] == origin and not np.isnan(outcome).all():
            issued.append(made)
            measured.append(outcome)
    if len(issued) < _LEAST_FORECASTS:
        return None
    tests = {
        name: Backtest([made[name] for made in issued], measured, measured_weather) for name in issued[0]
    }
    return Replay(
        tests["default"], _record(tests["default"]), {name: _record(tests[name]) for name in baselines}
    )


def _record(backtest: Backtest) -> Record:
    measured = np.concatenate([outcome.ravel() for outcome in backtest.measured])
    samples = np.hstack([made.samples.reshape(len(made.samples), -1) for made in backtest.forecasts])
    return Record(
        crps=scores.mean(scores.crps(measured, samples)),
        mae=scores.mae(measured, np.median(samples, axis=0)),
        coverage_90=scores.mean(scores.covered(measured, samples)),
    )
