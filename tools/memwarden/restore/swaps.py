"""Take out the text that replaced lost statements, and put the old text in its very place where that is plain."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from memwarden.history.plans import Draft
from memwarden.history.rules.replacements import Replacement
from memwarden.memory.diff import family
from memwarden.memory.insertion import copy_for
from memwarden.memory.layout import text_of
from memwarden.memory.listing import is_list
from memwarden.memory.parts import Part
from memwarden.memory.pieces import is_divisible, lines_keeping, pieces_of, with_pieces
from memwarden.memory.statements import Context, Statement
from memwarden.memory.tree import Tree
from memwarden.restore.excerpts import EarlierFiles, Excerpt, as_written, excerpts_of
from memwarden.restore.pointers import unlist

Claims = Collection[tuple[str, Context]]  # statements of one file, by their keys and contexts


def _claims(statements: Iterable[Statement]) -> set[tuple[str, Context]]:
    return {(each.key, each.context) for each in statements}


def _exchange(tree: Tree, now: Part, new: Claims, then: Part, old: Claims) -> bool:
    """Give a part the old statements of an earlier one for its new ones. Return whether the two are alike enough."""
    if family(now) != family(then) or now.context != then.context or now.kind == "code":
        return False
    earlier = copy_for(tree, then, then.lines)
    if not is_divisible(now):
        now.rewrite(earlier.lines)
        return True
    returning = [piece for piece in pieces_of(earlier) if (piece.statement.key, then.context) in old]
    pieces = []
    for piece in pieces_of(now):
        if (piece.statement.key, now.context) not in new:
            pieces.append(piece)
        else:
            pieces, returning = [*pieces, *returning], []
    now.rewrite(with_pieces(now, pieces))
    return True


def _remove(tree: Tree, going: Claims, known: Collection[str]) -> None:
    """A heading that is left with nothing under it goes too, unless it is a `known` one. Any other parent stays."""
    emptied: set[Part] = set()
    for part in reversed(tree.parts):
        if part in emptied:
            part.children = [child for child in part.children if child.lines]
        if any((each.key, each.context) in going for each in part.statements):
            lines = lines_keeping(part, lambda each: (each.key, each.context) not in going)
        elif part in emptied and family(part) in ("heading", "header") and part.key not in known:
            lines = []
        else:
            continue
        if lines or not part.children:
            part.rewrite(lines)
            emptied.update(filter(None, [part.parent]))
    tree.root.children = [child for child in tree.root.children if child.lines]


def _excerpts_with_the_old(swaps: Sequence[Replacement], before: EarlierFiles) -> list[Excerpt]:
    """Return where the old text of each swap began."""
    by_file: defaultdict[str, list[Statement]] = defaultdict(list)
    for swap in swaps:
        by_file[swap.old[0].file].append(swap.old[0])
    return [each for file in sorted(by_file) for each in excerpts_of(file, before.get(file, ()), by_file[file])]


def _by_claim(parts: Iterable[Part]) -> dict[tuple[str, Context], Part]:
    return {claim: part for part in parts for claim in _claims(part.statements)}


def _swapped(draft: Draft, name: str, swaps: Sequence[Replacement], excerpts: Sequence[Excerpt]) -> Tree:
    """Return the file without the new text, and with the old text where that can take its very place."""
    tree = Tree(name, draft.text(name))
    holders = _by_claim(tree.parts)
    earlier = _by_claim(part for excerpt in excerpts for part in excerpt.wanted)
    going: set[tuple[str, Context]] = set()
    for swap in swaps:
        new, then = _claims(swap.new), earlier.get((swap.old[0].key, swap.old[0].context))
        parts = {holders[claim] for claim in new if claim in holders}
        is_its_place = then and len(parts) == 1 and (then.file == name or not draft.file(then.file))
        if not (then and is_its_place and _exchange(tree, parts.pop(), new, then, _claims(swap.old))):
            going |= new
    _remove(tree, going, {part.key for excerpt in excerpts for part in excerpt.version.parts})
    return tree


def _swap_in(draft: Draft, name: str, swaps: Sequence[Replacement], before: EarlierFiles) -> None:
    tree = _swapped(draft, name, swaps, _excerpts_with_the_old(swaps, before))
    old_files = sorted({swap.old[0].file for swap in swaps})
    for file in old_files:
        for version in before.get(file, ()):
            draft.follow(as_written(version))
    if all(swap.kind == "cut short" for swap in swaps):
        draft.reword(name, text_of(tree))
    else:
        draft.let_go(draft.text(name))
        draft.write(name, text_of(tree))
    if not tree.root.children and name not in old_files and not is_list(name):  # it held only the new text
        draft.put(name, None)
        unlist(draft, [name])


def make_swaps(draft: Draft, swaps: Iterable[Replacement], before: EarlierFiles) -> None:
    """The caller brings back the old statements that this has not."""
    by_file: defaultdict[str, list[Replacement]] = defaultdict(list)
    for each in dict.fromkeys(swaps):
        by_file[each.new[0].file].append(each)
    for name, its in sorted(by_file.items()):
        if draft.can_edit(name) and draft.file(name):
            _swap_in(draft, name, its, before)
