"""Take text out of history for good."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection
from typing import NamedTuple

from memwarden.base.files import encode
from memwarden.history.db.connection import Database
from memwarden.history.db.stores import STORE_ID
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
    for hashed in hashes:
        for side in ("old", "new"):
            query = f"UPDATE changes SET {side} = NULL, {side}_mode = NULL WHERE {side} = ? AND {of_file}"
            database.rows(query, hashed, name, store.path)
        database.rows(f"DELETE FROM files WHERE hash = ? AND name = ? AND store = {STORE_ID}", hashed, name, store.path)
    database.rows(f"DELETE FROM changes WHERE old IS NULL AND new IS NULL AND {of_file}", name, store.path)


def purge_titles(database: Database, without_text: Callable[[str], str]) -> None:
    for number, title in database.rows("SELECT id, title FROM events WHERE title IS NOT NULL"):
        if without_text(title) != title:
            database.update("events", number, title=without_text(title))


def remember_text(database: Database, spellings: Collection[str]) -> None:
    """By their hashes alone."""
    for text in spellings:
        database.insert("purged", time=time.time(), hash=digest(encode(text)), length=len(text))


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
        database.insert("purged", time=time.time(), hash=name)


def replace_version(database: Database, store: Store, old: bytes, new: bytes) -> None:
    """Have all of a store's history name another copy in place of one."""
    for side in ("old", "new"):
        database.rows(f"UPDATE changes SET {side} = ? WHERE {side} = ? AND {_OF_STORE}", new, old, store.path)
    database.rows(f"UPDATE files SET hash = ? WHERE hash = ? AND store = {STORE_ID}", new, old, store.path)
    database.insert("purged", time=time.time(), hash=old)
