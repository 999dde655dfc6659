"""What comes from elsewhere: the rows of another machine's database, and how far each transcript has been read.

Imported rows go in out of order, so they never alter a store's present.
"""

from __future__ import annotations

import json
import os
from bisect import bisect_right
from collections.abc import Callable, Mapping
from contextlib import closing
from functools import cache
from itertools import accumulate
from typing import Protocol

from memwarden.base.records import fields_of, from_fields
from memwarden.base.statefiles import DATABASE
from memwarden.history.db.connection import Database, Row
from memwarden.history.db.copies import Copies
from memwarden.history.db.purge import purges
from memwarden.history.db.schema import IN_ORDER
from memwarden.history.db.stores import STORE_ID, Stores
from memwarden.history.records import ReadOffset, Version
from memwarden.memory.stores import Store

SOURCE = "archive"


class Cleaner(Protocol):
    """What is left of each thing once all that was purged here is taken out."""

    def kept_of(self, store: Store, name: str, data: bytes) -> bytes | None: ...
    def name_for(self, name: str) -> str: ...
    def without_texts(self, text: str) -> str: ...


def copy_database(database: Database, directory: str) -> None:
    os.close(os.open(DATABASE.path(directory), os.O_CREAT | os.O_WRONLY, 0o600))
    with closing(Database(DATABASE.path(directory))) as copy:
        database.connection.backup(copy.connection)


def _last_by(rows: list[Row]) -> Callable[[float], int]:
    """From times with numbers, in the order of time: for a moment, the highest number by then; or 0."""
    times, highest = [time for time, _ in rows], list(accumulate((number for _, number in rows), max, initial=0))
    return lambda moment: int(highest[bisect_right(times, moment)])


class RowImport:
    def __init__(self, ours: Database, theirs: Database, stores: Stores) -> None:
        self._ours, self._theirs, self._stores = ours, theirs, stores
        self._event_before = _last_by(ours.rows("SELECT time, id FROM events WHERE comes_after IS NULL ORDER BY time"))
        in_order = f"SELECT time, id FROM snapshots WHERE store = {STORE_ID} AND {IN_ORDER} ORDER BY time"
        self._snapshot_before = cache(lambda store: _last_by(ours.rows(in_order, store.path)))
        self._numbers: dict[int, int] = {}  # ours, for each event of theirs
        self._keeps_numbers = not ours.row("SELECT 1 FROM sqlite_sequence WHERE name = 'events'")
        self.met_before: set[Store] = set()  # the stores of theirs of which we had some history already
        self.lacking: set[str] = set()  # the copies that they had thinned out or lost

    def import_purges(self, places: Mapping[Store, Store]) -> None:
        ids = {old.path: self._stores.id_of(new) for old, new in places.items()}
        for time, hashed, length, path in purges(self._theirs):
            is_known = self._ours.row("SELECT 1 FROM purged WHERE time = ? AND hash = ?", time, hashed)
            if not is_known and (path is None or path in ids):
                self._ours.insert("purged", time=time, hash=hashed, length=length, store=ids.get(path or ""))

    def _copy(self, store: Store, name: str, hashed: bytes | None, clean: Cleaner) -> bytes | None:
        if hashed is None or (data := Copies(self._theirs).read(Version(hashed, 0))) is None:
            self.lacking |= {hashed.hex()} if hashed else set()
            return hashed
        if (kept := clean.kept_of(store, name, data)) is None:
            return None
        ours, modified = Copies(self._ours), Copies(self._theirs).date(store, Version(hashed, 0))
        version = Version(ours.keep(kept), 0)
        if modified and not ours.date(store, version):
            ours.note_date(store, version, modified)
        return version.hash

    def _changes(self, store: Store, snapshot: Row, clean: Cleaner) -> list[dict[str, object]]:
        changes = []
        for row in self._theirs.rows("SELECT * FROM changes WHERE snapshot = ?", snapshot["id"]):
            sides = {side: self._copy(store, row["name"], row[side], clean) for side in ("old", "new")}
            changes += [dict(row) | sides | {"name": clean.name_for(row["name"])}] if any(sides.values()) else []
        return changes

    def _add_event(self, store: Store, number: int, clean: Cleaner) -> None:
        """The other machine has reported it, but it may still wait for review."""
        row = dict(self._theirs.rows("SELECT * FROM events WHERE id = ?", number)[0])
        row |= dict.fromkeys(("by_hand", "by_timer", "by_hook"), row["revision"]) | {"merged": None, "ends": None}
        row |= {"store": self._stores.id_of(store), "undoes": self._numbers.get(row["undoes"])}
        row |= {"id": number if self._keeps_numbers else None, "comes_after": self._event_before(row["time"])}
        row |= {"title": row["title"] and clean.without_texts(row["title"])}
        self._numbers[number] = self._ours.insert("events", **row)
        for listed in self._theirs.rows("SELECT * FROM listed WHERE event = ?", number):
            self._ours.insert("listed", "IGNORE", **dict(listed) | {"event": self._numbers[number]})

    def _add_snapshot(self, store: Store, row: Row, clean: Cleaner) -> bool:
        """Returns whether that made a new event."""
        changes, has_new_event = (
            self._changes(store, row, clean),
            bool(row["event"]) and row["event"] not in self._numbers,
        )
        if has_new_event:
            self._add_event(store, row["event"], clean)
        place = {"store": self._stores.id_of(store), "follows": self._snapshot_before(store)(row["time"])}
        source = row["source"] if row["source"] == "transcript" else SOURCE
        own = {"id": None, "event": self._numbers.get(row["event"]), "source": source}
        number = self._ours.insert("snapshots", **dict(row) | place | own)
        for change in changes:
            self._ours.insert("changes", "IGNORE", **change | {"snapshot": number})
        return has_new_event

    def import_logs(self, places: Mapping[Store, Store], clean: Cleaner, thinned_until: float) -> dict[Store, int]:
        """A snapshot is told by its time, so none is taken twice; nor is one that we have since thinned out."""
        gained = dict.fromkeys(places, 0)
        query = f"SELECT * FROM snapshots WHERE store = {STORE_ID}"
        have = {new: {row["time"]: row["event"] for row in self._ours.each(query, new.path)} for new in places.values()}
        rows = sorted(
            ((old, row) for old in places for row in self._theirs.rows(query, old.path)), key=lambda each: each[1]["id"]
        )
        self.met_before = {old for old, row in rows if row["time"] in have[places[old]]}
        for old, row in rows:
            if row["time"] not in have[places[old]] and (old not in self.met_before or row["time"] > thinned_until):
                gained[old] += self._add_snapshot(places[old], row, clean)
            elif row["event"] and (ours := have[places[old]].get(row["time"])):
                self._numbers.setdefault(row["event"], ours)
        return gained


# How far each of the client's transcripts has been read.


class Transcripts:
    def __init__(self, database: Database) -> None:
        self._db = database

    def offsets(self) -> dict[str, ReadOffset]:
        rows = self._db.rows("SELECT path, offset, progress FROM transcripts")
        return {path: from_fields(ReadOffset, json.loads(rest) | {"offset": offset}) for path, offset, rest in rows}

    def keep(self, offsets: dict[str, ReadOffset]) -> None:
        """These take the place of all others."""
        self._db.rows("DELETE FROM transcripts")
        for path, read in offsets.items():
            rest = json.dumps(fields_of(read, without=("offset",)))
            self._db.insert("transcripts", path=path, offset=read.offset, progress=rest)
