"""Plans that wait for a person, and plans that are being applied."""

from __future__ import annotations

import json

from memwarden.base.errors import NotFound
from memwarden.history.db.connection import Database, Row
from memwarden.history.db.pending import PROPOSED, RUNNING
from memwarden.history.db.snapshots import change_in, columns_of
from memwarden.history.db.stores import STORE_COLUMNS, STORE_ID, Stores, store_in
from memwarden.history.records import Decision, SavedPlan
from memwarden.memory.stores import Store

_COLUMNS = ("time", "title", "reason", "origin", "merged", "undoes", "rejected", "event")
_DETAILS = ("remarks", "conflicts", "exchanged", "drops", "unlinks", "asked", "keeps_dates", "decisions")
_NAMED_HARMS = ("rearranges", "revives", "named")


class Plans:
    def __init__(self, database: Database, stores: Stores) -> None:
        self._db, self._stores = database, stores

    def _plan(self, row: Row) -> SavedPlan:
        steps = self._db.rows("SELECT * FROM steps WHERE plan = ? ORDER BY position", row["id"])
        details = json.loads(row["details"])
        return SavedPlan(
            id=row["id"],
            store=store_in(row),
            steps=list(map(change_in, steps)),
            remarks=details.get("remarks", []),
            conflicts=details.get("conflicts", []),
            exchanged=details.get("exchanged"),
            drops=details.get("drops", []),
            unlinks=details.get("unlinks", []),
            asked=details.get("asked"),
            keeps_dates=details.get("keeps_dates", False),
            decisions=[Decision(*each) for each in details.get("decisions", [])],
            rearranges=details.get("rearranges", [step["name"] for step in steps]),  # its author had no way to say
            revives=details.get("revives", []),
            named=details.get("named", []),
            **{name: row[name] for name in _COLUMNS},
        )

    def _where(self, condition: str, store: Store | None, *values: object) -> list[SavedPlan]:
        query = f"SELECT plans.*, {STORE_COLUMNS} FROM plans JOIN stores ON stores.id = store WHERE {condition}"
        if store:
            query, values = f"{query} AND store = {STORE_ID}", (*values, store.path)
        return list(map(self._plan, self._db.rows(f"{query} ORDER BY plans.id", *values)))

    def running(self, store: Store | None = None) -> list[SavedPlan]:
        """Seen from another process, these are the plans that were interrupted."""
        return self._where(RUNNING, store)

    def proposals(self, store: Store | None = None) -> list[SavedPlan]:
        """Those that wait, and the timer's that were rejected."""
        return self._where("event IS NULL", store)

    def waiting(self, number: int) -> SavedPlan:
        if not 0 < number < 2**63 or not (found := self._where(f"{PROPOSED} AND plans.id = ?", None, number)):
            raise NotFound(f"no proposal {number} is waiting", hint="`memwarden proposals list` shows those that are")
        return found[0]

    def was_made(self, number: int) -> bool:
        return 0 < number <= (self._db.value("SELECT seq FROM sqlite_sequence WHERE name = 'plans'") or 0)

    def add(self, plan: SavedPlan) -> SavedPlan:
        """It gets the next number, whatever its `id`."""
        said = {name: getattr(plan, name) for name in (*_DETAILS, *_NAMED_HARMS)}
        details = json.dumps(said | {"steps": len(plan.steps)})  # so that a rebuild can tell whether all are there
        columns = {name: getattr(plan, name) for name in _COLUMNS}
        number = self._db.insert("plans", store=self._stores.id_of(plan.store), details=details, **columns)
        for position, step in enumerate(plan.steps):
            self._db.insert("steps", plan=number, position=position, **columns_of(step))
        return plan._replace(id=number)

    def set_rejected(self, plan: SavedPlan, rejected: bool) -> None:
        self._db.update("plans", plan.id, rejected=rejected)

    def delete(self, plan: SavedPlan) -> None:
        self._db.rows("DELETE FROM plans WHERE id = ?", plan.id)
