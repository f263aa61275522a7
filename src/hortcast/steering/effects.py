"""What some plans would change, beside the usual one."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from hortcast.crop.risk import Risk
from hortcast.evaluation.status import Status
from hortcast.faults.fault import Diagnosis
from hortcast.forecast import Forecast, level_names
from hortcast.forecasters.base import Forecaster
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS
from hortcast.storage.files import jsonable

LEVELS = (0.05, 0.5, 0.95)
_DECIMALS = 5


@dataclass(frozen=True, eq=False)
class Baseline:
    """What the house's bulletin says of the climate if nothing is changed. Every effect is a change from this.

    Attributes:
        day, two_days: The forecasts of 24 and of 48 hours.
        risks: Those of the first.
        faults: Those of the last two weeks.
    """

    model: Forecaster
    status: Status
    day: Forecast
    two_days: Forecast
    risks: list[Risk]
    faults: Diagnosis

    def over(self, hours: int) -> Forecast:
        """The forecast that covers most of some hours."""
        return self.day if hours <= DAY_HOURS else self.two_days


@dataclass(frozen=True, eq=False)
class Effect:
    """The change that each plan makes to one quantity.

    Attributes:
        usual: Its value under the usual plan; NaN if only changes can be told.
        samples: Array (plan, sample) of changes, in ``unit``.
    """

    label: Message
    unit: str
    usual: float
    samples: np.ndarray


@dataclass(eq=False)
class Findings:
    """Effects by quantity as they are worked out, why any were not, and what to tell the reader."""

    effects: dict[str, Effect] = field(default_factory=dict)
    not_judged: dict[str, Message] = field(default_factory=dict)
    notes: list[Message] = field(default_factory=list)

    def cannot_tell(self, quantity: str, reason: Message, label: Message | None = None) -> None:
        """Enter a quantity as not judged. One of the glossary needs no ``label``."""
        label = label or Message("what_if.quantity", name=quantity)
        self.not_judged[quantity] = Message("what_if.not_judged", label=label, reason=reason)


@dataclass(frozen=True, eq=False, repr=False)
class Effects:
    """What ``what_if`` found.

    Attributes:
        usual, plans: Hourly settings in UTC: the usual ones, and those that each scenario comes to.
        quantities: The ``Effect`` on each quantity, with the plans in the order of ``plans``.
        not_judged: For each quantity that is not among them, the reason.
        forecast: The climate under the usual plan, for the first two days at most.
        hourly: Array (plan, hour, variable of ``forecast``, level): the effect on the climate at ``LEVELS``.
        cautions: By scenario, what must be known of it, such as that it is far outside what the house has done.
    """

    usual: pd.DataFrame
    plans: dict[str, pd.DataFrame]
    quantities: dict[str, Effect]
    not_judged: dict[str, Message]
    forecast: Forecast
    hourly: np.ndarray
    cautions: dict[str, tuple[Message, ...]]
    notes: tuple[Message, ...]

    def __repr__(self) -> str:
        start = self.usual.index[0].tz_convert(self.forecast.timezone)
        table = self.to_frame().to_string(index=False, float_format="{:+.3g}".format)
        cautions = [f"{scenario}: {text}" for scenario, texts in self.cautions.items() for text in texts]
        head = f"Effects over {len(self.usual)} hours from {start:%Y-%m-%d %H:%M %Z}, beside the usual plan"
        return "\n".join([head, table, *cautions, *self.not_judged.values(), *self.notes])

    def summary(self) -> dict[str, Any]:
        """All but the plans and the hours, in the types that JSON has."""
        summary = {
            "origin": self.forecast.times[0].tz_convert(self.forecast.timezone),
            "hours": len(self.usual),
            "effects": self.to_frame().round(_DECIMALS).to_dict("records"),
            "as_usual": {name: round(effect.usual, _DECIMALS) for name, effect in self.quantities.items()},
            "cautions": self.cautions,
            "not_judged": self.not_judged,
            "notes": self.notes,
        }
        return jsonable(summary)

    def to_frame(self, levels: Sequence[float] = LEVELS) -> pd.DataFrame:
        """A row per ``scenario`` and ``quantity``, with its ``unit`` and the change: ``q05``, ``q50``, ``q95``."""
        changes = [np.quantile(effect.samples, levels, axis=1).T for effect in self.quantities.values()]
        labels = {
            "scenario": [scenario for scenario in self.plans for _ in changes],
            "quantity": list(self.quantities) * len(self.plans),
            "unit": [effect.unit for effect in self.quantities.values()] * len(self.plans),
        }
        values = np.stack(changes, axis=1).reshape(-1, len(levels)) + 0.0  # which leaves no negative zero
        return pd.DataFrame(labels | dict(zip(level_names(levels), values.T, strict=True)))
