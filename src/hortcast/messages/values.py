"""The values of a message that depend on who reads it, and numbers as people write them."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

_MOST_DECIMALS = 6  # beyond which nothing in a greenhouse differs from zero


@dataclass(frozen=True)
class Amount:
    """A value in a glossary unit, which is shown in the reader's own.

    Attributes:
        is_change: Whether it is a difference, so that 1 °C is 1.8 °F.
        decimals: By default, as many as its ``figures`` take.
        quantity: Its glossary name, where that matters: a pipe at 0 °C is off.
        precision: In place of ``decimals``: those that give this many figures to this value, once both are converted.
    """

    value: float
    unit: str
    is_change: bool = False
    decimals: int | None = None
    quantity: str = ""
    precision: tuple[int, float] | None = None
    figures: int = 4

    @classmethod
    def alike(
        cls, values: Iterable[float], unit: str, figures: int = 3, is_change: bool = False
    ) -> list[Self]:
        """Amounts to one precision, as for a range: that many figures of the largest."""
        values = list(map(float, values))
        return [cls(value, unit, is_change, precision=(figures, max(values, key=abs))) for value in values]


@dataclass(frozen=True)
class File:
    """A path, or a path and a sheet. Only a terminal shows its folders, since a page may be passed on."""

    path: str

    @property
    def name(self) -> str:
        """Without the folders."""
        return re.split(r"[/\\]", self.path.rstrip("/\\"))[-1]


def decimals_for(largest: float, figures: int) -> int:
    """How many decimals give a number that many figures. Negative for whole tens."""
    if not largest or not math.isfinite(largest):
        return 0
    return min(figures - 1 - math.floor(math.log10(abs(largest))), _MOST_DECIMALS)


def fixed(value: float, decimals: int) -> str:
    """With that many decimals, marks between thousands, and never as minus zero."""
    return f"{round(float(value), decimals):z,.{max(decimals, 0)}f}"


def plain(value: float, figures: int = 6) -> str:
    """To that many figures at most, with no exponent and no trailing zeros. Whole numbers keep every digit."""
    text = f"{float(value):z.{max(decimals_for(value, figures), 0)}f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def rounded(values: Iterable[float], figures: int = 3) -> list[str]:
    """Numbers to one precision: that many figures of the largest."""
    values = list(values)
    decimals = decimals_for(max(map(abs, values)), figures)
    return [fixed(value, decimals) for value in values]
