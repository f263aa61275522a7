"""Real weather for simulated greenhouses to stand under."""

from pathlib import Path

import numpy as np

from hortcast.errors import InputError
from hortcast.glossary import WEATHER
from hortcast.ingest import read
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS
from hortcast.training.simulated import DAYS

_LONGEST_GAP = 12  # hours that a straight line may bridge


def read_year(path: Path) -> np.ndarray:
    """Array (hour, ``WEATHER``) of a file's whole days. Without a record of rain, it is taken as dry."""
    table = read(path, timezone="UTC").hourly.reindex(columns=WEATHER).fillna({"rain": 0})
    table = table[table.index >= table.index[0].ceil("D")] if len(table) else table
    table = table.iloc[: len(table) // DAY_HOURS * DAY_HOURS].interpolate(
        limit=_LONGEST_GAP, limit_direction="both"
    )
    if len(table) < DAYS * DAY_HOURS or table.isna().any(axis=None):
        raise InputError(
            Message("training.too_little_weather", path=path, days=DAYS, quantities=WEATHER[:-1])
        )
    return table.to_numpy()
