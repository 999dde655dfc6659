"""A store that has moved keeps its history: the known store takes the new path, and what did not arrive is a loss."""

import os
from collections.abc import Callable

from memwarden.base.files import names_in
from memwarden.history.access import History
from memwarden.history.known import KnownStore
from memwarden.history.readings import Reading
from memwarden.history.records import Versions
from memwarden.memory.listing import INDEX


def _last_files(history: History, known: KnownStore) -> Versions:
    """Those that it had before it went."""
    snapshots, store = history.snapshots, known.store
    if known.present or not (latest := snapshots.latest(store)) or not (earlier := snapshots.before(store, latest)):
        return snapshots.present(store)
    return snapshots.files_at(store, earlier.id)


def _is_continued_by(old: Versions, new: Versions) -> bool:
    """Most of the old files have arrived; or the index has, and little else is there. A few notes are only copies."""
    arrived = [name for name, version in new.items() if name in old and old[name].hash == version.hash]
    return 2 * len(arrived) > len(old) or (INDEX in arrived and 2 * len(arrived) > len(new))


def _left_their_place(history: History) -> list[KnownStore]:
    """A look in the middle of a move may have found the store gone already. Only a check's word on that is final."""
    unchecked = {store.path for store in history.agenda.stores_beyond("checked")}
    candidates = (known for known in history.stores.all() if known.present or known.store.path in unchecked)
    return [known for known in candidates if os.path.realpath(path := known.store.path) != path or not names_in(path)]


def follow_move(history: History, reading: Reading, is_out_of_reach: Callable[[KnownStore], bool]) -> None:
    """When files are first found at a path: if they are a known store that has come there, give it the path."""
    if history.left_their_place is None:  # worked out once, since a first check meets many new stores
        history.left_their_place = _left_their_place(history)
    for known in (known for known in history.left_their_place if known.store.path != reading.store.path):
        leads_here = os.path.realpath(known.store.path) == reading.store.path
        if leads_here or (not is_out_of_reach(known) and _is_continued_by(_last_files(history, known), reading.fresh)):
            history.stores.move(known.store, reading.store)
            history.left_their_place.remove(known)
            return
