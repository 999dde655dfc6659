"""What is amiss in one store. `lint` reports these, and `repair` mends those that it safely can."""

from __future__ import annotations

import os
from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from memwarden.base.files import decode, decode_saved, read_file
from memwarden.history.forgotten import forgotten_in, forgotten_repeats
from memwarden.history.plans import File
from memwarden.history.repository import History
from memwarden.history.versions import earlier_files
from memwarden.index.entries import LastEntry, last_entries
from memwarden.memory.conflict_copies import conflict_copies
from memwarden.memory.entries import blocks_of
from memwarden.memory.graph import Graph
from memwarden.memory.index_text import Context, context_of
from memwarden.memory.inline_entries import Entry, entries_on, without_entries
from memwarden.memory.lines import split_lines, unpadded
from memwarden.memory.links import Link, links_in, targets_in
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import Note, frontmatter, parse_note, read_notes
from memwarden.memory.stores import Store


def _is_blank(path: str) -> bool:
    """A symlink, and a file that cannot be read, only seem so."""
    try:
        return not decode_saved(read_file(path, follow=False)).strip()
    except OSError:
        return False


class Defects:
    """With no `history`, the defects that only history can show are not found."""

    def __init__(self, store: Store, history: History | None) -> None:
        self.store, self._history = store, history
        self.notes = read_notes(store.path)
        self.graph = Graph(self.notes)
        self.lists = [name for name in self.notes if is_list(name)]
        self.listed = {target for name in self.lists for _, target in self.graph.links(name)}

    def earlier(self, name: str) -> Iterator[File]:
        """The versions of a file that history keeps, newest first."""
        return earlier_files(self._history, self.store, name) if self._history else iter(())

    @cached_property
    def _inexact(self) -> set[bytes]:
        return self._history.snapshots.inexact(self.store) if self._history else set()

    def last_exact(self, name: str) -> File | None:
        return next((file for file in self.earlier(name) if file.version.hash not in self._inexact), None)

    def dangling(self, source: str) -> Iterator[Link]:
        """Markdown links to no file. One that names something in the project is relative to that."""
        moved_away = self.store.project and not os.path.isdir(self.store.project)
        for link, target in self.graph.links(source):
            if link.kind != "markdown" or target:
                continue
            places = [f"{self.store.path}/{link.target}"]
            places += [f"{self.store.project}/{link.target.partition('/')[0]}"] if self.store.project else []
            unknowable = moved_away and not os.path.isdir(os.path.dirname(places[0]))
            if not any(map(os.path.lexists, places)) and not unknowable:
                yield link

    @cached_property
    def lost_pointers(self) -> dict[str, LastEntry]:
        """For each note that the index once listed and no list does now: its entry, and the index that held it.

        An entry that went with something forgotten is not lost.
        """
        unlisted = self.notes.keys() - self.listed - self.empty - {INDEX}
        entries = last_entries(self.earlier(INDEX), unlisted)
        if not entries or not self._history:
            return entries
        forgotten = forgotten_in(self._history, self.store)
        return {
            name: entry
            for name, entry in entries.items()
            if not forgotten_repeats(forgotten, INDEX, "\n".join(entry.lines))
        }

    @cached_property
    def empty(self) -> set[str]:
        """The notes that hold nothing. Where Claude may not delete a file, this is how it forgets one."""
        bodiless = (note for name, note in self.notes.items() if not note.body.strip() and not is_list(name))
        return {note.name for note in bodiless if self._is_empty(note)}

    def _is_empty(self, note: Note) -> bool:
        """A description may be all that a note has to say, unless it once had a body."""
        if not note.text.strip():
            return _is_blank(f"{self.store.path}/{note.name}")
        had_a_body = any(parse_note(note.name, file.data).body.strip() for file in self.earlier(note.name))
        return had_a_body or not note.fields.get("description")

    def unreachable(self) -> list[str]:
        return [name for name in self.graph.unreachable() if name not in self.empty]

    def _last_whole_frontmatter(self, name: str) -> str | None:
        for text in (decode(file.data) for file in self.earlier(name)):
            fields, end = frontmatter(text)
            if fields.get("name") or fields.get("description"):
                return text[:end]
        return None

    def wiped(self) -> Iterator[tuple[Note, str | None]]:
        """Notes that have lost their name and description, each with the frontmatter that it last had."""
        for note in self.notes.values():
            is_named = note.fields.get("name") or note.fields.get("description")
            if is_list(note.name) or is_named or not note.text.strip():
                continue
            whole = self._last_whole_frontmatter(note.name)
            if whole or "name" in note.fields:
                yield note, whole

    @cached_property
    def conflict_copies(self) -> dict[str, str]:
        """For each copy that a sync tool left, the name that it is a copy of."""
        return {
            name: original for name, original in conflict_copies(self.store.path).items() if name not in self.listed
        }


# Entries of a list that say exactly what an earlier one does, also where several share a line.


_SHORTEST_PROSE = 16  # characters; a shorter item, such as "none yet", may well stand twice

Seen = dict[tuple[Context, str], int]  # the first line of each entry


class Repeat(NamedTuple):
    line: int
    earlier: int  # the line that has it first
    length: int  # in lines
    shared: Entry | None = None  # its place on its line, if others stand there


def _entries_sharing(line: str) -> list[Entry]:
    entries = entries_on(line, links_in(line)) if "\n" not in line.rstrip() else []
    return entries if len(entries) > 1 else []


def _repeats_on(text: str, line: int, seen: Seen) -> list[Repeat]:
    """A line with a label keeps at least one entry, or the label would stand for nothing."""
    entries, repeats = _entries_sharing(text), []
    for entry in (entry for entry in entries if entry.link):
        if (alone := ((), f"- {text[entry.start : entry.end]}")) in seen:
            repeats.append(Repeat(line, seen[alone], 1, entry))
        seen.setdefault(alone, line)
    has_a_label = bool(entries) and any(map(str.isalpha, text[: entries[0].start]))
    return repeats[1:] if has_a_label and len(repeats) == len(entries) else repeats


def repeats_in(text: str) -> Iterator[Repeat]:
    """A pointer is a repeat anywhere; an item of prose only under the same headings."""
    seen: Seen = {}
    for number, block in enumerate(blocks := blocks_of(text)):
        words = unpadded(block.text).rstrip()
        points = bool(targets_in(words))
        is_prose = len(words) >= _SHORTEST_PROSE and words.startswith(("- ", "* "))
        if block.kind not in ("entry", "row") or not (points or is_prose):
            continue
        line = block.first + block.text.count("\n", 0, len(block.text) - len(unpadded(block.text))) + 1
        if (earlier := seen.setdefault((() if points else context_of(blocks, number), words), line)) != line:
            yield Repeat(line, earlier, words.count("\n") + 1)
            continue
        if block.kind == "entry":
            yield from _repeats_on(words, line, seen)


def without(text: str, repeats: list[Repeat]) -> str:
    lines = split_lines(text)
    for (at, length), found in groupby(repeats, lambda repeat: (repeat.line - 1, repeat.length)):
        going, entries = [each.shared for each in found if each.shared], _entries_sharing(lines[at])
        if 0 < len(going) < len(entries):
            lines[at] = without_entries(lines[at], entries, going)
        else:
            lines[at : at + length] = [""] * length
    return "".join(lines)
