"""The catalogue, in which search looks words up. It is disposable: whatever is wrong with it, it is made anew."""

from __future__ import annotations

import os
import sqlite3

from memwarden.base.files import encode
from memwarden.base.statefiles import CATALOGUE
from memwarden.memory.listing import list_store, signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    T = TypeVar("T")

_FORMAT = 4  # a change to the tables or to the terms needs a new number
_TABLES = f"""
CREATE TABLE IF NOT EXISTS parts (id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, stats BLOB);
CREATE TABLE IF NOT EXISTS passages (
    id INTEGER PRIMARY KEY, part INTEGER, file BLOB, about BLOB, length INTEGER, type TEXT, tags TEXT, time REAL,
    line INTEGER, last_line INTEGER, summary TEXT, text TEXT, terms TEXT
);
CREATE INDEX IF NOT EXISTS passages_by_file ON passages (part, file, about, length);
CREATE TABLE IF NOT EXISTS postings (
    part INTEGER, term TEXT, passage INTEGER, lines TEXT, PRIMARY KEY (part, term, passage)
) WITHOUT ROWID;
PRAGMA user_version = {_FORMAT};
"""


def _use(path: str, patience: float, work: Callable[[sqlite3.Connection], T]) -> T:
    os.close(os.open(path, os.O_CREAT | os.O_RDWR | os.O_NONBLOCK, 0o600))
    database = sqlite3.connect(path, timeout=patience)
    try:
        database.execute("PRAGMA synchronous = OFF")
        found = database.execute("PRAGMA user_version").fetchone()[0]
        if not found:
            database.executescript(f"BEGIN IMMEDIATE; {_TABLES} COMMIT;")
        elif found != _FORMAT:
            raise sqlite3.DatabaseError("another format")
        return work(database)
    finally:
        database.close()


def with_catalogue(state_dir: str, work: Callable[[sqlite3.Connection], T], patience: float = 120) -> T:
    path = CATALOGUE.path(state_dir)
    try:
        return _use(path, patience, work)
    except (sqlite3.DatabaseError, ValueError, KeyError, TypeError) as error:  # the last three: rows that make no sense
        if "locked" in str(error):
            raise
    CATALOGUE.remove(state_dir)
    return _use(path, patience, work)


def store_part(database: sqlite3.Connection, store: str) -> int:
    """The part that holds a store's passages, brought up to date if any file's stats have changed."""
    stats = list_store(store)
    row = database.execute("SELECT id, stats FROM parts WHERE key = ?", [encode(store)]).fetchone()
    if row and row[1] == signature(stats):
        return int(row[0])
    from memwarden.recall.passages import fill_store_part

    return fill_store_part(database, store, stats)
