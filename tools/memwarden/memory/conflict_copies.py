"""The copies that sync tools leave when two machines have changed one file."""

import os
import re
from collections import defaultdict

from memwarden.base.files import decode_saved, names_in, read_file
from memwarden.memory.listing import list_store
from memwarden.memory.notes import read_notes
from memwarden.memory.statements import Context, Statement
from memwarden.memory.tree import statements_in

Originals = dict[str, str]  # for each copy, the name that it is a copy of
_AFTER_THE_NAME = r"(?i)(?<=\.md)(?:[. _~(-][^/]*conflict[^/]*|\.\.path[12])$"
_WITHIN_THE_NAME = (
    r"(?i)\.sync-conflict-[\w-]+| ?\([^()]{0,80}conflict[^()]{0,80}\)"
    r"|\.conflict[\w-]{0,40}|-(?:DESKTOP|LAPTOP)-[A-Z0-9]{5,9}"
)
_NUMBERED = r"(?i)(?: \(\d\)| \d| - copy| copy)(?=\.md$)"


def original_of(name: str, others: set[str]) -> str:
    """A number alone makes a copy only of a file that is among the `others`."""
    if (unnumbered := re.sub(_NUMBERED, "", name)) != name and unnumbered in others:
        return unnumbered
    return re.sub(_WITHIN_THE_NAME, "", re.sub(_AFTER_THE_NAME, "", name))


def conflict_copies(store: str) -> Originals:
    """Whatever their suffix."""
    notes = {name for name in list_store(store) if name.lower().endswith(".md")}
    folders = {"", *map(os.path.dirname, notes)}
    others = (
        os.path.join(folder, name) for folder in folders for name in names_in(f"{store}/{folder}") if name[0] != "."
    )
    originals = {name: original_of(name, notes) for name in sorted({*notes, *others})}
    return {
        name: original for name, original in originals.items() if original != name and original.lower().endswith(".md")
    }


def lacking(store: str, copy: str) -> list[Statement]:
    """What a copy says, and no note does but another copy. Nothing, if it cannot be read."""
    try:
        text = decode_saved(read_file(f"{store}/{copy}", follow=False))
    except OSError:
        return []
    copies, as_a_note = conflict_copies(store), copy if copy.lower().endswith(".md") else f"{copy}.md"
    notes = (note for note in read_notes(store).values() if note.name not in copies)
    said: defaultdict[str, set[Context]] = defaultdict(set)  # by key, the contexts that have it
    for note in notes:
        for each in statements_in(note.name, note.text):
            said[each.key].add(each.context)
    statements = [each for each in statements_in(as_a_note, text) if each.kind not in ("heading", "description")]
    also_in_the_copy = {(each.key, each.context) for each in statements}

    def is_said(statement: Statement) -> bool:
        """Words that the copy has under two headings must stand under both."""
        contexts = said[statement.key]
        return any(each == statement.context or (statement.key, each) not in also_in_the_copy for each in contexts)

    return [each for each in statements if not is_said(each)]
