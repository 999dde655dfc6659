"""What a store would lack after a change: lines that are in no file, notes that nothing leads to."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from memwarden.memory.graph import Graph
from memwarden.memory.links import DEFINITION
from memwarden.memory.notes import Note, parse_note

Notes = dict[str, Note]


class Line(NamedTuple):
    file: str
    line: int
    text: str


def lines_of(*texts: str) -> set[str]:
    """Indents, line ends and blank lines do not count."""
    return {line.strip().lstrip("\ufeff") for text in texts for line in re.split("[\r\n]", text)} - {""}


def with_files(notes: Notes, files: Mapping[str, bytes | None]) -> Notes:
    """A file that is None is removed, and one that is new is the youngest."""
    after = {name: note for name, note in notes.items() if name not in files}
    for name, data in files.items():
        if data is not None:
            after[name] = parse_note(name, data, notes[name].mtime if name in notes else math.inf)
    return after


def vanished_lines(before: Notes, after: Notes) -> list[Line]:
    changed = [note for name, note in before.items() if after.get(name) is not note]
    gone = lines_of(*(note.text for note in changed))
    for note in after.values() if gone else ():
        gone -= lines_of(note.text)
    numbered = ((note, *pair) for note in changed for pair in enumerate(note.text.split("\n"), 1)) if gone else ()
    return [Line(note.name, number, text.rstrip()) for note, number, text in numbered if lines_of(text) & gone]


def cut_off_notes(before: Notes, after: Notes) -> list[str]:
    unreachable = [name for name in Graph(after).unreachable() if name in before]
    reached = Graph(before).reach() if unreachable else set()
    return [name for name in unreachable if name in reached]


def words_in(lines: Iterable[str]) -> set[str]:
    """Where a link leads is not among them."""
    prose = (re.sub(r"\]\((?:[^()]|\([^()]{0,200}\)){0,1000}\)", " ", line) for line in lines)
    return {word for line in prose if not re.match(DEFINITION, line) for word in re.findall(r"[^\W_]+", line)}
