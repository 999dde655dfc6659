"""How two statements are alike: one pattern filled differently, one opening, or one claim with another value."""

import re
from collections import Counter
from collections.abc import Iterable
from difflib import SequenceMatcher

from memwarden.memory.statements import Statement, key_of
from memwarden.memory.terms import is_cjk, negations_in, terms_in, without_negations
from memwarden.memory.tree import statements_in

BRIEF = 3  # a statement of no more terms than this says little by itself
_SAME_WORDS = 0.7  # two statements that share this much of their words are one, perhaps with other values
_LONGEST_TEMPLATE = 60  # words
_SAME_TEMPLATE = 0.6  # the share of their words that two siblings have in the same order
_OPENING, _OWN_TERMS = 3, 2  # words that two statements open with, and terms that each then has alone
_CONDITION = 5  # terms: what adds more to a statement explains it, and does not narrow it
_WORD = r"[\u0e00-\u0eff\u3040-\ud7a3]|[^\s\u0e00-\u0eff\u3040-\ud7a3]+"  # or a character, where there are no spaces
# Words that come or go along with a negation: "ne ... pas" has two, "keine" becomes "eine", and "never" "always".
_AFFIRMING = "always must ne n de un une des toujours ein eine einen einem einer eines immer siempre sempre een altijd"
_WITH_A_NEGATION = frozenset(terms_in(f"{_AFFIRMING} всегда можно нужно"))
_ARTICLES = frozenset(re.findall(r"\w+", "the a an der die das dem den le la les el los las il"))
_CONJUNCTIONS = frozenset(re.findall(r"\w+", "and or nor vs und oder et ou y e en и или 和 与 或 と や"))
_ENDING = 4  # characters: where words are not set apart, a verb changes by so many along with its negation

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


def _words(key: str) -> list[str]:
    return key.split() if key.isascii() else re.findall(_WORD, key)


def is_sibling(key: str, other_key: str) -> bool:
    """Whether two statements fill the same template with other words, as in "port 80 is open" and "port 22 is open"."""
    words, others = _words(key), _words(other_key)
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
    words, others = _words(key), _words(other_key)
    alike = next((at for at, (one, other) in enumerate(zip(words, others)) if one != other), 0)
    if alike < _OPENING:
        return 0
    rest, other_rest = (set(terms_in(" ".join(each[alike:]))) for each in (words, others))
    go_apart = min(len(rest), len(other_rest)) >= _OWN_TERMS and rest.isdisjoint(other_rest)
    return len(rest) / len(set(terms_in(" ".join(words)))) if go_apart else 0


def _common_start(one: str, other: str) -> int:
    differing = (at for at, (ours, theirs) in enumerate(zip(one, other)) if ours != theirs)
    return next(differing, min(len(one), len(other)))


def _differ_by_an_ending(one: str, other: str) -> bool:
    """Whether two texts differ only in a few characters in a row, of a script that does not set its words apart."""
    start = _common_start(one, other)
    end = _common_start(one[start:][::-1], other[start:][::-1])
    middles = [text[start : len(text) - end].replace(" ", "") for text in (one, other)]
    is_mostly_alike = start + end > _ENDING
    return is_mostly_alike and all(len(middle) <= _ENDING and all(map(is_cjk, middle)) for middle in middles)


def _words_in_order(statement: Statement) -> list[str]:
    """With its commas, which tell a list."""
    words = _words(key_of(statement.prose.replace(",", " and ")))
    return [word for word in words if word not in _ARTICLES]


def _has_swapped_roles(old: Statement, new: Statement) -> bool:
    """Whether two things have changed places, as in "from staging to production". In a list that does no harm."""
    words, others = _words_in_order(old), _words_in_order(new)
    if words == others or len(words) > _LONGEST_TEMPLATE or sorted(words) != sorted(others):
        return False
    differing = [at for at, (ours, theirs) in enumerate(zip(words, others)) if ours != theirs]
    words, others = (each[differing[0] : differing[-1] + 1] for each in (words, others))
    for start in range(1, len(words)):
        for end in range(start + 1, len(words)):
            between = words[start:end]
            if others == words[end:] + between + words[:start] and _CONJUNCTIONS.isdisjoint(between):
                return True
    return False


def is_turned_round(old: Statement, new: Statement) -> bool:
    """Whether `new` is `old` with a negation added or dropped, or with two things in each other's place."""
    if len(negations_in(old.text)) == len(negations_in(new.text)):
        return _has_swapped_roles(old, new)
    before, after = without_negations(old.prose), without_negations(new.prose)
    other_terms = set(terms_in(before)).symmetric_difference(terms_in(after))
    return other_terms <= _WITH_A_NEGATION or _differ_by_an_ending(key_of(before), key_of(after))


def is_altered(old: Statement, new: Statement) -> bool:
    """Whether `new` is `old` with another number in it, or turned round."""
    before, after = terms_of(old), terms_of(new)
    words = before - _values(before)
    if old.file != new.file and len(words) < BRIEF:
        return False
    has_another_value = bool(_values(before) - after) and bool(_values(after) - before)
    return (has_another_value and overlap(words, after - _values(after)) >= _SAME_WORDS) or is_turned_round(old, new)


def given_new_values(name: str, old: str, new: str) -> set[str]:
    """The keys of the statements that one edit kept, but for their numbers: a date, a count, a hash."""
    before, after = ({each.key: terms_of(each) for each in statements_in(name, text)} for text in (old, new))
    went = {key: terms - _values(terms) for key, terms in before.items() if key not in after}
    came = Counter(terms - _values(terms) for key, terms in after.items() if key not in before)
    unanswered = Counter(went.values()) - came
    return {key for key, words in went.items() if words not in unanswered}
