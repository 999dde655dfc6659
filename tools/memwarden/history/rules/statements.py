"""Which statements of some earlier files a store no longer makes. It is lexical: it compares words, not meanings.

A statement still stands if its very words do, or if some passage of three statements in a row holds most of its terms.
Rare terms count for no more than others: they are often just the flourish that a rewording leaves out.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import chain
from typing import NamedTuple

from memwarden.memory.statements import Statement, statements_in
from memwarden.memory.terms import terms_in

SAID = 0.6  # the share of a statement's terms that a passage must hold
_PASSAGE = 3  # statements
_BRIEF = 3  # a statement of no more terms than this must be found whole
_TOO_COMMON = 50  # a term that more statements hold is no help in finding a passage
_CANDIDATES = 5
_SAME_WORDS = 0.7  # two statements that share this much of their words are one, perhaps with other values
_NEAR = 0.4  # from here on, a new statement is worth showing beside a lost one
_TITLE = 6  # with fewer terms, a lead-in or a pointer names something, and states nothing
_SUMMARY_OF_OLD, _SUMMARY_OF_STANDING = 0.6, 0.85  # how much of a pointer its note must hold to speak for it
_LONGEST_TEMPLATE = 60  # words
_SAME_TEMPLATE = 0.6  # the share of their words that two siblings have in the same order
_NAMES = 4  # so many terms in Latin letters tell a statement after it has been translated from another script
_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\ud7a3]|[^\s\u0e00-\u0eff\u3040-\ud7a3]+"
)  # or a character, where there are no spaces
_SEE = re.compile(r"(?i)\W*(?:see|related|cf|(?:more|details?) (?:in|at))\b")
_REFERENCE = re.compile(r"\[\[[^\]]{1,200}\]\]|\[[^\]]{0,300}\]\([^()]{0,300}\)|[\w./-]{1,200}\.md")
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot)\b|n['’]t\b")

Texts = Iterable[tuple[str, str]]  # each file's name and text
Terms = frozenset[str]


class Lost(NamedTuple):
    statement: Statement
    likelihood: float  # from 0 to 1: the share of its terms that no passage holds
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
    file: str
    statement: Statement | None  # kept only if it may be near a missing one
    key: str
    is_new: bool
    is_latin: bool  # all its terms are


def _terms(statement: Statement) -> Terms:
    return frozenset(terms_in(statement.prose))


def _values(terms: Terms) -> Terms:
    return frozenset(term for term in terms if any(map(str.isdigit, term)))


def _share(terms: Terms, found: Iterable[str]) -> float:
    return len(terms.intersection(found)) / len(terms)


def _overlap(one: Terms, other: Terms) -> float:
    return len(one & other) / len(one | other) if one or other else 0


def _is_a_cross_reference(statement: Statement) -> bool:
    text = statement.text
    if statement.kind == "code" or not ("[[" in text or ".md" in text):
        return False
    return bool(_SEE.match(text)) or (not statement.about and len(terms_in(_REFERENCE.sub(" ", text))) < 2)


def states_something(statement: Statement, terms: Terms) -> bool:
    """A description sums up its note, a heading names its section, a question asks, and a cross-reference points."""
    ending = statement.text.rstrip("*_ ")[-1:] if statement.kind != "code" else ""
    is_a_title = statement.about or ending in (":", "：")
    fewest = _TITLE if is_a_title else 2 if statement.kind == "code" else 1
    return (
        statement.kind not in ("description", "heading")
        and ending not in ("?", "？")
        and len(terms) >= fewest
        and not _is_a_cross_reference(statement)
    )


def is_sibling(key: str, other_key: str) -> bool:
    """Whether two statements fill the same template with other words, as in "port 80 is open" and "port 22 is open"."""
    words, others = (_WORD.findall(each) for each in (key, other_key))
    if not words or not others or max(len(words), len(others)) > _LONGEST_TEMPLATE:
        return False
    if len(words) == len(others) and 0 < sum(map(str.__ne__, words, others)) <= len(words) / 2:
        return True
    if 2 * len(set(words).intersection(others)) < len(set(words)):
        return False
    matcher = SequenceMatcher(None, words, others, autojunk=False)
    swaps = ((words[a:b], others[c:d]) for action, a, b, c, d in matcher.get_opcodes() if action == "replace")
    is_swapped = any(
        set(terms_in(" ".join(ours))) - set(terms_in(other_key)) and terms_in(" ".join(theirs))
        for ours, theirs in swaps
    )
    return is_swapped and matcher.ratio() >= _SAME_TEMPLATE


def is_turned_round(old: Statement, new: Statement) -> bool:
    is_the_same = _terms(old) - {"never"} == _terms(new) - {"never"}
    return is_the_same and bool(_NEGATION.search(old.text)) != bool(_NEGATION.search(new.text))


def is_altered(old: Statement, new: Statement) -> bool:
    """Whether `new` is `old` with another number in it, or with its negation added or dropped."""
    before, after = _terms(old), _terms(new)
    words = before - _values(before)
    if _overlap(words, after - _values(after)) < _SAME_WORDS or (old.file != new.file and len(words) < _BRIEF):
        return False
    has_another_value = bool(_values(before) - after) and bool(_values(after) - before)
    return has_another_value or is_turned_round(old, new)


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
                self.standing.append(_Standing(shared, name, kept, its_key, key in new_keys, "".join(terms).isascii()))

    def candidates(self, terms: Terms) -> list[int]:
        """The statements that hold most of `terms`, leaving aside those that are everywhere."""
        held = sorted(
            (term for term in terms if term in self.holders), key=lambda term: (len(self.holders[term]), term)
        )
        telling = [term for term in held if len(self.holders[term]) <= _TOO_COMMON] or held[:1]
        scores = Counter(at for term in telling for at in self.holders[term][:_TOO_COMMON])
        return [at for at, _ in scores.most_common(_CANDIDATES)]

    def _evidence(self, at: int, file: str, key: str) -> Terms:
        """A sibling that stood beside the statement all along is another fact, and no sign that this one survives."""
        if not 0 <= at < len(self.standing) or (other := self.standing[at]).file != file:
            return frozenset()
        is_another_fact = not other.is_new and is_sibling(key, other.key)
        return frozenset() if is_another_fact else other.terms

    def best_share(self, key: str, terms: Terms, candidates: list[int]) -> float:
        """How much of a statement the best passage holds; or the first that holds enough."""
        best = 0.0
        for at in candidates:
            file = self.standing[at].file
            around = [terms & self._evidence(n, file, key) for n in range(at - _PASSAGE + 1, at + _PASSAGE)]
            for first in range(_PASSAGE):
                found = frozenset[str]().union(*around[first : first + _PASSAGE])
                is_too_little = len(terms) <= _BRIEF and found != terms
                best = max(best, _share(terms, found) / (2 if is_too_little else 1))
            if best >= SAID:
                break
        return best

    def holds_a_translation(self, terms: Terms) -> bool:
        """Whether a new statement in Latin letters has nearly all the names that one in another script has."""
        names = frozenset(filter(str.isascii, terms))
        if len(names) < _NAMES or len(terms - names) < _NAMES:
            return False
        new = (each for at in self.candidates(names) if (each := self.standing[at]).is_new and each.is_latin)
        return any(_share(names, each.terms) >= _SAME_WORDS for each in new)

    def new_among(self, candidates: list[int]) -> list[Statement]:
        return [each.statement for at in candidates if (each := self.standing[at]).is_new and each.statement]


def _is_summed_up(statement: Statement, terms: Terms, store: _Store, old_terms: Mapping[str, set[str]]) -> bool:
    """Whether a pointer only repeated its note, whose own statements are judged for it."""
    note = statement.about or ""
    if _share(terms, old_terms.get(note, ())) >= _SUMMARY_OF_OLD:
        return True
    return _share(terms, store.by_file.get(note, ())) >= _SUMMARY_OF_STANDING


def _as_lost(
    statement: Statement, terms: Terms, store: _Store, claimed: set[Statement], is_listed: bool
) -> Lost | None:
    candidates = store.candidates(terms)
    new = [other for other in store.new_among(candidates) if other not in claimed]
    if altered := next((other for other in new if is_altered(statement, other)), None):
        claimed.add(altered)
        return Lost(statement, 1 - SAID, altered, changed=True)
    share = store.best_share(statement.key, terms, candidates)
    is_said = share >= SAID or store.holds_a_translation(terms)
    if is_said and not is_listed:
        return None
    nearest = next((other for other in new if is_said or _overlap(terms, _terms(other)) >= _NEAR), None)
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
        key, terms = statement.key, _terms(statement)
        old_keys.add(key)
        old_terms.setdefault(statement.file, set()).update(terms)
        if key not in new_keys and states_something(statement, terms):
            missing.setdefault(key, (statement, terms))
        elif statement.about and key in new_keys and "](" in statement.text:
            standing_entries.setdefault(statement.about, set()).add(statement.lines)
    if not missing:
        return []
    vocabulary = frozenset(term for _, terms in missing.values() for term in terms)
    store = _Store(chain(new.items(), unchanged), vocabulary, missing, new_keys - old_keys)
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
    missing = {each: _terms(each.statement) for each in lost if each.statement.key not in standing}
    known = {each.key for name, text in then.items() for each in statements_in(name, text)}
    later = standing.keys() - known - {each.statement.key for each in lost}
    store = _Store(now.items() if later else (), frozenset[str]().union(*missing.values()), (), later)

    def today(each: Lost, terms: Terms) -> Lost:
        similar = store.new_among(store.candidates(terms))
        if altered := next((other for other in similar if is_altered(each.statement, other)), None):
            return each._replace(nearest=altered, changed=True)
        nearest = each.nearest and (standing.get(each.nearest.key) if each.nearest.file in then else each.nearest)
        if nearest and each.changed:
            return each._replace(nearest=nearest)
        close = (other for other in similar if _share(terms, _terms(other)) >= _NEAR)
        return each._replace(nearest=next(close, nearest), changed=False)

    return {each.statement: today(each, terms) for each, terms in missing.items()}


def count_statements(name: str, text: str, but: Collection[str] = ()) -> int:
    """Of those that can be lost, leaving out the ones whose keys are in `but`."""
    counted = (statement for statement in statements_in(name, text) if not but or statement.key not in but)
    return sum(states_something(statement, _terms(statement)) for statement in counted)
