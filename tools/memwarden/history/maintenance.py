"""Keep the history as a whole in order: verify it, thin it out, and renew what is derived from it."""

import time
from collections.abc import Iterator

from memwarden.base.files import remove_staged
from memwarden.base.statefiles import CACHE, DIFFS, STATE_FILES
from memwarden.base.words import count
from memwarden.history.access import History
from memwarden.history.db import erasing, retention
from memwarden.history.db.integrity import spoiled_copies, structural_damage
from memwarden.history.db.retention import Totals
from memwarden.history.keeping import last_copies
from memwarden.history.records import ALERTING, EventFilter
from memwarden.history.spool import damaged_entries
from memwarden.memory.stores import Store

__all__ = ["Totals", "damage_in", "sweep", "thin_out", "totals"]


def totals(history: History) -> Totals:
    return retention.totals(history.database)


def missing_copies(history: History) -> set[str]:
    return {name.hex() for name in retention.missing(history.database, history.meta.thinned_until())}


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


def write_diffs(history: History, store: Store | None = None) -> None:
    for kind in ALERTING:
        for number, *_ in history.events.outline(EventFilter(store, kind=kind)):
            history.events.write_diff(number)


def drop_caches(history: History) -> None:
    history.stores.drop_caches()
    for file in STATE_FILES:
        if file.role == CACHE:
            file.remove(history.directory)
