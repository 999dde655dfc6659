"""What has taken the place of lost statements, if anything has. Only text that nothing replaced is safe to paste back.

A note is aligned with what it has become. Blocks that still stand, and headings that are still alike, are anchors, and
between two anchors lies a hunk. A lost block was replaced by the new block that is most like it; failing that, by the
new side of its hunk, if that says something new; failing that, by one new block anywhere that has much of its subject.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from math import log
from typing import Literal

from memwarden.history.rules.likeness import Terms, overlap, terms_of
from memwarden.memory.diff import Counterparts, align, alike_pairs, family, means_the_same, terms_of_part
from memwarden.memory.listing import is_list
from memwarden.memory.parts import Part, bare
from memwarden.memory.statements import Statement, identities_of, key_of
from memwarden.memory.terms import negations_in, terms_in
from memwarden.memory.tree import Tree, statements_in

_SAME_NOTE = 0.3  # twice the terms that a removed note and a new one share, over the terms of both
_SAME_BLOCK = 0.35  # the same, for two blocks of a note
_SAME_SENTENCE = 0.5  # and for two sentences of a block
_SAME_HEADING = 0.2  # the terms that two headings share, over those that either has
_SAME_SECTION = 0.1  # the same, for the texts of two sections whose headings are not alike
_NEW_MATTER = 0.05  # terms that the old note lacked, as a share of the old side's
_SAME_SUBJECT = 0.4  # the share of a block's terms, weighted by their rarity, that a new block holds
_TOO_COMMON = 50  # a term that more new blocks hold is no help in finding one
_LABEL = re.compile(r"\*\*[^*]{1,60}\*\*")

# cut short: the new text is the old with words left out. rewritten: it is alike.
# displaced: it only stands in its place. overwritten: the same, in a note of which nothing else is left.
Kind = Literal["cut short", "rewritten", "displaced", "overwritten"]
Block = Sequence[Statement]


class Replacement:
    """`old` is all that gave way to `new`, lost or only reworded. It is compared by identity, since it can be large."""

    def __init__(self, kind: Kind, old: Block, new: Block) -> None:
        self.kind, self.old, self.new = kind, old, new


def _terms(statements: Iterable[Statement]) -> Terms:
    return frozenset(chain.from_iterable(map(terms_of, statements)))


def _is_cut_short(old: Block, new: Block) -> bool:
    """Whether the new text is the old with words left out, and no negation among those."""
    before, after = (" ".join(each.text for each in side) for side in (old, new))
    old_words = iter(key_of(before).split())
    is_within = all(word in old_words for word in key_of(after).split())
    is_its_opening = key_of(before).startswith(key_of(after))
    return is_within and (is_its_opening or len(negations_in(before)) == len(negations_in(after)))


def _rewriting(old: Block, new: Block) -> Replacement:
    return Replacement("cut short" if _is_cut_short(old, new) else "rewritten", old, new)


def _of_sentences(old: Block, new: Block) -> Iterator[Replacement]:
    """Pair those that are alike. The other new ones have replaced the other old ones."""
    pairs = alike_pairs(list(map(terms_of, old)), list(map(terms_of, new)), _SAME_SENTENCE)
    taken = set(pairs.values())
    gone = [each for at, each in enumerate(old) if at not in pairs]
    come = [each for at, each in enumerate(new) if at not in taken]
    if come and not gone:  # a sentence has been divided
        yield _rewriting(old, new)
        return
    yield from (_rewriting([old[at]], [new[other]]) for at, other in sorted(pairs.items()))
    if come:
        yield _rewriting(gone, come)


def _of_code(old: Block, new: Block) -> Iterator[Replacement]:
    """Lines of code depend on each other, so they are one change unless each new one is plainly an old one, edited."""
    pairs = alike_pairs(list(map(terms_of, old)), list(map(terms_of, new)), _SAME_SENTENCE)
    if len(pairs) == len(new):
        yield from (Replacement("rewritten", [old[at]], [new[other]]) for at, other in sorted(pairs.items()))
    elif old:
        yield _rewriting(old, new)


class _NewBlocks:
    """Of each block in the changed files, the statements that those files did not make before."""

    def __init__(self, before: Mapping[str, str], now: Mapping[str, str]) -> None:
        self.known = {hash(each.key) for name in before for each in statements_in(name, before[name])}
        self._blocks: list[Block] = []
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        for name in (name for name in now if not is_list(name)):
            by_block: defaultdict[tuple[int, int], list[Statement]] = defaultdict(list)
            for each in self.among(statements_in(name, now[name])):
                by_block[each.lines].append(each)
            for block in by_block.values():
                for term in _terms(block):
                    self._holders[term].append(len(self._blocks))
                self._blocks.append(block)

    def among(self, statements: Iterable[Statement]) -> list[Statement]:
        says = (each for each in statements if each.key and each.kind not in ("heading", "description"))
        return [each for each in says if hash(each.key) not in self.known]

    def on_the_subject_of(self, old: Block) -> Block:
        terms = sorted(_terms(old))
        weights = [log(2 + (len(self._blocks) + 1) / (1 + len(self._holders.get(term, ())))) for term in terms]
        held: Counter[int] = Counter()
        for term, weight in zip(terms, weights):
            if len(holders := self._holders.get(term, ())) <= _TOO_COMMON:
                held.update(dict.fromkeys(holders, weight))
        best = held.most_common(1)
        return (
            self._blocks[best[0][0]] if best and len(terms) > 2 and best[0][1] >= _SAME_SUBJECT * sum(weights) else ()
        )


def _label_of(part: Part) -> str:
    """The first word of a bold label, so "Fix (planned):" and "Fix (applied):" have the same."""
    found = _LABEL.match(bare(part.lines[0]))
    return "".join(terms_in(found[0])[:1]) or key_of(found[0]) if found else ""


def _step_of(part: Part) -> str:
    """The number of an item. Two steps cannot have the same, so the new one has replaced the old."""
    return part.marker.strip() if part.marker[:1].isdigit() else ""


def _is_a_frame(part: Part) -> bool:
    return family(part) in ("heading", "header")


class _Hunk:
    def __init__(self) -> None:
        self.old: list[Part] = []
        self.new: list[Part] = []


class _ChangedNote:
    """One version of a note, aligned with today's."""

    def __init__(self, old: Tree, new: Tree, blocks: _NewBlocks) -> None:
        self._old, self._new, self._blocks = old, new, blocks
        self._old_terms = _terms(old.statements)
        self._is_among_entries = any(each.about for each in old.statements)
        self._standing = {each.key for each in new.statements}
        self._pairs = self._alike(align(old, new))
        self._pair_the_rest()
        self._hunks = self._find_hunks()

    def _alike(self, aligned: Counterparts) -> Counterparts:
        """Leave out the parts that were paired only by their place."""

        def are_alike(old: Part, new: Part) -> bool:
            likeness = overlap(terms_of_part(old), terms_of_part(new))
            shares_a_statement = not {each.key for each in old.statements}.isdisjoint(e.key for e in new.statements)
            return old.key == new.key or shares_a_statement or likeness >= _SAME_HEADING

        return {old: new for old, new in aligned.items() if are_alike(old, new)}

    def _without_counterparts(self) -> tuple[list[Part], list[Part]]:
        taken = set(self._pairs.values())
        gone = [part for part in self._old.parts if part.key and part not in self._pairs]
        return gone, [part for part in self._new.parts if part.key and part not in taken]

    def _pair_the_rest(self) -> None:
        for are_frames in (True, False):
            gone, come = (
                [part for part in side if _is_a_frame(part) == are_frames] for side in self._without_counterparts()
            )
            found = alike_pairs(list(map(terms_of_part, gone)), list(map(terms_of_part, come)), _SAME_BLOCK)
            self._pairs |= {gone[at]: come[other] for at, other in found.items()}
        for name_of in (_label_of, _step_of):
            gone, come = self._without_counterparts()
            named = {(name_of(part), part.context): part for part in reversed(come)}
            for part in gone:
                if (name := name_of(part)) and (name, part.context) in named:
                    self._pairs[part] = named.pop((name, part.context))

    def _is_an_anchor(self, part: Part) -> bool:
        return part in self._pairs and bool(part.key) and (_is_a_frame(part) or part.key == self._pairs[part].key)

    def _find_hunks(self) -> dict[Part, _Hunk]:
        """Return the hunk of each old part that is no anchor."""
        following: defaultdict[Part | None, _Hunk] = defaultdict(_Hunk)  # by the new anchor above it
        hunks, anchors, above = {}, set(), None
        for part in self._old.parts:
            if self._is_an_anchor(part):
                anchors.add(above := self._pairs[part])
            else:
                following[above].old.append(part)
                hunks[part] = following[above]
        above = None
        for part in self._new.parts:
            if part in anchors:
                above = part
            else:
                following[above].new.append(part)
        return hunks

    def _gone_from(self, parts: Iterable[Part]) -> list[Statement]:
        statements = (each for part in parts for each in part.statements)
        return [each for each in statements if each.key not in self._standing and each.kind != "heading"]

    def _come_to(self, parts: Iterable[Part]) -> list[Statement]:
        return self._blocks.among(each for part in parts for each in part.statements)

    def _says_something_new(self, old: Block, new: Block) -> bool:
        """A word or two, such as "Moved", replace only a short text."""
        novel = len(_terms(new) - self._old_terms)
        return bool(new) and novel >= _NEW_MATTER * len(_terms(old)) * (1 if novel > 2 else 2)

    def _within(self, part: Part) -> Iterator[Replacement]:
        """For a block that still stands, changed. The statements that it has kept are anchors."""
        counterpart = self._pairs[part]
        if part.kind == "code":
            yield from _of_code(self._gone_from([part]), self._come_to([counterpart]))
            return
        kept = {each.key for each in part.statements} & {each.key for each in counterpart.statements}
        gone, come = set(self._gone_from([part])), set(self._come_to([counterpart]))
        runs: defaultdict[str, tuple[list[Statement], list[Statement]]] = defaultdict(lambda: ([], []))
        for side, statements in enumerate((part.statements, counterpart.statements)):
            above = ""
            for each in statements:
                if each.key in kept:
                    above = each.key
                elif each in gone or each in come:
                    runs[above][side].append(each)
        for old, new in runs.values():
            if old and new:
                yield from _of_sentences(old, new)

    def _lost_its_section(self, part: Part) -> bool:
        heading = next((each for each in part.ancestors() if each.kind == "heading"), None)
        return heading is not None and heading is not self._old.title and heading not in self._pairs

    def _of_hunk(self, hunk: _Hunk, taken: Collection[Part]) -> Iterator[Replacement]:
        """Text on another subject replaces nothing if the old text went with its heading, or stood among entries."""
        gone = [part for part in hunk.old if part not in self._pairs and not _is_a_frame(part)]
        come = [part for part in hunk.new if part not in taken]
        if overlap(_terms(self._gone_from(gone)), _terms(self._come_to(come))) < _SAME_SECTION:
            gone = [part for part in gone if not self._lost_its_section(part)]
            if self._is_among_entries:
                return
        old, new = self._gone_from(gone), self._come_to(come)
        if old and self._says_something_new(old, new):
            yield Replacement("displaced" if self._pairs.keys() - {self._old.root} else "overwritten", old, new)

    def replacements(self) -> Iterator[Replacement]:
        for part in self._old.parts:
            if part not in self._pairs or part.key == self._pairs[part].key or _is_a_frame(part):
                continue
            found = list(self._within(part))
            if found and part.children and not means_the_same(part, self._pairs[part]):
                # What stood under it would bring it along.
                below = self._gone_from(each for each in part.walk() if each not in self._pairs)
                found[-1] = Replacement("rewritten", [*found[-1].old, *below], found[-1].new) if below else found[-1]
            yield from found
        taken = set(self._pairs.values())
        for hunk in dict.fromkeys(self._hunks.values()):
            yield from self._of_hunk(hunk, taken)

    def gone_blocks(self) -> Iterator[Block]:
        return filter(None, (self._gone_from([part]) for part in self._old.parts))


