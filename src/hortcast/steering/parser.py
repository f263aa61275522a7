"""Changes of plan in plain words, such as "1 °C cooler at night" or "lamps off from 4 to 6"."""

import re
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
import pandas as pd

from hortcast.errors import InputError
from hortcast.glossary import OFF_AT_ZERO, PLAN, QUANTITIES, SWITCHED, label
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS

_SETPOINTS = ("setpoint_heating", "setpoint_vent")
_NICKNAMES = {
    "temperature|both lines|temp": _SETPOINTS,
    "heating(?: line)?|heat": ("setpoint_heating",),
    "vent(?:ing|ilation|s)?(?: line)?": ("setpoint_vent",),
    "co2": ("setpoint_co2",),
    "humidity(?: limit)?|rh": ("setpoint_humidity",),
    "deficit": ("setpoint_deficit",),
    "(?:least|min(?:imum)?) (?:rail )?pipe(?: temperature)?": ("setpoint_pipe_rail",),
    "(?:least|min(?:imum)?) grow pipe": ("setpoint_pipe_grow",),
    "(?:least|min(?:imum)?) vent(?: opening| position)?": ("setpoint_vent_min",),
    "lamp|lights?|lighting": ("lamps",),
    "screen": ("screen_energy",),
    "blackout": ("screen_blackout",),
}
_NAMES = {
    f"{name.replace('_', ' ')}|{label(name).casefold().replace('₂', '2')}": (name,) for name in PLAN
} | _NICKNAMES
_STATES = {"on": 100, "shut": 100, "closed": 100, "off": 0, "open": 0}
_FEELS = {"warmer": 1, "cooler": -1, "colder": -1}
_DIRECTIONS = _FEELS | dict.fromkeys(("more", "higher", "up", "longer", "raise", "increase"), 1)
_DIRECTIONS |= dict.fromkeys(("less", "fewer", "lower", "down", "shorter", "reduce"), -1)
_NUMBERS = {
    word: str(number) for number, word in enumerate(["one", "two", "three", "four", "five", "six"], 1)
}
_NUMBERS |= {"midnight": "0:00", "noon": "12:00"}
_FILLER = r"\b(?:the|by|is|are|burns?|set|setpoint|at|of|a|each|every|what|if)\b|[?:]"
_CLOCK = r"(\d{1,2})(?:[:.h](\d\d))? ?([ap]m)?"
_PERIOD = re.compile(
    rf"\b(?:from|between) {_CLOCK} ?(?:to|until|till|and|-) ?{_CLOCK}|(?=\d\d?:\d\d){_CLOCK} ?(?:to|-) ?{_CLOCK}"
)
_AMOUNT = re.compile(r"(to |= ?)?([+-] ?)?(\d+(?:\.\d+)?) ?(°c|°f|degrees?|ppm|%|g/m3|hours?|hrs?|[cfkh]\b)?")
_UNITS = {
    "°C": ("°c", "c", "k", "degree", "degrees", "°f", "f"),
    "ppm": ("ppm",),
    "%": ("%",),
    "g/m³": ("g/m3",),
}
_DARK = 5  # W/m²
NIGHT = (20, 6)  # by the clock, in a house without a record of the sun
_HALF_HOUR = 0.5
_LONGEST = 300  # characters
Degrees = Literal["°C", "°F"] | None  # what a temperature without a unit is in; with None it is refused


