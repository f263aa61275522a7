"""What waits to be sent to each receiver, in order, and how the sending has gone."""

from typing import Any, NamedTuple

import pandas as pd

from hortcast.errors import Damaged
from hortcast.periods import WEEK
from hortcast.service.store.database import Store
from hortcast.service.store.schema import pack_answer, unpack_answer

WEBHOOK = 0  # its number as a receiver
KEPT_FOR, MOST_WAITING = WEEK, 2000  # for one receiver. Beyond either, the oldest is given up


class Letter(NamedTuple):
    """One message in an outbox. A recipient's ``content`` has a title and a body, and the webhook's is its payload."""

    id: int
    written_at: pd.Timestamp
    content: dict[str, Any]


class Record(NamedTuple):
    """How a receiver has fared.

    Attributes:
        sent: The content that last arrived.
        failure: Why the last attempt failed, if it did.
        attempts: How many in a row have.
        dropped: How many letters were ever given up.
    """

    sent_at: pd.Timestamp | None
    sent: dict[str, Any] | None
    failed_at: pd.Timestamp | None
    failure: str | None
    attempts: int
    waiting: int
    dropped: int


def add(
    store: Store,
    receiver: int,
    content: dict[str, Any],
    now: pd.Timestamp,
    *,
    site: int | None = None,
    series: str | None = None,
) -> None:
    """Queue a letter, within the transaction that decided on it. It replaces any that waits of the same ``series``."""
    store.rows("DELETE FROM outbox WHERE receiver = ? AND series = ?", receiver, series)
    row = receiver, site, series, int(now.timestamp()), pack_answer(content)
    store.rows("INSERT INTO outbox VALUES (NULL, ?, ?, ?, ?, ?)", *row)
    newest = "SELECT id FROM outbox WHERE receiver = ?1 ORDER BY id DESC LIMIT ?2"
    _drop(store, receiver, f"id NOT IN ({newest})", MOST_WAITING)


def due(store: Store, now: pd.Timestamp) -> list[int]:
    """The receivers that have a letter, and are not waiting out a failure. A clock that was put back ends the wait."""
    rows = store.rows(
        "SELECT id FROM receivers WHERE (retry_at <= ?1 OR failed_at > ?1) AND id IN (SELECT receiver FROM outbox)",
        int(now.timestamp()),
    )
    return [receiver for (receiver,) in rows]


def first(store: Store, receiver: int, now: pd.Timestamp) -> Letter | None:
    """The next to send. Those that are too old or damaged are given up on the way."""
    with store.transaction():
        _drop(store, receiver, "written_at < ?2", int((now - KEPT_FOR).timestamp()))
        while rows := store.rows(
            "SELECT id, written_at, content FROM outbox WHERE receiver = ? ORDER BY id LIMIT 1", receiver
        ):
            number, written_at, content = rows[0]
            try:
                return Letter(number, _time(written_at), unpack_answer(content))
            except Damaged:
                _drop(store, receiver, "id = ?2", number)
    return None


def note_sent(
    store: Store, receiver: int, content: dict[str, Any], now: pd.Timestamp, letter: Letter | None = None
) -> None:
    """Record an arrival, and take the ``letter`` out, if it came from the outbox."""
    with store.transaction():
        store.rows("DELETE FROM outbox WHERE id = ?", letter.id if letter else None)
        store.rows(
            "UPDATE receivers SET sent_at = ?, sent = ?, failed_at = NULL, failure = NULL, attempts = 0, retry_at = 0 "
            "WHERE id = ?",
            *(int(now.timestamp()), pack_answer(content), receiver),
        )


def note_failure(store: Store, receiver: int, failure: str, now: pd.Timestamp, pause: pd.Timedelta) -> None:
    """Record why an attempt failed, and how long the next must wait."""
    store.rows(
        "UPDATE receivers SET failed_at = ?, failure = ?, attempts = attempts + 1, retry_at = ? WHERE id = ?",
        *(int(now.timestamp()), failure, int((now + pause).timestamp()), receiver),
    )


def give_up(store: Store, receiver: int, letter: Letter) -> None:
    """Take out a letter that its receiver will never accept, so that those behind it can go."""
    with store.transaction():
        _drop(store, receiver, "id = ?2", letter.id)
        store.rows("UPDATE receivers SET attempts = 0, retry_at = 0 WHERE id = ?", receiver)


def record_of(store: Store, receiver: int) -> Record:
    """A blank one for a receiver that is not there."""
    rows = store.rows(
        "SELECT sent_at, sent, failed_at, failure, attempts, (SELECT count(*) FROM outbox WHERE receiver = ?1), "
        "dropped FROM receivers WHERE id = ?1",
        receiver,
    )
    sent_at, sent, failed_at, *others = rows[0] if rows else (None, None, None, None, 0, 0, 0)
    try:
        content = sent and unpack_answer(sent)
    except Damaged:
        sent_at = content = None
    return Record(sent_at and _time(sent_at), content, failed_at and _time(failed_at), *others)


def _drop(store: Store, receiver: int, condition: str, value: int) -> None:
    if gone := store.rows(
        f"DELETE FROM outbox WHERE receiver = ?1 AND {condition} RETURNING id", receiver, value
    ):
        store.rows("UPDATE receivers SET dropped = dropped + ? WHERE id = ?", len(gone), receiver)


def _time(seconds: int) -> pd.Timestamp:
    return pd.Timestamp(seconds, unit="s", tz="UTC")
