"""Fill a new database from the backup and from what is left of the damaged one, and make its rows agree."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from memwarden.base.files import names_in
from memwarden.base.jsonfile import read_json
from memwarden.base.records import Json
from memwarden.base.statefiles import BACKUP, DATABASE, DIFFS
from memwarden.history.db import schema
from memwarden.history.db.cells import tables_of
from memwarden.history.db.connection import Database
from memwarden.history.db.meta import Meta
from memwarden.history.db.migrations import derive_present, reserve_numbers
from memwarden.history.db.readable import Readable, readable_part
from memwarden.history.db.retention import REFERENCED
from memwarden.history.db.snapshots import CHANGES
from memwarden.history.db.steps_from_3 import STEPS_FOR_FILES
from memwarden.history.db.stores import Stores
from memwarden.history.records import ALERTING
from memwarden.memory.stores import kind_of

# In these tables a row that has gone since the backup was removed on purpose, and stays away unless they are damaged.
_REMOVED_ON_PURPOSE = (
    "client_homes",
    "events",
    "files",
    "listed",
    "answers",
    "news",
    "pins",
    "plans",
    "steps",
    "transcripts",
)


def _meta(database: Database) -> Meta:
    return Meta(database, Stores(database))


def _add_rows(new: Database, source: Database, table: str, on_conflict: str = "IGNORE") -> None:
    for row in source.each(f"SELECT * FROM {table}"):
        new.insert(table, on_conflict, **dict(row))


def _merge(new: Database, damaged: Readable, backup: Database) -> None:
    """Where both have a row, the damaged database has the later one. Only a change is never edited afterwards."""
    is_behind = _meta(damaged.database).backup_number() < _meta(backup).backup_number()
    was_replaced = is_behind and "meta" in damaged.whole_tables
    for table in (table.name for table in tables_of(schema.TABLES)):
        if was_replaced:  # its numbers mean other events, so the two cannot be mixed
            _add_rows(new, backup, table)
            continue
        _add_rows(new, damaged.database, table)
        if table not in _REMOVED_ON_PURPOSE or table not in damaged.whole_tables:
            _add_rows(new, backup, table, "REPLACE" if table == "changes" else "IGNORE")
    for source in (damaged.database, backup):
        reserve_numbers(new, source.each("SELECT name, seq FROM sqlite_sequence"))
    # Events that are lost leave their files in diffs/, so those numbers are in use too.
    stems = (name.removesuffix(".json") for name in names_in(DIFFS.path(new.directory)))
    reserve_numbers(new, [("events", int(stem)) for stem in stems if stem.isdecimal()])


def _mend_paths(new: Database, backup: Database) -> None:
    """A damaged path can look sound. The backup's is right if it alone leads to a folder."""
    for number, path in backup.rows("SELECT id, path FROM stores"):
        if os.path.isdir(path) and not os.path.isdir(new.value("SELECT path FROM stores WHERE id = ?", number) or ""):
            new.rows("UPDATE OR IGNORE stores SET path = ? WHERE id = ?", path, number)


def _add_unknown_store(database: Database, number: int) -> None:
    database.insert("stores", "IGNORE", id=number, path=f"/unknown/store-{number}", kind="extra", anchor="/unknown")


def _diff_of(database: Database, event: int | None) -> Json:
    return read_json(DIFFS.path(database.directory, f"{event}.json"))


def _replace_lost_parents(database: Database) -> None:
    """A snapshot outlives its store's row and its event's. An alert's file in diffs/ still says what both were."""
    storeless = "SELECT DISTINCT store, event FROM snapshots WHERE store NOT IN (SELECT id FROM stores)"
    for number, event in database.rows(storeless):
        if path := _diff_of(database, event).get("store"):
            database.insert("stores", "IGNORE", id=number, path=path, kind=kind_of(path), anchor=os.path.dirname(path))
    for number, _ in database.rows(storeless):
        _add_unknown_store(database, number)
    for number, store, moment in database.rows(
        "SELECT event, store, min(time) FROM snapshots"
        " WHERE event IS NOT NULL AND event NOT IN (SELECT id FROM events) GROUP BY event"
    ):
        kind = _diff_of(database, number).get("kind")
        database.insert("events", id=number, store=store, kind=kind if kind in ALERTING else "change", time=moment)


