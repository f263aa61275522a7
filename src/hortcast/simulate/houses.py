"""What simulated greenhouses are built of. Every quantity is per m² of floor, with one value a house."""

from dataclasses import dataclass

import numpy as np

from hortcast.simulate.chance import Chance
from hortcast.simulate.weather import Place

_SHARES = {"lit glass": 0.42, "unlit glass": 0.14, "nursery": 0.12, "tunnel": 0.19, "pad and fan": 0.13}
KINDS = tuple(_SHARES)


@dataclass(frozen=True)
class Houses:
    """Structure, equipment and crop. Equipment that a house lacks has a capacity of zero."""

    kind: np.ndarray  # index into KINDS
    height: np.ndarray  # m
    air_capacity: np.ndarray  # J/K, of the air, crop and light structure
    mass_capacity: np.ndarray  # J/K, of the floor and soil
    mass_coupling: np.ndarray  # W/K
    cover_loss: np.ndarray  # W/K in still air
    sky_loss: np.ndarray  # W under a clear sky
    transmission: np.ndarray  # share of sunlight
    sun_to_mass: np.ndarray  # share of the transmitted sunlight
    leakage: np.ndarray  # m³/s in still air
    vent_flow: np.ndarray  # m³/s with vents fully open, in a light wind
    wind_driven: np.ndarray  # share of that flow which wind and buoyancy drive, not fans
    pad_efficiency: np.ndarray  # share of the wet-bulb depression
    boiler: np.ndarray  # W
    pipe_lag: np.ndarray  # s
    lamp_power: np.ndarray  # W
    screen_saving: np.ndarray  # share of the cover's heat loss
    shade: np.ndarray  # share of sunlight that the shade screen stops
    fog: np.ndarray  # g/s
    dosing: np.ndarray  # ppm·m³/s
    dosing_lag: np.ndarray  # s that dosing takes to wind down
    leaf_area: np.ndarray  # m² of leaf
    leaf_growth: np.ndarray  # relative, a day
    soil_evaporation: np.ndarray  # m³/s
    moisture_buffer: np.ndarray  # m³/s, exchange with wet and porous surfaces
    condensing_area: np.ndarray  # m² of cover that dries the air
    respiration: np.ndarray  # ppm·m³/s at 20 °C
    rail_pipe: np.ndarray  # W/K above the air
    grow_pipe: np.ndarray  # W/K above the air
    blackout_saving: np.ndarray  # share of the cover's heat loss
    screen_shade: np.ndarray  # share of sunlight that the energy screen stops
    screen_tightness: np.ndarray  # share of the air flow through the vents that shut screens stop
    lamp_heat: np.ndarray  # share of the lamps' power that warms the air and the crop
    wall_loss: np.ndarray  # W/K to the compartments next door
    next_door: np.ndarray  # °C there
    neighbours: np.ndarray  # ppm·m³/s of CO₂ from next door, a boiler or a leaking valve


def draw_kinds(chance: Chance) -> np.ndarray:
    """The mix of kinds that pretraining sees."""
    return chance.rng.choice(len(KINDS), chance.houses, p=list(_SHARES.values()))


def by_kind(
    kind: np.ndarray, *, lit: float, unlit: float, nursery: float, tunnel: float, pad: float
) -> np.ndarray:
    """Each house's value, from one for each of ``KINDS``."""
    return np.array([lit, unlit, nursery, tunnel, pad], np.float32)[kind]


def draw_places(chance: Chance, kind: np.ndarray) -> Place:
    """Glass stands mostly on cool coasts, tunnels at middle latitudes, and pads in warm places."""
    latitude = chance.uniform(
        by_kind(kind, lit=42, unlit=32, nursery=20, tunnel=18, pad=8),
        by_kind(kind, lit=60, unlit=56, nursery=56, tunnel=52, pad=42),
    )
    return Place(
        latitude=np.where(chance.has(0.2), -latitude, latitude),
        first_day=chance.uniform(0, 365),
        noon=chance.uniform(11.3, 13.9),
        maritime=np.clip(
            chance.uniform(-0.4, 0.8) + by_kind(kind, lit=0.6, unlit=0.4, nursery=0.2, tunnel=0, pad=0), 0, 1
        ),
    )


