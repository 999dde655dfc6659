"""Take what is purged out of history, and out of every other file of the state directory."""

import time
from collections.abc import Mapping
from typing import NamedTuple

from memwarden.base.files import names_in, remove, remove_staged, touch
from memwarden.base.statefiles import LAST_PURGE, SET_ASIDE, SPOOL
from memwarden.history.access import History
from memwarden.history.db import erasing
from memwarden.history.maintenance import drop_caches, missing_copies, write_diffs
from memwarden.history.purges import PURGED
from memwarden.history.records import digest
from memwarden.memory.stores import Store

__all__ = ["PURGED", "Erasure", "erase"]


class Erasure(NamedTuple):
    versions: Mapping[tuple[Store, str], set[bytes]]  # the hashes that go, by store and name
    rewritten: Mapping[tuple[Store, bytes], bytes]  # the new bytes of a version, by store and hash
    text: str | None = None


def _erase_rows(history: History, store: Store, erasure: Erasure) -> None:
    database, hashes = history.database, {name for names in erasure.versions.values() for name in names} - {digest(b"")}
    for each in {store, *(holder for holder, _ in (*erasure.versions, *erasure.rewritten))}:
        erasing.drop_proposals(database, each)
    for (holder, name), its_hashes in erasure.versions.items():
        erasing.erase_versions(database, holder, name, its_hashes)
    erasing.erase_copies(database, hashes)
    for (holder, old), data in erasure.rewritten.items():
        erasing.replace_version(database, holder, old, history.copies.keep(data))
    if erasure.text:
        erasing.erase_text(database, erasure.text, PURGED)
    erasing.sweep(database)
    # Another note may have had the very same bytes. That version is gone too, and this is no damage.
    history.meta.note_lost_copies(
        history.meta.lost_copies() | (missing_copies(history) & {name.hex() for name in hashes})
    )


def erase(history: History, store: Store, erasure: Erasure) -> None:
    """The end of a purge, once the store's own files are clean. What hooks have read before now is not taken in."""
    touch(LAST_PURGE.path(history.directory), time.time())
    for name in names_in(SPOOL.path(history.directory)):
        remove(SPOOL.path(history.directory, name))
    drop_caches(history)
    SET_ASIDE.remove(history.directory)
    remove_staged(history.directory)
    _erase_rows(history, store, erasure)
    for each in {store, *(holder for holder, _ in erasure.versions)}:
        write_diffs(history, each)
    history.meta.note_purge(None)
    history.database.vacuum()
