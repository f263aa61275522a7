"""The chance of conditions that last, counted over a forecast's joint sample paths."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.ndimage import binary_opening

from hortcast.crop import air
from hortcast.crop.limits import Limit, limits_for
from hortcast.glossary import CLIMATE
from hortcast.messages import Message
from hortcast.periods import DAY_HOURS, HOUR
from hortcast.quality.sensors import silent_sensors

if TYPE_CHECKING:
    from hortcast.forecast import Forecast
    from hortcast.site import Site

_DERIVED = {"vpd": air.vpd, "dew_point": air.dew_point, "humidity_deficit": air.humidity_deficit}
_FROM = ("temp_air", "relative_humidity")
_WEEK = 7
WORTH_NAMING, LIKELY = 0.05, 0.5  # chances


@dataclass(frozen=True)
class Risk:
    """The chance that one limit is broken within a forecast.

    Attributes:
        onset: When the spell starts (local time), as the median over the paths that have one.
        under_way: Whether that spell had begun before the forecast did.
        last_week: The share of the last 7 days on which it was broken; NaN if none was fully measured.
        worst_spot: Where there are several probes: the one at which it is likeliest, if any is judged.
    """

    name: str
    limit: Limit
    probability: float
    onset: pd.Timestamp | None
    under_way: bool
    last_week: float
    worst_spot: Spot | None = None

    @property
    def highest(self) -> float:
        """The chance for the house or for its worst spot, whichever is higher."""
        return max(self.probability, self.worst_spot.risk.probability if self.worst_spot else 0)

    @property
    def statement(self) -> Message:
        """Such as "70 % chance of more than 4 hours above 90 % humidity, from about Sun 02:00"."""
        return Message(
            "risk.statement",
            chance=chance(self.probability),
            condition=self.limit.condition,
            onset=self.onset if self.probability >= WORTH_NAMING else None,
            under_way=self.under_way,
        )

    def summary(self) -> dict[str, Any]:
        """The same in the types that JSON has."""
        return {
            "name": self.name,
            "label": self.limit.label,
            "probability": self.probability,
            "onset": None if self.onset is None else self.onset.isoformat(),
            "under_way": self.under_way,
            "statement": self.statement,
            "last_week": None if np.isnan(self.last_week) else self.last_week,
            "limit": self.limit.definition,
        } | ({"worst_spot": self.worst_spot.summary()} if self.worst_spot else {})


@dataclass(frozen=True)
class Spot:
    """A risk at one probe. One that is ``in_doubt`` has lately drifted or jumped, and may be wrong.

    Attributes:
        not_judged: The probes that could be worse, but have too few recent readings to tell.
    """

    name: str
    risk: Risk
    in_doubt: bool
    not_judged: tuple[str, ...] = ()

    @property
    def statement(self) -> Message:
        """Such as "Worst spot: North, 85 %"."""
        return Message(
            "risk.worst_spot",
            probe=self.name,
            chance=chance(self.risk.probability),
            in_doubt=self.in_doubt,
            not_judged=self.not_judged,
        )

    def summary(self) -> dict[str, Any]:
        """The same in the types that JSON has."""
        risk = self.risk.summary()
        return {
            "name": self.name,
            **{key: risk[key] for key in ("probability", "onset", "under_way")},
            "in_doubt": self.in_doubt,
            "not_judged": list(self.not_judged),
            "statement": self.statement,
        }


def chance(probability: float) -> Message:
    """A probability to the nearest 5 %, which never promises certainty."""
    if probability < WORTH_NAMING:
        return Message("risk.very_unlikely")
    if probability > 1 - WORTH_NAMING:
        return Message("risk.very_likely")
    return Message("risk.chance", share=round(20 * probability) / 20)


def paths_of(forecast: Forecast) -> dict[str, np.ndarray]:
    """Each variable's samples (sample, step), as limits are judged on them."""
    return {name: forecast.paths(name) for name in forecast.variables}


def with_moist_air(forecast: Forecast) -> Forecast:
    """The forecast with ``vpd``, ``dew_point`` and ``humidity_deficit``, computed path by path."""
    if not set(_FROM) <= set(forecast.variables):
        return forecast
    names = [name for name in _DERIVED if name not in forecast.variables]
    derived = [_DERIVED[name](*map(forecast.paths, _FROM)) for name in names]
    samples = np.dstack([forecast.samples, *derived])
    return replace(forecast, variables=[*forecast.variables, *names], samples=samples)


