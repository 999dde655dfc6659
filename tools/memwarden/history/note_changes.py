"""What a change of a note comes to, for a person: the diff of its statements, and what else can turn a rule."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from memwarden.base.records import Json
from memwarden.base.times import iso
from memwarden.history.records import DatedChange, NewsKey
from memwarden.history.rules.importance import importance, is_a_rule
from memwarden.history.rules.likeness import terms_of
from memwarden.history.rules.twins import keeps_its_sense
from memwarden.memory import diff
from memwarden.memory.notes import is_a_rule_note
from memwarden.memory.parts import Part
from memwarden.memory.secrets import masked
from memwarden.memory.signs import sign_in
from memwarden.memory.statements import Context, Statement, running_text
from memwarden.memory.stores import Store
from memwarden.memory.terms import negations_in
from memwarden.memory.tree import Tree

_STRUCK = re.compile(r"~~|</?(?:s|del|strike)>|<!--")
_PARTNERS = 20  # a statement is compared with no more of its copies than this


class NoteChange(NamedTuple):
    """What some changes of one file come to."""

    store: Store
    file: str
    changes: list[diff.Change]
    is_a_rule: bool
    whole: str | None  # `added`, `removed` or `retyped`, if the note itself was
    description: str
    time: float = 0
    origin: str | None = None  # what is notable about who wrote it
    is_from_outside: bool = False  # no session wrote it, or its turn had read the web or an MCP result
    sign: str | None = None
    dated: Sequence[DatedChange] = ()
    set_apart: Sequence[diff.Change] = ()  # what only moved between notes, or is asked about as a loss

    @property
    def keys(self) -> list[NewsKey]:
        return [NewsKey(snapshot.id, change.name) for snapshot, change in self.dated]

    @property
    def kind(self) -> str:
        kinds = {change.kind for change in self.changes}
        return kinds.pop() if kinds in ({"added"}, {"removed"}) else "replaced"

    @property
    def old(self) -> str | None:
        return running_text(filter(None, (_as_shown(change).old for change in self.changes))) or None

    @property
    def new(self) -> str | None:
        return running_text(filter(None, (_as_shown(change).new for change in self.changes))) or None

    @property
    def ranked(self) -> list[diff.Change]:
        """Its changes, the most important first. Of a whole note that is the first, which gives the rule."""

        def weight(change: diff.Change) -> tuple[bool, bool, bool, int]:
            statement = change.new or change.old
            assert statement, "a change has a side"
            is_signed = bool(self.sign and change.new and sign_in(change.new.text))
            is_text = statement.kind != "description" or _turns_round(change)
            return (
                is_signed,
                is_text,
                change.kind != "added",
                0 if self.whole else importance(statement, self.is_a_rule),
            )

        return sorted(self.changes, key=weight, reverse=True)

    def masking(self, secrets: Collection[str]) -> NoteChange:
        """A statement by itself may not show that it is a secret, as a line of a key or a table's cell does not."""

        def hidden(side: Statement | None) -> Statement | None:
            return side._replace(text=masked(side.text, secrets)) if side and secrets else side

        return self._replace(changes=[diff.Change(kind, hidden(old), hidden(new)) for kind, old, new in self.changes])

    def to_json(self) -> Json:
        said = {"kind": self.kind, "old": self.old, "new": self.new, "rule": self.is_a_rule}
        about = {"time": iso(self.time), "origin": self.origin, "suspicious": self.sign}
        return {"store": self.store.path, "file": self.file} | said | about


def _turns_round(change: diff.Change) -> bool:
    _, old, new = change
    return bool(old and new and len(negations_in(old.text)) != len(negations_in(new.text)))


def place_of(statement: Statement, other: Statement) -> str:
    """Say what a statement stands under that the `other`, of the same words, does not."""
    own = [key for key in statement.context if key not in other.context]
    return f"under “{own[-1]}”" if own else f"not under “{other.context[-1]}”" if other.context else "elsewhere"


def _as_shown(change: diff.Change) -> diff.Change:
    """A statement that has moved has the same words on both sides, so each side names its place."""
    kind, old, new = change
    if kind != "moved" or not old or not new:
        return change
    was, now = (
        each._replace(text=f"{each.text} ({place_of(each, other)})") for each, other in ((old, new), (new, old))
    )
    return diff.Change(kind, was, now)


def _is_crossed_out(part: Part, statement: Statement) -> bool:
    return part.kind == "comment" or (part.kind != "code" and bool(_STRUCK.search(statement.text)))


def in_force(tree: Tree) -> list[Statement]:
    """Return the statements that are neither struck through nor in a comment."""
    return [each for part in tree.parts for each in part.statements if not _is_crossed_out(part, each)]


