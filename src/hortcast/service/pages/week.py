"""The page of a house's week in review, and the controls of a fault."""

from datetime import date

from starlette.requests import Request

from hortcast.errors import InputError, NotEnoughData
from hortcast.faults.fault import Fault
from hortcast.messages import Message
from hortcast.periods import WEEK
from hortcast.pipeline.past_week import last_whole_date
from hortcast.report.page import Block, Note, Part, Section
from hortcast.report.past_week import past_week_sections
from hortcast.service.access import actor_of
from hortcast.service.pages.frame import page, reader_of
from hortcast.service.store.database import Conflict
from hortcast.service.work import looking_back
from hortcast.service.work.live import Live


def mark_controls(request: Request, name: str, fault: Fault) -> list[Block]:
    """For those who may change the house."""
    values = {"id": fault.id, "mark": fault.mark, "lasts": fault.end is None}
    return [Part("mark.html", values)] if actor_of(request).may("change", name) else []


def review(request: Request, live: Live, name: str, until: date | None) -> str:
    """With links to the weeks beside it."""
    entry = live.store.entry(name)
    try:
        week = looking_back.week(live, entry, until)
    except InputError as reason:
        if until and not isinstance(reason, NotEnoughData | Conflict):
            raise
        sections = [Section(Message("page.tab_week"), [Note(reason.message)])]
        return page(request, name, "", sections, entry.timezone, house=name, tab="week")
    first, last = week.dates[[0, -1]]
    latest = last_whole_date(looking_back.site_of(live, entry))
    links = [(Message("week.earlier"), (last - WEEK).date())]
    links += [(Message("week.later"), min(last + WEEK, latest).date())] if last < latest else []
    sections = [
        Section(Message("week.dates", first=first, last=last), [Part("weeks.html", {"links": links})]),
        *past_week_sections(week, reader_of(request), lambda fault: mark_controls(request, name, fault)),
    ]
    subtitle = Message("report.local_times", timezone=entry.timezone)
    return page(request, name, subtitle, sections, entry.timezone, house=name, tab="week")