def site_limits(site: Site, forecast: Forecast) -> tuple[dict[str, Limit], dict[str, Limit]]:
    """The site's limits that a forecast can judge, and those that it cannot, for want of a working sensor."""
    variables = set(forecast.variables) - set(silent_sensors(site.hourly, forecast.times[0]))
    limits = limits_for(site.config.crop, site.config.risks)
    judged = {name: limit for name, limit in limits.items() if set(needs(limit)) <= variables}
    return judged, {name: limit for name, limit in limits.items() if name not in judged}


def assess(site: Site, forecast: Forecast) -> list[Risk]:
    """Each of the site's risks within a climate forecast, likeliest first.

    A spell that is under way counts its measured hours too. Nothing from the forecast's start on is read.
    """
    origin, steps = forecast.checked().times[0], len(forecast.times)
    days_back = DAY_HOURS * np.arange(_WEEK) + DAY_HOURS * -(-steps // DAY_HOURS)
    past = _Record(site, origin - int(days_back[-1] + DAY_HOURS) * HOUR, origin - HOUR, forecast.variables)
    clock = forecast.times.tz_convert(site.timezone).hour.to_numpy()
    paths, risks = paths_of(forecast), []
    for name, limit in site_limits(site, forecast)[0].items():
        values = watched(limit, paths)
        before = slice(len(past.clock) - limit.hours, None)
        lead_in = np.broadcast_to(watched(limit, past.values)[before], (len(values), limit.hours))
        broken, starts = _broken(limit, np.hstack([lead_in, values]), np.r_[past.clock[before], clock])
        start = int(np.median(starts[broken])) if limit.rule == "spell" and broken.any() else None
        onset = None if start is None else (origin + start * HOUR).tz_convert(site.timezone)
        week = past.outcomes(limit, len(past.clock) - days_back, steps)
        rate = np.nan if np.isnan(week).all() else float(np.nanmean(week))
        risks.append(Risk(name, limit, float(broken.mean()), onset, (start or 0) < 0, rate))
    return sorted(risks, key=lambda risk: -risk.probability)


def spell_before(site: Site, limit: Limit, origin: pd.Timestamp) -> np.ndarray:
    """What the limit watches in the hours before ``origin`` from which a spell may carry on."""
    first = origin - limit.hours * HOUR
    return watched(limit, _Record(site, first, origin - HOUR, list(needs(limit))).values)


def severity(
    limit: Limit, paths: Mapping[str, np.ndarray], before: np.ndarray, clock: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How paths (..., step) stand to a limit after ``spell_before``, in its unit. ``clock`` has their local hours.

    Returns:
        How far each path must move to just keep the limit, which is positive where it breaks it; and how far each
        step is on the harmful side of the threshold, or minus infinity where it does not count.
    """
    excess, counts = limit.excess(watched(limit, paths)), np.isin(clock, limit.clock_hours)
    if limit.rule == "mean":
        return excess[..., counts].mean(axis=-1), np.full_like(excess, -np.inf)
    excess = np.where(counts, excess, -np.inf)
    if limit.rule == "lack":
        return -np.sort(excess)[..., -max(limit.hours, 1)], np.full_like(excess, -np.inf)
    earlier = (clock[0] - np.arange(len(before), 0, -1)) % DAY_HOURS
    lead_in = np.where(np.isin(earlier, limit.clock_hours) & ~np.isnan(before), limit.excess(before), -np.inf)
    whole = np.concatenate(
        [np.broadcast_to(lead_in, (*excess.shape[:-1], len(before))), excess], -1, dtype=excess.dtype
    )
    spells = reduce(np.minimum, (whole[..., hour : hour + len(clock)] for hour in range(limit.hours + 1)))
    return spells.max(axis=-1), excess


def likely_hours(limit: Limit, forecast: Forecast) -> np.ndarray:
    """The steps that are beyond the threshold in most of the paths that break the limit."""
    clock = forecast.times.tz_convert(forecast.timezone).hour.to_numpy()
    margin, excess = severity(limit, paths_of(forecast), np.full(limit.hours, np.nan), clock)
    return 2 * (excess[margin > 0] > 0).sum(axis=0) > (margin > 0).sum()


def hours_at_risk(site: Site, times: pd.DatetimeIndex) -> np.ndarray:
    """1 for each hour in a spell that broke a limit; NaN without temperature and humidity. The hours are in a row."""
    measured = [name for name in CLIMATE if name in site.hourly]
    record = _Record(site, times[0], times[-1], measured)
    at_risk = in_spells(site, record.values, record.clock)
    return np.where(site.hourly.reindex(index=times, columns=_FROM).notna().all(axis=1), at_risk, np.nan)


def in_spells(site: Site, paths: Mapping[str, np.ndarray], clock: np.ndarray) -> np.ndarray:
    """Whether each step of paths (..., step) lies in a spell that breaks a limit which those variables can judge."""
    at_risk = np.zeros(len(clock), bool)
    for limit in limits_for(site.config.crop, site.config.risks).values():
        if limit.rule == "spell" and set(needs(limit)) <= set(paths):
            beyond = (limit.excess(watched(limit, paths)) > 0) & np.isin(clock, limit.clock_hours)
            at_risk = at_risk | binary_opening(beyond, np.ones((1,) * (beyond.ndim - 1) + (limit.hours + 1,)))
    return at_risk


def happened(site: Site, limit: Limit, origins: pd.DatetimeIndex, steps: int) -> np.ndarray:
    """1 where the limit was broken in the ``steps`` hours from an origin, else 0; NaN if any is unmeasured."""
    first = origins.min() - limit.hours * HOUR
    record = _Record(site, first, origins.max() + steps * HOUR, list(needs(limit)))
    return record.outcomes(limit, ((origins - first) // HOUR).to_numpy(), steps)


class _Record:
    """What was measured in each hour from ``first`` to ``last``."""

    def __init__(self, site: Site, first: pd.Timestamp, last: pd.Timestamp, variables: list[str]) -> None:
        hours = pd.date_range(first, last, freq="h")
        values = site.hourly.reindex(index=hours, columns=variables).to_numpy(float)
        self.values = dict(zip(variables, values.T, strict=True))
        self.clock = hours.tz_convert(site.timezone).hour.to_numpy()

    def outcomes(self, limit: Limit, starts: np.ndarray, steps: int) -> np.ndarray:
        rows = starts[:, None] + np.arange(-limit.hours, steps)
        values = watched(limit, self.values)[rows]
        # Judging a window with gaps only when the rest decides it would select by outcome.
        has_gaps = np.isnan(values[:, limit.hours :]).any(axis=1)
        return np.where(has_gaps, np.nan, _broken(limit, values, self.clock[rows])[0])


def needs(limit: Limit) -> tuple[str, ...]:
    """The climate variables that a limit is judged on."""
    return _FROM if limit.variable in (*_DERIVED, "dew_point_margin") else (limit.variable,)


def watched(limit: Limit, values: Mapping[str, np.ndarray]) -> np.ndarray:
    """What a limit watches, from the ``values`` of the climate."""
    inputs = [values[name] for name in needs(limit)]
    if limit.variable == "dew_point_margin":
        return inputs[0] - air.dew_point(*inputs)
    return _DERIVED[limit.variable](*inputs) if limit.variable in _DERIVED else inputs[0]


def _broken(limit: Limit, values: np.ndarray, clock: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each path (row) breaks the limit, and the step at which its first long spell starts.

    The first ``limit.hours`` columns come before step 0: only a spell draws on them.
    """
    excess = limit.excess(values)
    counts = np.isin(clock, limit.clock_hours)
    ahead = np.s_[..., limit.hours :]
    if limit.rule == "spell":
        beyond, steps = (excess > 0) & counts, excess.shape[1] - limit.hours
        long = np.all([beyond[:, hour : hour + steps] for hour in range(limit.hours + 1)], axis=0)
        return np.asarray(long.any(axis=1)), long.argmax(axis=1) - limit.hours
    if limit.rule == "mean":
        broken = np.where(counts, excess, 0)[ahead].sum(axis=1) > 0
    else:
        broken = ((excess >= 0) & counts)[ahead].sum(axis=1) < limit.hours
    return broken, np.zeros(len(values), int)
