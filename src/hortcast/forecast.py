"""Samples of what may come."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from hortcast.errors import Damaged
from hortcast.glossary import quantity_of, unit
from hortcast.messages import Message
from hortcast.periods import HOUR, STEP_NAMES

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hortcast.site import Site

REPORTED_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
# The normal scores at which climate models state their quantiles: from the 0.3rd to the 99.7th percentile.
KNOT_STEP = 0.4
KNOTS = KNOT_STEP * np.arange(-7, 8)


def require_finite(*arrays: np.ndarray) -> None:
    """Refuse the makings of a forecast if any of them is NaN or infinite."""
    if not all(np.isfinite(array).all() for array in arrays):
        raise Damaged(Message("forecast.not_finite"))


def level_names(levels: Sequence[float]) -> list[str]:
    """The columns of quantiles: ``q05`` for 0.05."""
    return [f"q{round(100 * level, 6):02g}" for level in levels]


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """Joint sample paths, in each variable's own unit.

    Attributes:
        times: The start of each step, with a time zone: hours in UTC, days and weeks at local midnight.
        samples: Array (sample, step, variable).
        notes: What a reader must know, such as hours that had no weather forecast. Ours are ``Message`` values.
        weather: The quantities of the weather ahead that it rests on; None if its model does not say.
        plan: The settings of a plan that it rests on.
        is_joint: False if it was made of quantiles, which say nothing of how steps or variables vary together.
    """

    times: pd.DatetimeIndex
    variables: list[str]
    samples: np.ndarray
    timezone: str = "UTC"
    notes: tuple[str, ...] = ()
    target: str = "climate"
    step: pd.Timedelta = HOUR
    weather: tuple[str, ...] | None = None
    plan: tuple[str, ...] = ()
    is_joint: bool = True

    def __repr__(self) -> str:
        start, step = self.times[0].tz_convert(self.timezone), STEP_NAMES.get(self.step, "step")
        lines = [
            f"Forecast of {self.target}: {len(self.times)} {step}s from {start:%Y-%m-%d %H:%M %Z}, "
            f"{len(self.samples)} paths"
        ]
        for name, median in zip(self.variables, np.median(self.samples, axis=0).T, strict=True):
            lines.append(f"  {name}: median {median.min():.4g} to {median.max():.4g} {self.unit(name)}")
        return "\n".join([*lines, *self.notes])

    def unit(self, variable: str) -> str:
        """The unit of one variable's samples."""
        return unit(quantity_of(self.target, variable))

    def plot(self, site: "Site | None" = None) -> "Figure":
        """The median and the 50 and 90 % bands of each variable, beside what ``site`` measured."""
        from hortcast.charts.figures import forecast_figure

        return forecast_figure(self, site)

    def without(self, variables: Collection[str]) -> Self:
        """The same paths of the other variables."""
        kept = [index for index, name in enumerate(self.variables) if name not in variables]
        if len(kept) == len(self.variables):
            return self
        return replace(
            self, variables=[self.variables[index] for index in kept], samples=self.samples[..., kept]
        )

    def checked(self) -> Self:
        """Itself. A sample that is not finite would pass for no risk at all, so it is a failure."""
        require_finite(self.samples)
        return self

    def quantiles(self, levels: Sequence[float] | np.ndarray) -> np.ndarray:
        """Array (step, variable, level)."""
        return np.moveaxis(np.quantile(self.samples, levels, axis=0), 0, -1)

    def paths(self, variable: str) -> np.ndarray:
        """One variable's samples: array (sample, step)."""
        return self.samples[..., self.variables.index(variable)]

    @property
    def sigma(self) -> np.ndarray:
        """Standard deviation: array (step, variable)."""
        return self.samples.std(axis=0)

    @property
    def rho(self) -> np.ndarray:
        """Correlation between the variables: array (step, variable, variable)."""
        spread = self.sigma
        standard = (self.samples - self.samples.mean(axis=0)) / np.where(spread > 0, spread, 1)
        rho = np.einsum("sti,stj->tij", standard, standard) / len(standard)
        return np.where(np.eye(len(self.variables), dtype=bool), 1.0, rho if self.is_joint else np.nan * rho)

    def to_frame(self, levels: Sequence[float] = REPORTED_LEVELS) -> pd.DataFrame:
        """A row per step and variable: local ``time``, ``variable``, and ``q05`` to ``q95``."""
        frame = pd.DataFrame(
            self.quantiles(levels).reshape(-1, len(levels)),
            columns=level_names(levels),
        )
        frame.insert(0, "time", self.times.tz_convert(self.timezone).repeat(len(self.variables)))
        frame.insert(1, "variable", self.variables * len(self.times))
        return frame
