"""Which entries of an index matter most, and so stay when it must be made to fit."""

from __future__ import annotations

import math
import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import IntEnum, auto
from itertools import accumulate, groupby
from typing import NamedTuple

from memwarden.base.times import DAY
from memwarden.index import marks
from memwarden.index.lists import subjects_of_block
from memwarden.memory.differences import lines_of
from memwarden.memory.entries import FRAMES, Block, heading_text
from memwarden.memory.graph import Graph
from memwarden.memory.index_text import is_title, loose_blocks
from memwarden.memory.links import pointers_in, targets_in
from memwarden.memory.listing import INDEX, is_list
from memwarden.memory.notes import AGELESS, Note
from memwarden.memory.pointers import plain_pointers

WEEK = 7 * DAY
_OPENING = 12  # lines, not counting blank ones
_SHORTEST_LOG = 5  # dated entries; so many of the newest of a log are not yet old
_LINKED_TO = 2  # so many other notes link to one that they rest on
_PERSONAL_SHARE = 0.6  # of the room
_LONGEST_LIST_POINTER = 400  # units


class Size(NamedTuple):
    """What some text takes of the limits, or how much of them is left."""

    lines: int
    units: int

    def fits_in(self, room: Size, share: float = 1) -> bool:
        return self.lines <= room.lines * share and self.units <= room.units * share


def total(sizes: list[Size], numbers: Collection[int]) -> Size:
    return Size(sum(sizes[number].lines for number in numbers), sum(sizes[number].units for number in numbers))


class FitOptions(NamedTuple):
    """What a fit is told, beyond what the index and its notes show."""

    percent: int  # of both limits
    written: Mapping[str, float]  # when each line of this week was written
    keep: Sequence[str] = ()  # the names of sections
    move: Sequence[str] = ()
    pins: Collection[str] = ()
    first: Collection[str] = ()  # the notes that the same plan adds
    in_use: Collection[str] | None = None  # in a merge, the lines that the index had before


class Weight(IntEnum):
    """The lightest goes first."""

    INCOMING = auto()  # a merge brings it
    REPEATED = auto()  # its note has another entry
    BULKY = auto()  # it alone would take more than half the room
    FINISHED = auto()
    OLD_IN_A_LOG = auto()
    CUT = auto()
    SURPLUS = auto()  # about the user, but past the share of the room that such entries get
    ORDINARY = auto()
    STANDING = auto()  # about the user, a rule, or how the project works
    NEW = auto()
    URGENT = auto()
    OPENING = auto()
    PINNED = auto()
    KEPT = auto()  # by name, or because it leads to a list or to what the same plan adds


class Rank(NamedTuple):
    """The greater stays."""

    weight: Weight
    own_weight: Weight  # what it would have, if it were not incoming
    earliness: int


class Group(NamedTuple):
    """What stays or moves together: an entry, or a section."""

    rank: Rank
    blocks: list[int]


class Space(NamedTuple):
    sizes: list[Size]  # of each block
    room: Size
    first_cut: int  # the first block that the client does not load
    kept: Collection[int]  # the blocks of the sections that the user has named


def is_pinned(blocks: list[Block], number: int, graph: Graph) -> bool:
    """By a mark on the entry, on one of its headings, in a comment just above it, or in its note's frontmatter."""
    block = blocks[number]
    around = [blocks[n] for n in block.needs if blocks[n].kind in FRAMES]
    around += [above for above in blocks[max(0, number - 1) : number] if above.kind == "comment"]
    is_marked = any(map(marks.is_pinned, (block.text, *(each.text[-500:] for each in around))))
    return is_marked or any(graph.notes[name].pinned for name in graph.named_in(block.text))


def _grouped(numbers: Iterable[int], key: Callable[[int], int | None]) -> dict[int | None, list[int]]:
    groups: dict[int | None, list[int]] = {}
    for number in numbers:
        groups.setdefault(key(number), []).append(number)
    return groups


