"""Make an index fit by moving whole entries into overflow notes. No entry is changed or lost."""

from __future__ import annotations

import math
import time
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from memwarden.base.errors import NotFound, Refused, Usage
from memwarden.base.files import encode
from memwarden.base.paths import tilde
from memwarden.base.records import fields_of
from memwarden.base.text import utf16_length
from memwarden.base.words import count, some, suggestion
from memwarden.client.limits import Limits
from memwarden.client.loader import Loaded
from memwarden.history.plans import Draft, Plan
from memwarden.history.versions import lines_written_since
from memwarden.index.lists import Split, move_to_overflow, split_index
from memwarden.index.priorities import WEEK, FitOptions, Group, Size, Space, Weight, ranked_groups, total
from memwarden.memory.commonmark import open_fence
from memwarden.memory.entries import Block, heading_text
from memwarden.memory.index_text import is_title, with_needs
from memwarden.memory.listing import INDEX
from memwarden.memory.measure import load_index, measure_file
from memwarden.memory.overflow_lines import without_overflow_lines
from memwarden.memory.stores import Store
from memwarden.run import Run

_NO_SIZE_LIMIT = 2 << 20  # units; half of what the client would skip whole


class FitFlags(NamedTuple):
    """What the user said of a fit. A proposal keeps it, to be planned again."""

    target: int | None = None  # percent
    keep: Sequence[str] = ()
    move: Sequence[str] = ()


def usual_options(run: Run, store: Store) -> FitOptions:
    written = lines_written_since(run.history, store, time.time() - WEEK)
    return FitOptions(run.config.policy.fit_target, written, pins=run.history.pins.of(store))


def _section_named(blocks: list[Block], name: str) -> set[int]:
    """The blocks under the heading that is `name`, or that alone has it in it."""
    headings = {n: heading_text(block.text) for n, block in enumerate(blocks) if block.kind == "heading"}
    wanted = name.strip("# ").casefold()
    found = {n for n, heading in headings.items() if heading.casefold() == wanted}
    found = found or {n for n, heading in headings.items() if wanted in heading.casefold() and not is_title(blocks, n)}
    if not found:
        hint = suggestion(name, list(headings.values()), otherwise="give a heading that it has now, or a part of one")
        raise NotFound(f"the index has no section {name!r}", hint)
    if len(names := sorted({headings[number] for number in found})) > 1:
        raise Usage(f"{name!r} is in {len(names)} headings: {some(names)}", hint="give more of the heading")
    return {number for number, block in enumerate(blocks) if found.intersection([number, *block.needs])}


def _sections_named(blocks: list[Block], names: Sequence[str]) -> set[int]:
    return set[int]().union(*(_section_named(blocks, name) for name in names))


def _keep(blocks: list[Block], groups: Iterable[Group], sizes: list[Size], whole_room: Size) -> set[int]:
    """Take each group in turn if there is room for it. What is first to go never stays in the place of a better."""
    kept: set[int] = set()
    room, heaviest_moved = whole_room, 0
    for (weight, _, _), numbers in groups:
        if weight < Weight.SURPLUS and weight <= heaviest_moved:
            continue
        new = with_needs(blocks, numbers) - kept
        if (size := total(sizes, new)).fits_in(room):
            kept |= new
            room = Size(room.lines - size.lines, room.units - size.units)
        elif size.fits_in(whole_room) and weight != Weight.BULKY:
            heaviest_moved = max(heaviest_moved, weight)
    return kept


def _sizes(index: Split, counted: Collection[int]) -> list[Size]:
    """What each block costs. A comment that the client drops is free."""
    offset, sizes = index.head.count("\n") + 1, []
    for block in index.blocks:
        numbered = enumerate(block.text.removesuffix("\n").split("\n"), offset + block.first)
        lines = [line for number, line in numbered if number in counted]
        sizes.append(Size(len(lines), sum(utf16_length(line) + 1 for line in lines)))
    return sizes


def _space(index: Split, loaded: Loaded, target: Size, kept: Collection[int]) -> Space:
    sizes = _sizes(index, range(1 << 30) if loaded.skipped else set(loaded.numbers))
    cut_from = math.inf if loaded.skipped else (loaded.first_cut_line or math.inf) - index.head.count("\n") - 1
    first_cut = next((n for n, block in enumerate(index.blocks) if block.first >= cut_from), len(index.blocks))
    return Space(sizes, target, first_cut, kept)


def loaded_index(draft: Draft, limits: Limits) -> Loaded:
    return load_index(encode(draft.text(INDEX)), draft.store.kind, limits)


def _excess(loaded: Loaded, target: Size) -> Size:
    to_be_read_at_all = target.units // 10 if loaded.skipped else 0
    return Size(max(0, loaded.lines - target.lines), max(0, loaded.units - target.units, to_be_read_at_all))


