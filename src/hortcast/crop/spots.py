"""The risks at each probe, and the worst of them."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from hortcast.crop.air import saturation_pressure
from hortcast.crop.risk import Risk, Spot, assess, needs, paths_of
from hortcast.glossary import at_probe, quantity_and_probe
from hortcast.periods import DAY

if TYPE_CHECKING:
    from hortcast.forecast import Forecast
    from hortcast.site import Site

_READ_BACK = 10 * DAY  # a week of past outcomes, and the spells before them
_REMEMBERED = 60 * DAY  # after which a silent probe counts as taken away
_CLEARLY_WORSE = 0.1  # than any sound probe's chance, for one in doubt to be named


def with_worst_spots(site: Site, risks: list[Risk], house: Forecast, probes: Forecast) -> list[Risk]:
    """The ``house``'s risks, each with the probe at which it is likeliest; ``probes`` has the same paths."""
    recent = site.hourly.loc[house.times[0] - _READ_BACK :].reindex(columns=house.variables)
    sensors, paths = site.sensors.reindex(recent.index), paths_of(house)
    doubted = {fault.name for fault in site.probe_faults if fault.until is None}
    known = site.sensors.loc[house.times[0] - _REMEMBERED :].dropna(axis=1, how="all")
    silent = [quantity_and_probe(name) for name in known if name not in probes.variables]
    spots: dict[str, list[Spot]] = {}
    for spot in dict.fromkeys(quantity_and_probe(name)[1] for name in probes.variables):
        at_spot = {name: at_probe(name, spot) for name in house.variables}
        own = {name: column for name, column in at_spot.items() if column in probes.variables}
        filled = {name: _filled(sensors[column], recent[name]) for name, column in own.items()}
        past = pd.DataFrame(_at_spot(dict(recent.items()), filled))
        ahead = _at_spot(paths, {name: probes.paths(column) for name, column in own.items()})
        forecast = replace(house, samples=np.stack(list(ahead.values()), axis=-1))
        for risk in assess(replace(site, hourly=past), forecast):
            if columns := {own[name] for name in _bearing_on(risk, own) & set(own)}:
                spots.setdefault(risk.name, []).append(Spot(spot, risk, bool(columns & doubted)))
    judged = []
    for risk in risks:
        worst = max(spots.get(risk.name, ()), key=_gravity, default=None)
        bearing = _bearing_on(risk, ())
        unjudged = tuple(dict.fromkeys(probe for quantity, probe in silent if quantity in bearing))
        judged.append(replace(risk, worst_spot=worst and replace(worst, not_judged=unjudged)))
    return judged


def _bearing_on(risk: Risk, measured: Collection[str]) -> set[str]:
    """The quantities of a probe, which has those ``measured``, that a risk goes by."""
    read = set(needs(risk.limit))
    return read | {"temp_air"} if "relative_humidity" in read - set(measured) else read


def _filled(probe: pd.Series, house: pd.Series) -> pd.Series:
    """A probe that has dropped out for some hours is still judged, from its last offset."""
    return probe.fillna(house + (probe - house).ffill())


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
