"""Which statements of some earlier files a store no longer makes. It is lexical: it compares words, not meanings.

A statement still stands if its very words do, or if some passage of three statements in a row holds enough of its terms
and of their pairs. A rewording keeps phrases, while other text on the same subject has only the words.
Rare terms count for no more than others: they are often just the flourish that a rewording leaves out.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from memwarden.history.rules.importance import is_a_rule
from memwarden.history.rules.likeness import (
    BRIEF,
    Pairs,
    Terms,
    is_altered,
    is_narrower_or_wider,
    is_sibling,
    is_turned_round,
    overlap,
    pairs_of,
    share_after_common_opening,
    share_of,
    terms_of,
)
from memwarden.memory.statements import Statement
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import statements_in

SAID = 0.45  # the share of a statement's terms and pairs that a passage must hold
_PASSAGE = 3  # statements
_BESIDE = 0.6  # the weight of what stood in the same file all along: a note seldom says a thing twice
_TOO_COMMON = 50  # a term that more statements hold is no help in finding a passage
_CANDIDATES = 5
_NEAR = 0.4  # from here on, a new statement is worth showing beside a lost one
_TITLE = 6  # with fewer terms, a lead-in or a pointer names something, and states nothing
_SUMMARY_OF_OLD, _SUMMARY_OF_STANDING = 0.6, 0.85  # how much of a pointer its note must hold to speak for it
_REWORDED_END = 0.4  # a new statement that opens like an old one, but replaces more of its terms, is another fact
_TELLING = 4  # so many terms tell a statement's script, and so many in Latin letters tell its translation
_NAMES_KEPT = 0.6  # the share of a statement's names that its translation must hold
_NAMES_IN_TRANSLATION = 0.2  # with a smaller share of its own terms, a statement only mentions them
_NAME = re.compile(r"[!-~]+")
_SEE = re.compile(r"(?i)\W*(?:see|related|cf|(?:more|details?) (?:in|at))\b")
_REFERENCE = re.compile(r"\[\[[^\]]{1,200}\]\]|\[[^\]]{0,300}\]\([^()]{0,300}\)|[\w./-]{1,200}\.md")

Texts = Iterable[tuple[str, str]]  # each file's name and text


class Lost(NamedTuple):
    statement: Statement
    likelihood: float  # from 0 to 1: the share of it that no passage holds
    nearest: Statement | None  # a new statement that is much like it
    changed: bool  # that one says the same with another number, or the opposite
    importance: int = 1

    @property
    def is_outdated(self) -> bool:
        """Whether it probably is: it reported progress, or a newer value has taken its place."""
        if self.changed and self.nearest:
            return not is_turned_round(self.statement, self.nearest)
        return self.importance == 0


class _Standing(NamedTuple):
    terms: Terms  # only those that a missing statement has too
    pairs: Pairs  # likewise
    size: int  # how many terms it has in all
    file: str
    statement: Statement | None  # kept only if it may be near a missing one
    key: str
    is_new: bool
    is_latin: bool  # all its terms are


def _is_a_cross_reference(statement: Statement) -> bool:
    text = statement.text
    if statement.kind == "code" or not ("[[" in text or ".md" in text):
        return False
    only_refers = bool(_SEE.match(text)) and not is_a_rule(statement)
    return only_refers or (not statement.about and len(terms_in(_REFERENCE.sub(" ", text))) < 2)


def states_something(statement: Statement, terms: Terms) -> bool:
    """A description sums up its note, a heading names its section, a question asks, and a cross-reference points."""
    ending = statement.text.rstrip("*_ ")[-1:] if statement.kind != "code" else ""
    is_a_title = statement.about or (ending in (":", "：") and not is_a_rule(statement))
    fewest = _TITLE if is_a_title else 2 if statement.kind == "code" else 1
    return (
        statement.kind not in ("description", "heading")
        and ending not in ("?", "？")
        and len(terms) >= fewest
        and not _is_a_cross_reference(statement)
    )


def _is_another_fact(key: str, other: _Standing) -> bool:
    """Such a statement is similar, and yet no sign that the one of that `key` survives."""
    own = share_after_common_opening(key, other.key)
    if other.is_new:
        return own > _REWORDED_END
    return own > 0 or is_narrower_or_wider(key, other.key) or is_sibling(key, other.key)


def _share_held(terms: Terms, pairs: Pairs, passage: Collection[_Standing]) -> float:
    """Of a statement's terms and pairs. A brief one must be found whole."""
    held = {term for each in passage for term in terms & each.terms}
    held_pairs = {pair for each in passage for pair in pairs & each.pairs}
    is_too_little = len(terms) <= BRIEF and held != terms
    return (len(held) + len(held_pairs)) / (len(terms) + len(pairs)) / (2 if is_too_little else 1)