class _Ranker:
    def __init__(self, blocks: list[Block], graph: Graph, space: Space, options: FitOptions) -> None:
        self.blocks, self.graph, self.space, self.options = blocks, graph, space, options
        self.loose = loose_blocks(blocks)
        self.subjects = {number: subjects_of_block(blocks, number, graph) for number in self.loose}
        self.sections = _grouped(self.loose, lambda number: blocks[number].section)
        lines_before = accumulate((len(lines_of(block.text)) for block in blocks), initial=0)
        self.after_opening = next((n for n, lines in enumerate(lines_before) if lines >= _OPENING), len(blocks))
        self.log_dates: dict[int, float] = {}
        self.old_in_a_log: set[int] = set()
        self._find_logs()
        self.new, self.places = self._new_entries(), self._places()
        self.repeats = self._repeats()
        sources = (name for name in graph.notes if not is_list(name))
        self.inbound = Counter(target for name in sources for target in {to for _, to in graph.links(name)} - {name})

    def _notes(self, number: int) -> list[Note]:
        return [self.graph.notes[name] for name in self.subjects[number] if name in self.graph.notes]

    def _headings(self, number: int) -> list[str]:
        """Those that a block stands under, the nearest first. What leads a list counts as one."""
        frames = (n for n in (number, *reversed(self.blocks[number].needs)) if not is_title(self.blocks, n))
        return [heading_text(self.blocks[n].text[-500:]) for n in frames if self.blocks[n].kind in ("heading", "lead")]

    def _find_logs(self) -> None:
        """A log is a section of dated entries, or a run of dated sections."""
        headings = [number for number, block in enumerate(self.blocks) if block.kind == "heading"]
        for siblings in (*_grouped(headings, lambda n: self.blocks[n].section).values(), *self.sections.values()):
            dated = {n: date for n in siblings if (date := marks.latest_date(self.blocks[n].text))}
            if len(dated) >= _SHORTEST_LOG and 2 * len(dated) > len(siblings):
                self.log_dates |= dated
                recent = sorted(dated.values())[-_SHORTEST_LOG]
                self.old_in_a_log.update(number for number, date in dated.items() if date < recent)

    def _log_date(self, number: int) -> float | None:
        return next(filter(None, map(self.log_dates.get, (number, *reversed(self.blocks[number].needs)))), None)

    def _written(self, number: int) -> float:
        """The latest that the entry's own dates, its note and history say."""
        text = self.blocks[number].text
        dates = [marks.latest_date(each) or 0 for each in (text, *self._headings(number)[:1])]
        dates += [self.options.written.get(line, 0) for line in lines_of(text)]
        return max([*dates, *(note.modified for note in self._notes(number))])

    def _new_entries(self) -> set[int]:
        """Those of this week. If they could never all stay, as in a fresh copy of a store, only the very newest."""
        sizes, room = self.space.sizes, self.space.room
        written = {number: when for number in self.loose if (when := self._written(number)) > time.time() - WEEK}
        if total(sizes, written).fits_in(room, 0.9):
            return set(written)
        newest: set[int] = set()
        for _, together in groupby(sorted(written, key=written.__getitem__, reverse=True), written.__getitem__):
            if not total(sizes, more := newest.union(together)).fits_in(room, 0.25):
                break
            newest = more
        return newest

    def _places(self) -> dict[int, int]:
        """People put what matters first. But pointers and the entries of a log trade places, the newest leading."""
        ages = {}
        for number in self.loose:
            if any(name in self.options.first for name in self.subjects[number]):
                ages[number] = math.inf
            elif (date := self._log_date(number)) or self.subjects[number]:
                ages[number] = date or max((note.modified for note in self._notes(number)), default=0)
        return dict(zip(sorted(ages, key=lambda number: -ages[number]), ages))

    def _repeats(self) -> set[int]:
        """Of the plain pointers to one note, the one in the opening counts, or else the last, which is the newest."""
        plain = (n for n in self.loose if len(self.subjects[n]) == 1 and len(plain_pointers(self.blocks[n].text)) == 1)
        by_note: dict[str, list[int]] = {}
        for number in (n for n in plain if self.blocks[n].text.strip().count("\n") == 0):
            by_note.setdefault(min(self.subjects[number]), []).append(number)
        return {n for its in by_note.values() for n in (its[1:] if its[0] < self.after_opening else its[:-1])}

    def _is_knowledge(self, number: int) -> bool:
        """Whether its note says how the project works, going by its title or by the notes that link to it."""
        notes = [] if self._is_an_incident(number) else self._notes(number)
        return any(self.inbound[note.name] >= _LINKED_TO for note in notes) or (
            bool(notes) and marks.is_knowledge(self._title(number))
        )

    def _title(self, number: int) -> str:
        return " ".join(f"{link.label} {link.target}" for link in pointers_in(self.blocks[number].text[:500]))

    def _is_an_incident(self, number: int) -> bool:
        return marks.is_an_incident(self._title(number))

    def is_personal(self, group: Group) -> bool:
        notes = [note for number in group.blocks for note in self._notes(number)]
        return group.rank.weight == Weight.STANDING and bool(notes) and all(note.type in AGELESS for note in notes)

    def _marked_weight(self, number: int) -> Weight | None:
        """What the owner, the user of the command or the entry's place at the top says of it."""
        text = self.blocks[number].text
        targets = targets_in(text)
        leads_to_one_list = len(targets) == 1 and is_list(targets[0]) and targets[0] != INDEX
        if number in self.space.kept or (leads_to_one_list and len(text) < _LONGEST_LIST_POINTER):
            return Weight.KEPT
        if any(name in self.options.first for name in targets):
            return Weight.KEPT if len(self.options.first) <= _OPENING else Weight.URGENT
        has_a_pin = self.options.pins and any(name in self.options.pins for name in self.graph.named_in(text))
        if has_a_pin or is_pinned(self.blocks, number, self.graph):
            return Weight.PINNED
        if number < self.after_opening:
            return Weight.OPENING
        if number in self.repeats:
            return Weight.REPEATED
        if not self.space.sizes[number].fits_in(self.space.room, 0.5):
            return Weight.BULKY
        if marks.is_urgent_entry(text):
            return Weight.URGENT
        for heading in self._headings(number):
            if marks.is_finished_heading(heading):
                return None if self._is_an_afterword(number) else Weight.FINISHED
            if marks.is_urgent_heading(heading):
                return Weight.URGENT
        return None

    def _is_an_afterword(self, number: int) -> bool:
        """Whether it corrects a finished section, or was added to one this week."""

        def is_written_now(each: int) -> bool:
            return any(line in self.options.written for line in lines_of(self.blocks[each].text))

        heading = self.blocks[number].section
        was_added = is_written_now(number) and not (heading is not None and is_written_now(heading))
        return number in self.new and (was_added or marks.is_a_correction(self.blocks[number].text))

    def _weight(self, number: int) -> Weight:
        if marked := self._marked_weight(number):
            return marked
        block, types = self.blocks[number], {note.type for note in self._notes(number) if note.type}
        if number in self.new and (types.intersection(AGELESS) or not self._is_an_incident(number)):
            return Weight.NEW
        if self._is_knowledge(number):
            return Weight.STANDING
        if types.intersection(AGELESS) or (not types and any(map(marks.is_standing_heading, self._headings(number)))):
            return Weight.STANDING
        if self.old_in_a_log.intersection([number, *block.needs]):
            return Weight.OLD_IN_A_LOG
        is_cut_text = number >= self.space.first_cut and not self.subjects[number] and not self._log_date(number)
        return Weight.CUT if is_cut_text else Weight.ORDINARY

    def rank(self, number: int) -> Rank:
        weight, in_use = self._weight(number), self.options.in_use
        is_incoming = in_use is not None and not all(line in in_use for line in lines_of(self.blocks[number].text))
        final = Weight.INCOMING if is_incoming and weight < Weight.KEPT else weight
        return Rank(final, weight, -self.places.get(number, number))

    def groups_in(self, numbers: list[int]) -> list[Group]:
        """A section of inline notes is read as a whole, so it stays or goes as one, but for entries that stand out."""
        ranks = {number: self.rank(number) for number in numbers}
        weights = {rank.weight for rank in ranks.values()}
        plain = [number for number, rank in ranks.items() if Weight.BULKY < rank.weight < Weight.NEW]
        plain = plain or [number for number, rank in ranks.items() if rank.weight == Weight.INCOMING]
        is_mostly_inline = 2 * sum(bool(self.subjects[number]) for number in numbers) < len(numbers)
        is_small = total(self.space.sizes, numbers).fits_in(self.space.room, 0.5)
        has_a_heading = self.blocks[numbers[0]].section is not None
        together = plain if Weight.FINISHED in weights or (has_a_heading and is_mostly_inline and is_small) else []
        groups = [Group(ranks[number], [number]) for number in ranks.keys() - together]
        if together:
            rank = max(ranks[number] for number in together)
            explains_what_stays = max(weights) >= Weight.NEW and rank.weight > Weight.FINISHED
            groups.append(Group(rank._replace(weight=Weight.STANDING) if explains_what_stays else rank, together))
        return groups


def ranked_groups(blocks: list[Block], graph: Graph, space: Space, options: FitOptions) -> list[Group]:
    """The most important first."""
    ranker = _Ranker(blocks, graph, space, options)
    groups = sorted(
        (group for numbers in ranker.sections.values() for group in ranker.groups_in(numbers)), reverse=True
    )
    lines = units = 0
    for at, group in enumerate(groups):  # or they could leave no room for anything about the project
        if ranker.is_personal(group):
            size = total(space.sizes, group.blocks)
            lines, units = lines + size.lines, units + size.units
            if not Size(lines, units).fits_in(space.room, _PERSONAL_SHARE):
                groups[at] = group._replace(rank=group.rank._replace(weight=Weight.SURPLUS))
    return sorted(groups, reverse=True)
