"""Which notes bear on a prompt that is not in English, for which there is no list of everyday words.

The store itself tells its topics from its small talk: an everyday word is spread thinly over the notes, whereas one
that they are about stands in a title, or is repeated.
"""

from __future__ import annotations

import re
import sqlite3

from memwarden.memory.terms import is_cjk, terms_in
from memwarden.recall.everyday import EVERYDAY_WEIGHT, everyday_among
from memwarden.recall.rank import TITLE, Match, rank

_ENGLISH = r"\b(?:the|is|are|to|how|what|why|and|of|it|this|that|you|for|with|does|can|when|from|my)\b"
_PARTICLES = "的了是在我你他这那个么吗呢吧把和就都也不有一下请"
_PAIR = 0.6  # the weight of two characters of a script without spaces; a long word has several such pairs
_IN_A_TITLE = frozenset([str(TITLE), "0"])  # or in a description
_NAMED = 0.1  # a topic is in the title of this share of the notes that have it
_REPEATED = 2.2  # or they have it so many times on average
_LIKELY = 0.45  # the weight of shared topics that earns a pointer; one that a single note has weighs 1
_MOST_OF_IT, _AT_LEAST = 0.65, 1.2  # of the prompt's weight on one line earns a note's text, topics or not


def is_english(text: str) -> bool:
    """Unless it has none of that language's commonest words, and has letters or short words that English lacks."""
    words = re.findall(r"[^\W\d_]+", text.casefold())
    is_mostly_ascii = 2 * sum(len(word) for word in words if word.isascii()) > sum(map(len, words))
    if is_mostly_ascii and re.search(_ENGLISH, text.casefold()):
        return True
    short = [term for word in words if len(word) <= 3 for term in terms_in(word)]
    return "".join(words).isascii() and len(set(short) - everyday_among(short)) < 2


def _weight_by_form(term: str) -> float:
    """In any language the shortest words are the commonest. Where there are no spaces, kana and particles are."""
    if not is_cjk(term[0]):
        return min(1, max(0.05, (len(term) - 2) / 3))
    grammar = sum("ぁ" <= character <= "ゟ" or character in _PARTICLES for character in term[:2])
    return (_PAIR, _PAIR / 3, 0)[grammar]


def _is_a_topic(database: sqlite3.Connection, part: int, term: str) -> bool:
    query = "SELECT lines FROM postings WHERE part = ? AND term = ?"
    places = [lines.split() for (lines,) in database.execute(query, (part, term))]
    named = sum(not _IN_A_TITLE.isdisjoint(lines) for lines in places)
    return named >= _NAMED * len(places) or sum(map(len, places)) >= _REPEATED * len(places)


def matches(database: sqlite3.Connection, part: int, terms: list[str]) -> list[Match]:
    everyday = everyday_among(terms)
    by_form = {term: _weight_by_form(term) * (EVERYDAY_WEIGHT if term in everyday else 1) for term in terms}
    nearly_all = max(_AT_LEAST, _MOST_OF_IT * sum(by_form.values()))
    if sure := [hit for hit in rank(database, [part], terms, by_form)[:10] if hit.on_one_line >= nearly_all]:
        return [Match(hit, is_sure=True) for hit in sure]
    hits = rank(database, [part], [term for term in terms if _is_a_topic(database, part, term)], by_form)
    if not any(hit.in_all >= _LIKELY for hit in hits[:10]):
        return []
    return [Match(hit, is_sure=False) for hit in hits if hit.in_all >= _LIKELY / 2]
