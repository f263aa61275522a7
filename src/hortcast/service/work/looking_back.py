"""A site's faults, the marks on them, and its week in review."""

from datetime import date
from typing import TYPE_CHECKING

import pandas as pd

from hortcast.config import marked_at
from hortcast.errors import InputError
from hortcast.faults.diagnosis import diagnose, faults_of
from hortcast.faults.fault import Diagnosis, Mark
from hortcast.faults.marks import is_named
from hortcast.messages import Message
from hortcast.periods import DAY, WEEK, midnight
from hortcast.pipeline.past_week import PastWeek, last_whole_date, past_week
from hortcast.service.store import forecasts
from hortcast.service.store.database import Entry, UnknownSite
from hortcast.site import Site

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

_FIRST_DATE = date(1971, 1, 1)


def site_of(live: "Live", entry: Entry) -> Site:
    """Its last 400 days, as far as they are whole."""
    return live.bulletins.known(entry, "heat").site


def faults(live: "Live", name: str, since: str | None) -> Diagnosis:
    """As ``hortcast.diagnose`` gives them."""
    return diagnose(site_of(live, live.store.entry(name)), since)


def mark(live: "Live", name: str, fault_id: str, said: Mark | None) -> None:
    """Put a mark on a fault in the site's settings, or take it off."""
    entry, since = live.store.entry(name), pd.Timestamp(marked_at(fault_id)[1]) - DAY
    fault = next((each for each in faults_of(site_of(live, entry), since) if is_named(each, fault_id)), None)
    if fault is None and (said or fault_id not in entry.config.faults):
        raise UnknownSite(Message("faults.unknown", id=fault_id))
    changes: dict[str, Mark | None] = {fault.marked_by: None} if fault and fault.marked_by else {}
    live.amend(name, {"faults": changes | {fault_id: said}}, create=False)


def week(live: "Live", entry: Entry, last: date | None = None) -> PastWeek:
    """The week up to a date; by default, the last whole one that has readings."""
    site = site_of(live, entry)
    if last and not _FIRST_DATE <= last <= live.clock().tz_convert(site.timezone).date():
        raise InputError(Message("week.out_of_range"))
    until = pd.Timestamp(last) if last else last_whole_date(site)
    start, end = (midnight(each, site.timezone) for each in (until - WEEK, until + DAY))
    return past_week(site, until, forecasts.past(live.store, entry, "climate", start, end))
