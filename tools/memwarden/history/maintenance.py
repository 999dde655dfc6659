"""What is done to the history as a whole: verify it, thin it out, erase from it, and salvage it."""

import os
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from memwarden.base.files import names_in, remove, remove_staged, touch
from memwarden.base.records import Json
from memwarden.base.state import PATIENCE, Damaged, locked
from memwarden.base.statefiles import CACHE, CHECKED, DATABASE, DIFFS, LAST_PURGE, SET_ASIDE, SPOOL, STATE_FILES
from memwarden.base.words import count
from memwarden.history.access import History
from memwarden.history.db import erasing, retention
from memwarden.history.db.connection import new_database
from memwarden.history.db.integrity import spoiled_copies, structural_damage
from memwarden.history.db.opening import explaining_disk_trouble, open_database
from memwarden.history.db.retention import Totals
from memwarden.history.db.salvage import salvage
from memwarden.history.keeping import last_copies
from memwarden.history.purges import PURGED
from memwarden.history.records import ALERTING, EventFilter, digest
from memwarden.history.spool import damaged_entries
from memwarden.memory.stores import Store

__all__ = ["PURGED", "Erasure", "Rebuilt", "Totals", "damage_in", "erase", "rebuild", "sweep", "thin_out", "totals"]


class Erasure(NamedTuple):
    versions: Mapping[tuple[Store, str], set[bytes]]  # the hashes that go, by store and name
    rewritten: Mapping[tuple[Store, bytes], bytes]  # the new bytes of a version, by store and hash
    text: str | None = None


class Rebuilt(NamedTuple):
    damage: list[str]
    set_aside: str | None = None
    totals: Totals | None = None  # None after a dry run

    def to_json(self) -> Json:
        counts = {"events": self.totals.events, "copies": self.totals.copies} if self.totals else {}
        return {"dry_run": self.totals is None, "damage": self.damage, "set_aside": self.set_aside} | counts


def totals(history: History) -> Totals:
    return retention.totals(history.database)


def _missing(history: History) -> set[str]:
    return {name.hex() for name in retention.missing(history.database, history.meta.thinned_until())}


def _damage_in_database(history: History) -> Iterator[str]:
    if structural := list(structural_damage(history.database)):
        yield from structural
        return
    if spoiled := spoiled_copies(history.database):
        yield f"{count(spoiled, 'copy')} with the wrong hash"
    if missing := _missing(history) - history.meta.lost_copies():
        yield f"{count(len(missing), 'copy')} missing"


def _damage_in_spool(directory: str) -> list[str]:
    spoiled = damaged_entries(directory)
    return [f"{count(len(spoiled), 'spooled reading')} unreadable"] if spoiled else []


def damage_in(history: History) -> list[str]:
    return [*_damage_in_database(history), *_damage_in_spool(history.directory)]


def thin_out(history: History, horizon: float, dry_run: bool) -> dict[bytes, int]:
    """Let go of versions that were replaced before `horizon`, as far as retention allows. Returns their sizes."""
    thinned = retention.dispensable(history.database, horizon)
    for store in retention.stores_holding(history.database, thinned):
        for name in last_copies(history, store, thinned):
            thinned.pop(name, None)
    if not dry_run:
        retention.thin_out(history.database, list(thinned), horizon)
        if not history.meta.clock_is_behind(now := time.time()):
            retention.date_the_undated(history.database, now)
        history.meta.note_thinned(horizon)
        history.database.vacuum()
        remove_staged(DIFFS.path(history.directory))
    return thinned


def sweep(history: History) -> None:
    """Drop the copies that nothing refers to."""
    erasing.sweep(history.database)


def _write_diffs(history: History, store: Store | None = None) -> None:
    for kind in ALERTING:
        for number, *_ in history.events.outline(EventFilter(store, kind=kind)):
            history.events.write_diff(number)


def _drop_caches(history: History) -> None:
    history.stores.drop_caches()
    for file in STATE_FILES:
        if file.role == CACHE:
            file.remove(history.directory)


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
    history.meta.note_lost_copies(history.meta.lost_copies() | (_missing(history) & {name.hex() for name in hashes}))


def erase(history: History, store: Store, erasure: Erasure) -> None:
    """The end of a purge, once the store's own files are clean. What hooks have read before now is not taken in."""
    touch(LAST_PURGE.path(history.directory), time.time())
    for name in names_in(SPOOL.path(history.directory)):
        remove(SPOOL.path(history.directory, name))
    _drop_caches(history)
    SET_ASIDE.remove(history.directory)
    remove_staged(history.directory)
    _erase_rows(history, store, erasure)
    for each in {store, *(holder for holder, _ in erasure.versions)}:
        _write_diffs(history, each)
    history.meta.note_purge(None)
    history.database.vacuum()


def _replace_database(directory: str) -> str | None:
    """Put a sound database in place of the damaged one, and return where that one now is."""
    path, aside = DATABASE.path(directory), None
    with explaining_disk_trouble(path), new_database(directory) as database:
        salvage(path, database)
        history = History(database)
        history.meta.note_lost_copies(_missing(history))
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
                damage = list(_damage_in_database(History(database)))
        except Damaged as error:
            damage = [error.message]
        found = [*damage, *_damage_in_spool(directory)]
        if dry_run:
            return Rebuilt(found)
        aside = _replace_database(directory) if damage else None
        for path in damaged_entries(directory):
            remove(path)
        with open_database(directory) as database:
            _drop_caches(history := History(database))
            _write_diffs(history)
            return Rebuilt(found, aside, totals(history))