def successors(before: Mapping[str, str], now: Mapping[str, str]) -> dict[str, str]:
    """For each removed note that a new one is much like, that one's name."""
    removed, added = ([name for name in one if name not in other] for one, other in ((before, now), (now, before)))
    if not removed or not added:
        return {}
    old = [frozenset(terms_in(before[name])) for name in removed]
    pairs = alike_pairs(old, [frozenset(terms_in(now[name])) for name in added], _SAME_NOTE)
    return {removed[at]: added[other] for at, other in pairs.items()}


def _of_version(note: _ChangedNote, blocks: _NewBlocks, wanted: Collection[str]) -> Iterator[Replacement]:
    replaced: set[Statement] = set()
    for replacement in note.replacements():
        replaced.update(replacement.old)
        yield replacement
    elsewhere: dict[Statement, tuple[list[Statement], Block]] = {}  # by the first statement of the new block
    for block in note.gone_blocks():
        old = [each for each in block if each not in replaced]
        if not identities_of(old).isdisjoint(wanted) and (new := blocks.on_the_subject_of(old)):
            elsewhere.setdefault(new[0], ([], new))[0].extend(old)
    yield from (Replacement("rewritten", old, new) for old, new in elsewhere.values())


def replacements_of(
    lost: Iterable[Statement], versions: Mapping[str, Iterable[str]], before: Mapping[str, str], now: Mapping[str, str]
) -> dict[Statement, Replacement]:
    """Return what has replaced each of the `lost` statements that anything has. A hunk's word is the last.

    `versions` has the texts that their files had, the last first. `before` and `now` are the files that have changed
    since it all began, as they were then and as they are.
    """
    by_file: defaultdict[str, dict[str, Statement]] = defaultdict(dict)
    for statement in lost:
        by_file[statement.file][statement.identity] = statement
    if not by_file or not now:
        return {}
    blocks, new_names = _NewBlocks(before, now), successors(before, now)
    found: dict[Statement, Replacement] = {}
    for name, waiting in by_file.items():
        now_called = new_names.get(name, name)
        for text in versions[name]:
            old = Tree(name, text)
            note = _ChangedNote(old, Tree(now_called, now.get(now_called, "")), blocks)
            for replacement in _of_version(note, blocks, waiting.keys()):
                found |= {waiting[each]: replacement for each in identities_of(replacement.old) if each in waiting}
            for identity in identities_of(old.statements):
                waiting.pop(identity, None)
            if not waiting:
                break
    return found
