"""A climate computer's loops. Each is solved together with its balance, so that long steps do not ring."""

import numpy as np


def vent_opening(
    shut: np.ndarray, setpoint: np.ndarray, intake: np.ndarray, band: np.ndarray, authority: np.ndarray
) -> np.ndarray:
    """The proportional opening ``(T − setpoint) / band`` at the temperature T that it brings about.

    With ``shut`` the temperature (°C) reached with vents shut, ``intake`` that of the incoming air, and
    ``authority`` the open vents' conductance over all others, T − intake = (shut − intake) / (1 + authority · opening).
    """
    linear = band + authority * (setpoint - intake)
    excess = np.maximum(shut - setpoint, 0)
    root = np.sqrt(linear**2 + 4 * authority * band * excess)
    return np.where(excess > 0, (root - linear) / (2 * authority * band), 0)


def supply(shortfall: np.ndarray, conductance: np.ndarray, capacity: np.ndarray) -> np.ndarray:
    """The heat, fog or CO₂ that makes up a shortfall within one step, as far as the capacity goes."""
    return np.minimum(np.maximum(shortfall * conductance, 0), capacity)