def _drop_broken_plans(database: Database) -> None:
    """Half a plan must never be applied."""
    lacks_text = "old NOT IN (SELECT hash FROM copies) OR new NOT IN (SELECT hash FROM copies)"
    database.rows(f"DELETE FROM plans WHERE id IN (SELECT plan FROM steps WHERE {lacks_text})")
    counted = "SELECT id, details, (SELECT count(*) FROM steps WHERE plan = id) FROM plans"
    for number, details, steps in database.rows(counted):
        if isinstance(saved := json.loads(details), dict) and saved.get("steps", steps) != steps:
            database.rows("DELETE FROM plans WHERE id = ?", number)


def _drop_orphans(database: Database) -> None:
    for table in tables_of(schema.TABLES):  # parents come first
        for reference in database.rows(f"PRAGMA foreign_key_list({table.name})"):
            column, parent = reference["from"], reference["table"]
            database.rows(
                f"DELETE FROM {table.name} WHERE {column} IS NOT NULL AND {column} NOT IN (SELECT id FROM {parent})"
            )


def _settle_files(database: Database) -> None:
    """Make each store's present the end of its log. The next check records how the files differ from that."""
    changed = f"SELECT 1 FROM {CHANGES} WHERE snapshots.store = files.store AND changes.name = files.name"
    for store, name, hashed, mode in database.rows(f"SELECT * FROM files WHERE NOT EXISTS ({changed})"):
        baseline = database.value("SELECT min(id) FROM snapshots WHERE store = ? AND event IS NULL", store)
        baseline = baseline or database.insert("snapshots", store=store, time=time.time())
        database.insert("changes", "IGNORE", snapshot=baseline, name=name, new=hashed, new_mode=mode)
    derive_present(database)
    # A store whose path is lost holds nothing, or a loss elsewhere would look like a move to it.
    database.rows("DELETE FROM files WHERE store IN (SELECT id FROM stores WHERE path GLOB '/unknown/store-*')")


def _keep_nameless_copies(database: Database) -> None:
    """Text that no change names any more becomes a removed note, so that it can be found and is never thinned."""
    if not (hashes := database.column(f"SELECT hash FROM copies EXCEPT SELECT * FROM ({REFERENCED})")):
        return
    stores = database.column("SELECT id FROM stores")
    store = stores[0] if len(stores) == 1 else 0
    _add_unknown_store(database, store)
    event = database.insert("events", store=store, kind="change", time=time.time(), title="salvaged text")
    snapshot = database.insert("snapshots", store=store, event=event, time=time.time(), follows=0, source="salvage")
    for hashed in hashes:
        name = f"salvaged-{hashed.hex()[:16]}.md"
        database.insert("changes", snapshot=snapshot, name=name, old=hashed, old_mode=0o100600)


def _settle_marks(database: Database) -> None:
    """No store counts as checked beyond its last snapshot."""
    last = "coalesce((SELECT max(id) FROM snapshots WHERE store = stores.id), 0)"
    database.rows(
        f"UPDATE stores SET checked = min(checked, {last}), judged = min(judged, {last}),"
        " taken = coalesce(taken, (SELECT max(time) FROM snapshots WHERE store = stores.id)),"
        " present = id IN (SELECT store FROM files)"
    )


def _reopen_waiting_events(database: Database, waiting: str) -> None:
    """Where an event's row and the list of those that wait disagree, it is reported again."""
    found = json.loads(database.waiting_events())
    marks = "reviewed = 0, by_hand = 0, by_timer = 0, by_hook = 0, revision = max(revision, 1)"
    with suppress(TypeError, LookupError):  # the list is what was damaged
        for listed in json.loads(waiting):
            if listed not in found:
                database.rows(f"UPDATE events SET {marks} WHERE id = ?", listed[0])
                database.rows("UPDATE events SET kind = 'loss' WHERE id = ? AND kind = 'change'", listed[0])


def refill(new: Database) -> float | None:
    """Fill `new` from the files in its directory. Return when the backup was made, if there is one to use."""
    with readable_part(DATABASE.path(new.directory)) as damaged, readable_part(BACKUP.path(new.directory)) as backup:
        _merge(new, damaged, backup.database)
        _mend_paths(new, backup.database)
        backup_time = _meta(backup.database).backup_time()
        _meta(new).note_backup(_meta(backup.database).backup_number(), backup_time)
    _replace_lost_parents(new)
    _drop_broken_plans(new)
    _drop_orphans(new)
    _settle_files(new)
    _keep_nameless_copies(new)
    _settle_marks(new)
    _reopen_waiting_events(new, damaged.waiting)
    for step in STEPS_FOR_FILES:
        step(new)
    return backup_time or None
