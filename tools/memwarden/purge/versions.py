"""Which versions in history are one note's. A note may have had other names, and its name other notes."""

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


class Life(NamedTuple):
    """One note under one name."""

    store: Store
    name: str
    versions: tuple[Version, ...]
    began: Snapshot
    ended: Snapshot | None

    @property
    def hashes(self) -> set[bytes]:
        return {version.hash for version in self.versions}

    def spans(self, snapshot: Snapshot) -> bool:
        return self.began.time <= snapshot.time and (not self.ended or snapshot.time < self.ended.time)


class Lineage:
    def __init__(self, history: History) -> None:
        self._history = history
        self.lives_in, self._terms = cache(self._lives_in), cache(self._terms_of)

    def _terms_of(self, version: Version) -> set[str]:
        return set(terms_in(parse_note("", self._history.copies.read(version) or b"").body))

    def _likeness(self, one: Version, other: Version) -> float:
        if one.hash == other.hash != EMPTY:
            return 1
        ours, theirs = self._terms(one), self._terms(other)
        return len(ours & theirs) / len(ours | theirs) if ours and theirs else 0

    def _lives_in(self, store: Store) -> list[Life]:
        changes = self._history.snapshots.all_changes(store)
        came = {(snapshot.time, new.hash) for snapshot, (_, _, new) in changes if new}
        went = {(snapshot.time, old.hash) for snapshot, (_, old, _) in changes if old}

        def is_taken_over(dated: DatedChange) -> bool:
            """Between two readings a note was renamed to this name, or away from it with another in its place."""
            snapshot, (_, old, new) = dated
            if not old or not new or not ((snapshot.time, old.hash) in came or (snapshot.time, new.hash) in went):
                return False
            return self._likeness(old, new) < _SAME_NOTE

        lives = []
        for name in dict.fromkeys(dated.change.name for dated in changes):
            life = None
            for dated in reversed(list(self._history.snapshots.trail(store, name))):
                snapshot, (_, old, new) = dated
                life = life or (old and Life(store, name, (old,), snapshot, None))
                if life and (not new or is_taken_over(dated)):
                    lives.append(life._replace(versions=(*life.versions, *filter(None, [old])), ended=snapshot))
                    life = None
                if new:
                    life = life or Life(store, name, (), snapshot, None)
                    life = life._replace(versions=(*life.versions, new))
            lives += [life] if life else []
        return lives

    def _forerunners(self, life: Life) -> Iterator[tuple[float, Life]]:
        """Those that ended as it began, or had its name before; each with how like it their last version is."""
        for other in self.lives_in(life.store):
            ended_near = other.ended and abs(other.ended.time - life.began.time) <= _SAME_MOVE
            had_its_name = other.ended and other.name == life.name and other.ended.time <= life.began.time
            if other != life and (had_its_name or (ended_near and other.began.time <= life.began.time)):
                yield max(self._likeness(other.versions[-1], version) for version in life.versions[:3]), other

    def _in_other_stores(self, life: Life) -> Iterator[Life]:
        """Where it was before its store was moved."""
        for store in self._history.snapshots.holders_of(life.name):
            for other in self.lives_in(store) if store.path != life.store.path else ():
                if (
                    other.name == life.name
                    and other.ended
                    and other.versions[-1].hash == life.versions[0].hash != EMPTY
                ):
                    yield other

    def whole(self, last: Life) -> list[Life]:
        """A life and those that it continues. Of several forerunners, only the one most like it is taken."""
        lives = [last]
        for life in lives:
            forerunners = list(self._forerunners(life))
            best = max([_SAME_NOTE, *(likeness for likeness, _ in forerunners)])
            earlier = [other for likeness, other in forerunners if likeness == best]
            lives += [other for other in (*earlier, *self._in_other_stores(life)) if other not in lives]
        return lives

    def heirs(self, last: Life) -> list[Life]:
        """Those that began as it ended and are like it: it may have been renamed."""
        if not (ended := last.ended):
            return []
        near = (life for life in self.lives_in(last.store) if abs(life.began.time - ended.time) <= _SAME_MOVE)
        return [
            life for life in near if life != last and self._likeness(last.versions[-1], life.versions[0]) >= _RELATED
        ]

    def doubtful(self, lives: list[Life]) -> list[Life]:
        """The forerunners that are not like enough to be taken for the same note, but that a person should hear of."""
        found = ((life, *pair) for life in lives for pair in self._forerunners(life))
        return [o for life, likeness, o in found if o not in lives and (likeness >= _RELATED or o.name == life.name)]
