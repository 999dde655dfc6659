"""After a salvage: make the rows hang together again. A row whose parent is gone gets one, and is never dropped."""

from __future__ import annotations

import json
import os
import time
from contextlib import suppress

from memwarden.base.files import names_in
from memwarden.base.jsonfile import read_json
from memwarden.base.records import Json
from memwarden.base.statefiles import DIFFS
from memwarden.history.db.connection import Database
from memwarden.history.db.migrations import derive_present, reserve_numbers
from memwarden.history.db.retention import REFERENCED
from memwarden.history.db.snapshots import CHANGES
from memwarden.history.records import ALERTING
from memwarden.memory.stores import kind_of

_UNKNOWN = "/unknown/store-{}"  # the path of a store whose own is lost


def _add_store(database: Database, number: int, path: str, row: Json | None = None) -> None:
    known = row or {"kind": kind_of(path), "anchor": os.path.dirname(path)}
    database.insert("stores", "IGNORE", **known | {"id": number, "path": path, "stats": None, "measured": None})


def settle_stores(database: Database, rows: list[Json], indexed_paths: dict[int, str]) -> None:
    """A store's number and path stand twice, in its row and in an index. Where they differ, take what makes sense."""
    in_use = set(database.column("SELECT store FROM snapshots UNION SELECT store FROM files"))
    by_number, by_path = {row["id"]: row for row in rows}, {row["path"]: row for row in rows}
    for number in sorted({*by_number, *indexed_paths}, key=lambda number: number not in in_use):
        row = by_number.get(number) or by_path.get(indexed_paths[number])
        paths = [os.fsdecode(path) for path in (row and row["path"], indexed_paths.get(number)) if path]
        if sound := [path for path in paths if path.startswith("/") and "\0" not in path]:
            _add_store(database, number, max(sound, key=os.path.isdir), row)


def _missing(database: Database, table: str, column: str, parent: str) -> list[int]:
    """The numbers that a column refers to and no row has."""
    used = f"SELECT {column} FROM {table} WHERE {column} IS NOT NULL"
    return database.column(f"{used} EXCEPT SELECT id FROM {parent}")


def _likeliest_store(database: Database, snapshot: int) -> int:
    """The store that now has most of the names that a snapshot changed; else the only one; else none that is known."""
    query = (
        "SELECT store FROM files JOIN changes USING (name) WHERE snapshot = ? AND store IN (SELECT id FROM stores)"
        " GROUP BY store ORDER BY total(hash = new) DESC, count(*) DESC"
    )
    stores = database.column("SELECT id FROM stores")
    return int(database.value(query, snapshot) or (stores[0] if len(stores) == 1 else 0))


def _adopt_changes(database: Database) -> None:
    for number in _missing(database, "changes", "snapshot", "snapshots"):
        store = _likeliest_store(database, number)
        bare_events = (
            "SELECT min(id) FROM events WHERE store = ? AND id NOT IN (SELECT event FROM snapshots WHERE event)"
        )
        when = database.value("SELECT time FROM snapshots ORDER BY abs(id - ?), id LIMIT 1", number) or time.time()
        database.insert("snapshots", id=number, store=store, event=database.value(bare_events, store), time=when)


def _adopt_snapshots(database: Database) -> None:
    for row in database.rows("SELECT id, event FROM snapshots WHERE store NOT IN (SELECT id FROM stores)"):
        its_events = "SELECT store FROM events WHERE id = ? AND store IN (SELECT id FROM stores)"
        if store := database.value(its_events, row["event"]) or _likeliest_store(database, row["id"]):
            database.update("snapshots", row["id"], store=store)
    for number in _missing(database, "snapshots", "event", "events"):
        # An alert must outlive its row, and its file in diffs/ still says what it was.
        kind = read_json(DIFFS.path(database.directory, f"{number}.json")).get("kind")
        store, when = database.rows("SELECT store, min(time) FROM snapshots WHERE event = ?", number)[0]
        database.insert("events", id=number, store=store, kind=kind if kind in ALERTING else "change", time=when)
    database.rows(
        "UPDATE events SET store = coalesce((SELECT store FROM snapshots WHERE event = events.id), store)"
        " WHERE store NOT IN (SELECT id FROM stores)"
    )


