"""Take notes out of the index into an archive list, and back. The notes themselves stay where they are."""

from __future__ import annotations

import time
from collections.abc import Sequence

from memwarden.base.errors import NotFound
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, Plan, name_in
from memwarden.memory.entries import loose_blocks, render
from memwarden.memory.graph import Graph
from memwarden.memory.links import targets_in
from memwarden.memory.listing import INDEX
from memwarden.memory.notes import read_notes
from memwarden.memory.pointers import (
    ARCHIVE,
    appended,
    entries_by_note,
    is_list,
    pointer,
    with_entries,
    without_pointers,
)
from memwarden.memory.stores import Store
from memwarden.upkeep.fit import fit_index, is_cut, is_pinned
from memwarden.upkeep.lists import add_to_list, point_to, rewrite_index, split_index


def _listed(draft: Draft, source: str, notes: Sequence[str]) -> set[str]:
    names = {name_in(draft.store, note) for note in notes}
    if missing := sorted(names.difference(targets_in(draft.text(source)))):
        raise NotFound(
            f"{source} has no pointer to {some(missing)}", hint="`memwarden links NOTE` shows what links to a note"
        )
    return names


def archive(store: Store, limits: Limits, notes: Sequence[str], older_than: int | None) -> Plan:
    draft, graph = Draft(store), Graph(read_notes(store.path))
    named, index = _listed(draft, INDEX, notes), split_index(draft.text(INDEX), store.kind, limits)
    before = time.time() - (older_than or 0)
    aged = {
        n.name
        for n in graph.notes.values()
        if older_than is not None and n.type in ("project", "reference") and n.modified < before
    }
    aged = {name for name in aged if not is_list(name)}
    moved, taken = set(), set()
    for number in (loose := loose_blocks(index.blocks)):
        block = index.blocks[number]
        definitions = [index.blocks[need].text for need in block.needs if index.blocks[need].kind == "definition"]
        targets = {target for text in (block.text, *definitions) for target in targets_in(text)}
        if (
            targets
            and all(t in named or t in aged for t in targets)
            and (targets & named or not is_pinned(index.blocks, number, graph))
        ):
            moved.add(number)
            taken |= targets
    text = render(index.blocks, moved)
    if moved:
        rewrite_index(draft, index, set(loose) - moved)
    if sharing := {name: lines for name, lines in entries_by_note(draft.text(INDEX)).items() if name in named}:
        text = appended(text, (line for lines in sharing.values() for line in lines))
        draft.write(INDEX, without_pointers(draft.text(INDEX), sharing))
    if text:
        add_to_list(draft, ARCHIVE, f"Pointers that were archived from {INDEX}", text)
        if ARCHIVE not in targets_in(draft.text(INDEX)):
            point_to(draft, pointer(ARCHIVE, "Archive", "older notes that may no longer hold"))
        draft.remarks.append(
            f"{count(len(taken | named), 'note')} archived; `memwarden archive --undo NOTE` brings one back."
        )
    return draft.plan("archive")


def unarchive(store: Store, limits: Limits, notes: Sequence[str]) -> Plan:
    draft = Draft(store)
    names, was_cut = _listed(draft, ARCHIVE, notes), is_cut(draft, limits)
    entries = [lines for name, lines in entries_by_note(draft.text(ARCHIVE)).items() if name in names]
    draft.write(ARCHIVE, without_pointers(draft.text(ARCHIVE), names))
    draft.write(INDEX, with_entries(draft.text(INDEX), entries))
    if was_cut or is_cut(draft, limits):
        fit_index(draft, limits, first=names)
    return draft.plan("unarchive")
