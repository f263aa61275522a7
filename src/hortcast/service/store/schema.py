"""The store's tables, and how those of earlier releases become them."""

import json
import sqlite3
import zlib
from dataclasses import replace
from typing import Any

import numpy as np

from hortcast.config import SiteConfig
from hortcast.errors import Damaged
from hortcast.evaluation.risks import CHANCE, key_of
from hortcast.forecasters.base import stored_in
from hortcast.ingest.batches import Column
from hortcast.messages import Message
from hortcast.storage.packing import checksum, pack

SCHEMA_VERSION = 4
_SCORED_SECONDS = 15 * 86400  # before a site's last forecast: no older chance is scored again
# A new store is made as the first release made it, and then migrated like any other.
FIRST_SCHEMA = """
CREATE TABLE sites (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL UNIQUE, settings TEXT NOT NULL,
    timezone TEXT, revision INTEGER NOT NULL DEFAULT 0, climate_day INTEGER NOT NULL DEFAULT 0);
CREATE TABLE series (
    id INTEGER PRIMARY KEY, site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, heading TEXT NOT NULL,
    UNIQUE (site, heading));
CREATE TABLE readings (
    series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE, day INTEGER NOT NULL, points BLOB NOT NULL,
    PRIMARY KEY (series, day));
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT, site INTEGER NOT NULL UNIQUE REFERENCES sites ON DELETE CASCADE,
    content BLOB NOT NULL);
CREATE TABLE refits (
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, data_end INTEGER NOT NULL, outcome TEXT NOT NULL);
CREATE INDEX refits_by_site ON refits (site);
CREATE TABLE forecasts (
    id INTEGER PRIMARY KEY, site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, target TEXT NOT NULL,
    origin INTEGER NOT NULL, issued_at TEXT NOT NULL, had_weather INTEGER NOT NULL, variables TEXT NOT NULL,
    bands BLOB NOT NULL, answer BLOB NOT NULL);
CREATE INDEX forecasts_by_origin ON forecasts (site, target, origin);
CREATE TABLE alerts (
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, risk TEXT NOT NULL, PRIMARY KEY (site, risk));
PRAGMA user_version = 1;
"""


def crc(content: object) -> int | None:
    """The checksum of a stored value, which SQL has under the same name. SQLite itself keeps none."""
    return (
        zlib.crc32(content.encode() if isinstance(content, str) else content)
        if isinstance(content, str | bytes)
        else None
    )


def pack_answer(answer: dict[str, Any]) -> bytes:
    """JSON for an ``answer`` column, at about a quarter of its size."""
    return zlib.compress(json.dumps(answer, separators=(",", ":")).encode())


def unpack_answer(packed: bytes) -> dict[str, Any]:
    """JSON from an ``answer`` column, whose compression has a checksum of its own."""
    try:
        return json.loads(zlib.decompress(packed))
    except (zlib.error, ValueError, TypeError) as error:
        raise Damaged(Message("service.damaged_record")) from error


def split_model(content: bytes) -> tuple[bytes, str, bytes]:
    """A saved model as its own small part, and the digest and bytes of its network, which sites may share."""
    header, arrays = stored_in(content, Message("service.the_store"))
    network = {key: array for key, array in arrays.items() if key.startswith("network.")}
    own = {key: array for key, array in arrays.items() if key not in network}
    return (
        pack({key: header[key] for key in ("target", "name", "settings")}, own),
        checksum({}, network),
        pack({}, network),
    )


def to_version_2(connection: sqlite3.Connection) -> None:
    """Add checksums, keep each network once, and describe the series in their present form."""
    run = connection.execute
    for table, content in (
        ("sites", "settings"),
        ("series", "heading"),
        ("readings", "points"),
        ("forecasts", "bands"),
    ):
        run(f"ALTER TABLE {table} ADD COLUMN checksum INTEGER")
        run(f"UPDATE {table} SET checksum = crc({content})")
    run("ALTER TABLE sites DROP COLUMN climate_day")
    run("CREATE TABLE networks (digest TEXT PRIMARY KEY, content BLOB NOT NULL)")
    run("ALTER TABLE models ADD COLUMN network TEXT")
    for (number,) in run("SELECT id FROM models").fetchall():
        try:
            own, digest, network = split_model(
                run("SELECT content FROM models WHERE id = ?", [number]).fetchone()[0]
            )
        except Damaged:
            continue  # it is replaced when its site is next forecast
        run("INSERT OR IGNORE INTO networks VALUES (?, ?)", (digest, network))
        run("UPDATE models SET content = ?, network = ? WHERE id = ?", (own, digest, number))
    for number, heading, settings in run(
        "SELECT series.id, heading, settings FROM series JOIN sites ON site = sites.id"
    ).fetchall():
        try:
            column, config = Column.from_version_1(heading), SiteConfig.model_validate_json(settings)
        except (ValueError, TypeError):
            continue  # its site fails with the cause, and the others go on
        # These times were moved to their periods' starts as they came in, and must not move again.
        was_moved = config.time_marks == "end" and not column.daily
        text = (replace(column, marks="start") if was_moved else column).text
        run("UPDATE series SET heading = ?1, checksum = crc(?1) WHERE id = ?2", (text, number))


def to_version_3(connection: sqlite3.Connection) -> None:
    """Give each site a place for its plan, its prices of power and the advice that it was given."""
    site = "site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE"
    connection.execute(
        f"CREATE TABLE schedules ({site}, kind TEXT NOT NULL, content BLOB NOT NULL, PRIMARY KEY (site, kind))"
    )
    connection.execute(
        f"CREATE TABLE advice (id INTEGER PRIMARY KEY AUTOINCREMENT, {site}, origin INTEGER NOT NULL, "
        "answer BLOB NOT NULL)"
    )
    connection.execute("CREATE INDEX advice_by_origin ON advice (site, origin)")


def to_version_4(connection: sqlite3.Connection) -> None:
    """Let the table of forecasts hold replayed ones, and the chances that each gave."""
    run = connection.execute
    run("ALTER TABLE sites ADD COLUMN past_revision INTEGER NOT NULL DEFAULT 0")
    run("ALTER TABLE forecasts ADD COLUMN is_replayed INTEGER NOT NULL DEFAULT 0")
    run("ALTER TABLE forecasts ADD COLUMN chances BLOB NOT NULL DEFAULT x''")
    run(
        "CREATE TABLE replays (site INTEGER PRIMARY KEY REFERENCES sites ON DELETE CASCADE, "
        "revision INTEGER NOT NULL, past_revision INTEGER NOT NULL, made_at INTEGER NOT NULL)"
    )
    for number, bands, packed in run(
        "SELECT id, bands, answer FROM forecasts AS own WHERE target = 'climate' AND checksum = crc(bands) AND "
        "origin >= (SELECT max(origin) FROM forecasts WHERE site = own.site AND target = 'climate') - ?",
        [_SCORED_SECONDS],
    ).fetchall():
        try:
            risks = unpack_answer(packed)["risks"]
        except Damaged:
            continue
        rows = [(key_of(risk["limit"]), risk["probability"], risk["last_week"]) for risk in risks]
        chances = np.array(rows, CHANCE).tobytes()
        run(
            "UPDATE forecasts SET chances = ?, checksum = ? WHERE id = ?",
            (chances, crc(bands + chances), number),
        )


MIGRATIONS = {1: to_version_2, 2: to_version_3, 3: to_version_4}
