"""Which versions in history are one note's. A note may have had other names, and its name other notes."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from memwarden.base.times import HOUR
from memwarden.history.records import DatedChange, Snapshot, Version, digest
from memwarden.history.repository import History
from memwarden.memory.notes import parse_note
from memwarden.memory.stores import Store
from memwarden.memory.terms import terms_in

EMPTY = digest(b"")
_SAME_MOVE = HOUR  # between the two halves of a rename
_SAME_NOTE, _RELATED = 0.6, 0.25  # the share of their words that two versions have in common


class NoteVersions(NamedTuple):
    """One note under one name."""

    store: Store
    name: str
    versions: tuple[Version, ...]
    began: Snapshot
    ended: Snapshot | None

    @property
    def hashes(self) -> set[bytes]:
        return {version.hash for version in self.versions}

    def existed_at(self, snapshot: Snapshot) -> bool:
        return self.began.time <= snapshot.time and (not self.ended or snapshot.time < self.ended.time)


class NoteHistories:
    def __init__(self, history: History) -> None:
        self._history = history
        self.notes_in, self._terms = cache(self._notes_in), cache(self._terms_of)

    def _terms_of(self, version: Version) -> set[str]:
        return set(terms_in(parse_note("", self._history.copies.read(version) or b"").body))

    def _likeness(self, one: Version, other: Version) -> float:
        if one.hash == other.hash != EMPTY:
            return 1
        ours, theirs = self._terms(one), self._terms(other)
        return len(ours & theirs) / len(ours | theirs) if ours and theirs else 0

    def _notes_in(self, store: Store) -> list[NoteVersions]:
        changes = self._history.snapshots.all_changes(store)
        came = {(snapshot.time, new.hash) for snapshot, (_, _, new) in changes if new}
        went = {(snapshot.time, old.hash) for snapshot, (_, old, _) in changes if old}

        def is_taken_over(dated: DatedChange) -> bool:
            """Between two readings a note was renamed to this name, or away from it with another in its place."""
            snapshot, (_, old, new) = dated
            if not old or not new or not ((snapshot.time, old.hash) in came or (snapshot.time, new.hash) in went):
                return False
            return self._likeness(old, new) < _SAME_NOTE

        notes = []
        for name in dict.fromkeys(dated.change.name for dated in changes):
            note = None
            for dated in reversed(list(self._history.snapshots.trail(store, name))):
                snapshot, (_, old, new) = dated
                note = note or (old and NoteVersions(store, name, (old,), snapshot, None))
                if note and (not new or is_taken_over(dated)):
                    notes.append(note._replace(versions=(*note.versions, *filter(None, [old])), ended=snapshot))
                    note = None
                if new:
                    note = note or NoteVersions(store, name, (), snapshot, None)
                    note = note._replace(versions=(*note.versions, new))
            notes += [note] if note else []
        return notes

    def _predecessors(self, note: NoteVersions) -> Iterator[tuple[float, NoteVersions]]:
        """Those that ended as it began, or had its name before; each with how like it their last version is."""
        for other in self.notes_in(note.store):
            ended_near = other.ended and abs(other.ended.time - note.began.time) <= _SAME_MOVE
            had_its_name = other.ended and other.name == note.name and other.ended.time <= note.began.time
            if other != note and (had_its_name or (ended_near and other.began.time <= note.began.time)):
                yield max(self._likeness(other.versions[-1], version) for version in note.versions[:3]), other

    def _in_other_stores(self, note: NoteVersions) -> Iterator[NoteVersions]:
        """Where it was before its store was moved."""
        for store in self._history.snapshots.holders_of(note.name):
            for other in self.notes_in(store) if store.path != note.store.path else ():
                if (
                    other.name == note.name
                    and other.ended
                    and other.versions[-1].hash == note.versions[0].hash != EMPTY
                ):
                    yield other

    def whole(self, last: NoteVersions) -> list[NoteVersions]:
        """A note and the earlier ones that it continues. Of several predecessors, only the most alike is taken."""
        notes = [last]
        for note in notes:
            predecessors = list(self._predecessors(note))
            best = max([_SAME_NOTE, *(likeness for likeness, _ in predecessors)])
            earlier = [other for likeness, other in predecessors if likeness == best]
            notes += [other for other in (*earlier, *self._in_other_stores(note)) if other not in notes]
        return notes

    def successors(self, last: NoteVersions) -> list[NoteVersions]:
        """Those that began as it ended and are like it: it may have been renamed."""
        if not (ended := last.ended):
            return []
        near = (note for note in self.notes_in(last.store) if abs(note.began.time - ended.time) <= _SAME_MOVE)
        return [
            note for note in near if note != last and self._likeness(last.versions[-1], note.versions[0]) >= _RELATED
        ]

    def doubtful(self, notes: list[NoteVersions]) -> list[NoteVersions]:
        """The predecessors that are not like enough to be the same note, but that a person should hear of."""
        found = ((note, *pair) for note in notes for pair in self._predecessors(note))
        return [o for note, likeness, o in found if o not in notes and (likeness >= _RELATED or o.name == note.name)]
