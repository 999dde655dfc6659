"""Make the hashes of statements that format 3 stored mean the same, although some text is now divided differently.

A statement of format 3 was a line, or a stretch of a paragraph between two stops. So every such stretch of the texts in
history is hashed, and where one has a stored hash, the statements that share its words take its place.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from typing import NamedTuple

from memwarden.base.files import encode
from memwarden.base.state import Damaged
from memwarden.history.db.connection import Database
from memwarden.history.lost_text import loss_of_event
from memwarden.history.records import Event, Version, digest
from memwarden.history.repository import History
from memwarden.history.rules.likeness import terms_of
from memwarden.history.rules.statements import states_something
from memwarden.history.texts import text_of
from memwarden.memory.lines import split_lines
from memwarden.memory.parts import INLINE_LABEL, ITEM, ONLY_MARKS, PROSE, Part, bare
from memwarden.memory.statements import Statement, key_of
from memwarden.memory.tree import Tree, statements_in

_WORD = re.compile(r"[^\W_]+")
_OPENS_A_PARAGRAPH = re.compile(rf"[>\s]*(?:{ITEM}|{INLINE_LABEL}|\[[^\]]{{1,300}}\]\()")
_STOP = re.compile(r"""[.!?]["'”)*_]{0,3}\s+(?![a-z\s])|[。！？]\s*""")
_MAY_STAND_ALONE = re.compile(r"(?m)^(?:[#|\[]|```|~~~).*\n")  # a heading, a row, a definition or a fence
_MOST_STOPS = 8  # within one statement, as after an abbreviation
LATEST_CONSOLIDATIONS = (  # the last of each store, which may go on
    "SELECT max(events.id) FROM events JOIN stores ON stores.id = store"
    " WHERE events.kind = 'consolidation' AND comes_after IS NULL GROUP BY store"
)

Successors = dict[bytes, set[bytes]]  # for a stored hash, those of the statements that have its words
_Files = Iterable[tuple[str, Version]]


class _Stretch(NamedTuple):
    hash: bytes
    paragraph: int  # the number of its paragraph's first line
    words: range  # the numbers of its words in that paragraph


def _hash_of(text: str) -> bytes:
    return digest(encode(key_of(" ".join(text.split()))))


def _words(text: str) -> int:
    return len(_WORD.findall(text))


def _paragraphs(lines: list[str]) -> Iterator[range]:
    start = 0
    for number, line in enumerate(lines):
        is_blank = bool(ONLY_MARKS.match(line))
        if is_blank or _OPENS_A_PARAGRAPH.match(line):
            yield range(start, number)
            start = number + 1 if is_blank else number
    yield range(start, len(lines))


def _stretches(lines: list[str], first: int, hashes: set[bytes]) -> Iterator[_Stretch]:
    """Yield the lines of a paragraph, and the stretches between its stops, that have one of the hashes."""
    bare_lines = [bare(line.rstrip("\r\n")) + "\n" for line in lines]
    text = "".join(bare_lines)
    edges = list(accumulate(map(len, bare_lines), initial=0))
    candidates = list(zip(lines, edges, edges[1:]))
    around_lines = (edge for line in _MAY_STAND_ALONE.finditer(text) for edge in line.span())
    stops = sorted({0, len(text), *around_lines, *(stop.end() for stop in _STOP.finditer(text))})
    for number, start in enumerate(stops):
        candidates += ((text[start:end], start, end) for end in stops[number + 1 : number + 1 + _MOST_STOPS])
    for stretch, start, end in candidates:
        if (hashed := _hash_of(stretch)) in hashes:
            yield _Stretch(hashed, first, range(_words(text[:start]), _words(text[:end])))


def _statements_by_words(parts: Iterable[Part], words_above: list[int]) -> Iterator[tuple[Statement, range]]:
    """Yield each statement that can be lost, with the numbers of its words in the file."""
    for part in parts:
        end = words_above[part.first]
        for statement in part.statements:
            if part.kind in PROSE:
                start, end = end, end + _words(statement.text)
            else:
                start, end = words_above[statement.line - 1], words_above[statement.line]
            if states_something(statement, terms_of(statement)):
                yield statement, range(start, end)


def successors_in(texts: Iterable[tuple[str, str]], hashes: set[bytes], *, with_labels: bool = True) -> Successors:
    """Search the texts, each with its file's name, for the statements that had these hashes."""
    found: Successors = {}
    searched: set[int] = set()  # the versions of a file share most of their paragraphs
    for name, text in texts:
        lines = split_lines(text)
        stretches: list[_Stretch] = []
        for paragraph in _paragraphs(lines):
            its = lines[paragraph.start : paragraph.stop]
            if its and (known_by := hash(tuple(its))) not in searched:
                searched.add(known_by)
                stretches += _stretches(its, paragraph.start, hashes)
        if not stretches:
            continue
        words_above = list(accumulate((_words(bare(line)) for line in lines), initial=0))
        parts = (part for part in Tree(name, text).parts if with_labels or part.kind != "label")
        statements = list(_statements_by_words(parts, words_above))
        for hashed, first_line, words in stretches:
            start, end = words_above[first_line] + words.start, words_above[first_line] + words.stop
            sharing = (each for each, its_words in statements if its_words.start < end and start < its_words.stop)
            found.setdefault(hashed, set()).update(_hash_of(each.text) for each in sharing)
    return found


