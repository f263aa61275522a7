"""Everything that is said of one house at one moment. Pages, reports, JSON, CSV and commands only show it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from hortcast.crop.limits import Limit
from hortcast.crop.risk import Risk
from hortcast.errors import InputError, NotEnoughData
from hortcast.evaluation.risks import RiskRecord, risk_records
from hortcast.evaluation.status import Status, by_age, failed
from hortcast.evaluation.track_record import PastForecast, Score
from hortcast.faults.fault import Diagnosis, Fault
from hortcast.forecast import Forecast
from hortcast.forecasters.base import Forecaster
from hortcast.forecasters.rollout import Rollout
from hortcast.messages import Message
from hortcast.outlook import Outlook
from hortcast.periods import DAY, HOUR
from hortcast.pipeline.tonight import Extreme, extremes_of
from hortcast.site import Site
from hortcast.targets import target_named


class Subject(NamedTuple):
    """What to forecast. Without a ``step`` and a ``horizon``, it has the target's own."""

    target: str = "climate"
    step: pd.Timedelta | None = None
    horizon: int | None = None


HOURS, WEEK_AHEAD = Subject(), Subject(step=DAY)


@dataclass(frozen=True, eq=False)
class Issued:
    """One forecast, and all that is said of it.

    Attributes:
        site: The house as it was known, with its last weeks of hours only.
        model: The model's description.
        data_end: When the readings that it rests on end, on the site's clock.
        fresh_status: Its status before its age is counted.
        stretch: By variable, the factor on the model's spread that the track record calls for.
        scores: By variable, how past forecasts fared.
        row: What it adds to the track record.
        risks, not_judged: For the climate: the crop's risks, likeliest first; and the limits that lack a sensor.
        past_chances: By origin, those that the track record holds for the risks.
        probes: The same paths by sensor.
        faults: Those of the last two weeks.
        hours_left_out: Of the track record, for having been under a fault.
    """

    site: Site
    outlook: Outlook
    model: str
    forecast: Forecast
    data_end: pd.Timestamp
    fresh_status: Status
    notes: tuple[Message, ...]
    stretch: dict[str, float] = field(default_factory=dict)
    scores: dict[str, Score] = field(default_factory=dict)
    row: PastForecast | None = None
    risks: list[Risk] = field(default_factory=list)
    not_judged: dict[str, Limit] = field(default_factory=dict)
    past_chances: dict[int, np.ndarray] = field(default_factory=dict)
    probes: Forecast | None = None
    faults: Diagnosis = field(default_factory=Diagnosis)
    hours_left_out: int = 0

    def status(self, now: pd.Timestamp) -> Status:
        """Whether it can be relied on at that time."""
        kind = target_named(self.forecast.target, self.forecast.step)
        return by_age(kind, self.data_end, now) & self.fresh_status

    @property
    def by_sensor(self) -> Forecast:
        """``probes``, or why there are none."""
        if self.probes is None:
            is_hourly = (self.forecast.target, self.forecast.step) == ("climate", HOUR)
            raise NotEnoughData(Message("status.no_probes" if is_hourly else "status.only_hours_by_sensor"))
        return self.probes

    # Only pages and reports show the next two, so a forecast that no person reads does not wait for them.
    @cached_property
    def risk_records(self) -> dict[str, RiskRecord]:
        """By risk, how the past chances fared."""
        return risk_records(self.site, self.past_chances, len(self.forecast.times))

    @cached_property
    def settings(self) -> pd.DataFrame:
        """The logged settings in the hours forecast: as planned, or else as usual."""
        try:
            rollout = Rollout.of(self.site, self.outlook, len(self.forecast.times), [self.outlook.plan])
        except NotEnoughData:
            return pd.DataFrame(index=self.forecast.times)
        return rollout.frame(1)[list(rollout.experience.logged)]


@dataclass(frozen=True, eq=False)
class Bulletin:
    """What was ``issued`` of each subject, why any failed, and the ``models`` by target; as it stands ``now``.

    ``inputs`` is the status of what brings its readings.
    """

    now: pd.Timestamp
    issued: dict[Subject, Issued] = field(default_factory=dict)
    failures: dict[Subject, InputError] = field(default_factory=dict)
    models: dict[str, Forecaster] = field(default_factory=dict)
    inputs: Status = field(default_factory=Status)

    def __getitem__(self, subject: Subject) -> Issued:
        """Raises what kept it from being issued."""
        if subject in self.failures:
            raise type(self.failures[subject])(self.failures[subject].message)
        return self.issued[subject]

    def __or__(self, other: "Bulletin") -> "Bulletin":
        parts = self.issued | other.issued, self.failures | other.failures, self.models | other.models
        return Bulletin(max(self.now, other.now), *parts, self.inputs & other.inputs)

    def at(self, now: pd.Timestamp, inputs: Status) -> "Bulletin":
        """The same forecasts, as they stand at a later time."""
        return replace(self, now=now, inputs=inputs)

    def status(self, subject: Subject = HOURS) -> Status:
        """Whether one forecast can be relied on."""
        if subject in self.failures:
            return failed(self.failures[subject].message) & self.inputs
        return self.issued[subject].status(self.now) & self.inputs

    @property
    def statuses(self) -> dict[str, Status]:
        """That of each target."""
        subjects = [each for each in (*self.issued, *self.failures) if each == Subject(each.target)]
        return {subject.target: self.status(subject) for subject in subjects}

    @property
    def climate(self) -> Issued | None:
        """The hourly climate."""
        return self.issued.get(HOURS)

    @property
    def faults(self) -> list[Fault]:
        """Those that are under way where the data ends, likeliest first."""
        return self.climate.faults.under_way if self.climate else []

    @property
    def tonight(self) -> dict[str, Extreme]:
        """The climate's main figures in the hours that are still to come; for an old forecast, in all of them."""
        forecast = self[HOURS].forecast
        return extremes_of(forecast, self.now if self.status().is_current else forecast.times[0])

    @property
    def week(self) -> Issued | None:
        """The climate by the day."""
        return self.issued.get(WEEK_AHEAD)

    @property
    def by_date(self) -> dict[str, Issued]:
        """Heat, electricity and harvest."""
        return {subject.target: it for subject, it in self.issued.items() if subject.target != "climate"}
