CREATE TABLE connections (
    id INTEGER PRIMARY KEY AUTOINCREMENT, site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    name TEXT NOT NULL, settings TEXT NOT NULL, found TEXT NOT NULL, digests TEXT NOT NULL DEFAULT '',
    last_reading INTEGER, UNIQUE (site, name));
-- How far each has been read, by keys that are its kind's own.
CREATE TABLE positions (
    connection INTEGER NOT NULL REFERENCES connections ON DELETE CASCADE, key TEXT NOT NULL, value TEXT NOT NULL,
    PRIMARY KEY (connection, key)) WITHOUT ROWID;
-- Messages that a broker has been thanked for, and that are not imported yet.
CREATE TABLE inbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT, connection INTEGER NOT NULL REFERENCES connections ON DELETE CASCADE,
    time INTEGER NOT NULL, readings TEXT NOT NULL);
CREATE INDEX inbox_by_connection ON inbox (connection);
-- The last message of each topic, by which a repeat is known.
CREATE TABLE topics (
    connection INTEGER NOT NULL REFERENCES connections ON DELETE CASCADE, topic TEXT NOT NULL, last TEXT NOT NULL,
    PRIMARY KEY (connection, topic)) WITHOUT ROWID;
-- The name by which brokers keep this store's sessions.
CREATE TABLE listener (name TEXT NOT NULL);
INSERT INTO listener VALUES (lower(hex(randomblob(4))));
ALTER TABLE imports ADD COLUMN connection TEXT NOT NULL DEFAULT ''
