"""News: rules that came, changed or went without a loss, and suspicious additions. It waits until a person answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memwarden.base.records import Json
from memwarden.base.times import iso
from memwarden.history.lost_text import hashes_of, text_of
from memwarden.history.records import Change, DatedChange, NewsKey, Snapshot, net
from memwarden.history.repository import History
from memwarden.history.rules.importance import importance
from memwarden.memory import diff
from memwarden.memory.notes import AGELESS, Note, frontmatter
from memwarden.memory.signs import SPREAD, is_worth_a_look, sign_in
from memwarden.memory.statements import running_text
from memwarden.memory.stores import Store
from memwarden.memory.tree import Tree

NO_SESSION = "no session was seen to write it"


class NoteChange(NamedTuple):
    """What some changes of one file come to."""

    store: Store
    file: str
    changes: list[diff.Change]
    is_a_rule: bool
    whole: str | None  # `added` or `removed`, if the note itself was
    description: str
    time: float = 0
    origin: str | None = None  # what is notable about who wrote it
    is_from_outside: bool = False  # no session wrote it, or its turn had read the web or an MCP result
    sign: str | None = None
    dated: Sequence[DatedChange] = ()

    @property
    def keys(self) -> list[NewsKey]:
        return [NewsKey(snapshot.id, change.name) for snapshot, change in self.dated]

    @property
    def kind(self) -> str:
        kinds = {change.kind for change in self.changes}
        return kinds.pop() if kinds in ({"added"}, {"removed"}) else "replaced"

    @property
    def old(self) -> str | None:
        return running_text(change.old for change in self.changes if change.old) or None

    @property
    def new(self) -> str | None:
        return running_text(change.new for change in self.changes if change.new) or None

    @property
    def ranked(self) -> list[diff.Change]:
        """Its changes, the most important first. Of a whole note that is the first, which gives the rule."""

        def weight(change: diff.Change) -> tuple[bool, bool, int]:
            statement = change.new or change.old
            assert statement, "a change has a side"
            is_signed = bool(self.sign and change.new and sign_in(change.new.text))
            return is_signed, change.kind != "added", 0 if self.whole else importance(statement, self.is_a_rule)

        return sorted(self.changes, key=weight, reverse=True)

    def to_json(self) -> Json:
        said = {"kind": self.kind, "old": self.old, "new": self.new, "rule": self.is_a_rule}
        about = {"time": iso(self.time), "origin": self.origin, "suspicious": self.sign}
        return {"store": self.store.path, "file": self.file} | said | about


def is_a_rule_note(name: str, text: str) -> bool:
    return Note(name, text, *frontmatter(text), 0).type in AGELESS


def _says_something(change: diff.Change) -> bool:
    statement = change.new or change.old
    return bool(statement and statement.kind != "heading" and (statement.key or sign_in(statement.text)))


def _is_of_a_description(change: diff.Change) -> bool:
    return any(side and side.kind == "description" for side in (change.old, change.new))


def _hidden_edits(before: Tree, after: Tree, found: Sequence[diff.Change]) -> list[diff.Change]:
    """A key has only words, so the diff misses a statement that has gained nothing but invisible characters."""
    known = {each.text for each in (*before.statements, *(change.new for change in found)) if each}
    planted = (each for each in after.statements if each.text not in known and sign_in(each.text))
    return [diff.Change("added", None, each) for each in planted]


def _changes_of_type(before: Tree, after: Tree) -> list[diff.Change]:
    """All of a note comes or goes as a rule when it gets another type."""
    if is_a_rule_note(after.file, after.head):
        return [diff.Change("added", None, each) for each in after.statements]
    return [diff.Change("removed", each, None) for each in before.statements]


def note_change(store: Store, name: str, old: str | None, new: str | None) -> NoteChange:
    """None stands for no file. A description counts only if nothing else has changed."""
    before, after = Tree(name, old or ""), Tree(name, new or "")
    was_a_rule, is_a_rule = (is_a_rule_note(name, tree.head) for tree in (before, after))
    found = diff.diff(before, after)
    if not found and was_a_rule != is_a_rule and old and new:
        found = _changes_of_type(before, after)
    found = list(filter(_says_something, found))
    found += _hidden_edits(before, after, found)
    telling = [each for each in found if not _is_of_a_description(each) or (each.new and sign_in(each.new.text))]
    whole = "added" if old is None else "removed" if new is None else None
    description = after.description or before.description
    changes = telling or found
    return NoteChange(store, name, changes, was_a_rule or is_a_rule, whole, description.text if description else "")


def _of_change(history: History, store: Store, change: Change) -> NoteChange:
    old, new = (text_of(history, version) if version else None for version in (change.old, change.new))
    return note_change(store, change.name, old, new)


def without_moves(notes: Sequence[NoteChange]) -> list[NoteChange]:
    """Leave out what only went from one note to another of its kind, and the notes of which nothing is left."""
    keys: defaultdict[tuple[str, bool], set[str]] = defaultdict(set)
    for note in notes:
        for kind, old, new in note.changes:
            keys[kind, note.is_a_rule].update(each.key for each in (old, new) if each)

    def has_moved(note: NoteChange, change: diff.Change) -> bool:
        if change.kind == "added" and change.new and not note.sign:
            return change.new.key in keys["removed", note.is_a_rule]
        return change.kind == "removed" and change.old is not None and change.old.key in keys["added", note.is_a_rule]

    staying = (note._replace(changes=[each for each in note.changes if not has_moved(note, each)]) for note in notes)
    return [note for note in staying if note.changes]


def net_changes(history: History, store: Store, changes: Iterable[Change]) -> list[NoteChange]:
    return without_moves([_of_change(history, store, change) for change in net(changes)])


def origin_of(history: History, snapshot: Snapshot) -> tuple[str | None, bool]:
    """Return what is notable about who made a change, and whether its text may come from outside."""
    if had_read := history.snapshots.what_was_read(snapshot):
        return f"its turn had read {had_read}", True
    kind = history.events.kind_of(snapshot.event)
    if kind == "plan":
        return None, False
    if kind == "consolidation":
        return "a consolidation wrote it", False
    if not snapshot.session:
        return NO_SESSION, True
    if history.snapshots.is_watched(snapshot.id):
        return None, False
    return "a subagent wrote it" if snapshot.author.agent else "no person saw the session write it", False


def with_origin(history: History, note: NoteChange, dated: Sequence[DatedChange]) -> NoteChange:
    origins = (origin_of(history, snapshot) for snapshot in reversed([each.snapshot for each in dated]))
    origin, is_from_outside = max(origins, key=lambda each: (each[1], bool(each[0])), default=(None, False))
    time = dated[-1].snapshot.time if dated else 0
    return note._replace(time=time, origin=origin, is_from_outside=is_from_outside, dated=dated)


def _unsettled(history: History, note: NoteChange, dated: Sequence[DatedChange], is_unbroken: bool) -> NoteChange:
    """Leave out what a loss asks about, and what a plan did in between or since."""
    listed = {hashed for event in {each.snapshot.event or 0 for each in dated} for hashed in history.listed.of(event)}
    changes = [each for each in note.changes if not (each.old and listed and listed & hashes_of(each.old))]
    if not is_unbroken:
        own = [each for _, change in dated for each in _of_change(history, note.store, change).changes]
        went, came = {each.old.key for each in own if each.old}, {each.new.key for each in own if each.new}
        changes = [c for c in changes if (c.new.key in came if c.new else c.old and c.old.key in went)]
    return note._replace(changes=changes)


def _suspicious(note: NoteChange, signs: Sequence[str]) -> NoteChange:
    """In a note of no rules only a suspicious addition is news. One that has gone again is suspicious no more."""
    standing = [sign for each in note.changes if each.new and (sign := sign_in(each.new.text))]
    has_spread = SPREAD in signs and any(each.new for each in note.changes)
    sign = standing[0] if signs and standing else SPREAD if has_spread else None
    if note.is_a_rule or has_spread:
        return note._replace(sign=sign)
    return note._replace(sign=sign, changes=[each for each in note.changes if each.new and sign_in(each.new.text)])


def news_of(history: History, store: Store) -> list[NoteChange]:
    """Return what waits, against today's memory."""
    by_name: defaultdict[str, list[DatedChange]] = defaultdict(list)
    signs: defaultdict[str, list[str]] = defaultdict(list)
    for dated, sign in history.news.waiting(store):
        by_name[dated.change.name].append(dated)
        signs[dated.change.name] += filter(None, [sign])
    present = history.snapshots.present(store) if by_name else {}
    notes = []
    for name, its in by_name.items():
        note = _of_change(history, store, Change(name, its[0].change.old, present.get(name)))
        is_unbroken = [each.change.new for each in its] == [*(each.change.old for each in its[1:]), present.get(name)]
        note = _suspicious(_unsettled(history, note, its, is_unbroken), signs[name])
        notes.append(with_origin(history, note, its))
    return without_moves(notes)


def most_important_first(notes: Iterable[NoteChange]) -> list[NoteChange]:
    def rank(note: NoteChange) -> tuple[bool, bool, bool, bool, bool, int]:
        _, old, new = note.ranked[0]
        statement = new or old
        weight = importance(statement, note.is_a_rule) if statement else 0
        had_read = note.is_from_outside and note.origin != NO_SESSION
        stands_out = note.is_from_outside or is_worth_a_look(note.new or "")
        return bool(note.sign), note.is_a_rule, had_read, stands_out, note.kind != "added", weight

    return sorted(notes, key=rank, reverse=True)
