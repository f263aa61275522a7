"""The units on offer for each quantity: every measure over every divisor, as far as the reader takes that."""

from functools import cache

from hortcast.glossary import QUANTITIES
from hortcast.ingest.text import units

# One spelling of each measure that the reader knows, the usual ones first.
MEASURES = (
    "°C", "°F", "K", "0.1 °C", "%", "fraction", "0.1 %", "ppm", "g/m³", "g/kg", "kPa", "hPa", "Pa", "inHg", "mmHg",
    "m/s", "km/h", "mph", "knots", "0.1 m/s", "kWh", "MJ", "GJ", "MWh", "Wh", "kJ", "J", "therms", "Dth", "MMBtu",
    "kBtu", "Btu", "Gcal", "kcal", "kW", "W", "MW", "L", "m³", "mL", "gal", "ft³", "CCF", "MCF", "kg", "g", "t", "lb",
    "oz", "mm", "cm", "inch", "°", "µmol/m²/s", "dS/m", "µS/cm", "pH",
)  # fmt: skip
_DIVIDED = ("energy", "power", "volume", "mass")
_DIVISORS = {
    "harvest": ("", "/m²", "/plant", "/plot", "/ft²", "/ha", "/acre"),
    "water": ("", "/m²", "/plant", "/ft²", "/ha"),
    "drain": ("", "/m²", "/plant", "/ft²", "/ha"),
    "heat": ("", "/m²", "/ft²"),
    "electricity": ("", "/m²", "/ft²"),
    "radiation": ("/m²", "/cm²", "/ft²"),
    "radiation_in": ("/m²", "/cm²", "/ft²"),
    "precipitation": ("", "/m²"),
}


@cache
def units_by_quantity() -> dict[str, list[str]]:
    """By what a column may be said to be. Its glossary unit comes first."""
    by_name = {name: _suited_to(name) for name in QUANTITIES}
    return by_name | {"rejects": by_name["harvest"]}


def _suited_to(quantity: str) -> list[str]:
    spelt = [
        measure + divisor
        for divisor in _DIVISORS.get(quantity, ("",))
        for measure in MEASURES
        if not divisor or ((unit := units.parse(measure)) and unit.dimension in _DIVIDED)
    ]
    own = [QUANTITIES[quantity].unit] if QUANTITIES[quantity].unit in spelt else []
    return [
        text
        for text in dict.fromkeys(own + spelt)
        if (unit := units.parse(text)) and units.suits(quantity, unit)
    ]
