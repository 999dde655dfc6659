"""Which words of a line a search has found, and the stretch of it around them."""

import re
from collections.abc import Callable, Sequence

from memwarden.memory.terms import terms_in
from memwarden.recall.ranking import are_kin

_LONGEST, _LEAD = 240, 80  # characters, and how many of them come before the word


def _words(line: str, is_wanted: Callable[[str], bool]) -> list[str]:
    return list(dict.fromkeys(word for word in re.findall(r"\w+", line) if is_wanted(word)))


def found_words(line: str, terms: Sequence[str], is_literal: bool) -> tuple[list[str], bool]:
    """And whether they are the query's own. Only if none is, those that start alike count."""
    if is_literal:
        return _words(line, lambda word: word.casefold() in terms), True
    if own := _words(line, lambda word: any(term in terms for term in terms_in(word))):
        return own, True
    return _words(line, lambda word: any(are_kin(its, term) for its in terms_in(word) for term in terms)), False


def snippet_of(line: str, words: Sequence[str]) -> str:
    line = " ".join(line.split())
    found = words and re.search(rf"(?<!\w){re.escape(words[0])}(?!\w)", line)
    start = max(0, min(found.start() - _LEAD, len(line) - _LONGEST + 1)) if found and len(line) > _LONGEST else 0
    rest = f"…{line[start:]}" if start else line
    return rest if len(rest) <= _LONGEST else rest[: _LONGEST - 1] + "…"
