"""Which changed files belong together, because text went from one into another. This is pure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from memwarden.history.rules.likeness import Terms, terms_of
from memwarden.memory.statements import Statement
from memwarden.memory.tree import statements_in

_HELD = 0.6  # the share of a statement's terms that a passage must have, to have taken it
_FEWEST = 3  # terms; a shorter statement has moved only if its very words have
_RAREST, _RIVALS = 4, 50  # a statement is looked for in so many of the passages that have each of its rarest terms


class Edit(NamedTuple):
    old: str
    new: str


class _Passages:
    """Some statements, in which others are looked for."""

    def __init__(self, statements: Iterable[Statement]) -> None:
        self._keys: set[str] = set()
        by_passage: defaultdict[object, set[str]] = defaultdict(set)
        for each in statements:
            self._keys.add(each.key)
            if not each.about:
                by_passage[each.file, each.lines].update(terms_of(each))
        self._holders: defaultdict[str, list[Terms]] = defaultdict(list)
        for terms in map(frozenset, by_passage.values()):
            for term in terms:
                self._holders[term].append(terms)

    def hold(self, statement: Statement) -> bool:
        if statement.key in self._keys:
            return True
        terms = terms_of(statement)
        if statement.about or len(terms) < _FEWEST:
            return False
        rarest = sorted(terms & self._holders.keys(), key=lambda term: (len(self._holders[term]), term))[:_RAREST]
        rivals = (rival for term in rarest for rival in self._holders[term][:_RIVALS])
        return any(len(terms & rival) >= _HELD * len(terms) for rival in rivals)


class _Moves(NamedTuple):
    dropped: list[Statement]  # and not merely reworded
    gained: list[Statement]


def _moves(name: str, edit: Edit) -> _Moves:
    old, new = ([each for each in statements_in(name, text) if each.kind != "heading" and each.key] for text in edit)
    had = {each.key for each in old}
    gained = [each for each in new if each.key not in had]
    kept, reworded = {each.key for each in new}, _Passages(gained)
    return _Moves([each for each in old if each.key not in kept and not reworded.hold(each)], gained)


def tied_to(names: Collection[str], edits: Mapping[str, Edit]) -> set[str]:
    """Return the other files that must wait if those do: they gave them text, or took some, directly or not."""
    if not names or edits.keys() <= set(names):
        return set()
    moves = {name: _moves(name, edit) for name, edit in edits.items()}
    tied: set[str] = set()
    last = moves.keys() & set(names)
    while last:
        others = sorted(moves.keys() - tied - set(names))
        gained = _Passages(each for name in last for each in moves[name].gained)
        dropped = [each for name in last for each in moves[name].dropped]
        last = {name for name in others if any(map(gained.hold, moves[name].dropped))}
        gained_elsewhere = _Passages(each for name in others for each in moves[name].gained if dropped)
        if taken := list(filter(gained_elsewhere.hold, dropped)):
            last.update(name for name in others if any(map(_Passages(moves[name].gained).hold, taken)))
        tied |= last
    return tied