def _less(room: int, used: int, excess: int) -> int:
    """The room for the next try: less by the excess, but never by much more than half."""
    used = min(room, used)
    return max(used - excess, used // 2 - 1) if excess else room


def _moved_out(draft: Draft, limits: Limits, index: Split, groups: list[Group], space: Space) -> set[int]:
    """Write the fitted index, and return the blocks that it keeps."""
    room = target = space.room
    while True:  # the overflow lines need room too, so measure the result and try again
        trial, kept = draft.copy(), _keep(index.blocks, groups, space.sizes, room)
        move_to_overflow(trial, index, kept, target.units)
        if not any(excess := _excess(loaded_index(trial, limits), target)):
            draft.adopt(trial)
            return kept
        if min(room) < 0:
            raise Refused("the target leaves no room even for a pointer", hint="use a larger --target")
        room = Size(*map(_less, room, total(space.sizes, kept), excess))


def _remarks(before: Loaded, after: Loaded, moved: list[Group], limits: Limits) -> list[str]:
    sizes = f"{before.lines:,} → {after.lines:,} lines, {before.units:,} → {after.units:,} units"
    remarks = [f"{sizes}: {count(sum(len(group.blocks) for group in moved), 'entry')} moved out of the index."]
    if pins := sum(len(group.blocks) for group in moved if group.rank.own_weight == Weight.PINNED):
        remarks.append(f"The target has no room for {count(pins, 'pinned entry')}; a larger --target may.")
    return remarks if limits.known else [*remarks, "The limits are unknown, so the newest recorded ones are assumed."]


def _refuse_a_runaway_fence(draft: Draft, space: Space) -> None:
    """All that follows it is one entry, which could only move whole."""
    if (fence := open_fence(draft.text(INDEX))) and not space.sizes[-1].fits_in(space.room, 0.5):
        message = f"the index cannot be fitted, because the code fence on line {fence.first + 1} is never closed"
        raise Refused(message, hint=f"close it in {tilde(draft.store.path)}/{INDEX}, and try again")


def fit_index(draft: Draft, limits: Limits, options: FitOptions) -> None:
    """Bring the draft's index under the chosen share of both limits."""
    whole = (limits.lines, limits.units or _NO_SIZE_LIMIT)
    target, before = (
        Size(*(math.ceil(limit * options.percent / 100) - 1 for limit in whole)),
        loaded_index(draft, limits),
    )
    text = without_overflow_lines(draft.text(INDEX))
    index = split_index(text, draft.store.kind, limits)
    staying, going = _sections_named(index.blocks, options.keep), _sections_named(index.blocks, options.move)
    if staying and going and going <= staying and staying <= going:
        raise Usage("--keep and --move name the same section", hint="drop one of them")
    staying -= going if going < staying else set()  # the narrower name decides
    if not going and not any(_excess(before, target)):
        return
    space = _space(index, load_index(encode(text), draft.store.kind, limits), target, staying)
    _refuse_a_runaway_fence(draft, space)
    groups = ranked_groups(index.blocks, draft.graph(), space, options)
    candidates = [group for group in groups if group.blocks[0] not in going or group.rank.weight >= Weight.PINNED]
    kept = _moved_out(draft, limits, index, candidates, space)
    moved = [group for group in groups if group.blocks[0] not in kept]
    if any(group.blocks[0] in staying for group in moved):
        raise Refused(
            f"what --keep names does not fit in {options.percent}% of the limits", hint="use a larger --target"
        )
    draft.remarks += _remarks(before, loaded_index(draft, limits), moved, limits)


def is_cut(draft: Draft, limits: Limits) -> bool:
    return loaded_index(draft, limits).cut


def fit_if_cut(run: Run, draft: Draft, first: Collection[str] = ()) -> None:
    """The entries of the notes that come `first` stay."""
    if is_cut(draft, run.limits):
        fit_index(draft, run.limits, usual_options(run, draft.store)._replace(first=first))


def fit(run: Run, store: Store, asked: FitFlags) -> Plan:
    draft, options = Draft(store), usual_options(run, store)
    fit_index(
        draft, run.limits, options._replace(percent=asked.target or options.percent, keep=asked.keep, move=asked.move)
    )
    return draft.plan("fit")._replace(asked=fields_of(asked))


def needs_fitting(run: Run, store: Store, percent: int | None = None) -> bool:
    """Whether its index is as full as `percent`; by default, so full that a check reports it."""
    try:
        measure = measure_file(f"{store.path}/{INDEX}", store.kind, run.limits)
    except OSError:  # it has no index, or the check reports what is wrong with it
        return False
    is_full = 100 * run.limits.fill(measure.lines, measure.units) >= (percent or run.config.policy.full)
    return (measure.cut or is_full) and not run.recalls_by_file(store)
