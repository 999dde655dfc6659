"""What the pages show of all stores, of one store and of one note."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from memwarden.base.files import decode_saved, is_utf16
from memwarden.base.findings import STORE_TOO_LARGE, UNREADABLE, Finding
from memwarden.base.records import Json, document, fields_of, to_json
from memwarden.base.times import DAY, HOUR, iso
from memwarden.check.check import check
from memwarden.check.growth import Point, growth
from memwarden.client.limits import Limits
from memwarden.events.log import Log, listed, log
from memwarden.history.records import EventFilter
from memwarden.lint.lint import dangling_links, lint
from memwarden.memory.graph import Graph
from memwarden.memory.lines import split_lines
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import load_index
from memwarden.memory.notes import Note, read_notes
from memwarden.memory.standing import Standing, index_bytes, standings
from memwarden.memory.stores import Store
from memwarden.notes.get import Fetched, Links, get, links
from memwarden.recall.search import Query, Result, search
from memwarden.report.records import Report, StoreReport
from memwarden.run import Run

# A check's report, with each store's growth for plotting.


DAYS = 90


class Mark(NamedTuple):
    id: int
    time: float


class Trend(NamedTuple):
    growth: list[Point]
    consolidations: list[Mark]


class Overview(NamedTuple):
    report: Report
    trends: dict[str, Trend]  # by store

    def entry_json(self, entry: StoreReport) -> Json:
        return entry.to_json() | fields_of(self.trends[entry.store.path])

    def to_json(self) -> Json:
        return self.report._replace(stores=[]).to_json() | {
            "status": self.report.status,
            "stores": list(map(self.entry_json, self.report.stores)),
        }


def _thinned(points: list[Point]) -> Iterator[Point]:
    """Of each hour, the highest and the last."""
    for _, group in groupby(points, lambda point: point[0] // HOUR):
        hour = list(group)
        yield from dict.fromkeys([max(reversed(hour), key=lambda point: point[1]), hour[-1]])


def overview(run: Run, only: Store | None = None) -> Overview:
    """Nothing is marked as reported here, so a store is urgent for as long as an event of it is unreviewed."""
    report, now = check(run, only, unreviewed_is_urgent=True), time.time()
    run.mark_shown(report.unreviewed)
    points = growth(run.history, run.limits, DAYS)
    start = now - DAYS * DAY
    carried_in = {path: [(start, run.limits.fill(*size))] for path, _, *size in run.history.sizes.before(start)}
    marks: dict[str, list[Mark]] = {}
    recent = EventFilter(only, kind="consolidation", since=start)
    for number, _, moment, path in reversed(run.history.events.outline(recent)):
        marks.setdefault(path, []).append(Mark(number, moment))

    def trend(entry: StoreReport) -> Trend:
        past = [*carried_in.get(entry.store.path, ()), *_thinned(points.get(entry.store.path, []))]
        current = [(now, entry.fill)] if entry.measure else []
        return Trend([*past, *current], marks.get(entry.store.path, []))

    return Overview(report, {entry.store.path: trend(entry) for entry in report.stores})


# One store, and one note, with all that a person needs to review it.


class Line(NamedTuple):
    line: int
    text: str
    fate: str  # loaded, cut, or dropped before the index is measured
    links: Sequence[tuple[int, int, str]] = ()  # where each starts and ends, and the note that it leads to

    def to_json(self) -> Json:
        return fields_of(self, without=("links",))


class ListedNote(NamedTuple):
    file: str
    description: str
    type: str | None
    modified: float
    backlinks: list[str]
    standing: str  # reachable, below the cut, or unreachable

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
    timeline: Log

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
    lines: list[Line]
    standing: str
    links: Links
    log: Log

    def to_json(self) -> Json:
        more = {"events": to_json(self.log.events), "standing": self.standing}
        return self.note.to_json() | self.links.to_json() | self.store.as_owner() | more


def lines_of(name: str, text: str, graph: Graph) -> list[Line]:
    spans: dict[int, list[tuple[int, int, str]]] = {}
    for link, target in Graph(graph.notes | {name: Note(name, text, {}, 0, 0)}).links(name):
        spans.setdefault(link.line, []).extend([(link.start, link.end, target)] if target else [])
    numbered = enumerate(split_lines(text), 1)
    return [Line(number, line.rstrip("\r\n"), "loaded", spans.get(number, ())) for number, line in numbered]


def _index_lines(store: Store, limits: Limits, graph: Graph) -> list[Line]:
    data = b"" if os.path.islink(f"{store.path}/{INDEX}") else index_bytes(store)
    loaded = load_index(data, store.kind, limits)
    measured, cut = set(loaded.numbers[: loaded.lines]), loaded.first_cut_line or math.inf

    def fate(number: int) -> str:
        if number not in measured and not loaded.skipped:
            return "dropped"
        return "cut" if number >= cut else "loaded"

    text = decode_saved(data) if is_utf16(data) else data.decode("utf-8-sig", "replace")
    return [line._replace(fate=fate(line.line)) for line in lines_of(INDEX, text, graph)]


def _listed_notes(graph: Graph, standings: dict[str, Standing]) -> list[ListedNote]:
    backlinks: dict[str | None, dict[str, None]] = {}
    for source in graph.notes:
        for _, target in graph.links(source):
            if target != source:
                backlinks.setdefault(target, {})[source] = None
    return [
        ListedNote(name, note.summary, note.type or None, note.modified, list(backlinks.get(name, ())), standings[name])
        for name, note in graph.notes.items()
        if name != INDEX
    ]


def store_view(run: Run, store: Store, query: str, page: int, *, with_history: bool = False) -> StoreView:
    checked = overview(run, store)
    found = [finding for entry in checked.report.stores for finding in entry.findings]
    is_listable = not any(f.rule in (STORE_TOO_LARGE.name, UNREADABLE.name) and not f.file for f in found)
    graph = Graph(read_notes(store.path) if is_listable else {})
    return StoreView(
        store=store,
        overview=checked,
        lines=_index_lines(store, run.limits, graph),
        findings=list(dict.fromkeys([*found, *lint(run, store).findings])),
        notes=_listed_notes(graph, standings(store, run.limits, graph)),
        query=query,
        results=search(run, Query(query, 20, history=with_history), store).results if query and is_listable else [],
        timeline=log(run, EventFilter(store), 8, page),
    )


def note_view(run: Run, store: Store, written: str) -> NoteView:
    note, graph = get(run, store, written), Graph(read_notes(store.path))
    lines = (
        _index_lines(store, run.limits, graph) if note.file == INDEX else lines_of(note.file, note.text or "", graph)
    )
    standing = standings(store, run.limits, graph).get(note.file, "reachable")
    return NoteView(store, note, lines, standing, links(store, note.file), listed(run, EventFilter(store, note.file)))


def lint_errors(run: Run, report: Report, cache: dict[str, tuple[bytes | None, int]]) -> dict[str, int]:
    """By store, how many errors lint has that the report does not. Only a store that has changed is read again."""
    stats = {known.store.path: known.stats for known in run.history.stores.all()}
    for store in (entry.store for entry in report.stores):
        if store.path not in cache or cache[store.path][0] != stats.get(store.path):
            cache[store.path] = stats.get(store.path), dangling_links(run, store)
    return {entry.store.path: cache[entry.store.path][1] for entry in report.stores}
