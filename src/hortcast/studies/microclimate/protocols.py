"""The examples and their split, under the paper's protocol and under an honest one."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.forecasters.climate.windows import forecastable
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS
from hortcast.quality.filling import fill
from hortcast.site import Site
from hortcast.studies.compass import WIND, with_wind_in_degrees
from hortcast.studies.microclimate.preprocessing import clean_as_published
from hortcast.targets.climate import climate_end
from hortcast.training.features import TIME_FEATURES, MinMax, cyclic_time, input_columns

PROTOCOLS = ("paper", "honest")
LEAD = 3
LONGEST_WINDOW = 48
_TRAINING, _VALIDATION = 0.72, 0.18
_LEAST_EXAMPLES = 10 * DAY_HOURS


@dataclass(frozen=True, eq=False)
class Dataset:
    """One protocol's hourly table.

    Attributes:
        features: Cleaned inputs in real units: the targets first.
        measured: The targets as they were measured. Filled-in values are never scored.
        rows: The last hour T of each example's window; its target is ``LEAD`` hours later.
    """

    protocol: str
    features: pd.DataFrame
    measured: pd.DataFrame
    rows: np.ndarray

    def split(self, seed: int) -> list[np.ndarray]:
        """Training, validation and test rows, 72/18/10: shuffled by ``seed``, or in time order."""
        rows = np.random.default_rng(seed).permutation(self.rows) if self.protocol == "paper" else self.rows
        training, validation, test = map(np.sort, np.split(rows, _cuts(len(rows))))
        if self.protocol == "paper":
            return [training, validation, test]
        # Nothing that is learnt from may have been measured after the next part's first forecast.
        return [training[training + LEAD <= validation[0]], validation[validation + LEAD <= test[0]], test]

    def with_cyclic_wind(self) -> Self:
        """The same with the sine and cosine of the wind's direction in place of its degrees (section 3.1)."""
        angle = np.radians(self.features[WIND])
        waves = {"wind_sin": np.sin(angle), "wind_cos": np.cos(angle)}
        return replace(self, features=self.features.drop(columns=WIND).assign(**waves))

    def scaler(self) -> MinMax:
        """Fitted to all the data as published, or to the training hours alone."""
        known = len(self.features) if self.protocol == "paper" else self.split(0)[0][-1] + 1
        return MinMax.fit(self.features.to_numpy(np.float32)[:known])


def study_table(site: Site) -> tuple[pd.DataFrame, list[str]]:
    """The site's hours from its first to its last inside climate, and the variables to predict."""
    variables = forecastable(site)
    hourly = with_wind_in_degrees(site).hourly.iloc[: climate_end(site)]
    hourly = hourly.loc[hourly[variables].first_valid_index() :]
    return hourly[[*variables, *input_columns(hourly)]], variables


def prepare(site: Site, protocol: str) -> Dataset:
    """Clean a site under one of ``PROTOCOLS``. Both have the same examples, for every length of window."""
    hourly, variables = study_table(site)
    complete = hourly[variables].notna().all(axis=1).to_numpy()
    rows = np.flatnonzero(complete[:-LEAD] & complete[LEAD:])
    rows = rows[rows >= LONGEST_WINDOW - 1]
    if len(rows) < _LEAST_EXAMPLES:
        raise NotEnoughData(
            Message("study.too_few_hours", least=_LEAST_EXAMPLES, variables=list(variables), hours=len(rows))
        )
    if protocol == "paper":
        cleaned = clean_as_published(hourly)[0]
    else:
        cleaned = fill(hourly[[*variables, *input_columns(hourly.iloc[: rows[_cuts(len(rows))[0]]])]])[0]
    time = pd.DataFrame(cyclic_time(hourly.index, site.timezone), hourly.index, TIME_FEATURES)
    features = pd.concat([cleaned.drop(columns=list(TIME_FEATURES), errors="ignore"), time], axis=1)
    return Dataset(protocol, features, hourly[variables], rows)


def _cuts(count: int) -> list[int]:
    return [round(_TRAINING * count), round((_TRAINING + _VALIDATION) * count)]
