"""Three-way merges of what has no tree: an order, the lines of one statement or block, the pointers on one line."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

from memwarden.memory.inline_entries import entries_on
from memwarden.memory.links import links_in

T = TypeVar("T", bound=Hashable)


def _is_reordered(base: Sequence[T], side: Sequence[T]) -> bool:
    common = set(base).intersection(side)
    return [each for each in base if each in common] != [each for each in side if each in common]


def merged_order(base: Iterable[T], ours: Iterable[T], theirs: Iterable[T]) -> list[T]:
    """Return all that either side has, once each, in our order unless only they have reordered.

    What only the other side has goes after what it followed there, and after what was added at the same place.
    """
    base, first, second = (list(dict.fromkeys(each)) for each in (base, ours, theirs))
    if _is_reordered(base, second) and not _is_reordered(base, first):
        first, second = second, first
    in_first, known = set(first), {*base, *second}
    following: defaultdict[T | None, list[T]] = defaultdict(list)
    anchor = None
    for each in second:
        if each in in_first:
            anchor = each
        else:
            following[anchor].append(each)
    merged, waiting = [], following[None]
    for each in first:
        if each in known:
            merged += waiting
            waiting = following[each]
        merged.append(each)
    return merged + waiting


class _Hunk(NamedTuple):
    start: int  # the lines of the base that it replaces
    end: int
    lines: tuple[str, ...]


def _hunks(base: Sequence[str], side: Sequence[str]) -> list[_Hunk]:
    operations = SequenceMatcher(None, base, side).get_opcodes()
    return [_Hunk(start, end, tuple(side[at:to])) for action, start, end, at, to in operations if action != "equal"]


def merged_lines(base: Sequence[str], ours: Sequence[str], theirs: Sequence[str]) -> list[str] | None:
    """Return the lines with the changes of both sides, or None if both have changed one line."""
    hunks = dict.fromkeys([*_hunks(base, ours), *_hunks(base, theirs)])
    merged: list[str] = []
    done = 0
    added_here: tuple[str, ...] = ()
    for start, end, lines in sorted(hunks, key=lambda hunk: (hunk.start, hunk.end)):
        if start < done:
            return None
        if start > done:
            added_here = ()
        merged += base[done:start]
        merged += [line for line in lines if line not in added_here]
        done, added_here = end, lines
    return merged + list(base[done:])


class _SharedLine(NamedTuple):
    lead: str
    pointers: dict[str, str]  # by the note that each leads to
    divider: str  # empty if there is only one
    tail: str


def _as_shared_line(line: str) -> _SharedLine | None:
    """None unless it is one line of nothing but pointers, each to another note."""
    entries = entries_on(line, links_in(line)) if "\n" not in line.strip() else []
    pointers = {entry.link.target: line[entry.start : entry.end] for entry in entries if entry.link}
    if not entries or len(pointers) != len(entries):
        return None
    divider = line[entries[0].end : entries[1].start] if entries[1:] else ""
    return _SharedLine(line[: entries[0].start], pointers, divider, line[entries[-1].end :])


def merged_pointers(base_line: str, our_line: str, their_line: str) -> str | None:
    """Merge a line of several pointers. None if it is no such line, or if both sides have changed one of them."""
    base, ours, theirs = map(_as_shared_line, (base_line, our_line, their_line))
    if not base or not ours or not theirs or not ours.lead == base.lead == theirs.lead:
        return None
    merged: dict[str, str | None] = dict(ours.pointers)
    for note in base.pointers | theirs.pointers:
        was, our_text, their_text = (line.pointers.get(note) for line in (base, ours, theirs))
        if their_text == was:
            continue
        if our_text not in (was, their_text):
            return None
        merged[note] = their_text
    divider = ours.divider or theirs.divider or base.divider
    pointers = divider.join(filter(None, merged.values()))
    return ours.lead + pointers + ours.tail if divider and pointers else None
