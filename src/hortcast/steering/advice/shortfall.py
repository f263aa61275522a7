"""The warmth and the light by which the last days fell short of the usual plan."""

from dataclasses import dataclass

import numpy as np

from hortcast.forecasters.harvest.steered import light_of
from hortcast.forecasters.rollout import Rollout
from hortcast.glossary import PLAN
from hortcast.periods import DAY_HOURS, clock_hours
from hortcast.site import Site
from hortcast.steering.advice.levers import HEATING, LAMPS, VENTING
from hortcast.steering.parser import NIGHT

_OTHER_PLAN = 0.3  # K by which the hours must differ on average, for the plan to have been another
# K by which the network may miss the mean of some days: that of a change, and that of a house with nothing amiss.
_OWN_ERROR, _FAILURE = 0.05, 0.4
_ALIKE = 20  # W/m² of sun, within which lamps would do the same


@dataclass(frozen=True)
class Shortfall:
    """Sums over the last ``days``.

    Attributes:
        warmth: In K × days. It is negative if they were warmer than usual.
        light: In days' worth of the light ahead. Light to spare is never counted.
    """

    days: int = 0
    warmth: float = 0.0
    light: float = 0.0


def shortfall_of(site: Site, ahead: Rollout) -> Shortfall:
    """Run the last days twice: as they were set, and under the usual plan of the days ``ahead``."""
    days = site.config.advice.temperature_days
    if not days:
        return Shortfall()
    past = ahead.behind(site, days * DAY_HOURS)
    as_set = past.settings[0]
    usual = ahead.settings[0].reshape(-1, 1, DAY_HOURS, len(PLAN))
    logged = [column for column in (HEATING, VENTING) if PLAN[column] in ahead.experience.logged]
    as_usual = as_set.copy()
    as_usual[:, logged] = np.tile(usual.mean(axis=0)[0], (days, 1))[:, logged]
    # Lamps would have burnt wherever the usual plan has them on in as much sun, and not where it has them off in less.
    brighter = past.sun.reshape(days, DAY_HOURS) - ahead.sun.reshape(-1, 1, DAY_HOURS)
    is_night = ahead.experience.times.hour[:DAY_HOURS].isin(clock_hours(*NIGHT))
    brighter = np.where(is_night, np.nan_to_num(brighter), brighter)
    surely = np.where(brighter <= _ALIKE, usual[..., LAMPS], 0).max(axis=0).ravel()
    at_most = np.where(brighter >= -_ALIKE, usual[..., LAMPS], 100).min(axis=0).ravel()
    as_usual[:, LAMPS] = np.maximum(surely, np.minimum(as_set[:, LAMPS], at_most))
    dimmest = as_set.copy()
    dimmest[:, LAMPS] = surely
    past = past.under(np.stack([as_usual, dimmest]))

    was, would_be, _ = past.climate[..., 0]
    missed = np.nan_to_num(was - site.hourly["temp_air"].reindex(past.times).to_numpy()).mean()
    # What really came shows where the network misjudged another plan. Under the usual one, it shows only a failure.
    was_other = np.abs(would_be - was).mean() > _OTHER_PLAN
    own_error = (-_OWN_ERROR, _OWN_ERROR) if was_other else (-np.inf, _FAILURE)
    warmth = (would_be - was).mean() + missed - np.clip(missed, *own_error)
    had, likely, least = light_of(site, past).reshape(-1, days, DAY_HOURS).sum(axis=-1)
    lacking = (least - had).clip(0).sum() - (had - likely).clip(0).sum()
    daily = light_of(site, ahead)[0].mean() * DAY_HOURS
    return Shortfall(days, days * float(warmth), float(max(lacking, 0) / daily))
