"""Full-text search over one store or all."""

from __future__ import annotations

import math
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple
from zlib import crc32

from memwarden.base.errors import Unusable, Usage, cause
from memwarden.base.files import decode
from memwarden.base.records import Json, fields_of
from memwarden.base.times import iso
from memwarden.history.forgotten import forgotten_in, forgotten_repeats
from memwarden.history.lineage import Lineages
from memwarden.history.records import Version
from memwarden.history.repository import History
from memwarden.history.rules.repeats import Forgotten, with_words_replaced
from memwarden.history.showing import Showing
from memwarden.memory.lines import says_something
from memwarden.memory.listing import is_list, list_store
from memwarden.memory.notes import Note, parse_note, read_note
from memwarden.memory.statements import finder
from memwarden.memory.stores import Store
from memwarden.memory.terms import negations_in, query_terms, terms_in
from memwarden.memory.tree import statements_in
from memwarden.recall.catalogue import store_part, with_catalogue
from memwarden.recall.passages import Passage, fill_part, passages_in
from memwarden.recall.rank import DATE, Hit, rank, scan, share_a_prefix
from memwarden.run import Run

# What was forgotten is left out of the catalogue's parts, so that it is neither found nor shown.


def _without(forgotten: Forgotten, note: Note) -> Note:
    """Return a note without what repeats a forgotten statement. All else stays on its line."""
    repeats = forgotten_repeats(forgotten, note.name, note.text)
    if not repeats:
        return note
    lines = note.text.split("\n")
    fields = dict(note.fields)
    for each in repeats:
        span = slice(each.line - 1, each.lines[1])
        if each.kind == "description":
            del fields["description"]
        else:
            lines[span] = with_words_replaced("\n".join(lines[span]), each, "").split("\n")
    return note._replace(text="\n".join(lines), fields=fields)


def _mark_of(forgotten: Forgotten) -> int:
    """A number for a file's stats, by which it is read again when something is forgotten or taken back."""
    return crc32(" ".join(sorted([*forgotten.hashes, *(claim.hash for claim in forgotten.claims)])).encode())


def _present_part(database: sqlite3.Connection, store: Store, forgotten: Forgotten) -> int:
    """The hooks fill a store's own part and cannot tell what is forgotten, so such a store has a second one."""
    if not forgotten:
        return store_part(database, store.path)
    listing, mark = list_store(store.path), _mark_of(forgotten)

    def passages(name: str) -> Iterator[tuple[Note, Passage]]:
        if whole := read_note(store.path, name, listing[name]):
            note = _without(forgotten, whole)
            yield from ((note, passage) for passage in passages_in(note))

    stats = {name: (*status[:4], status[4] ^ mark) for name, status in listing.items()}
    return fill_part(database, f"not forgotten in {store.path}", stats, passages)


# The part of the catalogue for what only history has: removed notes, and statements that have left a file.


def _removed(
    history: History, store: Store, name: str, newest: Version | None, forgotten: Forgotten, lineages: Lineages
) -> Iterator[tuple[Version | None, Note, Passage]]:
    """A removed note's last version is one passage. So is each statement that no later version has."""
    trail = list(history.snapshots.trail(store, name))

    def read(version: Version | None, time: float) -> Note:
        data = history.copies.read(version) if version and not version.is_link else None
        return _without(forgotten, parse_note(name, data or b"", time))

    spans = lineages.of(store).by_name.get(name) if not newest and not is_list(name) else None
    if spans and (successor := spans[-1].renamed_to):  # what it took along is found under its new name
        newest = successor.versions[0]
    elif not newest and not is_list(name) and trail:
        last = trail[0]
        note = read(newest := last.change.new or last.change.old, last.snapshot.time)
        yield from ((newest, note, passage) for passage in passages_in(note) if says_something(passage.text))
    earlier = [dated for dated in trail if dated.change.old not in (None, newest)]
    known = {statement.key for statement in statements_in(name, read(newest, 0).text)} if earlier else set()
    for snapshot, change in earlier:
        note = read(change.old, snapshot.time)
        for statement in statements_in(name, note.text):
            is_hidden = statement.kind == "description" and "description" not in note.fields
            if statement.key and statement.key not in known and not is_hidden:
                known.add(statement.key)
                yield change.old, note, Passage(None, statement.line, statement.line, "", "", statement.text)


