"""From each released format to the current one, whole or not at all.

Format 1's rows are copied into a new database, which replaces the old one in one rename. Format 2 gains the tables of
format 3, and format 3 those of format 4. Each then goes through `STEPS_FROM_3`, in the same transaction.
"""

import json
import marshal
import os
import re
from collections.abc import Iterable
from contextlib import suppress

from memwarden.base.files import encode, names_in, remove
from memwarden.base.records import Json
from memwarden.history.db import schema
from memwarden.history.db.cells import tables_of
from memwarden.history.db.connection import Database, Row, new_database
from memwarden.history.db.schema import IN_ORDER
from memwarden.history.db.snapshots import CHANGES, UNDATED
from memwarden.history.records import digest
from memwarden.memory.listing import INDEX

FORMAT_1 = """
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
FORMATS = {1: FORMAT_1, 2: schema.FORMAT_2, 3: schema.FORMAT_3, 4: schema.TABLES}

_KEYED_BY_PATH = ("told cut", "told predecessor", "successor", "exchanged")  # format 1 put a store's path after these


def _store_from_1(row: Json) -> Json:
    lock = {}
    with suppress(TypeError, ValueError):  # it had none
        time, empty, touched = json.loads(row["lock"])
        lock = {"lock_time": time, "lock_empty": empty, "lock_touched": touched}
    kept = {name: value for name, value in row.items() if name not in ("lock", "stats", "measured")}
    return kept | lock | {"checked": row.get("judged", 0)}


def _step_from_1(row: Json) -> Json:
    """Format 1 sorted a plan's steps as it read them: notes, lists, the index, removals."""
    name = str(row["name"])
    return row | {"position": 3 if not row.get("new") else 2 if name == INDEX else int(name.startswith("MEMORY-"))}


def _row_from_1(table: str, row: Json) -> Json:
    return {"stores": _store_from_1, "steps": _step_from_1}.get(table, dict)(row)


def _rekey_meta(database: Database) -> None:
    """Keys no longer hold a store's path, and values are no longer read by position."""
    for key, value in database.rows("SELECT key, value FROM meta"):
        kind, _, path = os.fsdecode(key).partition(" /")
        if kind in _KEYED_BY_PATH:
            database.insert("stores", "IGNORE", path=f"/{path}", kind="project", anchor=os.path.dirname(f"/{path}"))
            store = database.value("SELECT id FROM stores WHERE path = ?", f"/{path}")
            if kind != "successor":  # a cache
                database.insert("store_meta", "REPLACE", store=store, key=kind, value=value)
        if kind in _KEYED_BY_PATH or key == "limits":
            database.rows("DELETE FROM meta WHERE key = ?", key)
        elif kind.startswith("limits ") and isinstance(limits := json.loads(value), list):
            named = dict(zip(("lines", "units", "source", "version"), limits))
            database.insert("meta", "REPLACE", key=key, value=json.dumps(named))


def _undate(database: Database) -> None:
    """Format 1 did not note when the clock was behind. What has been thinned out already is beyond help."""
    latest = 0.0
    thinned = json.loads(database.value("SELECT value FROM meta WHERE key = 'thinned'") or "0")
    for number, time in database.rows("SELECT id, time FROM snapshots ORDER BY id"):
        if thinned < time < latest - 3600:
            database.update("snapshots", number, aged_from=UNDATED)
        latest = max(latest, time)
    database.insert("meta", "REPLACE", key="clock", value=json.dumps(latest))


def _remember_purges(database: Database) -> None:
    """Format 1 has only the title of a purge's event to say which note it was."""
    for store, time, title in database.rows("SELECT store, time, title FROM events WHERE title LIKE 'purge of %'"):
        if named := re.match(r"(?si)purge of (.*?\.md) \(", title):
            database.insert("purged", time=time, hash=digest(encode(named[1])), store=store)


def _finish_from_1(database: Database) -> None:
    """What format 2 holds beyond the rows of format 1."""
    _rekey_meta(database)
    _undate(database)
    _remember_purges(database)
    database.rows(  # what a later reading added to a consolidation may be someone else's work
        "UPDATE snapshots SET doubtful = 1 WHERE agent IS NULL"
        " AND event IN (SELECT id FROM events WHERE kind = 'consolidation')"
        " AND id > (SELECT min(id) FROM snapshots AS first WHERE first.event = snapshots.event)"
    )
    derive_present(database)


