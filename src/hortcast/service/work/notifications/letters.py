"""A message to a person, in their units and with links that reach the service from their phone."""

from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

from hortcast.evaluation.status import Status
from hortcast.messages import Message, Reader
from hortcast.pipeline.bulletin import HOURS, Bulletin
from hortcast.report.page import Lead
from hortcast.report.tonight import tonight_section
from hortcast.service.store.recipients import Recipient

Paragraph = Iterable[str | None]  # its lines, of which those that are None are left out
_OF_THE_TRACK_RECORD = (
    *("status.never_checked", "status.few_days", "status.few_days_for"),
    *("status.too_new", "status.narrow_bands"),
)


def written(
    recipient: Recipient, title: Message, paragraphs: Iterable[Paragraph], is_urgent: bool = False
) -> dict[str, Any]:
    """The content of a letter, as plain text. It has the words of the service's pages."""
    reader = Reader("page", recipient.fahrenheit, recipient.feet)
    texts = ("\n".join(reader.words(line) for line in lines if line) for lines in paragraphs)
    return {
        "title": " ".join(reader.words(title).split()),
        "body": "\n\n".join(filter(None, texts)),
        "is_urgent": is_urgent,
    }


def link_to(recipient: Recipient, site: str, tab: str = "page") -> str:
    """The address of one of a house's pages."""
    return f"{recipient.link}sites/{quote(site, safe='')}/{tab}"


def trouble_in(bulletin: Bulletin) -> Message:
    """A status that needs attention, without how well the house was once forecast."""
    status = bulletin.status()
    if not status.is_current:
        causes = tuple(dict.fromkeys([*status.reasons[:1], *bulletin.inputs.reasons]))
        return Message.joined(Status(status.state, causes).message, Message("briefing.not_watched"))
    causes = tuple(reason for reason in status.reasons if reason.code not in _OF_THE_TRACK_RECORD)
    return Status(status.state, causes).message


def tonight_in(bulletin: Bulletin) -> str:
    """The sentences that the house's page opens with."""
    section = tonight_section(bulletin[HOURS], bulletin.tonight, bulletin.status().is_current, Reader("page"))
    return next(block.text for block in section.blocks if isinstance(block, Lead))
