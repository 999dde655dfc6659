"""How large each index has been."""

from collections.abc import Iterator
from typing import NamedTuple

from memwarden.history.db.connection import Database
from memwarden.history.db.schema import IN_ORDER


class DatedSize(NamedTuple):
    store: str  # its path
    time: float
    lines: int
    units: int


class Sizes:
    def __init__(self, database: Database) -> None:
        self._db = database

    def _sizes(self, query: str, *values: float) -> Iterator[DatedSize]:
        return map(DatedSize._make, self._db.each(query, *values))

    def between(self, since: float, until: float) -> Iterator[DatedSize]:
        """In the order of time."""
        return self._sizes(
            "SELECT path, time, lines, units FROM snapshots JOIN stores ON stores.id = store"
            f" WHERE time BETWEEN ? AND ? AND lines IS NOT NULL AND units IS NOT NULL AND {IN_ORDER} ORDER BY time",
            since,
            until,
        )

    def before(self, moment: float) -> Iterator[DatedSize]:
        """Each store's last before then."""
        return self._sizes(
            "SELECT path, max(time), lines, units FROM snapshots JOIN stores ON stores.id = store"
            f" WHERE time < ? AND lines IS NOT NULL AND units IS NOT NULL AND {IN_ORDER} GROUP BY store",
            moment,
        )
