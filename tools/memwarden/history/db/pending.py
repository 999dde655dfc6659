"""What waits for a check or for a person, by number alone: when nothing does, no event or plan need be read."""

from collections.abc import Sequence
from typing import NamedTuple, Optional

from memwarden.history.db.connection import Database
from memwarden.history.db.schema import IN_ORDER, UNREVIEWED
from memwarden.history.db.stores import STORE_COLUMNS, STORE_ID, store_in
from memwarden.history.known import ReportedTo
from memwarden.memory.stores import Store

FilesWithNews = dict[str, int]  # their number, by the path of each store that has any
PROPOSED = "event IS NULL AND NOT rejected"
RUNNING = "event IS NOT NULL"
_OF_STORE = f"(?1 IS NULL OR store = {STORE_ID.replace('?', '?1')})"
_LATEST = f"(SELECT id FROM snapshots WHERE store = stores.id AND {IN_ORDER} ORDER BY id DESC LIMIT 1)"
_NEWS = "news JOIN snapshots ON snapshots.id = snapshot JOIN stores ON stores.id = store WHERE answered_by IS NULL"


class Sign(NamedTuple):
    """A suspicious addition that waits."""

    store: str
    file: str
    sign: str
    snapshot: int


class Pending:
    def __init__(self, database: Database) -> None:
        self._db = database

    def stores_beyond(self, mark: str) -> list[Store]:
        """The stores with snapshots after their mark, `checked` or `judged`."""
        query = f"SELECT {STORE_COLUMNS} FROM stores WHERE {mark} < {_LATEST}"
        return list(map(store_in, self._db.rows(query)))

    def advance(self, stores: Sequence[Store], mark: str) -> None:
        for store in stores:
            self._db.rows(f"UPDATE stores SET {mark} = {_LATEST} WHERE path = ?", store.path)

    def unreviewed(self, store: Optional[Store] = None) -> list[int]:
        return self._db.column(
            f"SELECT id FROM events WHERE {UNREVIEWED} AND {_OF_STORE} ORDER BY id", store and store.path
        )

    def unreported(self, reported_to: ReportedTo, alerting_only: bool) -> list[int]:
        waiting = UNREVIEWED if alerting_only else "reviewed < revision"
        return self._db.column(f"SELECT id FROM events WHERE {reported_to} < revision AND {waiting} ORDER BY id")

    def proposals(self, store: Optional[Store]) -> list[int]:
        return self._db.column(f"SELECT id FROM plans WHERE {PROPOSED} AND {_OF_STORE}", store and store.path)

    def news(self) -> FilesWithNews:
        return dict(self._db.each(f"SELECT path, count(DISTINCT name) FROM {_NEWS} GROUP BY path"))

    def signs(self) -> list[Sign]:
        query = f"SELECT path, name, sign, max(snapshot) FROM {_NEWS} AND sign IS NOT NULL GROUP BY path, name, sign"
        return list(map(Sign._make, self._db.each(query)))

    def oldest_news(self, store: Store) -> Optional[float]:
        moment: Optional[float] = self._db.value(f"SELECT min(time) FROM {_NEWS} AND path = ?", store.path)
        return moment

    def has_a_running_plan(self) -> bool:
        return bool(self._db.row(f"SELECT 1 FROM plans WHERE {RUNNING}"))
