"""How large each index has been."""

from collections.abc import Iterator

from memwarden.history.db.connection import Database
from memwarden.history.db.schema import IN_ORDER


class Sizes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def between(self, since: float, until: float) -> Iterator[tuple[str, float, int, int]]:
        """A store's path, a time, and its index's lines and units then; in the order of time."""
        return self._db.each(
            "SELECT path, time, lines, units FROM snapshots JOIN stores ON stores.id = store"
            f" WHERE time BETWEEN ? AND ? AND lines IS NOT NULL AND units IS NOT NULL AND {IN_ORDER} ORDER BY time",
            since,
            until,
        )

    def before(self, moment: float) -> Iterator[tuple[str, float, int, int]]:
        """The same, for each store's last before then."""
        return self._db.each(
            "SELECT path, max(time), lines, units FROM snapshots JOIN stores ON stores.id = store"
            f" WHERE time < ? AND lines IS NOT NULL AND units IS NOT NULL AND {IN_ORDER} GROUP BY store",
            moment,
        )
