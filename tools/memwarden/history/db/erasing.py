"""Take text out of history for good."""

import time
from collections.abc import Collection

from memwarden.history.db.connection import Database
from memwarden.history.db.retention import REFERENCED, drop_empty_changes
from memwarden.history.db.stores import STORE_ID
from memwarden.memory.stores import Store

_OF_STORE = f"snapshot IN (SELECT id FROM snapshots WHERE store = {STORE_ID})"


def erase_file(database: Database, store: Store, name: str) -> None:
    """Any proposal of the store may quote the file, and all are cheap to make again, so they go too."""
    database.rows(f"DELETE FROM plans WHERE store = {STORE_ID}", store.path)
    database.rows(f"DELETE FROM changes WHERE name = ? AND {_OF_STORE}", name, store.path)
    database.rows(f"DELETE FROM files WHERE name = ? AND store = {STORE_ID}", name, store.path)


def erase_copies(database: Database, hashes: Collection[bytes]) -> None:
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


def sweep(database: Database) -> None:
    """Drop the copies and the events that nothing needs any more."""
    database.rows(f"DELETE FROM copies WHERE hash IN (SELECT hash FROM copies EXCEPT SELECT * FROM ({REFERENCED}))")
    drop_empty_changes(database)
