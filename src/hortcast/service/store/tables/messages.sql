-- Tables of version 6. Times are UTC seconds.

-- Whatever has an outbox: each recipient, and the webhook. `failure` is why the last attempt failed.
CREATE TABLE receivers (
    id INTEGER PRIMARY KEY AUTOINCREMENT, sent_at INTEGER, sent BLOB, failed_at INTEGER, failure TEXT,
    attempts INTEGER NOT NULL DEFAULT 0, retry_at INTEGER NOT NULL DEFAULT 0, dropped INTEGER NOT NULL DEFAULT 0);
INSERT INTO receivers (id) VALUES (0);

CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, receiver INTEGER NOT NULL REFERENCES receivers ON DELETE CASCADE,
    site INTEGER REFERENCES sites ON DELETE CASCADE, series TEXT, written_at INTEGER NOT NULL, content BLOB NOT NULL);
CREATE INDEX outbox_by_receiver ON outbox (receiver);

CREATE TABLE recipients (
    receiver INTEGER PRIMARY KEY REFERENCES receivers ON DELETE CASCADE, name TEXT NOT NULL UNIQUE,
    added_at INTEGER NOT NULL, url TEXT NOT NULL, description TEXT NOT NULL, is_sms INTEGER NOT NULL,
    link TEXT NOT NULL, briefing_at TEXT, quiet_from TEXT, quiet_until TEXT, fahrenheit INTEGER NOT NULL,
    feet INTEGER NOT NULL, has_every_site INTEGER NOT NULL, weekly INTEGER NOT NULL);
CREATE TABLE recipient_sites (
    receiver INTEGER NOT NULL REFERENCES recipients ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, PRIMARY KEY (receiver, site));

-- The local date of the last briefing about a recipient's houses in one time zone.
CREATE TABLE briefings (
    receiver INTEGER NOT NULL REFERENCES recipients ON DELETE CASCADE, timezone TEXT NOT NULL, date TEXT NOT NULL,
    PRIMARY KEY (receiver, timezone));

-- The sites that have had a current forecast. Of any other, it is no news that it has none.
CREATE TABLE watched_sites (site INTEGER PRIMARY KEY REFERENCES sites ON DELETE CASCADE);

-- What each receiver was last told of each topic of a site. `told.Told` describes the columns.
CREATE TABLE told (
    receiver INTEGER NOT NULL REFERENCES receivers ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE, topic TEXT NOT NULL,
    stands INTEGER NOT NULL DEFAULT 1, occasions TEXT NOT NULL DEFAULT '', told_at INTEGER,
    is_relapse INTEGER NOT NULL DEFAULT 0, clear_since INTEGER, PRIMARY KEY (site, receiver, topic));

-- The outside monitor, and the broker that Home Assistant listens to.
CREATE TABLE outlets (name TEXT PRIMARY KEY, url TEXT NOT NULL, username TEXT, password TEXT);

-- Tells this service's sensors from another's on the same broker.
CREATE TABLE installation (id TEXT NOT NULL);
INSERT INTO installation VALUES (lower(hex(randomblob(4))));

-- Until version 5 only the webhook was told: a row for each risk that stood, and one for the status.
INSERT OR IGNORE INTO watched_sites SELECT site FROM alerts;
INSERT INTO told (receiver, site, topic) SELECT 0, site, 'risk ' || risk FROM alerts WHERE risk NOT GLOB 'status: *';
INSERT OR IGNORE INTO told (receiver, site, topic, occasions)
    SELECT 0, site, 'forecast', substr(risk, 9) FROM alerts WHERE risk IN ('status: stale', 'status: failed');
INSERT INTO told (receiver, site, topic) SELECT 0, site, column1
    FROM alerts, (VALUES ('sight'), ('sensor temp_air'), ('sensor relative_humidity'), ('sensor co2'))
    WHERE risk = 'status: partly_blind';
DROP TABLE alerts;
