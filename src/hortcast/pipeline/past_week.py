"""A house's week in review: its faults, its hours at risk, how its forecasts fared, and why its energy differed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from hortcast.crop.risk import hours_at_risk
from hortcast.errors import InputError, NotEnoughData
from hortcast.evaluation.track_record import Outcomes, PastForecast, Score, in_order
from hortcast.faults.diagnosis import faults_of
from hortcast.faults.exclusion import spoilt
from hortcast.faults.fault import Diagnosis
from hortcast.glossary import CLIMATE
from hortcast.messages import Message
from hortcast.periods import DAY, HOUR, WEEK, WEEK_DAYS, date_of, dates_of
from hortcast.site import Site
from hortcast.steering.comparison.ledger import hours_of
from hortcast.steering.comparison.weeks import EnergyChange, energy_changes
from hortcast.targets import target_named
from hortcast.targets.climate import forecast_start


@dataclass(frozen=True, eq=False)
class PastWeek:
    """Seven local ``dates``, as they were known at their end.

    Attributes:
        at_risk: For this week and the one before, the hours in which a limit was broken and those that were judged.
        scores: By variable, how the forecasts of these days fared, without the hours under a fault.
        outcomes: By variable and hour: ``measured``, and the ``low``, ``middle`` and ``high`` of the forecast
            that was the latest when its day began.
    """

    dates: pd.DatetimeIndex
    faults: Diagnosis
    at_risk: list[tuple[int, int]]
    scores: dict[str, Score]
    outcomes: dict[str, pd.DataFrame]
    energy: list[EnergyChange]


def last_whole_date(site: Site) -> pd.Timestamp:
    """That of the climate."""
    return date_of(forecast_start(site), site.timezone) - DAY


def past_week(site: Site, last: pd.Timestamp, past: Sequence[PastForecast]) -> PastWeek:
    """The week up to the date ``last``, with the ``past`` forecasts of the climate."""
    dates = pd.date_range(end=last, periods=WEEK_DAYS)
    hours = hours_of(site, dates)
    known, climate = site.before(hours[-1] + HOUR), target_named("climate")
    measured = climate.truth(known).reindex(hours)
    if not measured.count().any():
        raise NotEnoughData(Message("week.no_readings", first=dates[0], last=last))
    try:
        faults = faults_of(known, hours[0])
    except InputError as reason:
        faults = Diagnosis(lack=reason.message)
    risks = [hours_at_risk(known, each) for each in (hours, hours_of(site, dates - WEEK))]
    scores, outcomes, past = {}, {}, in_order(past)
    for name in CLIMATE:
        truth = climate.truth(known)[name]
        own = Outcomes.of(climate, name, truth.mask(spoilt(faults, truth.index, HOUR, name)), past)
        if score := _within(own, hours).score():
            scores[name] = score
            outcomes[name] = _by_the_day(
                Outcomes.of(climate, name, truth, past), measured[name], site.timezone
            )
    at_risk = [(int(np.nansum(each)), int(np.count_nonzero(~np.isnan(each)))) for each in risks]
    return PastWeek(dates, faults, at_risk, scores, outcomes, energy_changes(known, dates))


def _within(outcomes: Outcomes, hours: pd.DatetimeIndex) -> Outcomes:
    is_within = outcomes.bands["time"] >= hours[0].timestamp()
    return replace(
        outcomes, **{name: it[is_within] for name, it in vars(outcomes).items() if name != "target"}
    )


def _by_the_day(outcomes: Outcomes, measured: pd.Series, timezone: str) -> pd.DataFrame:
    times, origins = (
        pd.to_datetime(each, unit="s", utc=True) for each in (outcomes.bands["time"], outcomes.origin)
    )
    bands = pd.DataFrame(outcomes.bands["issued"], times, ["low", "middle", "high"])
    # Sorted so that an hour's last row is the latest forecast from before its day, or else the earliest within it.
    lateness = np.where(
        dates_of(origins - HOUR, timezone) < dates_of(times, timezone), outcomes.origin, -outcomes.origin
    )
    chosen = bands.iloc[np.argsort(lateness)].groupby(level=0).last()
    return chosen.reindex(measured.index).assign(measured=measured).tz_convert(timezone)
