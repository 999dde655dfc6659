"""The database's format. A change needs a new VERSION and a migration.

`copies` has the bytes of each version, compressed, and `files` what each store holds now. A row of `snapshots` is a
reading that found `changes`, and belongs to one of the `events`. `plans` and `steps` are proposals, and plans that are
being applied. `meta` and `store_meta` hold small JSON values. `client_homes` are the client's folders that we have met.

A declared type says what a sound cell holds, which is how `cells` tells damage.
PATH_TEXT is a path or a file name, NAME_TEXT any other text from outside. Neither need be UTF-8.
"""

VERSION = 4
APPLICATION_ID = 0x6D656D77  # "memw"
PAGE_SIZE = 4096

FORMAT_2 = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value JSON_TEXT NOT NULL) WITHOUT ROWID;

CREATE TABLE client_homes (
    folder PATH_TEXT PRIMARY KEY,
    global_config PATH_TEXT NOT NULL,
    memory_base PATH_TEXT NOT NULL
) WITHOUT ROWID;

CREATE TABLE stores (
    id INTEGER PRIMARY KEY,              -- all else refers to this, so a store that moves only changes its path
    path PATH_TEXT NOT NULL UNIQUE,
    kind TEXT NOT NULL,
    project PATH_TEXT,
    anchor PATH_TEXT NOT NULL,           -- while this directory is missing, the store is only out of sight
    mount PATH_TEXT,                     -- the same while this is no mount point
    present INTEGER NOT NULL DEFAULT 0,
    taken TIME_REAL,                     -- when it was last read
    lock_time REAL,                      -- the consolidation lock then
    lock_empty INTEGER,
    lock_touched INTEGER,
    checked INTEGER NOT NULL DEFAULT 0,  -- its last snapshot as of the last check of every store
    judged INTEGER NOT NULL DEFAULT 0,   -- the same for the timer
    stats BLOB,                          -- two caches, each behind a checksum
    measured BLOB
);

CREATE TABLE store_meta (
    store INTEGER NOT NULL REFERENCES stores,
    key TEXT NOT NULL,
    value JSON_TEXT NOT NULL,
    PRIMARY KEY (store, key)
) WITHOUT ROWID;

CREATE TABLE copies (hash HASH_BLOB NOT NULL UNIQUE, size INTEGER NOT NULL, data BLOB NOT NULL);

CREATE TABLE files (
    store INTEGER NOT NULL REFERENCES stores,
    name PATH_TEXT NOT NULL,
    hash HASH_BLOB NOT NULL,
    mode INTEGER NOT NULL,
    PRIMARY KEY (store, name)
) WITHOUT ROWID;

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    store INTEGER NOT NULL REFERENCES stores,
    kind TEXT NOT NULL,
    time TIME_REAL NOT NULL,
    ends TIME_REAL,                      -- until when a consolidation is open
    interrupted INTEGER NOT NULL DEFAULT 0,
    title NAME_TEXT,
    origin TEXT,                         -- who made a plan
    merged PATH_TEXT,                    -- the store that a merge took its notes from
    undoes INTEGER,
    revision INTEGER NOT NULL DEFAULT 1, -- grows with each piece of news; each mark below holds the last it saw
    by_hand INTEGER NOT NULL DEFAULT 0,
    by_timer INTEGER NOT NULL DEFAULT 0,
    by_hook INTEGER NOT NULL DEFAULT 0,
    reviewed INTEGER NOT NULL DEFAULT 0,
    shown INTEGER NOT NULL DEFAULT 0,    -- by `show`, `log` or the page
    harm JSON_TEXT,                      -- what it cost, once that has been counted
    comes_after INTEGER                  -- if it is from a transcript or an archive, the event before it, or 0
);

CREATE TABLE snapshots (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    store INTEGER NOT NULL REFERENCES stores,
    event INTEGER REFERENCES events,     -- NULL for a baseline
    time TIME_REAL NOT NULL,
    lines INTEGER,
    units INTEGER,
    session NAME_TEXT,
    agent NAME_TEXT,
    certain INTEGER NOT NULL DEFAULT 0,  -- that session named the files itself
    doubtful INTEGER NOT NULL DEFAULT 0, -- it is counted as a consolidation's, but may be someone's later work
    git_commit TEXT,
    aged_from REAL,                      -- retention counts from here, if the clock was behind
    follows INTEGER,                     -- if it was learnt out of order, the snapshot that it belongs after, or 0
    source TEXT,                         -- and from where: spool, plan, salvage, transcript or archive
    exact INTEGER NOT NULL DEFAULT 1     -- 0 if its text is partial or uncertain
);

CREATE TABLE changes (
    snapshot INTEGER NOT NULL REFERENCES snapshots,
    name PATH_TEXT NOT NULL,
    old HASH_BLOB,
    old_mode INTEGER,
    new HASH_BLOB,
    new_mode INTEGER,
    PRIMARY KEY (snapshot, name)
) WITHOUT ROWID;

CREATE TABLE plans (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    store INTEGER NOT NULL REFERENCES stores,
    time TIME_REAL NOT NULL,
    title NAME_TEXT NOT NULL,
    reason NAME_TEXT,
    origin TEXT,
    merged PATH_TEXT,
    undoes INTEGER,
    rejected INTEGER NOT NULL DEFAULT 0,
    event INTEGER REFERENCES events,     -- set while it is being applied; NULL for a proposal
    details JSON_TEXT NOT NULL DEFAULT '{}'
);

