"""Numbers of the site file as people type them, and which of them are likely.

A table's cells show their decimal mark to one another. A typed number stands alone, so ``10.000`` is settled by what
it is a number of.
"""

import re

from hortcast.errors import InputError
from hortcast.glossary import SQUARE_FOOT
from hortcast.messages import Message

Range = tuple[float, float]
# Wide enough for a trial's compartment and the largest nursery, and too narrow for a slip of a thousand.
_LIKELY: dict[str, Range] = {
    "area_m2": (20, 1e6),
    "area_ft2": (20 / SQUARE_FOOT, 1e6 / SQUARE_FOOT),
    "plot_m2": (0.1, 200),
    "plants_per_m2": (0.3, 300),
    "latitude": (-90, 90),
    "longitude": (-180, 180),
    "kwh_per_m3": (1, 40),
    "boiler_efficiency": (0.3, 1.11),
    "lamp_w_per_m2": (5, 600),
    "lamp_umol_per_joule": (0.5, 5),
    "rail_pipe_w_per_k": (0.1, 30),
    "grow_pipe_w_per_k": (0.1, 30),
    "temperature_swing": (0, 3),
    "hours": (0, 168),
}
# In euros. They allow for the prices of 2022, and not for cents or a MWh in place of euros and a kWh.
_LIKELY_PRICES: dict[str, Range] = {
    "gas_per_m3": (0.03, 5),
    "heat_per_kwh": (0.003, 0.8),
    "electricity_per_kwh": (0.01, 1.5),
    "per_kwh": (0.01, 2),
    "surcharge_per_kwh": (0.001, 0.8),
    "co2_per_kg": (0.005, 3),
    "crop_per_kg": (0.1, 60),
}
# Roughly what a euro buys. Only the order of size counts, and prices in other money are never doubted.
_TO_A_EURO = {
    1: "EUR € USD $ GBP £ CHF CAD AUD NZD",
    5: "PLN RON ILS BRL",
    10: "DKK NOK SEK CNY MAD",
    20: "CZK MXN ZAR",
    150: "JPY ISK KES",
    400: "HUF",
    1500: "KRW ₩",
}
_DIGITS = {
    decimal: re.compile(
        rf"[+-]?(?:[1-9]\d{{0,2}}(?P<apart>[{apart} '])\d{{3}}(?:(?P=apart)\d{{3}})*|\d*)(?:\{decimal}\d*)?"
    )
    for decimal, apart in (".,", ",.")
}
_WITH_EXPONENT = re.compile(r"[+-]?\d+(?:\.\d+)?[eE][+-]?\d+")


def likely_range(key: str, currency: str = "") -> Range | None:
    """That of a key of the site file, by its last part; None if nothing is known of it."""
    if key not in _LIKELY_PRICES:
        return _LIKELY.get(key)
    low, high = _LIKELY_PRICES[key]
    rates = (rate for rate, names in _TO_A_EURO.items() if currency.strip().upper() in names.split())
    return next(((low * rate, high * rate) for rate in rates), None)


def typed_number(text: str, likely: Range | None = None) -> float:
    """The number that was meant, with either decimal mark and any mark between thousands.

    Raises:
        InputError: If it is no number, or may be either of two.
    """
    readings = _readings(text)
    if not readings:
        raise InputError(Message("config.no_number", text=text))
    fitting = [each for each in readings if likely and likely[0] <= each <= likely[1]]
    # Nobody pads twenty-five and a half to 25.500.
    if len(fitting) == 1 or (fitting and text.strip().endswith("00")):
        return fitting[-1]
    if len(readings) > 1:
        small, large = readings
        raise InputError(
            Message("config.open_number", text=text, small=small, padded=f"{small:.4f}", large=large)
        )
    return readings[0]


def _readings(text: str) -> list[float]:
    """The smaller first."""
    plain = " ".join(text.replace("−", "-").replace("’", "'").strip().strip("€$£").split())
    if _WITH_EXPONENT.fullmatch(plain):
        return [float(plain)]
    return sorted(
        {
            float(re.sub(rf"[^\d+\-{decimal}]", "", plain).replace(decimal, "."))
            for decimal, digits in _DIGITS.items()
            if digits.fullmatch(plain) and re.search(r"\d", plain)
        }
    )