@dataclass(frozen=True)
class Change:
    """Some ``settings`` moved ``by`` an amount, set ``to`` it, ``times`` it, or on for that many ``hours`` more.

    Attributes:
        when: "night", "day", two hours of the local clock, or None for always.
    """

    settings: tuple[str, ...]
    how: Literal["by", "to", "times", "hours"]
    amount: float
    when: str | tuple[float, float] | None = None

    @classmethod
    def of(cls, text: str, degrees: Degrees = "°C") -> Self:
        """Read one change. Every word must be understood."""

        def refusal(cause: Message) -> InputError:
            examples = Message("change.examples")
            return InputError(Message("change.unreadable", text=text, cause=cause, examples=examples))

        words, when = _when(_plain(text))
        words, settings = _settings(words)
        said = [word for word in words.split() if word in _DIRECTIONS or word in _STATES]
        amounts = list(_AMOUNT.finditer(words))
        left = re.sub(_FILLER, " ", _AMOUNT.sub(" ", words)).split()
        if strange := [word for word in left if word not in said]:
            raise refusal(Message("change.strange_words", words=" ".join(strange)))
        settings = settings or (_SETPOINTS if set(said) & set(_FEELS) else ())
        if not settings:
            raise refusal(Message("change.no_setting"))
        if len(said) == 1 and said[0] in _STATES and not amounts and settings[0] in SWITCHED:
            return cls(settings, "to", _STATES[said[0]], when)
        if settings[0] in OFF_AT_ZERO and said == ["off"] and not amounts:
            return cls(settings, "to", 0, when)
        if len(amounts) != 1:
            raise refusal(Message("change.no_amount"))
        if re.search(r"\.\d{3}", amounts[0][0]):
            raise refusal(Message("change.thousands_mark"))
        to, sign, number, unit = amounts[0].groups()
        is_in_hours = (unit or "").startswith("h") and settings[0] in SWITCHED
        # "Down to 17" is a level, and "on 2 hours less" a length.
        said = [
            word for word in said if not ((to and word in _DIRECTIONS) or (is_in_hours and _STATES.get(word)))
        ]
        if len(said) + bool(sign) + bool(to) > 1 or set(said) & set(_STATES):
            raise refusal(Message("change.two_ways"))
        way = _DIRECTIONS[said[0]] if said else {"+": 1, "-": -1}.get((sign or " ")[0], 0)
        if is_in_hours and way and float(number) <= DAY_HOURS:
            return cls(settings, "hours", way * float(number), when)
        if unit and unit not in _UNITS[QUANTITIES[settings[0]].unit]:
            raise refusal(
                Message("change.wrong_unit", setting=settings[0], unit=QUANTITIES[settings[0]].unit)
            )
        if QUANTITIES[settings[0]].unit == "°C" and unit in (None, "degree", "degrees"):
            if degrees is None:
                raise refusal(Message("change.which_degrees"))
            unit = degrees.casefold()
        if said and settings[0] in SWITCHED:
            return cls(settings, "times", max(1 + way * float(number) / 100, 0), when)
        if not (way or to):
            raise refusal(Message("change.no_way", number=number))
        if to and len(settings) > 1:
            raise refusal(Message("change.which_setpoint"))
        amount = float(number)
        if unit in ("°f", "f") and not (amount == 0 and settings[0] in OFF_AT_ZERO):
            amount = (amount - 32 * bool(to)) / 1.8
        return cls(settings, "to" if to else "by", amount * (way or 1), when)

    def applied(self, plan: pd.DataFrame, sun: np.ndarray, timezone: str) -> pd.DataFrame:
        """The hourly ``plan`` with this change. ``sun`` is in W/m² for its hours, or NaN."""
        if lacking := [name for name in self.settings if name not in plan]:
            raise InputError(Message("change.not_logged", settings=lacking, logged=list(plan.columns)))
        times, changed = pd.DatetimeIndex(plan.index), {}
        share = self._share(times.tz_convert(timezone).hour.to_numpy(), sun)
        for name in self.settings:
            usual = plan[name].to_numpy()
            if self.how == "hours":
                changed[name] = for_longer(usual, self.amount, share > 0)
            elif self.how == "times":
                changed[name] = (usual * (1 + share * (self.amount - 1))).clip(*QUANTITIES[name].bounds)
            elif self.how == "to":
                changed[name] = usual + share * (self.amount - usual)
            else:  # a screen that is shut stays shut when it is asked to close further
                bounds = QUANTITIES[name].bounds if name not in _SETPOINTS else (None, np.inf)
                changed[name] = (usual + share * self.amount).clip(*bounds)
        return plan.assign(**changed)

    def shortfalls(self, before: pd.DataFrame, after: pd.DataFrame) -> list[Message]:
        """A caution, if a change in hours found too few of them to switch."""
        if self.how != "hours":
            return []
        name = self.settings[0]
        full, days = max(before[name].max(), after[name].max()) or 100, len(before) / DAY_HOURS
        given = abs((after[name] - before[name]).sum()) / full / days
        if given > abs(self.amount) - _HALF_HOUR:
            return []
        return [
            Message(
                "change.fewer_hours", setting=name, asked=abs(self.amount), given=given, more=self.amount > 0
            )
        ]

    def _share(self, clock: np.ndarray, sun: np.ndarray) -> np.ndarray:
        """The share of each hour in which the change holds."""
        if isinstance(self.when, str):
            night = np.where(np.isnan(sun), _within(clock, *NIGHT), sun < _DARK)
            return night if self.when == "night" else 1 - night
        return _within(clock, *self.when) if self.when else np.ones(len(clock))


