"""Give notes that nothing leads to an entry: the one that they last had, or a new one under a fitting heading."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import groupby, islice
from typing import NamedTuple

from memwarden.base.errors import Refused
from memwarden.base.files import decode
from memwarden.history.plans import Draft, File
from memwarden.index import marks
from memwarden.index.lists import overflow_lines_of, overflow_notes, with_pointers_at_end
from memwarden.memory.entries import Block, blocks_of, heading_text
from memwarden.memory.graph import Graph
from memwarden.memory.index_text import is_title, render, with_list
from memwarden.memory.lines import appended, line_end
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import Note, body_start
from memwarden.memory.pointers import entries_by_note, pointer, subjects_of, with_entries
from memwarden.memory.secrets import first_secret
from memwarden.memory.terms import terms_in

_CATCH_ALL = "Other notes"
_FITS = 0.6


class LastEntry(NamedTuple):
    lines: list[str]
    index_text: str  # of the index that held it


def pointer_for(note: Note) -> str:
    """The index goes into every session, so a summary that may hold a secret stays out of it."""
    return pointer(note.name, note.title, "" if first_secret(note.summary) else note.summary)


def _terms(note: Note) -> set[str]:
    return set(terms_in(f"{note.type} {note.name[:-3]} {note.title} {note.summary}"))


class _Section:
    def __init__(self, heading: str, notes: list[Note]) -> None:
        self.words, self.types = set(terms_in(heading)), [note.type for note in notes]
        self.terms = set[str]().union(*map(_terms, notes))

    def fitness(self, terms: set[str], kind: str) -> float:
        """The heading's words count most; then what the notes under it are about, and their type."""
        named = len(self.words & terms) / len(self.words) if self.words else 0
        alike = len(self.terms & terms) / len(terms) if terms else 0
        same_type = self.types.count(kind) / len(self.types) if kind and self.types else 0
        return 2 * named + alike + same_type / 2


def _sections(blocks: list[Block], graph: Graph) -> dict[int, _Section]:
    """Those that could take a new entry, by their heading's number."""
    listed: dict[int | None, list[Note]] = {}
    for block in blocks:
        listed.setdefault(block.section, []).extend(graph.notes[name] for name in graph.named_in(block.text))
    headings = {n: heading_text(block.text) for n, block in enumerate(blocks) if block.kind == "heading"}
    return {
        number: _Section(heading, [note for note in listed.get(number, ()) if not is_list(note.name)])
        for number, heading in headings.items()
        if not is_title(blocks, number) and not marks.is_finished_heading(heading)
    }


def filed(text: str, graph: Graph, notes: list[Note]) -> str:
    """A note that fits nowhere gets a heading of its own. At the end it would seem to belong to the last section."""
    head, body, end = text[: body_start(text)], text[body_start(text) :], line_end(text)
    blocks = blocks_of(body)
    if not any(block.kind == "heading" and not is_title(blocks, number) for number, block in enumerate(blocks)):
        return with_pointers_at_end(text, list(map(pointer_for, notes)))
    sections = _sections(blocks, graph)
    catch_all = next((number for number in sections if heading_text(blocks[number].text) == _CATCH_ALL), None)
    placed: dict[int, list[str]] = {}  # by heading
    unfiled = []
    for note in notes:
        terms = _terms(note)
        fitness = {number: section.fitness(terms, note.type) for number, section in sections.items()}
        best = max(
            (number for number in fitness if fitness[number] >= _FITS), key=fitness.__getitem__, default=catch_all
        )
        if best is None:
            unfiled.append(pointer_for(note))
        else:
            placed.setdefault(best, []).append(pointer_for(note) + end)
    more = "".join(render(blocks, [heading]) + "".join(entries) for heading, entries in placed.items())
    text = head + with_list(body, more) if more else text
    return appended(text, ["", f"## {_CATCH_ALL}", *unfiled] if unfiled else [])


def _in_turn(wanted: set[str], earlier: Mapping[str, LastEntry]) -> Iterator[list[str]]:
    """Lists come first, then the entries of each earlier index, the latest first, and then each other note."""
    yield sorted(filter(is_list, wanted))
    for _, together in groupby(earlier, lambda name: id(earlier[name].index_text)):
        yield [name for name in together if name in wanted]
    yield from ([name] for name in sorted(wanted))


def give_entries(draft: Draft, names: Collection[str], earlier: Mapping[str, LastEntry]) -> list[str]:
    """Make those of the notes reachable that are not. Returns the ones that got an entry; they lead to the others."""
    graph, reached, given = draft.graph(), set[str](), []
    for together in _in_turn(set(graph.unreachable()).intersection(names), earlier):
        given += (unreached := [name for name in together if name not in reached])
        reached |= graph.reach(unreached)
    if not given:
        return []
    text, overflow = draft.text(INDEX), [name for name in overflow_notes(draft) if name in given]
    returning = {name: earlier[name] for name in given if name in earlier and name not in overflow}
    for index in dict.fromkeys(index for _, index in returning.values()):
        text = with_entries(
            text, dict.fromkeys(tuple(lines) for lines, its in returning.values() if its == index), index
        )
    if new := [graph.notes[name] for name in given if name not in returning and name not in overflow]:
        text = filed(text, graph, new)
    overflow_lines = [line for name in overflow for line in overflow_lines_of(draft, name, wrap=False)]
    draft.write(INDEX, with_pointers_at_end(text, overflow_lines))
    return given


def keep_reachable(draft: Draft, but: Collection[str] = ()) -> None:
    """Give an entry to each note that the draft would cut off, `but` for those. If it has one now, it keeps that."""
    cut_off = draft.cut_off()
    draft.let_unlink(cut_off)  # this names those that are still cut off in the end
    if names := [name for name in cut_off if name not in but]:
        with suppress(Refused):  # the index is a symlink, or UTF-16
            now = Draft(draft.store).text(INDEX)
            own = {link.target for link in subjects_of(now)}.intersection(names)
            give_entries(
                draft,
                names,
                {name: LastEntry(lines, now) for name, lines in entries_by_note(now).items() if name in own},
            )


_INDEXES_READ = 200  # how far back a lost pointer is looked for


def last_entries(indexes: Iterable[File], notes: Collection[str]) -> dict[str, LastEntry]:
    """For each note, its entry in the first of the `indexes` that lists it."""
    missing = set(notes)
    found: dict[str, LastEntry] = {}
    for file in islice(indexes, _INDEXES_READ) if missing else ():
        text = decode(file.data)
        if len(missing) > 50 or any(name in text or not name.isascii() or " " in name for name in missing):
            found |= {name: LastEntry(lines, text) for name, lines in entries_by_note(text).items() if name in missing}
        if not (missing := missing - found.keys()):
            break
    return found
