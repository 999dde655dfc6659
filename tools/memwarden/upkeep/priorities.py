"""Which entries of an index matter most, and so stay when it must be made to fit."""

import math
import re
import statistics
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

from memwarden.base.times import from_iso
from memwarden.memory.arranging import context_of, loose_blocks
from memwarden.memory.entries import FRAMES, Block, heading_text
from memwarden.memory.graph import Graph
from memwarden.memory.links import targets_in
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import AGELESS, Note

PINNED = r"(?i)📌|<!--\s*pin(ned)?\s*-->|[\[(*]pinned[\])*]|^\W*pinned\b"
_PERSONAL = r"(?i)\b(user|feedback|preferences?)\b"
_LONGEST_LIST_POINTER = 400  # units


class Cost(NamedTuple):
    """What some text takes of the limits, or how much of them is left."""

    lines: int
    units: int

    def fits_in(self, room: "Cost") -> bool:
        return self.lines <= room.lines and self.units <= room.units

    @property
    def doubled(self) -> "Cost":
        return Cost(2 * self.lines, 2 * self.units)


def total(costs: list[Cost], numbers: Collection[int]) -> Cost:
    return Cost(sum(costs[number].lines for number in numbers), sum(costs[number].units for number in numbers))


class Weight(IntEnum):
    BULKY = 0  # it alone would take more than half the room
    ORDINARY = 1
    PERSONAL = 2
    PINNED = 3
    LIST = 4  # it leads to what has been moved out before


class Rank(NamedTuple):
    """The greater stays."""

    weight: Weight
    written: float
    block: int


def is_pinned(blocks: list[Block], number: int, graph: Graph) -> bool:
    """By a mark on the entry, on one of its headings, in a comment just above it, or in its note's frontmatter."""
    block = blocks[number]
    around = [blocks[n] for n in block.needs if blocks[n].kind in FRAMES]
    around += [above for above in blocks[max(0, number - 1) : number] if above.kind == "comment"]
    marked = any(re.search(PINNED, text) for text in (block.text, *(each.text[-500:] for each in around)))
    return marked or any(graph.notes[name].pinned for name in graph.named_in(block.text))


class _Ranker:
    def __init__(
        self, blocks: list[Block], graph: Graph, costs: list[Cost], room: Cost, first: Collection[str]
    ) -> None:
        self.blocks, self.graph, self.costs, self.room, self.first = blocks, graph, costs, room, set(first)
        self.typical_age = statistics.median([note.modified for note in graph.notes.values()] or [0])

    def _notes(self, number: int) -> list[Note]:
        """The notes that an entry leads to; or, if there are none, that its nearest heading does."""
        names = self.graph.named_in(self.blocks[number].text)
        names = names or self.graph.named_in("\n".join(context_of(self.blocks, number)[-1:]))
        return [self.graph.notes[name] for name in names if name != INDEX]

    def _is_personal(self, block: Block, notes: list[Note]) -> bool:
        if types := {note.type for note in notes if note.type}:
            return not types.isdisjoint(AGELESS)
        heading = heading_text(self.blocks[block.section].text[-500:]) if block.section is not None else ""
        return bool(re.search(_PERSONAL, heading))

    def _weight(self, number: int, targets: list[str], notes: list[Note]) -> Weight:
        leads_to_one_list = len(targets) == 1 and is_list(targets[0]) and targets[0] != INDEX
        if leads_to_one_list and self.costs[number].units < _LONGEST_LIST_POINTER:
            return Weight.LIST
        if self.first.intersection(targets) or is_pinned(self.blocks, number, self.graph):
            return Weight.PINNED
        if not self.costs[number].doubled.fits_in(self.room):
            return Weight.BULKY
        return Weight.PERSONAL if self._is_personal(self.blocks[number], notes) else Weight.ORDINARY

    def _written(self, block: Block, targets: list[str], notes: list[Note]) -> float:
        if self.first.intersection(targets):
            return math.inf
        dates = [note.modified for note in notes]
        dates = dates or [from_iso(day) or 0 for day in re.findall(r"\b20\d\d-\d\d-\d\d\b", block.text)]
        return max(dates, default=0 if targets else self.typical_age)  # a pointer that leads nowhere goes first

    def rank(self, number: int) -> Rank:
        block = self.blocks[number]
        targets, notes = targets_in(block.text), self._notes(number)
        return Rank(self._weight(number, targets, notes), self._written(block, targets, notes), number)

    def moves_whole(self, ranks: list[Rank]) -> bool:
        """A section of inline notes is read as a whole, so it stays or goes as one if it can."""
        texts = [self.blocks[rank.block].text for rank in ranks]
        pointers = sum(bool(targets_in(text) or self.graph.named_in(text)) for text in texts)
        is_mostly_inline = 2 * pointers < len(ranks)
        is_partly_pinned = len({rank.weight >= Weight.PINNED for rank in ranks}) > 1
        is_small = total(self.costs, [rank.block for rank in ranks]).doubled.fits_in(self.room)
        return is_mostly_inline and is_small and not is_partly_pinned


def ranked_groups(
    blocks: list[Block], graph: Graph, costs: list[Cost], room: Cost, first: Collection[str]
) -> list[list[int]]:
    """What moves together, the most important first: an entry, or a whole section. Pointers to `first` lead."""
    ranker = _Ranker(blocks, graph, costs, room, first)
    sections: dict[int | None, list[Rank]] = {}
    for number in loose_blocks(blocks):
        sections.setdefault(blocks[number].section, []).append(ranker.rank(number))
    groups = []
    for section, ranks in sections.items():
        groups += [ranks] if section is not None and ranker.moves_whole(ranks) else [[rank] for rank in ranks]
    return [[rank.block for rank in ranks] for ranks in sorted(groups, key=max, reverse=True)]
