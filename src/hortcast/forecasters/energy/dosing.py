"""The CO₂ that a plan takes. Exports seldom meter it, so a mass balance of the last weeks gives its size."""

from operator import attrgetter

import numpy as np

from hortcast.crop import growth
from hortcast.forecasters.energy.supply import Supply
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Message
from hortcast.site import Site

_OUTSIDE, _ENRICHED = 420, 500  # ppm; above the second, the air counts as dosed
_KG_PER_M3_AND_PPM = 1.8e-6  # at 20 °C
# m³ of air for each m² and hour: half a change of a house 5 m high, and round figures for fully open vents.
_LEAKAGE, _VENTS = 2.5, {"vent_lee": 50, "vent_wind": 70}
_UPTAKE = 0.014  # kg/m² an hour that a full canopy would take up in endless light; a round figure
_MIDDLING_SUN = 200  # W/m², in a house without a record of it
_LIGHT = 20  # W/m² of sun or % of lamps, below which respiration and not dosing has raised the CO₂
_SIZE_SD, _EFFECT_SD = 0.6, 0.3  # of their logarithms
NOTE = Message("energy.dosing_estimated")


def dosing_supply(site: Site, rollout: Rollout, samples: int, random: np.random.Generator) -> Supply:
    """In kg/m², with all of the rollout's hours as one day."""
    past = site.for_models.hourly.reindex(
        index=rollout.past.index, columns=["co2", "radiation", "lamps", *_VENTS]
    )
    flow = _LEAKAGE + past[list(_VENTS)].fillna(0) @ list(_VENTS.values()) / 100
    is_dark = (past["radiation"] < _LIGHT) & ~(past["lamps"] >= _LIGHT)
    lost = _KG_PER_M3_AND_PPM * flow * (past["co2"] - _OUTSIDE)
    lamplight = past["lamps"].fillna(0) / 100 * growth.TYPICAL_LAMPS * growth.LAMPS["sodium"]
    light = (past["radiation"].clip(0).fillna(_MIDDLING_SUN) * growth.SUN_AT_CROP + lamplight).to_numpy()
    dosed = (lost + _UPTAKE * growth.by_hourly_light(light))[(past["co2"] > _ENRICHED) & ~is_dark]
    asked = rollout.past["dosing"].sum()
    size = (dosed.sum() / asked if asked > 0 else 0) * np.exp(_SIZE_SD * random.normal(size=(samples, 1)))
    trust = np.exp(_EFFECT_SD * random.normal(size=(samples, 1)))
    imbalance = _EFFECT_SD * random.normal(size=samples)
    day = np.zeros(len(rollout.times), int)
    dosing_in, rest = attrgetter("dosing"), np.zeros_like(size)
    return Supply(
        rollout.times, day, rollout.dosing, dosing_in, size + 1e-12, rest, trust, imbalance, rest[:, 0], 0
    )
