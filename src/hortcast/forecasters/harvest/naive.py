"""The baseline that a harvest model must beat."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from hortcast.forecasters.harvest.base import Crop, HarvestForecaster
from hortcast.site import Site
from hortcast.targets.days import daily_rate

_DAYS_AVERAGED = 21
_FIRST_SD = 0.25  # of a week's harvest; it counts as one week of errors


class RunRate(HarvestForecaster):
    """The last three weeks' kilograms a day, times the days that each week's picks collect."""

    def _weeks(
        self, site: Site, given: pd.DataFrame, crops: dict[str, Crop], random: np.random.Generator
    ) -> tuple[pd.DataFrame, Callable[[np.ndarray], np.ndarray]]:
        draws = np.stack([_weekly(crop) for crop in crops.values()], axis=-1)
        start = min(crop.season.index[0] for crop in crops.values())
        return pd.DataFrame(index=pd.date_range(start, given.index[-1])), lambda _: draws


def _weekly(crop: Crop) -> np.ndarray:
    rate = daily_rate(crop.season).dropna()
    rule = rate.rolling(_DAYS_AVERAGED, min_periods=1).mean()
    errors = ((rate.rolling(7).mean().shift(-7) - rule) / rule.iloc[-1]).dropna().tail(56)
    sd = np.sqrt((7 * _FIRST_SD**2 + (errors**2).sum()) / (7 + len(errors)))
    days = np.diff(crop.edges)
    return (rule.iloc[-1] * days * (1 + sd * crop.luck[:, : days.shape[1]])).clip(0)
