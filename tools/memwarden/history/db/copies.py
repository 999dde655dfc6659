"""Every version's bytes, compressed and named by their SHA-256."""

from __future__ import annotations

import zlib

from memwarden.base.state import Damaged
from memwarden.history.db.connection import Database
from memwarden.history.db.stores import STORE_ID, Stores
from memwarden.history.records import Version, digest
from memwarden.memory.stores import Store


def unpack(packed: bytes) -> bytes | None:
    """A copy's bytes, unless zlib's own checksum shows it damaged."""
    try:
        return zlib.decompress(packed)
    except (zlib.error, TypeError):
        return None


def is_whole(name: bytes, data: bytes | None) -> bool:
    return data is not None and digest(data) == name


class Copies:
    def __init__(self, database: Database) -> None:
        self._db, self._stores = database, Stores(database)

    def keep(self, data: bytes) -> bytes:
        """Returns the copy's hash."""
        name = digest(data)
        if not self._db.row("SELECT 1 FROM copies WHERE hash = ?", name):
            self._db.insert("copies", hash=name, size=len(data), data=zlib.compress(data))
        return name

    def read(self, version: Version | None) -> bytes | None:
        """None if there is no version, or it has been thinned out."""
        packed = version and self._db.value("SELECT data FROM copies WHERE hash = ?", version.hash)
        if version is None or packed is None:
            return None
        data = unpack(packed)
        if not is_whole(version.hash, data):
            raise Damaged(f"the copy {version.hash.hex()[:12]} is damaged", hint="run `memwarden admin rebuild`")
        return data

    def has(self, version: Version) -> bool:
        return self._db.row("SELECT 1 FROM copies WHERE hash = ?", version.hash) is not None

    def note_date(self, store: Store, version: Version, modified: float) -> None:
        if 0 < modified < 1e11:
            self._db.insert("dates", "REPLACE", hash=version.hash, store=self._stores.id_of(store), modified=modified)

    def date(self, store: Store, version: Version) -> float | None:
        """The mtime that it last had in that store, or else in any."""
        query = f"SELECT modified FROM dates WHERE hash = ? ORDER BY store = {STORE_ID} DESC, modified"
        modified: float | None = self._db.value(query, version.hash, store.path)
        return modified

    def size(self, version: Version | None) -> int:
        return int(self._db.value("SELECT size FROM copies WHERE hash = ?", version and version.hash) or 0)
