"""Rank passages: BM25, plus the best single line, plus a share for words that only start alike. It is lexical."""

from __future__ import annotations

import math
import re
import sqlite3
from itertools import takewhile
from typing import NamedTuple

from memwarden.base.files import decode
from memwarden.memory.listing import is_list
from memwarden.memory.terms import is_cjk

DATE, TITLE = -2, -1  # where a term stands, if not on a line; 0 is the description
_K1, _B = 1.2, 0.5
_PREFIX, _PREFIX_WEIGHT = 4, 0.7

Key = tuple[int, bytes, int]  # a part, a file, and for an inline entry its passage
Postings = dict[str, list[tuple[int, str]]]  # by term, each passage that holds it, with the lines where it does


class Hit:
    __slots__ = ("exact", "in_all", "key", "lines", "on_one_line", "passage", "pointer", "score")

    def __init__(self, key: Key, passage: int) -> None:
        self.key, self.passage = key, passage
        self.pointer: int | None = None  # the index line that matched better than the note itself
        self.score = 0.0
        self.lines: dict[int, float] = {}  # the weight of the query's terms on each line
        self.exact: dict[int, float] = {}  # the same for whole terms; a term that is found nowhere else weighs 1
        self.on_one_line = self.in_all = 0.0  # those exact weights: on its best line, and wherever they stand

    @property
    def best_line(self) -> int:
        return max((line for line in self.lines if line > 0), key=self.lines.__getitem__, default=0)


class Match(NamedTuple):
    hit: Hit
    is_sure: bool  # enough for its text; otherwise it earns a pointer


def _best(weights: dict[int, float]) -> float:
    """The title and the date count towards every line."""
    return (
        max((w for line, w in weights.items() if line >= 0), default=0) + weights.get(TITLE, 0) + weights.get(DATE, 0)
    )


def _shared_start(one: str, other: str) -> float:
    """How much of the longer term the two have in common at their start."""
    return sum(1 for _ in takewhile(bool, map(str.__eq__, one, other))) / max(len(one), len(other))


def _matches_by_prefix(term: str) -> bool:
    return (len(term) >= _PREFIX and term.isalpha()) or (len(term) == 1 and is_cjk(term))


def share_a_prefix(other: str, term: str) -> bool:
    return _matches_by_prefix(term) and other.startswith(term[:_PREFIX]) and _shared_start(other, term) >= 0.5


def _postings(database: sqlite3.Connection, parts: list[int], term: str) -> Postings:
    """The term's own postings, and those of the terms with the same prefix."""
    bounds = (term[:_PREFIX], term[:_PREFIX] + "\U0010ffff") if _matches_by_prefix(term) else (term, term)
    found: Postings = {}
    for part in parts:
        query = "SELECT term, passage, lines FROM postings WHERE part = ? AND term BETWEEN ? AND ?"
        for found_term, passage, lines in database.execute(query, (part, *bounds)):
            found.setdefault(found_term, []).append((passage, lines))
    return found


class _Passages:
    """The passages that are searched, and what BM25 needs to know of them. A pointer counts as its note."""

    def __init__(self, database: sqlite3.Connection, parts: list[int]) -> None:
        query = "SELECT id, part, file, about, length FROM passages WHERE part = ?"
        rows = [row for part in parts for row in database.execute(query, [part])]
        notes = {(part, file): passage for passage, part, file, _, _ in rows if not is_list(decode(file))}
        self.keys: dict[int, Key] = {
            passage: (part, about, notes[part, about]) if (part, about) in notes else (part, file, passage)
            for passage, part, file, about, _ in rows
        }
        self._lengths: dict[int, int] = {passage: length for passage, _, _, _, length in rows}
        own = {key[2] for key in self.keys.values()}
        total_length = sum(self._lengths[passage] for passage in own)
        self._count = len(own)
        self._average_length = total_length / len(own) if total_length else 1

    def rarity(self, holders: int) -> float:
        return math.log(1 + (self._count - holders + 0.5) / (holders + 0.5))  # positive, however small the store

    def saturated(self, passage: int, occurrences: int) -> float:
        length = self._lengths[self.keys[passage][2]] / self._average_length
        return occurrences * (_K1 + 1) / (occurrences + _K1 * (1 - _B + _B * length))


