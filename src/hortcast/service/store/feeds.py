"""When each thing that is fetched last came, when it is next due, and why it last failed."""

from collections.abc import Collection
from typing import Literal, NamedTuple

import pandas as pd

from hortcast.messages import API, Message
from hortcast.service.store.database import Store

Kind = Literal["weather", "history", "prices", "rest"]
ID = "(SELECT id FROM feeds WHERE kind = ? AND key = ?)"


class Turn(NamedTuple):
    """The ``failure`` is that of the last attempt."""

    fetched_at: pd.Timestamp | None
    due_at: pd.Timestamp
    failure: Message | None


def turn(store: Store, kind: Kind, key: str) -> Turn | None:
    """None before the first attempt."""
    query = "SELECT fetched_at, due_at, failure FROM feeds WHERE kind = ? AND key = ?"
    for fetched_at, due_at, failure in store.rows(query, kind, key):
        fetched = None if fetched_at is None else pd.Timestamp(fetched_at, unit="s", tz="UTC")
        return Turn(fetched, pd.Timestamp(due_at, unit="s", tz="UTC"), failure and Message.of(failure))
    return None


def not_due(store: Store, kind: Kind, now: pd.Timestamp) -> set[str]:
    """The keys that can wait."""
    return {
        key
        for (key,) in store.rows("SELECT key FROM feeds WHERE kind = ? AND due_at > ?", kind, now.timestamp())
    }


def succeeded(store: Store, kind: Kind, key: str, now: pd.Timestamp, due_at: pd.Timestamp) -> None:
    """Note that it came. What came is saved after this, in the same transaction."""
    store.rows(
        "INSERT INTO feeds (kind, key, fetched_at, due_at) VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT (kind, key) DO UPDATE SET fetched_at = ?3, due_at = ?4, failure = NULL",
        *(kind, key, int(now.timestamp()), int(due_at.timestamp())),
    )


def failed(store: Store, kind: Kind, key: str, why: Message, due_at: pd.Timestamp) -> bool:
    """Note that it did not come, and give whether the cause is a new one."""
    before, words = turn(store, kind, key), API.words(why)
    store.rows(
        "INSERT INTO feeds (kind, key, due_at, failure) VALUES (?1, ?2, ?3, ?4) "
        "ON CONFLICT (kind, key) DO UPDATE SET due_at = ?3, failure = ?4",
        *(kind, key, int(due_at.ceil("s").timestamp()), words),
    )
    return before is None or before.failure != words


def keep_only(store: Store, kind: Kind, keys: Collection[str]) -> None:
    """Remove all the others, with what was fetched for them."""
    for (key,) in store.rows("SELECT key FROM feeds WHERE kind = ?", kind):
        if key not in keys:
            store.rows("DELETE FROM feeds WHERE kind = ? AND key = ?", kind, key)
