"""The conditions that harm a crop: presets, and a grower's changes to them."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator, model_validator

from hortcast.errors import InputError
from hortcast.messages import Amount, Message
from hortcast.periods import DAY_HOURS, clock_hours


class Watched(NamedTuple):
    """Something that a limit can watch, with the values that it can take."""

    unit: str
    low: float
    high: float
    harms: tuple[str, str]  # of too little, and of too much


WATCHED = {
    "temp_air": Watched("°C", -40, 70, ("cold", "heat")),
    "relative_humidity": Watched("%", 0, 100, ("drought", "damp")),
    "co2": Watched("ppm", 50, 5000, ("hunger", "fumes")),
    "vpd": Watched("kPa", 0, 10, ("damp", "drought")),
    "dew_point": Watched("°C", -60, 70, ("drought", "damp")),
    "dew_point_margin": Watched("°C", 0, 50, ("damp", "drought")),
    "humidity_deficit": Watched("g/m³", 0, 100, ("damp", "drought")),
}
ClockHour = Annotated[int, Field(ge=0, le=DAY_HOURS)]


class Limit(BaseModel):
    """A condition on the hourly means of a forecast's whole path.

    Attributes:
        rule: ``spell``: beyond the threshold for more than ``hours`` in a row. ``mean``: beyond it on
            average. ``lack``: at or beyond it for fewer than ``hours`` in all, where the crop needs them.
        between: The hours of the local clock that count; (20, 6) is the night.
        alert_at: The chance at which the service sends an alert.
        accept: The chance that advice may run. By default, that of the usual plan.
    """

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    label: str
    variable: str
    above: float | None = None
    below: float | None = None
    hours: int = Field(default=0, ge=0, le=23)
    between: tuple[ClockHour, ClockHour] = (0, DAY_HOURS)
    rule: Literal["spell", "mean", "lack"] = "spell"
    alert_at: float = Field(default=0.5, gt=0, le=1)
    accept: float | None = Field(default=None, ge=0, le=1)

    @field_validator("variable")
    @classmethod
    def _is_watched(cls, variable: str) -> str:
        if variable not in WATCHED:
            raise InputError(Message("config.not_watched", variables=list(WATCHED)))
        return variable

    @model_validator(mode="after")
    def _can_happen(self) -> Self:
        if (self.above is None) == (self.below is None):
            raise InputError(Message("config.above_or_below"))
        unit, low, high, _ = WATCHED[self.variable]
        if not low < self.threshold < high:
            least, most = (Amount(bound, unit, self.variable == "dew_point_margin") for bound in (low, high))
            raise InputError(
                Message("config.impossible_threshold", variable=self.variable, low=least, high=most)
            )
        if self.hours >= len(self.clock_hours):
            raise InputError(Message("config.too_few_hours", hours=len(self.clock_hours)))
        return self

    @property
    def threshold(self) -> float:
        """``above`` or ``below``, whichever is set."""
        return self.above if self.above is not None else self.below or 0.0

    @property
    def harm(self) -> str:
        """The kind of harm that it stands for. Limits of one kind have one remedy."""
        return WATCHED[self.variable].harms[(self.below is None) != (self.rule == "lack")]

    def excess(self, values: np.ndarray) -> np.ndarray:
        """How far some values are beyond the threshold; negative on its near side."""
        return values - self.threshold if self.below is None else self.threshold - values

    @property
    def clock_hours(self) -> list[int]:
        """The hours of the local day that count."""
        return clock_hours(*self.between)

    @property
    def definition(self) -> dict[str, Any]:
        """What decides whether it is broken, in the types that JSON has."""
        return self.model_dump(mode="json", exclude={"label", "alert_at", "accept"}, exclude_none=True)

    @property
    def level(self) -> Amount:
        """The threshold with its unit."""
        return Amount(
            self.threshold, WATCHED[self.variable].unit, is_change=self.variable == "dew_point_margin"
        )

    @property
    def condition(self) -> Message:
        """Such as "more than 4 hours above 90 % humidity"."""
        level = Message(f"risk.level_{self.variable}", is_above=self.above is not None, threshold=self.level)
        condition = Message(f"risk.rule_{self.rule}", hours=self.hours, level=level)
        if len(self.clock_hours) == DAY_HOURS:
            return condition
        return Message("risk.between", condition=condition, start=self.between[0], end=self.between[1])

    def __str__(self) -> str:
        return self.condition


Table = Mapping[str, Mapping[str, Any]]
# Nested as in the site file, so that a fault has its whole key.
_RISKS = TypeAdapter(dict[str, dict[str, Limit]])

_GENERAL: Table = {
    "botrytis": {"label": "Botrytis", "variable": "relative_humidity", "above": 90, "hours": 4},
    "condensation": {"label": "Condensation", "variable": "dew_point_margin", "below": 1, "hours": 1},
    "heat_stress": {"label": "Heat stress", "variable": "temp_air", "above": 32, "hours": 2},
    "cold": {"label": "Cold", "variable": "temp_air", "below": 10, "hours": 2},
    "vpd_low": {"label": "Low VPD", "variable": "vpd", "below": 0.2, "hours": 4},
    "vpd_high": {"label": "High VPD", "variable": "vpd", "above": 1.5, "hours": 2},
    "co2_depletion": {"label": "CO₂ depletion", "variable": "co2", "below": 350, "hours": 2},
}
PRESETS: Mapping[str, Table] = {
    "tomato": {
        "heat_stress": {"hours": 1},
        "cold": {"below": 13},
        "humid": {"label": "Humidity ceiling", "variable": "relative_humidity", "above": 87, "hours": 6},
        "warm_day": {"label": "Poor fruit set", "variable": "temp_air", "above": 25.5, "rule": "mean"},
    },
    "cucumber": {"cold": {"below": 15}, "vpd_high": {"above": 1.4}},
    "pepper": {"heat_stress": {"above": 33}, "cold": {"below": 15}},
    "strawberry": {
        "botrytis": {"hours": 6},
        "condensation": {"hours": 4},  # the humid hours that this crop needs are not a risk
        "heat_stress": {"above": 28},
        "cold": {"below": 5},
        "tip_burn": {
            "label": "Tip burn",
            "variable": "relative_humidity",
            "above": 95,
            "hours": 3,
            "between": (18, 8),
            "rule": "lack",
        },
    },
    "lettuce": {"heat_stress": {"above": 27}, "cold": {"below": 4}, "vpd_high": {"above": 1.2}},
}


def preset_of(crop: str | None) -> str | None:
    """The preset that a crop's name calls for: "Sweet peppers" is pepper. None if there is none."""
    words = re.findall(r"[a-z]+", (crop or "").casefold().replace("berries", "berry"))
    return next((name for name in PRESETS if {name, f"{name}s", f"{name}es"} & set(words)), None)


def limits_for(crop: str | None, changes: Table) -> dict[str, Limit]:
    """A crop's limits by name, after the ``[risks.NAME]`` tables of a site file."""
    tables = {name: dict(table) for name, table in _GENERAL.items()}
    for layer in PRESETS.get(preset_of(crop) or "", {}), changes:
        for name, change in layer.items():
            if name not in tables and "variable" not in change:
                raise InputError(Message("config.no_such_risk", name=name, risks=list(tables)))
            table = tables.setdefault(name, {"label": name.replace("_", " ").capitalize()})
            if {"above", "below"} & change.keys():
                table.update(above=None, below=None)
            table.update(change)
    enabled = {name: table for name, table in tables.items() if _is_enabled(name, table)}
    return _RISKS.validate_python({"risks": enabled})["risks"]


def _is_enabled(name: str, table: dict[str, Any]) -> bool:
    enabled = table.pop("enabled", True)
    if not isinstance(enabled, bool):
        raise InputError(Message("config.enabled_not_a_switch", name=name))
    return enabled
