"""Units: finding one in a header, and the factor that takes it to the glossary's."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from hortcast.glossary import OFF_AT_ZERO, QUANTITIES
from hortcast.ingest.text.words import data_file, fold

UNITS = data_file("units")
_AREAS: dict[str, float] = UNITS["areas"]
_BASES = [
    (spellings.replace("<degree>", UNITS["degree"]), dimension, size)
    for dimension, sizes in UNITS["sizes"].items()
    for spellings, size in sizes.items()
]
_PLANT, _PLOT = re.compile(UNITS["plant"]), re.compile(UNITS["plot"])
_COUNTED = re.compile(r"([1-9]\d*(?:[.,]\d+)?)(\D.*)")  # as in "g/10 plants"
_HOURS: dict[str, float] = UNITS["periods"]
_TENTHS = re.compile(r"(?:in)?(?:x?0[.,](0?)1x?|1/10(0?)|tenths?(?:of)?(?:an?)?)(?=\D)|(?<=\D)[x*/]10(0?)$")
_BRACKETS = re.compile(r"[(\[{]([^()\[\]{}]*)[)\]}]")
_NARROW = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # full-width forms, as typed in East Asia
_SYMBOLS = re.compile(r"[°º˚]\s?[CFcf]\b|[℃℉]|(?<=\S\s)%|(?<=\w)%|(?:mph|kmh|kph)$")
_LONGEST_UNIT = 5  # words
_ORDINARY_WORD = re.compile(r"[a-z]|in|min|ph|hrs?|hours|ha|sec|ma|pa|mb|cm|minutes|kw|°|of|oc|ok|cc|gh-\d")


@dataclass(frozen=True)
class Unit:
    """``size`` and ``zero`` lead to the dimension's unit: base = size × value + zero.

    Attributes:
        per: ``area`` (already per m² in ``size``), ``plant``, ``plot``, or empty for the whole house.
        hours: The period of a rate, as 24 for "per day".
    """

    text: str
    dimension: str
    size: float
    zero: float = 0.0
    per: str = ""
    hours: float | None = None

    @property
    def is_therms(self) -> bool:
        """Whether it is a unit in which only gas is sold."""
        return self.dimension == "energy" and bool(re.search("therm|thm|dth", fold(self.text)))


@lru_cache(maxsize=8192)
def parse(text: str) -> Unit | None:
    """The unit that the whole of ``text`` spells, if any."""
    plain = _plain(re.sub(r"^Mg(?=[\s/·])", "t", text.strip()))  # agronomy's name for the tonne
    tenths = _TENTHS.search(plain)
    if tenths and (tenths.start() == 0 or tenths.end() == len(plain)):
        unit = _parse(_TENTHS.sub("", plain, count=1), text.strip())
        return unit and replace(unit, size=unit.size / (100 if any(tenths.groups()) else 10))
    return _parse(plain, text.strip()) or _parse(_plain(re.sub(r"^in ", "", text)), text.strip())


@lru_cache(maxsize=8192)
def split(name: str) -> tuple[str, Unit | None]:
    """A column name without its unit, and that unit: from brackets, the name's end, or a symbol in it."""
    name = name.translate(_NARROW)
    bracketed = [(match, unit) for match in _BRACKETS.finditer(name) if (unit := parse(match[1]))]
    if bracketed:
        match, unit = next((found for found in bracketed if found[1].dimension != "other"), bracketed[0])
        return _SYMBOLS.sub(" ", f"{name[: match.start()]} {name[match.end() :]}"), unit
    tokens = list(re.finditer(r"[^\s_,:()\[\]]+", name))[:30]
    for first in range(len(tokens)):
        for last in reversed(tokens[first : first + _LONGEST_UNIT]):
            text = name[tokens[first].start() : last.end()]
            if unit := _in_name(text, ends_name=last is tokens[-1]):
                return f"{name[: tokens[first].start()]} {name[last.end() :]}", unit
    start, slash, ending = name.partition("/")
    if slash and (unit := _in_name(ending, ends_name=True)):
        return start, unit
    symbol = _SYMBOLS.search(name)
    return (_SYMBOLS.sub(" ", name), parse(symbol[0])) if symbol else (name, None)


