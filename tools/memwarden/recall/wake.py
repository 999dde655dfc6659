"""A briefing within a budget: first what the client did not load, by type and then by age."""

import os
from collections.abc import Mapping
from itertools import accumulate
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
from memwarden.memory.notes import TYPES, Note, read_notes
from memwarden.memory.pointers import plain_pointers
from memwarden.memory.secrets import masked
from memwarden.memory.stores import Store


class Briefing(NamedTuple):
    store: str
    text: str
    shown: int
    omitted: int


def _line(text: str) -> str:
    words = printable(" ".join(masked(text[:2000]).split()))
    return f"- {words if len(words) <= 240 else words[:239] + '…'}\n"


def _lines_by_note(notes: Mapping[str, Note]) -> dict[str, str]:
    """Return a line for each note: the pinned ones first, then by type, then the newest."""
    shown = [note for name, note in notes.items() if note.text and not is_list(name) and not name.startswith(RESERVED)]
    shown.sort(key=lambda note: (not note.pinned, (*TYPES, note.type).index(note.type), -note.modified, note.name))
    return {
        note.name: _line(f"{note.name} ({note.type or 'note'}, {ago(note.modified)}): {note.summary}") for note in shown
    }


def _inline_entries(list_text: str) -> list[str]:
    """Return a line for each entry that leads to no note, the last first."""
    entries = [block.text for block in reversed(blocks_of(list_text)) if block.kind in ("entry", "row")]
    return [
        _line(text.strip().removeprefix("- ")) for entry in entries for note, text in plain_pointers(entry) if not note
    ]


def _under(heading: str, lines: list[str]) -> list[str]:
    """Join the heading to the first line, so that it is never shown alone."""
    return [heading + lines[0], *lines[1:]] if lines else []


def wake(store: Store, limits: Limits, budget: int) -> Briefing:
    notes = read_notes(store.path)
    loaded = load_index(encode(notes[INDEX].text) if INDEX in notes else b"", store.kind, limits)
    listed = set(Graph(notes).named_in(loaded.kept))
    lines = _lines_by_note(notes)
    of_listed_notes = [line for name, line in lines.items() if name in listed]
    not_loaded = [line for name, line in lines.items() if name not in listed]
    if not os.path.islink(f"{store.path}/{INDEX}"):
        not_loaded += _inline_entries(loaded.text[len(loaded.kept) :])
    for name, note in notes.items():
        if is_list(name) and name != INDEX:
            not_loaded += _inline_entries(note.body)
    pieces = [
        *_under("Memory that was not loaded:\n", not_loaded),
        *_under("Notes that the loaded index lists:\n", of_listed_notes),
    ]
    shown = sum(length <= budget for length in accumulate(map(utf16_length, pieces)))
    return Briefing(store.path, "".join(pieces[:shown]), shown, len(pieces) - shown)
