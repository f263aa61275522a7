"""Filling the gaps in a model's inputs from the past alone."""

import numpy as np
import pandas as pd

from hortcast.glossary import QUANTITIES
from hortcast.periods import DAY_HOURS

ZERO_WHEN_MISSING = ("rain", "precipitation", "snow")  # many stations report these only while they fall
_CARRY_HOURS = 3


def fill(frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The frame with its gaps filled, and a mask of what was filled.

    Missing rain and snow are zero. Controls and setpoints hold their last value. In an hourly frame,
    a measurement holds for three hours and then repeats the same hour of the day before; in any other
    frame it just holds. What precedes a column's first value stays NaN, since no past can fill it.
    """
    missing = frame.isna()
    filled = frame.copy()
    hourly = len(frame) > 1 and frame.index[1] - frame.index[0] == pd.Timedelta(hours=1)
    for name in frame.columns[missing.any().to_numpy()]:
        column = frame[name]
        held = name in QUANTITIES and QUANTITIES[name].role in ("control", "setpoint")
        if name in ZERO_WHEN_MISSING:
            filled[name] = column.fillna(0.0)
        elif hourly and not held:
            same_hour = column.groupby(np.arange(len(column)) % DAY_HOURS).ffill()
            filled[name] = column.ffill(limit=_CARRY_HOURS).fillna(same_hour).ffill()
        else:
            filled[name] = column.ffill()
    return filled, missing & filled.notna()