def _term_weights(passages: _Passages, term: str, postings: Postings) -> dict[str, float]:
    """Return the weight of the term, and of each that starts enough like it."""
    holders = {other: len({passages.keys[passage] for passage, _ in found}) for other, found in postings.items()}
    weights = {}
    for other in postings:
        if (shared := _shared_start(other, term)) >= 0.5:
            share = 1 if other == term else _PREFIX_WEIGHT * shared
            weights[other] = passages.rarity(max(holders[other], holders.get(term, 0))) * share
    return weights


def _score_term(hits: dict[int, Hit], passages: _Passages, term: str, postings: Postings, emphasis: float) -> None:
    """Add one term of the query to the hits. Of its forms, only the best counts for a passage or a line."""
    scores: dict[int, float] = {}
    on_lines: dict[tuple[int, int], float] = {}
    for found_term, weight in _term_weights(passages, term, postings).items():
        weight *= emphasis
        exact_weight = weight / passages.rarity(1)
        for passage, written in postings[found_term]:
            lines = list(map(int, written.split()))
            scores[passage] = max(scores.get(passage, 0), weight * passages.saturated(passage, len(lines)))
            hit = hits.get(passage) or hits.setdefault(passage, Hit(passages.keys[passage], passage))
            if found_term == term and set(lines) != {DATE}:
                hit.in_all += exact_weight
            for line in set(lines):
                on_lines[passage, line] = max(on_lines.get((passage, line), 0), weight)
                if found_term == term:
                    hit.exact[line] = hit.exact.get(line, 0) + exact_weight
    for passage, score in scores.items():
        hits[passage].score += score
    for (passage, line), weight in on_lines.items():
        hits[passage].lines[line] = hits[passage].lines.get(line, 0) + weight


def _one_for_each_note(hits: dict[int, Hit]) -> list[Hit]:
    """Of a note and its pointers, keep the best hit, and have it name the note's own passage."""
    best: dict[Key, Hit] = {}
    for hit in sorted(hits.values(), key=lambda hit: (-hit.score, hit.key)):
        leader = best.setdefault(hit.key, hit)
        leader.on_one_line = max(leader.on_one_line, hit.on_one_line)
        leader.in_all = max(leader.in_all, hit.in_all)
        if leader.passage != (own := hit.key[2]):
            leader.pointer = leader.passage
            leader.passage = own
            leader.lines = hits[own].lines if own in hits else {}
    return list(best.values())


def rank(database: sqlite3.Connection, parts: list[int], terms: list[str], weights: dict[str, float]) -> list[Hit]:
    """Return the hits, best first. A term weighs 1 unless `weights` has it."""
    passages = _Passages(database, parts)
    hits: dict[int, Hit] = {}
    for term in terms:
        _score_term(hits, passages, term, _postings(database, parts, term), weights.get(term, 1))
    for hit in hits.values():
        hit.score += _best(hit.lines)
        hit.on_one_line = _best(hit.exact) if set(hit.exact) - {DATE} else 0
    return _one_for_each_note(hits)


def scan(database: sqlite3.Connection, parts: list[int], words: list[str]) -> list[Hit]:
    """For words that are too common to be in the catalogue, such as "off": the passages that hold them all."""
    hits = []
    for part in parts if words else ():
        query = "SELECT id, file, summary, text FROM passages WHERE part = ? AND summary || ' ' || text LIKE ?"
        for passage, file, summary, text in database.execute(query, (part, f"%{words[0]}%")):
            lines = [
                set(re.findall(r"\w+", line.casefold())).intersection(words) for line in (summary, *text.split("\n"))
            ]
            if set[str]().union(*lines) == set(words):
                hits.append(hit := Hit((part, file, passage), passage))
                hit.lines = hit.exact = {number: len(held) for number, held in enumerate(lines) if held}
                hit.score = max(hit.lines.values())
    return sorted(hits, key=lambda hit: (-hit.score, hit.key))
