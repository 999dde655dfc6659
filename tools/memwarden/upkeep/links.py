"""The links into and out of a note."""

from typing import NamedTuple

from memwarden.base.errors import NotFound
from memwarden.base.records import Json, fields_of, to_json
from memwarden.base.words import suggestion
from memwarden.memory.graph import Graph
from memwarden.memory.notes import read_notes
from memwarden.memory.stores import Store


class Edge(NamedTuple):
    source: str
    target: str
    line: int
    kind: str
    resolved: bool
    depth: int = 0

    def to_json(self) -> Json:
        return {"from": self.source, "to": self.target} | fields_of(self, without=("source", "target"))


class Links(NamedTuple):
    store: Store
    file: str
    outgoing: list[Edge]
    incoming: list[Edge]

    def to_json(self) -> Json:
        return {
            "store": self.store.path,
            "file": self.file,
            "out": to_json(self.outgoing),
            "in": to_json(self.incoming),
        }


def note_named(graph: Graph, store: Store, written: str) -> str:
    """Only a name that the store's listing holds comes back, so no argument leads outside it."""
    written = written.removeprefix(store.path + "/")
    if written in graph.notes:
        return written
    if not written.startswith(("/", "..")) and (name := graph.find(written)):
        return name
    hint = suggestion(written, list(graph.notes), otherwise="try `memwarden search`")
    raise NotFound(f"{store.label} has no note {written}", hint)


def _follow(steps: dict[str, list[tuple[Edge, str]]], start: str, depth: int) -> list[Edge]:
    """Breadth first. `steps` has the edges at each note, each with the note at its other end."""
    found, seen, frontier = [], {start}, [start]
    for level in range(1, depth + 1):
        reached = [step for near in frontier for step in steps.get(near, ())]
        found += [edge._replace(depth=level) for edge, _ in reached]
        frontier = list(dict.fromkeys(far for edge, far in reached if edge.resolved and far not in seen))
        seen.update(frontier)
    return found


def links(store: Store, note: str, depth: int = 1) -> Links:
    graph = Graph(read_notes(store.path))
    name, depth = note_named(graph, store, note), min(depth, len(graph.notes))
    outgoing: dict[str, list[tuple[Edge, str]]] = {}
    incoming: dict[str, list[tuple[Edge, str]]] = {}
    for source in graph.notes:
        for link, target in graph.links(source):
            if target != source and (target or link.kind != "mention"):
                edge = Edge(source, target or link.target, link.line, link.kind, bool(target))
                outgoing.setdefault(source, []).append((edge, edge.target))
                incoming.setdefault(target or "", []).append((edge, source))
    return Links(store, name, _follow(outgoing, name, depth), _follow(incoming, name, depth))
