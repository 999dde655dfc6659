"""Full-text search over one store or all."""

import math
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple

from memwarden.base.config import Config
from memwarden.base.errors import Unusable, cause
from memwarden.base.files import decode
from memwarden.base.jsonfile import Json
from memwarden.base.state import State
from memwarden.base.times import iso
from memwarden.history.access import open_history
from memwarden.history.copies import read_copy
from memwarden.history.versions import CHANGES, find_store, known_stores, store_id
from memwarden.memory.notes import parse_note
from memwarden.memory.pointers import is_list
from memwarden.memory.stores import Store, is_ignored, survey
from memwarden.recall.database import store_shelf, with_index
from memwarden.recall.indexing import shelve
from memwarden.recall.ranking import Hit, rank
from memwarden.recall.terms import query_terms


class Query(NamedTuple):
    text: str
    limit: int = 10
    type: str | None = None
    tags: Sequence[str] = ()
    since: float | None = None
    until: float | None = None
    history: bool = False


def _removed_shelf(database: sqlite3.Connection, state: State, store: Store) -> int:
    """A shelf with the last version of each note that history has seen go."""
    query = f"SELECT name, old, new, time, max(snapshot) AS at FROM {CHANGES} WHERE store = ? GROUP BY name"
    gone = {r["name"]: r for r in state.rows(query, store_id(state, store)) if not r["new"] and not is_list(r["name"])}
    stats = {name: (0, 0, row["at"], 1, 0) for name, row in gone.items()}
    return shelve(
        database,
        f"removed from {store.path}",
        stats,
        lambda n: parse_note(n, read_copy(state, gone[n]["old"]) or b"", gone[n]["time"]),
    )


def _result(database: sqlite3.Connection, hit: Hit, query: Query) -> Json | None:
    columns = "SELECT type, tags, time, line, summary, text FROM passages WHERE id = ?"
    kind, tags, modified, first, summary, text = database.execute(columns, [hit.passage]).fetchone()
    if query.type not in (None, kind) or not all(f",{tag.lower()}," in tags for tag in query.tags):
        return None
    if not (query.since or -math.inf) <= modified <= (query.until or math.inf):
        return None
    lines = text.split("\n")
    at = hit.best_line or next((number for number, line in enumerate(lines, 1) if line.strip()), 1)
    pointer = not hit.lines and database.execute("SELECT text FROM passages WHERE id = ?", [hit.pointer]).fetchone()
    return {
        "file": decode(hit.key[1]),
        "score": round(hit.score, 4),
        "line": first + at - 1,
        "snippet": " ".join((pointer[0] if pointer else lines[at - 1]).split())[:240],
        "description": summary,
        "type": kind or None,
        "tags": [tag for tag in tags.split(",") if tag],
        "modified": iso(modified),
    }


def search(config: Config, query: Query, directory: str | None = None, everywhere: bool = False) -> Json:
    with open_history(config) as state:
        stores = [] if everywhere else [find_store(state, config, directory)]
        if everywhere:
            remembered = known_stores(state)
            vanished = [store for store in remembered if query.history and not is_ignored(store, config)]
            stores = list({store.path: store for store in (*vanished, *survey(config, remembered).stores)}.values())

        def work(database: sqlite3.Connection) -> Json:
            shelves: dict[int, tuple[Store, bool]] = {}
            results, skipped = [], []
            for store in stores:
                try:
                    shelves[store_shelf(database, config.state_dir, store.path, store.kind)] = store, False
                except OSError as error:
                    if not everywhere:
                        raise Unusable(
                            f"{store.label} cannot be searched: {cause(error)}", "run `memwarden check`"
                        ) from error
                    skipped.append(store.path)
                if query.history:
                    shelves[_removed_shelf(database, state, store)] = store, True
            for hit in rank(database, list(shelves), query_terms(query.text)[:256]):
                if result := _result(database, hit, query):
                    store, removed = shelves[hit.key[0]]
                    where = {
                        "store": store.path,
                        "store_kind": store.kind,
                        "project": store.project,
                        "removed": removed,
                    }
                    results.append(result | where)
                if len(results) == query.limit:
                    break
            return {"schema": 1, "results": results, "skipped": skipped}

        try:
            return with_index(config.state_dir, work)
        except sqlite3.DatabaseError as error:
            raise Unusable(f"cannot write the search index: {error}", hint="check the disk's free space") from error
