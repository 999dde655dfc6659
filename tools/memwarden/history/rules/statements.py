"""Which statements of some earlier files a store no longer makes. It is lexical: it compares words, not meanings.

A statement still stands if its very words do, or if some passage of three statements in a row holds most of its terms,
the rare ones counting for more.
"""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from itertools import chain
from typing import NamedTuple

from memwarden.memory.statements import Statement, statements_in
from memwarden.memory.terms import terms_in

SAID = 0.56  # the share of a statement's weight that a passage must hold
_SAID_OF_ITS_TERMS = 0.4  # and of its terms, so that one rare word cannot stand for a whole sentence
_PASSAGE = 3  # statements
_BRIEF = 3  # a statement of no more terms than this must be found whole
_TOO_COMMON = 50  # a term that more statements hold is no help in finding a passage
_CANDIDATES = 5
_SAME_WORDS = 0.7  # two statements that share this much of their words are one, perhaps with other values
_NEAR = 0.4  # from here on, a new statement is worth showing beside a lost one
_TITLE = 6  # with fewer terms, a heading, a lead-in or a pointer names something, and states nothing
_SUMMARY_OF_OLD, _SUMMARY_OF_STANDING = 0.6, 0.85  # how much of a pointer its note must hold to speak for it
_LONGEST_TEMPLATE = 60  # words
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot)\b|n['’]t\b")

Texts = Iterable[tuple[str, str]]  # each file's name and text
Terms = frozenset[str]


class Lost(NamedTuple):
    statement: Statement
    likelihood: float  # from 0 to 1: the share of its weight that no passage holds
    weight: float
    nearest: Statement | None  # a new statement that is much like it
    changed: bool  # that one says the same with another number, or the opposite


class _Standing(NamedTuple):
    terms: Terms  # only those that a missing statement has too
    file: str
    statement: Statement | None  # kept only if it may be near a missing one
    key: str
    is_new: bool


def _terms(statement: Statement) -> Terms:
    return frozenset(terms_in(statement.prose))


def _values(terms: Terms) -> Terms:
    return frozenset(term for term in terms if any(map(str.isdigit, term)))


def _overlap(one: Terms, other: Terms) -> float:
    return len(one & other) / len(one | other) if one or other else 0


def states_something(statement: Statement, terms: Terms) -> bool:
    """A description only sums up its note, whose own statements speak for it."""
    is_a_title = statement.kind == "heading" or statement.about or statement.text.rstrip("*_ ").endswith((":", "："))
    fewest = _TITLE if is_a_title else 2 if statement.kind == "code" else 1
    return statement.kind != "description" and len(terms) >= fewest


def is_sibling(key: str, other_key: str) -> bool:
    """Whether two statements fill the same template with other words, as in "port 80 is open" and "port 22 is open"."""
    words, others = key.split(), other_key.split()
    if len(words) != len(others) or len(words) > _LONGEST_TEMPLATE:
        return False
    return 0 < sum(map(str.__ne__, words, others)) <= len(words) / 2


def is_altered(old: Statement, new: Statement) -> bool:
    """Whether `new` is `old` with another number in it, or with its negation added or dropped."""
    before, after = _terms(old), _terms(new)
    words = before - _values(before)
    if _overlap(words, after - _values(after)) < _SAME_WORDS or (old.file != new.file and len(words) < _BRIEF):
        return False
    has_another_value = bool(_values(before) - after) and bool(_values(after) - before)
    is_turned_round = before - {"never"} == after - {"never"} and (
        bool(_NEGATION.search(old.text)) != bool(_NEGATION.search(new.text))
    )
    return has_another_value or is_turned_round


def given_new_values(name: str, old: str, new: str) -> set[str]:
    """The keys of the statements that one edit kept, but for their numbers: a date, a count, a hash."""
    before, after = ({each.key: _terms(each) for each in statements_in(name, text)} for text in (old, new))
    went = {key: terms - _values(terms) for key, terms in before.items() if key not in after}
    came = Counter(terms - _values(terms) for key, terms in after.items() if key not in before)
    unanswered = Counter(went.values()) - came
    return {key for key, words in went.items() if words not in unanswered}


class _Store:
    """What stands now, as far as it bears on some missing statements. The texts pass through once, and are not kept."""

    def __init__(self, texts: Texts, vocabulary: Terms, wanted_keys: Iterable[str], new_keys: set[str]) -> None:
        self.standing: list[_Standing] = []
        self.holders: dict[str, list[int]] = {}
        self.by_file: dict[str, set[str]] = {}
        self.found_keys: set[str] = set()
        wanted = set(wanted_keys)
        for name, text in texts:
            for statement in statements_in(name, text):
                key, terms = statement.key, _terms(statement)
                if key in wanted:
                    self.found_keys.add(key)
                shared = terms & vocabulary
                for term in shared:
                    self.holders.setdefault(term, []).append(len(self.standing))
                self.by_file.setdefault(name, set()).update(shared)
                may_be_near = 3 * len(shared) >= len(terms) and len(statement.text) < 2000
                kept, its_key = (statement, key) if may_be_near else (None, "")
                self.standing.append(_Standing(shared, name, kept, its_key, key in new_keys))
        size = len(self.standing) + 1
        self._weights = {term: math.log(1 + size / (len(self.holders.get(term, ())) + 1)) for term in vocabulary}

    def weight(self, terms: Iterable[str]) -> float:
        return sum(map(self._weights.__getitem__, terms))

    def share(self, terms: Terms, found: Iterable[str]) -> float:
        return self.weight(terms.intersection(found)) / self.weight(terms)

    def candidates(self, terms: Terms) -> list[int]:
        """The statements that hold most of the weight of `terms`."""
        held = sorted(
            (term for term in terms if term in self.holders), key=lambda term: (len(self.holders[term]), term)
        )
        telling = [term for term in held if len(self.holders[term]) <= _TOO_COMMON] or held[:1]
        scores: Counter[int] = Counter()
        for term in telling:
            weight = round(1000 * self._weights[term])
            for at in self.holders[term][:_TOO_COMMON]:
                scores[at] += weight
        return [at for at, _ in scores.most_common(_CANDIDATES)]

    def _evidence(self, at: int, file: str, key: str) -> Terms:
        """A sibling that stood beside the statement all along is another fact, and no sign that this one survives."""
        if not 0 <= at < len(self.standing) or (other := self.standing[at]).file != file:
            return frozenset()
        is_another_fact = not other.is_new and is_sibling(key, other.key)
        return frozenset() if is_another_fact else other.terms

    def best_share(self, key: str, terms: Terms, candidates: list[int]) -> float:
        """How much of a statement's weight the best passage holds; or the first that holds enough."""
        best, whole = 0.0, self.weight(terms)
        fewest = len(terms) if len(terms) <= _BRIEF else _SAID_OF_ITS_TERMS * len(terms)
        for at in candidates:
            file = self.standing[at].file
            around = [terms & self._evidence(n, file, key) for n in range(at - _PASSAGE + 1, at + _PASSAGE)]
            for first in range(_PASSAGE):
                found = frozenset[str]().union(*around[first : first + _PASSAGE])
                best = max(best, min(self.weight(found) / whole, 1 if len(found) >= fewest else SAID / 2))
            if best >= SAID:
                break
        return best

    def new_among(self, candidates: list[int]) -> list[Statement]:
        return [each.statement for at in candidates if (each := self.standing[at]).is_new and each.statement]


def _is_summed_up(statement: Statement, terms: Terms, store: _Store, old_terms: Mapping[str, set[str]]) -> bool:
    """Whether a pointer only repeated its note, whose own statements are judged for it."""
    note = statement.about or ""
    if store.share(terms, old_terms.get(note, ())) >= _SUMMARY_OF_OLD:
        return True
    return store.share(terms, store.by_file.get(note, ())) >= _SUMMARY_OF_STANDING


def _as_lost(statement: Statement, terms: Terms, store: _Store, claimed: set[Statement]) -> Lost | None:
    candidates = store.candidates(terms)
    new = [other for other in store.new_among(candidates) if other not in claimed]
    if altered := next((other for other in new if is_altered(statement, other)), None):
        claimed.add(altered)
        return Lost(statement, 1 - SAID, store.weight(terms), altered, changed=True)
    if (share := store.best_share(statement.key, terms, candidates)) >= SAID:
        return None
    nearest = next((other for other in new if _overlap(terms, _terms(other)) >= _NEAR), None)
    return Lost(statement, 1 - share, store.weight(terms), nearest, changed=False)


def lost_statements(old: Texts, new: Mapping[str, str], unchanged: Texts, more: Iterable[Statement] = ()) -> list[Lost]:
    """Those of the `old` versions that neither the `new` ones nor the `unchanged` files make, in their order.

    `more` are statements of other old versions.
    `unchanged` is read only if some statement is not in `new` word for word.
    """
    new_keys = {statement.key for name, text in new.items() for statement in statements_in(name, text)}
    missing: dict[str, tuple[Statement, Terms]] = {}
    old_keys: set[str] = set()
    met: set[tuple[str | None, ...]] = set()  # in an earlier version
    old_terms: dict[str, set[str]] = {}
    for statement in chain((each for name, text in old for each in statements_in(name, text)), more):
        if (wording := (statement.file, statement.text, statement.kind, statement.about)) in met:
            continue
        met.add(wording)
        key, terms = statement.key, _terms(statement)
        old_keys.add(key)
        old_terms.setdefault(statement.file, set()).update(terms)
        if key not in new_keys and states_something(statement, terms):
            missing.setdefault(key, (statement, terms))
    if not missing:
        return []
    vocabulary = frozenset(term for _, terms in missing.values() for term in terms)
    store = _Store(chain(new.items(), unchanged), vocabulary, missing, new_keys - old_keys)
    lost, claimed = [], set[Statement]()
    for key, (statement, terms) in missing.items():
        stands = key in store.found_keys or (statement.about and _is_summed_up(statement, terms, store, old_terms))
        if not stands and (gone := _as_lost(statement, terms, store, claimed)):
            lost.append(gone)
    return lost


def count_statements(name: str, text: str, but: Collection[str] = ()) -> int:
    """Of those that can be lost, leaving out the ones whose keys are in `but`."""
    counted = (statement for statement in statements_in(name, text) if not but or statement.key not in but)
    return sum(states_something(statement, _terms(statement)) for statement in counted)
