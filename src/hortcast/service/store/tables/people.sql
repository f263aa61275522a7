-- People, and how they are recognised. Of a password, a cookie, a token or a link only the hash is kept.

-- One who is invited has no password yet. Names that differ only in letter case fold to the same.
CREATE TABLE people (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, folded_name TEXT NOT NULL UNIQUE,
    is_owner INTEGER NOT NULL, password TEXT,
    invitation BLOB UNIQUE, invited_until INTEGER, invited_by INTEGER REFERENCES people ON DELETE CASCADE);
CREATE TABLE rights (
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE,
    site INTEGER NOT NULL REFERENCES sites ON DELETE CASCADE,
    action TEXT NOT NULL, PRIMARY KEY (person, site));
-- One without a person was started by the printed link or the service's token.
CREATE TABLE sessions (
    hash BLOB PRIMARY KEY, person INTEGER REFERENCES people ON DELETE CASCADE, used_at INTEGER NOT NULL);
-- One without a site is for all that its maker has.
CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT, hash BLOB NOT NULL UNIQUE,
    person INTEGER NOT NULL REFERENCES people ON DELETE CASCADE, label TEXT NOT NULL, action TEXT NOT NULL,
    site INTEGER REFERENCES sites ON DELETE CASCADE, made_at INTEGER NOT NULL, used_at INTEGER);
CREATE TABLE sign_in_links (hash BLOB PRIMARY KEY, valid_until INTEGER NOT NULL);
-- A store and its backups share this, and no other has it.
CREATE TABLE identity AS SELECT lower(hex(randomblob(6))) AS name