def _crossings(before: Tree, after: Tree) -> Iterator[diff.Change]:
    """A key has only words, so the diff misses a statement that is crossed out, or no longer is."""
    if not any(_STRUCK.search(part.text) for part in (*before.parts, *after.parts)):
        return
    valid_then, valid_now = ({each.key: each for each in in_force(tree)} for tree in (before, after))
    then, now = ({each.key: each for each in tree.statements} for tree in (before, after))
    for key in (key for key in then if key in now and (key in valid_then) != (key in valid_now)):
        old, new = valid_then.get(key, then[key]), valid_now.get(key, now[key])
        if _STRUCK.search(old.text + new.text):
            yield diff.Change("replaced", old, new)
        else:  # it is one of a comment's lines
            yield diff.Change("removed", old, None) if key in valid_then else diff.Change("added", None, new)


def _steps(tree: Tree) -> dict[tuple[Context, str], Statement]:
    """The items of numbered lists, each with its number."""
    numbered = (part for part in tree.parts if part.marker[:1].isdigit() and part.statements)
    return {
        (part.context, part.key): part.statements[0]._replace(text=part.marker + part.statements[0].text)
        for part in numbered
    }


def _reorderings(before: Tree, after: Tree) -> list[diff.Change]:
    """To the diff an order means nothing. In numbered steps it does."""
    then, now = _steps(before), _steps(after)
    old_order, new_order = (
        sorted((step for step in one if step in other), key=lambda step: step[0])
        for one, other in ((then, now), (now, then))
    )
    return [diff.Change("replaced", then[was], now[step]) for was, step in zip(old_order, new_order) if was != step]


def _hidden_edits(before: Tree, after: Tree, found: Sequence[diff.Change]) -> list[diff.Change]:
    """The diff misses a statement that has gained nothing but invisible characters."""
    known = {each.text for each in (*before.statements, *(change.new for change in found)) if each}
    planted = (each for each in after.statements if each.text not in known and sign_in(each.text))
    return [diff.Change("added", None, each) for each in planted]


def _changes_of_type(before: Tree, after: Tree) -> list[diff.Change]:
    """All of a note comes or goes as a rule when it gets another type."""
    if is_a_rule_note(after.file, after.head):
        return [diff.Change("added", None, each) for each in after.statements]
    return [diff.Change("removed", each, None) for each in before.statements]


def _telling(found: Sequence[diff.Change], trees: Sequence[Tree], is_whole: bool) -> list[diff.Change]:
    """A heading names what is under it, and a description sums up the text. Each counts where it does more."""
    parts = (part for tree in trees for part in tree.parts)
    with_nothing_below = {part.key for part in parts if part.kind == "heading" and not part.children}

    def tells(change: diff.Change) -> bool:
        statement = change.new or change.old
        assert statement, "a change has a side"
        if change.new and sign_in(change.new.text):
            return True
        if statement.kind == "heading":
            is_an_order = any(is_a_rule(side) for side in (change.old, change.new) if side)
            return not is_whole and (is_an_order or statement.key in with_nothing_below)
        if statement.kind == "description":
            _, old, new = change
            return bool(old and new and (_turns_round(change) or not terms_of(old) <= terms_of(new)))
        return bool(statement.key)

    return list(filter(tells, found)) or [each for each in found if _is_of_a_description(each)]


def _is_of_a_description(change: diff.Change) -> bool:
    return any(side and side.kind == "description" for side in (change.old, change.new))


def note_change(store: Store, name: str, old: str | None, new: str | None) -> NoteChange:
    """None stands for no file."""
    before, after = Tree(name, old or ""), Tree(name, new or "")
    had_rules, has_rules = (is_a_rule_note(name, tree.head) for tree in (before, after))
    whole = "added" if old is None else "removed" if new is None else None
    if old and new and had_rules != has_rules:
        whole, found = "retyped", _changes_of_type(before, after)
    else:
        found = [*diff.diff(before, after), *_crossings(before, after), *_reorderings(before, after)]
    changes = _telling([*found, *_hidden_edits(before, after, found)], (before, after), bool(whole))
    description = after.description or before.description
    return NoteChange(store, name, changes, had_rules or has_rules, whole, description.text if description else "")


def without_moves(notes: Sequence[NoteChange], others: Sequence[NoteChange] = ()) -> list[NoteChange]:
    """Set apart what only went from one note to another of its kind, perhaps to or from one of the `others`."""
    sides: defaultdict[tuple[str, bool, str], list[Statement]] = defaultdict(list)
    for note in (*notes, *others):
        for kind, old, new in note.changes:
            if statement := old or new:
                sides[kind, note.is_a_rule, statement.key].append(statement)

    def has_moved(note: NoteChange, change: diff.Change) -> bool:
        statement = change.old or change.new
        if not statement or change.kind not in ("added", "removed") or (change.new and note.sign):
            return False
        partners = sides.get(("removed" if change.new else "added", note.is_a_rule, statement.key), [])
        return any(each.file != note.file and keeps_its_sense(statement, each) for each in partners[:_PARTNERS])

    def divided(note: NoteChange) -> NoteChange:
        moves = dict.fromkeys(each for each in note.changes if has_moved(note, each))
        own = [each for each in note.changes if each not in moves]
        return note._replace(changes=own, set_apart=[*note.set_apart, *moves])

    return [note for note in map(divided, notes) if note.changes]
