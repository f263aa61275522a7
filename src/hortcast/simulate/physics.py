"""The balances of heat, vapour and CO₂, per m² of floor.

Each is stepped by implicit Euler, which is stable at any step and conserves what it balances.
Conductances are in W/K for heat, and in m³/s for vapour and CO₂.
"""

import numpy as np

from hortcast.crop.air import saturation_density

AIR_HEAT = 1200.0  # J/(m³ K)
LATENT_HEAT = 2450.0  # J/g
OUTSIDE_CO2 = 415.0  # ppm
_BOUNDARY_RESISTANCE = 150.0  # s/m

Exchange = tuple[np.ndarray, np.ndarray | float]


def balance(
    state: np.ndarray, inertia: np.ndarray, source: np.ndarray | float, *exchanges: Exchange
) -> np.ndarray:
    """Solve ``inertia · (next − state) = source + Σ conductance · (level − next)`` for ``next``.

    ``inertia`` is the capacity divided by the step in seconds; each exchange is (conductance, level).
    """
    inflow, outflow = inertia * state + source, inertia
    for conductance, level in exchanges:
        inflow, outflow = inflow + conductance * level, outflow + conductance
    return inflow / outflow


def transpiration(
    temperature: np.ndarray, light: np.ndarray, leaf_area: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The crop's conductance and its vapour concentration in g/m³, from °C and W/m².

    Stanghellini and de Jong (1995), in the form of van Beveren et al. (2015).
    """
    absorbed = 0.86 * (1 - np.exp(-0.7 * leaf_area)) * light
    latent_ratio = 0.7584 * np.exp(0.0518 * temperature)
    stomata = (82 + 570 * np.exp(-0.4 * absorbed / leaf_area)) * (1 + 0.004 * (temperature - 24) ** 2)
    conductance = 2 * leaf_area / ((1 + latent_ratio) * _BOUNDARY_RESISTANCE + stomata)
    excess = latent_ratio * _BOUNDARY_RESISTANCE * absorbed / (2 * leaf_area * LATENT_HEAT)
    return conductance, saturation_density(temperature) + excess


def condensation(
    temperature: np.ndarray, cover: np.ndarray, vapour: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Conductance to 1 m² of cover, zero while it is dry, and the concentration there in g/m³.

    Free convection under a cool roof: 1.8·10⁻³ ΔT^⅓ (Stanghellini and de Jong, 1995).
    """
    at_cover = saturation_density(cover)
    return 1.8e-3 * np.cbrt(np.maximum(temperature - cover, 0)) * (vapour > at_cover), at_cover


def photosynthesis(light: np.ndarray, leaf_area: np.ndarray, co2: np.ndarray) -> np.ndarray:
    """CO₂ uptake over concentration, in m³/s: rectangular hyperbolas in W/m² and ppm (Acock et al., 1971).

    A full canopy takes up at most about 10 g/m² an hour; 1 ppm·m³ weighs 1.8 mg.
    """
    return 1.6 * (1 - np.exp(-0.7 * leaf_area)) * light / (light + 250) / (co2 + 300)


def natural_draught(wind: np.ndarray, warmer_by: np.ndarray) -> np.ndarray:
    """Flow through open vents, relative to that at 3 m/s and 5 K.

    Wind and buoyancy add in quadrature (Boulard and Baille, 1995).
    """
    return np.sqrt(0.05 + 0.07 * wind**2 + 0.064 * np.abs(warmer_by))


def pad_cooling(temperature: np.ndarray, vapour: np.ndarray) -> np.ndarray:
    """The wet-bulb depression in K, from a psychrometric balance linearised about the air's temperature."""
    saturated = saturation_density(temperature)
    return (saturated - vapour) / (AIR_HEAT / LATENT_HEAT + 0.048 * saturated)
