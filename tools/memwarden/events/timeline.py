"""Every version of one note, through its renames and through the stores that were merged into its own."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memwarden.history.lineage import Lineage, Lineages, Span
from memwarden.history.records import Author, Event, Snapshot, Version
from memwarden.history.repository import History
from memwarden.history.showing import Showing
from memwarden.memory.listing import is_list
from memwarden.memory.patches import patch
from memwarden.memory.stores import Store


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


def _edits_in(spans: Sequence[Span]) -> Iterator[Edit]:
    """The newest first. The two halves of a rename are one edit, if both spans are given."""
    for span in spans:
        for dated in reversed(span.changes):
            edit = Edit(span.store, dated.snapshot, *dated.change)
            if span.renamed_from and dated is span.changes[0]:
                yield edit._replace(old=span.renamed_from.versions[-1], other_name=span.renamed_from.name)
            elif not span.renamed_to or edit.new:
                yield edit
            elif span.renamed_to not in spans:
                yield edit._replace(other_name=span.renamed_to.name)


def edits_of(history: History, store: Store, name: str) -> list[Edit]:
    """Return the edits of the note with that name, and of those that were deleted under it. The newest first."""
    lineages = Lineages(history)
    spans = lineages.of(store).known_as(name)
    if is_list(name):
        elsewhere = []
    elif spans:
        elsewhere = [span for other in lineages.in_other_stores(spans[-1]) for span in other.and_earlier()]
    else:
        merged = history.events.merged_from(store)
        elsewhere = [span for holder in merged for span in lineages.of(holder).known_as(name)]
    return list(_edits_in([*spans, *elsewhere]))


def name_to_restore(history: History, store: Store, name: str) -> str:
    """A version goes back into its note, whatever that is called now."""
    lineage = Lineage(history, store)
    return lineage.last_name(lineage.by_name[name][-1]) if name in lineage.by_name else name


def _time_of(history: History, edit: Edit, event: Event | None, since: float) -> float:
    """A check may come hours after a write, so the file's own date counts if it lies between the two readings."""
    seen = edit.snapshot.time
    written = history.copies.date(edit.store, edit.new) if edit.new else None
    if event and event.kind == "plan":
        return seen
    if written and since < written <= seen:
        return written
    return event.time if event and event.kind == "consolidation" and since < event.time < seen else seen


def versions_of(history: History, edits: Sequence[Edit], wanted: range, showing: Showing) -> Iterator[NoteVersion]:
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
            patch=showing.text(patch(edit.name, old, new)) if is_kept else None,
            can_be_restored=new is not None,
        )
