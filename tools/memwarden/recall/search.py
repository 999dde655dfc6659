"""Full-text search over one store or all."""

import math
import re
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from memwarden.base.errors import Unusable, cause
from memwarden.base.files import decode
from memwarden.base.records import Json, fields_of
from memwarden.base.times import iso
from memwarden.memory.stores import Store
from memwarden.memory.terms import query_terms
from memwarden.recall.catalogue import store_shelf, with_catalogue
from memwarden.recall.departed import departed_shelves
from memwarden.recall.ranking import DATE, Hit, rank, scan
from memwarden.recall.snippets import found_words, snippet_of
from memwarden.run import Run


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

    def to_json(self) -> Json:
        return fields_of(self) | self.store.as_owner() | {"modified": iso(self.modified)}


class Found(NamedTuple):
    results: list[Result]  # the best first
    skipped: list[str]  # the stores that cannot be listed
    total: int  # on all pages


class _Shelf(NamedTuple):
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


def _result(database: sqlite3.Connection, hit: Hit, shelf: _Shelf, terms: list[str], is_literal: bool) -> Result:
    columns = "SELECT type, tags, time, line, summary, text FROM passages WHERE id = ?"
    kind, tags, modified, first, summary, text = database.execute(columns, [hit.passage]).fetchone()
    lines = text.split("\n")
    at = hit.best_line or next((number for number, line in enumerate(lines, 1) if line.strip()), 1)
    pointer = database.execute("SELECT file, line, text FROM passages WHERE id = ?", [hit.pointer]).fetchone()
    candidates = [
        (line, *found_words(line, terms, is_literal)) for line in (lines[at - 1], summary, *(pointer or ())[2:])
    ]
    shown, words, are_own = max(candidates, key=lambda each: (bool(each[1]), each[2]))
    without_words = "date" if set(hit.lines) == {DATE} else "name"
    return Result(
        store=shelf.store,
        file=decode(hit.key[1]),
        score=round(hit.score, 4),
        line=first + at - 1,
        snippet=snippet_of(shown, words),
        description=summary,
        type=kind or None,
        tags=[tag for tag in tags.split(",") if tag],
        modified=modified,
        removed=shelf.removed,
        exact=shelf.exact,
        matched=("words" if are_own else "similar") if words else without_words,
        words=words,
        entry=Place(decode(pointer[0]), pointer[1]) if pointer and shown is pointer[2] else None,
    )


def search(run: Run, query: Query, only: Store | None) -> Found:
    """Search one store, or with none every store."""
    history = run.history  # holding the state keeps a purge from running meanwhile
    stores = [only] if only else run.stores(emptied=query.history)
    terms, common = query_terms(query.text)[:256], re.findall(r"\w+", query.text.casefold())[:16]

    def work(database: sqlite3.Connection) -> Found:
        shelves, skipped = {}, []
        for store in stores:
            try:
                shelves[store_shelf(database, store.path)] = _Shelf(store, removed=False)
            except OSError as error:
                if only:
                    raise Unusable(
                        f"{store.label} cannot be searched: {cause(error)}", "run `memwarden check`"
                    ) from error
                skipped.append(store.path)
            for holder in (store, *history.events.merged_from(store)) if query.history else ():
                for shelf, is_exact in departed_shelves(database, history, holder).items():
                    shelves[shelf] = _Shelf(holder, removed=True, exact=is_exact)
        ranked = rank(database, list(shelves), terms, {}) if terms else scan(database, list(shelves), common)
        hits = [hit for hit in ranked if _passes(database, hit, query)]
        here = hits[(query.page - 1) * query.limit : query.page * query.limit]
        results = [_result(database, hit, shelves[hit.key[0]], terms or common, not terms) for hit in here]
        return Found(results, skipped, len(hits))

    try:
        return with_catalogue(run.config.state_dir, work)
    except sqlite3.DatabaseError as error:
        raise Unusable(f"cannot write the search catalogue: {error}", hint="check the disk's free space") from error
