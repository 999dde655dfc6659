"""Which versions history keeps, and letting go of the rest."""

import time
from collections.abc import Collection

from memwarden.base.times import DAY
from memwarden.history.db.connection import Database
from memwarden.history.db.pending import PROPOSED
from memwarden.history.db.schema import IN_ORDER, UNREVIEWED
from memwarden.history.db.snapshots import CHANGES, UNDATED
from memwarden.history.db.stores import STORE_COLUMNS, store_in
from memwarden.history.records import Totals
from memwarden.memory.stores import Store

REFERENCED = " UNION ".join(
    [
        *(f"SELECT {side} FROM {table}" for table in ("changes", "steps") for side in ("old", "new")),
        "SELECT hash FROM files",
        "SELECT hash FROM synced_versions",
    ]
)
_AGED_FROM = "coalesce(aged_from, snapshots.time)"


class Retention:
    def __init__(self, database: Database) -> None:
        self._db = database

    def totals(self) -> Totals:
        queries = (
            "SELECT count(DISTINCT store) FROM snapshots",
            "SELECT count(*) FROM events",
            f"SELECT count(*) FROM events WHERE {UNREVIEWED}",
            f"SELECT count(*) FROM plans WHERE {PROPOSED}",
            "SELECT count(*) FROM copies",
            "SELECT total(size) FROM copies",
            "SELECT total(length(data)) FROM copies",
        )
        return Totals(*(int(self._db.value(query)) for query in queries))

    def promised(self, horizon: float) -> set[bytes]:
        """The copies that must stay: the current, the recent, a removed note's last, what waits or was forgotten."""
        rows = self._db.rows(
            f"SELECT old, new FROM {CHANGES} LEFT JOIN events ON events.id = event"
            f" WHERE {_AGED_FROM} > ? OR new IS NULL OR ({UNREVIEWED}) OR title = 'forget'"
            " UNION ALL SELECT old, new FROM news JOIN changes USING (snapshot, name) WHERE answered_by IS NULL"
            " UNION ALL SELECT old, new FROM steps UNION ALL SELECT hash, NULL FROM files",
            horizon,
        )
        return {name for row in rows for name in row if name}

    def missing(self, horizon: float) -> set[bytes]:
        return self.promised(horizon).difference(self._db.column("SELECT hash FROM copies"))

    def _samples(self, horizon: float) -> set[bytes]:
        """Of older versions, each file's last of a week for a year, and of a month before that."""
        last = {}
        query = f"SELECT store, name, time, new FROM {CHANGES} WHERE new IS NOT NULL ORDER BY snapshot"
        for store, name, moment, new in self._db.each(query):
            period = "%Y-%m-%V" if moment > horizon - 365 * DAY else "%Y-%m"
            last[store, name, time.strftime(period, time.gmtime(moment))] = new
        return set(last.values())

    def dispensable(self, horizon: float) -> dict[bytes, int]:
        """The copies that may go, each with its stored size."""
        for_merges = self._db.column("SELECT hash FROM synced_versions WHERE needed OR time > ?", horizon)
        unchecked = f"FROM {CHANGES} JOIN stores ON stores.id = store WHERE snapshot > checked AND {IN_ORDER}"
        to_judge = self._db.column(f"SELECT old {unchecked} AND event UNION SELECT new {unchecked} AND event")
        kept = self.promised(horizon).union(self._samples(horizon), for_merges, to_judge)
        return {name: size for name, size in self._db.each("SELECT hash, length(data) FROM copies") if name not in kept}

    def stores_holding(self, hashes: Collection[bytes]) -> list[Store]:
        """Those in whose log one of these copies was replaced."""
        ids = {store for store, old in self._db.each(f"SELECT DISTINCT store, old FROM {CHANGES}") if old in hashes}
        return [store_in(row) for row in self._db.rows(f"SELECT id, {STORE_COLUMNS} FROM stores") if row["id"] in ids]

    def date_the_undated(self, now: float) -> None:
        """Snapshots that were taken while the clock was behind begin to age now."""
        self._db.rows("UPDATE snapshots SET aged_from = ? WHERE aged_from = ?", now, UNDATED)

    def thin_out(self, hashes: list[bytes], horizon: float) -> None:
        for name in hashes:
            self._db.rows("DELETE FROM copies WHERE hash = ?", name)
        # A quiet edit with neither side kept has nothing left to show or restore.
        self._db.rows(
            "DELETE FROM changes WHERE old NOT IN (SELECT hash FROM copies) AND new NOT IN (SELECT hash FROM copies)"
            " AND snapshot IN (SELECT snapshots.id FROM snapshots JOIN events ON events.id = event"
            f" WHERE kind = 'change' AND {_AGED_FROM} < ?)",
            horizon,
        )
        self.drop_empty_changes()

    def drop_empty_changes(self) -> None:
        self._db.rows("DELETE FROM dates WHERE hash NOT IN (SELECT hash FROM copies)")
        self._db.rows(
            "DELETE FROM snapshots WHERE id NOT IN (SELECT snapshot FROM changes)"
            " AND id NOT IN (SELECT judged FROM stores) AND event IN (SELECT id FROM events WHERE kind = 'change')"
        )
        self._db.rows(
            "DELETE FROM events WHERE kind = 'change' AND id NOT IN (SELECT event FROM snapshots WHERE event)"
        )
        self._db.rows("DELETE FROM prompts WHERE snapshot NOT IN (SELECT id FROM snapshots)")
        self._db.rows("DELETE FROM circumstances WHERE snapshot NOT IN (SELECT id FROM snapshots)")
        self._db.rows("DELETE FROM news WHERE (snapshot, name) NOT IN (SELECT snapshot, name FROM changes)")
        self._db.rows("DELETE FROM listed WHERE event NOT IN (SELECT id FROM events)")

    def sweep(self) -> None:
        """Drop the copies and the events that nothing needs any more."""
        self._db.rows(f"DELETE FROM copies WHERE hash IN (SELECT hash FROM copies EXCEPT SELECT * FROM ({REFERENCED}))")
        self.drop_empty_changes()
        self._db.rows(  # a loss from elsewhere that was purged whole has nothing left to review
            "UPDATE events SET reviewed = revision WHERE comes_after IS NOT NULL AND kind = 'loss'"
            f" AND id NOT IN (SELECT event FROM {CHANGES} WHERE event)"
        )
