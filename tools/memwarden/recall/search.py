"""Full-text search over one store or all."""

import math
import sqlite3
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from memwarden.base.errors import Unusable, cause
from memwarden.base.files import decode
from memwarden.base.records import Json, fields_of
from memwarden.base.times import iso
from memwarden.memory.stores import Store
from memwarden.memory.terms import query_terms
from memwarden.recall.catalogue import store_shelf, with_catalogue
from memwarden.recall.departed import departed_shelf
from memwarden.recall.ranking import Hit, rank
from memwarden.run import Run


class Query(NamedTuple):
    text: str
    limit: int = 10
    type: str | None = None
    tags: Sequence[str] = ()
    since: float | None = None
    until: float | None = None
    history: bool = False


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

    def to_json(self) -> Json:
        return fields_of(self) | self.store.as_owner() | {"modified": iso(self.modified)}


class Found(NamedTuple):
    results: list[Result]  # the best first
    skipped: list[str]  # the stores that cannot be listed


class _Shelf(NamedTuple):
    store: Store
    removed: bool  # it holds what only history has


def _result(database: sqlite3.Connection, hit: Hit, shelf: _Shelf, query: Query) -> Result | None:
    columns = "SELECT type, tags, time, line, summary, text FROM passages WHERE id = ?"
    kind, tags, modified, first, summary, text = database.execute(columns, [hit.passage]).fetchone()
    if query.type not in (None, kind) or not all(f",{tag.lower()}," in tags for tag in query.tags):
        return None
    if not (query.since or -math.inf) <= modified <= (query.until or math.inf):
        return None
    lines = text.split("\n")
    at = hit.best_line or next((number for number, line in enumerate(lines, 1) if line.strip()), 1)
    pointer = not hit.lines and database.execute("SELECT text FROM passages WHERE id = ?", [hit.pointer]).fetchone()
    return Result(
        store=shelf.store,
        file=decode(hit.key[1]),
        score=round(hit.score, 4),
        line=first + at - 1,
        snippet=" ".join((pointer[0] if pointer else lines[at - 1]).split())[:240],
        description=summary,
        type=kind or None,
        tags=[tag for tag in tags.split(",") if tag],
        modified=modified,
        removed=shelf.removed,
    )


def search(run: Run, query: Query, only: Store | None) -> Found:
    """Search one store, or with none every store."""
    history = run.history  # holding the state keeps a purge from running meanwhile
    stores = [only] if only else run.stores(emptied=query.history)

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
                shelves[departed_shelf(database, history, holder)] = _Shelf(holder, removed=True)
        hits = rank(database, list(shelves), query_terms(query.text)[:256], {})
        results = (_result(database, hit, shelves[hit.key[0]], query) for hit in hits)
        return Found(list(islice(filter(None, results), query.limit)), skipped)

    try:
        return with_catalogue(run.config.state_dir, work)
    except sqlite3.DatabaseError as error:
        raise Unusable(f"cannot write the search catalogue: {error}", hint="check the disk's free space") from error
