"""Keep the history as a whole in order: verify it, thin it out, and rebuild it after damage."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from memwarden.base.files import remove, remove_staged
from memwarden.base.records import Json
from memwarden.base.state import PATIENCE, Damaged, locked
from memwarden.base.statefiles import CACHE, CHECKED, DATABASE, DIFFS, SET_ASIDE, STATE_FILES, WEEKLY_RUN
from memwarden.base.words import count
from memwarden.history.db.connection import explaining_disk_trouble, new_database
from memwarden.history.db.integrity import spoiled_copies, structural_damage
from memwarden.history.db.open import open_database
from memwarden.history.db.salvage.rows import salvage
from memwarden.history.lost_text import text_of
from memwarden.history.records import ALERTING, DatedChange, EventFilter, Totals
from memwarden.history.repository import History
from memwarden.history.rules.likeness import given_new_values
from memwarden.history.rules.statements import lost_statements
from memwarden.history.spool import damaged_entries
from memwarden.memory.statements import statements_in
from memwarden.memory.stores import Store


class Thinned(NamedTuple):
    copies: int
    size: int  # as stored


def missing_copies(history: History) -> set[str]:
    return {name.hex() for name in history.retention.missing(history.meta.thinned_until())}


def damage_in_database(history: History) -> Iterator[str]:
    if structural := list(structural_damage(history.database)):
        yield from structural
        return
    if spoiled := spoiled_copies(history.database):
        yield f"{count(spoiled, 'copy')} with the wrong hash"
    if missing := missing_copies(history) - history.meta.lost_copies():
        yield f"{count(len(missing), 'copy')} missing"


def damage_in_spool(directory: str) -> list[str]:
    spoiled = damaged_entries(directory)
    return [f"{count(len(spoiled), 'spooled reading')} unreadable"] if spoiled else []


def damage_in(history: History) -> list[str]:
    return [*damage_in_database(history), *damage_in_spool(history.directory)]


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
    uncovered = {each.statement.key for each in lost} - _superseded(history, store, replacing)
    kept_anyway = [(name, version) for name, version in versions if version.hash not in going]
    staying = set()
    for name, version in (*kept_anyway, *old):
        text = text_of(history, version) if uncovered and name in names else ""
        if held := uncovered.intersection(each.key for each in statements_in(name, text)):
            uncovered -= held
            staying.add(version.hash)
    return staying


# Mend a damaged state directory.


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
            return Rebuilt(found, aside, history.retention.totals())