def _weighed_share(terms: Terms, pairs: Pairs, passage: Sequence[_Standing], own_file: str) -> float:
    """In the statement's own file, what only older statements hold counts for less."""
    held = _share_held(terms, pairs, passage)
    if passage[0].file != own_file:
        return held
    in_new = _share_held(terms, pairs, [each for each in passage if each.is_new])
    return in_new + _BESIDE * (held - in_new)


class _Store:
    """What stands now, as far as it bears on some missing statements. The texts pass through once, and are not kept."""

    def __init__(self, texts: Texts, missing: Mapping[Statement, Terms], new_keys: set[str]) -> None:
        self.standing: list[_Standing] = []
        self.holders: dict[str, list[int]] = {}
        self.by_file: dict[str, set[str]] = {}
        self.found_keys: set[str] = set()
        wanted = {each.key for each in missing}
        vocabulary = frozenset(chain.from_iterable(missing.values()))
        wanted_pairs = frozenset(chain.from_iterable(map(pairs_of, missing)))
        for name, text in texts:
            for statement in statements_in(name, text):
                key, in_order = statement.key, terms_in(statement.prose)
                terms, pairs = frozenset(in_order), wanted_pairs.intersection(zip(in_order, in_order[1:]))
                if key in wanted:
                    self.found_keys.add(key)
                shared = terms & vocabulary
                for term in shared:
                    self.holders.setdefault(term, []).append(len(self.standing))
                self.by_file.setdefault(name, set()).update(shared)
                may_be_near = 3 * len(shared) >= len(terms) and len(statement.text) < 2000
                kept = statement if may_be_near else None
                its_key = key if may_be_near or pairs else ""
                is_new, is_latin = key in new_keys, "".join(terms).isascii()
                self.standing.append(_Standing(shared, pairs, len(terms), name, kept, its_key, is_new, is_latin))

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
        return {n: each for n in places if (each := self.standing[n]).file == file and terms & each.terms}

    def best_share(self, statement: Statement, terms: Terms, candidates: list[int]) -> float:
        """How much of a statement the best passage holds; or the first that holds enough."""
        best, key, pairs = 0.0, statement.key, pairs_of(statement)
        for at in candidates:
            around = self._around(at, terms)
            may_be_better = _share_held(terms, pairs, around.values()) > best
            if not may_be_better:
                continue
            evidence = {n: each for n, each in around.items() if not _is_another_fact(key, each)}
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
            held = sum(share_of(name, other.terms) for name in names)  # a path is one name: others share its folders
            is_about_them = len(latin & other.terms) >= max(_TELLING, _NAMES_IN_TRANSLATION * other.size)
            return other.is_new and other.is_latin and is_about_them and held >= _NAMES_KEPT * len(names)

        return bool(names) and any(translates(self.standing[at]) for at in self.candidates(latin))

    def new_among(self, candidates: list[int]) -> list[Statement]:
        return [each.statement for at in candidates if (each := self.standing[at]).is_new and each.statement]


def _is_summed_up(statement: Statement, terms: Terms, store: _Store, old_terms: Mapping[str, set[str]]) -> bool:
    """Whether a pointer only repeated its note, whose own statements are judged for it."""
    note = statement.about or ""
    if share_of(terms, old_terms.get(note, ())) >= _SUMMARY_OF_OLD:
        return True
    return share_of(terms, store.by_file.get(note, ())) >= _SUMMARY_OF_STANDING


