"""Whether a forecast can be relied on. Every page, index, JSON answer, metric and command leads with this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from hortcast.crop.risk import site_limits
from hortcast.evaluation.replay import Replay
from hortcast.evaluation.scores import covered, mean
from hortcast.forecast import Forecast
from hortcast.glossary import CLIMATE, label
from hortcast.periods import DAY, HOUR
from hortcast.quality.sensors import silent_sensors
from hortcast.site import Site
from hortcast.targets import target_named
from hortcast.targets.base import Target

State = Literal["ok", "untested", "partly_blind", "stale", "failed"]
STATES: tuple[State, ...] = ("ok", "untested", "partly_blind", "stale", "failed")
HEADLINES: dict[State, str] = {
    "ok": "Up to date and tested",
    "untested": "Not proven here yet",
    "partly_blind": "Partly blind",
    "stale": "Out of date",
    "failed": "No forecast",
}
_LEAST_COVERAGE = 0.75  # of a 90 % band


@dataclass(frozen=True)
class Status:
    """A ``state``, and the ``reasons`` in words, the gravest first."""

    state: State = "ok"
    reasons: tuple[str, ...] = ()

    def __and__(self, other: "Status") -> "Status":
        graver, lesser = (other, self) if other.rank > self.rank else (self, other)
        return Status(graver.state, tuple(dict.fromkeys(graver.reasons + lesser.reasons)))

    def __str__(self) -> str:
        return " ".join([f"{HEADLINES[self.state]}.", *self.reasons])

    @property
    def rank(self) -> int:
        """The higher, the less it can be relied on."""
        return STATES.index(self.state)

    @property
    def needs_attention(self) -> bool:
        """Whether someone should look at the house's sensors or exports."""
        return self.state in ("partly_blind", "stale", "failed")

    @property
    def is_current(self) -> bool:
        """Whether there is a forecast for now."""
        return self.state not in ("stale", "failed")

    def to_dict(self) -> dict[str, Any]:
        """The same in the types that JSON has."""
        return {"state": self.state, "reasons": list(self.reasons)}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The status that gave ``to_dict``."""
        return cls(stored["state"], tuple(stored["reasons"]))


@dataclass(frozen=True)
class Evidence:
    """How one variable's past forecasts fared. Overlapping forecasts share their ``days``, which count once."""

    forecasts: int
    days: float
    coverage: float

    @classmethod
    def of(cls, target: str, forecasts: int, starts: np.ndarray, inside: np.ndarray) -> Self:
        """From the start (UTC seconds) of each step that was checked, and whether its 90 % band held."""
        step = target_named(target).step / DAY
        apart = np.diff(np.unique(starts)) / DAY.total_seconds()
        return cls(
            forecasts, float(np.minimum(apart, step).sum() + step) if len(starts) else 0.0, mean(inside)
        )


def evidence_in(backtest: Replay | None, target: str) -> dict[str, Evidence]:
    """By variable, what a backtest has shown."""
    checked: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    for made, measured in zip(backtest.forecasts, backtest.measured, strict=True) if backtest else ():
        seconds = np.array([time.timestamp() for time in made.times])
        for name, inside in zip(made.variables, covered(measured, made.samples).T, strict=True):
            if (known := ~np.isnan(inside)).any():
                checked.setdefault(name, []).append((seconds[known], inside[known]))
    return {
        name: Evidence.of(target, len(parts), *map(np.concatenate, zip(*parts, strict=True)))
        for name, parts in checked.items()
    }


def status_of(site: Site, forecast: Forecast, evidence: Mapping[str, Evidence]) -> Status:
    """The status when the forecast was made, before its age is counted: see ``by_age``."""
    findings = [_tested(target_named(forecast.target, forecast.step), forecast.variables, evidence)]
    if site.log.unread:
        names = ", ".join(Path(file).name for file in site.log.unread)
        findings.append(
            Status("partly_blind", (f"An export holds no readings that could be used: {names}.",))
        )
    if forecast.target == "climate" and set(forecast.variables) <= set(CLIMATE):
        findings.append(_sight(site, forecast))
    return worst(findings)


def by_age(
    target: str, data_end: pd.Timestamp, now: pd.Timestamp, step: pd.Timedelta | None = None
) -> Status:
    """Stale if the data ends too long before ``now``. Times are told on the clock of ``data_end``."""
    if now - data_end <= target_named(target, step).stale_after:
        return Status()
    span = now - data_end
    age = f"{span / HOUR:.0f} hours" if span < 2 * DAY else f"{span / DAY:.0f} days"
    age = f"{60 * (span / HOUR):.0f} minutes" if span < 2 * HOUR else age
    reason = (
        f"The data is stale: it ends {age} ago, at {data_end:%Y-%m-%d %H:%M}. This is not a forecast for now."
    )
    return Status("stale", (reason,))


def standing_of(site: Site, forecast: Forecast, now: pd.Timestamp) -> Status:
    """The whole status of a forecast that has not been tested."""
    kind = target_named(forecast.target, forecast.step)
    # Energy without a meter is as old as the climate that it is estimated from.
    end = kind.data_end(site) or target_named("climate").data_end(site)
    assert end is not None
    return by_age(kind.name, end, now, kind.step) & status_of(site, forecast, {})


def failed(reason: object) -> Status:
    """The status of a forecast that could not be made."""
    return Status("failed", (str(reason),))


def worst(statuses: Iterable[Status]) -> Status:
    """The gravest state, with every reason."""
    return reduce(Status.__and__, statuses, Status())


def _tested(target: Target, variables: list[str], evidence: Mapping[str, Evidence]) -> Status:
    needed, reasons = target.fair_test.days, []
    known = {name: evidence[name] for name in variables if name in evidence and evidence[name].days}
    if not known:
        return Status("untested", ("No past forecast has been checked against this house's measurements.",))
    most = max(known.values(), key=lambda each: each.days)
    if most.days < needed:
        reasons.append(
            f"It has been checked on only {most.days:.1f} days, by {most.forecasts} forecasts that overlap; "
            f"{needed} days would make a fair test."
        )
    elif thin := [label(name) for name in variables if name not in known or known[name].days < needed]:
        reasons.append(f"{', '.join(thin)}: checked on fewer than the {needed} days that make a fair test.")
    narrow = [
        f"{label(name)} {100 * each.coverage:.0f} %"
        for name, each in known.items()
        if each.coverage < _LEAST_COVERAGE
    ]
    if narrow:
        reasons.append(
            f"Its 90 % bands have held too seldom ({', '.join(narrow)}): expect larger errors than they show."
        )
    return Status("untested" if reasons else "ok", tuple(reasons))


def _sight(site: Site, forecast: Forecast) -> Status:
    silent = silent_sensors(site.hourly, forecast.times[0])
    reasons = [
        f"{label(name)} is silent: its sensor has lacked sound readings for {hours} hours."
        for name, hours in silent.items()
    ]
    # Many houses have no CO₂ sensor, but most risks rest on temperature and humidity.
    absent = [name for name in CLIMATE[:2] if name not in forecast.variables and name not in silent]
    reasons += [f"{label(name)} is not forecast, for lack of measurements." for name in absent]
    state: State = "partly_blind" if reasons else "ok"
    reasons += [str(fault) for fault in site.probe_faults if fault.until is None]
    if unjudged := [limit.label for limit in site_limits(site, forecast)[1].values()]:
        count = "1 risk is" if len(unjudged) == 1 else f"{len(unjudged)} risks are"
        reasons.append(f"{count} not judged: {', '.join(unjudged)}.")
    return Status(state, tuple(reasons))
