"""Every probe along the house's paths: its own offset by time of day and sun, and its own errors.

The offsets are fitted at each forecast, to the last three weeks. Each path takes the errors of one past stretch for
all the probes together, so they keep their likeness to each other, and the work grows in line with their number.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from hortcast.crop.risk import Risk, assess
from hortcast.crop.spots import with_worst_spots
from hortcast.errors import InputError, NotEnoughData
from hortcast.forecast import Forecast
from hortcast.glossary import CLIMATE, QUANTITIES, WEATHER, quantity_and_probe
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.site import Site

_DAYS = 21
_RECALL = 0.8  # a day's weight beside the next one's: the sun moves, and the crop grows over a probe
_LEAST_HOURS, _SILENT_HOURS = 24, 24
# Days of evidence that an hour's offset is the probe's mean one, and that its slopes are zero. Each probe takes the
# pair that has served it best: a restless one has no daily pattern to learn.
_PENALTIES = ((1e-3, 0.7), (1.5, 4.0), (50.0, 100.0))
_MOST_MEMORY, _LASTING = 0.9, 0.6  # what is left of an hour's error an hour on, and of a day's a day on
_LEAST_SPREAD = {"temp_air": 0.5, "relative_humidity": 2.0, "co2": 20.0, "radiation": 30.0}


def at_sensors(site: Site, house: Forecast, outlook: Outlook, seed: int) -> Forecast:
    """A forecast of the columns of ``site.sensors``, whose path ``n`` goes with the ``house``'s path ``n``."""
    if not len(site.sensors.columns):
        raise InputError(Message("forecast.one_sensor_each"))
    past = pd.date_range(end=house.times[0] - HOUR, periods=_DAYS * DAY_HOURS, freq=HOUR)
    probes = site.sensors.reindex(past)
    inside = site.for_models.hourly.reindex(index=past, columns=[*CLIMATE, "radiation"])
    is_live = (probes.count() >= _LEAST_HOURS) & (probes.iloc[-_SILENT_HOURS:].count() > 0)
    names = [name for name in probes if is_live[name] and quantity_and_probe(name)[0] in house.variables]
    if not names:
        raise NotEnoughData(Message("forecast.no_live_probe"))
    random, (count, hours, _) = np.random.default_rng(seed), house.samples.shape
    stretches = _stretches(probes[names].notna().mean(axis=1).to_numpy(), count, hours, random)
    sun = {}
    if "radiation" in (house.weather or ()):
        radiation = outlook.hours(site, house.times)[:, WEATHER.index("radiation")]
        sun["radiation"] = np.broadcast_to(radiation, (count, hours))
    samples = np.empty((count, hours, len(names)))
    for quantity in house.variables:
        columns = [index for index, name in enumerate(names) if quantity_and_probe(name)[0] == quantity]
        if not columns:
            continue
        # The house's own swing tells how sunny a path is, also where no sun is measured or forecast.
        causes = {name: house.paths(name) for name in (quantity, "temp_air") if name in house.variables}
        before, ahead = _as_departures(inside, causes | sun)
        own = probes[[names[index] for index in columns]].to_numpy(float)
        offsets = own - inside[[quantity]].to_numpy(float)
        paths = house.paths(quantity)[..., None] + _offset_paths(offsets, before, ahead, stretches)
        samples[..., columns] = paths.clip(*QUANTITIES[quantity].bounds)
    notes = [Message("forecast.probe_not_live", probe=name) for name in probes if name not in names]
    faults = [fault.message for fault in site.probe_faults if fault.until is None and fault.name in names]
    return replace(house, variables=names, samples=samples, notes=(*house.notes, *notes, *faults))


def risks_and_probes(
    site: Site, house: Forecast, outlook: Outlook, seed: int = 0
) -> tuple[list[Risk], Forecast | None]:
    """The house's risks with their worst spots, and the forecast by sensor, if the site has probes that work."""
    risks = assess(site, house)
    try:
        probes = at_sensors(site, house, outlook, seed)
    except InputError:
        return risks, None
    return with_worst_spots(site, risks, house, probes), probes


def _weights(seen: np.ndarray) -> np.ndarray:
    """By (day, hour, ...), with the latest days counting most."""
    return seen * (_RECALL ** np.arange(_DAYS - 1, -1, -1)).reshape(-1, *[1] * (seen.ndim - 1))


