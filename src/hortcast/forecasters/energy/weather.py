"""The weather that may come: around a forecast where there is one, and else like that of the last weeks."""

import numpy as np
import pandas as pd

from hortcast.messages import Message
from hortcast.periods import name_days

_USUAL_DAYS, _VARIETY_DAYS = 21, 60
_FIRST_SKILL, _SKILL_DAYS = 0.7, 5  # the error that a forecast removes at once; the days in which that fades
_MOST_PERSISTENCE = 0.9  # from day to day; more would never fall back within the horizon
_MOST_SEASON = 1.4  # times the recent trend


def forecast_error_share(days: int) -> np.ndarray:
    """A weather forecast's error by day ahead, as a share of the error without one.

    It is assumed, not measured: 0.43 on the first day and 0.83 on the seventh, which at mid-latitudes is
    some 1 and 2.5 K in the daily mean.
    """
    return 1 - _FIRST_SKILL * np.exp(-np.arange(1, days + 1) / _SKILL_DAYS)


def continued(
    past: np.ndarray, given: np.ndarray, error_share: np.ndarray, samples: int, random: np.random.Generator
) -> np.ndarray:
    """Paths (sample, day, input) around ``given`` (day, input) wherever it is not NaN.

    Elsewhere each input falls back toward its last three weeks' mean, as an AR(1) process whose shocks
    are those of real days, so that dark days stay wet and windy ones.

    Args:
        error_share: The error of ``given``, as a share of the spread that there would be without it.
    """
    usual = pd.DataFrame(past).rolling(_USUAL_DAYS, min_periods=1).mean().to_numpy()
    before, after = (past[:-1] - usual[:-1])[-_VARIETY_DAYS:], (past[1:] - usual[:-1])[-_VARIETY_DAYS:]
    persistence = ((before * after).sum(axis=0) / ((before**2).sum(axis=0) + 1e-12)).clip(
        0, _MOST_PERSISTENCE
    )
    shocks = after - persistence * before
    # A trailing mean lags the season, which shows as a mean shock. The season may go on, or level off.
    season = shocks.mean(axis=0)
    shocks = (shocks - season)[random.integers(len(shocks), size=(len(given), samples))]
    season = season * random.uniform(0, _MOST_SEASON, (samples, 1))
    days, error = [np.tile(past[-1], (samples, 1))], np.zeros_like(season)
    for known, share, shock in zip(given, error_share, shocks, strict=True):
        error = persistence * error + shock
        unknown = usual[-1] + persistence * (days[-1] - usual[-1]) + season + shock
        days.append(np.where(np.isnan(known), unknown, known + share * error))
    return np.stack(days[1:], axis=1)


def by_gaps(table: pd.DataFrame) -> dict[tuple[pd.Timestamp, ...], list[str]]:
    """The columns that have gaps, by the times that they lack, so that one note can name those that are alike."""
    names: dict[tuple[pd.Timestamp, ...], list[str]] = {}
    for name, column in table.items():
        if column.hasnans:
            names.setdefault(tuple(table.index[column.isna()]), []).append(str(name))
    return names


def lacking(given: pd.DataFrame) -> tuple[Message, ...]:
    """Notes on which days lack which weather."""
    count = len(given.columns)
    return tuple(
        Message("outlook.days_lacking", quantities=names, is_all=len(names) == count, days=name_days(days))
        for days, names in by_gaps(given).items()
    )
