"""The notes that a person has pinned."""

import time

from memwarden.history.db.connection import Database
from memwarden.history.db.stores import STORE_ID, Stores
from memwarden.memory.stores import Store


class Pins:
    def __init__(self, database: Database, stores: Stores) -> None:
        self._db, self._stores = database, stores

    def of(self, store: Store) -> list[str]:
        return sorted(set(self._db.column(f"SELECT name FROM pins WHERE store = {STORE_ID}", store.path)))

    def add(self, store: Store, name: str) -> None:
        if name not in self.of(store):
            self._db.insert("pins", store=self._stores.id_of(store), name=name, time=time.time())

    def remove(self, store: Store, name: str) -> None:
        self._db.rows(f"DELETE FROM pins WHERE name = ? AND store = {STORE_ID}", name, store.path)
