"""Small JSON values, of the whole history or of one store."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from memwarden.base.findings import Finding
from memwarden.base.records import Json, fields_of, from_fields
from memwarden.base.times import DAY, HOUR
from memwarden.client.limits import Limits, from_saved
from memwarden.history.db.connection import Database
from memwarden.history.db.stores import STORE_ID, Stores
from memwarden.history.known import ReportedTo, StoreKey
from memwarden.memory.stores import Store

if TYPE_CHECKING:
    from memwarden.history.records import PurgeOrder


class Meta:
    """Only a new value is written, so that an unchanged check has nothing to commit."""

    def __init__(self, database: Database, stores: Stores) -> None:
        self._db, self._stores = database, stores

    def _get(self, key: str) -> Any:
        return json.loads(self._db.value("SELECT value FROM meta WHERE key = ?", key) or "null")

    def _put(self, key: str, value: object) -> None:
        if self._get(key) != value:
            self._db.insert("meta", "REPLACE", key=key, value=json.dumps(value))

    def lost_copies(self) -> set[str]:
        """The hashes, in hexadecimal, of the copies that are known to be missing."""
        lost = self._get("lost")
        return set(map(str, lost)) if isinstance(lost, list) else set()

    def note_lost_copies(self, hashes: set[str]) -> None:
        self._put("lost", sorted(hashes))

    def limits_told(self, reported_to: ReportedTo) -> Limits | None:
        return from_saved(self._get(f"limits {reported_to}"))

    def note_limits_told(self, reported_to: ReportedTo, limits: Limits) -> None:
        self._put(f"limits {reported_to}", fields_of(limits))

    def unfinished_purge(self) -> PurgeOrder | None:
        if not (saved := self._get("purge")):
            return None
        from memwarden.history.records import PurgeOrder

        return from_fields(PurgeOrder, saved | {"store": from_fields(Store, saved["store"])})

    def note_purge(self, order: PurgeOrder | None) -> None:
        self._put("purge", order and fields_of(order) | {"store": order.store._asdict()})

    def note_out_of_reach(self, by: Literal["check", "search"], found: Sequence[Finding]) -> None:
        self._put(f"out of reach by {by}", list(map(fields_of, found)) or None)

    def out_of_reach(self, by: Literal["check", "search"]) -> list[Finding]:
        return [from_fields(Finding, each) for each in self._get(f"out of reach by {by}") or ()]

    def backup_number(self) -> int:
        """The number of the last backup; or 0."""
        return int(self._moment("backups"))

    def backup_time(self) -> float:
        """When the last backup was made; or 0."""
        return self._moment("backed up")

    def note_backup(self, number: int, now: float) -> None:
        self._put("backups", number)
        self._put("backed up", now)

    def last_archive(self) -> float:
        """When `export --archive` last ran; or 0."""
        return self._moment("archived")

    def note_archive(self, now: float) -> None:
        self._put("archived", now)

    def day_one(self) -> Json:
        """How far the plugin's first sessions have got."""
        steps = self._get("day one")
        return steps if isinstance(steps, dict) else {}

    def note_day_one(self, **steps: object) -> None:
        self._put("day one", self.day_one() | steps)

    def of_every_store(self, key: StoreKey) -> dict[str, Any]:
        """By path, where it is set."""
        query = "SELECT path, value FROM store_meta JOIN stores ON stores.id = store WHERE key = ? AND value != 'null'"
        return {path: json.loads(value) for path, value in self._db.rows(query, key)}

    def of_store(self, store: Store, key: StoreKey) -> Any:
        query = f"SELECT value FROM store_meta WHERE store = {STORE_ID} AND key = ?"
        return json.loads(self._db.value(query, store.path, key) or "null")

    def put_for_store(self, store: Store, key: StoreKey, value: object) -> None:
        if self.of_store(store, key) != value:
            self._db.insert("store_meta", "REPLACE", store=self._stores.id_of(store), key=key, value=json.dumps(value))

    def _moment(self, key: str) -> float:
        value = self._get(key)
        return value if isinstance(value, (int, float)) else 0

    def thinned_until(self) -> float:
        """What was replaced before this time may have been thinned out."""
        return self._moment("thinned")

    def note_thinned(self, horizon: float) -> None:
        self._put("thinned", max(horizon, self.thinned_until()))

    def note_clock(self, now: float) -> None:
        """Keep the latest time that the clock has shown, to within a day."""
        if now > self._moment("clock") + DAY:
            self._put("clock", now)

    def clock_is_behind(self, now: float) -> bool:
        return now < self._moment("clock") - HOUR
