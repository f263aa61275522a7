"""The paper's preprocessing (section 2.1). It looks both ways in time, so no forecaster may use it."""

import pandas as pd
from statsmodels.tsa.seasonal import STL

from hortcast.glossary import label, role_of, unit
from hortcast.periods import DAY_HOURS
from hortcast.quality.filling import ZERO_WHEN_MISSING, fill


def group_of(name: str) -> str:
    """``inside``, ``outside``, ``control``, or ``other`` for a column that the glossary does not know."""
    role = role_of(name) or "other"
    return "control" if role == "setpoint" else role


def seasonal_outliers(series: pd.Series, sigmas: float = 5) -> pd.Series:
    """True where the residual of a 24-hour STL (Cleveland et al., 1990) is over ``sigmas`` from its mean."""
    whole = series.interpolate(limit_direction="both").to_numpy(float)
    # With the usual seasonal span of 7 days, a spike is taken for part of the daily cycle.
    residual = pd.Series(STL(whole, period=DAY_HOURS, seasonal=31).fit().resid, series.index).where(
        series.notna()
    )
    return (residual - residual.mean()).abs() > sigmas * residual.std() + 1e-9


def clean_as_published(hourly: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The cleaned hourly table, and a mask of the outliers that were removed.

    Missing rain and snow are zero, controls are carried forward, and the outliers and gaps of inside and
    outside measurements are interpolated linearly.
    """
    sensors = [
        name for name in hourly if group_of(name) in ("inside", "outside") and name not in ZERO_WHEN_MISSING
    ]
    outliers = pd.DataFrame({name: seasonal_outliers(hourly[name]) for name in sensors}, hourly.index)
    cleaned = fill(hourly)[0]
    cleaned[sensors] = hourly[sensors].mask(outliers).interpolate()
    return cleaned.bfill(), outliers.reindex(columns=hourly.columns, fill_value=False)


def ranges(hourly: pd.DataFrame, outliers: pd.DataFrame) -> pd.DataFrame:
    """The paper's Table 1: each input's range and its count of outliers."""
    return pd.DataFrame(
        {
            "Input": map(label, hourly),
            "Unit": map(unit, hourly),
            "Group": map(group_of, hourly),
            "Lowest": hourly.min(),
            "Highest": hourly.max(),
            "Missing hours": hourly.isna().sum(),
            "Outliers": outliers.sum(),
        },
        hourly.columns,
    )