def _adopt_files(database: Database) -> None:
    """A file of the present whose every change is lost joins its store's baseline."""
    changed = f"SELECT 1 FROM {CHANGES} WHERE snapshots.store = files.store AND changes.name = files.name"
    for store, name, hashed, mode in database.rows(f"SELECT * FROM files WHERE NOT EXISTS ({changed})"):
        baseline = database.value("SELECT min(id) FROM snapshots WHERE store = ? AND event IS NULL", store)
        baseline = baseline or database.insert("snapshots", store=store, time=time.time())
        database.insert("changes", "IGNORE", snapshot=baseline, name=name, new=hashed, new_mode=mode)


def _adopt_copies(database: Database) -> None:
    """Text that no change names any more becomes a removed note, so that it can be found and is never thinned."""
    if not (hashes := database.column(f"SELECT hash FROM copies EXCEPT SELECT * FROM ({REFERENCED})")):
        return
    store, now = _likeliest_store(database, 0), time.time()
    event = database.insert("events", store=store, kind="change", time=now, title="salvaged text")
    snapshot = database.insert("snapshots", store=store, event=event, time=now, follows=0, source="salvage")
    for name in hashes:
        database.insert(
            "changes", snapshot=snapshot, name=f"salvaged-{name.hex()[:16]}.md", old=name, old_mode=0o100600
        )


def _drop_broken_plans(database: Database) -> None:
    """Half a plan must never be applied."""
    lacks_text = "old NOT IN (SELECT hash FROM copies) OR new NOT IN (SELECT hash FROM copies)"
    database.rows(
        f"DELETE FROM plans WHERE id IN (SELECT plan FROM steps WHERE {lacks_text})"
        " OR (event IS NOT NULL AND event NOT IN (SELECT id FROM events)) OR store NOT IN (SELECT id FROM stores)"
    )
    counted = "SELECT id, details, (SELECT count(*) FROM steps WHERE plan = id) FROM plans"
    for number, details, steps in database.rows(counted):
        if isinstance(saved := json.loads(details), dict) and saved.get("steps", steps) != steps:
            database.rows("DELETE FROM plans WHERE id = ?", number)
    database.rows("DELETE FROM steps WHERE plan NOT IN (SELECT id FROM plans)")


def _settle_marks(database: Database) -> None:
    last = "coalesce((SELECT max({0}) FROM snapshots WHERE store = stores.id), 0)"
    database.rows(
        f"UPDATE stores SET checked = min(checked, {last.format('id')}), judged = min(judged, {last.format('id')}),"
        f" taken = coalesce(taken, nullif({last.format('time')}, 0)), present = id IN (SELECT store FROM files)"
    )


def _reopen_waiting_events(database: Database) -> None:
    """Where an event's row and the list of those that wait disagree, it is reported again."""
    listed, found = (json.loads(text) for text in (database.waiting_events_as_committed(), database.waiting_events()))
    for number, *_ in (row for row in listed if row not in found):
        marks = "reviewed = 0, by_hand = 0, by_timer = 0, by_hook = 0, revision = max(revision, 1)"
        database.rows(f"UPDATE events SET {marks} WHERE id = ? AND kind IN ('consolidation', 'loss')", number)


def adopt_orphans(database: Database) -> None:
    # The diffs of events that could not be salvaged stay, so their numbers are in use too.
    stems = (name.removesuffix(".json") for name in names_in(DIFFS.path(database.directory)))
    reserve_numbers(database, [("events", max((int(stem) for stem in stems if stem.isdecimal()), default=0))])
    _adopt_changes(database)
    _adopt_snapshots(database)
    database.rows("DELETE FROM files WHERE store NOT IN (SELECT id FROM stores UNION SELECT store FROM snapshots)")
    _adopt_files(database)
    derive_present(database)
    _adopt_copies(database)
    _drop_broken_plans(database)
    for table in ("events", "snapshots", "files", "store_meta", "pins", "purged", "dates"):
        for number in _missing(database, table, "store", "stores"):
            _add_store(database, number, _UNKNOWN.format(number))
    _settle_marks(database)
    with suppress(TypeError):  # that list is what was damaged
        _reopen_waiting_events(database)