def derive_present(database: Database) -> None:
    """A file's present version is the one that its last change left."""
    last = f"SELECT store, name, new, new_mode, max(snapshot) FROM {CHANGES} WHERE {IN_ORDER} GROUP BY store, name"
    for store, name, new, mode, _ in database.rows(last):
        if new:
            database.insert("files", "REPLACE", store=store, name=name, hash=new, mode=mode or 0o100644)
        else:
            database.rows("DELETE FROM files WHERE store = ? AND name = ?", store, name)


def reserve_numbers(database: Database, used: Iterable[tuple[str, int]]) -> None:
    """The number of an event or a proposal that is gone must not be given out again."""
    for table, number in used:
        highest = database.value("SELECT max(seq) FROM sqlite_sequence WHERE name = ?", table) or 0
        database.rows("DELETE FROM sqlite_sequence WHERE name = ?", table)
        database.insert("sqlite_sequence", name=table, seq=max(number, highest))


def _remove_retired_files(directory: str) -> None:
    from shutil import rmtree

    rmtree(os.path.join(directory, "stamps"), ignore_errors=True)
    for name in names_in(directory):
        if name.startswith("state.db.salvage") or name == "state.db.scratch":
            remove(os.path.join(directory, name))


def _date_present_files(database: Database, old_stats: Iterable[Row]) -> None:
    """Earlier formats knew a file's mtime only in the cache of its store's stats."""
    for store, stats in old_stats:
        with suppress(ValueError, EOFError, TypeError):  # there is no such cache
            listing = marshal.loads(stats)
            for name, hashed in database.rows("SELECT name, hash FROM files WHERE store = ?", store):
                if name in listing and 0 < (modified := listing[name][2] / 1e9) < 1e11:
                    database.insert("dates", "REPLACE", hash=hashed, store=store, modified=modified)


def _hide_paths_in_offsets(database: Database) -> None:
    """Format 2 kept the paths of the notes that a transcript shows, and a name may hold what is later purged."""
    for path, progress in database.rows("SELECT path, progress FROM transcripts"):
        saved = json.loads(progress)
        saved["seen"] = {digest(encode(file)).hex(): key for file, key in saved["seen"].items()}
        database.rows("UPDATE transcripts SET progress = ? WHERE path = ?", json.dumps(saved), path)


def _add_tables(database: Database, script: str) -> None:
    """Run a script's statements one by one, since `executescript` would commit."""
    for statement in script.split(";\n"):
        database.rows(statement)


def _finish_from_2(database: Database) -> None:
    _add_tables(database, schema.ADDED_IN_3)
    _date_present_files(database, database.rows("SELECT id, substr(stats, 5) FROM stores"))  # after the checksum
    _hide_paths_in_offsets(database)
    database.insert("meta", "REPLACE", key="waiting", value=database.waiting_events())


def _finish_from_3(database: Database) -> None:
    from memwarden.history.db.steps_from_3 import STEPS_FROM_3  # they load most of history

    for step in STEPS_FROM_3:
        step(database)


def _migrate_from_1(old: Database) -> None:
    _remove_retired_files(old.directory)
    with new_database(old.directory) as new:
        for table in tables_of(FORMAT_1):
            for row in old.each(f"SELECT * FROM {table.name}"):
                new.insert(table.name, **_row_from_1(table.name, dict(row)))
        reserve_numbers(new, old.each("SELECT name, seq FROM sqlite_sequence"))
        _finish_from_1(new)
        _date_present_files(new, old.rows("SELECT id, stats FROM stores"))
        _finish_from_3(new)


def migrate(database: Database, number: int) -> None:
    """Bring a database of format `number`, and the files beside it, to the current format."""
    if number == 1:
        _migrate_from_1(database)
        return
    database.connection.executescript("PRAGMA secure_delete = ON; BEGIN")
    if number == 2:
        _finish_from_2(database)
    _add_tables(database, schema.ADDED_IN_4)
    _finish_from_3(database)
    database.rows(f"PRAGMA user_version = {schema.VERSION}")
    database.commit()
