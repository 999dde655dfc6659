"""History that is learnt afterwards, from transcripts or from another machine; and a copy of it to take there."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from memwarden.history.access import History
from memwarden.history.db import grafting
from memwarden.history.db.opening import open_database
from memwarden.history.db.transcripts import Bookmark
from memwarden.history.purges import Purges
from memwarden.history.weaving import Rebuilt, changes_for, record, woven
from memwarden.memory.stores import Store

__all__ = [
    "Bookmark",
    "Purges",
    "Rebuilt",
    "changes_for",
    "open_copy",
    "record",
    "save_copy",
    "take_in",
    "woven",
]


def save_copy(history: History, directory: str) -> None:
    history.commit()
    grafting.copy_database(history.database, directory)


@contextmanager
def open_copy(directory: str) -> Iterator[History]:
    """It is brought up to the current format."""
    with open_database(directory) as database:
        yield History(database)


def take_in(history: History, theirs: History, places: Mapping[Store, Store], purges: Purges) -> dict[Store, int]:
    """Add what `theirs` knows of each store to the store in its place. Returns how many events each has gained."""
    graft = grafting.Graft(history.database, theirs.database, history.stores, history.snapshots, history.events)
    graft.take_purges(places)
    gained = graft.take_logs(places, purges.kept_of, history.meta.thinned_until())
    for old, new in places.items():
        for name in theirs.pins.of(old) if gained[old] or old not in graft.met_before else ():
            history.pins.add(new, name)
    history.meta.note_lost_copies(history.meta.lost_copies() | graft.lacking)
    return gained
