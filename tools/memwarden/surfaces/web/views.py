"""One store, and one note, with all that a person needs to review it."""

import math
import os
from typing import NamedTuple

from memwarden.base.files import read_file
from memwarden.base.findings import STORE_TOO_LARGE, UNREADABLE, Finding
from memwarden.base.records import Json, document, fields_of, to_json
from memwarden.base.times import iso
from memwarden.client.limits import Limits
from memwarden.guard import timeline
from memwarden.guard.overview import Overview, overview
from memwarden.guard.reports import StoreReport
from memwarden.history.records import Event, EventFilter
from memwarden.memory.graph import Graph
from memwarden.memory.lines import split_lines
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import load_index
from memwarden.memory.notes import read_notes
from memwarden.memory.stores import Store
from memwarden.recall.get import Fetched, get
from memwarden.recall.search import Query, Result, search
from memwarden.run import Run
from memwarden.upkeep.links import Links, links
from memwarden.upkeep.lint import lint


class Line(NamedTuple):
    line: int
    text: str
    fate: str  # loaded, cut, or dropped before the index is measured


class ListedNote(NamedTuple):
    file: str
    description: str
    type: str | None
    modified: float
    backlinks: list[str]

    def to_json(self) -> Json:
        return fields_of(self) | {"modified": iso(self.modified)}


class StoreView(NamedTuple):
    store: Store
    overview: Overview
    lines: list[Line]  # of the index
    findings: list[Finding]
    notes: list[ListedNote]
    query: str
    results: list[Result]
    timeline: timeline.Log

    @property
    def entry(self) -> StoreReport | None:
        return next(iter(self.overview.report.stores), None)

    def to_json(self) -> Json:
        parts = {
            "check": self.entry and self.overview.entry_json(self.entry),
            "index": to_json(self.lines),
            "timeline": document(self.timeline),
        }
        rest = fields_of(self, without=("store", "overview", "lines", "timeline"))
        return self.store.to_json() | self.overview.report.limits.as_reported() | parts | rest


class NoteView(NamedTuple):
    store: Store
    note: Fetched
    links: Links
    events: list[Event]

    def to_json(self) -> Json:
        return self.note.to_json() | self.links.to_json() | self.store.as_owner() | {"events": to_json(self.events)}


def _index_lines(store: Store, limits: Limits) -> list[Line]:
    try:
        data = b"" if os.path.islink(f"{store.path}/{INDEX}") else read_file(f"{store.path}/{INDEX}")
    except OSError:
        return []
    loaded = load_index(data, store.kind, limits)
    measured, cut = set(loaded.numbers[: loaded.lines]), loaded.first_cut_line or math.inf

    def fate(number: int) -> str:
        if number >= cut:
            return "cut"
        return "loaded" if number in measured else "dropped"

    numbered = enumerate(split_lines(data.decode("utf-8", "replace")), 1)
    return [Line(number, text.rstrip("\r\n"), fate(number)) for number, text in numbered]


def _listed_notes(graph: Graph) -> list[ListedNote]:
    backlinks: dict[str | None, dict[str, None]] = {}
    for source in graph.notes:
        for _, target in graph.links(source):
            if target != source:
                backlinks.setdefault(target, {})[source] = None
    return [
        ListedNote(note.name, note.summary, note.type or None, note.modified, list(backlinks.get(note.name, ())))
        for note in graph.notes.values()
        if note.name != INDEX
    ]


def store_view(run: Run, store: Store, query: str, page: int) -> StoreView:
    checked = overview(run, store)
    found = [finding for entry in checked.report.stores for finding in entry.findings]
    is_listable = not any(f.rule in (STORE_TOO_LARGE.name, UNREADABLE.name) and not f.file for f in found)
    return StoreView(
        store=store,
        overview=checked,
        lines=_index_lines(store, run.limits),
        findings=list(dict.fromkeys([*found, *lint(run, store).findings])),
        notes=_listed_notes(Graph(read_notes(store.path))) if is_listable else [],
        query=query,
        results=search(run, Query(query, 20), store).results if query and is_listable else [],
        timeline=timeline.log(run, EventFilter(store), 8, page),
    )


def note_view(run: Run, store: Store, written: str) -> NoteView:
    note = get(run, store, written)
    return NoteView(store, note, links(store, note.file), timeline.log(run, EventFilter(store, note.file)).events)
