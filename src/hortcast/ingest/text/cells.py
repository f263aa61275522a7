"""Cells as numbers, however the decimal mark, the thousands and a missing value are written."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hortcast.errors import InputError
from hortcast.ingest.text import units
from hortcast.ingest.text.words import fold, languages
from hortcast.messages import Message, Setting
from hortcast.quality.questions import Place, name_places
from hortcast.quality.screening import error_codes

MISSING = ("", "NaN", "NAN", "nan", "NA", "N/A", "n/a", "null", "NULL", "None", "-", "--", "---", "#N/A")
_MISSING_WORDS = re.compile(
    r"[-–—.?*/\s]*|#.*|n[./]?a\.?|n\.?v\.?t\.?|nan|null|none|[+-]?inf\w*|unavailable|unknown"
)
_NUMBER = re.compile(r"([+-]?(?:\d{1,3}(?:[ ']\d{3})+|\d|[.,]\d)[\d.,]*)(e[+-]?\d+)?\s*([^\d\s:/+-].{0,11})?")
_LEADING_CURRENCY = re.compile(r"^(-?)([€$£]) ?(-?)([\d.,]+)$")  # as a spreadsheet formats money
_GROUPED = {mark: re.compile(rf"[+-]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ".,"}


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column as floats.

    Attributes:
        unit: The unit that was typed beside the numbers.
        unreadable: How many cells held something else, and ``example`` one of them.
        unknown: Which cells say that there is a value but not what it is, as "n/a" does and a dash does not.
    """

    values: np.ndarray
    unit: str = ""
    unreadable: int = 0
    example: str = ""
    unknown: np.ndarray | None = None

    @property
    def are_text(self) -> bool:
        """Whether most of what the column holds is not numbers."""
        return self.unreadable > 0 and self.unreadable > int(np.count_nonzero(~np.isnan(self.values)))


def is_value(cell: str) -> bool:
    """Whether a cell holds a number."""
    return bool(cell) and _pieces(cell) is not None


def magnitude(cell: str) -> float | None:
    """The size of the number in a cell, taken alone; None if it holds none."""
    found = _pieces(cell)
    return abs(_value(found[0], found[1], ".")) if found else None


def is_yes(cell: str) -> bool | None:
    """Whether a cell says yes; None if it says neither yes nor no."""
    said = _switches().get(fold(cell), {"y": 1, "j": 1, "1": 1, "n": 0, "0": 0}.get(fold(cell)))
    return None if said is None else bool(said)


def decimal_mark(cells: list[str]) -> str | None:
    """The decimal mark that these cells show most; ``1,234`` shows neither."""
    shown = [_shown_mark(found[0]) for cell in cells if (found := _pieces(cell))]
    return max(".,", key=shown.count) if any(shown) else None


def open_mark(place: Place, cell: str) -> InputError:
    """The error for a number such as ``1,250`` in a table that shows no decimal mark."""
    comma = Setting(("decimal",), ",")
    return InputError(Message("files.open_decimal_mark", comma, place=name_places([place]), cell=cell))


def numbers(column: pa.Array, decimal: str | None, missing: Sequence[float], place: Place) -> Numbers:
    """Read a column. ``decimal`` is the table's mark, for cells that leave it open."""
    if not pa.types.is_string(column.type):
        found = Numbers(np.asarray(column.to_numpy(zero_copy_only=False), float))
    else:
        found = _plain(column, decimal) or _spelt_out(column, decimal, place)
        blank = pc.match_substring_regex(column, r"^[-–—\s]*$").fill_null(True).to_numpy(zero_copy_only=False)
        found = replace(found, unknown=np.isnan(found.values) & ~blank)
    if (coded := error_codes(found.values) | np.isin(found.values, missing)).any():
        unknown = coded if found.unknown is None else coded | found.unknown
        return replace(found, values=np.where(coded, np.nan, found.values), unknown=unknown)
    return found


def holds_nothing(values: np.ndarray) -> bool:
    """Whether all are NaN. The first value usually tells."""
    return not len(values) or (math.isnan(values[0]) and bool(np.isnan(values).all()))


