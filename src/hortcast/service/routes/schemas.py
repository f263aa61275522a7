"""Questions about other plans, and their answers."""

from typing import Annotated, Any

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from hortcast.periods import DAY_HOURS
from hortcast.steering.effects import Effects
from hortcast.steering.questions import MOST_HOURS, Scenario
from hortcast.storage.files import jsonable

_MOST_SCENARIOS = 100
_DECIMALS = 5
Rows = Annotated[list[dict[str, float | str | None]], Field(min_length=1, max_length=4 * MOST_HOURS)]
Prices = Annotated[dict[str, float], Field(max_length=4 * MOST_HOURS)] | None


class Question(BaseModel):
    """Scenarios by name: each a change in words, or rows with a `time` and settings. Prices are for a kWh, by time."""

    model_config = ConfigDict(extra="forbid")

    scenarios: Annotated[dict[str, str | Rows], Field(min_length=1, max_length=_MOST_SCENARIOS)]
    hours: int | None = None
    prices: Prices = None

    def plans(self) -> dict[str, Scenario]:
        """The scenarios as ``what_if`` takes them."""
        return {
            name: given if isinstance(given, str) else pd.DataFrame(given)
            for name, given in self.scenarios.items()
        }


class AdviceQuestion(BaseModel):
    """Advice for 24 or 48 `hours`. Prices are for a kWh, by time; by default, those that the site keeps."""

    model_config = ConfigDict(extra="forbid")

    hours: int = DAY_HOURS
    prices: Prices = None


def as_answer(effects: Effects) -> dict[str, Any]:
    """Effects as JSON has them."""
    return jsonable(
        {
            "origin": effects.forecast.times[0].tz_convert(effects.forecast.timezone),
            "hours": len(effects.usual),
            "effects": effects.to_frame().round(_DECIMALS).to_dict("records"),
            "as_usual": {name: round(effect.usual, _DECIMALS) for name, effect in effects.quantities.items()},
            "cautions": effects.cautions,
            "not_judged": effects.not_judged,
            "notes": effects.notes,
        }
    )
