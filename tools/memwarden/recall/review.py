"""One store, and one note, with all that a person needs to review it."""

import math
import os

from memwarden.base.config import Config
from memwarden.base.files import read_file
from memwarden.base.jsonfile import Json
from memwarden.base.times import iso
from memwarden.client.limits import Limits, find_limits
from memwarden.guard.overview import overview
from memwarden.history import timeline
from memwarden.memory.graph import Graph
from memwarden.memory.lines import split_lines
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import load_index
from memwarden.memory.notes import read_notes
from memwarden.memory.stores import Store
from memwarden.recall.get import get
from memwarden.recall.search import Query, search
from memwarden.upkeep.links import links
from memwarden.upkeep.lint import lint


def _index_lines(store: Store, limits: Limits) -> list[Json]:
    """Each line of the index, and whether the client loads it, cuts it off, or drops it before measuring."""
    try:
        data = b"" if os.path.islink(f"{store.path}/{INDEX}") else read_file(f"{store.path}/{INDEX}")
    except OSError:
        return []
    loaded = load_index(data, store.kind, limits)
    measured, cut = set(loaded.numbers[: loaded.lines]), loaded.first_cut_line or math.inf
    return [
        {
            "line": number,
            "text": text.rstrip("\r\n"),
            "fate": "cut" if number >= cut else "loaded" if number in measured else "dropped",
        }
        for number, text in enumerate(split_lines(data.decode("utf-8", "replace")), 1)
    ]


def review_store(config: Config, store: Store, query: str = "", page: int = 1) -> Json:
    report = overview(config, store.path)
    entry = next(iter(report["stores"]), None)
    refused = entry and any(
        finding["rule"] in ("store-too-large", "unreadable") and not finding["file"] for finding in entry["findings"]
    )
    graph = Graph({} if refused else read_notes(store.path))
    backlinks: dict[str | None, dict[str, None]] = {}
    for source in graph.notes:
        for _, target in graph.links(source):
            backlinks.setdefault(target, {})[source] = None
    findings = [*(entry["findings"] if entry else ()), *lint(config, store.path)["findings"]]
    return {
        "schema": 1,
        "path": store.path,
        "kind": store.kind,
        "project": store.project,
        "client": report["client"],
        "limits": report["limits"],
        "check": entry,
        "index": _index_lines(store, find_limits(config)),
        "findings": list({tuple(finding.values()): finding for finding in findings}.values()),
        "notes": [
            {
                "file": note.name,
                "description": note.summary,
                "type": note.type or None,
                "modified": iso(note.modified),
                "backlinks": [source for source in backlinks.get(note.name, ()) if source != note.name],
            }
            for note in graph.notes.values()
            if note.name != INDEX
        ],
        "query": query,
        "results": search(config, Query(query, 20), store.path)["results"] if query and not refused else [],
        "timeline": timeline.log(config, timeline.Filter(store.path), 8, page),
    }


def review_note(config: Config, store: Store, note: str) -> Json:
    found = get(config, store.path, note)
    events = timeline.log(config, timeline.Filter(store.path, found["file"]))["events"]
    return found | links(store, found["file"]) | {"store_kind": store.kind, "project": store.project, "events": events}
