"""Each site's climate model, and its refits. Sites that have the same network share one copy of it."""

import json
from typing import Any

import pandas as pd

from hortcast.service.store.database import LAST_IMPORT, Entry, Store
from hortcast.service.store.schema import split_model

Stored = tuple[bytes, bytes]  # a model's own part, and its network
_MOST_KEPT, _NETWORKS_KEPT = 16, 2  # for an undo to go back to. A tuned network takes 3 MB


def content(store: Store, entry: Entry) -> Stored | None:
    """The model in use, if there is one."""
    rows = store.rows(
        "SELECT models.content, coalesce(networks.content, x'') FROM models "
        "LEFT JOIN networks ON network = digest WHERE site = ? ORDER BY id DESC LIMIT 1",
        entry.id,
    )
    return (rows[0][0], rows[0][1]) if rows else None


def last_import_seen(store: Store, entry: Entry) -> int:
    """The last that the model in use can have learnt from."""
    return store.rows("SELECT coalesce(max(last_import), 0) FROM models WHERE site = ?", entry.id)[0][0]


def record(
    store: Store, entry: Entry, end: pd.Timestamp, outcome: dict[str, Any], model: bytes | None = None
) -> None:
    """Note a fit to the data up to ``end``, and put its ``model`` to use if it gave one."""
    with store.transaction():
        row = entry.id, int(end.timestamp()), json.dumps(outcome)
        store.rows(f"INSERT INTO refits VALUES (?1, ?2, ?3, {LAST_IMPORT})", *row)
        if model:
            own, digest, network = split_model(model)
            # Writing only what differs spares the disk, and mends a damaged copy.
            store.rows(
                "INSERT INTO networks VALUES (?1, ?2) ON CONFLICT DO UPDATE SET content = ?2 WHERE content != ?2",
                digest,
                network,
            )
            store.rows(f"INSERT INTO models VALUES (NULL, ?1, ?2, ?3, {LAST_IMPORT})", entry.id, own, digest)
            store.rows(
                "DELETE FROM models WHERE site = ?1 AND (id NOT IN "
                "(SELECT id FROM models WHERE site = ?1 ORDER BY id DESC LIMIT ?2) OR network NOT IN "
                "(SELECT network FROM models WHERE site = ?1 GROUP BY network ORDER BY max(id) DESC LIMIT ?3))",
                *(entry.id, _MOST_KEPT, _NETWORKS_KEPT),
            )
            drop_unused_networks(store)


def forget(store: Store, entry: Entry, since_import: int) -> None:
    """Go back to the last model that cannot have seen an import, or else to none."""
    for table in ("models", "refits"):
        store.rows(f"DELETE FROM {table} WHERE site = ? AND last_import >= ?", entry.id, since_import)
    drop_unused_networks(store)


def last_refit(store: Store, entry: Entry) -> dict[str, Any] | None:
    """Where the data ended at the last attempt, and what came of it."""
    rows = store.rows(
        "SELECT data_end, outcome FROM refits WHERE site = ? AND json_valid(outcome) ORDER BY rowid DESC LIMIT 1",
        entry.id,
    )
    return next(
        ({"data_end": pd.Timestamp(end, unit="s", tz="UTC")} | json.loads(text) for end, text in rows), None
    )


def drop_unused_networks(store: Store) -> None:
    """Free what no site uses."""
    store.rows("DELETE FROM networks WHERE digest NOT IN (SELECT network FROM models WHERE network NOT NULL)")
