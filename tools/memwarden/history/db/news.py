"""The changes that a person should see although they lost nothing, until they are answered."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from memwarden.history.db.connection import Database
from memwarden.history.db.snapshots import change_in, snapshot_in
from memwarden.history.db.stores import STORE_ID
from memwarden.history.records import DatedChange, NewsKey
from memwarden.memory.stores import Store

ACKNOWLEDGED = 0  # in place of the event of a plan


class Waiting(NamedTuple):
    dated: DatedChange
    sign: str | None  # what makes it suspicious

    @property
    def key(self) -> NewsKey:
        return NewsKey(self.dated.snapshot.id, self.dated.change.name)


class News:
    def __init__(self, database: Database) -> None:
        self._db = database

    def add(self, key: NewsKey, sign: str | None) -> None:
        """One that has been answered stays so."""
        self._db.insert("news", "IGNORE", snapshot=key.snapshot, name=key.name)
        self._db.rows("UPDATE news SET sign = coalesce(sign, ?) WHERE snapshot = ? AND name = ?", sign, *key)

    def waiting(self, store: Store) -> list[Waiting]:
        rows = self._db.rows(
            "SELECT * FROM news JOIN changes USING (snapshot, name) JOIN snapshots ON id = snapshot"
            f" WHERE answered_by IS NULL AND store = {STORE_ID} ORDER BY snapshot",
            store.path,
        )
        return [Waiting(DatedChange(snapshot_in(row), change_in(row)), row["sign"]) for row in rows]

    def is_known(self, key: NewsKey) -> bool:
        return bool(self._db.rows("SELECT 1 FROM news WHERE snapshot = ? AND name = ?", *key))

    def answer(self, keys: Iterable[NewsKey], plan: int = ACKNOWLEDGED) -> None:
        for key in keys:
            query = "UPDATE news SET answered_by = ? WHERE snapshot = ? AND name = ? AND answered_by IS NULL"
            self._db.rows(query, plan, *key)

    def clear_signs(self, keys: Iterable[NewsKey]) -> None:
        for key in keys:
            self._db.rows("UPDATE news SET sign = NULL WHERE snapshot = ? AND name = ?", *key)

    def kept_in_spite_of_a_sign(self, store: Store) -> set[str]:
        answered = "news JOIN snapshots ON id = snapshot WHERE answered_by IS NOT NULL AND sign IS NOT NULL"
        return set(self._db.column(f"SELECT name FROM {answered} AND store = {STORE_ID}", store.path))
