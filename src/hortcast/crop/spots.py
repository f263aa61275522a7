"""The risks at each probe, and the worst of them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.crop.air import saturation_pressure
from hortcast.crop.risk import Risk, Spot, assess, needs
from hortcast.forecast import Forecast
from hortcast.glossary import at_probe, quantity_and_probe
from hortcast.periods import DAY
from hortcast.site import Site

_READ_BACK = 10 * DAY  # a week of past outcomes, and the spells before them
_CLEARLY_WORSE = 0.1  # than any sound probe's chance, for one in doubt to be named


def with_worst_spots(site: Site, risks: list[Risk], house: Forecast, probes: Forecast) -> list[Risk]:
    """The ``house``'s risks, each with the probe at which it is likeliest; ``probes`` has the same paths."""
    recent = site.hourly.loc[house.times[0] - _READ_BACK :].reindex(columns=house.variables)
    sensors, paths = site.sensors.reindex(recent.index), {name: house.paths(name) for name in house.variables}
    doubted = {fault.name for fault in site.probe_faults if fault.until is None}
    spots: dict[str, list[Spot]] = {}
    for spot in dict.fromkeys(quantity_and_probe(name)[1] for name in probes.variables):
        own = {
            name: at_probe(name, spot) for name in house.variables if at_probe(name, spot) in probes.variables
        }
        past = _at_spot(dict(recent.items()), {name: sensors[column] for name, column in own.items()})
        ahead = _at_spot(paths, {name: probes.paths(column) for name, column in own.items()})
        there = (
            replace(site, hourly=pd.DataFrame(past)),
            replace(house, samples=np.stack(list(ahead.values()), axis=-1)),
        )
        for risk in assess(*there):
            read = set(needs(risk.limit)) | (
                {"temp_air"}
                if "relative_humidity" in needs(risk.limit) and "relative_humidity" not in own
                else set()
            )
            if columns := {own[name] for name in read & set(own)}:
                spots.setdefault(risk.name, []).append(Spot(spot, risk, bool(columns & doubted)))
    return [
        replace(risk, worst_spot=max(spots.get(risk.name, ()), key=_gravity, default=None)) for risk in risks
    ]


def _at_spot(
    house: Mapping[str, np.ndarray | pd.Series], own: Mapping[str, np.ndarray | pd.Series]
) -> dict[str, np.ndarray | pd.Series]:
    """A probe that has no humidity gets the house's vapour at its own temperature, so a cold corner is damp."""
    values = dict(house) | dict(own)
    if "temp_air" in own and "relative_humidity" in house and "relative_humidity" not in own:
        rise = saturation_pressure(house["temp_air"]) / saturation_pressure(own["temp_air"])
        values["relative_humidity"] = np.minimum(house["relative_humidity"] * rise, 100)
    return values


def _gravity(spot: Spot) -> tuple[float, float]:
    """Of equal chances, the spell that starts first."""
    onset = spot.risk.onset
    return spot.risk.probability - _CLEARLY_WORSE * spot.in_doubt, -onset.timestamp() if onset else 0.0
