"""The stores and the client homes that have been met."""

from __future__ import annotations

import os
from zlib import crc32

from memwarden.client.homes import ClientHome
from memwarden.client.lock import Lock
from memwarden.history.db.connection import Database, Row
from memwarden.history.known import KnownStore
from memwarden.memory.stores import Store

STORE_ID = "(SELECT id FROM stores WHERE path = ?)"
STORE_COLUMNS = "path, stores.kind AS store_kind, project, anchor"


def store_in(row: Row) -> Store:
    return Store(row["path"], row["store_kind"], row["project"], row["anchor"])


def _sealed(cache: bytes | None) -> bytes | None:
    return cache and crc32(cache).to_bytes(4, "big") + cache


def _unsealed(cell: object) -> bytes | None:
    """A cache that has been damaged is simply not there."""
    return cell[4:] if isinstance(cell, bytes) and _sealed(cell[4:]) == cell else None


def _known(row: Row) -> KnownStore:
    lock = None if row["lock_time"] is None else Lock(row["lock_time"], bool(row["lock_empty"]), row["lock_touched"])
    stats, measured = _unsealed(row["stats"]), _unsealed(row["measured"])
    return KnownStore(store_in(row), bool(row["present"]), row["mount"], row["taken"], lock, stats, measured)


class Stores:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[KnownStore]:
        return list(map(_known, self._db.rows("SELECT *, kind AS store_kind FROM stores")))

    def get(self, store: Store) -> KnownStore:
        """A store that is not known has never been read."""
        row = self._db.row("SELECT *, kind AS store_kind FROM stores WHERE path = ?", store.path)
        return _known(row) if row else KnownStore(store, False, None, None, None, None, None)

    def id_of(self, store: Store) -> int:
        """This makes the store known."""
        found: int | None = self._db.value(f"SELECT {STORE_ID}", store.path)
        return found or self._db.insert("stores", **store._asdict())

    def save(self, known: KnownStore) -> None:
        store, lock = known.store, known.lock
        self._db.update(
            "stores",
            self.id_of(store),
            project=store.project,
            anchor=store.anchor,
            present=known.present,
            mount=known.mount,
            taken=known.taken,
            lock_time=lock and lock.time,
            lock_empty=lock and lock.empty,
            lock_touched=lock and lock.touched,
            stats=_sealed(known.stats),
            measured=_sealed(known.measured),
        )

    def move(self, old: Store, new: Store) -> None:
        """All that refers to `old` now refers to `new`, where no reading has found a file yet."""
        number = self.id_of(old)
        is_bare = "event IS NULL AND id NOT IN (SELECT snapshot FROM changes)"
        self._db.rows(f"DELETE FROM snapshots WHERE store = {STORE_ID} AND {is_bare}", new.path)
        for table in ("store_meta", "pins", "purged", "plans", "events", "snapshots", "dates", "synced_versions"):
            self._db.rows(f"UPDATE OR REPLACE {table} SET store = ? WHERE store = {STORE_ID}", number, new.path)
        self._db.rows("DELETE FROM stores WHERE path = ?", new.path)
        self._db.update("stores", number, **new._replace(project=new.project or old.project)._asdict(), mount=None)

    def retire(self, store: Store) -> None:
        """It is checked no more, unless a survey finds it; and then it is read in full."""
        self._db.rows("UPDATE stores SET present = 0, stats = NULL WHERE path = ?", store.path)

    def keep_measured(self, store: Store, measured: bytes) -> None:
        self._db.rows("UPDATE stores SET measured = ? WHERE path = ?", _sealed(measured), store.path)

    def drop_caches(self) -> None:
        """Have the next reading of each store read every file."""
        self._db.rows("UPDATE stores SET stats = NULL, measured = NULL")


class Homes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def all(self) -> list[ClientHome]:
        """By their real paths, since a folder may have given way to a symlink."""
        homes = (ClientHome(**row).real() for row in self._db.rows("SELECT * FROM client_homes"))
        return list({home.folder: home for home in homes}.values())

    def remember(self, home: ClientHome) -> None:
        """What only one session's environment says is left out."""
        lasting = ClientHome(home.folder, home.global_config, home.memory_base)
        if lasting not in self.all() and os.path.isdir(home.folder):
            columns = {"folder": home.folder, "global_config": home.global_config, "memory_base": home.memory_base}
            self._db.insert("client_homes", "REPLACE", **columns)

    def forget(self, home: ClientHome) -> None:
        for folder in self._db.column("SELECT folder FROM client_homes"):
            if os.path.realpath(folder) == home.folder:
                self._db.rows("DELETE FROM client_homes WHERE folder = ?", folder)
