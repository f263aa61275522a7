"""Figures in the units that a reader thinks in."""

import re
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from hortcast.glossary import SQUARE_FOOT

_Amount = TypeVar("_Amount", float, np.ndarray)
_NUMBER = r"-?\d+(?:\.\d+)?"
_DEGREES = re.compile(
    rf"((?:{_NUMBER} (?:to|against) )?{_NUMBER})\s°C( (?:higher|lower|cooler|warmer|of the dew))?"
)


@dataclass(frozen=True)
class Units:
    """°C or °F, and m² or ft²."""

    fahrenheit: bool = False
    feet: bool = False

    def name(self, unit: str) -> str:
        """What a glossary unit becomes."""
        return (
            "°F" if self.fahrenheit and unit == "°C" else unit.replace("/m²", "/ft²") if self.feet else unit
        )

    def of(self, amount: _Amount, unit: str, is_change: bool = False) -> _Amount:
        """An amount of ``unit``, in what that becomes."""
        if self.fahrenheit and unit == "°C":
            return amount * 1.8 + 32 * (not is_change)
        return amount * SQUARE_FOOT if self.feet and "/m²" in unit else amount

    def text(self, sentence: str) -> str:
        """One of our own sentences, with its temperatures converted."""

        def converted(match: re.Match[str]) -> str:
            degrees = re.sub(
                _NUMBER,
                lambda number: f"{round(self.of(float(number[0]), '°C', bool(match[2])), 1):g}",
                match[1],
            )
            return f"{degrees} °F{match[2] or ''}"

        return _DEGREES.sub(converted, sentence) if self.fahrenheit else sentence


METRIC = Units()
