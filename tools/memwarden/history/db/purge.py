"""Take text out of history for good."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import NamedTuple

from memwarden.base.files import encode
from memwarden.base.jsonfile import map_strings
from memwarden.history.db.connection import Database
from memwarden.history.db.snapshots import CHANGES
from memwarden.history.db.stores import STORE_COLUMNS, STORE_ID, store_in
from memwarden.history.records import digest
from memwarden.memory.stores import Store

_OF_STORE = f"snapshot IN (SELECT id FROM snapshots WHERE store = {STORE_ID})"


class Purge(NamedTuple):
    time: float
    hash: bytes
    length: int | None
    store: str | None


def purges(database: Database) -> list[Purge]:
    query = "SELECT time, hash, length, path FROM purged LEFT JOIN stores ON stores.id = store ORDER BY time"
    return [Purge(*row) for row in database.rows(query)]


def drop_proposals(database: Database, store: Store) -> None:
    """Any of them may quote what is purged, and all are cheap to make again."""
    database.rows(f"DELETE FROM plans WHERE event IS NULL AND store = {STORE_ID}", store.path)


def purge_versions(database: Database, store: Store, name: str, hashes: Collection[bytes]) -> None:
    """Take them out of the log of one file. Another note that had its name keeps its own."""
    database.rows(f"DELETE FROM pins WHERE name = ? AND store = {STORE_ID}", name, store.path)
    query = f"INSERT INTO purged (time, hash, store) VALUES (?, ?, {STORE_ID})"
    database.rows(query, time.time(), digest(encode(name)), store.path)
    of_file = f"name = ? AND {_OF_STORE}"
    for row in database.rows(f"SELECT * FROM changes WHERE {of_file}", name, store.path):
        for side in (side for side in ("old", "new") if row[side] in hashes):
            query = f"UPDATE changes SET {side} = NULL, {side}_mode = NULL WHERE snapshot = ? AND name = ?"
            database.rows(query, row["snapshot"], name)
    of_store = f"name = ? AND store = {STORE_ID}"
    if database.value(f"SELECT hash FROM files WHERE {of_store}", name, store.path) in hashes:
        database.rows(f"DELETE FROM files WHERE {of_store}", name, store.path)
    database.rows(f"DELETE FROM changes WHERE old IS NULL AND new IS NULL AND {of_file}", name, store.path)


def purge_titles(database: Database, without_text: Callable[[str], str]) -> None:
    for number, title in database.rows("SELECT id, title FROM events WHERE title IS NOT NULL"):
        if without_text(title) != title:
            database.update("events", number, title=without_text(title))


def _only_names(without_text: Callable[[str], str]) -> Callable[[str], str]:
    """The other strings are hashes, in which a short text may stand by chance."""
    return lambda text: without_text(text) if text.lower().endswith(".md") else text


def purge_synced_versions(database: Database, cleaned: Callable[[Store, str, bytes], bytes | None]) -> None:
    """A merge goes on from a version's `cleaned` text, given by its hash. What is published is worked out anew."""
    database.rows("DELETE FROM store_meta WHERE key = 'synced'")
    query = f"SELECT DISTINCT store, name, hash, {STORE_COLUMNS} FROM synced_versions JOIN stores ON stores.id = store"
    has_the_key = "store = ? AND name = ? AND hash = ?"
    for row in database.rows(f"{query} WHERE hash IS NOT NULL"):
        key = row["store"], row["name"], row["hash"]
        if (hashed := cleaned(store_in(row), row["name"], row["hash"])) is None:
            database.rows(f"DELETE FROM synced_versions WHERE {has_the_key}", *key)
        elif hashed != row["hash"]:
            database.rows(f"UPDATE synced_versions SET hash = ? WHERE {has_the_key}", hashed, *key)


def drop_synced_names(database: Database, without_text: Callable[[str], str]) -> None:
    for name in database.column("SELECT DISTINCT name FROM synced_versions"):
        if without_text(name) != name:
            database.rows("DELETE FROM synced_versions WHERE name = ?", name)


