"""Entries of the index that mislead every session."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from memwarden.base import findings
from memwarden.base.findings import Finding
from memwarden.base.words import some
from memwarden.history.repository import History
from memwarden.history.rules.likeness import overlap
from memwarden.history.texts import text_of
from memwarden.lint.defects import Defects
from memwarden.memory.inline_entries import entries_on
from memwarden.memory.links import links_in
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import frontmatter
from memwarden.memory.parts import Part, bare
from memwarden.memory.terms import terms_in
from memwarden.memory.tree import Tree

_VERSIONS = 100  # of the index, that are searched for when an entry was written
_TELLING = 3  # terms; a shorter description is only a name
_STILL_ALIKE = 0.6  # the terms that two descriptions share, over those that either has


def _entries(defects: Defects, name: str) -> dict[str, list[Part]]:
    """By note, the items that open with a link to all of it. Any other link only cites it."""
    entries: dict[str, list[Part]] = {}
    for part in Tree(name, defects.notes[name].text).parts if name in defects.notes else ():
        words = bare(part.lines[0]).lstrip("*_")
        link = next(iter(links_in(words, name)), None) if part.kind == "item" and words.startswith("[") else None
        if link and link.target in defects.notes and not is_list(link.target) and ".md#" not in words:
            entries.setdefault(link.target, []).append(part)
    return entries


def _has_its_line_alone(entry: Part) -> bool:
    line = entry.lines[0].rstrip()
    return len(entries_on(line, links_in(line, entry.file))) < 2


def rival_entries(defects: Defects) -> Iterator[Finding]:
    for name in defects.lists:
        for note, its in _entries(defects, name).items():
            parts = [part for part in its if _has_its_line_alone(part)]
            if len({part.key for part in parts}) > 1:
                message = f"{note} has different entries, on lines {some([str(part.first + 1) for part in parts], 5)}"
                yield findings.RIVAL_ENTRIES.found(message, defects.store, name, parts[-1].first + 1, target=note)


def _description(text: str) -> frozenset[str]:
    return frozenset(terms_in(frontmatter(text).fields.get("description", "")))


def outdated_entries(defects: Defects, history: History) -> Iterator[Finding]:
    """Those that have stayed as they were, while their note's description has changed much."""
    store, snapshots = defects.store, history.snapshots
    entries = {parts[0].lines[0].strip(): (note, parts[0]) for note, parts in _entries(defects, INDEX).items()}
    written: dict[str, int] = {}  # by line, the snapshot since which the index has had it
    standing = set(entries)
    for snapshot, change in islice(snapshots.trail(store, INDEX), _VERSIONS):
        standing.intersection_update(map(str.strip, text_of(history, change.new).split("\n")))
        written |= dict.fromkeys(standing, snapshot.id)
    for line, since in written.items():
        note, part = entries[line]
        then = next(snapshots.trail(store, note, since), None)
        old, new = _description(text_of(history, then and then.change.new)), _description(defects.notes[note].text)
        own = frozenset(terms_in(line))
        if len(old) >= _TELLING and new and overlap(old, new) < _STILL_ALIKE and not (new - old) & own:
            message = f"the entry for {note} has stayed as it was, while that note's description has changed"
            yield findings.OUTDATED_ENTRY.found(message, store, INDEX, part.first + 1, target=note)
