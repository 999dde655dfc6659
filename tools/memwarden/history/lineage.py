"""Which versions in history are one note's. A note may have had other names, and its name other notes.

A note was *renamed* if one name went and another came in one act, with much the same text. A copy that was there
before is another note, however alike the two are. Whatever follows a rename asks this module.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import islice
from typing import NamedTuple, Protocol

from memwarden.base.times import HOUR
from memwarden.history.records import DatedChange, Snapshot, Version, digest
from memwarden.history.repository import History
from memwarden.memory.listing import Renames, is_list
from memwarden.memory.notes import parse_note
from memwarden.memory.stores import Store
from memwarden.memory.terms import terms_in

EMPTY = digest(b"")
_ONE_ACT = 600  # seconds; a session renames a note by writing the new one and, a few calls later, removing the old
# Likeness is the share of their terms, and of their pairs of terms, that two versions have in common.
_RELATED, _SAME_NOTE, _SURELY_THE_SAME = 0.3, 0.7, 0.8
_IDENTICAL = 2  # the likeness of equal bytes, which no edited version rivals
_CLEAR_LEAD = 0.1  # by so much a sure match is more alike than its rivals
_RAREST, _RIVALS = 8, 8  # a note is compared with so many of those that have each of its rarest terms


class Act(Protocol):
    """When a change was seen, and whose it was."""

    @property
    def time(self) -> float: ...
    @property
    def event(self) -> int | None: ...
    @property
    def session(self) -> str | None: ...


def is_one_act(one: Act, other: Act) -> bool:
    """Whether two changes can be the halves of a move: of one event, of one reading, or of a session's few minutes."""
    if one.event and other.event and (one.event == other.event or one.time == other.time):
        return True
    return one.session is not None and one.session == other.session and abs(one.time - other.time) <= _ONE_ACT


def _marks(act: Act) -> set[object]:
    """The halves of one act share one of these, which is quicker to tell for many."""
    return {mark for mark in (act.event, act.time, act.session) if mark is not None}


class Span:
    """One note for as long as it had one name."""

    def __init__(self, store: Store, name: str, start: int) -> None:
        self.store, self.name = store, name
        self.changes: list[DatedChange] = []  # the oldest first
        self.start = self.end = start  # the places of its first and its last change in the store's log
        self.before: Span | None = None  # the note under its earlier name, or before it was deleted
        self.after: Span | None = None
        self.is_sure = False  # nothing puts `before` in doubt

    @property
    def began(self) -> Snapshot:
        return self.changes[0].snapshot

    @property
    def ended(self) -> Snapshot | None:
        return None if self.changes[-1].change.new else self.changes[-1].snapshot

    @property
    def versions(self) -> list[Version]:
        return [version for _, (_, old, new) in self.changes for version in (old, new) if version]

    @property
    def hashes(self) -> set[bytes]:
        return {version.hash for version in self.versions}

    @property
    def renamed_from(self) -> Span | None:
        return self.before if self.before and self.before.name != self.name else None

    @property
    def renamed_to(self) -> Span | None:
        return self.after if self.after and self.after.name != self.name else None

    @property
    def last(self) -> Span:
        """The note as it is now, or as it was when it went for good."""
        span = self
        while span.after:
            span = span.after
        return span

    def and_earlier(self, *, only_sure: bool = False) -> Iterator[Span]:
        span = self
        yield span
        while span.before and (span.is_sure or not only_sure):
            span = span.before
            yield span

    def existed_at(self, snapshot: Snapshot) -> bool:
        return self.began.time <= snapshot.time and (not self.ended or snapshot.time < self.ended.time)


class _Match(NamedTuple):
    likeness: float
    old: Span
    new: Span


def _rank(match: _Match) -> tuple[bool, float, int, int, int]:
    """Renames come before returns under the same name, and then the most alike and the nearest in the log."""
    likeness, old, new = match
    return old.name == new.name, -likeness, abs(old.end - new.start), old.end, new.start


