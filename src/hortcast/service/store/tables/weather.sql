-- Tables of version 6. What is fetched belongs to a place or a zone, which houses share. It goes when none uses it.

-- The key is a place for the kinds weather and history, a zone for prices, and an outside service for rest.
CREATE TABLE feeds (
    id INTEGER PRIMARY KEY,
    kind TEXT NOT NULL,
    key TEXT NOT NULL,
    fetched_at INTEGER,
    due_at INTEGER NOT NULL,
    failure TEXT,
    UNIQUE (kind, key)
);

-- The latest that was said of each hour of a day in UTC, be it past or to come.
CREATE TABLE weather_days (
    feed INTEGER NOT NULL REFERENCES feeds ON DELETE CASCADE,
    day INTEGER NOT NULL,
    hours BLOB NOT NULL,
    PRIMARY KEY (feed, day)
) WITHOUT ROWID;

CREATE TABLE weather_forecasts (
    feed INTEGER NOT NULL REFERENCES feeds ON DELETE CASCADE,
    issued_at INTEGER NOT NULL,
    hours BLOB NOT NULL,
    PRIMARY KEY (feed, issued_at)
);

CREATE TABLE zone_prices (
    feed INTEGER PRIMARY KEY REFERENCES feeds ON DELETE CASCADE,
    content BLOB NOT NULL
);

CREATE TABLE entsoe_token (token TEXT NOT NULL)
