"""Whether a session can get to a note, or to a line of the index."""

from __future__ import annotations

from typing import Literal

from memwarden.base.files import read_file
from memwarden.client.limits import Limits
from memwarden.memory.graph import Graph
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import load_index
from memwarden.memory.stores import Store

Standing = Literal["reachable", "below the cut", "unreachable"]


def index_bytes(store: Store) -> bytes:
    try:
        return read_file(f"{store.path}/{INDEX}")
    except OSError:
        return b""


def standings(store: Store, limits: Limits, graph: Graph) -> dict[str, Standing]:
    loaded = load_index(index_bytes(store), store.kind, limits)
    reached, loads = (graph.reach(graph.named_in(text)) for text in (loaded.text, loaded.kept))
    found: dict[str, Standing] = dict.fromkeys(graph.notes, "reachable")
    found.update(dict.fromkeys(set(graph.unreachable()) - reached, "unreachable"))
    found.update(dict.fromkeys(reached - loads, "below the cut"))
    return found
