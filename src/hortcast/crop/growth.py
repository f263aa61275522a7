"""How crops answer light, CO₂ and temperature, by published rules. A house's records can hardly test them."""

from dataclasses import dataclass

import numpy as np

from hortcast.crop.limits import preset_of

# Photons in µmol for each joule. Sunlight holds about 2.1 of PAR, of which a roof passes some 70 %. Double-ended
# sodium lamps give 1.7 (Nelson and Bugbee, 2014) or a little more; the figure for LEDs is a round one.
SUN_AT_CROP = 2.1 * 0.7
LAMPS = {"sodium": 1.8, "led": 2.8}
TYPICAL_LAMPS = 80.0  # W/m², between the 50 and the 130 that lit houses mostly have
SCREEN_SHADE = {"screen_energy": 0.25, "screen_blackout": 0.98}  # shares of sunlight that a shut screen stops
# Nederhoff (1994): 100 ppm more at C ppm gives 1.5 · (1000 / C)² % more growth, so growth goes as exp(−150 / C).
_CO2_SCALE = 150.0
_HALF_SATURATED = 2000.0  # µmol/m²/s, a round figure for a closed canopy
_EDGES = (1.1587, 1.3904)  # per K: how steeply growth falls at cold and warm daily means (Vanthoor, 2011)


@dataclass(frozen=True)
class Traits:
    """What differs between crops.

    Attributes:
        light: The least and the most % of yield for 1 % of light (Marcelis et al., 2006).
        fruit_days: From flower, or planting, to pick.
        base_temperature: The °C at which development stops.
        thrives: The daily mean temperatures in °C at which growth is halved.
        setpoints: The lowest heating setpoint and the highest ventilation setpoint that advice sets, in °C.
        dark_hours: The hours in a row that it must have dark; None if it must have as many as usual.
    """

    light: tuple[float, float]
    fruit_days: int
    base_temperature: float
    thrives: tuple[float, float]
    setpoints: tuple[float, float]
    dark_hours: int | None


# Tomato's range is Vanthoor's (2011), and its days are near those of Adams et al. (2001) at 18 °C. The other
# days, temperatures and dark hours, and strawberry's light, are round figures from growing practice.
_TRAITS = {
    "tomato": Traits((0.7, 1.0), 63, 4, (15, 24.5), (16, 27), 6),
    "cucumber": Traits((0.7, 1.0), 14, 10, (16, 27), (17, 29), 6),
    "pepper": Traits((0.7, 1.0), 63, 10, (16, 26.5), (17, 28), 8),
    "strawberry": Traits((0.5, 1.0), 30, 3, (8, 24), (8, 24), None),
    "lettuce": Traits((0.8, 1.0), 35, 4, (6, 25), (7, 24), 6),
}
_ANY_CROP = Traits((0.5, 1.0), 63, 4, (10, 28), (15, 26), None)


def traits_of(crop: str | None) -> Traits:
    """A crop's traits, or wide ones if its name is not known."""
    return _TRAITS.get(preset_of(crop) or "", _ANY_CROP)


def by_co2(co2: np.ndarray | float) -> np.ndarray:
    """Relative growth at a concentration in ppm."""
    return np.exp(-_CO2_SCALE / np.maximum(co2, _CO2_SCALE))


def by_hourly_light(photons: np.ndarray) -> np.ndarray:
    """A canopy's relative photosynthesis at some µmol/m²/s, as a rectangular hyperbola: bright hours gain less."""
    return photons / (photons + _HALF_SATURATED)


def by_temperature(traits: Traits, daily_mean: np.ndarray) -> np.ndarray:
    """Relative growth at a daily mean in °C: near 1 where the crop thrives."""
    cold, warm = _EDGES[0] * (traits.thrives[0] - daily_mean), _EDGES[1] * (daily_mean - traits.thrives[1])
    return 1 / ((1 + np.exp(cold)) * (1 + np.exp(warm)))


def uptake_by_age(fruit_days: int) -> np.ndarray:
    """The share of a fruit's weight that it gains on each day before its pick: most in mid-life."""
    gain = np.sqrt(np.sin(np.pi * (np.arange(fruit_days + 1) + 0.5) / (fruit_days + 1)))
    return gain / gain.sum()
