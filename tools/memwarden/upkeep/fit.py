"""Make an index fit by moving whole entries into overflow notes. No line is changed or lost."""

import math
from collections.abc import Collection, Iterable

from memwarden.base.errors import Refused
from memwarden.base.files import encode
from memwarden.base.text import utf16_length
from memwarden.base.words import count
from memwarden.client.limits import Limits
from memwarden.client.loader import Loaded
from memwarden.history.plans import Draft, Plan
from memwarden.memory.arranging import with_needs
from memwarden.memory.entries import Block
from memwarden.memory.graph import Graph
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import load_index
from memwarden.memory.notes import read_notes
from memwarden.memory.stores import Store
from memwarden.upkeep.lists import Split, move_to_overflow, split_index
from memwarden.upkeep.priorities import Cost, ranked_groups, total

_NO_SIZE_LIMIT = 2 << 20  # units; half of what the client would skip whole


def _keep(blocks: list[Block], groups: Iterable[list[int]], costs: list[Cost], room: Cost) -> set[int]:
    """Take each group in turn if there is still room for it and for what it needs."""
    kept: set[int] = set()
    for group in groups:
        new = with_needs(blocks, group) - kept
        if (cost := total(costs, new)).fits_in(room):
            kept |= new
            room = Cost(room.lines - cost.lines, room.units - cost.units)
    return kept


def _costs(index: Split, counted: Collection[int]) -> list[Cost]:
    """What each block costs. A comment that the client drops is free."""
    offset, costs = index.head.count("\n") + 1, []
    for block in index.blocks:
        numbered = enumerate(block.text.removesuffix("\n").split("\n"), offset + block.first)
        lines = [line for number, line in numbered if number in counted]
        costs.append(Cost(len(lines), sum(utf16_length(line) + 1 for line in lines)))
    return costs


def _loaded(draft: Draft, limits: Limits) -> Loaded:
    return load_index(encode(draft.text(INDEX)), draft.store.kind, limits)


def _excess(loaded: Loaded, target: Cost) -> Cost:
    to_be_read_at_all = target.units // 10 if loaded.skipped else 0
    return Cost(max(0, loaded.lines - target.lines), max(0, loaded.units - target.units, to_be_read_at_all))


def _less(room: int, used: int, excess: int) -> int:
    """The room for the next try: less by the excess, but never by much more than half."""
    used = min(room, used)
    return max(used - excess, used // 2 - 1) if excess else room


def fit_index(draft: Draft, limits: Limits, percent: int, first: Collection[str] = ()) -> None:
    """Bring the draft's index under `percent` of both limits. Pointers to the notes in `first` stay if any do."""
    target = Cost(*(math.ceil(limit * percent / 100) - 1 for limit in (limits.lines, limits.units or _NO_SIZE_LIMIT)))
    before = _loaded(draft, limits)
    if not any(_excess(before, target)):
        return
    index = split_index(draft.text(INDEX), draft.store.kind, limits)
    costs = _costs(index, range(1 << 30) if before.skipped else set(before.numbers))
    groups = ranked_groups(index.blocks, Graph(read_notes(draft.store.path)), costs, target, first)
    room = target
    while True:  # the pointers to the overflow notes need room too, so measure the result and try again
        kept = _keep(index.blocks, groups, costs, room)
        moved = [number for group in groups for number in group if number not in kept]
        trial = draft.copy()
        names = move_to_overflow(trial, index, kept, moved)
        after = _loaded(trial, limits)
        if not any(excess := _excess(after, target)):
            break
        if min(room) < 0:
            raise Refused(f"{percent}% of the limits leaves no room even for a pointer", hint="use a larger --target")
        room = Cost(*map(_less, room, total(costs, kept), excess))
    draft.adopt(trial)
    sizes = f"{before.lines:,} → {after.lines:,} lines, {before.units:,} → {after.units:,} units"
    draft.remarks.append(f"{count(len(moved), 'entry')} of the index, moved to {', '.join(names)}: {sizes}.")
    if not limits.known:
        draft.remarks.append("The limits are unknown, so the newest recorded ones are assumed.")


def is_cut(draft: Draft, limits: Limits) -> bool:
    return _loaded(draft, limits).cut


def fit(store: Store, limits: Limits, percent: int) -> Plan:
    draft = Draft(store)
    fit_index(draft, limits, percent)
    return draft.plan("fit")
