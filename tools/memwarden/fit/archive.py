"""Take notes out of the index into an archive list, and back. The notes themselves stay where they are."""

from __future__ import annotations

import time
from collections.abc import Collection, Sequence
from textwrap import dedent

from memwarden.base.errors import NotFound, Refused
from memwarden.base.words import count, some
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, Plan
from memwarden.index import lists
from memwarden.index.fit import fit_if_cut
from memwarden.index.priorities import is_pinned
from memwarden.memory.entries import Block, Kind
from memwarden.memory.file_names import name_in
from memwarden.memory.graph import Graph
from memwarden.memory.index_text import loose_blocks
from memwarden.memory.lines import line_end
from memwarden.memory.links import Link, targets_in
from memwarden.memory.listing import ARCHIVE, INDEX, is_list
from memwarden.memory.pointers import pointer, subjects_of, take_entries
from memwarden.memory.stores import Store
from memwarden.run import Run


def _parted(blocks: list[Block], number: int, graph: Graph, wanted: Collection[str]) -> tuple[str, str]:
    """A block's text as what stays and what is taken. Entries that share it part ways."""
    text, subjects = blocks[number].text, lists.subjects_of_block(blocks, number, graph)

    def is_wanted(link: Link) -> bool:
        return (graph.resolve(link, INDEX) or link.target) in wanted

    rest, entries = take_entries(text, is_wanted)
    is_all_wanted = subjects and all(name in wanted for name in subjects) and blocks[number].kind in ("entry", "row")
    if is_all_wanted and not (entries and subjects_of(rest)):
        return "", text
    return rest, "".join(dedent("\n".join(lines) + "\n").replace("\n", line_end(text)) for lines in entries)


def _take(
    draft: Draft, source: str, limits: Limits, graph: Graph, named: set[str], aged: set[str]
) -> tuple[list[Block], list[int]]:
    """Take the entries of those notes out of a list. Returns blocks, and which of them hold what was taken."""
    index = lists.split_index(draft.text(source), draft.store.kind if source == INDEX else "project", limits)
    staying, taken, kept = list(index.blocks), list(index.blocks), set(loose_blocks(index.blocks))
    named_or_aged = named | aged
    for number, block in enumerate(index.blocks):
        wanted = named if aged and is_pinned(index.blocks, number, graph) else named_or_aged
        rest, gone = _parted(index.blocks, number, graph, wanted) if block.kind != "definition" else ("", "")
        if gone:
            staying[number] = block.with_text(rest)
            kind: Kind = "row" if gone.lstrip().startswith("|") else "entry"
            taken.append(block.with_text(gone)._replace(kind=kind))
            kept -= set() if rest.strip() else {number}
    if chosen := list(range(len(index.blocks), len(taken))):
        draft.reword(source, index._replace(blocks=staying).text(kept))
    return taken, chosen


def _listed(store: Store, graph: Graph, sources: list[str], notes: Sequence[str]) -> set[str]:
    names = {graph.find(note) or name_in(store, note) for note in notes}
    listed = {target or link.target for source in sources for link, target in graph.links(source)}
    if missing := sorted(names - listed):
        message = f"{sources[0]} has no pointer to {some(missing)}"
        raise NotFound(message, hint="`memwarden links NOTE` shows what links to a note")
    if any(map(is_list, names)):
        raise NotFound(f"{min(filter(is_list, names))} is a list, not a note", hint="name the notes that it lists")
    return names


def archive(run: Run, store: Store, notes: Sequence[str], older_than: int | None) -> Plan:
    draft, limits, pins = Draft(store), run.limits, run.history.pins.of(store)
    graph, sources = draft.graph(), [INDEX, *lists.overflow_notes(draft)]
    named, before = _listed(store, graph, sources, notes), time.time() - (older_than or 0)
    ageing = (note for note in graph.notes.values() if note.type in ("project", "reference") and not is_list(note.name))
    aged = {note.name for note in ageing if older_than is not None and note.modified < before}.difference(pins)
    if pinned := sorted(named.intersection(pins)):
        raise Refused(f"{pinned[0]} is pinned", hint=f"first run `memwarden pin {pinned[0]} --remove`")
    archived = 0
    for source in sources:
        blocks, chosen = _take(draft, source, limits, graph, named, aged)
        if chosen:
            lists.add_to_list(draft, ARCHIVE, f"Pointers that were archived from {INDEX}", blocks, chosen)
        archived += len(chosen)
    if any(source in draft.edits() for source in sources[1:]):
        lists.renew_overflow_lines(draft)
    if archived:
        if ARCHIVE not in targets_in(draft.text(INDEX)):
            line = pointer(ARCHIVE, "Archive", "older notes that may no longer hold")
            draft.write(INDEX, lists.with_pointers_at_end(draft.text(INDEX), [line]))
        draft.remarks.append(f"{count(archived, 'entry')} archived; `memwarden archive --undo NOTE` brings one back.")
    if cited := sorted(named.intersection(graph.named_in(draft.text(INDEX)))):
        draft.remarks.append(f"An entry that only cites {some(cited)} says something of its own, so it stays.")
    return draft.plan("archive")


def bring_into_index(draft: Draft, limits: Limits, names: set[str]) -> None:
    """Move the entries of those notes back from whichever lists they are in."""
    graph, overflow = draft.graph(), lists.overflow_notes(draft)
    for source in (ARCHIVE, *overflow):
        lists.add_to_index(draft, INDEX, limits, *_take(draft, source, limits, graph, names, set()))
    if any(name in draft.edits() for name in overflow):
        lists.renew_overflow_lines(draft)


def unarchive(run: Run, store: Store, notes: Sequence[str]) -> Plan:
    draft, limits = Draft(store), run.limits
    names = _listed(store, draft.graph(), [ARCHIVE], notes)
    bring_into_index(draft, limits, names)
    fit_if_cut(run, draft, first=names)
    return draft.plan("unarchive")