def draw_houses(chance: Chance, kind: np.ndarray) -> Houses:
    """Houses from ranges wide enough to hold most real ones of each kind."""

    def fitted(**shares: float) -> np.ndarray:
        return chance.has(by_kind(kind, **shares))

    pads, more = kind == KINDS.index("pad and fan"), chance.apart()
    return Houses(
        kind=kind,
        height=chance.uniform(0.7, 1.3) * by_kind(kind, lit=6, unlit=5.5, nursery=4, tunnel=3, pad=4.5),
        air_capacity=chance.scale(1e4, 4e4) * by_kind(kind, lit=1, unlit=1, nursery=0.8, tunnel=0.5, pad=0.8),
        mass_capacity=chance.scale(6e4, 6e5),
        mass_coupling=chance.scale(2, 11),
        cover_loss=chance.scale(3.2, 8) * by_kind(kind, lit=0.9, unlit=1, nursery=1, tunnel=1.2, pad=1.1),
        sky_loss=chance.uniform(3, 30) * by_kind(kind, lit=1, unlit=1, nursery=1, tunnel=1.6, pad=1.2),
        transmission=chance.uniform(0.38, 0.75) * by_kind(kind, lit=1, unlit=1, nursery=1, tunnel=1.2, pad=1),
        sun_to_mass=chance.uniform(0.1, 0.4),
        leakage=chance.scale(8e-5, 7e-4) * by_kind(kind, lit=1, unlit=1, nursery=1.5, tunnel=2, pad=2),
        vent_flow=chance.scale(0.006, 0.06)
        * by_kind(kind, lit=1, unlit=1, nursery=0.8, tunnel=0.45, pad=1.7),
        wind_driven=np.where(pads, 0.1, chance.uniform(0.6, 1)),
        pad_efficiency=pads * chance.uniform(0.5, 0.9),
        boiler=fitted(lit=1, unlit=0.95, nursery=0.8, tunnel=0.25, pad=0.55) * chance.scale(70, 350),
        pipe_lag=chance.scale(400, 3000),
        lamp_power=fitted(lit=1, unlit=0, nursery=0.4, tunnel=0.03, pad=0.15) * chance.scale(25, 170),
        screen_saving=fitted(lit=0.95, unlit=0.8, nursery=0.6, tunnel=0.3, pad=0.4)
        * chance.uniform(0.25, 0.65),
        shade=fitted(lit=0.25, unlit=0.3, nursery=0.8, tunnel=0.2, pad=0.5) * chance.uniform(0.15, 0.6),
        fog=fitted(lit=0.5, unlit=0.3, nursery=0.35, tunnel=0.08, pad=0.25) * chance.scale(0.02, 0.15),
        dosing=fitted(lit=0.95, unlit=0.75, nursery=0.25, tunnel=0.15, pad=0.25) * chance.scale(1, 9),
        dosing_lag=chance.scale(100, 2500),
        leaf_area=chance.scale(0.3, 3.5) * by_kind(kind, lit=1, unlit=1, nursery=0.5, tunnel=0.55, pad=0.8),
        leaf_growth=chance.uniform(-0.008, 0.012) + chance.has(0.3) * chance.uniform(0, 0.04),
        soil_evaporation=chance.scale(3e-5, 5e-4) * by_kind(kind, lit=1, unlit=1, nursery=2, tunnel=4, pad=2),
        moisture_buffer=chance.scale(3e-4, 4e-3),
        condensing_area=chance.scale(0.25, 1.5)
        * by_kind(kind, lit=1, unlit=1, nursery=0.8, tunnel=0.35, pad=0.6),
        respiration=chance.scale(0.008, 0.05) * by_kind(kind, lit=1, unlit=1, nursery=1, tunnel=2.5, pad=1.5),
        rail_pipe=more.scale(1.5, 5),
        grow_pipe=more.has(by_kind(kind, lit=0.6, unlit=0.5, nursery=0.3, tunnel=0.05, pad=0.1))
        * more.scale(0.4, 2),
        blackout_saving=more.has(by_kind(kind, lit=0.65, unlit=0.2, nursery=0.3, tunnel=0.02, pad=0.1))
        * more.uniform(0.15, 0.55),
        screen_shade=more.uniform(0.1, 0.35),
        screen_tightness=1 - more.scale(0.02, 0.3),
        lamp_heat=more.uniform(0.55, 1),
        wall_loss=more.has(by_kind(kind, lit=0.5, unlit=0.35, nursery=0.3, tunnel=0, pad=0.1))
        * more.scale(0.4, 4),
        next_door=more.uniform(15, 24),
        neighbours=more.has(0.3) * more.scale(0.01, 0.2),
    )
