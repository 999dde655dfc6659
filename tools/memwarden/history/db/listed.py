"""What each event has been listed as losing, and what a person has let go of. Only hashes are kept."""

import time
from collections.abc import Iterable

from memwarden.history.db.connection import Database

IsLetGo = dict[bytes, bool]  # by hash


class Listed:
    def __init__(self, database: Database) -> None:
        self._db = database

    def of(self, event: int) -> IsLetGo:
        rows = self._db.each("SELECT hash, let_go FROM listed WHERE event = ?", event)
        return {hashed: moment is not None for hashed, moment in rows}

    def before(self, event: int) -> list[bytes]:
        """Return the hashes that the earlier events of its store have listed."""
        earlier = "SELECT id FROM events WHERE id < ? AND store = (SELECT store FROM events WHERE id = ?)"
        return self._db.column(f"SELECT hash FROM listed WHERE event IN ({earlier})", event, event)

    def add(self, event: int, hashes: Iterable[bytes]) -> None:
        for hashed in hashes:
            self._db.insert("listed", "IGNORE", event=event, hash=hashed)

    def let_go(self, event: int, hashes: Iterable[bytes]) -> None:
        for hashed in hashes:
            self._db.insert("listed", "REPLACE", event=event, hash=hashed, let_go=time.time())

    def withdraw(self, event: int) -> None:
        """A list that nobody has seen binds no one. What a person has decided stays."""
        self._db.rows("DELETE FROM listed WHERE event = ? AND let_go IS NULL", event)
