"""What ``advise`` found."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from hortcast.evaluation.status import Status
from hortcast.forecast import Forecast
from hortcast.messages import API, TERMINAL, Amount, Message
from hortcast.steering.advice.periods import Period, periods_table
from hortcast.steering.effects import LEVELS, Effects
from hortcast.storage.files import jsonable

SCENARIO = "advice"  # its name in the effects


@dataclass(frozen=True)
class Saving:
    """An amount of ``money``: the median and its 90 % range. A negative one is a cost."""

    low: float
    middle: float
    high: float
    money: str

    @classmethod
    def of(cls, changes: np.ndarray, money: str) -> Self:
        """From samples of a change in cost."""
        low, middle, high = np.quantile(-changes, LEVELS).tolist()
        return cls(low, middle, high, money)

    @property
    def message(self) -> Message:
        """Such as "saves about 560 EUR (430 to 710)"."""
        return self.in_words(is_past=False)

    def in_words(self, is_past: bool) -> Message:
        """The same in either tense."""
        way = 1 if self.middle >= 0 else -1
        amounts = way * self.middle, *sorted([way * self.low, way * self.high])
        middle, low, high = Amount.alike(amounts, self.money, figures=2)
        return Message("advice.saving", saves=way > 0, is_past=is_past, middle=middle, low=low, high=high)

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Step:
    """One setting to change in the climate computer.

    Attributes:
        saving: On top of that of the steps before it; None if what it changes has no price.
        protects: Whether it is there to bring down a likely risk.
    """

    action: Message
    reason: Message
    saving: Saving | None
    periods: tuple[Period, ...]
    protects: bool

    @property
    def setting(self) -> str:
        """Its glossary name."""
        return self.periods[0].setting

    @property
    def message(self) -> Message:
        """The action, its saving and its reason."""
        saving = self.saving and self.saving.message
        return Message("advice.step", action=self.action, saving=saving, reason=self.reason)

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Threat:
    """A risk that is likelier than not, or than the grower accepts, on the first or the second ``day``.

    Attributes:
        probability, with_plan: Its chance under the usual plan, and under the advised one.
        outcome: What the settings can do about it.
        by_hand: What growers do, if it stays likely.
    """

    name: str
    label: str
    day: int
    probability: float
    with_plan: float
    statement: Message
    outcome: Message | None
    by_hand: Message | None

    @property
    def message(self) -> Message:
        """All that is said of it."""
        return Message.joined(self.statement, self.outcome, self.by_hand)

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class StandingChange:
    """A change to make once, and the ``saving`` that it would have made in a week of the last ``days``."""

    action: Message
    saving: Saving
    days: int

    @property
    def message(self) -> Message:
        """The action and its saving."""
        return Message("advice.standing", action=self.action, saving=self.saving.message)

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """A plan, and why.

    Attributes:
        headline: The gravest of the ``threats``, if there are any, and what the plan saves or costs.
        steps: What to enter. Without any, the plan is the usual one.
        plan, usual: Hourly settings with the same columns and hours.
        saving: That of all steps together; None without any, or without a price.
        standing: The lasting changes that would have saved most in the last weeks, each by itself.
        conditions: By the hour, as far as they are known: the ``price`` of a kWh of power, and the ``radiation``.
        effects: Those of the plan, as the scenario ``advice``.
        forecast: The climate under the plan.
        use: Under the plan, the kWh/m² of each ``target`` on each local ``date`` that ends within its hours.
        is_given: False if the data is blind or stale, or the house seems cleared. There is then no advice, not even
            to change nothing.
        money: The unit of costs.
        curve: Where the crop has a price: for each ``light`` sum in % of the usual, the change in ``cost`` of the
            cheapest plan found, and in ``harvest`` (kg/m²) and ``margin``, with ``_q05`` and ``_q95`` for those two.
    """

    find_status: Callable[[], Status]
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
    threats: tuple[Threat, ...]
    standing: tuple[StandingChange, ...]
    conditions: pd.DataFrame
    curve: pd.DataFrame | None = None

    @cached_property
    def status(self) -> Status:
        """That of the forecast that it rests on. The first reading may take a second, to replay the house's past."""
        return self.find_status()

    def __repr__(self) -> str:
        steps = [f"{number}. {step}" for number, step in enumerate(self.steps, 1)]
        standing = [Message("advice.standing_intro", days=self.standing[0].days)] if self.standing else []
        lines = [self.headline, *self.threats[1:], *steps, *self.notes, *standing, *self.standing]
        return "\n".join(map(str, lines))

    def periods(self) -> pd.DataFrame:
        """A row for each ``step`` and period: ``setting``, ``start``, ``end``, what to ``enter``, what it ``was``,
        and as figures the ``level``, the ``change`` and their ``unit``.
        """
        return periods_table([step.periods for step in self.steps], TERMINAL)

    def summary(self) -> dict[str, Any]:
        """All but the plans and the effects, in the types that JSON has."""
        steps = [
            vars(step)
            | {
                "text": str(step),
                "saving": step.saving and vars(step.saving),
                "periods": list(map(vars, step.periods)),
            }
            for step in self.steps
        ]
        summary = {
            "status": self.status.to_dict(),
            "is_given": self.is_given,
            "headline": self.headline,
            "saving": self.saving and vars(self.saving),
            "steps": steps,
            "threats": [vars(threat) | {"text": str(threat)} for threat in self.threats],
            "standing": [
                vars(each) | {"text": str(each), "saving": vars(each.saving)} for each in self.standing
            ],
            "notes": list(map(API.words, self.notes)),
            "curve": None if self.curve is None else self.curve.to_dict("records"),
        }
        return jsonable(summary)