def purge_details(database: Database, without_text: Callable[[str], str]) -> None:
    """The small values of each store hold names. A transcript whose path has the text is simply read again."""
    for store, key, value in database.rows("SELECT store, key, value FROM store_meta"):
        edit = _only_names(without_text) if key == "sync ledger" else without_text
        if (cleaned := map_strings(json.loads(value), edit)) != json.loads(value):
            database.insert("store_meta", "REPLACE", store=store, key=key, value=json.dumps(cleaned))
    for path in database.column("SELECT path FROM transcripts"):
        if without_text(path) != path:
            database.rows("DELETE FROM transcripts WHERE path = ?", path)
    for read in database.column("SELECT DISTINCT had_read FROM circumstances WHERE had_read IS NOT NULL"):
        if without_text(read) != read:
            database.rows("UPDATE circumstances SET had_read = ? WHERE had_read = ?", without_text(read), read)
    for column in ("session", "agent"):
        for name in database.column(f"SELECT DISTINCT {column} FROM snapshots WHERE {column} IS NOT NULL"):
            if without_text(name) != name:
                database.rows(f"UPDATE snapshots SET {column} = ? WHERE {column} = ?", without_text(name), name)


def remember_text(database: Database, hashed: bytes, length: int) -> None:
    database.insert("purged", time=time.time(), hash=hashed, length=length)


def remember_versions(database: Database, hashes: Iterable[bytes]) -> None:
    for hashed in hashes:
        database.insert("purged", time=time.time(), hash=hashed)


def remember_statements(database: Database, store: Store, hashes: Iterable[bytes]) -> None:
    for hashed in hashes:
        database.rows(
            f"INSERT INTO purged (time, hash, store) VALUES (?, ?, {STORE_ID})", time.time(), hashed, store.path
        )


def rename(database: Database, store: Store, old: str, new: str) -> None:
    """Give a file's whole log another name. Where it went as that name came, the two become one change."""
    of_file = f"name = ? AND {_OF_STORE}"
    for row in database.rows(f"SELECT * FROM changes WHERE new IS NULL AND {of_file}", old, store.path):
        query = "UPDATE changes SET old = ?, old_mode = ? WHERE snapshot = ? AND name = ? AND old IS NULL"
        database.rows(query, row["old"], row["old_mode"], row["snapshot"], new)
    database.rows(f"UPDATE OR IGNORE changes SET name = ? WHERE {of_file}", new, old, store.path)
    database.rows(f"DELETE FROM changes WHERE {of_file}", old, store.path)
    database.rows(f"UPDATE pins SET name = ? WHERE name = ? AND store = {STORE_ID}", new, old, store.path)


def purge_copies(database: Database, hashes: Collection[bytes]) -> None:
    for name in hashes:
        database.rows("DELETE FROM plans WHERE id IN (SELECT plan FROM steps WHERE ? IN (old, new))", name)
        database.rows("DELETE FROM copies WHERE hash = ?", name)
    remember_versions(database, hashes)


def replace_versions(database: Database, replacements: Mapping[tuple[Store, bytes], bytes]) -> None:
    """Have all of each store's history name other copies in place of some."""
    new_hashes = {(store.path, old): new for (store, old), new in replacements.items()}
    query = f"SELECT path, snapshot, name, old, new FROM {CHANGES} JOIN stores ON stores.id = store"
    for path, snapshot, name, *sides in database.rows(query) if new_hashes else ():
        if (replaced := [new_hashes.get((path, side), side) for side in sides]) != sides:
            database.rows(
                "UPDATE changes SET old = ?, new = ? WHERE snapshot = ? AND name = ?", *replaced, snapshot, name
            )
    for path, store, name, old in database.rows("SELECT path, store, name, hash FROM files JOIN stores ON id = store"):
        if new := new_hashes.get((path, old)):
            database.rows("UPDATE files SET hash = ? WHERE store = ? AND name = ?", new, store, name)
    for (_, old), new in new_hashes.items():
        database.rows("INSERT OR IGNORE INTO dates SELECT ?, store, modified FROM dates WHERE hash = ?", new, old)
        database.rows("UPDATE synced_versions SET hash = ? WHERE hash = ?", new, old)
