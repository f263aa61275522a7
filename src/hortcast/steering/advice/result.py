"""What ``advise`` found."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from hortcast.evaluation.status import Status
from hortcast.forecast import Forecast
from hortcast.glossary import unit
from hortcast.messages import API, Amount, Message
from hortcast.steering.effects import Effects
from hortcast.storage.files import jsonable

SCENARIO = "advice"  # its name in the effects


@dataclass(frozen=True)
class Period:
    """Hours in which one setting differs from the usual plan, from ``start`` up to ``end`` in local time.

    Attributes:
        level: What to set; None where it varies with the usual plan.
        change: Beside the usual plan; None where that varies.
    """

    setting: str
    start: pd.Timestamp
    end: pd.Timestamp
    level: float | None
    change: float | None


@dataclass(frozen=True)
class Saving:
    """An amount of ``money``: the median and its 90 % range. A negative one is a cost."""

    low: float
    middle: float
    high: float
    money: str

    @property
    def message(self) -> Message:
        """Such as "saves about 560 EUR (430 to 710)"."""
        way = 1 if self.middle >= 0 else -1
        amounts = way * self.middle, *sorted([way * self.low, way * self.high])
        middle, low, high = Amount.alike(amounts, self.money, figures=2)
        return Message("advice.saving", saves=way > 0, middle=middle, low=low, high=high)

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Step:
    """One thing to enter in the climate computer. Its ``saving`` is on top of that of the steps before it."""

    action: Message
    reason: Message
    saving: Saving
    periods: tuple[Period, ...]

    @property
    def message(self) -> Message:
        """The action, its saving and its reason."""
        return Message("advice.step", action=self.action, saving=self.saving.message, reason=self.reason)

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """A plan, and why.

    Attributes:
        headline: What to do, in a sentence or two.
        steps: What to enter. Without any, the plan is the usual one.
        plan, usual: Hourly settings with the same columns and hours.
        saving: That of all steps together; None without any.
        effects: Those of the plan, as the scenario ``advice``.
        forecast: The climate under the plan.
        use: Under the plan, the kWh/m² of each ``target`` on each local ``date`` that ends within its hours.
        is_given: False if the data is blind or stale, so that there is no advice, not even to change nothing.
        money: The unit of costs.
        curve: Where the crop has a price: for each ``light`` sum in % of the usual, the change in ``cost`` of the
            cheapest plan found, and in ``harvest`` (kg/m²) and ``margin``, with ``_q05`` and ``_q95`` for those two.
    """

    status: Status
    headline: Message
    steps: tuple[Step, ...]
    plan: pd.DataFrame
    usual: pd.DataFrame
    saving: Saving | None
    effects: Effects
    forecast: Forecast
    use: pd.DataFrame
    is_given: bool
    notes: tuple[Message, ...]
    money: str
    curve: pd.DataFrame | None = None

    def __repr__(self) -> str:
        steps = [f"{number}. {step}" for number, step in enumerate(self.steps, 1)]
        return "\n".join([self.headline, *steps, *self.notes])

    def periods(self) -> pd.DataFrame:
        """A row for each ``step`` and period: ``setting``, ``start``, ``end``, ``level``, ``change`` and ``unit``."""
        rows = [
            {"step": number, **vars(period), "unit": unit(period.setting)}
            for number, step in enumerate(self.steps, 1)
            for period in step.periods
        ]
        return pd.DataFrame(rows, columns=["step", "setting", "start", "end", "level", "change", "unit"])

    def summary(self) -> dict[str, Any]:
        """All but the plans and the effects, in the types that JSON has."""
        steps = [
            vars(step)
            | {"text": str(step), "saving": vars(step.saving), "periods": list(map(vars, step.periods))}
            for step in self.steps
        ]
        summary = {
            "status": self.status.to_dict(),
            "is_given": self.is_given,
            "headline": self.headline,
            "saving": self.saving and vars(self.saving),
            "steps": steps,
            "notes": list(map(API.words, self.notes)),
            "curve": None if self.curve is None else self.curve.to_dict("records"),
        }
        return jsonable(summary)
