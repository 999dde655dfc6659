"""How much of a missing statement a store says in other words. It is lexical: it compares words, not meanings.

A statement still stands if some passage of three statements in a row holds enough of its terms
and of their pairs. A rewording keeps phrases, while other text on the same subject has only the words.
Rare terms count for no more than others: they are often just the flourish that a rewording leaves out.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain
from math import fsum
from typing import NamedTuple

from memwarden.history.rules.likeness import (
    BRIEF,
    Pairs,
    Terms,
    is_narrower_or_wider,
    is_sibling,
    pairs_of,
    share_after_common_opening,
    share_of,
)
from memwarden.memory.statements import Context, Statement
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import statements_in

SAID = 0.45  # the share of a statement's terms and pairs that a passage must hold
_PASSAGE = 3  # statements
_BESIDE = 0.6  # the weight of what stood in the same file all along: a note seldom says a thing twice
_TOO_COMMON = 50  # a term that more statements hold is no help in finding a passage
_CANDIDATES = 5
_REWORDED_END = 0.4  # a new statement that opens like an old one, but replaces more of its terms, is another fact
_TELLING = 4  # so many terms tell a statement's script, and so many in Latin letters tell its translation
_NAMES_KEPT = 0.6  # the share of a statement's names that its translation must hold
_NAMES_IN_TRANSLATION = 0.2  # with a smaller share of its own terms, a statement only mentions them
_NAME = re.compile(r"[!-~]+")

Texts = Iterable[tuple[str, str]]  # each file's name and text
ByKey = dict[str, list[Statement]]
Places = Collection[tuple[str, Context]]


class _Standing(NamedTuple):
    """There is one for each statement of a store, so it has tuples, which take a fifth of the room of sets."""

    terms: tuple[str, ...]  # only those that a missing statement has too
    pairs: tuple[tuple[str, str], ...]  # likewise
    size: int  # how many terms it has in all
    file: str
    context: Context
    statement: Statement | None  # kept only if it may be near a missing one
    key: str
    is_new: bool
    is_latin: bool  # all its terms are
    sums_up: str | None  # the note whose entry or description it is


def _is_another_fact(key: str, other: _Standing) -> bool:
    """Such a statement is similar, and yet no sign that the one of that `key` survives."""
    own = share_after_common_opening(key, other.key)
    if other.is_new:
        return own > _REWORDED_END
    return own > 0 or is_narrower_or_wider(key, other.key) or is_sibling(key, other.key)


def may_speak_for(statement: Statement, other: _Standing, rivals: Places) -> bool:
    """Only a new statement speaks for a twin, and none that stands where one of its `rivals`, the other twins, does."""
    place = other.file, other.context
    return not statement.is_twin or (other.is_new and (place == statement.place or place not in rivals))


def _share_held(terms: Terms, pairs: Pairs, passage: Collection[_Standing]) -> float:
    """Of a statement's terms and pairs. A brief one must be found whole."""
    held = {term for each in passage for term in terms.intersection(each.terms)}
    held_pairs = {pair for each in passage for pair in pairs.intersection(each.pairs)}
    is_too_little = len(terms) <= BRIEF and held != terms
    return (len(held) + len(held_pairs)) / (len(terms) + len(pairs)) / (2 if is_too_little else 1)


def _weighed_share(terms: Terms, pairs: Pairs, passage: Sequence[_Standing], own_file: str) -> float:
    """In the statement's own file, what only older statements hold counts for less."""
    held = _share_held(terms, pairs, passage)
    if passage[0].file != own_file:
        return held
    in_new = _share_held(terms, pairs, [each for each in passage if each.is_new])
    return in_new + _BESIDE * (held - in_new)


