"""Take notes out of the index into an archive list, and back. The notes themselves stay where they are."""

import time
from collections.abc import Iterator, Sequence

from memwarden.base.errors import NotFound
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, Plan, name_in
from memwarden.memory.arranging import loose_blocks, render
from memwarden.memory.entries import Block, blocks_of
from memwarden.memory.graph import Graph
from memwarden.memory.links import pointers_in, targets_in
from memwarden.memory.listing import ARCHIVE, INDEX, OVERFLOW, is_list
from memwarden.memory.notes import read_notes
from memwarden.memory.pointers import entries_by_note, pointer, without_pointers
from memwarden.memory.stores import Store
from memwarden.upkeep.fit import fit_index, is_cut
from memwarden.upkeep.lists import add_to_index, add_to_list, point_to, rewrite_index, split_index
from memwarden.upkeep.priorities import is_pinned


def _leads_to(blocks: list[Block], number: int, graph: Graph) -> set[str]:
    """The notes that a block leads to, itself or through its link definitions."""
    texts = [blocks[n].text for n in (number, *blocks[number].needs) if n == number or blocks[n].kind == "definition"]
    return {name for text in texts for name in (*targets_in(text), *graph.named_in(text))}


def _move(
    draft: Draft, source: str, limits: Limits, graph: Graph, named: set[str], aged: set[str]
) -> Iterator[tuple[list[Block], set[int]]]:
    """Take the entries of those notes out of a list, and yield them. An entry that leads elsewhere too stays."""
    index = split_index(draft.text(source), draft.store.kind if source == INDEX else "project", limits)
    loose, moved = loose_blocks(index.blocks), set()
    for number in loose:
        targets = _leads_to(index.blocks, number, graph)
        wanted = targets and all(target in named or target in aged for target in targets)
        if wanted and (targets & named or not is_pinned(index.blocks, number, graph)):
            moved.add(number)
    if moved:
        rewrite_index(draft, index, set(loose) - moved, source)
        yield index.blocks, moved
    if sharing := {name: lines for name, lines in entries_by_note(draft.text(source)).items() if name in named}:
        draft.write(source, without_pointers(draft.text(source), sharing))
        labels = {link.target: link.label for link in pointers_in("\n".join(lines[0] for lines in sharing.values()))}
        blocks = blocks_of("".join(pointer(name, labels.get(name, name)) + "\n" for name in sharing))
        yield blocks, set(range(len(blocks)))


def _listed(store: Store, graph: Graph, sources: list[str], notes: Sequence[str]) -> set[str]:
    names = {graph.find(note) or name_in(store, note) for note in notes}
    listed = {target or link.target for source in sources for link, target in graph.links(source)}
    if missing := sorted(names - listed):
        message = f"{sources[0]} has no pointer to {some(missing)}"
        raise NotFound(message, hint="`memwarden links NOTE` shows what links to a note")
    return names


def archive(store: Store, limits: Limits, notes: Sequence[str], older_than: int | None) -> Plan:
    draft, graph = Draft(store), Graph(read_notes(store.path))
    sources = [INDEX, *(name for name in graph.notes if name.startswith(OVERFLOW))]
    named, before = _listed(store, graph, sources, notes), time.time() - (older_than or 0)
    ageing = (note for note in graph.notes.values() if note.type in ("project", "reference") and not is_list(note.name))
    aged = {note.name for note in ageing if older_than is not None and note.modified < before}
    taken = 0
    for blocks, moved in (found for source in sources for found in _move(draft, source, limits, graph, named, aged)):
        add_to_list(draft, ARCHIVE, f"Pointers that were archived from {INDEX}", render(blocks, moved))
        taken += len(moved)
    if taken:
        if ARCHIVE not in targets_in(draft.text(INDEX)):
            point_to(draft, pointer(ARCHIVE, "Archive", "older notes that may no longer hold"))
        draft.remarks.append(f"{count(taken, 'entry')} archived; `memwarden archive --undo NOTE` brings one back.")
    return draft.plan("archive")


def unarchive(store: Store, limits: Limits, target: int, notes: Sequence[str]) -> Plan:
    draft, graph = Draft(store), Graph(read_notes(store.path))
    names = _listed(store, graph, [ARCHIVE], notes)
    for blocks, moved in _move(draft, ARCHIVE, limits, graph, names, set()):
        add_to_index(draft, INDEX, limits, blocks, moved)
    if is_cut(draft, limits):
        fit_index(draft, limits, target, first=names)
    return draft.plan("unarchive")