def _removed_parts(
    database: sqlite3.Connection, history: History, store: Store, forgotten: Forgotten
) -> dict[int, bool]:
    """Each with whether its text is exact. What transcripts show only in part stands on a part of its own."""
    present, inexact = history.snapshots.present(store), history.snapshots.inexact(store)
    logged, mark = history.snapshots.names_in_log(store), _mark_of(forgotten)
    stats = {name: (0, len(inexact), number, 1, mark) for name, number in logged.items()}
    lineages = Lineages(history)

    def passages(exact: bool, name: str) -> Iterator[tuple[Note, Passage]]:
        found = _removed(history, store, name, present.get(name), forgotten, lineages)
        return (
            (note, passage) for version, note, passage in found if exact != bool(version and version.hash in inexact)
        )

    keys = {True: f"removed from {store.path}"} | ({False: f"fragments of {store.path}"} if inexact else {})
    return {fill_part(database, key, stats, partial(passages, exact)): exact for exact, key in keys.items()}


# Which words of a line a search has found, and the stretch of it around them.


_LONGEST, _LEAD = 240, 80  # characters, and how many of them come before the word


def _words(line: str, is_wanted: Callable[[str], bool]) -> list[str]:
    return list(dict.fromkeys(word for word in re.findall(r"\w+", line) if is_wanted(word)))


def found_words(line: str, terms: Sequence[str], is_literal: bool) -> tuple[list[str], bool]:
    """And whether they are the query's own. Only if none is, those that start alike count."""
    if is_literal:
        return _words(line, lambda word: word.casefold() in terms), True
    if own := _words(line, lambda word: any(term in terms for term in terms_in(word))):
        return own, True
    return _words(line, lambda word: any(share_a_prefix(its, term) for its in terms_in(word) for term in terms)), False


def snippet_of(line: str, words: Sequence[str]) -> str:
    line = " ".join(line.split())
    found = words and re.search(rf"(?<!\w){re.escape(words[0])}(?!\w)", line)
    start = max(0, min(found.start() - _LEAD, len(line) - _LONGEST + 1)) if found and len(line) > _LONGEST else 0
    rest = f"…{line[start:]}" if start else line
    return rest if len(rest) <= _LONGEST else rest[: _LONGEST - 1] + "…"


def finder_of(snippet: str) -> Callable[[str], bool]:
    """Whether a text holds a snippet. The words at its ends may have been cut."""
    try:
        return finder(re.sub(r"^…\w{0,20}|\w{0,20}…$", "", snippet))
    except Usage:
        return lambda _: False


# The search itself.


_PLACES = 100  # so many of the best hits are searched for the new place of removed text


class Query(NamedTuple):
    text: str
    limit: int = 10
    type: str | None = None
    tags: Sequence[str] = ()
    since: float | None = None
    until: float | None = None
    history: bool = False
    page: int = 1


class Place(NamedTuple):
    file: str
    line: int


class Result(NamedTuple):
    store: Store
    file: str
    score: float
    line: int
    snippet: str
    description: str
    type: str | None
    tags: list[str]
    modified: float
    removed: bool
    exact: bool  # otherwise a transcript shows that version only in part, or not for certain
    matched: str  # words, similar, name or date
    words: list[str]  # those of the snippet that matched
    entry: Place | None  # where the snippet stands, if it is the note's entry in a list
    now_in: str | None = None  # for removed text, a file of the store that has it now

    def to_json(self) -> Json:
        return fields_of(self) | self.store.as_owner() | {"modified": iso(self.modified)}


class Found(NamedTuple):
    results: list[Result]  # the best first
    skipped: list[str]  # the stores that cannot be listed
    total: int  # on all pages


class _Part(NamedTuple):
    store: Store
    removed: bool  # it holds what only history has
    exact: bool = True


def _passes(database: sqlite3.Connection, hit: Hit, query: Query) -> bool:
    if not (query.type or query.tags or query.since or query.until):
        return True
    kind, tags, modified = database.execute(
        "SELECT type, tags, time FROM passages WHERE id = ?", [hit.passage]
    ).fetchone()
    has_the_tags = all(f",{tag.lower()}," in tags for tag in query.tags)
    return (
        query.type in (None, kind)
        and has_the_tags
        and (query.since or -math.inf) <= modified <= (query.until or math.inf)
    )


