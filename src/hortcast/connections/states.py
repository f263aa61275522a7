"""Home Assistant's states as readings. It logs only changes, so each value must be held until the next."""

import math
from dataclasses import astuple, dataclass
from typing import Any, Self

from hortcast.connections.base import number_in
from hortcast.quality.grids import DAY_S, FINE_S, HOUR_S

State = dict[str, Any]
# How long a measurement is held: as the last one known, and once another has shown that the sensor lived on.
_UNCONFIRMED_S, _CONFIRMED_S = HOUR_S, 6 * HOUR_S
_AT_REST_S = DAY_S  # for what stands still for long, as a meter does, and sunlight all night
_SETTINGS = (
    "switch",
    "light",
    "fan",
    "binary_sensor",
    "input_boolean",
    "cover",
    "valve",
    "number",
    "input_number",
)
_THERMOSTAT = {
    "current_temperature": "air temperature",
    "current_humidity": "relative humidity",
    "temperature": "heating setpoint",
    "target_temp_low": "heating setpoint",
    "target_temp_high": "ventilation setpoint",
}


def values_of(state: State) -> dict[str, float]:
    """By heading. One that is unavailable has none."""
    domain, about, given = _domain(state), state["attributes"], state["state"]
    name = state["entity_id"].partition(".")[2]
    if given in ("unavailable", "unknown"):
        return {}
    if domain == "climate":
        words = _THERMOSTAT | ({"temperature": "ventilation setpoint"} if given == "cool" else {})
        is_running = given != "off"
        values = {
            f"{name} {said}": about[key]
            for key, said in words.items()
            if key in about and (is_running or key.startswith("current"))
        }
    elif domain in ("cover", "valve"):
        opening = number_in(about.get("current_position", {"open": 100, "closed": 0}.get(given)))
        # Home Assistant counts how far it is open, and growers how far a screen is drawn.
        is_screen = about.get("device_class") in ("shade", "curtain", "blind") or "screen" in name
        values = {f"{name} (%)": 100 - opening if is_screen and opening is not None else opening}
    elif domain in (*_SETTINGS, "sensor"):
        unit = about.get("unit_of_measurement")
        values = {f"{name} ({unit})" if unit else name: given}
    else:
        values = {}
    return {heading: number for heading, value in values.items() if (number := number_in(value)) is not None}


@dataclass
class Hold:
    """One heading's last value, which is written out every five minutes for as long as it can be trusted.

    Attributes:
        kind: Whether it is a ``setting``, a ``meter``, a ``temperature`` or another ``level``.
        changed, written: When it last took another value; and up to when it has been written out.
    """

    kind: str
    value: float | None = None
    changed: float = 0
    written: float = 0
    is_available: bool = False

    @classmethod
    def of(cls, state: State, heading: str) -> Self:
        """One that has met no value yet."""
        about = state["attributes"]
        if _domain(state) in _SETTINGS or (_domain(state) == "climate" and heading.endswith("setpoint")):
            return cls("setting")
        if str(about.get("state_class")).startswith("total"):
            return cls("meter")
        return cls("temperature" if "°" in str(about.get("unit_of_measurement")) else "level")

    @property
    def stored(self) -> list[Any]:
        """In the types that JSON has."""
        return list(astuple(self))

    def meet(self, time: float, value: float | None, is_of_unknown_age: bool) -> dict[int, float]:
        """The readings up to a state, and its own. The old value over again, as after a restart, is no news."""
        if is_of_unknown_age and self.kind != "setting":
            self.value, self.is_available, self.written = value, value is not None, time
            return {}
        is_news = value is not None and value != self.value
        readings = self.last_until(time, is_confirmed=is_news)
        if not self.is_available or value is None or is_news:
            self.written = max(self.written, time)
        self.is_available = value is not None
        if value is not None and is_news:
            self.value, self.changed = value, time
            readings[int(time)] = value
        return readings

    def last_until(self, time: float, is_confirmed: bool = False) -> dict[int, float]:
        """The value at each five minutes before ``time`` that has not been written yet."""
        if not self.is_available or self.value is None:
            return {}
        if self.kind == "setting":
            longest = math.inf
        elif self.kind == "meter" or (self.kind == "level" and self.value == 0):
            longest = _AT_REST_S
        else:
            longest = _CONFIRMED_S if is_confirmed else _UNCONFIRMED_S
        marks = range(
            (int(self.written) // FINE_S + 1) * FINE_S, math.ceil(min(time, self.changed + longest)), FINE_S
        )
        self.written = max([self.written, *marks[-1:]])
        return dict.fromkeys(marks, self.value)


def _domain(state: State) -> str:
    return state["entity_id"].partition(".")[0]