def changes_in(text: str, degrees: Degrees = "°C") -> list[Change]:
    """The changes of a text that joins them with ";" or "and"."""
    if len(text) > _LONGEST:
        raise InputError(Message("change.too_long", most=_LONGEST, length=len(text)))
    joined = re.sub(rf"(?i)(between {_CLOCK}) and ", r"\1 to ", text)
    joined = re.sub(r"(?i)day and night|night and day", "always", joined)
    return [Change.of(part.strip(), degrees) for part in re.split(r"(?i);|,? and |, ", joined.strip(" ;."))]


def _plain(text: str) -> str:
    text = text.casefold().translate(str.maketrans("−–₂³º_", "--23° "))
    text = re.sub(r"(?<=\d),(?=\d\d?\b)", ".", re.sub(r"° (?=[cf]\b)", "°", text))
    return " ".join(_NUMBERS.get(word, word) for word in text.rstrip("?!. ").split())


def _when(words: str) -> tuple[str, str | tuple[float, float] | None]:
    """The rest of the words, and the hours that they name."""
    if period := _PERIOD.search(words):
        parts = period.groups()[:6] if period[1] else period.groups()[6:]
        start, end = _hour(*parts[:3]), _hour(*parts[3:])
        if (
            parts[5] and not parts[2] and start <= 12
        ):  # "6 to 10 pm" starts at the last six o'clock before its end
            start = (end - (end - start) % 12) % DAY_HOURS if (end - start) % 12 else (end + 12) % DAY_HOURS
        if start != end:
            return words.replace(period[0], " "), (start, end)
    words = re.sub(r"\b(?:all day|all the time|always|(?:a|per|each|every) day)\b", " ", words)
    if named := re.search(r"\b(?:at |by |during (?:the )?|in the |over)?(night|day)(?:s|time)?\b", words):
        return words.replace(named[0], " ", 1), named[1]
    return words, None


def _hour(hour: str, minute: str | None, half: str | None) -> float:
    if int(hour) > (12 if half else DAY_HOURS) or int(minute or 0) > 59:
        raise InputError(Message("change.no_time", time=f"{hour}:{minute or '00'}{half or ''}"))
    return (int(hour) % 12 + 12 * (half == "pm") if half else int(hour)) + int(minute or 0) / 60


def _settings(words: str) -> tuple[str, tuple[str, ...]]:
    """The rest of the words, and the settings of the longest name among them."""
    found = [
        (match, settings)
        for names, settings in _NAMES.items()
        for match in re.finditer(rf"\b(?:{names})(?![a-z])", words)
    ]
    if not found:
        return words, ()
    match, settings = max(found, key=lambda each: len(each[0][0]))
    return f"{words[: match.start()]} {words[match.end() :]}", settings


def _within(clock: np.ndarray, start: float, end: float) -> np.ndarray:
    """The share of each hour that lies between two times of day."""
    end += DAY_HOURS * (end < start)
    hours = clock[:, None] + np.array([0, DAY_HOURS])
    return (np.minimum(hours + 1, end) - np.maximum(hours, start)).clip(0).sum(axis=1)


def for_longer(usual: np.ndarray, hours: float, may_change: np.ndarray) -> np.ndarray:
    """Lamps or a screen with ``hours`` more in every 24, or fewer: where they come on after their longest rest."""
    changed = usual.copy()
    for start in range(0, len(usual), DAY_HOURS):
        day, free = changed[start : start + DAY_HOURS], may_change[start : start + DAY_HOURS]
        full = day.max() or usual.max() or 100
        resting = np.tile(day < full / 2, 2)
        rested = np.arange(len(resting)) - np.maximum.accumulate(
            np.where(resting, -1, np.arange(len(resting)))
        )
        comes_on = rested.argmax() + 1
        order = (comes_on + (-1 - np.arange(len(day)) if hours > 0 else np.arange(len(day)))) % len(day)
        room = ((full - day) if hours > 0 else day)[order] * free[order]
        day[order] += np.sign(hours) * np.diff(np.minimum(room.cumsum(), abs(hours) * full), prepend=0)
    return changed
