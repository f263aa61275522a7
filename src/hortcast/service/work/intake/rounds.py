"""One turn at a connection: each export that it gives goes the way of a posted file."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Literal, NamedTuple

from hortcast.connections.base import MOST_BYTES, Delivery, Round
from hortcast.errors import InputError
from hortcast.ingest import limits
from hortcast.ingest.columns.table import NoMeasurements
from hortcast.messages import Message
from hortcast.service.store import connections
from hortcast.service.store.connections import Link, UnknownConnection
from hortcast.service.store.database import UnknownSite
from hortcast.service.store.imports import UPLOADS
from hortcast.service.store.placement import Post
from hortcast.service.work import importing

if TYPE_CHECKING:
    from hortcast.service.work.live import Live

Answer = Literal["new_sensors", "corrects", "skip"]
_NOTHING_TO_READ = {"reading.all_ignored", "reading.no_numbers"}


class Refusal(NamedTuple):
    """Why an export was not taken. It is tried again once its ``state``, or its site's, is another."""

    message: Message
    state: tuple[object, ...]
    is_settled: bool


@dataclass
class Outcome:
    """How a connection fares. It is not stored, since the first round after a start finds it again.

    Attributes:
        fault: Why its source could not be read.
        refusals, answers: By the part that they are about.
        imported: How many imports the last round made.
    """

    fault: Message | None = None
    refusals: dict[str, Refusal] = field(default_factory=dict)
    answers: dict[str, Answer] = field(default_factory=dict)
    imported: int = 0


def read(live: "Live", link: Link, outcome: Outcome) -> None:
    """Import what is new, up to where the source fails or the service stops."""
    store, entry = live.store, live.store.entry(link.site)
    position, inbox = connections.position(store, link), connections.inbox(store, link)
    turn = Round(link.name, live.clock().timestamp(), entry.config, position, inbox)
    known, digests, refusals, answers = connections.digests(store, link), set(), {}, dict(outcome.answers)
    outcome.imported = 0
    with limits.files_of_at_most(MOST_BYTES):
        for delivery in link.connection.deliveries(turn):
            if live.is_closing:
                return
            digest, answer = hashlib.sha256(delivery.content).hexdigest()[:16], answers.get(delivery.part)
            state = digest, delivery.is_settled, entry.past_revision, answer
            refusal = outcome.refusals.get(delivery.part)
            if not (refusal and refusal.state == state):
                is_known = answer == "skip" or (digest in known and not delivery.part)
                why = _take(live, link, delivery, outcome, answer, is_known, position)
                refusal = Refusal(why, state, delivery.is_settled) if why else None
            if refusal:
                refusals[delivery.part] = refusal
                if not delivery.part:  # what follows must not overtake it
                    connections.trim_inbox(store, link)
                    break
            elif not (delivery.part or inbox):
                digests.add(digest)
    if digests != known and not refusals:
        connections.keep_digests(store, link, digests)
    outcome.refusals = refusals
    for part in answers.keys() - refusals.keys():
        outcome.answers.pop(part, None)


def _take(
    live: "Live",
    link: Link,
    delivery: Delivery,
    outcome: Outcome,
    answer: Answer | None,
    is_known: bool,
    position: dict,
) -> Message | None:
    """Store an export together with its position, or else give the reason."""
    if delivery.fault and not is_known:
        return delivery.fault
    try:
        if delivery.content and not is_known and _imported(live, link, delivery, answer):
            outcome.imported += 1
            return None
    except (UnknownSite, UnknownConnection):
        raise
    except InputError as error:
        is_empty = isinstance(error, NoMeasurements) or error.message.code in _NOTHING_TO_READ
        if not is_empty or not delivery.is_settled:
            return error.message
    if any(position.get(key) != value for key, value in delivery.position.items()):
        with live.store.transaction():
            connections.advance(live.store, link, delivery.position, None)
    return None


def _imported(live: "Live", link: Link, delivery: Delivery, answer: Answer | None) -> bool:
    """An export that only repeats what is stored makes no import."""
    with TemporaryDirectory() as scratch, live.writing(link.site):
        (path := Path(scratch, UPLOADS, delivery.filename)).parent.mkdir()
        path.write_bytes(delivery.content)
        post = Post(path, True, answer == "corrects", answer == "new_sensors" or None, link.name)
        importing.add(draft := live.draft(link.site), post)
        if made := draft.news:
            last = min(made.last, made.received_at)  # weather may lie ahead
            draft.save(lambda: connections.advance(live.store, link, delivery.position, last))
        return made is not None
