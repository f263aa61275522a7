"""The unit to offer in a question: one of the right dimension, in which the values would be believable."""

import numpy as np

from hortcast.config import SiteConfig
from hortcast.glossary import QUANTITIES
from hortcast.ingest.quantities import meters
from hortcast.ingest.series.joining import Channel
from hortcast.ingest.text import units
from hortcast.periods import DAY_HOURS
from hortcast.quality.grids import DAY_S

_ENERGY = ("kWh", "kWh/m²", "MJ/m²", "MJ", "GJ", "MWh", "Wh", "kJ/m²", "Wh/m²", "kJ", "J/m²", "J")
_POWER = ("kW", "W/m²", "W", "MW", "kW/m²")
_WATER = ("L", "L/m²", "m³", "mL", "mL/m²")
_TOTALS = {
    "heat": (*_ENERGY, *_POWER, "m³", "m³/m²", "L", "ft³"),
    "electricity": (*_ENERGY, *_POWER),
    "water": _WATER,
    "drain": _WATER,
    "harvest": ("kg", "kg/m²", "g/m²", "g", "t", "kg/ha"),
}
_OTHERS = {
    "°C": ("°C", "°F", "0.1 °C", "K", "0.01 °C"),
    "%": ("%", "fraction", "0.1 %", "0.01 %"),
    "W/m²": ("W/m²", "0.1 W/m²"),
    "hPa": ("hPa", "kPa", "Pa", "inHg", "mmHg", "0.1 hPa"),
    "kPa": ("kPa", "hPa", "Pa"),
    "m/s": ("m/s", "km/h", "0.1 m/s"),
    "dS/m": ("dS/m", "µS/cm"),
}
# What a greenhouse usually takes or gives in a day, per m².
_USUAL_A_DAY = {
    "heat": (0.1, 6),
    "electricity": (0.01, 4),
    "water": (0.2, 15),
    "drain": (0.05, 10),
    "harvest": (0.01, 1),
}
_USUAL_AREA = 5000  # m², where the site file gives none


def unit_that_fits(channel: Channel, quantity: str, values: np.ndarray, config: SiteConfig) -> str | None:
    """A unit other than the heading's, and of its dimension if it has one; None if none fits."""
    known, written = values[~np.isnan(values)], channel.meaning.unit
    limits = QUANTITIES[quantity]
    candidates = [
        unit for text in _TOTALS.get(quantity) or _OTHERS.get(limits.unit, ()) if (unit := units.parse(text))
    ]
    if quantity not in _TOTALS:
        typical = np.median(known)
        fitting = (
            unit for unit in candidates if limits.low < units.converted(typical, unit, quantity) < limits.high
        )
        return next((unit.text for unit in fitting if not written or unit.size != written.size), None)
    dimension = written.dimension if written else "volume" if "gas" in channel.meaning.concepts else None
    candidates = [unit for unit in candidates if unit.dimension == (dimension or candidates[0].dimension)]
    # The likeliest slip is the area, and not the unit itself.
    same_size = written and units.parse(
        written.text.partition("/")[0] if written.per else f"{written.text}/m²"
    )
    candidates = [same_size, *candidates] if same_size else candidates
    days = max(
        (channel.parts[-1].seconds[-1] - channel.parts[0].seconds[0] + (channel.parts[0].step or DAY_S))
        / DAY_S,
        1e-3,
    )
    share, changes = meters.rising_share(known)
    is_running = channel.meaning.cumulative or (share >= 0.9 and changes >= 5)
    a_day = (np.diff(known).clip(0) if is_running else known).sum() / days
    low, high = _USUAL_A_DAY[quantity]
    for unit in candidates:
        size = unit.size * (
            config.gas.kwh_per_m3 / 1000 if (quantity, unit.dimension) == ("heat", "volume") else 1
        )
        amount = (DAY_HOURS * known.mean() if unit.dimension == "power" else a_day) * size
        if low <= amount / (1 if unit.per else config.floor_m2 or _USUAL_AREA) <= high and (
            not written or (unit.size, unit.per) != (written.size, written.per)
        ):
            return unit.text
    return None if written else candidates[0].text
