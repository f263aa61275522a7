"""One row of the table that a grower enters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from hortcast.glossary import SWITCHED, unit
from hortcast.messages import Amount, Message, Reader
from hortcast.periods import HOUR, spans_of
from hortcast.steering.advice.levers import is_on

_DECIMALS = 3
_COLUMNS = ["step", "setting", "start", "end", "enter", "was", "level", "change", "unit"]


@dataclass(frozen=True)
class Period:
    """Hours in which one setting is to have one ``level``, from ``start`` up to ``end`` in local time.

    Attributes:
        level: None only in advice that release 0.2.0 stored, where it varied with the usual plan.
        change: Beside the usual plan; None where that varies.
        usual: The usual value in each of its hours.
    """

    setting: str
    start: pd.Timestamp
    end: pd.Timestamp
    level: float | None
    change: float | None
    usual: tuple[float, ...]

    @classmethod
    def of(cls, setting: str, times: pd.DatetimeIndex, level: float, usual: np.ndarray) -> Self:
        """For some hours in a row."""
        usual = usual.round(_DECIMALS)
        change = None if np.ptp(usual) else round(level - float(usual[0]), _DECIMALS)
        return cls(setting, times[0], times[-1] + HOUR, level, change, tuple(usual.tolist()))

    @classmethod
    def from_json(cls, row: dict[str, Any]) -> Self:
        """As ``Advice.summary`` gives it."""
        return cls(**row | {key: pd.Timestamp(row[key]) for key in ("start", "end")})

    @property
    def to_enter(self) -> Message:
        """Such as "on" or "18.5 °C"."""
        if self.level is None:
            change = None if self.change is None else Amount(self.change, unit(self.setting), is_change=True)
            return Message("advice.varying", change=change)
        return self._value(self.level)

    @property
    def was(self) -> Message:
        """Such as "18 to 21 °C", or "on 04:00 to 18:00"."""
        low, high = (self._amount(extreme(self.usual)) for extreme in (min, max))
        was_on = np.array(self.usual) > high.value / 2
        if self.setting in SWITCHED and is_on(np.array(high.value)) and not was_on.all():
            edges = [[self.start + hour * HOUR for hour in span] for span in spans_of(was_on)]
            spans = [Message("advice.period", start=start, end=end, names_day=False) for start, end in edges]
            return Message("advice.was_in_spans", state=self._value(high.value), spans=spans)
        if self.setting in SWITCHED or round(low.value, 1) == round(high.value, 1):
            return self._value(high.value)
        return Message(
            "advice.was_between", low=low, high=high, is_off=Reader.is_off(low.value, self.setting)
        )

    def _value(self, level: float) -> Message:
        if self.setting not in SWITCHED:
            return Message("advice.level", level=self._amount(level))
        code = "advice.lamps_state" if self.setting == "lamps" else "advice.screen_state"
        return Message(code, is_on=bool(is_on(np.array(level))), level=round(level))

    def _amount(self, value: float) -> Amount:
        return Amount(value, unit(self.setting), quantity=self.setting, figures=3)


def periods_table(steps: Iterable[Iterable[Period]], reader: Reader) -> pd.DataFrame:
    """A row for each step and period: what to ``enter`` and what it ``was`` in words, and then in figures."""
    rows = []
    for number, periods in enumerate(steps, 1):
        for period in periods:
            measure, level, change = unit(period.setting), period.level, period.change
            if level is not None and not reader.is_off(level, period.setting):
                level = reader.convert(level, measure)
            change = change and reader.convert(change, measure, is_change=True)
            words = reader.words(period.to_enter), reader.words(period.was)
            rows.append(
                (
                    number,
                    period.setting,
                    period.start,
                    period.end,
                    *words,
                    level,
                    change,
                    reader.unit(measure),
                )
            )
    return pd.DataFrame(rows, columns=_COLUMNS)
