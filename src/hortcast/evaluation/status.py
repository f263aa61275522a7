"""Whether a forecast can be relied on. Every page, index, JSON answer, metric and command leads with this."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, Self

import pandas as pd

from hortcast.crop.risk import site_limits
from hortcast.evaluation.track_record import Score
from hortcast.forecast import Forecast
from hortcast.glossary import CLIMATE
from hortcast.messages import API, File, Message, Reader
from hortcast.periods import DAY, HOUR
from hortcast.quality.sensors import silent_sensors
from hortcast.site import Site
from hortcast.targets import target_named
from hortcast.targets.base import Target

State = Literal["ok", "untested", "partly_blind", "stale", "failed"]
STATES: tuple[State, ...] = ("ok", "untested", "partly_blind", "stale", "failed")
_LEAST_COVERAGE = 0.75  # of a 90 % band


@dataclass(frozen=True)
class Status:
    """A ``state``, and the ``reasons``, the gravest first."""

    state: State = "ok"
    reasons: tuple[Message, ...] = ()

    def __and__(self, other: "Status") -> "Status":
        graver, lesser = (other, self) if other.rank > self.rank else (self, other)
        return Status(graver.state, tuple(dict.fromkeys(graver.reasons + lesser.reasons)))

    def __str__(self) -> str:
        return self.message

    @property
    def headline(self) -> Message:
        """The state in a few words."""
        return Message(f"status.state_{self.state}")

    @property
    def message(self) -> Message:
        """The headline and the reasons."""
        return Message("status.whole", headline=self.headline, reasons=self.reasons)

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

    def to_dict(self, reader: Reader = API) -> dict[str, Any]:
        """The same in the types that JSON has."""
        return {"state": self.state, "reasons": list(map(reader.words, self.reasons))}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The status that gave ``to_dict``."""
        return cls(stored["state"], tuple(map(Message.of, stored["reasons"])))


def status_of(site: Site, forecast: Forecast, scores: Mapping[str, Score]) -> Status:
    """The status when the forecast was made, before its age is counted: see ``by_age``."""
    findings = [_tested(target_named(forecast.target, forecast.step), forecast.variables, scores)]
    if site.log.unread:
        files = [File(file).name for file in site.log.unread]
        findings.append(Status("partly_blind", (Message("status.unread_exports", files=files),)))
    if forecast.target == "climate":
        findings.append(_sight(site, forecast))
    return worst(findings)


def lacks_weather(site: Site, forecast: Forecast) -> bool:
    """Whether it was made without weather, though the grower has turned that on and so counts on it."""
    return bool(site.config.location and site.config.location.fetch_weather and not forecast.weather)


def by_age(target: Target, data_end: pd.Timestamp, now: pd.Timestamp) -> Status:
    """Stale if the data ends too long before ``now``. Times are told on the clock of ``data_end``."""
    if (span := now - data_end) <= target.stale_after:
        return Status()
    if span < 2 * HOUR:
        age = Message("time.minutes", count=round(60 * (span / HOUR)))
    elif span < 2 * DAY:
        age = Message("time.hours", count=round(span / HOUR))
    else:
        age = Message("time.days", count=round(span / DAY))
    return Status("stale", (Message("status.data_is_stale", age=age, end=data_end),))


def failed(reason: str) -> Status:
    """The status of a forecast that could not be made."""
    return Status("failed", (Message.of(reason),))


def worst(statuses: Iterable[Status]) -> Status:
    """The gravest state, with every reason."""
    return reduce(Status.__and__, statuses, Status())


def _tested(target: Target, variables: list[str], scores: Mapping[str, Score]) -> Status:
    if not scores:
        return Status("untested", (Message("status.never_checked"),))
    needed, reasons = target.fair_test.days, []
    most = max(scores.values(), key=lambda score: score.days)
    if most.days < needed:
        reasons.append(Message("status.few_days", days=most.days, forecasts=most.forecasts, needed=needed))
    elif thin := [name for name, score in scores.items() if score.days < needed]:
        reasons.append(Message("status.few_days_for", variables=thin, needed=needed))
    if new := [name for name in variables if name not in scores]:
        reasons.append(Message("status.too_new", variables=new))
    narrow = [
        Message("status.coverage", variable=name, share=score.coverage)
        for name, score in scores.items()
        if score.coverage < _LEAST_COVERAGE
    ]
    if narrow:
        reasons.append(Message("status.narrow_bands", coverages=narrow))
    return Status("untested" if reasons else "ok", tuple(reasons))


def _sight(site: Site, forecast: Forecast) -> Status:
    silent = silent_sensors(site.hourly, forecast.times[0])
    reasons = [Message("status.silent_sensor", variable=name, hours=hours) for name, hours in silent.items()]
    # Many houses have no CO₂ sensor, but most risks rest on temperature and humidity.
    absent = [name for name in CLIMATE[:2] if name not in forecast.variables and name not in silent]
    reasons += [Message("status.not_measured", variable=name) for name in absent]
    state: State = "partly_blind" if reasons else "ok"
    if lacks_weather(site, forecast):
        reasons.append(Message("weather.is_lacking"))
    reasons += [fault.message for fault in site.probe_faults if fault.until is None]
    if unjudged := [limit.label for limit in site_limits(site, forecast)[1].values()]:
        reasons.append(Message("status.risks_not_judged", risks=unjudged))
    return Status(state, tuple(reasons))
