"""The weekly message: each house's week in review."""

from collections.abc import Sequence
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

from hortcast.errors import InputError
from hortcast.messages import Message
from hortcast.periods import WEEK_DAYS
from hortcast.report.past_week import on_energy, on_faults, on_forecasts, on_risk
from hortcast.service.store.database import Entry
from hortcast.service.store.recipients import Recipient
from hortcast.service.work import looking_back
from hortcast.service.work.notifications.letters import Paragraph, link_to, written
from hortcast.service.work.worker import logger

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

_IN_FULL = 6  # houses, which is what fits a phone
_FAULTS = 3  # of each


def week_before(day: date) -> date:
    """The last Sunday before a date."""
    return day - timedelta(days=day.isoweekday())


def weekly_letter(live: "Live", recipient: Recipient, entries: Sequence[Entry], last: date) -> dict[str, Any]:
    """About the week up to ``last``. By SMS, only one house is told of, and only its faults and hours at risk."""
    is_alone, in_full = len(entries) == 1, 1 if recipient.address.is_sms else _IN_FULL
    paragraphs: list[Paragraph] = [
        [
            None if is_alone else entry.name,
            *_lines(live, recipient, entry, last),
            f"{link_to(recipient, entry.name, 'week')}?until={last}",
        ]
        for entry in entries[:in_full]
    ]
    if others := entries[in_full:]:
        paragraphs.append([Message("week.more_houses", count=len(others)), recipient.link])
    first = last - timedelta(days=WEEK_DAYS - 1)
    title = Message("week.title", house=entries[0].name if is_alone else None, first=first, last=last)
    return written(recipient, title, paragraphs)


def _lines(live: "Live", recipient: Recipient, entry: Entry, last: date) -> list[Message]:
    try:
        week = looking_back.week(live, entry, last)
    except InputError as reason:
        return [reason.message]
    except Exception:
        logger.exception("The week in review failed for site %r", entry.name)
        return [Message("service.own_fault")]
    if recipient.address.is_sms:
        return [on_faults(week), on_risk(week)]
    faults = [
        Message("week.fault", start=fault.start, statement=fault.statement) for fault in week.faults[:_FAULTS]
    ]
    return [on_faults(week), *faults, on_risk(week), *map(on_energy, week.energy), *on_forecasts(week)]