def _result(
    database: sqlite3.Connection, hit: Hit, part: _Part, terms: list[str], is_literal: bool, showing: Showing
) -> Result:
    columns = "SELECT type, tags, time, line, summary, text FROM passages WHERE id = ?"
    kind, tags, modified, first, summary, text = database.execute(columns, [hit.passage]).fetchone()
    shown_text = showing.text if part.removed else showing.without_secrets
    lines, summary = shown_text(text).split("\n"), shown_text(summary)
    at = min(len(lines), hit.best_line or next((number for number, line in enumerate(lines, 1) if line.strip()), 1))
    pointer = database.execute("SELECT file, line, text FROM passages WHERE id = ?", [hit.pointer]).fetchone()
    pointer = pointer and (*pointer[:2], shown_text(pointer[2]))
    candidates = [
        (line, *found_words(line, terms, is_literal)) for line in (lines[at - 1], summary, *(pointer or ())[2:])
    ]
    shown, words, are_own = max(candidates, key=lambda each: (bool(each[1]), each[2]))
    without_words = "date" if set(hit.lines) == {DATE} else "name"
    return Result(
        store=part.store,
        file=decode(hit.key[1]),
        score=round(hit.score, 4),
        line=first + at - 1,
        snippet=snippet_of(shown, words),
        description=summary,
        type=kind or None,
        tags=[tag for tag in tags.split(",") if tag],
        modified=modified,
        removed=part.removed,
        exact=part.exact,
        matched=("words" if are_own else "similar") if words else without_words,
        words=words,
        entry=Place(decode(pointer[0]), pointer[1]) if pointer and shown is pointer[2] else None,
    )


def _with_its_new_place(database: sqlite3.Connection, result: Result, present: Sequence[Hit]) -> Result:
    """A file that has the text now is among the `present` hits of the same query."""
    finds, is_negated = finder_of(result.snippet), bool(negations_in(result.snippet))

    def holds(text: str) -> bool:
        """The words of "deploy on Fridays" are in "never deploy on Fridays" too."""
        if not finds(text):
            return False
        holders = [each.text for each in statements_in("", text) if finds(each.text)]
        return not holders or any(bool(negations_in(each)) == is_negated for each in holders)

    for hit in present[:_PLACES]:
        for row in database.execute(
            "SELECT file, summary, text FROM passages WHERE id IN (?, ?)", [hit.passage, hit.pointer]
        ):
            if holds(row[1]) or holds(row[2]):
                return result._replace(now_in=decode(row[0]))
    return result


def search(run: Run, query: Query, only: Store | None) -> Found:
    """Search one store, or with none every store."""
    history = run.history  # holding the state keeps a purge from running meanwhile
    stores = [only] if only else run.stores(emptied=query.history)
    terms, common = query_terms(query.text)[:256], re.findall(r"\w+", query.text.casefold())[:16]

    def work(database: sqlite3.Connection) -> Found:
        parts, skipped = {}, []
        for store in stores:
            forgotten = forgotten_in(history, store)
            try:
                parts[_present_part(database, store, forgotten)] = _Part(store, removed=False)
            except OSError as error:
                if only:
                    raise Unusable(
                        f"{store.label} cannot be searched: {cause(error)}", "run `memwarden check`"
                    ) from error
                skipped.append(store.path)
            for holder in (store, *history.events.merged_from(store)) if query.history else ():
                for part, is_exact in _removed_parts(database, history, holder, forgotten).items():
                    parts[part] = _Part(holder, removed=True, exact=is_exact)
        ranked = rank(database, list(parts), terms, {}) if terms else scan(database, list(parts), common)
        hits = [hit for hit in ranked if _passes(database, hit, query)]
        here = hits[(query.page - 1) * query.limit : query.page * query.limit]
        showing = run.showing(*dict.fromkeys(parts[hit.key[0]].store for hit in here))
        results = [_result(database, hit, parts[hit.key[0]], terms or common, not terms, showing) for hit in here]
        for at, result in enumerate(results):
            if result.removed:
                present = [hit for hit in hits if parts[hit.key[0]] == _Part(result.store, removed=False)]
                results[at] = _with_its_new_place(database, result, present)
        return Found(results, skipped, len(hits))

    try:
        return with_catalogue(run.config.state_dir, work)
    except sqlite3.DatabaseError as error:
        raise Unusable(f"cannot write the search catalogue: {error}", hint="check the disk's free space") from error
