"""What every target says of itself."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import QUANTITIES, quantity_of
from hortcast.messages import Message
from hortcast.periods import HOUR
from hortcast.site import Site


@dataclass(frozen=True, eq=False)
class Target(ABC):
    """Something that is forecast.

    Attributes:
        horizon, longest: The usual number of steps, and the most.
        baselines: The naive models that a forecast must beat, by name, with their titles.
        stale_after: The age of the data from which a forecast is no longer one for now.
        fair_test: The time that past forecasts must have been checked on: several whole horizons.
        refits: How often a backtest fits anew; None is at every origin.
        is_picked: Whether planned picks bear on it.
    """

    name: str
    step: pd.Timedelta
    horizon: int
    longest: int
    baselines: dict[str, Message]
    stale_after: pd.Timedelta
    fair_test: pd.Timedelta
    refits: ClassVar[int | None] = None
    is_picked: ClassVar[bool] = False

    @classmethod
    def like(cls, other: "Target", **changes: Any) -> Self:
        """One of this kind with the attributes of ``other``, but for ``changes``."""
        return cls(**vars(other) | changes)

    @property
    def step_name(self) -> Message:
        """Such as "hour"."""
        return Message("forecast.step", hours=self.step / HOUR)

    def steps(self, horizon: int | None) -> int:
        """The number of steps that was asked for, if that can be forecast."""
        if horizon is not None and not 1 <= horizon <= self.longest:
            raise InputError(
                Message(
                    "forecast.horizon_out_of_range",
                    target=self.name,
                    longest=self.longest,
                    step=self.step_name,
                    horizon=horizon,
                )
            )
        return self.horizon if horizon is None else horizon

    def bounds(self, variable: str, record: pd.Series) -> tuple[float, float]:
        """The glossary's range; or for another column whose ``record`` has never been negative, from zero up."""
        if (quantity := quantity_of(self.name, variable)) in QUANTITIES:
            return QUANTITIES[quantity].bounds
        return 0 if record.min() >= 0 else -math.inf, math.inf

    @abstractmethod
    def truth(self, site: Site) -> pd.DataFrame:
        """What forecasts are scored against, by a step's start and by variable. Nothing in it is filled in."""

    @abstractmethod
    def data_end(self, site: Site) -> pd.Timestamp | None:
        """When the last hour or day with a reading ends, on the site's clock."""

    @abstractmethod
    def origins(self, site: Site, horizon: int) -> list[pd.Timestamp]:
        """Where a backtest's forecasts start."""

    def known_at(self, site: Site, origin: pd.Timestamp) -> Site:
        """The site from which to make a forecast that starts at ``origin``."""
        return site.before(origin)

    def renamed(self, known: Site, site: Site) -> dict[str, str]:
        """The variables of an earlier state of the site that have since got another name."""
        return {}