class StandingText:
    """What stands now, as far as it bears on some missing statements. The texts pass through once, and are not kept."""

    def __init__(
        self, texts: Texts, missing: Mapping[Statement, Terms], new_keys: set[str], of_rules: Collection[str] = ()
    ) -> None:
        self._of_rules = of_rules  # the names of the notes whose statements are rules
        self.standing: list[_Standing] = []
        self.holders: dict[str, list[int]] = {}
        self.by_file: dict[str, list[str]] = {}
        self.copies: ByKey = {}  # of the missing statements
        wanted = {each.key for each in missing}
        vocabulary = frozenset(chain.from_iterable(missing.values()))
        wanted_pairs = {pair: pair for each in missing for pair in pairs_of(each)}  # so that each is held only once
        for name, text in texts:
            for statement in statements_in(name, text):
                key, in_order = statement.key, terms_in(statement.prose)
                terms = frozenset(in_order)
                pairs = tuple(wanted_pairs[pair] for pair in wanted_pairs.keys() & zip(in_order, in_order[1:]))
                if key in wanted:
                    self.copies.setdefault(key, []).append(statement)
                shared, at = tuple(terms & vocabulary), len(self.standing)
                for term in shared:
                    self.holders.setdefault(term, []).append(at)
                self.by_file.setdefault(name, []).extend(shared)
                may_be_near = 3 * len(shared) >= len(terms) and len(statement.text) < 2000
                kept = statement if may_be_near else None
                its_key = key if may_be_near or pairs else ""
                is_new, is_latin = key in new_keys, "".join(terms).isascii()
                sums_up = name if statement.kind == "description" else statement.about
                place = name, statement.context
                self.standing.append(
                    _Standing(shared, pairs, len(terms), *place, kept, its_key, is_new, is_latin, sums_up)
                )

    def candidates(self, terms: Terms) -> list[int]:
        """The statements that hold most of `terms`, leaving aside those that are everywhere."""
        held = sorted(
            (term for term in terms if term in self.holders), key=lambda term: (len(self.holders[term]), term)
        )
        telling = [term for term in held if len(self.holders[term]) <= _TOO_COMMON] or held[:1]
        scores = Counter(at for term in telling for at in self.holders[term][:_TOO_COMMON])
        return [at for at, _ in scores.most_common(_CANDIDATES)]

    def _around(self, at: int, terms: Terms) -> dict[int, _Standing]:
        """By place, the statements that could be in one passage with that one, and hold some of `terms`."""
        file = self.standing[at].file
        places = range(max(0, at - _PASSAGE + 1), min(at + _PASSAGE, len(self.standing)))
        return {n: each for n in places if (each := self.standing[n]).file == file and not terms.isdisjoint(each.terms)}

    def _is_only_an_echo(self, statement: Statement, other: _Standing) -> bool:
        """An entry or a description mostly repeats its note's rule. One that was left behind is not that rule."""
        return other.sums_up == statement.file and not other.is_new and statement.file in self._of_rules

    def best_share(self, statement: Statement, terms: Terms, candidates: list[int], rivals: Places) -> float:
        """How much of a statement the best passage holds; or the first that holds enough."""
        best, key, pairs = 0.0, statement.key, pairs_of(statement)
        for at in candidates:
            around = self._around(at, terms)
            may_be_better = _share_held(terms, pairs, around.values()) > best
            if not may_be_better:
                continue
            evidence = {
                n: each
                for n, each in around.items()
                if may_speak_for(statement, each, rivals)
                and not _is_another_fact(key, each)
                and not self._is_only_an_echo(statement, each)
            }
            for first in evidence:
                passage = [each for n, each in evidence.items() if first <= n < first + _PASSAGE]
                best = max(best, _weighed_share(terms, pairs, passage, statement.file))
            if best >= SAID:
                break
        return best

    def holds_a_translation(self, statement: Statement, terms: Terms) -> bool:
        """Whether a new statement in Latin letters is about the same names as one in another script."""
        latin = frozenset(filter(str.isascii, terms))
        if len(terms - latin) < _TELLING:
            return False
        names = {frozenset(terms_in(word)) for word in _NAME.findall(statement.prose)} - {frozenset()}

        def translates(other: _Standing) -> bool:
            held = fsum(share_of(name, other.terms) for name in names)  # a path is one name: others share its folders
            is_about_them = len(latin.intersection(other.terms)) >= max(_TELLING, _NAMES_IN_TRANSLATION * other.size)
            return other.is_new and other.is_latin and is_about_them and held >= _NAMES_KEPT * len(names)

        return bool(names) and any(translates(self.standing[at]) for at in self.candidates(latin))

    def new_among(self, candidates: list[int]) -> list[Statement]:
        return [each.statement for at in candidates if (each := self.standing[at]).is_new and each.statement]
