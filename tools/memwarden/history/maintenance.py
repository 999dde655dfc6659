"""Keep the history as a whole in order: verify it, back it up, thin it out, and rebuild it after damage."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from memwarden.base.files import remove, remove_staged, touch
from memwarden.base.records import Json
from memwarden.base.state import PATIENCE, Damaged, locked
from memwarden.base.statefiles import (
    BACKUP,
    BACKUP_DUE,
    CACHE,
    CHECKED,
    DATABASE,
    DIFFS,
    SET_ASIDE,
    STATE_FILES,
    WEEKLY_RUN,
)
from memwarden.base.times import iso
from memwarden.base.words import count
from memwarden.history.db.backup import is_behind_backup, renew_backup
from memwarden.history.db.connection import Database, explaining_disk_trouble, new_database
from memwarden.history.db.integrity import damage_in_database, missing_copies
from memwarden.history.db.open import open_database
from memwarden.history.db.rebuild import refill
from memwarden.history.records import ALERTING, DatedChange, EventFilter, Totals
from memwarden.history.repository import History
from memwarden.history.rules.likeness import given_new_values
from memwarden.history.rules.statements import lost_statements
from memwarden.history.spool import damaged_entries
from memwarden.history.texts import text_of
from memwarden.memory.statements import identities_of
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in


class Thinned(NamedTuple):
    copies: int
    size: int  # as stored


def damage_in_history(database: Database) -> list[str]:
    damage = list(damage_in_database(database))
    if not damage and is_behind_backup(database):
        return ["the database is older than its backup"]
    return damage


def damage_in_spool(directory: str) -> list[str]:
    spoiled = damaged_entries(directory)
    return [f"{count(len(spoiled), 'spooled reading')} unreadable"] if spoiled else []


def damage_in(history: History) -> list[str]:
    return [*damage_in_history(history.database), *damage_in_spool(history.directory)]


def back_up(history: History) -> None:
    """Commit, and renew the backup. This reads all of history, so no hook may do it."""
    renew_backup(history.database)


def thin_out(history: History, horizon: float, dry_run: bool) -> Thinned:
    """Let go of versions that were replaced before `horizon`, as far as retention allows."""
    thinned = history.retention.dispensable(horizon)
    for store in history.retention.stores_holding(thinned):
        for name in last_copies(history, store, thinned):
            thinned.pop(name, None)
    if not dry_run:
        history.retention.thin_out(list(thinned), horizon)
        if not history.meta.clock_is_behind(now := time.time()):
            history.retention.date_the_undated(now)
        history.meta.note_thinned(horizon)
        history.database.vacuum()
        remove_staged(DIFFS.path(history.directory))
    return Thinned(len(thinned), sum(thinned.values()))


def write_diffs(history: History, store: Store | None = None) -> None:
    for kind in ALERTING:
        for number, *_ in history.events.outline(EventFilter(store, kind=kind)):
            history.events.write_diff(number)


def drop_caches(history: History) -> None:
    history.stores.drop_caches()
    for file in STATE_FILES:
        if file.role == CACHE:
            file.remove(history.directory)


# What retention must spare: the last copy of each statement that a store has lost.


def _superseded(history: History, store: Store, changes: Sequence[DatedChange]) -> set[str]:
    """The keys of the statements that ordinary edits merely brought up to date."""
    alerting = {number for kind in ALERTING for number, *_ in history.events.outline(EventFilter(store, kind=kind))}
    quiet = (change for snapshot, change in changes if snapshot.event not in alerting)
    return set[str]().union(
        *(given_new_values(name, text_of(history, old), text_of(history, new)) for name, old, new in quiet)
    )


def last_copies(history: History, store: Store, going: Collection[bytes]) -> set[bytes]:
    """Of the copies that are `going`, those that must stay."""
    changes = history.snapshots.all_changes(store)[::-1]
    versions = dict.fromkeys((name, each) for _, (name, old, new) in changes for each in (new, old) if each)
    old = [(name, version) for name, version in versions if version.hash in going]
    now = {name: text_of(history, version) for name, version in history.snapshots.present(store).items()}
    lost = lost_statements(((name, text_of(history, version)) for name, version in old), now, ())
    names = {each.statement.file for each in lost}
    replacing = [dated for dated in changes if dated.change.old and dated.change.name in names]
    superseded = _superseded(history, store, replacing)
    uncovered = {each.statement.identity for each in lost if each.statement.key not in superseded}
    kept_anyway = [(name, version) for name, version in versions if version.hash not in going]
    staying = set()
    for name, version in (*kept_anyway, *old):
        text = text_of(history, version) if uncovered and name in names else ""
        if held := uncovered & identities_of(statements_in(name, text)):
            uncovered -= held
            staying.add(version.hash)
    return staying


# Mend a damaged state directory.


class Replaced(NamedTuple):
    """What came of replacing a damaged or missing database."""

    set_aside: str | None  # where the damaged one now is
    backup_time: float | None  # what was recorded after this may be missing; with no backup, anything may


class Rebuilt(NamedTuple):
    damage: list[str]
    replaced: Replaced | None = None
    totals: Totals | None = None  # None after a dry run

    def to_json(self) -> Json:
        set_aside, backup_time = self.replaced or (None, None)
        counts = {"events": self.totals.events, "copies": self.totals.copies} if self.totals else {}
        return {
            "dry_run": self.totals is None,
            "damage": self.damage,
            "set_aside": set_aside,
            "backup_time": backup_time and iso(backup_time),
        } | counts


def _set_aside(path: str) -> str:
    """Return the file's second name. It keeps the first until it is replaced, so that a kill changes nothing."""
    aside = f"{SET_ASIDE.path(os.path.dirname(path))}{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
    if os.path.isfile(path):
        os.link(path, aside)
    else:
        os.rename(path, aside)
    return aside


def _replace_database(directory: str) -> Replaced:
    path = DATABASE.path(directory)
    with explaining_disk_trouble(path), new_database(directory) as database:
        backup_time = refill(database)
        history = History(database)
        history.meta.note_lost_copies(missing_copies(database))
        history.stores.drop_caches()
        database.commit()
        CHECKED.remove(directory)  # a store that history has forgotten gets a baseline
        aside = _set_aside(path) if os.path.lexists(path) else None
        if not backup_time and os.path.lexists(BACKUP.path(directory)):  # it is damaged too
            _set_aside(BACKUP.path(directory))
        touch(BACKUP_DUE.path(directory), time.time())
    return Replaced(aside, backup_time)


def rebuild(directory: str, dry_run: bool) -> Rebuilt:
    """Make all that is derived anew. A damaged database is set aside first, and replaced."""
    with locked(directory, PATIENCE):
        try:
            with open_database(directory) as database:
                damage = damage_in_history(database)
        except Damaged as error:
            damage = [error.message]
        found = [*damage, *damage_in_spool(directory)]
        if dry_run:
            return Rebuilt(found)
        replaced = _replace_database(directory) if damage else None
        for path in damaged_entries(directory):
            remove(path)
        if found:
            WEEKLY_RUN.remove(directory)  # what it found is no longer so
        with open_database(directory) as database:
            history = History(database)
            drop_caches(history)
            write_diffs(history)
            return Rebuilt(found, replaced, history.retention.totals())
