"""Take what is purged out of history, and out of every other file of the state directory."""

import time
from collections.abc import Callable, Mapping
from typing import NamedTuple

from memwarden.base.files import names_in, remove, remove_staged, touch
from memwarden.base.statefiles import LAST_PURGE, SET_ASIDE, SPOOL
from memwarden.history.access import History
from memwarden.history.db import erasing
from memwarden.history.maintenance import drop_caches, missing_copies, write_diffs
from memwarden.history.purges import PURGED
from memwarden.history.records import SavedPlan, digest
from memwarden.memory.stores import Store

__all__ = ["PURGED", "ErasedText", "Erasure", "erase"]


class ErasedText(NamedTuple):
    spellings: list[str]
    scrubbed: Callable[[str], str]
    renamed: Mapping[tuple[Store, str], str]  # for a name in the log that holds it, one that does not
    proposals: list[SavedPlan]  # those that quote it


class Erasure(NamedTuple):
    versions: Mapping[tuple[Store, str], set[bytes]]  # the hashes that go, by store and name
    rewritten: Mapping[tuple[Store, bytes], bytes]  # the new bytes of a version, by store and hash
    text: ErasedText | None = None


def _erase_text(history: History, text: ErasedText) -> None:
    for plan in text.proposals:
        history.plans.delete(plan)
    for (store, name), new_name in text.renamed.items():
        erasing.rename(history.database, store, name, new_name)
        watched = history.meta.of_store(store, "secrets") or {}
        history.meta.put_for_store(store, "secrets", {n: since for n, since in watched.items() if n != name} or None)
    erasing.scrub_titles(history.database, text.scrubbed)
    erasing.remember_text(history.database, text.spellings)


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
        _erase_text(history, erasure.text)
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
    for each in {
        store,
        *(holder for holder, _ in (*erasure.versions, *(erasure.text.renamed if erasure.text else ()))),
    }:
        write_diffs(history, each)
    history.meta.note_purge(None)
    history.database.vacuum()
