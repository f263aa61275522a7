"""The store's tables, and how those of earlier releases become them."""

import json
import sqlite3
import time
import zlib
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files
from typing import Any

import numpy as np

from hortcast.config import SiteConfig
from hortcast.errors import Damaged
from hortcast.evaluation.risks import CHANCE, key_of
from hortcast.forecasters.base import stored_in
from hortcast.ingest.columns.names import Source, meaning_of
from hortcast.ingest.columns.neighbours import setting_of
from hortcast.ingest.series.batches import Column
from hortcast.messages import Message
from hortcast.quality.grids import DAY_S
from hortcast.storage.packing import checksum, pack

SCHEMA_VERSION = 6
# A reading's second of its day, the number of the import that gave it, and its value.
STORED_POINT = np.dtype([("time", "<u4"), ("source", "<u4"), ("value", "<f8")])
_UNSOURCED_POINT = np.dtype([("time", "<i8"), ("value", "<f8")])
_SCORED_SECONDS = 15 * DAY_S  # before a site's last forecast: no older chance is scored again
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
            column, config = _column_of_version_1(heading), SiteConfig.model_validate_json(settings)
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


def to_version_5(connection: sqlite3.Connection) -> None:
    """Keep imports, and mark readings, models and forecasts with theirs. All that is there counts as the first."""
    run, site = connection.execute, "site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE"
    run(
        f"CREATE TABLE layouts (id INTEGER PRIMARY KEY, {site}, latest INTEGER, "
        "chain INTEGER NOT NULL DEFAULT 0, about TEXT NOT NULL)"
    )
    run("CREATE INDEX layouts_by_site ON layouts (site)")
    facts = "received_at, filename, is_named, corrects, vouches, first, last, new, changed, leans, fills_past, asks"
    run(
        f"CREATE TABLE imports ({site}, number INTEGER NOT NULL, {facts}, layout, base, "
        "content BLOB, UNIQUE (site, number))"
    )
    run("ALTER TABLE sites ADD COLUMN last_import INTEGER NOT NULL DEFAULT 0")
    run("ALTER TABLE sites ADD COLUMN last_backfill INTEGER NOT NULL DEFAULT 0")
    run("ALTER TABLE forecasts ADD COLUMN is_void INTEGER NOT NULL DEFAULT 0")
    for table in ("forecasts", "refits"):
        run(f"ALTER TABLE {table} ADD COLUMN last_import INTEGER NOT NULL DEFAULT 1")
    for table in ("models", "series", "readings"):
        run(f"ALTER TABLE {table} RENAME TO old_{table}")
    run(
        f"CREATE TABLE models (id INTEGER PRIMARY KEY AUTOINCREMENT, {site}, content BLOB NOT NULL, "
        "network TEXT, last_import INTEGER NOT NULL)"
    )
    run("CREATE INDEX models_by_site ON models (site)")
    run("INSERT INTO models SELECT id, site, content, network, 1 FROM old_models")
    run(
        f"CREATE TABLE series (id INTEGER PRIMARY KEY AUTOINCREMENT, {site}, heading TEXT NOT NULL, checksum INTEGER)"
    )
    run("CREATE INDEX series_by_site ON series (site)")
    run("INSERT INTO series SELECT id, site, heading, checksum FROM old_series")
    run(
        "CREATE TABLE readings (series INTEGER NOT NULL REFERENCES series ON DELETE CASCADE, day INTEGER NOT NULL, "
        "count INTEGER NOT NULL, checksum INTEGER, points BLOB NOT NULL, PRIMARY KEY (series, day))"
    )
    for series, day, content, known in run("SELECT series, day, points, checksum FROM old_readings"):
        if crc(content) == known:  # a damaged day stays as it is, and is told of when it is read
            old = np.frombuffer(content, _UNSOURCED_POINT)
            content = np.rec.fromarrays(
                [old["time"] % DAY_S, np.ones(len(old)), old["value"]], STORED_POINT
            ).tobytes()
            known = crc(content)
        count = len(content) // STORED_POINT.itemsize
        run("INSERT INTO readings VALUES (?, ?, ?, ?, ?)", (series, day, count, known, content))
    for table in ("readings", "series", "models"):
        run(f"DROP TABLE old_{table}")
    for number, settings in run(
        "SELECT id, settings FROM sites WHERE id IN (SELECT site FROM series)"
    ).fetchall():
        _first_import(connection, number, settings)


def to_version_6(connection: sqlite3.Connection) -> None:
    """Add the tables of a service that runs by itself."""
    for subject in ("connections", "weather", "messages", "people"):
        for statement in (files(__package__) / "tables" / f"{subject}.sql").read_text("utf-8").split(";"):
            connection.execute(statement)


def _first_import(connection: sqlite3.Connection, site: int, settings: str) -> None:
    run = connection.execute
    arrivals: dict[str, int] = {}
    rows = run("SELECT id, heading, checksum FROM series WHERE site = ? ORDER BY id", [site]).fetchall()
    for number, heading, known in rows:
        with suppress(ValueError, TypeError):  # its site fails with the cause, and the others go on
            column, config = Column.from_text(heading), SiteConfig.model_validate_json(settings)
            column = replace(column, arrival=arrivals.setdefault(column.file, len(arrivals)))
            # An answer was written into the description, where it could not be taken back.
            if said := setting_of(column.heading, config.for_file(column.path).columns):
                own = meaning_of(column.heading)
                unit = column.unit if not said.unit else own.unit.text if own.unit else None
                quantity = own.quantity if said.quantity and column.quantity != "harvest" else column.quantity
                column = replace(column, quantity=quantity, unit=unit)
            if crc(heading) == known:
                run("UPDATE series SET heading = ?1, checksum = crc(?1) WHERE id = ?2", (column.text, number))
    about = json.dumps([[row[0] for row in rows], [], "{}"])
    layout = run("INSERT INTO layouts (site, about) VALUES (?, ?) RETURNING id", (site, about)).fetchone()[0]
    run(
        f"INSERT INTO imports SELECT ?1, 1, ?2, '', 0, 0, 0, coalesce(min(day), 0) * {DAY_S}, "
        f"(coalesce(max(day), 0) + 1) * {DAY_S} - 1, coalesce(sum(count), 0), 0, 0, 0, 0, ?3, NULL, NULL "
        "FROM series JOIN readings ON series = id WHERE site = ?1",
        (site, int(time.time()), layout),
    )
    run("UPDATE sites SET last_import = 1 WHERE id = ?", [site])


def _column_of_version_1(text: str) -> Column:
    """As the first release stored it, with a row's cultivar and plot among the qualifiers."""
    _, name, qualifiers, unit_row, quantity, unit, compartment, cultivar, plot, daily, on_change = json.loads(
        text
    )
    tags = tuple(each for each in (cultivar, plot) if each and each in qualifiers)
    own = tuple(each for each in qualifiers if each not in tags)
    sources = (Source("plot", "", plot),) if plot else ()
    return Column(name, own, unit_row, quantity, unit, compartment, cultivar, sources, daily, on_change, tags)


MIGRATIONS = {1: to_version_2, 2: to_version_3, 3: to_version_4, 4: to_version_5, 5: to_version_6}
