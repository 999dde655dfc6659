"""The links into and out of a note."""

from memwarden.base.errors import NotFound
from memwarden.base.jsonfile import Json
from memwarden.base.words import suggestion
from memwarden.memory.graph import Graph
from memwarden.memory.notes import read_notes
from memwarden.memory.stores import Store


def note_named(graph: Graph, store: Store, written: str) -> str:
    """Only a name that the store's listing holds comes back, so no argument leads outside it."""
    written = written.removeprefix(store.path + "/")
    if name := written if written in graph.notes else None if written.startswith(("/", "..")) else graph.find(written):
        return name
    hint = suggestion(written, list(graph.notes)) if graph.notes else ""
    raise NotFound(f"{store.label} has no note {written}", hint if hint.startswith("did") else "try `memwarden search`")


def links(store: Store, note: str, depth: int = 1) -> Json:
    graph = Graph(read_notes(store.path))
    name = note_named(graph, store, note)
    sides: dict[str, dict[str, list[Json]]] = {"out": {}, "in": {}}
    for source in graph.notes:
        for link, target in graph.links(source):
            if target != source and (target or link.kind != "mention"):
                edge = {
                    "from": source,
                    "to": target or link.target,
                    "line": link.line,
                    "kind": link.kind,
                    "resolved": bool(target),
                }
                sides["out"].setdefault(source, []).append(edge)
                sides["in"].setdefault(target or "", []).append(edge)
    result: Json = {"schema": 1, "store": store.path, "file": name}
    for side, far in (("out", "to"), ("in", "from")):
        result[side], seen, frontier = [], {name}, [name]
        for level in range(1, min(depth, len(graph.notes)) + 1):
            edges: list[Json] = [edge | {"depth": level} for near in frontier for edge in sides[side].get(near, ())]
            result[side] += edges
            frontier = list(dict.fromkeys(edge[far] for edge in edges if edge["resolved"] and edge[far] not in seen))
            seen.update(frontier)
    return result
