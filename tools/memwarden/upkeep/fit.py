"""Make an index fit by moving whole entries into overflow notes. No line is changed or lost."""

import math
import re
import statistics
from collections.abc import Collection, Iterable

from memwarden.base.errors import Refused
from memwarden.base.files import encode
from memwarden.base.text import utf16_length
from memwarden.base.times import from_iso
from memwarden.base.words import count
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft, Plan
from memwarden.memory.arranging import context_of, loose_blocks, with_needs
from memwarden.memory.entries import FRAMES, Block, heading_text
from memwarden.memory.graph import Graph
from memwarden.memory.links import targets_in
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import load_index
from memwarden.memory.notes import AGELESS, read_notes
from memwarden.memory.pointers import is_list
from memwarden.memory.stores import Store
from memwarden.upkeep.lists import Split, move_to_overflow, split_index

PINNED = r"(?i)📌|<!--\s*pin(ned)?\s*-->|[\[(*]pinned[\])*]|^\W*pinned\b"
_PERSONAL = r"(?i)\b(user|feedback|preferences?)\b"
_LIST, _PIN, _PERSON, _OTHER, _BULKY = 4, 3, 2, 1, 0

Size = tuple[int, int]  # lines and units


def is_pinned(blocks: list[Block], number: int, graph: Graph) -> bool:
    """By a mark on the entry, on one of its headings, in a comment just above it, or in its note's frontmatter."""
    block = blocks[number]
    around = [blocks[n] for n in block.needs if blocks[n].kind in FRAMES]
    around += [above for above in blocks[max(0, number - 1) : number] if above.kind == "comment"]
    marked = any(re.search(PINNED, text) for text in (block.text, *(each.text[-500:] for each in around)))
    return marked or any(graph.notes[name].pinned for name in graph.named_in(block.text))


def _ranked_groups(
    blocks: list[Block], graph: Graph, sizes: list[Size], room: Size, first: Collection[str]
) -> list[list[int]]:
    """What moves together, the most important first: an entry, or a whole section of inline notes."""
    typical = statistics.median([note.modified for note in graph.notes.values()] or [0])
    sections: dict[int | None, list[tuple[tuple[int, float, int], bool]]] = {}
    for number in loose_blocks(blocks):
        block, targets = blocks[number], targets_in(blocks[number].text)
        own = graph.named_in(block.text)
        notes = [
            graph.notes[name]
            for name in own or graph.named_in("\n".join(context_of(blocks, number)[-1:]))
            if name != INDEX
        ]
        heading = heading_text(blocks[block.section].text[-500:]) if block.section is not None else ""
        if len(targets) == 1 and is_list(targets[0]) and targets[0] != INDEX and sizes[number][1] < 400:
            weight = _LIST
        elif not set(targets).isdisjoint(first) or is_pinned(blocks, number, graph):
            weight = _PIN
        elif sizes[number][0] > room[0] / 2 or sizes[number][1] > room[1] / 2:
            weight = _BULKY
        else:
            typed = [note.type in AGELESS for note in notes if note.type]
            weight = _PERSON if any(typed) or (not typed and re.search(_PERSONAL, heading)) else _OTHER
        dates = [note.modified for note in notes] or [
            from_iso(day) or 0 for day in re.findall(r"\b20\d\d-\d\d-\d\d\b", block.text)
        ]
        when = math.inf if not set(targets).isdisjoint(first) else max(dates, default=0 if targets else typical)
        sections.setdefault(block.section, []).append(((weight, when, number), bool(targets or own)))
    groups = []
    for section, members in sections.items():
        ranks = [rank for rank, _ in members]
        lines, units = (sum(sizes[rank[2]][axis] for rank in ranks) for axis in (0, 1))
        inline = section is not None and 2 * sum(points for _, points in members) < len(members)
        alike = len({rank[0] >= _PIN for rank in ranks}) == 1 and min(ranks)[0] != _BULKY
        whole = inline and alike and lines <= room[0] / 2 and units <= room[1] / 2
        groups += [ranks] if whole else [[rank] for rank in ranks]
    return [[rank[2] for rank in ranks] for ranks in sorted(groups, key=max, reverse=True)]


def _keep(blocks: list[Block], groups: Iterable[list[int]], sizes: list[Size], room: Size) -> set[int]:
    """Take each group in turn if there is still room for it and for what it needs."""
    kept: set[int] = set()
    lines, units = room
    for group in groups:
        new = with_needs(blocks, group) - kept
        more_lines, more_units = (sum(sizes[number][axis] for number in new) for axis in (0, 1))
        if more_lines <= lines and more_units <= units:
            kept |= new
            lines, units = lines - more_lines, units - more_units
    return kept


def _sizes(index: Split, counted: Collection[int]) -> list[Size]:
    """What each block costs. A comment that the client drops is free."""
    offset, sizes = index.head.count("\n") + 1, []
    for block in index.blocks:
        lines = [
            line
            for n, line in enumerate(block.text.removesuffix("\n").split("\n"), offset + block.first)
            if n in counted
        ]
        sizes.append((len(lines), sum(utf16_length(line) + 1 for line in lines)))
    return sizes


def fit_index(draft: Draft, limits: Limits, percent: int = 70, first: Collection[str] = ()) -> None:
    """Bring the draft's index under `percent` of both limits. Pointers to the notes in `first` stay if any do."""
    store, text = draft.store, draft.text(INDEX)
    target = (math.ceil(limits.lines * percent / 100) - 1, math.ceil((limits.units or 2 << 20) * percent / 100) - 1)

    def excess(text: str) -> Size:
        loaded = load_index(encode(text), store.kind, limits)
        return max(0, loaded.lines - target[0]), max(0, loaded.units - target[1], target[1] // 10 * loaded.skipped)

    if excess(text) == (0, 0):
        return
    index, loaded = split_index(text, store.kind, limits), load_index(encode(text), store.kind, limits)
    sizes = _sizes(index, range(1 << 30) if loaded.skipped else set(loaded.numbers))
    groups = _ranked_groups(index.blocks, Graph(read_notes(store.path)), sizes, target, first)
    room = target
    while True:  # the pointers to the overflow notes need room too, so measure the result and try again
        kept = _keep(index.blocks, groups, sizes, room)
        moved = [number for group in groups for number in group if number not in kept]
        trial = draft.copy()
        names = move_to_overflow(trial, index, kept, moved)
        if (over := excess(trial.text(INDEX))) == (0, 0):
            break
        if min(room) < 0:
            raise Refused(f"{percent}% of the limits leaves no room even for a pointer", hint="use a larger --target")
        used = [min(room[axis], sum(sizes[number][axis] for number in kept)) for axis in (0, 1)]
        lines, units = (max(used[a] - over[a], used[a] // 2 - 1) if over[a] else room[a] for a in (0, 1))
        room = (lines, units)
    draft.adopt(trial)
    after = load_index(encode(draft.text(INDEX)), store.kind, limits)
    sizes_text = f"{loaded.lines:,} → {after.lines:,} lines, {loaded.units:,} → {after.units:,} units"
    draft.remarks.append(f"{count(len(moved), 'entry')} of the index, moved to {', '.join(names)}: {sizes_text}.")
    if not limits.known:
        draft.remarks.append("The limits are unknown, so the newest recorded ones are assumed.")


def is_cut(draft: Draft, limits: Limits) -> bool:
    return load_index(encode(draft.text(INDEX)), draft.store.kind, limits).cut


def fit(store: Store, limits: Limits, percent: int = 70) -> Plan:
    draft = Draft(store)
    fit_index(draft, limits, percent)
    return draft.plan("fit")
