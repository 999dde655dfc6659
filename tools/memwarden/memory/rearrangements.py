"""What a change does to statements whose words stay in the store: it gives them another context, or repeats them.

Lines that end up in no file are the matter of `differences`. Time grows in line with the text of the changed files.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from memwarden.memory.diff import alike_pairs, diff
from memwarden.memory.differences import Notes, lines_of, vanished_lines
from memwarden.memory.links import targets_in
from memwarden.memory.overflow_lines import is_overflow_line
from memwarden.memory.parts import Part
from memwarden.memory.statements import Context, Statement
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import Tree, statements_in

_FEWEST = 3  # terms; "Done." says something else each time that it follows another sentence

Place = tuple[str, Context]  # a statement's key, and its context

_REWORDED = 0.5  # twice the terms that two wordings share, over the terms of both


class Rearrangement(NamedTuple):
    """`moved` is within a file. `taken` is out of a file, and no file has the statement under the context it had."""

    kind: Literal["moved", "taken", "doubled"]
    statement: Statement  # as it will stand; one that is taken, as it stood
    times: int = 1  # how often the file will say it there
    part: Part | None = None  # that will hold it, if it is moved


def _places(tree: Tree, statement: Statement) -> list[Place]:
    """The title of one file may be a heading like any other in the next, so there is a place with it and without."""
    contexts = [statement.context]
    if tree.title:
        contexts.append((tree.title.key, *statement.context))
    return [(statement.key, context) for context in contexts]


def _guarded_parts(tree: Tree) -> Iterator[Part]:
    """A heading means nothing without what stands under it, and an overflow line is made anew at each fit."""
    for part in tree.parts:
        if part.key and part.kind not in ("heading", "header") and not is_overflow_line(part.text):
            yield part


def _sayings(tree: Tree) -> Iterator[tuple[Hashable, Statement]]:
    """Yield each statement that must not be repeated, after what is the same for it and its repeats."""
    for part in _guarded_parts(tree):
        if part.kind == "code":  # its lines repeat each other as a matter of course
            yield (part.key, part.context), part.statements[0]
        elif not part.children or not (part.kind == "label" or part.ends_in_a_colon):
            for each in part.statements:
                if len(part.statements) == 1 or len(terms_in(each.prose)) >= _FEWEST:
                    yield (each.key, each.context), each


def _doubled(old: Tree, new: Tree, arriving: Counter[str]) -> Iterator[Rearrangement]:
    """`arriving` counts the keys that leave other files. Repeats that only come over from there are no new ones."""
    before = Counter(saying for saying, _ in _sayings(old))
    after: dict[Hashable, list[Statement]] = {}
    for saying, statement in _sayings(new):
        after.setdefault(saying, []).append(statement)
    for saying, repeats in after.items():
        if len(repeats) > max(1, before[saying], arriving[repeats[0].key]):
            by_links = Counter(tuple(targets_in(each.text)) for each in repeats)  # the same words about two notes
            if len(by_links) < len(repeats):
                yield Rearrangement("doubled", repeats[-1], len(repeats))


def _dropped_parts(tree: Tree, vanishing: Collection[tuple[str, int]]) -> set[Part]:
    """Return the parts of which a line ends up in no file, and those that stand under them."""
    dropped: set[Part] = set()
    for part in tree.parts:
        lines = ((tree.file, number + 1) for number in range(part.first, part.end))
        if part.parent in dropped or any(line in vanishing for line in lines):
            dropped.add(part)
    return dropped


def _entries_that_stay(trees: Iterable[Tree], before: Notes) -> set[tuple[str, str | None]]:
    """Return the key and the note of each entry that stands in one of the new `trees` as it stood before."""
    entries = set()
    for tree in trees:
        now = {(each.key, each.about, each.context) for each in tree.statements if each.about}
        if now and tree.file in before:
            earlier = statements_in(tree.file, before[tree.file].text)
            entries |= {(each.key, each.about) for each in earlier if (each.key, each.about, each.context) in now}
    return entries


def _taken(leaving: Sequence[tuple[Tree, Statement]], before: Notes, after: Notes) -> list[Rearrangement]:
    """Of the statements that leave their files, return those that stand nowhere as they stood."""
    old_lines = {name: before[name].text.split("\n") for name in {each.file for _, each in leaving}}
    wanted = lines_of(*(old_lines[name][line - 1] for name, line in {(each.file, each.line) for _, each in leaving}))
    holders = [Tree(name, note.text) for name, note in after.items() if not wanted.isdisjoint(lines_of(note.text))]
    places = {place for tree in holders for each in tree.statements for place in _places(tree, each)}
    taken = [each for tree, each in leaving if places.isdisjoint(_places(tree, each))]
    staying = _entries_that_stay(holders, before) if taken else set()  # a note needs only one, wherever that stands
    return [Rearrangement("taken", each) for each in taken if (each.key, each.about) not in staying]


def rearrangements(before: Notes, after: Notes, names: Iterable[str]) -> list[Rearrangement]:
    """Return what a change from `before` to `after` rearranges in the files with those `names`."""
    trees = [
        (Tree(name, before[name].text), Tree(name, after[name].text if name in after else ""))
        for name in names
        if name in before
    ]
    vanishing = {(line.file, line.line) for line in vanished_lines(before, after)} if trees else set()
    found: list[Rearrangement] = []
    leaving: list[tuple[Tree, Statement]] = []
    for old, new in trees:
        guarded = {id(each): part for part in _guarded_parts(old) for each in part.statements}
        holders = {id(each): part for part in new.parts for each in part.statements}
        dropped = _dropped_parts(old, vanishing)
        for kind, was, now in diff(old, new):
            if not was or id(was) not in guarded:
                continue
            if kind == "moved" and now:
                found.append(Rearrangement("moved", now, part=holders.get(id(now))))
            elif guarded[id(was)] not in dropped:
                leaving.append((old, was))
    arriving = Counter(each.key for _, each in leaving)
    for old, new in trees:
        found += _doubled(old, new, arriving)
    return [*found, *_taken(leaving, before, after)] if leaving else found


class Source(NamedTuple):
    """A text that statements are copied from. In a merge it is theirs, and has a `base`."""

    text: str
    base: str | None = None


def _places_in(tree: Tree) -> Counter[Place]:
    return Counter(place for each in tree.statements for place in _places(tree, each))


def not_from(sources: Iterable[Source], found: Sequence[Rearrangement]) -> list[Rearrangement]:
    """Return those that no source accounts for.

    A source accounts for what stands so in it. In a merge it also accounts for what it has removed or moved
    itself, and for a statement that comes to stand under something that it has moved or written.
    """
    times: Counter[Place] = Counter()
    touched: set[str] = set()  # keys
    touched_terms: dict[Context, list[frozenset[str]]] = {}
    removed: set[Place] = set()
    for text, base in sources if found else ():
        places = _places_in(Tree("", text))
        times |= places
        if base is not None:
            as_it_was = _places_in(Tree("", base))
            removed |= as_it_was.keys() - places.keys()
            theirs = statements_in("", text)
            for each in (each for each in theirs if (each.key, each.context) not in as_it_was):
                touched.add(each.key)
                touched_terms.setdefault(each.context, []).append(frozenset(terms_in(each.prose)))

    def is_accounted_for(each: Rearrangement) -> bool:
        place = each.statement.key, each.statement.context
        if each.kind == "taken":
            return place in removed
        if times[place] >= each.times:
            return True
        if not each.part:
            return False
        its_terms = [frozenset(terms_in(each.statement.prose))]
        if alike_pairs(its_terms, touched_terms.get(each.statement.context, ()), _REWORDED):  # they moved, we edited
            return True
        above = (statement for parent in each.part.ancestors() for statement in parent.statements)
        return each.statement.key in touched or any(statement.key in touched for statement in above)

    return [each for each in found if not is_accounted_for(each)]
