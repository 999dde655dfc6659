"""A briefing within a budget: first what the client did not load, by type and then by age."""

import os
from typing import NamedTuple

from memwarden.base.files import encode
from memwarden.base.text import utf16_length
from memwarden.base.times import ago
from memwarden.base.words import printable
from memwarden.client.limits import Limits
from memwarden.memory.entries import blocks_of
from memwarden.memory.graph import Graph
from memwarden.memory.listing import INDEX, RESERVED, is_list
from memwarden.memory.measure import load_index
from memwarden.memory.notes import TYPES, read_notes
from memwarden.memory.pointers import plain_pointers
from memwarden.memory.stores import Store


class Briefing(NamedTuple):
    store: str
    text: str
    shown: int
    omitted: int


def _line(text: str) -> str:
    words = printable(" ".join(text[:2000].split()))
    return f"- {words if len(words) <= 240 else words[:239] + '…'}\n"


def wake(store: Store, limits: Limits, budget: int) -> Briefing:
    graph = Graph(notes := read_notes(store.path))
    loaded = load_index(encode(notes[INDEX].text) if INDEX in notes else b"", store.kind, limits)
    listed = set(graph.named_in(loaded.kept))
    ordered = sorted(
        (
            note
            for note in notes.values()
            if note.text and not is_list(note.name) and not note.name.startswith(RESERVED)
        ),
        key=lambda note: (not note.pinned, (*TYPES, note.type).index(note.type), -note.modified, note.name),
    )
    lines = {
        note.name: _line(f"{note.name} ({note.type or 'note'}, {ago(note.modified)}): {note.summary}")
        for note in ordered
    }
    unloaded = [
        "" if os.path.islink(f"{store.path}/{INDEX}") else loaded.text[len(loaded.kept) :],
        *(note.body for name, note in notes.items() if is_list(name) and name != INDEX),
    ]
    entries = (block.text for text in unloaded for block in reversed(blocks_of(text)) if block.kind in ("entry", "row"))
    inline = [
        _line(text.strip().removeprefix("- ")) for entry in entries for note, text in plain_pointers(entry) if not note
    ]
    parts = {
        "Memory that was not loaded:\n": [line for name, line in lines.items() if name not in listed] + inline,
        "Notes that the loaded index lists:\n": [line for name, line in lines.items() if name in listed],
    }
    pieces, room, shown = [], budget, 0
    for heading, line in (
        (heading if not at else "", line) for heading, part in parts.items() for at, line in enumerate(part)
    ):
        if (room := room - utf16_length(heading + line)) < 0:
            break
        pieces.append(heading + line)
        shown += 1
    return Briefing(store.path, "".join(pieces), shown, len(lines) + len(inline) - shown)
