"""Import history from transcripts or from another machine. None of it becomes the present."""

from __future__ import annotations

import stat
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby, islice
from typing import NamedTuple

from memwarden.history.cleaner import Purges
from memwarden.history.db.imports import RowImport, copy_database
from memwarden.history.db.open import open_database
from memwarden.history.lost_text import Loss, loss_of_changes, loss_of_event
from memwarden.history.records import Author, Change, DatedChange, LostCounts, Size, Snapshot, Version
from memwarden.history.repository import History
from memwarden.history.rules.loss import SENSITIVITIES, Amounts
from memwarden.history.texts import text_of
from memwarden.memory.differences import lines_of
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in

EventsGained = dict[Store, int]
SOURCE = "transcript"
_INSTANT = 0.001  # seconds
_RECENT = 50  # versions
_UNSEEN = Author()  # who made the change from the last rebuilt version to what we saw


class PastVersion(NamedTuple):
    time: float
    hash: bytes  # its copy is in history
    exact: bool
    author: Author


class ImportedChanges(NamedTuple):
    changes: list[DatedChange]  # in the order of time
    replacing: list[DatedChange]  # those of them that may have lost something
    loss: Loss


def _dated(name: str, old: Version | None, new: Version | None, at: float, by: Author, exact: bool) -> DatedChange:
    snapshot = Snapshot(0, None, at, Size(None, None), by, None, source=SOURCE, exact=exact)
    return DatedChange(snapshot, Change(name, old, new))


def _between(
    name: str, before: Version | None, past: list[PastVersion], after: Version | None, until: float
) -> list[DatedChange]:
    """The changes that lead from one known version, through the rebuilt ones, to the next."""
    mode = next((each.mode for each in (before, after) if each and not each.is_link), stat.S_IFREG | 0o644)
    changes: list[DatedChange] = []
    for each in past:
        is_what_we_saw_next = not changes and after and after.hash == each.hash
        if not is_what_we_saw_next and not (before and before.hash == each.hash):
            changes.append(_dated(name, before, before := Version(each.hash, mode), each.time, each.author, each.exact))
    if not changes or (before and after and before.hash == after.hash):
        return changes
    # Undoing the unseen change must lead to the last exact version, so the doubtful ones after it are part of it.
    last_exact = max((at for at, dated in enumerate(changes) if dated.snapshot.exact), default=len(changes))
    doubtful = [DatedChange(each._replace(author=_UNSEEN), change) for each, change in changes[last_exact + 1 :]]
    found_at = max(changes[-1].snapshot.time, until)
    return [*changes[: last_exact + 1], *doubtful, _dated(name, before, after, found_at, _UNSEEN, True)]


def _found_at(following: DatedChange | None) -> float:
    """Just before the next that is known; but after an earlier run's finding, since this one has the later text."""
    if not following:
        return time.time()
    snapshot = following.snapshot
    return (
        snapshot.time + _INSTANT / 100
        if snapshot.source == SOURCE and snapshot.author == _UNSEEN
        else snapshot.time - _INSTANT
    )


def changes_for(history: History, store: Store, name: str, past: Sequence[PastVersion]) -> Iterator[DatedChange]:
    """`past` is in the order of time. What we saw ourselves is not added again, whenever a transcript shows it."""
    known = list(history.snapshots.trail(store, name))[::-1]
    ours = {new.hash for snapshot, (_, _, new) in known if new and snapshot.source != SOURCE}
    present = history.snapshots.present(store).get(name)
    added_before = {(snapshot.time, new.hash) for snapshot, (_, _, new) in known if new}
    past = [each for each in past if (each.time, each.hash) not in added_before]
    for place, group in groupby(past, lambda each: sum(snapshot.time <= each.time for snapshot, _ in known)):
        before = known[place - 1].change.new if place else None
        after = known[place].change.new if place < len(known) else present
        if its := [each for each in group if each.hash not in ours or (after and each.hash == after.hash)]:
            yield from _between(name, before, its, after, _found_at(known[place] if place < len(known) else None))


def _replacing(history: History, store: Store, changes: Sequence[DatedChange]) -> list[DatedChange]:
    """The changes that replaced a line which no later version has. Only they can have lost anything."""
    present, later, replacing = history.snapshots.present(store), dict[str, set[str]](), []
    for dated in reversed(changes):
        name, old, new = dated.change
        if name not in later:
            later[name] = lines_of(text_of(history, present.get(name)))
        lines = later[name]
        if (its := lines_of(text_of(history, old))) - lines or (old and not new):
            replacing.append(dated)
            lines |= its
    return replacing[::-1]


