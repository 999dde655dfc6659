"""The notes that a person has pinned."""

import time

from memwarden.history.db.connection import Database
from memwarden.history.db.stores import STORE_COLUMNS, STORE_ID, Stores, store_in
from memwarden.memory.stores import Store


class Pins:
    def __init__(self, database: Database, stores: Stores) -> None:
        self._db, self._stores = database, stores

    def of(self, store: Store) -> list[str]:
        return sorted(set(self._db.column(f"SELECT name FROM pins WHERE store = {STORE_ID}", store.path)))

    def stores(self) -> list[Store]:
        return list(
            map(store_in, self._db.rows(f"SELECT {STORE_COLUMNS} FROM stores WHERE id IN (SELECT store FROM pins)"))
        )

    def carry(self, source: str, store: Store) -> None:
        """Give `store` the pins of the store at that path."""
        for name in self._db.column(f"SELECT name FROM pins WHERE store = {STORE_ID}", source):
            self.add(store, name)

    def add(self, store: Store, name: str) -> None:
        if name not in self.of(store):
            self._db.insert("pins", store=self._stores.id_of(store), name=name, time=time.time())

    def remove(self, store: Store, name: str) -> None:
        self._db.rows(f"DELETE FROM pins WHERE name = ? AND store = {STORE_ID}", name, store.path)
