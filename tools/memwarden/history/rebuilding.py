"""Mend a damaged state directory."""

import os
import time
from typing import NamedTuple

from memwarden.base.files import remove
from memwarden.base.records import Json
from memwarden.base.state import PATIENCE, Damaged, locked
from memwarden.base.statefiles import CHECKED, DATABASE, SET_ASIDE, WEEKLY_RUN
from memwarden.history.access import History
from memwarden.history.db.connection import explaining_disk_trouble, new_database
from memwarden.history.db.opening import open_database
from memwarden.history.db.retention import Totals
from memwarden.history.db.salvage import salvage
from memwarden.history.maintenance import (
    damage_in_database,
    damage_in_spool,
    drop_caches,
    missing_copies,
    totals,
    write_diffs,
)
from memwarden.history.spool import damaged_entries


class Rebuilt(NamedTuple):
    damage: list[str]
    set_aside: str | None = None
    totals: Totals | None = None  # None after a dry run

    def to_json(self) -> Json:
        counts = {"events": self.totals.events, "copies": self.totals.copies} if self.totals else {}
        return {"dry_run": self.totals is None, "damage": self.damage, "set_aside": self.set_aside} | counts


def _replace_database(directory: str) -> str | None:
    """Put a sound database in place of the damaged one, and return where that one now is."""
    path, aside = DATABASE.path(directory), None
    with explaining_disk_trouble(path), new_database(directory) as database:
        salvage(path, database)
        history = History(database)
        history.meta.note_lost_copies(missing_copies(history))
        database.commit()
        CHECKED.remove(directory)  # a store that history has forgotten gets a baseline
        if os.path.lexists(path):
            aside = f"{SET_ASIDE.path(directory)}{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
            (os.link if os.path.isfile(path) else os.rename)(path, aside)
    return aside


def rebuild(directory: str, dry_run: bool) -> Rebuilt:
    """Make all that is derived anew. A damaged database is set aside first, and salvaged."""
    with locked(directory, PATIENCE):
        try:
            with open_database(directory) as database:
                damage = list(damage_in_database(History(database)))
        except Damaged as error:
            damage = [error.message]
        found = [*damage, *damage_in_spool(directory)]
        if dry_run:
            return Rebuilt(found)
        aside = _replace_database(directory) if damage else None
        for path in damaged_entries(directory):
            remove(path)
        if found:
            WEEKLY_RUN.remove(directory)  # what it found is no longer so
        with open_database(directory) as database:
            drop_caches(history := History(database))
            write_diffs(history)
            return Rebuilt(found, aside, totals(history))
