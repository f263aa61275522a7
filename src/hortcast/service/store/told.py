"""What each site was told: its advice, and the alerts that still stand."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from hortcast.errors import Damaged
from hortcast.service.store.database import Entry, Store
from hortcast.service.store.schema import pack_answer, unpack_answer

_is_on_record = ContextVar("is_on_record", default=True)


class Told(NamedTuple):
    """What one receiver was last told of one topic. Times are UTC seconds.

    Attributes:
        stands: Whether that was an alert, and not its end.
        occasions: The last nights, days or states that an alert was sent for. An earlier release kept none.
        told_at: When they were last told, of either.
        is_relapse: Whether it came back soon after they were told that it was over.
        clear_since: Since when it has been over, while they have not been told so.
    """

    stands: bool = False
    occasions: tuple[str, ...] = ()
    told_at: int | None = None
    is_relapse: bool = False
    clear_since: int | None = None


@contextmanager
def off_the_record() -> Iterator[None]:
    """Keep no advice that this thread works out within the block."""
    token = _is_on_record.set(False)
    try:
        yield
    finally:
        _is_on_record.reset(token)


def add_advice(store: Store, entry: Entry, origin: float, record: dict[str, Any]) -> int | None:
    """Put advice on record, and give its number."""
    if not _is_on_record.get():
        return None
    row = entry.id, int(origin), pack_answer(record)
    return store.rows("INSERT INTO advice VALUES (NULL, ?, ?, ?) RETURNING id", *row)[0][0]


def advice(
    store: Store, entry: Entry, most: int, number: int | None = None, since: float = 0
) -> list[dict[str, Any]]:
    """The latest records, or the one of that ``number``, for origins from ``since`` (UTC seconds) on."""
    rows = store.rows(
        "SELECT id, answer FROM advice WHERE site = ? AND id = coalesce(?, id) AND origin >= ? "
        "ORDER BY id DESC LIMIT ?",
        *(entry.id, number, since, most),
    )
    records = []
    for own, packed in rows:
        try:
            records.append(unpack_answer(packed) | {"id": own})
        except Damaged:
            if number is not None:
                raise
    return records


def alerts(store: Store, entry: Entry, receiver: int) -> dict[str, Told]:
    """By topic."""
    rows = store.rows(
        "SELECT topic, stands, occasions, told_at, is_relapse, clear_since FROM told WHERE site = ? AND receiver = ?",
        *(entry.id, receiver),
    )
    return {
        topic: Told(bool(stands), tuple(occasions.split()), told_at, bool(is_relapse), clear_since)
        for topic, stands, occasions, told_at, is_relapse, clear_since in rows
    }


def save_alerts(store: Store, entry: Entry, receiver: int, changes: Mapping[str, Told]) -> None:
    """Within the transaction that queues their letters."""
    for topic, (stands, occasions, *others) in changes.items():
        row = receiver, entry.id, topic, stands, " ".join(occasions), *others
        store.rows("INSERT OR REPLACE INTO told VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *row)


def is_watched(store: Store, entry: Entry) -> bool:
    """Whether the site has ever had a current forecast."""
    return bool(store.rows("SELECT 1 FROM watched_sites WHERE site = ?", entry.id))


def mark_watched(store: Store, entry: Entry) -> None:
    """Note that it has one."""
    store.rows("INSERT OR IGNORE INTO watched_sites VALUES (?)", entry.id)