def distinct(column: pa.Array) -> tuple[list[str], np.ndarray]:
    """The different texts of a column, stripped, and which of them each row has."""
    encoded = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy(zero_copy_only=False)


def parsed(column: pa.Array, parse: Callable[[str], Any], dtype: type = float) -> np.ndarray:
    """What ``parse`` makes of each row's text. It is called once for each that differs; None becomes NaN."""
    texts, rows = distinct(column)
    return np.array([parse(text) for text in texts], dtype)[rows]


def blank(column: pa.Array) -> np.ndarray:
    """Which cells are empty."""
    return parsed(column, lambda text: not text, bool)


def carried_down(values: np.ndarray, empty: np.ndarray) -> np.ndarray:
    """The values, each repeated into the empty cells below it."""
    return values[np.maximum.accumulate(np.where(empty, 0, np.arange(len(values))))]


def _plain(column: pa.Array, decimal: str | None) -> Numbers | None:
    """The quick way, for text that is nothing but numbers with a decimal point."""
    if decimal == ",":
        return None
    text = pc.utf8_trim_whitespace(column)
    try:
        values = pc.if_else(pc.is_in(text, pa.array(MISSING)), None, text).cast(pa.float64())
    except pa.ArrowInvalid:
        return None
    return Numbers(values.to_numpy(zero_copy_only=False))


def _spelt_out(column: pa.Array, decimal: str | None, place: Place) -> Numbers:
    texts, rows = distinct(column)
    pieces = [_pieces(text) for text in texts]
    shown = {_shown_mark(found[0]) for found in pieces if found} - {None}
    mark = shown.pop() if len(shown) == 1 else decimal
    values, unreadable = np.full(len(texts), np.nan), np.zeros(len(texts), bool)
    for position, (text, found) in enumerate(zip(texts, pieces, strict=True)):
        if found:
            if mark is None and "," in found[0] and not _shown_mark(found[0]):
                raise open_mark(place, text)
            values[position] = _value(found[0], found[1], mark or ".")
        else:
            values[position] = _switches().get(fold(text), np.nan)
        unreadable[position] = np.isnan(values[position]) and not _MISSING_WORDS.fullmatch(fold(text))
    example = texts[int(unreadable.argmax())] if unreadable.any() else ""
    typed = sorted({found[2] for found in pieces if found and found[2]})
    result = Numbers(values[rows], typed[0] if typed else "", int(unreadable[rows].sum()), example)
    sizes = {(unit.dimension, unit.size, unit.per) for text in typed if (unit := units.parse(text))}
    if len(sizes) > 1 and not result.are_text:
        raise InputError(Message("files.mixed_units", place=name_places([place]), units=typed))
    return result


@lru_cache(maxsize=16384)
def _pieces(cell: str) -> tuple[str, str, str] | None:
    """The digits, exponent and unit of a number."""
    text = fold(cell).replace("−", "-").replace("’", "'").strip(" \t\"'")
    match = _NUMBER.fullmatch(text := _LEADING_CURRENCY.sub(r"\1\3\4 \2", text))
    if not match or (match[3] and not units.parse(match[3])):
        return None
    digits, unit = match[1].replace(" ", "").replace("'", ""), text[match.start(3) :] if match[3] else ""
    return digits, match[2] or "", unit


def _shown_mark(digits: str) -> str | None:
    last = max(digits.rfind("."), digits.rfind(","))
    if last < 0:
        return None
    mark = digits[last]
    if _GROUPED[mark].fullmatch(digits):
        return None if digits.count(mark) == 1 else ".,".replace(mark, "")
    return mark if digits.count(mark) == 1 else None


def _value(digits: str, exponent: str, mark: str) -> float:
    mark = _shown_mark(digits) or mark
    whole, _, fraction = digits.partition(mark)
    thousands = ".,".replace(mark, "")
    if not (fraction or "0").isdigit() or (thousands in whole and not _GROUPED[thousands].fullmatch(whole)):
        return np.nan
    return float(f"{whole.replace(thousands, '')}.{fraction}0{exponent}")


@cache
def _switches() -> dict[str, float]:
    states = (("on", 1.0), ("off", 0.0))
    return {
        fold(word.strip()): value
        for language in languages()
        for state, value in states
        for word in language[state].split(",")
    }
