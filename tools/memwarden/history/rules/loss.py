"""Whether a run of quiet changes adds up to a loss."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from memwarden.history.records import Change
from memwarden.history.rules.attribution import notes_in
from memwarden.memory.listing import INDEX

MANY_NOTES = 5
FEW_NOTES, LARGE_SHARE = 2, 0.25


class Span(NamedTuple):
    """What has happened to a store since it was last judged for good."""

    before: Collection[str]  # the names of its files then
    now: Collection[str]
    changes: Sequence[Change]  # the quiet ones, in order: not those of a plan or a consolidation
    index_emptied: bool = False  # by one of those
    arrived: Sequence[bytes] = ()  # the hashes that have come under a new name, in any store, and are still there
    switched_away: Collection[str] = ()  # the files that git has swapped out
    losing: bool = False  # a loss that nobody has reviewed is under way


def removed_files(span: Span) -> set[str]:
    """The files that are gone, less those that were renamed, moved to another store, or swapped out by git."""
    last_hash = {name: old.hash for name, old, new in span.changes if old and not new and name not in span.now}
    unclaimed = Counter(span.arrived)
    removed = set()
    for name, hashed in last_hash.items():
        was_a_stop_on_the_way = name not in span.before and hashed in unclaimed
        if was_a_stop_on_the_way or name in span.switched_away:
            continue
        if unclaimed[hashed] > 0:
            unclaimed[hashed] -= 1
        else:
            removed.add(name)
    return removed


def index_is_lost(span: Span, removed: Collection[str]) -> bool:
    moved_with_its_store = not span.now and INDEX not in removed
    return span.index_emptied and INDEX not in span.switched_away and not moved_with_its_store


def is_loss(span: Span) -> bool:
    removed = removed_files(span)
    notes = len(notes_in(removed))
    size = len(notes_in(span.before)) or len(notes_in(span.now)) + notes
    vanished = bool(removed) and not span.now
    many = notes >= MANY_NOTES or (notes >= FEW_NOTES and notes >= LARGE_SHARE * size)
    goes_on = span.losing and notes > 0
    return vanished or many or goes_on or index_is_lost(span, removed)
