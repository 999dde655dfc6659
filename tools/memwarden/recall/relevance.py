"""Which notes bear on a prompt, and how surely."""

import math
import re
import sqlite3
from collections import Counter
from typing import NamedTuple

from memwarden.memory.terms import query_terms
from memwarden.recall.everyday import everyday_among
from memwarden.recall.ranking import Hit, rank

_EVERYDAY_WEIGHT = 0.3
_MOST_TERMS = 64
_OUTPUT = r"\s{2,}[^\s*-]|\t|[$>] |\W?\d+[-:/]\d|\W?[A-Z]{4,}\b\W|Traceback |[\w.]*(Error|Exception)\b[:\[]"


class Match(NamedTuple):
    hit: Hit
    is_sure: bool  # enough for its text; otherwise it earns a pointer


def _is_mostly_words(line: str) -> bool:
    words = line.split()
    return 2 * sum(word.strip(".,;:?!()'\"`*-").replace("'", "").isalpha() for word in words) >= len(words)


def asked_and_pasted(prompt: str) -> tuple[list[str], list[str]]:
    """The lines that a person wrote, and those that look like code or a program's output."""
    lines = [line[:2000] for line in prompt.splitlines() if line.strip()]
    openings = Counter(line.split()[0] for line in lines)
    asked: list[str] = []
    pasted: list[str] = []
    is_fenced = False
    for line in lines:
        is_fenced ^= line.lstrip().startswith("```")
        opening = line.split()[0]
        starts_like_many = openings[opening] > 3 and opening not in ("-", "*", "I")
        is_output = is_fenced or starts_like_many or re.match(_OUTPUT, line) or not _is_mostly_words(line)
        (pasted if is_output and len(lines) > 1 else asked).append(line)
    return asked, pasted


def _terms(lines: list[str]) -> list[str]:
    """Of a long text, those at its start and its end."""
    terms = query_terms("\n".join(lines if len(lines) <= 200 else lines[:100] + lines[-100:]))
    return terms if len(terms) <= _MOST_TERMS else terms[: _MOST_TERMS // 2] + terms[-_MOST_TERMS // 2 :]


def _matches(database: sqlite3.Connection, shelf: int, terms: list[str]) -> list[Match]:
    """The longer the prompt, the more words it shares with some note by chance."""
    weights = dict.fromkeys(everyday_among(terms), _EVERYDAY_WEIGHT)
    hits = rank(database, [shelf], terms, weights) if terms else []
    particular = len(terms) - len(weights)
    likely = 0.55 * len(terms) ** 0.25
    sure = 0.7 * (particular + _EVERYDAY_WEIGHT * len(weights)) ** 0.4 if particular else math.inf
    if not any(hit.on_one_line + hit.in_all >= 2 * likely or hit.on_one_line >= sure for hit in hits[:10]):
        return []
    return [Match(hit, hit.on_one_line >= sure) for hit in hits if hit.in_all >= likely / 2]


def relevant(database: sqlite3.Connection, shelf: int, prompt: str) -> list[Match]:
    """The best first. What was pasted is looked up apart, so that it cannot drown the question, and must be sure."""
    asked, pasted = asked_and_pasted(prompt)
    for_the_question = _matches(database, shelf, _terms(asked))
    for_the_output = [match for match in _matches(database, shelf, _terms(pasted)) if match.is_sure][:1]
    return [*for_the_question[:3], *for_the_output, *for_the_question[3:]]
