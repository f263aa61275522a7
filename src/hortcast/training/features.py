"""The inputs of the microclimate networks (doi:10.3390/agriculture15232461, section 2.1)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hortcast.glossary import CLIMATE, QUANTITIES
from hortcast.periods import DAY_HOURS

TIME_FEATURES = tuple(f"{cycle}_{wave}" for cycle in ("hour", "weekday", "month") for wave in ("sin", "cos"))


def cyclic_time(times: pd.DatetimeIndex, timezone: str) -> np.ndarray:
    """Sine and cosine of the local hour, weekday and month: array (time, ``TIME_FEATURES``)."""
    local = times.tz_convert(timezone)
    angles = (
        2 * np.pi * np.column_stack([local.hour / DAY_HOURS, local.day_of_week / 7, (local.month - 1) / 12])
    )
    return np.stack([np.sin(angles), np.cos(angles)], axis=-1).reshape(len(times), -1).astype(np.float32)


def input_columns(hourly: pd.DataFrame) -> list[str]:
    """The columns besides the inside climate that vary, and so can inform a network."""
    varies = _differ(hourly.min(), hourly.max())
    totals = [name for name, quantity in QUANTITIES.items() if quantity.role in ("resource", "crop")]
    return [name for name in hourly.columns[varies] if name not in (*CLIMATE, *totals)]


@dataclass(frozen=True, eq=False)
class MinMax:
    """Scales each feature, on the last axis, so that the values it was fitted to lie in 0 to 1."""

    low: np.ndarray
    span: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray) -> Self:
        """NaN is ignored. A feature that is constant or empty is only shifted."""
        rows = values.reshape(-1, values.shape[-1])
        low, high = np.nan_to_num([np.fmin.reduce(rows), np.fmax.reduce(rows)])
        return cls(low, np.where(_differ(low, high), high - low, 1).astype(values.dtype))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """Values far beyond those fitted stop at −1 and 2, which keeps a network's output sane."""
        return ((values - self.low) / self.span).clip(-1, 2)


def _differ(low: Any, high: Any) -> Any:
    """Whether a range is more than the rounding error of averaging one value."""
    return high - low > 1e-4 * np.maximum(abs(low), abs(high))
