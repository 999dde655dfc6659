"""Make all that is derived anew; and from a damaged database, salvage what can be read."""

import os
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, suppress

from memwarden.admin.verify import damage_in, missing_copies
from memwarden.base.config import Config
from memwarden.base.files import names_in, read_file, remove
from memwarden.base.jsonfile import Json
from memwarden.base.state import DATABASE, Damaged, Row, State, connect, create_database, database, explaining, locked
from memwarden.client.limits import CACHE
from memwarden.history.copies import unpack
from memwarden.history.events import write_diff
from memwarden.history.snapshots import CHECKED
from memwarden.history.spool import SPOOL
from memwarden.recall.database import FILE as SEARCH_INDEX

SET_ASIDE = DATABASE + ".damaged-"
_TABLES = ("meta", "stores", "copies", "events", "snapshots", "changes", "plans", "steps")
_HEADER = 100


def remove_derived(directory: str) -> None:
    """Remove the caches that hold text or stats: the search index and the hooks' stamps."""
    shutil.rmtree(os.path.join(directory, "stamps"), ignore_errors=True)
    for name in names_in(directory):
        if name.startswith(SEARCH_INDEX):
            remove(os.path.join(directory, name))


def _readable_rows(old: sqlite3.Connection, table: str, most: int) -> Iterator[Row]:
    """Read from each end up to the damage; if there is any, try for what lies between, key by key."""
    key = {"meta": "key", "changes": "snapshot", "steps": "plan"}.get(table, "rowid")
    try:
        old.execute(f"EXPLAIN SELECT * FROM {table}")
    except sqlite3.Error:
        return  # the table itself is lost
    with suppress(sqlite3.Error, ValueError):
        yield from old.execute(f"SELECT * FROM {table}")
        return
    with suppress(sqlite3.Error, ValueError):
        yield from old.execute(f"SELECT * FROM {table} ORDER BY {key} DESC")
    for number in range(1, most) if key != "key" else ():
        with suppress(sqlite3.Error, ValueError):
            yield from old.execute(f"SELECT * FROM {table} WHERE {key} = ?", [number]).fetchall()


def _copy_rows(damaged: str, new: State) -> None:
    """Work on a scratch copy with a sound header, since SQLite opens no file without one."""
    scratch = damaged + ".scratch"
    shutil.copy(damaged, scratch)
    try:
        size = os.path.getsize(scratch)
        with open(scratch, "r+b") as file:
            header = bytearray(read_file(new.path(DATABASE + ".salvage"), _HEADER, truncate=True))
            header[28:32] = bytes(4)  # the page count: take it from the file's size
            file.write(header)
        with closing(connect(scratch)) as old:
            old.execute("PRAGMA writable_schema = ON")  # read on, even if part of the schema is lost
            for table in _TABLES:
                for row in _readable_rows(old, table, size // 40):
                    with suppress(sqlite3.IntegrityError, sqlite3.InterfaceError):  # read twice, or makes no sense
                        if table != "copies" or unpack(row["hash"], row["data"]) is not None:
                            new.insert(table, **dict(row))
    finally:
        remove(scratch)


def _salvage(directory: str) -> str | None:
    """Put a sound database in place of the damaged one, and return where that one now is."""
    path, fresh = os.path.join(directory, DATABASE), os.path.join(directory, DATABASE + ".salvage")
    aside = (
        os.path.join(directory, f"{SET_ASIDE}{time.strftime('%Y%m%d-%H%M%S')}-{os.getpid()}")
        if os.path.lexists(path)
        else None
    )
    remove(fresh + "-journal")
    create_database(fresh)
    with closing(connect(fresh)) as connection:
        new = State(directory, connection)
        if os.path.isfile(path):
            _copy_rows(path, new)
        new.rows("UPDATE snapshots SET event = NULL WHERE event NOT IN (SELECT id FROM events)")
        new.rows(
            "DELETE FROM plans WHERE id IN (SELECT plan FROM steps"
            " WHERE old NOT IN (SELECT hash FROM copies) OR new NOT IN (SELECT hash FROM copies))"
        )
        for table, column, parent in (
            *((table, "store", "stores") for table in ("events", "snapshots", "plans")),
            ("plans", "event", "events"),
            ("changes", "snapshot", "snapshots"),
            ("steps", "plan", "plans"),
        ):
            new.rows(f"DELETE FROM {table} WHERE {column} IS NOT NULL AND {column} NOT IN (SELECT id FROM {parent})")
        new.rows("DELETE FROM meta WHERE NOT json_valid(value)")
        new.keep("lost", sorted(name.hex() for name in missing_copies(new)))
        # The diffs of events that could not be salvaged stay, so their numbers must not be given out again.
        numbers = [int(name[:-5]) for name in names_in(new.path("diffs")) if name[:-5].isdecimal()]
        last = max([*numbers, new.value("SELECT max(id) FROM events") or 0])
        new.rows("DELETE FROM sqlite_sequence WHERE name = 'events'")
        new.insert("sqlite_sequence", name="events", seq=last)
        new.commit()
    remove(os.path.join(directory, CHECKED))  # a store that history has forgotten gets a baseline
    if aside:
        (os.link if os.path.isfile(path) else os.rename)(path, aside)
    remove(path + "-journal")
    os.replace(fresh, path)
    return aside


def rebuild(config: Config, dry_run: bool = False) -> Json:
    directory = config.state_dir
    with locked(directory):
        try:
            with database(directory) as state:
                damage = list(damage_in(state))
        except Damaged as error:
            damage = [error.message]
        result: Json = {"schema": 1, "dry_run": dry_run, "damage": damage, "set_aside": None}
        if dry_run:
            return result
        if damage:
            with explaining(os.path.join(directory, DATABASE)):
                result["set_aside"] = _salvage(directory)
        remove_derived(directory)
        remove(os.path.join(directory, CACHE))
        with database(directory) as state:
            for name in names_in(state.path(SPOOL)):
                if name.endswith(".damaged"):
                    remove(state.path(SPOOL, name))
            state.rows("UPDATE stores SET stats = NULL, measured = NULL")
            for row in state.rows("SELECT id FROM events"):
                write_diff(state, row["id"])
            return result | {table: state.value(f"SELECT count(*) FROM {table}") for table in ("events", "copies")}
