"""The database's format. docs/state.md explains it; a change needs a new VERSION and a migration."""

VERSION = 1
APPLICATION_ID = 0x6D656D77  # "memw"

# A NAME_TEXT column holds a file name, which need not be UTF-8: see `state.State.rows`.
TABLES = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE stores (
    id INTEGER PRIMARY KEY,
    path NAME_TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    project NAME_TEXT,
    anchor NAME_TEXT NOT NULL,          -- while this directory is missing, the store is only out of sight
    mount NAME_TEXT,                    -- the same while this is no mount point
    present INTEGER NOT NULL DEFAULT 0,
    taken REAL,                         -- the time of the last snapshot
    lock TEXT,                          -- the consolidation lock at that time, as JSON
    judged INTEGER NOT NULL DEFAULT 0,  -- the last snapshot that a check has searched for a loss
    stats BLOB,                         -- a cache: the files' stats at the last snapshot
    measured TEXT                       -- a cache: the index's measure, as JSON
);

CREATE TABLE copies (hash BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, data BLOB NOT NULL);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    store INTEGER NOT NULL REFERENCES stores,
    kind TEXT NOT NULL,
    time REAL NOT NULL,
    ends REAL,                          -- until when a consolidation is open
    interrupted INTEGER NOT NULL DEFAULT 0,
    title NAME_TEXT,
    merged NAME_TEXT,                   -- the store that a merge took its notes from
    undoes INTEGER,
    revision INTEGER NOT NULL DEFAULT 1,  -- grows with each piece of news; each mark below holds the last it saw
    by_hand INTEGER NOT NULL DEFAULT 0,
    by_timer INTEGER NOT NULL DEFAULT 0,
    by_hook INTEGER NOT NULL DEFAULT 0,
    reviewed INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX events_by_store ON events (store, kind);

CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    store INTEGER NOT NULL REFERENCES stores,
    event INTEGER REFERENCES events,    -- NULL for a baseline
    time REAL NOT NULL,
    lines INTEGER,
    units INTEGER,
    session NAME_TEXT,
    agent NAME_TEXT,
    git_commit TEXT
);
CREATE INDEX snapshots_by_store ON snapshots (store);
CREATE INDEX snapshots_by_event ON snapshots (event);

CREATE TABLE changes (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    name NAME_TEXT NOT NULL,
    old BLOB,
    old_mode INTEGER,
    new BLOB,
    new_mode INTEGER,
    PRIMARY KEY (snapshot, name)
) WITHOUT ROWID;

CREATE TABLE plans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    store INTEGER NOT NULL REFERENCES stores,
    time REAL NOT NULL,
    title NAME_TEXT NOT NULL,
    reason NAME_TEXT,
    origin TEXT,
    merged NAME_TEXT,
    undoes INTEGER,
    rejected INTEGER NOT NULL DEFAULT 0,
    event INTEGER REFERENCES events     -- set while it is being applied; NULL for a proposal
);

CREATE TABLE steps (
    plan INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    name NAME_TEXT NOT NULL,
    old BLOB,
    old_mode INTEGER,
    new BLOB,
    new_mode INTEGER,
    PRIMARY KEY (plan, name)
) WITHOUT ROWID;
"""
