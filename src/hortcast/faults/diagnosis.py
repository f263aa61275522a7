"""``hortcast.diagnose``: all of one house's faults."""

from datetime import date

import numpy as np
import pandas as pd

from hortcast.errors import NotEnoughData
from hortcast.faults.classifier import Classifier, shipped
from hortcast.faults.fault import Diagnosis, Fault
from hortcast.faults.marks import first_that_bears_on, marked
from hortcast.faults.record import Record
from hortcast.messages import Message
from hortcast.periods import DAY
from hortcast.site import Site
from hortcast.targets.climate import forecast_start

_SILENT_HOURS = 3


def diagnose(site: Site, since: str | date | None = None) -> Diagnosis:
    """The faults that are under way where the data ends, likeliest first. None depends on later data.

    Args:
        since: Give every fault since this time or date instead, those that last first and then the latest first.
            Those that the site file marks as meant or mended are among them.

    Raises:
        NotEnoughData: If the temperature has not been measured for long enough to judge the house.
    """
    found = faults_of(site, None if since is None else site.time(since))
    if found.lack and not found and (since is None or found.lack.code != "faults.is_silent"):
        raise NotEnoughData(found.scope)
    return found if since is not None else Diagnosis(found.under_way, found.watched, found.lack)


def faults_of(
    site: Site, since: pd.Timestamp | None = None, classifier: Classifier | None = None
) -> Diagnosis:
    """Those that had not ended by ``since``, or by the end of the data, in the order of ``diagnose``."""
    end = forecast_start(site)
    since = min(since or end, end)
    first = first_that_bears_on(site.config.faults, since)
    record = Record(site, first, classifier or shipped())
    if "temp_air" not in record.log:
        return Diagnosis(lack=Message("faults.needs_temperature"))
    slow = record.slow_faults(first)
    sudden = record.sudden_faults(min([first, *(fault.known_at - DAY for fault in slow)]))
    found = [*sudden, *(fault for fault in slow if not any(_accounts_for(each, fault) for each in sudden))]
    faults = [each for each in marked(found, site.config.faults) if each.end is None or each.end > since]
    faults.sort(key=lambda each: -each.known_at.timestamp() if each.end else -np.inf)
    if np.isnan(record.log["temp_air"][-_SILENT_HOURS - 1 :]).all():
        return Diagnosis(faults, lack=Message("faults.is_silent"))
    watched = record.watched()
    return Diagnosis(faults, watched, None if watched else Message("faults.too_new"))


def _accounts_for(sudden: Fault, slow: Fault) -> bool:
    """Whether it had lasted for days when the other was noticed, and so has spoilt the daily means."""
    until = min(sudden.end or slow.known_at, slow.known_at)
    return sudden.known_at <= until - DAY and until > slow.known_at - DAY