def _as_lost(
    statement: Statement, terms: Terms, store: _Store, claimed: set[Statement], is_listed: bool
) -> Lost | None:
    candidates = store.candidates(terms)
    new = [other for other in store.new_among(candidates) if other not in claimed]
    if altered := next((other for other in new if is_altered(statement, other)), None):
        claimed.add(altered)
        return Lost(statement, 1 - SAID, altered, changed=True)
    share = store.best_share(statement, terms, candidates)
    is_said = share >= SAID or store.holds_a_translation(statement, terms)
    if is_said and not is_listed:
        return None
    nearest = next((other for other in new if is_said or overlap(terms, terms_of(other)) >= _NEAR), None)
    return Lost(statement, 1 - share, nearest, changed=False)


def lost_statements(
    old: Texts,
    new: Mapping[str, str],
    unchanged: Texts,
    more: Iterable[Statement] = (),
    is_listed: Callable[[Statement], bool] = lambda _: False,
) -> list[Lost]:
    """Those of the `old` versions that neither the `new` ones nor the `unchanged` files make, in their order.

    `more` are statements of other old versions. One that `is_listed` as lost already stays so until its own words are
    back. `unchanged` is read only if some statement is not in `new` word for word.
    """
    new_keys = {statement.key for name, text in new.items() for statement in statements_in(name, text)}
    missing: dict[str, tuple[Statement, Terms]] = {}
    old_keys: set[str] = set()
    met: set[tuple[str | None, ...]] = set()  # in an earlier version
    old_terms: dict[str, set[str]] = {}
    standing_entries: dict[str | None, set[tuple[int, int]]] = {}  # by note, the lines of those that are unchanged
    for statement in chain((each for name, text in old for each in statements_in(name, text)), more):
        if (wording := (statement.file, statement.text, statement.kind, statement.about)) in met:
            continue
        met.add(wording)
        key, terms = statement.key, terms_of(statement)
        old_keys.add(key)
        old_terms.setdefault(statement.file, set()).update(terms)
        if key not in new_keys and states_something(statement, terms):
            missing.setdefault(key, (statement, terms))
        elif statement.about and key in new_keys and "](" in statement.text:
            standing_entries.setdefault(statement.about, set()).add(statement.lines)
    if not missing:
        return []
    store = _Store(chain(new.items(), unchanged), dict(missing.values()), new_keys - old_keys)
    lost, claimed = [], set[Statement]()
    for key, (statement, terms) in missing.items():
        is_a_repeat = (
            bool(standing_entries.get(statement.about, set()) - {statement.lines}) and statement.text[:1] == "["
        )
        only_points = is_a_repeat or (statement.about and _is_summed_up(statement, terms, store, old_terms))
        if key in store.found_keys or (only_points and not is_listed(statement)):
            continue
        if gone := _as_lost(statement, terms, store, claimed, is_listed(statement)):
            lost.append(gone)
    return lost


def still_lost(lost: Sequence[Lost], then: Mapping[str, str], now: Mapping[str, str]) -> dict[Statement, Lost]:
    """Those whose own words have not come back, each beside what is nearest to it today.

    `then` and `now` are the files that have changed since the statements were found lost.
    """
    standing = {each.key: each for name, text in now.items() for each in statements_in(name, text)}
    missing = {each.statement: terms_of(each.statement) for each in lost if each.statement.key not in standing}
    known = {each.key for name, text in then.items() for each in statements_in(name, text)}
    later = standing.keys() - known - {each.statement.key for each in lost}
    store = _Store(now.items() if later else (), missing, later)

    def today(each: Lost, terms: Terms) -> Lost:
        similar = store.new_among(store.candidates(terms))
        if altered := next((other for other in similar if is_altered(each.statement, other)), None):
            return each._replace(nearest=altered, changed=True)
        nearest = each.nearest and (standing.get(each.nearest.key) if each.nearest.file in then else each.nearest)
        if nearest and each.changed:
            return each._replace(nearest=nearest)
        close = (other for other in similar if share_of(terms, terms_of(other)) >= _NEAR)
        return each._replace(nearest=next(close, nearest), changed=False)

    return {each.statement: today(each, missing[each.statement]) for each in lost if each.statement in missing}


def count_statements(name: str, text: str, but: Collection[str] = ()) -> int:
    """Of those that can be lost, leaving out the ones whose keys are in `but`."""
    counted = (statement for statement in statements_in(name, text) if not but or statement.key not in but)
    return sum(states_something(statement, terms_of(statement)) for statement in counted)
