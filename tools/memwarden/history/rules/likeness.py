"""How two statements are alike: one pattern filled differently, one opening, or one claim with another value."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher

from memwarden.memory.statements import Statement
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import statements_in

BRIEF = 3  # a statement of no more terms than this says little by itself
_SAME_WORDS = 0.7  # two statements that share this much of their words are one, perhaps with other values
_LONGEST_TEMPLATE = 60  # words
_SAME_TEMPLATE = 0.6  # the share of their words that two siblings have in the same order
_OPENING, _OWN_TERMS = 3, 2  # words that two statements open with, and terms that each then has alone
_CONDITION = 5  # terms: what adds more to a statement explains it, and does not narrow it
_WORD = re.compile(
    r"[\u0e00-\u0eff\u3040-\ud7a3]|[^\s\u0e00-\u0eff\u3040-\ud7a3]+"
)  # or a character, where there are no spaces
_NEGATION = re.compile(r"(?i)\b(?:not|no|never|cannot)\b|n['’]t\b")

Terms = frozenset[str]
Pairs = frozenset[tuple[str, str]]  # of terms that follow each other


def terms_of(statement: Statement) -> Terms:
    return frozenset(terms_in(statement.prose))


def pairs_of(statement: Statement) -> Pairs:
    terms = terms_in(statement.prose)
    return frozenset(zip(terms, terms[1:]))


def _values(terms: Terms) -> Terms:
    return frozenset(term for term in terms if any(map(str.isdigit, term)))


def share_of(terms: Terms, found: Iterable[str]) -> float:
    return len(terms.intersection(found)) / len(terms)


def overlap(one: Terms, other: Terms) -> float:
    return len(one & other) / len(one | other) if one or other else 0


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


def is_narrower_or_wider(key: str, other_key: str) -> bool:
    """Whether one statement is the other with a few more words, as in "never push" and "never push from the runner"."""
    shorter, longer = sorted((key, other_key), key=len)
    return bool(shorter) and longer.startswith(shorter) and len(terms_in(longer[len(shorter) :])) <= _CONDITION


def share_after_common_opening(key: str, other_key: str) -> float:
    """If two statements open alike and then share nothing, how much of the first is its own; otherwise 0."""
    if key[:_OPENING] != other_key[:_OPENING]:  # as for most, and quick to tell
        return 0
    words, others = (_WORD.findall(each) for each in (key, other_key))
    alike = next((at for at, (one, other) in enumerate(zip(words, others)) if one != other), 0)
    if alike < _OPENING:
        return 0
    rest, other_rest = (set(terms_in(" ".join(each[alike:]))) for each in (words, others))
    go_apart = min(len(rest), len(other_rest)) >= _OWN_TERMS and rest.isdisjoint(other_rest)
    return len(rest) / len(set(terms_in(" ".join(words)))) if go_apart else 0


def is_turned_round(old: Statement, new: Statement) -> bool:
    is_the_same = terms_of(old) - {"never"} == terms_of(new) - {"never"}
    return is_the_same and bool(_NEGATION.search(old.text)) != bool(_NEGATION.search(new.text))


def is_altered(old: Statement, new: Statement) -> bool:
    """Whether `new` is `old` with another number in it, or with its negation added or dropped."""
    before, after = terms_of(old), terms_of(new)
    words = before - _values(before)
    if overlap(words, after - _values(after)) < _SAME_WORDS or (old.file != new.file and len(words) < BRIEF):
        return False
    has_another_value = bool(_values(before) - after) and bool(_values(after) - before)
    return has_another_value or is_turned_round(old, new)


def given_new_values(name: str, old: str, new: str) -> set[str]:
    """The keys of the statements that one edit kept, but for their numbers: a date, a count, a hash."""
    before, after = ({each.key: terms_of(each) for each in statements_in(name, text)} for text in (old, new))
    went = {key: terms - _values(terms) for key, terms in before.items() if key not in after}
    came = Counter(terms - _values(terms) for key, terms in after.items() if key not in before)
    unanswered = Counter(went.values()) - came
    return {key for key, words in went.items() if words not in unanswered}
