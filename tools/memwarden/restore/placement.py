"""Put statements of earlier versions back into a file's text, where they stood. No present word is taken away.

A paragraph or a code block that still stands in part gets what it lacks. Any other part comes back by `insert`.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import filterfalse, groupby

from memwarden.history.rules.likeness import terms_of
from memwarden.history.rules.statements import states_something
from memwarden.memory.diff import align, family
from memwarden.memory.insertion import copy_for, insert
from memwarden.memory.layout import Placed, laid_out, text_of
from memwarden.memory.lines import ended
from memwarden.memory.parts import Part, parents_of
from memwarden.memory.pieces import Piece, is_divisible, lines_keeping, pieces_of, with_pieces
from memwarden.memory.statements import Statement
from memwarden.memory.tree import Tree
from memwarden.restore.excerpts import Excerpt

LeftOut = Mapping[str, str]  # by key, the statements that must not come back; with the key of a newer value, if any


def _key_today(piece: Piece, left_out: LeftOut) -> str:
    """A statement that has a newer value counts as standing."""
    return left_out.get(piece.statement.key) or piece.statement.key


def _with_sentences(now: list[Piece], then: list[Piece], wanted: Collection[str], left_out: LeftOut) -> list[Piece]:
    """Put each wanted sentence after the one that it followed. Return nothing if the two have none in common."""
    places = {piece.statement.key: at for at, piece in reversed(list(enumerate(now)))}
    keys = [_key_today(piece, left_out) for piece in then]
    at = next((places[key] for key in keys if key in places), None)
    if at is None:
        return []
    runs: list[list[Piece]] = [[], *([piece] for piece in now)]  # each that stands, with those that go after it
    for before, key, piece in zip([None, *then], keys, then):
        if key in places:
            at = places[key] + 1
        elif key in wanted:
            was_last = at == len(now) and runs[at] == now[-1:]
            if was_last and before and before.statement.key == now[-1].statement.key:
                runs[at] = [before if before.text.startswith(now[-1].text) else now[-1]]  # with its stop and its space
            runs[at].append(piece)
    return [piece for run in runs for piece in run]


def _with_lines_of_code(now: list[Piece], then: list[Piece], left_out: LeftOut) -> list[Piece]:
    """If a block has only lost lines, return it as it was, but for their newer values. Otherwise return nothing."""
    pieces, at = [], 0
    for piece in then:
        if at < len(now) and now[at].statement.key == _key_today(piece, left_out):
            is_unchanged = piece.text.startswith(now[at].text)
            pieces.append(piece if is_unchanged else now[at])
            at += 1
        else:
            pieces.append(piece)
    return pieces if at == len(now) else []


def _around_new_lines(now: list[Piece], then: list[Piece], wanted: Collection[str]) -> list[Piece]:
    """Return a block with its lost lines, if each new line is an addition or has replaced one that is not wanted."""

    def stays_out(piece: Piece) -> bool:
        return piece.statement.key not in wanted and states_something(piece.statement, terms_of(piece.statement))

    old, new = ([piece.statement.text for piece in side] for side in (then, now))
    pieces: list[Piece] = []
    for action, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes():
        gone = then[start:end] if action != "equal" else []
        place = next((at for at, piece in enumerate(gone) if stays_out(piece)), len(gone))
        if action == "replace" and place == len(gone):
            return []
        pieces += [*gone[:place], *now[first:last], *filterfalse(stays_out, gone[place:])]
    return [] if set(old).isdisjoint(new) else pieces


def _mend(tree: Tree, now: Part, then: Part, wanted: Collection[str], left_out: LeftOut) -> bool:
    """Give a present part the statements that its earlier version has lost, and return whether it could take them."""
    if not is_divisible(now) or not is_divisible(then) or now.context != then.context:
        return False
    earlier = pieces_of(copy_for(tree, then, then.lines))
    if family(now) == "code":
        if now.margin != then.margin or now.is_fenced != then.is_fenced:
            return False
        lines = pieces_of(now)
        pieces = _with_lines_of_code(lines, earlier, left_out) or _around_new_lines(lines, earlier, wanted)
    else:
        pieces = _with_sentences(pieces_of(now), earlier, wanted, left_out)
    if pieces:
        now.rewrite(with_pieces(now, pieces))
    return bool(pieces)


def _lines(part: Part, wanted: Collection[str], unwanted: Collection[str]) -> list[str]:
    """A paragraph or an item can do without the `unwanted` sentences, but for one. Any other part is always whole."""
    if family(part) != "prose" or not part.statements:
        return part.lines
    lines = lines_keeping(part, lambda each: each.key in wanted or each.key not in unwanted)
    return lines or lines_keeping(part, lambda each: each is part.statements[0])


def _number_of(part: Part) -> int:
    return int(part.marker.rstrip(".) "))


def _renumber(tree: Tree) -> None:
    """A list that was numbered anew after it lost steps would count 1, 2, 2, 4, 3 with them."""
    present = set(tree.parts)
    for parent in tree.root.walk():
        for is_numbered, run in groupby(parent.children, lambda part: part.marker[:1].isdigit()):
            steps = list(run)
            if not is_numbered or present.issuperset(steps):
                continue
            numbers = list(map(_number_of, steps))
            if len(set(numbers)) > 1 and numbers != sorted(set(numbers)):
                for number, step in enumerate(steps, min(numbers)):
                    first = step.lines[0].replace(str(_number_of(step)), str(number), 1)
                    if len(first) == len(step.lines[0]) or not step.children:  # which are indented for its width
                        step.rewrite([first, *step.lines[1:]])


def _with_excerpt(tree: Tree, excerpt: Excerpt, left_out: LeftOut) -> str:
    counterparts = align(excerpt.version, tree)
    standing = {(each.key, each.context) for each in tree.statements}

    def stays_away(neighbour: Statement) -> bool:
        """One that states something was not chosen, or memory still has it, perhaps in other words."""
        is_there = (neighbour.key, neighbour.context) in standing
        return is_there or neighbour.key in left_out or states_something(neighbour, terms_of(neighbour))

    def lines_of(part: Part) -> list[str]:
        unwanted = {each.key for each in part.statements if stays_away(each)}
        return _lines(part, excerpt.wanted.get(part, ()), unwanted)

    returning = {}
    for part, keys in excerpt.wanted.items():
        if part not in counterparts or not _mend(tree, counterparts[part], part, keys, left_out):
            returning[part] = lines_of(part)
    parents = {parent: _lines(parent, (), left_out) for parent in parents_of(excerpt.wanted) if parent not in returning}
    insert(tree, excerpt.version, counterparts, returning, parents)
    _renumber(tree)
    return ended(text_of(tree), tree.line_end)


def with_excerpts(name: str, text: str, excerpts: Sequence[Excerpt], left_out: LeftOut | None = None) -> str:
    """Return `text` with the wanted parts. Of the sentences beside them, only a lead-in or a question comes too."""
    for excerpt in excerpts:
        if excerpt.wanted:
            text = _with_excerpt(Tree(name, text), excerpt, left_out or {})
    return text


def as_text(excerpt: Excerpt, left_out: Collection[str] = ()) -> str:
    """Return the wanted statements under their parents, in time that does not grow with the rest of their version."""
    copies: dict[Part, Part] = {}
    for part in sorted({*excerpt.wanted, *parents_of(excerpt.wanted)}, key=lambda part: part.first):
        wanted = set(excerpt.wanted.get(part, ()))
        copies[part] = part.with_lines(
            _lines(part, wanted, {each.key for each in part.statements} if wanted else left_out)
        )
        copies[part].above = copies.get(part.above, part.above) if part.above else None
    text = laid_out((Placed(part, part.depth) for part in copies.values()), "\n", {})
    return ended(text, "\n").replace("\r\n", "\n")
