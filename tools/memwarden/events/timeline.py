"""Every version of one note, through its renames and through the stores that were merged into its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import dropwhile
from typing import NamedTuple

from memwarden.history.records import Author, DatedChange, Event, Snapshot, Version, net, renames
from memwarden.history.repository import History
from memwarden.memory.listing import is_list
from memwarden.memory.patches import patch
from memwarden.memory.similar import likely_renames
from memwarden.memory.stores import Store

_ONE_RENAME = 600  # seconds; a session renames a note by writing the new one and, a few calls later, removing the old


class Edit(NamedTuple):
    """One step in the life of a note."""

    store: Store
    snapshot: Snapshot
    name: str
    old: Version | None
    new: Version | None
    other_name: str | None = None  # the one that it had before; for a removal, the one that it has since

    @property
    def what(self) -> str:
        if self.other_name:
            return "renamed"
        if not self.snapshot.event:
            return "first seen"
        return "changed" if self.old and self.new else "added" if self.new else "removed"


class NoteVersion(NamedTuple):
    edit: Edit
    time: float
    event: Event | None
    author: Author
    patch: str | None  # None if a side of it is no longer kept
    can_be_restored: bool


def _other_half(history: History, store: Store, dated: DatedChange) -> DatedChange | None:
    """If a file's coming or going is half of a rename, the other half."""
    name, old, new = dated.change
    if (old and new) or not dated.snapshot.event or is_list(name):
        return None
    nearby = history.snapshots.changes_around(store, dated.snapshot, _ONE_RENAME)
    here = dated.snapshot.id
    comings = [(each.change.name, each.snapshot.id) for each in nearby if not each.change.old]
    goings = [(each.change.name, each.snapshot.id) for each in nearby if not each.change.new]

    def can_be_its_past(other: DatedChange) -> bool:
        was_there_before = not any(its == other.change.name and here <= at <= other.snapshot.id for its, at in comings)
        return not other.change.new and was_there_before

    def can_be_its_future(other: DatedChange) -> bool:
        came_after_it = not any(its == name and other.snapshot.id <= at <= here for its, at in comings)
        outlasts_it = not any(its == other.change.name and other.snapshot.id <= at <= here for its, at in goings)
        return not other.change.old and came_after_it and outlasts_it

    fitting = filter(can_be_its_past if new else can_be_its_future, nearby)
    opposites = {each.change.name: each for each in fitting if each.change.name != name}
    changes = net([dated.change, *(each.change for each in opposites.values())])
    if not (found := renames(changes)):
        removed = {each.name: history.copies.read(each.old) or b"" for each in changes if each.old}
        added = {each.name: history.copies.read(each.new) or b"" for each in changes if each.new}
        found = likely_renames(removed, added)
    return next((opposites[before if new else after] for before, after in found.items()), None)


def _edits_in(history: History, store: Store, name: str) -> Iterator[Edit]:
    trail, followed = history.snapshots.trail(store, name), set[DatedChange]()
    while dated := next(trail, None):
        edit, other = Edit(store, dated.snapshot, *dated.change), _other_half(history, store, dated)
        if other and edit.new and other not in followed:
            followed.add(other)
            trail = dropwhile(other.__ne__, history.snapshots.trail(store, other.change.name))
            next(trail, None)
            yield edit._replace(old=other.change.old, other_name=other.change.name)
        else:
            yield edit._replace(other_name=other.change.name) if other and not edit.new else edit


def edits_of(history: History, store: Store, name: str) -> list[Edit]:
    """The newest first."""
    edits = list(_edits_in(history, store, name))
    for holder in history.events.merged_from(store) if not is_list(name) else ():
        first = edits[-1] if edits else None
        if not first or (first.new and history.snapshots.has_held(holder, first.name, first.new.hash)):
            edits += _edits_in(history, holder, first.name if first else name)
    return edits


def _time_of(history: History, edit: Edit, event: Event | None, since: float) -> float:
    """A check may come hours after a write, so the file's own date counts if it lies between the two readings."""
    seen = edit.snapshot.time
    written = history.copies.date(edit.store, edit.new) if edit.new else None
    if event and event.kind == "plan":
        return seen
    if written and since < written <= seen:
        return written
    return event.time if event and event.kind == "consolidation" and since < event.time < seen else seen


def versions_of(history: History, edits: Sequence[Edit], wanted: range) -> Iterator[NoteVersion]:
    """Those of the `edits` with these numbers, in full."""
    for at in wanted:
        edit = edits[at]
        event = history.events.get(edit.snapshot.event) if edit.snapshot.event else None
        old, new = (history.copies.read(each) if each and not each.is_link else None for each in (edit.old, edit.new))
        is_kept = (old is None, new is None) == (edit.old is None, edit.new is None)
        yield NoteVersion(
            edit=edit,
            time=_time_of(history, edit, event, edits[at + 1].snapshot.time if edits[at + 1 : at + 2] else 0),
            event=event,
            author=edit.snapshot.author,
            patch=patch(edit.name, old, new) if is_kept else None,
            can_be_restored=new is not None,
        )