def of(quantity: str) -> Unit:
    """The glossary's unit of a quantity."""
    unit = parse(QUANTITIES[quantity].unit)
    assert unit is not None
    return unit


def converted(values: np.ndarray, unit: Unit, quantity: str) -> np.ndarray:
    """Levels of a quantity in the glossary's unit. A pipe at zero is off, on any scale."""
    result = (values * unit.size + unit.zero) / of(quantity).size
    return np.where(values == 0, 0.0, result) if quantity in OFF_AT_ZERO else result


def suits(quantity: str, unit: Unit) -> bool:
    """Whether a quantity can be given in a unit."""
    if quantity in ("radiation", "radiation_in"):
        return unit.dimension in ("power", "energy") and unit.per == "area"
    if quantity == "precipitation" and (unit.dimension, unit.per) == ("volume", "area"):
        return True
    divisible = QUANTITIES[quantity].aggregate == "sum" or not (unit.per or unit.hours)
    return divisible and unit.dimension in (of(quantity).dimension, *UNITS["also_in"].get(quantity, ()))


def _in_name(text: str, ends_name: bool) -> Unit | None:
    """The unit in some words of a name. "T in" is no temperature in inches, nor "Class C" a class in degrees."""
    if _ORDINARY_WORD.fullmatch(fold(text.strip())) or re.search(r"[,:(\[]|^in ", text):
        return None
    several = re.search(r"[_\s]", text.strip())
    unit = parse(text) or (parse(re.sub(r"[_\s]+", "/", text.strip())) if several else None)
    doubtful = unit is not None and unit.dimension == "other" and (several or not ends_name)
    return None if unit is None or doubtful else replace(unit, text=text.strip())


def _plain(text: str) -> str:
    """One spelling for the many ways to write a quotient: ``W m-2``, ``W/m^2`` and ``W per m²``."""
    plain = fold(text.replace("º", "°").replace("˚", "°")).strip().strip("()[]").replace("−", "-")
    plain = plain.replace("^", "").replace("**", "")
    plain = re.sub(r"[\s_/]+(?:per|pro|por|par|pr\.?)[\s_/]+|[\u2044\u2215]", "/", plain)
    plain = re.sub(r"[\s.·*_]*(cm|m|s|h|d|day|kg|mol|ha|plant)-(?:1|([23]))", r"/\1\2", plain)
    plain = re.sub(r"(?<=m2)[\s.·*]+(?=[a-z])", "/", plain)
    plain = re.sub(r"[\s_()]+", "", plain).rstrip(".")
    return re.sub(r"(?<=[wjghl])(c?m2)$", r"/\1", plain) if "/" not in plain else plain


def _parse(plain: str, text: str) -> Unit | None:
    if unit := _base(plain, text):
        return unit
    top, *divisors = plain.split("/")
    unit = _base(top, text) if divisors else None
    for divisor in divisors:
        if unit is None:
            break
        counted = _COUNTED.fullmatch(divisor)
        if counted and divisor not in _AREAS and (counted[2] in _AREAS or _PLANT.fullmatch(counted[2])):
            unit, divisor = replace(unit, size=unit.size / float(counted[1].replace(",", "."))), counted[2]
        if divisor in _AREAS:
            unit = replace(unit, size=unit.size / _AREAS[divisor], per="area")
        elif _PLANT.fullmatch(divisor):
            unit = replace(unit, per="plant")
        elif _PLOT.fullmatch(divisor):
            unit = replace(unit, per="plot")
        elif divisor in _HOURS:
            unit = replace(unit, hours=_HOURS[divisor])
        else:
            unit = replace(unit, dimension="other") if len(top) > 1 or unit.dimension == "mass" else None
    return unit


def _base(plain: str, text: str) -> Unit | None:
    for spellings, dimension, size in _BASES:
        if re.fullmatch(spellings, plain):
            kelvin = dimension == "temperature" and plain.endswith(("k", "kelvin"))
            zero = -273.15 if kelvin else -32 * size if dimension == "temperature" and size != 1 else 0.0
            return Unit(text, dimension, size, zero)
    return None
