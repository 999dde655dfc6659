"""What each plan has decided about lost text, so that to undo the plan is to ask again."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from memwarden.history.db.connection import Database
from memwarden.history.db.stores import STORE_ID
from memwarden.memory.stores import Store


class Answers:
    def __init__(self, database: Database) -> None:
        self._db = database

    def note(self, plan: int, event: int, hashes: Iterable[bytes], *, came_back: bool) -> None:
        for hashed in hashes:
            self._db.insert("answers", plan=plan, event=event, hash=hashed, came_back=came_back)

    def note_closed(self, plan: int, events: Iterable[int]) -> None:
        for event in events:
            self._db.insert("answers", plan=plan, event=event)

    def has_any(self, plan: int) -> bool:
        query = "SELECT 1 FROM answers WHERE plan = ?1 UNION ALL SELECT 1 FROM news WHERE answered_by = ?1"
        return self._db.row(query, plan) is not None

    def take_back(self, plan: int) -> list[int]:
        """Have all that the plan answered wait again. Return the events that it was about."""
        events = self._db.column("SELECT DISTINCT event FROM answers WHERE plan = ?", plan)
        its = "SELECT event, hash FROM answers WHERE plan = ?"
        self._db.rows(f"UPDATE listed SET let_go = NULL WHERE (event, hash) IN ({its})", plan)
        self._db.rows("UPDATE events SET reviewed = 0 WHERE id IN (SELECT event FROM answers WHERE plan = ?)", plan)
        self._db.rows("UPDATE news SET answered_by = NULL WHERE answered_by = ?", plan)
        self._db.rows("DELETE FROM answers WHERE plan = ?", plan)
        return events

    def brought_back(self, store: Store) -> set[bytes]:
        """Return the hashes of what a person has brought back into the store, and has not let go since."""
        query = (
            f"SELECT hash, came_back FROM answers JOIN events ON events.id = plan WHERE store = {STORE_ID}"
            " AND hash IS NOT NULL ORDER BY plan"
        )
        return {hashed for hashed, came_back in dict(self._db.each(query, store.path)).items() if came_back}

    def join(self, plans: Sequence[int]) -> None:
        """Make one review of these plans."""
        for plan in plans if plans[1:] else ():
            self._db.insert("reviews", "REPLACE", plan=plan, first=plans[0])

    def review_of(self, plan: int) -> list[int]:
        """Return the plan and the others of its review that have not been undone, the last first."""
        others = "SELECT plan FROM reviews WHERE first = (SELECT first FROM reviews WHERE plan = ?)"
        standing = self._db.column(f"{others} AND plan NOT IN (SELECT undoes FROM events WHERE undoes)", plan)
        return sorted({plan, *standing}, reverse=True)
