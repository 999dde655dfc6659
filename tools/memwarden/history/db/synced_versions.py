"""The versions that sync has seen of each file, among which a merge finds its base."""

from __future__ import annotations

import time
from collections.abc import Iterable

from memwarden.history.ancestry import Ids, SyncedVersion, SyncedVersionsOfFile
from memwarden.history.db.connection import Database
from memwarden.history.db.stores import STORE_ID, Stores
from memwarden.memory.stores import Store


class SyncedVersions:
    def __init__(self, database: Database, stores: Stores) -> None:
        self._db, self._stores = database, stores

    def of(self, store: Store, name: str) -> SyncedVersionsOfFile:
        rows = self._db.each(
            "SELECT id, hash, parents, unseen, hash IS NULL OR hash IN (SELECT hash FROM copies)"
            f" FROM synced_versions WHERE store = {STORE_ID} AND name = ?",
            *(store.path, name),
        )
        return {
            ids: SyncedVersion(hashed and hashed.hex(), parents.split(), unseen, bool(is_held))
            for ids, hashed, parents, unseen, is_held in rows
        }

    def add(self, store: Store, name: str, ids: Ids, version: SyncedVersion) -> None:
        self._db.insert(
            "synced_versions",
            "REPLACE",
            store=self._stores.id_of(store),
            name=name,
            id=ids,
            hash=version.hash and bytes.fromhex(version.hash),
            parents=" ".join(version.parents),
            unseen=version.unseen,
            time=time.time(),
        )

    def keep_for_merges(self, store: Store, versions: Iterable[tuple[str, Ids]], *, and_no_others: bool) -> None:
        """Retention spares their texts, however old they get."""
        of_store = f"store = {STORE_ID}"
        before = {
            (name, ids)
            for name, ids in self._db.each(
                f"SELECT name, id FROM synced_versions WHERE {of_store} AND needed", store.path
            )
        }
        wanted = set(versions)
        for name, ids in wanted ^ before if and_no_others else wanted - before:
            query = f"UPDATE synced_versions SET needed = ? WHERE {of_store} AND name = ? AND id = ?"
            self._db.rows(query, (name, ids) in wanted, store.path, name, ids)
