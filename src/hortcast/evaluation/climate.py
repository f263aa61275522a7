"""Backtesting a climate model in time order, and scoring it by variable and lead."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.evaluation import scores
from hortcast.evaluation.backtest import Backtest, walk_forward
from hortcast.glossary import CLIMATE, WEATHER
from hortcast.site import HOUR, Site

JOINT = "joint"
TEST_SHARE, LONGEST_TEST_HOURS, REFITS = 0.4, 70 * 24, 4
_STRIDE = 11  # shares no factor with 24, so that origins walk round the clock
_SAMPLES = 400
_LEAST_HISTORY, _LEAST_ORIGINS = 96, 4


def choose_origins(site: Site, horizon: int = 24) -> list[pd.Timestamp]:
    """Every 11 hours over the last 40 % of the measured climate (at most 70 days), where a forecast can start."""
    seen = site.hourly.reindex(columns=CLIMATE).notna().any(axis=1).to_numpy()
    measured = np.flatnonzero(seen)
    skipped = max(int((1 - TEST_SHARE) * len(measured)), len(measured) - LONGEST_TEST_HOURS, _LEAST_HISTORY)
    rows = (
        range(measured[skipped], measured[-1] - horizon + 2, _STRIDE) if skipped < len(measured) else range(0)
    )
    recent = pd.Series(seen).rolling(_LEAST_HISTORY, min_periods=1).sum().to_numpy()
    origins = [
        site.hourly.index[row]
        for row in rows
        if seen[row - 1] and seen[row : row + 3].any() and recent[row - 1] >= 24
    ]
    if len(origins) < _LEAST_ORIGINS:
        raise NotEnoughData(
            f"There are {len(measured)} hours of inside climate, and a backtest needs a week with few gaps."
        )
    return origins


def backtest_climate(
    site: Site, fit: Callable[[Site], Any], *, with_weather: bool = False, horizon: int = 24
) -> list[Backtest]:
    """Replay forecasts, refitting four times. The first backtest is blind to the weather ahead.

    ``with_weather`` adds a second, from the same fits, that is given the weather as it was measured.
    """
    modes = [False, True] if with_weather else [False]
    backtests = [Backtest([], [], measured_weather) for measured_weather in modes]
    for origin, model, known in walk_forward(site, choose_origins(site, horizon), fit, REFITS):
        followed = site.hourly.loc[origin : origin + (horizon - 1) * HOUR]
        predict = partial(model.predict, known, horizon=horizon, samples=_SAMPLES)
        for backtest in backtests:
            forecast = predict(followed.reindex(columns=WEATHER) if backtest.measured_weather else None)
            backtest.forecasts.append(forecast)
            backtest.measured.append(followed.reindex(forecast.times)[forecast.variables].to_numpy(float))
    return backtests


def outcomes(backtest: Backtest) -> pd.DataFrame:
    """A row per origin, lead and variable with its scores, and a row ``JOINT`` for the variables together.

    NLL and joint coverage are those of the normal distribution with the samples' mean and covariance.
    """
    frames = []
    for forecast, measured in zip(backtest.forecasts, backtest.measured, strict=True):
        samples, (steps, count) = forecast.samples, measured.shape
        centre, covariance = scores.moments(samples)
        variance = np.diagonal(covariance, axis1=-2, axis2=-1)[..., None, None]
        nothing = np.full(steps, np.nan)
        columns = {
            "measured": (measured, nothing),
            "median": (np.median(samples, axis=0), nothing),
            "rank": (
                np.where(
                    np.isnan(measured),
                    np.nan,
                    (samples < measured).mean(0) + (samples == measured).mean(0) / 2,
                ),
                nothing,
            ),
            "crps": (scores.crps(measured, samples), nothing),
            "nll": (
                scores.gaussian_nll(measured[..., None], centre[..., None], variance),
                scores.gaussian_nll(measured, centre, covariance),
            ),
            "coverage90": (
                scores.covered(measured, samples),
                scores.jointly_covered(measured, centre, covariance),
            ),
        }
        labels = {
            "origin": forecast.times[0],
            "lead": np.arange(1, steps + 1).repeat(count + 1),
            "variable": [*forecast.variables, JOINT] * steps,
        }
        frames.append(
            pd.DataFrame(labels | {name: np.column_stack(parts).ravel() for name, parts in columns.items()})
        )
    return pd.concat(frames, ignore_index=True).dropna(subset="nll")


def summarise(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """RMSE, MAE and R² of the median, CRPS, NLL and 90 % coverage of ``outcomes``, in real units."""
    error = rows["measured"] - rows["median"]
    groups = rows.assign(squared=error**2, mae=error.abs()).groupby(by, sort=False)
    table = groups[["squared", "mae", "crps", "nll", "coverage90"]].mean()
    variance = groups["measured"].var(ddof=0)
    table.insert(0, "rmse", table["squared"] ** 0.5)
    table.insert(3, "r2", 1 - table["squared"] / variance.where(variance > 0))
    return table.drop(columns="squared").assign(outcomes=groups.size()).reset_index()
