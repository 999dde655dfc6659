"""Whether a statement says again what a forgotten one said. A correction must never be taken for that."""

from __future__ import annotations

import re
from collections.abc import Iterable
from hashlib import sha256

from memwarden.memory.statements import Statement
from memwarden.memory.terms import terms_in

_FEWEST = 3  # terms; a shorter statement must be repeated word for word
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|nicht|nie|keine?|pas|jamais|nunca|не)\b|n['’]t\b|[不没别勿]|ない|ません"
)
_SETS_THE_SENSE = re.compile(
    r"\b(?:before|after|off|over|under|more|less|only|all|up|out|without|unless|except|than|from|instead|avoid|stop|stopped"
    r"|wrong|false|untrue|outdated|obsolete|formerly|previously|used to|was|were|but|if|when)\b|~~"
)
_ORDER_MATTERS = re.compile(r"\b(?:before|after|over|under|than|from|to|into|instead|not|then|by|on)\b")


def _sense(statement: Statement) -> tuple[int, set[str], set[str]]:
    """Its negations, the small words that terms leave out, and its numbers and signs."""
    text = statement.prose.casefold()
    values = {word for word in statement.key.split() if not word.isalpha()}
    return len(_NEGATION.findall(text)), set(_SETS_THE_SENSE.findall(text)), values


def repeats(forgotten: Statement, other: Statement) -> bool:
    """It must have every term, few besides, and the same sense."""
    if forgotten.key == other.key:
        return "~~" not in other.text
    ours, theirs = (list(dict.fromkeys(terms_in(each.prose))) for each in (forgotten, other))
    if len(ours) < _FEWEST or not set(ours) <= set(theirs) or len(theirs) > len(ours) + max(2, len(ours) // 2):
        return False
    is_in_order = [term for term in theirs if term in ours] == ours
    return _sense(forgotten) == _sense(other) and (is_in_order or not _ORDER_MATTERS.search(forgotten.text.casefold()))


def hash_of(statement: Statement) -> str:
    return sha256(statement.key.encode()).hexdigest()


class Forgotten:
    """Ask it with `in`."""

    def __init__(self, statements: Iterable[Statement], hashes: Iterable[str] = ()) -> None:
        """Of those forgotten on other machines only the `hashes` are known, so they count word for word."""
        self.statements, self.hashes = list(statements), set(hashes)
        self._by_term: dict[str, list[Statement]] = {}  # each under its longest term, which a repeat must have
        for statement in self.statements:
            self._by_term.setdefault(max(terms_in(statement.prose), key=len, default=""), []).append(statement)

    def __bool__(self) -> bool:
        return bool(self.statements or self.hashes)

    def __contains__(self, other: Statement) -> bool:
        if self.hashes and hash_of(other) in self.hashes:
            return True
        terms = self._by_term.keys() & terms_in(other.prose) if self else ()
        return any(repeats(each, other) for term in terms for each in self._by_term[term])

    def may_be_in(self, text: str) -> bool:
        """Quicker than parsing it."""
        return bool(self.hashes) or (bool(self) and not self._by_term.keys().isdisjoint(terms_in(text)))