def _texts(history: History, files: _Files) -> Iterator[tuple[str, str]]:
    for name, version in dict.fromkeys(files):
        with suppress(Damaged):  # `admin verify` reports that
            yield name, text_of(history, version)


def _successors_in_event(history: History, event: int, hashes: set[bytes]) -> Successors:
    """Most hashes are still those of a statement, and are left out."""
    changes = history.snapshots.changes_of_event(event)
    texts = list(_texts(history, ((name, old) for _, (name, old, _) in changes if old)))
    hashes = hashes - {_hash_of(each.text) for name, text in texts for each in statements_in(name, text)}
    return successors_in(texts, hashes) if hashes else {}


def _translated(hashes: Iterable[bytes], successors: Successors) -> set[bytes]:
    return {new for old in hashes for new in successors.get(old, [old])}


def _list_again(database: Database, history: History, event: Event, added: set[bytes]) -> None:
    """Bring the list and the counts of an event that may still be judged into line with what it has lost.

    Of the statements that were `added`, those that still stand would never be decided. A line that format 3 took for no
    statement is listed, so that it does not count as a further loss of a consolidation that was reviewed.
    """
    with suppress(Damaged):  # whoever asks for its statements is told of that
        loss = loss_of_event(history, event)
        found = [*loss.statements.values(), *(lost for _, lost in (*loss.back, *loss.let_go))]
        for hashed in added - {_hash_of(lost.statement.text) for lost in found}:
            database.rows("DELETE FROM listed WHERE event = ? AND hash = ?", event.id, hashed)
        if event.lost and event not in history.events.unassessed(event.store):
            history.listed.add(event.id, loss.hashes)
            counts = event.lost._replace(statements=len(found), back=len(loss.back), let_go=len(loss.let_go))
            history.events.set_lost_counts(event.id, counts)


def rehash_decisions(database: Database) -> None:
    """Those of the plans that wait. A statement is let go only if no piece of it is left undecided."""
    history = History(database)
    for plan, saved in database.rows("SELECT id, details FROM plans"):
        details = json.loads(saved)
        for decision in details.get("decisions", ()):
            event, let_go = decision[0], set(map(bytes.fromhex, decision[1]))
            undecided = {hashed for hashed, is_let_go in history.listed.of(event).items() if not is_let_go} - let_go
            successors = _successors_in_event(history, event, let_go | undecided)
            hashes = _translated(let_go, successors) - _translated(undecided, successors)
            decision[1] = sorted(hashed.hex() for hashed in hashes)
            database.update("plans", plan, details=json.dumps(details))


def rehash_the_listed(database: Database) -> None:
    """What events have lost. A statement counts as let go only if each of its pieces that was listed does."""
    history = History(database)
    may_be_judged = {*history.pending.unreviewed(), *database.column(LATEST_CONSOLIDATIONS)}
    for event in database.column(
        "SELECT id FROM events WHERE id IN (SELECT event FROM listed) AND store IN (SELECT id FROM stores)"
    ):
        listed = history.listed.of(event)
        successors = _successors_in_event(history, event, set(listed))
        undecided = _translated((old for old in successors if not listed[old]), successors) - listed.keys()
        for old in successors:
            database.rows("DELETE FROM listed WHERE event = ? AND hash = ?", event, old)
        history.listed.add(event, undecided)
        history.listed.let_go(event, _translated(successors, successors) - undecided - listed.keys())
        if event in may_be_judged:
            _list_again(database, history, history.events.get(event), undecided)


def rehash_the_forgotten(database: Database) -> None:
    """What other machines forgot keeps the hashes under which they sent it, so that they can take it back."""
    history = History(database)
    for store in (known.store for known in history.stores.all()):
        if hashes := set(map(bytes.fromhex, history.meta.of_store(store, "forgotten elsewhere") or ())):
            files = ((name, version) for _, (name, *both) in history.snapshots.all_changes(store) for version in both)
            texts = _texts(history, ((name, version) for name, version in files if version))
            successors = successors_in(texts, hashes, with_labels=False)  # a label may stand above true lines too
            others = {old.hex(): sorted(map(bytes.hex, new)) for old, new in successors.items() if new - {old}}
            history.meta.put_for_store(store, "forgotten as", others or None)