def _may_be_renamed(old: Span, new: Span) -> bool:
    """The new name must come after the old one, and outlast it."""
    if not old.ended or old.name == new.name:
        return False
    is_older = old.start < 0 or (old.start < new.start and old.began != new.began)
    outlasts_it = not new.ended or (new.end > old.end and new.ended != old.ended)
    return is_older and outlasts_it and is_one_act(old.ended, new.began)


class Lineage:
    """The notes of one store: in all its history, or only in the given `changes`."""

    def __init__(self, history: History, store: Store, changes: Sequence[DatedChange] | None = None) -> None:
        self._history, self.store = history, store
        self._terms = cache(self._terms_of)
        self.spans: list[Span] = []  # in the order in which they began
        self.by_name: dict[str, list[Span]] = {}
        self._divide(history.snapshots.all_changes(store) if changes is None else changes)
        self._link([*self._renames(), *self._returns()])

    def _terms_of(self, version: Version) -> frozenset[str]:
        data = None if version.is_link else self._history.copies.read(version)
        note = parse_note("", data or b"")
        terms = terms_in(f"{note.fields.get('description', '')}\n{note.body}")
        return frozenset([*terms, *map(" ".join, zip(terms, terms[1:]))])

    def _likeness(self, old: Version, new: Version) -> float:
        if old.hash == new.hash != EMPTY:
            return _IDENTICAL
        ours, theirs = self._terms(old), self._terms(new)
        return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours and theirs else 0

    def _match(self, old: Span, new: Span) -> _Match:
        return _Match(self._likeness(old.versions[-1], new.versions[0]), old, new)

    def _add(self, dated: DatedChange, place: int) -> None:
        name = dated.change.name
        namesakes = self.by_name.setdefault(name, [])
        if not namesakes or namesakes[-1].ended:
            # What was there before the first of its changes is older than all that came.
            namesakes.append(Span(self.store, name, -1 if dated.change.old else place))
            self.spans.append(namesakes[-1])
        namesakes[-1].changes.append(dated)
        namesakes[-1].end = place

    def _divide(self, changes: Sequence[DatedChange]) -> None:
        """Between two readings, a note may be renamed to a name that is in use, or leave its name to another."""
        came = {(snapshot.time, new.hash) for snapshot, (_, _, new) in changes if new}
        went = {(snapshot.time, old.hash) for snapshot, (_, old, _) in changes if old}
        for place, dated in enumerate(changes):
            snapshot, change = dated
            name, old, new = change
            has_travelled = old and new and ((snapshot.time, old.hash) in came or (snapshot.time, new.hash) in went)
            if old and new and has_travelled and not is_list(name) and self._likeness(old, new) < _SAME_NOTE:
                self._add(DatedChange(snapshot, change._replace(new=None)), place)
                self._add(DatedChange(snapshot, change._replace(old=None)), place)
            elif old or new:
                self._add(dated, place)

    def _renames(self) -> Iterator[_Match]:
        """Equal bytes are looked for first, so that only the texts of the other notes are read."""
        notes = [span for span in self.spans if not is_list(span.name)]
        gone = [span for span in notes if span.ended]
        come = [span for span in notes if span.start >= 0 and span.began.event]
        by_hash: defaultdict[bytes, list[Span]] = defaultdict(list)
        for span in come:
            by_hash[span.versions[0].hash].append(span)
        by_hash.pop(EMPTY, None)
        edited = []
        for old in gone:
            equals = [new for new in by_hash.get(old.versions[-1].hash, ()) if _may_be_renamed(old, new)]
            yield from (_Match(_IDENTICAL, old, new) for new in equals)
            if not equals:
                edited.append(old)
        yield from self._edited_renames(edited, come)

    def _edited_renames(self, gone: list[Span], come: list[Span]) -> Iterator[_Match]:
        endings = {mark for span in gone if span.ended for mark in _marks(span.ended)}
        beginnings = {mark for span in come for mark in _marks(span.began)}
        holders: defaultdict[str, list[Span]] = defaultdict(list)
        for new in (span for span in come if _marks(span.began) & endings):
            for term in self._terms(new.versions[0]):
                holders[term].append(new)
        for old in (span for span in gone if span.ended and _marks(span.ended) & beginnings):
            shared = sorted(self._terms(old.versions[-1]) & holders.keys(), key=lambda term: (len(holders[term]), term))
            fitting = ([new for new in holders[term] if _may_be_renamed(old, new)][:_RIVALS] for term in shared)
            rivals = dict.fromkeys(new for spans in islice(filter(None, fitting), _RAREST) for new in spans)
            yield from (self._match(old, new) for new in rivals)

    def _returns(self) -> Iterator[_Match]:
        """A note that was deleted may come back under its name, at any time."""
        for namesakes in self.by_name.values():
            for number, new in enumerate(namesakes):
                yield from (self._match(old, new) for old in namesakes[max(0, number - _RIVALS) : number])

    def _link(self, matches: Iterable[_Match]) -> None:
        alike = sorted((match for match in matches if match.likeness >= _SAME_NOTE), key=_rank)
        likeness: dict[Span, float] = {}  # of each span to the one before it
        for match in alike:
            if not match.old.after and not match.new.before:
                match.old.after, match.new.before = match.new, match.old
                match.new.is_sure = match.likeness >= _SURELY_THE_SAME
                likeness[match.new] = match.likeness
        for match in alike:  # a rival that found no match of its own may have been the true one
            is_a_rename = match.old.name != match.new.name
            contested = match.new if not match.old.after else None
            if not match.new.before and is_a_rename:
                contested = match.old.after
            if contested and match.likeness > likeness[contested] - _CLEAR_LEAD:
                contested.is_sure = False

    def last_name(self, span: Span) -> str:
        """Where the text of a span belongs today: under its note's last name, unless another note has that now."""
        last = span.last
        holder = self.by_name[last.name][-1]
        return last.name if holder is last or holder.ended else span.name

    def renames_since(self, snapshot: Snapshot) -> Renames:
        """The last name of each note that has been renamed, by the name that it had at that snapshot or got later."""
        since = (span for span in reversed(self.spans) if not span.ended or span.ended.time >= snapshot.time)
        names = {span.name: self.last_name(span) for span in since}
        return {old: new for old, new in names.items() if old != new}

    def known_as(self, name: str) -> list[Span]:
        """The spans of the last note with that name, then of those that were deleted under it. The newest first."""
        namesakes = self.by_name.get(name, [])
        ends = [span for span in reversed(namesakes) if not span.after or span is namesakes[-1]]
        return [span for end in ends for span in end.and_earlier()]

    def may_have_been(self, span: Span) -> Iterator[Span]:
        """The notes that it may continue, though that is not sure: the earlier ones of its name, and those like it."""
        for other in self.spans:
            is_a_namesake = other.name == span.name and other.start < span.start
            if other is span.before or is_a_namesake or self._are_related(other, span):
                yield other

    def may_have_become(self, span: Span) -> Iterator[Span]:
        return (other for other in self.spans if other is span.after or self._are_related(span, other))

    def _are_related(self, old: Span, new: Span) -> bool:
        if old is new or not old.ended or not new.began.event or old.began.time > new.began.time:
            return False
        return abs(old.ended.time - new.began.time) <= HOUR and self._match(old, new).likeness >= _RELATED


class Lineages:
    """The lineage of each store, worked out once."""

    def __init__(self, history: History) -> None:
        self._history = history
        self.of = cache(partial(Lineage, history))

    def in_other_stores(self, span: Span) -> Iterator[Span]:
        """Where a note was before it came with its store: in one that was merged, or one of which nothing is left."""
        snapshots, first = self._history.snapshots, span.versions[0].hash
        if first == EMPTY or span.before:
            return
        merged = {store.path for store in self._history.events.merged_from(span.store)}
        for store in snapshots.holders_of(span.name):
            if store.path != span.store.path and (store.path in merged or not snapshots.present(store)):
                namesakes = self.of(store).by_name[span.name]
                yield from (other for other in namesakes if other.versions[-1].hash == first and not other.after)
