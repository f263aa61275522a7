"""What each site was told: its advice, and the alerts that still stand."""

from typing import Any

from hortcast.errors import Damaged
from hortcast.service.store.database import Entry, Store
from hortcast.service.store.schema import pack_answer, unpack_answer


def add_advice(store: Store, entry: Entry, origin: float, record: dict[str, Any]) -> int:
    """Put advice on record, and give its number."""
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


def alerts(store: Store, entry: Entry) -> set[str]:
    """The names of those that stand."""
    return {name for (name,) in store.rows("SELECT risk FROM alerts WHERE site = ?", entry.id)}


def replace_alert(store: Store, entry: Entry, old: str | None, new: str | None) -> None:
    """End one, raise one, or both at once."""
    with store.transaction():
        store.rows("DELETE FROM alerts WHERE site = ? AND risk = ?", entry.id, old)
        if new:
            store.rows("INSERT INTO alerts VALUES (?, ?)", entry.id, new)
