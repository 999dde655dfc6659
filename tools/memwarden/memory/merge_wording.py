"""What each part says once two sides' changes are merged. `merge` then gives the parts their places.

Prose is merged sentence by sentence, wherever a side has moved each. Any other part is merged as a whole.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

from memwarden.memory.diff import Spot, align_files, align_statements, family, spots_in, statement_at
from memwarden.memory.lines import ended, split_lines
from memwarden.memory.links import targets_in
from memwarden.memory.merge_fields import OnClash
from memwarden.memory.merge_lines import merged_lines, merged_order, merged_pointers
from memwarden.memory.overflow_lines import is_overflow_line
from memwarden.memory.parts import Part
from memwarden.memory.pieces import Piece, pieces_of, with_pieces
from memwarden.memory.statements import Statement
from memwarden.memory.tree import Tree


class Side:
    """One side's files, aligned with those of the base."""

    def __init__(self, base: Mapping[str, Tree], trees: Mapping[str, Tree]) -> None:
        self.trees = trees
        self.parts = [part for tree in trees.values() for part in tree.parts]
        self.counterparts = align_files([(base[name], trees[name]) for name in base])
        base_parts = [part for tree in base.values() for part in tree.parts]
        places = align_statements(base_parts, self.parts, self.counterparts)
        self.sentences = {was: now for was, now in places.items() if is_prose(was[0]) and is_prose(now[0])}
        self.origins = {now: was for was, now in self.sentences.items()}

    @cached_property
    def said(self) -> set[Hashable]:
        return {(each.context, sense_of(each)) for part in self.parts for each in part.statements}

    def says(self, statements: list[Statement]) -> bool:
        return bool(statements) and all((each.context, sense_of(each)) in self.said for each in statements)


class Node:
    """One part of the merged document, with what it is in each version that has it."""

    def __init__(self, base: Part | None, ours: Part | None, theirs: Part | None) -> None:
        self.base, self.ours, self.theirs = base, ours, theirs
        self.part: Part | None = None  # as it will be written; None if it goes
        self.rival: Part | None = None  # their wording, where it stands beside ours
        self.parent: Node | None = None

    @property
    def versions(self) -> list[Part]:
        return [part for part in (self.ours, self.theirs) if part]


class _Sentence(NamedTuple):
    name: Spot  # where it stood in the base, or else where it was added
    piece: Piece
    rival: Piece | None = None


def is_prose(part: Part) -> bool:
    return family(part) == "prose" and bool(part.statements)


def sense_of(statement: Statement) -> Hashable:
    """What is the same for two statements that differ only in their markup."""
    if statement.kind == "code":
        return statement.text
    return statement.key, "~~" in statement.text, *targets_in(statement.text)


def sense_of_part(part: Part) -> Hashable:
    return family(part), tuple(map(sense_of, part.statements)) or part.text.strip()


def _form(part: Part) -> tuple[str, str]:
    return part.margin, part.marker


def _ended_lines(text: str) -> list[str]:
    return split_lines(ended(text, "\n"))


def _blend(base: str, ours: str, theirs: str) -> str | None:
    """Return a text with the changes of both sides, if those are on different lines or in different pointers."""
    lines = merged_lines(*map(_ended_lines, (base, ours, theirs)))
    return "".join(lines) if lines is not None else merged_pointers(base, ours, theirs)


