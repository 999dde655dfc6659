"""A store that has moved keeps its history: the known store takes the new path, and what did not arrive is a loss."""

import os
from collections.abc import Callable

from memwarden.base.files import names_in
from memwarden.history.access import History
from memwarden.history.known import KnownStore
from memwarden.history.readings import Reading


def _is_continued_by(history: History, known: KnownStore, reading: Reading) -> bool:
    """Its folder is empty or gone, and most of the files of one of the two are the other's."""
    ours = {(name, version.hash) for name, version in history.snapshots.present(known.store).items()}
    theirs = {(name, version.hash) for name, version in reading.fresh.items()}
    return 2 * len(ours & theirs) > min(len(ours), len(theirs))


def follow_move(history: History, reading: Reading, is_out_of_reach: Callable[[KnownStore], bool]) -> None:
    """When files are first found at a path: if they are a known store that has come there, give it the path."""
    if history.left_their_place is None:  # worked out once, since a first check meets many new stores
        present = (known for known in history.stores.all() if known.present)
        history.left_their_place = [
            known for known in present if os.path.realpath(path := known.store.path) != path or not names_in(path)
        ]
    for known in history.left_their_place:
        leads_here = os.path.realpath(known.store.path) == reading.store.path
        if leads_here or (not is_out_of_reach(known) and _is_continued_by(history, known, reading)):
            history.stores.move(known.store, reading.store)
            history.left_their_place.remove(known)
            return
