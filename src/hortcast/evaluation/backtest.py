"""Rolling-origin backtests: each forecast is made from the site as it was known at the time."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import pandas as pd

from hortcast.forecast import Forecast
from hortcast.site import Site

Model = TypeVar("Model")


@dataclass(frozen=True, eq=False)
class Backtest:
    """Past forecasts beside what was then measured.

    Attributes:
        measured: For each forecast, an array (step, variable); NaN where nothing valid was measured.
        measured_weather: Whether the forecasts were given the weather that really came.
    """

    forecasts: list[Forecast]
    measured: list[np.ndarray]
    measured_weather: bool

    def to_frame(self) -> pd.DataFrame:
        """The rows of every forecast, with ``origin`` and ``measured``."""
        frames = []
        for forecast, measured in zip(self.forecasts, self.measured, strict=True):
            frame = forecast.to_frame()
            frame.insert(0, "origin", frame["time"].iloc[0])
            frames.append(frame.assign(measured=measured.ravel()))
        return pd.concat(frames, ignore_index=True)


def walk_forward(
    site: Site, origins: Sequence[pd.Timestamp], fit: Callable[[Site], Model], refits: int
) -> Iterator[tuple[pd.Timestamp, Model, Site]]:
    """Yield each origin, the latest model fitted by then, and the site as it was known."""
    for block in np.array_split(np.arange(len(origins)), min(refits, len(origins))):
        model = fit(site.before(origins[block[0]]))
        for position in block:
            yield origins[position], model, site.before(origins[position])