CREATE TABLE steps (
    plan INTEGER NOT NULL REFERENCES plans ON DELETE CASCADE,
    name PATH_TEXT NOT NULL,
    position INTEGER NOT NULL DEFAULT 0,
    old HASH_BLOB,
    old_mode INTEGER,
    new HASH_BLOB,
    new_mode INTEGER,
    PRIMARY KEY (plan, name)
) WITHOUT ROWID;

CREATE TABLE purged (
    id INTEGER PRIMARY KEY,
    time TIME_REAL NOT NULL,
    hash HASH_BLOB NOT NULL,             -- of a whole version; with a length, of a text; with a store, of a note's name
    length INTEGER,
    store INTEGER REFERENCES stores
);

CREATE TABLE pins (
    id INTEGER PRIMARY KEY,
    store INTEGER NOT NULL REFERENCES stores,
    name PATH_TEXT NOT NULL,
    time TIME_REAL NOT NULL
);

CREATE TABLE transcripts (
    path PATH_TEXT PRIMARY KEY,
    offset INTEGER NOT NULL,             -- how far it has been read
    progress JSON_TEXT NOT NULL          -- and what is needed to go on from there
) WITHOUT ROWID;

CREATE INDEX events_by_store ON events (store, kind);
CREATE INDEX snapshots_by_store ON snapshots (store);
CREATE INDEX snapshots_by_event ON snapshots (event);
CREATE INDEX changes_by_name ON changes (name);
"""
ADDED_IN_3 = """
CREATE TABLE dates (
    hash HASH_BLOB NOT NULL,
    store INTEGER NOT NULL REFERENCES stores,
    modified TIME_REAL NOT NULL,         -- the mtime that a file with this version last had
    PRIMARY KEY (hash, store)
) WITHOUT ROWID;

CREATE TABLE listed (
    event INTEGER NOT NULL,
    hash HASH_BLOB NOT NULL,             -- of a lost statement's words, or the name of a note that was cut off
    let_go TIME_REAL,                    -- when a person decided that it need not come back
    PRIMARY KEY (event, hash)
) WITHOUT ROWID;

CREATE TABLE prompts (
    snapshot INTEGER PRIMARY KEY,
    prompt TEXT NOT NULL                 -- the client's id for the prompt whose turn made it, and never its words
) WITHOUT ROWID;
"""
FORMAT_3 = FORMAT_2 + ADDED_IN_3
ADDED_IN_4 = """
CREATE TABLE named (
    event INTEGER NOT NULL REFERENCES events ON DELETE CASCADE,
    hash HASH_BLOB NOT NULL,             -- of a statement that this `forget` forgot, or this `remember` took back
    PRIMARY KEY (event, hash)
) WITHOUT ROWID;

CREATE TABLE synced_versions (
    store INTEGER NOT NULL REFERENCES stores,
    name PATH_TEXT NOT NULL,
    id TEXT NOT NULL,                    -- a hash of its text and its parents, the same on every machine
    hash HASH_BLOB,                      -- NULL for a removal
    parents TEXT NOT NULL,               -- the nearest of its ancestors that have a row
    unseen TEXT NOT NULL,                -- those in between, which this machine knows only by their ids
    time TIME_REAL NOT NULL,
    needed INTEGER NOT NULL DEFAULT 0,   -- some machine may still write on from it
    PRIMARY KEY (store, name, id)
) WITHOUT ROWID;

CREATE TABLE told (
    audience TEXT NOT NULL,              -- by_hand, by_timer, by_hook or claude
    subject NAME_TEXT NOT NULL,          -- a finding's rule, and a hash of what it is about
    time TIME_REAL NOT NULL,
    PRIMARY KEY (audience, subject)
) WITHOUT ROWID;

CREATE TABLE circumstances (
    snapshot INTEGER PRIMARY KEY,
    watched INTEGER NOT NULL DEFAULT 0,  -- a session made it by its own call while a person was there
    had_read NAME_TEXT                   -- the web pages and MCP tools that its turn had read by then
) WITHOUT ROWID;

CREATE TABLE news (
    snapshot INTEGER NOT NULL,           -- with the name, a change to a rule or a suspicious addition
    name PATH_TEXT NOT NULL,
    sign TEXT,                           -- what makes it suspicious
    answered_by INTEGER,                 -- the plan's event; 0 for `ack`; NULL while it waits
    PRIMARY KEY (snapshot, name)
) WITHOUT ROWID;

CREATE TABLE answers (
    plan INTEGER NOT NULL,               -- the event of the plan that gave it
    event INTEGER NOT NULL,
    hash HASH_BLOB,                      -- as in `listed`; NULL if the plan closed the event
    came_back INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE reviews (
    plan INTEGER PRIMARY KEY,
    first INTEGER NOT NULL               -- the first of the plans that one review applied, which are undone as one
) WITHOUT ROWID;
"""
TABLES = FORMAT_3 + ADDED_IN_4

IN_ORDER = "follows IS NULL"  # a snapshot that was not learnt afterwards
_IS_HARMLESS = """events.kind = 'consolidation' AND coalesce(harm, '') LIKE '{"statements": 0, "unreachable": 0,%'"""
UNACCEPTED = "events.kind IN ('consolidation', 'loss') AND reviewed < revision"  # in any format
UNREVIEWED = f"{UNACCEPTED} AND NOT ({_IS_HARMLESS})"