def _stretches(measured: np.ndarray, count: int, hours: int, random: np.random.Generator) -> np.ndarray:
    """For each path the rows (hour) of a past stretch at about this time of day."""
    days = _weights(measured.reshape(_DAYS, -1).mean(axis=1)) ** 0.5 + 1e-9
    first = DAY_HOURS * random.choice(_DAYS, count, p=days / days.sum()) + random.choice([-1, 0, 0, 1], count)
    return (first[:, None] + np.arange(hours)) % len(measured)


def _as_departures(inside: pd.DataFrame, causes: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The causes in the past (day, hour, cause) and ahead (path, hour, cause), against their usual day."""
    before = inside[list(causes)].to_numpy(float).reshape(_DAYS, DAY_HOURS, -1)
    weight = _weights(~np.isnan(before))
    usual = (weight * np.nan_to_num(before)).sum(axis=0) / (weight.sum(axis=0) + 1e-12)
    before = np.nan_to_num(before - usual)
    spread = np.sqrt(
        (weight * before**2).sum(axis=0) / (weight.sum(axis=0) + 1e-12)
        + np.square([_LEAST_SPREAD[name] for name in causes])
    )
    ahead = np.stack(list(causes.values()), axis=-1)
    clock = np.arange(ahead.shape[1]) % DAY_HOURS
    return before / spread, np.nan_to_num((ahead - usual[clock]) / spread[clock]).clip(-2.5, 2.5)


def _offset_paths(
    offsets: np.ndarray, before: np.ndarray, ahead: np.ndarray, stretches: np.ndarray
) -> np.ndarray:
    """Paths (path, hour, probe) from past ``offsets`` (hour, probe), by a ridge regression for each hour of the day."""
    by_day = offsets.reshape(_DAYS, DAY_HOURS, -1)
    weight = _weights(~np.isnan(by_day))
    level = (weight * np.nan_to_num(by_day)).sum(axis=(0, 1)) / weight.sum(axis=(0, 1)).clip(1e-12)
    centred = np.nan_to_num(by_day - level)
    before, ahead = (np.concatenate([np.ones_like(x[..., :1]), x], axis=-1) for x in (before, ahead))
    ridges = [_ridge(before, centred, weight, penalties) for penalties in _PENALTIES]
    fits, errors = map(np.array, zip(*ridges, strict=True))
    best, probes = (weight * errors**2).sum(axis=(1, 2)).argmin(axis=0), np.arange(offsets.shape[1])
    fit, errors = np.moveaxis(fits[best, :, probes], 0, 1), np.moveaxis(errors[best, ..., probes], 0, -1)
    errors = errors.reshape(len(offsets), -1)
    lead = np.arange(ahead.shape[1])
    memory = ((errors[1:] * errors[:-1]).sum(axis=0) / ((errors**2).sum(axis=0) + 1e-12)).clip(
        0, _MOST_MEMORY
    )
    clock, fading = lead % DAY_HOURS, memory ** (lead[:, None] + 1)
    lasting = _LASTING ** (1 + lead // DAY_HOURS)[:, None] * np.median(errors[-DAY_HOURS:], axis=0)
    expected = (
        level + np.einsum("shi,hpi->shp", ahead, fit[clock]) + lasting + fading * (errors[-1] - lasting)
    )
    drawn = errors[stretches]
    return expected + np.sqrt(1 - fading**2) * (drawn - drawn.mean(axis=0))


def _ridge(
    before: np.ndarray, centred: np.ndarray, weight: np.ndarray, penalties: tuple[float, float]
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients (hour, probe, cause), and each day's errors as if the fit had not seen that day."""
    gram = np.einsum("dhp,dhi,dhj->hpij", weight, before, before)
    inverse = np.linalg.inv(gram + np.diag(np.repeat(penalties, [1, gram.shape[-1] - 1])))
    fit = np.einsum("hpij,hpj->hpi", inverse, np.einsum("dhp,dhi->hpi", weight * centred, before))
    leverage = weight * np.einsum("dhi,hpij,dhj->dhp", before, inverse, before)
    errors = np.where(weight > 0, centred - np.einsum("dhi,hpi->dhp", before, fit), 0)
    return fit, errors / (1 - leverage).clip(0.3)
