"""Two versions of a file, aligned: which part of the one is which of the other, and what became of each statement.

Parts are paired by the surest sign first, so the same words under two headings are never taken for each other while
each has a counterpart under its own. Time grows in line with the text, and no result depends on the order of a set.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple, TypeVar

from memwarden.memory.links import targets_in
from memwarden.memory.parts import PROSE, Part
from memwarden.memory.statements import Statement, key_of
from memwarden.memory.terms import negations_in, terms_in
from memwarden.memory.tree import Tree

_ALIKE_AS_SIBLINGS, _ALIKE_ANYWHERE = 0.5, 0.7  # twice the terms that two texts share, over the terms of both
_RAREST, _RIVALS = 4, 8  # a text is compared with so many of those that have each of its rarest terms
_NAME = 6  # a parent of no more terms is still the same only if it keeps them all
_REWORDED = 0.6  # the share of its terms that a longer one must keep

Counterparts = dict[Part, Part]  # for each part of the old version that still stands, what it is in the new
Positions = dict[int, int]  # for a position on the old side, one on the new
Spot = tuple[Part, int]  # a statement, by its part and its position there
T = TypeVar("T")


class Change(NamedTuple):
    kind: Literal["added", "removed", "moved", "replaced"]  # moved: the same words stand under another context
    old: Statement | None
    new: Statement | None


def family(part: Part) -> str:
    """A paragraph may become an item, and a label a heading, and stay the same part."""
    if part.kind in ("heading", "label"):
        return "heading"
    return "prose" if part.kind in PROSE else part.kind


def terms_of_part(part: Part) -> frozenset[str]:
    return frozenset(term for statement in part.statements for term in terms_in(statement.prose))


def _as_written(part: Part) -> Hashable:
    return part.kind, part.text.strip()


def _wording(part: Part) -> Hashable:
    """What is the same for two parts that differ only in their markup."""
    if not part.key:
        return _as_written(part)
    return family(part), part.key, *targets_in(part.text)


def _with_first_child(part: Part) -> Hashable:
    """What tells two parents of the same words apart, such as the headers of two tables."""
    return (_wording(part), _wording(part.children[0])) if part.children else None


def _subject(part: Part) -> Hashable:
    """The note that an entry leads to."""
    return part.statements[0].about if part.statements else None


def _equal_pairs(old: Iterable[T], new: Iterable[T], sign: Callable[[T], Hashable]) -> Iterator[tuple[T, T]]:
    """Pair those that have the same sign, in their order. None is no sign."""
    waiting: defaultdict[Hashable, deque[T]] = defaultdict(deque)
    for each in new:
        waiting[sign(each)].append(each)
    waiting.pop(None, None)
    for each in old if waiting else ():
        if others := waiting.get(sign(each)):
            yield each, others.popleft()


def alike_pairs(old: Sequence[frozenset[str]], new: Sequence[frozenset[str]], least: float) -> Positions:
    """Pair sets of terms by their positions, the most alike first, and none that are less alike than `least`."""
    holders: defaultdict[str, list[int]] = defaultdict(list)
    for position, terms in enumerate(new):
        for term in terms:
            holders[term].append(position)
    scored = []
    for position, terms in enumerate(old):
        rarest = sorted(terms & holders.keys(), key=lambda term: (len(holders[term]), term))[:_RAREST]
        for rival in {rival for term in rarest for rival in holders[term][:_RIVALS]}:
            likeness = 2 * len(terms & new[rival]) / (len(terms) + len(new[rival]))
            if likeness >= least:
                scored.append((-likeness, abs(position - rival), position, rival))
    pairs: dict[int, int] = {}
    taken: set[int] = set()
    for _, _, position, rival in sorted(scored):
        if position not in pairs and rival not in taken:
            pairs[position] = rival
            taken.add(rival)
    return pairs


class _Aligner:
    def __init__(self, files: Sequence[tuple[Tree, Tree]]) -> None:
        self.files = files
        self.old = [part for old, _ in files for part in old.parts]
        self.new = [part for _, new in files for part in new.parts]
        self._families = [(old.root, new.root) for old, new in files]  # parents whose children are siblings
        self.pairs: Counterparts = dict(self._families)
        self._taken = set(self.pairs.values())
        self._visited = 0  # how many of those have been searched for equal children

    def _pair(self, pairs: Iterable[tuple[Part, Part]]) -> None:
        for old, new in pairs:
            if old not in self.pairs and new not in self._taken:
                self.pairs[old] = new
                self._taken.add(new)
                if old.children and new.children:
                    self._families.append((old, new))

    def _unpaired(self, old: Iterable[Part], new: Iterable[Part]) -> tuple[list[Part], list[Part]]:
        """Both are empty if one is."""
        gone = [part for part in old if part not in self.pairs]
        come = [part for part in new if part not in self._taken]
        return (gone, come) if gone and come else ([], [])

    def _pair_equal_siblings(self) -> None:
        while self._visited < len(self._families):
            old, new = self._families[self._visited]
            self._visited += 1
            for sign in (_with_first_child, _as_written, _wording):
                self._pair(_equal_pairs(*self._unpaired(old.children, new.children), sign))

    def _pair_titles(self, old_tree: Tree, new_tree: Tree) -> None:
        """A title may change, come or go, and what stands under it stays where it was."""
        old = old_tree.title if old_tree.title not in self.pairs else None
        new = new_tree.title if new_tree.title not in self._taken else None
        if old and new:
            self._pair([(old, new)])
        elif old or new:
            self._families.append((old or old_tree.root, new or new_tree.root))

    def _pair_moved(self, sign: Callable[[Part], Hashable]) -> None:
        """A part that moved takes its children along, so they are paired before any others are looked for."""
        gone, come = self._unpaired(self.old, self.new)
        waiting: defaultdict[Hashable, deque[Part]] = defaultdict(deque)
        for part in come:
            waiting[sign(part)].append(part)
        waiting.pop(None, None)
        for part in gone:
            others = waiting[sign(part)] if part.key else deque()
            while others and part not in self.pairs:
                self._pair([(part, others.popleft())])
                self._pair_equal_siblings()

    def _pair_parents_of_pairs(self) -> None:
        """A parent that was rewritten is known by its children, if most of those that stand are under one new part."""
        for part in reversed(self.old):
            if part in self.pairs or not part.children:
                continue
            parents = Counter(self.pairs[child].parent for child in part.children if child in self.pairs)
            for parent, children in parents.most_common(1):
                if parent and family(parent) == family(part) and 2 * children > sum(parents.values()):
                    self._pair([(part, parent)])

    def _pair_rewritten(self, old: Iterable[Part], new: Iterable[Part], least: float) -> None:
        gone, come = self._unpaired(old, new)
        self._pair(_equal_pairs(gone, come, _subject))
        gone, come = self._unpaired(gone, come)
        for kind in dict.fromkeys(map(family, gone)):
            ours, theirs = ([part for part in parts if family(part) == kind] for parts in (gone, come))
            found = alike_pairs(list(map(terms_of_part, ours)), list(map(terms_of_part, theirs)), least)
            pairs = ((ours[at], theirs[rival]) for at, rival in found.items())
            self._pair(pair for pair in pairs if _may_replace(*pair))
        self._pair_by_a_statement(*self._unpaired(gone, come))

    def _pair_by_a_statement(self, gone: list[Part], come: list[Part]) -> None:
        """A paragraph or a block of code that has grown or shrunk much still has one of its statements."""
        holders = {(family(part), each.key): part for part in reversed(come) for each in part.statements}
        for part in gone:
            signs = ((family(part), each.key) for each in part.statements if each.key)
            self._pair((part, holders[sign]) for sign in signs if sign in holders)

    def _pair_in_place(self, old: Part, new: Part) -> None:
        """Where one part alone has given way to one other, that took its place, whatever it says."""
        gone: defaultdict[Part | None, list[Part]] = defaultdict(list)  # by the new sibling that they follow
        come: defaultdict[Part | None, list[Part]] = defaultdict(list)
        above = None
        for part in old.children:
            if part in self.pairs:
                above = self.pairs[part]
            else:
                gone[above].append(part)
        above = None
        for part in new.children:
            if part in self._taken:
                above = part
            else:
                come[above].append(part)
        for above, (part, *others) in gone.items():
            if others or len(come[above]) != 1:
                continue
            successor = come[above][0]
            if _may_replace(part, successor) and bool(part.children) == bool(successor.children):
                self._pair([(part, successor)])

    def _pair_rewritten_siblings(self, start: int) -> int:
        """Search the families from `start` on, and those that this finds. Return how many there are."""
        while start < len(self._families):
            self._pair_equal_siblings()
            old, new = self._families[start]
            self._pair_rewritten(old.children, new.children, _ALIKE_AS_SIBLINGS)
            start += 1
        return start

    def align(self) -> Counterparts:
        self._pair_equal_siblings()
        for old_tree, new_tree in self.files:
            self._pair_titles(old_tree, new_tree)
        self._pair_equal_siblings()
        self._pair_moved(_with_first_child)
        self._pair_moved(_wording)
        self._pair_parents_of_pairs()
        searched = self._pair_rewritten_siblings(0)
        self._pair_rewritten(self.old, self.new, _ALIKE_ANYWHERE)
        self._pair_rewritten_siblings(searched)
        for old, new in list(self._families):
            self._pair_in_place(old, new)
        return self.pairs


def _may_replace(old: Part, new: Part) -> bool:
    """An entry for one note does not replace the entry for another."""
    return family(old) == family(new) and _subject(old) == _subject(new)


def align(old: Tree, new: Tree) -> Counterparts:
    """The two roots are counterparts. Neither tree may have been edited."""
    return align_files([(old, new)])


def align_files(files: Sequence[tuple[Tree, Tree]]) -> Counterparts:
    """Align the old and the new versions of several files as one document, so a part may move from one to another."""
    return _Aligner(files).align()


def _has_shifted_columns(old: Part, new: Part) -> bool:
    before, after = (
        [key_of(cell) for cell in part.lines[0].strip("> \r\n").strip("|").split("|")] for part in (old, new)
    )
    return any(cell in after and after[at : at + 1] != [cell] for at, cell in enumerate(before))


def means_the_same(old: Part, new: Part) -> bool:
    """Whether what stood under `old` says the same under `new`. Under "Production" it does not, if it had "Staging"."""
    if old.key == new.key:
        return True
    if bool(negations_in(old.text)) != bool(negations_in(new.text)):
        return False
    if old.kind == new.kind == "header" and _has_shifted_columns(old, new):
        return False
    terms, kept = terms_of_part(old), terms_of_part(new)
    if old.kind not in ("heading", "label") and len(terms) > 2:  # a sentence may get a new number, but a name may not
        terms = frozenset(term for term in terms if not term.isdigit())
    return bool(terms) and len(terms & kept) >= len(terms) * (1 if len(terms) <= _NAME else _REWORDED)


def _keeping_their_context(old: Tree, new: Tree, pairs: Counterparts) -> set[Part]:
    """Return the old parts whose counterparts have the same context, or one that was only reworded."""
    keeping: set[Part] = set()
    frames = {old.root: new.root}  # the parents that still give their children the same context
    for part in old.parts:
        now = pairs.get(part)
        if not now or not part.parent:
            continue
        if part.context == now.context or frames.get(part.parent) is now.parent:
            keeping.add(part)
            is_a_title = part is old.title or now is new.title
            if part.children and (is_a_title or means_the_same(part, now)):
                frames[part] = now
    return keeping


def statement_at(spot: Spot) -> Statement:
    return spot[0].statements[spot[1]]


def spots_in(part: Part) -> list[Spot]:
    return [(part, position) for position in range(len(part.statements))]


def _key_at(spot: Spot) -> str:
    return statement_at(spot).key


def _replacements(gone: list[Spot], come: list[Spot]) -> Iterator[tuple[Spot, Spot]]:
    """Pair the statements that only one of two counterparts has."""
    if len(gone) == len(come) == 1:
        yield gone[0], come[0]
    elif gone and come:
        old_terms = [frozenset(terms_in(statement_at(spot).prose)) for spot in gone]
        new_terms = [frozenset(terms_in(statement_at(spot).prose)) for spot in come]
        for at, other in alike_pairs(old_terms, new_terms, _ALIKE_AS_SIBLINGS).items():
            yield gone[at], come[other]


def align_statements(old: Iterable[Part], new: Iterable[Part], pairs: Counterparts) -> dict[Spot, Spot]:
    """For each old statement that still stands or was replaced, where it is now. `pairs` aligns the parts."""
    found: dict[Spot, Spot] = {}
    taken: set[Spot] = set()

    def settle(matches: Iterable[tuple[Spot, Spot]]) -> None:
        for was, now in matches:
            found[was] = now
            taken.add(now)

    def gone_from(parts: Iterable[Part]) -> list[Spot]:
        return [spot for part in parts for spot in spots_in(part) if spot not in found]

    def come_to(parts: Iterable[Part]) -> list[Spot]:
        return [spot for part in parts for spot in spots_in(part) if spot not in taken]

    rewritten = []
    for part, counterpart in pairs.items():
        if part.lines == counterpart.lines and len(part.statements) == len(counterpart.statements):
            settle(zip(spots_in(part), spots_in(counterpart)))
        else:
            settle(_equal_pairs(spots_in(part), spots_in(counterpart), _key_at))
            rewritten.append((part, counterpart))
    gone, come = gone_from(old), come_to(new)
    settle(_equal_pairs(gone, come, lambda spot: (_key_at(spot), spot[0].context)))
    gone = [spot for spot in gone if spot not in found]
    come = [spot for spot in come if spot not in taken]
    settle(_equal_pairs(gone, come, _key_at))
    for part, counterpart in rewritten:
        settle(_replacements(gone_from([part]), come_to([counterpart])))
    return found


def _change_of_description(old: Statement | None, new: Statement | None) -> list[Change]:
    if old and new:
        return [] if old.key == new.key else [Change("replaced", old, new)]
    if old:
        return [Change("removed", old, None)]
    return [Change("added", None, new)] if new else []


def diff(old: Tree, new: Tree) -> list[Change]:
    """Return what became of the old statements, in their order, and then the new ones. Reordering is no change."""
    pairs = align(old, new)
    keeping = _keeping_their_context(old, new, pairs)
    places = align_statements(old.parts, new.parts, pairs)
    changes = _change_of_description(old.description, new.description)
    for spot in (spot for part in old.parts for spot in spots_in(part)):
        was = statement_at(spot)
        if spot not in places:
            changes.append(Change("removed", was, None))
            continue
        now = statement_at(places[spot])
        is_in_its_part = spot[0] in keeping and pairs[spot[0]] is places[spot][0]
        if was.key != now.key:
            changes.append(Change("replaced", was, now))
        elif was.context != now.context and not is_in_its_part:
            changes.append(Change("moved", was, now))
    taken = set(places.values())
    added = (spot for part in new.parts for spot in spots_in(part) if spot not in taken)
    return changes + [Change("added", None, statement_at(spot)) for spot in added]