class Wording:
    """Gives each node its `part`, and counts the clashes in each file."""

    def __init__(self, ours: Side, theirs: Side, node_of: Mapping[Part, Node], on_clash: OnClash) -> None:
        self.ours, self.theirs, self.node_of, self.on_clash = ours, theirs, node_of, on_clash
        self.clashes: defaultdict[str, int] = defaultdict(int)
        self._pieces: dict[Part, list[Piece]] = {}

    def _settle(self, file: str, ours: list[Statement] | None, theirs: list[Statement] | None) -> OnClash:
        """Say whose edit stays, where both have changed one thing. None stands for its removal."""
        if self.ours.says(theirs or []):  # someone has merged by hand
            return "ours"
        if self.theirs.says(ours or []):
            return "theirs"
        is_a_removal = ours is None or theirs is None
        is_made_anew = any(is_overflow_line(f"- {each.text}") for each in ours or theirs or ())
        if is_made_anew or (is_a_removal and self.on_clash == "both"):
            return "both"
        self.clashes[file] += 1
        return self.on_clash

    def merge_whole(self, node: Node) -> None:
        base, ours, theirs = node.base, node.ours, node.theirs
        if not base:
            node.part = ours or theirs
        elif ours and theirs:
            self._merge_two_edits(node, base, ours, theirs)
        elif (edited := ours or theirs) and sense_of_part(edited) != sense_of_part(base):
            winner = self._settle(base.file, ours.statements if ours else None, theirs.statements if theirs else None)
            node.part = {"both": edited, "ours": ours, "theirs": theirs}[winner]

    def _merge_two_edits(self, node: Node, base: Part, ours: Part, theirs: Part) -> None:
        was, one, other = map(sense_of_part, (base, ours, theirs))
        if ours.text.strip() == base.text.strip() or was == one != other:
            node.part = theirs
        elif other in (was, one):
            node.part = ours
        elif ours.kind == "code" and (text := _blend(base.text, ours.text, theirs.text)):
            node.part = ours.with_lines(split_lines(text))
        else:
            winner = self._settle(base.file, ours.statements, theirs.statements)
            node.part = theirs if winner == "theirs" else ours
            node.rival = theirs if winner == "both" else None

    def _piece(self, spot: Spot) -> Piece:
        if spot[0] not in self._pieces:
            self._pieces[spot[0]] = pieces_of(spot[0])
        return self._pieces[spot[0]][spot[1]]

    def _two_wordings(self, name: Spot, our_spot: Spot, their_spot: Spot) -> _Sentence:
        base, ours, theirs = map(self._piece, (name, our_spot, their_spot))
        was, one, other = (sense_of(piece.statement) for piece in (base, ours, theirs))
        if ours.statement.text == base.statement.text != theirs.statement.text or was == one != other:
            return _Sentence(name, theirs)
        if other in (was, one):
            return _Sentence(name, ours)
        if text := _blend(base.text.rstrip(), ours.text.rstrip(), theirs.text.rstrip()):
            return _Sentence(name, ours._replace(text=text.rstrip() + ours.text[len(ours.text.rstrip()) :]))
        winner = self._settle(name[0].file, [ours.statement], [theirs.statement])
        return _Sentence(name, theirs if winner == "theirs" else ours, theirs if winner == "both" else None)

    def _fate(self, name: Spot) -> tuple[Node, _Sentence] | None:
        """For a sentence of the base, the node in which it ends up, and its words. None if it goes."""
        ours, theirs = self.ours.sentences.get(name), self.theirs.sentences.get(name)
        if ours and theirs:
            we_moved_it = self.node_of[ours[0]] is not self.node_of[name[0]]
            return self.node_of[(ours if we_moved_it else theirs)[0]], self._two_wordings(name, ours, theirs)
        left = ours or theirs
        if not left or sense_of(statement_at(left)) == sense_of(statement_at(name)):
            return None
        edit = [statement_at(left)]
        winner = self._settle(name[0].file, edit if ours else None, edit if theirs else None)
        if winner == ("theirs" if ours else "ours"):
            return None
        return self.node_of[left[0]], _Sentence(name, self._piece(left))

    def _added(self, side: Side) -> Iterator[Spot]:
        return (spot for part in side.parts if is_prose(part) for spot in spots_in(part) if spot not in side.origins)

    def merge_prose(self, base_parts: list[Part]) -> None:
        sentences: defaultdict[Node, dict[Spot, _Sentence]] = defaultdict(dict)
        for name in (spot for part in base_parts if is_prose(part) for spot in spots_in(part)):
            if fate := self._fate(name):
                sentences[fate[0]][name] = fate[1]
        for side in (self.ours, self.theirs):
            for spot in self._added(side):
                sentences[self.node_of[spot[0]]][spot] = _Sentence(spot, self._piece(spot))
        for node, its in sentences.items():
            self._write(node, self._without_a_rival(node, self._in_order(node, its)))

    def _without_a_rival(self, node: Node, sentences: list[_Sentence]) -> list[_Sentence]:
        """Where each side has put something of its own in the place of a whole part, the two are not run together."""
        in_ours = (each.name for each in sentences if each.name in self.ours.sentences)
        has_a_shared_sentence = any(name in self.theirs.sentences for name in in_ours)
        if not node.ours or not node.theirs or has_a_shared_sentence:
            return sentences
        their_statements = set(node.theirs.statements) - set(node.ours.statements)
        theirs = [each for each in sentences if each.piece.statement in their_statements]
        ours = [each for each in sentences if each.piece.statement not in their_statements]
        if not ours or not theirs:
            return sentences
        winner = self._settle(node.ours.file, node.ours.statements, node.theirs.statements)
        if winner == "both":
            node.rival = node.theirs.with_lines(with_pieces(node.theirs, [each.piece for each in theirs]))
        return theirs if winner == "theirs" else ours

    def _in_order(self, node: Node, sentences: dict[Spot, _Sentence]) -> list[_Sentence]:
        """A sentence that each side has written is there once."""
        ours = [self.ours.origins.get(spot, spot) for spot in spots_in(node.ours)] if node.ours else []
        theirs = [self.theirs.origins.get(spot, spot) for spot in spots_in(node.theirs)] if node.theirs else []
        only_ours = {sense_of(sentences[name].piece.statement): name for name in ours if name in sentences}
        for at, name in enumerate(theirs):
            if name in sentences and name[0] is node.theirs:
                theirs[at] = only_ours.get(sense_of(sentences[name].piece.statement), name)
        order = merged_order(spots_in(node.base) if node.base else [], ours, theirs)
        return [sentences[name] for name in order if name in sentences]

    def _write(self, node: Node, sentences: list[_Sentence]) -> None:
        versions = node.versions
        if node.base and node.ours and node.theirs:  # the side that has changed its form decides on that
            has_their_form = _form(node.theirs) != _form(node.base) == _form(node.ours)
            if has_their_form or node.ours.lines == node.base.lines:
                versions = [node.theirs, node.ours]
        first = sentences[0]
        is_a_lead_in = len(sentences) == 1 and any(version.children for version in versions)
        if first.rival and node.theirs and (versions[0].marker or is_a_lead_in):  # two openings make two parts
            node.rival = node.theirs.with_lines(with_pieces(node.theirs, [first.rival]))
            sentences[0] = first._replace(rival=None)
        pieces = [piece for sentence in sentences for piece in (sentence.piece, sentence.rival) if piece]
        words = [piece.text.split() for piece in pieces]
        for version in (version for version in versions if _form(version) == _form(versions[0])):
            if words == [self._piece(spot).text.split() for spot in spots_in(version)]:
                node.part = version
                return
        node.part = versions[0].with_lines(with_pieces(versions[0], pieces))
