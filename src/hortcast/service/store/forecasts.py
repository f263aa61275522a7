"""The table of forecasts: those that were issued, with their answers, and those that were replayed."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from hortcast.evaluation.risks import CHANCE
from hortcast.evaluation.track_record import BAND, PastForecast
from hortcast.quality.grids import DAY_S
from hortcast.service.store.database import LAST_IMPORT, Entry, Store
from hortcast.service.store.schema import crc, pack_answer, unpack_answer
from hortcast.targets import target_named

THINNED_AFTER_DAYS = 90
_ISSUED = "CAST(strftime('%s', issued_at) AS INTEGER)"


def add(
    store: Store, entry: Entry, target: str, row: PastForecast, now: pd.Timestamp, answer: dict[str, Any]
) -> None:
    """Put a forecast on record."""
    bands, chances = row.bands.tobytes(), row.chances.tobytes()
    store.rows(
        "INSERT INTO forecasts (site, target, origin, issued_at, had_weather, is_replayed, variables, bands, chances, "
        "checksum, answer, last_import) "
        f"VALUES (?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, {LAST_IMPORT})",
        *(entry.id, target, row.origin, now.isoformat(timespec="seconds"), row.had_weather, row.is_replayed),
        *(json.dumps(row.variables), bands, chances, crc(bands + chances), pack_answer(answer)),
    )


def latest_answer(store: Store, entry: Entry, target: str, until: float = math.inf) -> dict[str, Any] | None:
    """The last forecast that had been issued by ``until`` (UTC seconds), or else the one that stands.

    Raises ``Damaged``.
    """
    rows = store.rows(
        f"SELECT answer, issued_at FROM forecasts WHERE {'NOT is_void AND' if until == math.inf else ''} id = "
        f"(SELECT max(id) FROM forecasts WHERE site = ? AND target = ? AND NOT is_replayed AND {_ISSUED} <= ?)",
        entry.id,
        target,
        until,
    )
    return next((unpack_answer(answer) | {"issued_at": issued_at} for answer, issued_at in rows), None)


def past(
    store: Store, entry: Entry, target: str, since: pd.Timestamp, until: pd.Timestamp | None = None
) -> list[PastForecast]:
    """The rows that are scored: at each origin from ``since`` on, the first that was issued, and any replayed one.

    One that was issued late and with weather is left out, since that weather may have been measured. So is one that
    is damaged.
    """
    rows = store.rows(
        "SELECT origin, had_weather, is_replayed, variables, bands, chances, checksum FROM forecasts WHERE id IN "
        "(SELECT min(id) FROM forecasts WHERE site = ? AND target = ? AND origin BETWEEN ? AND ? AND NOT is_void "
        "GROUP BY origin, is_replayed) "
        f"AND (is_replayed OR NOT had_weather OR {_ISSUED} <= origin + ?) AND json_valid(variables)",
        entry.id,
        target,
        since.timestamp(),
        until.timestamp() if until else np.inf,
        min(target_named(target).stale_after.total_seconds(), DAY_S),
    )
    return [
        PastForecast(
            origin,
            bool(had_weather),
            bool(is_replayed),
            variables := json.loads(names),
            np.frombuffer(bands, BAND).reshape(len(variables), -1),
            np.frombuffer(chances, CHANCE),
        )
        for origin, had_weather, is_replayed, names, bands, chances, checksum in rows
        if checksum == crc(bands + chances)
    ]


def void(store: Store, entry: Entry, target: str, since_import: int) -> None:
    """Take off the track record the forecasts that may rest on an import. Issued ones can still be looked up."""
    own, values = "site = ? AND target = ? AND last_import >= ?", (entry.id, target, since_import)
    store.rows(f"DELETE FROM forecasts WHERE {own} AND is_replayed", *values)
    store.rows(f"UPDATE forecasts SET is_void = 1 WHERE {own}", *values)


def is_replay_due(store: Store, entry: Entry, now: pd.Timestamp) -> bool:
    """Whether the site's past has changed since its last replay, or it has had more readings and a day has passed."""
    return not store.rows(
        "SELECT 1 FROM replays WHERE site = ? AND past_revision = ? AND (revision = ? OR abs(? - made_at) < ?)",
        *(entry.id, entry.past_revision, entry.revision, now.timestamp(), DAY_S),
    )


def replace_replayed(
    store: Store, entry: Entry, rows: Mapping[str, Sequence[PastForecast]], now: pd.Timestamp
) -> None:
    """Put some rows, by target, in the place of the site's replayed ones. They rest on the site as in ``entry``."""
    with store.transaction():
        removed = store.rows("DELETE FROM forecasts WHERE site = ? AND is_replayed RETURNING id", entry.id)
        for target, own in rows.items():
            for row in own:
                add(store, entry, target, row, now, {})
        if has_changed := bool(removed) or any(rows.values()):
            store.touch(entry)
        state = entry.revision + has_changed, entry.past_revision, int(now.timestamp())
        store.rows("REPLACE INTO replays VALUES (?, ?, ?, ?)", entry.id, *state)


def thin(store: Store, entry: Entry, now: pd.Timestamp, data_end: pd.Timestamp) -> None:
    """Of the climate forecasts that are old by both the clock and the data, keep those of each day's first origin."""
    own = "FROM forecasts WHERE site = ?1 AND target = 'climate' AND NOT is_replayed AND origin < ?2"
    store.rows(
        f"DELETE {own} AND origin NOT IN (SELECT min(origin) {own} GROUP BY origin / {DAY_S}) AND {_ISSUED} < ?2",
        entry.id,
        int(min(now, data_end).timestamp()) - THINNED_AFTER_DAYS * DAY_S,
    )
