"""Entries of a list that say exactly what an earlier one does, also where several share a line."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from memwarden.memory.arranging import Context, context_of
from memwarden.memory.entries import blocks_of
from memwarden.memory.lines import split_lines, unpadded
from memwarden.memory.links import links_in, targets_in
from memwarden.memory.sharing import Entry, entries_on, without_entries

_SHORTEST_PROSE = 16  # characters; a shorter item, such as "none yet", may well stand twice

Seen = dict[tuple[Context, str], int]  # the first line of each entry


class Repeat(NamedTuple):
    line: int
    earlier: int  # the line that has it first
    length: int  # in lines
    shared: Entry | None = None  # its place on its line, if others stand there


def _entries_sharing(line: str) -> list[Entry]:
    entries = entries_on(line, links_in(line)) if "\n" not in line.rstrip() else []
    return entries if len(entries) > 1 else []


def _repeats_on(text: str, line: int, seen: Seen) -> list[Repeat]:
    """A line with a label keeps at least one entry, or the label would stand for nothing."""
    entries, repeats = _entries_sharing(text), []
    for entry in (entry for entry in entries if entry.link):
        if (alone := ((), f"- {text[entry.start : entry.end]}")) in seen:
            repeats.append(Repeat(line, seen[alone], 1, entry))
        seen.setdefault(alone, line)
    has_a_label = bool(entries) and any(map(str.isalpha, text[: entries[0].start]))
    return repeats[1:] if has_a_label and len(repeats) == len(entries) else repeats


def repeats_in(text: str) -> Iterator[Repeat]:
    """A pointer is a repeat anywhere; an item of prose only under the same headings."""
    seen: Seen = {}
    for number, block in enumerate(blocks := blocks_of(text)):
        words = unpadded(block.text).rstrip()
        points = bool(targets_in(words))
        is_prose = len(words) >= _SHORTEST_PROSE and words.startswith(("- ", "* "))
        if block.kind not in ("entry", "row") or not (points or is_prose):
            continue
        line = block.first + block.text.count("\n", 0, len(block.text) - len(unpadded(block.text))) + 1
        if (earlier := seen.setdefault((() if points else context_of(blocks, number), words), line)) != line:
            yield Repeat(line, earlier, words.count("\n") + 1)
            continue
        if block.kind == "entry":
            yield from _repeats_on(words, line, seen)


def without(text: str, repeats: list[Repeat]) -> str:
    lines = split_lines(text)
    for (at, length), found in groupby(repeats, lambda repeat: (repeat.line - 1, repeat.length)):
        going, entries = [each.shared for each in found if each.shared], _entries_sharing(lines[at])
        if 0 < len(going) < len(entries):
            lines[at] = without_entries(lines[at], entries, going)
        else:
            lines[at : at + length] = [""] * length
    return "".join(lines)
