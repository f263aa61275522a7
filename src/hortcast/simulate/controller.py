"""Climate computers of different makes, and their loops.

Each loop is solved together with its balance, so that long steps do not ring.
"""

from dataclasses import dataclass

import numpy as np

from hortcast.simulate.chance import Chance


@dataclass(frozen=True)
class Computers:
    """How each house's computer follows its settings. With every field zero, it follows them to the letter."""

    heating_band: np.ndarray  # K below the setpoint at which a proportional boiler gives all that it has
    ramp: np.ndarray  # s in which the setpoints in force follow those that are set
    sun_on_heating: np.ndarray  # K that bright sun adds to the setpoint, and that the log leaves out
    sun_on_venting: np.ndarray  # the same
    by_deficit: np.ndarray  # whether the humidity limit is set in g/m³ short of saturation
    dries_by_heat: np.ndarray  # W/m² for each share of saturation above the limit
    dries_by_gap: np.ndarray  # share by which the screens open, likewise
    gaps_for_vents: np.ndarray  # the same, for each share that the vents are open
    fogs_by_limit: np.ndarray  # whether fog holds the humidity just under the limit, not over its own floor
    fog_margin: np.ndarray  # share of saturation by which it stays under
    co2_excess: np.ndarray  # ppm that dosing in bursts adds to the setpoint
    co2_thrift: np.ndarray  # share by which dosing is cut for each share that the vents are open


def draw_computers(chance: Chance) -> Computers:
    """Makes and manners, mixed freely."""
    has, uniform = chance.has, chance.uniform
    hides_influences = has(0.3)
    return Computers(
        heating_band=has(0.35) * chance.scale(0.3, 3),
        ramp=has(0.4) * chance.scale(600, 5000),
        sun_on_heating=hides_influences * has(0.5) * uniform(0, 3),
        sun_on_venting=hides_influences * uniform(-1, 4),
        by_deficit=has(0.55),
        dries_by_heat=has(0.25) * chance.scale(50, 500),
        dries_by_gap=has(0.55) * chance.scale(0.5, 4),
        gaps_for_vents=has(0.3) * uniform(0.5, 3),
        fogs_by_limit=has(0.65),
        fog_margin=uniform(0, 0.12),
        co2_excess=has(0.5) * uniform(-25, 70),
        co2_thrift=has(0.35) * chance.scale(0.7, 6),
    )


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