def judge_changes(history: History, store: Store, changes: Sequence[DatedChange]) -> ImportedChanges:
    changes = sorted(changes, key=lambda dated: dated.snapshot.time)
    replacing = _replacing(history, store, changes)
    return ImportedChanges(
        changes, replacing, loss_of_changes(history, store, replacing) if replacing else Loss({}, [])
    )


def _judged_before(history: History, store: Store, name: str) -> set[str]:
    """The statements that we have seen go from a file ourselves."""
    ours = (old for snapshot, (_, old, _) in history.snapshots.trail(store, name) if not snapshot.source)
    return {each.key for old in islice(ours, _RECENT) for each in statements_in(name, text_of(history, old))}


def _lost_by_change(history: History, store: Store, imported: ImportedChanges) -> dict[DatedChange, int]:
    """Each lost statement counts against the last change that replaced it, and a note that was cut off likewise."""
    lost = [each.statement for each in imported.loss.statements.values() if not each.changed]
    judged = set[str]().union(*(_judged_before(history, store, name) for name in {each.file for each in lost}))
    keys = {each.key for each in lost} - judged
    pending, cut_off, lost_by = set(keys), set(imported.loss.unreachable), {}
    for dated in reversed(imported.replacing):
        name, old, new = dated.change
        text = text_of(history, old)
        # Two notes that are gone may have said the same, and both should come back.
        its = (pending if new else keys).intersection(each.key for each in statements_in(name, text) if keys)
        unlinked = {note for note in cut_off if name == INDEX and note in text}
        pending, cut_off = pending - its, cut_off - unlinked
        lost_by[dated] = len(its) + len(unlinked)
    return lost_by


def _is_a_loss(history: History, lost_by: dict[DatedChange, int], amounts: Amounts) -> bool:
    losing = [change for (_, change), amount in lost_by.items() if amount]
    shrinkage = sum(history.copies.size(old) - history.copies.size(new) for _, old, new in losing)
    has_a_note_gone = any(not new for _, _, new in losing)
    return has_a_note_gone or (sum(lost_by.values()) >= amounts.statements and shrinkage >= amounts.size)


def record_imported(history: History, store: Store, imported: ImportedChanges, sensitivity: str) -> list[int]:
    """One event for what each session wrote, and one for what it found. Returns those that are losses."""
    lost_by, index = (
        _lost_by_change(history, store, imported),
        text_of(history, history.snapshots.present(store).get(INDEX)),
    )
    for dated in imported.changes:
        if not dated.change.new and f"({dated.change.name})" in index:  # the index still counts on it
            lost_by[dated] = lost_by.get(dated) or 1
    missed = {dated.change.name for dated, amount in lost_by.items() if amount and dated.snapshot.author == _UNSEEN}

    def event_of(dated: DatedChange) -> tuple[Author, bool]:
        return dated.snapshot.author, dated.snapshot.author == _UNSEEN and dated.change.name in missed

    groups: dict[tuple[Author, bool], dict[DatedChange, int]] = {}
    for dated in imported.changes:
        groups.setdefault(event_of(dated), {})[dated] = lost_by.get(dated, 0)
    events, losses = {}, []
    for (author, is_missed), its in groups.items():
        is_a_loss = _is_a_loss(history, its, SENSITIVITIES[sensitivity])
        times = [dated.snapshot.time for dated in its]
        when, title = times[-1] if author == _UNSEEN else times[0], "found missing" if is_missed else None
        events[author, is_missed] = history.events.add_earlier(store, "loss" if is_a_loss else "change", when, title)
        losses += [events[author, is_missed]] if is_a_loss else []
    for dated in imported.changes:
        snapshot = dated.snapshot._replace(event=events[event_of(dated)])
        history.snapshots.add_out_of_order(store, snapshot, [dated.change], SOURCE)
    for event in losses:
        loss = loss_of_event(history, history.events.get(event))
        history.events.set_lost_counts(event, LostCounts(len(loss.statements), len(loss.unreachable), []))
    return losses


# Another machine's history, and a copy of ours to take there.


def save_copy(history: History, directory: str) -> None:
    history.commit()
    copy_database(history.database, directory)


@contextmanager
def open_copy(directory: str) -> Iterator[History]:
    """It is brought up to the current format."""
    with open_database(directory) as database:
        yield History(database)


def import_history(history: History, theirs: History, places: Mapping[Store, Store], purges: Purges) -> EventsGained:
    """Add what `theirs` knows of each store to the store in its place."""
    rows = RowImport(history.database, theirs.database, history.stores)
    rows.import_purges(places)
    gained = rows.import_logs(places, purges, history.meta.thinned_until())
    for old, new in places.items():
        for name in theirs.pins.of(old) if gained[old] or old not in rows.met_before else ():
            history.pins.add(new, purges.name_for(name))
    history.meta.note_lost_copies(history.meta.lost_copies() | rows.lacking)
    return gained
