"""The notes that hold what was moved out of the index, and the index's pointers to them."""

import re
from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from memwarden.base.files import encode
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft
from memwarden.memory.entries import Block, blocks_of
from memwarden.memory.graph import Graph
from memwarden.memory.index_text import context_of, loose_blocks, render, with_blocks
from memwarden.memory.inline_entries import MARKER
from memwarden.memory.lines import appended, ended, line_end, split_lines, unpadded
from memwarden.memory.links import targets_in
from memwarden.memory.listing import INDEX, OVERFLOW
from memwarden.memory.measure import load_index
from memwarden.memory.notes import body_start
from memwarden.memory.overflow_lines import is_overflow_line, overflow_lines_for, overflow_lines_in, says_more_than
from memwarden.memory.pointers import subjects_of

_CAPACITY = 40_000  # characters in an overflow note, so that a model can read it in one go
_MOST_NEW = 8  # past this many, one run makes them larger instead
_USUAL_ROOM = 17_500  # units in a fitted index
_FOR_HEADINGS = 0.35  # the share of that which overflow lines may spend on the headings of what has moved
_OVERFLOW_DESCRIPTION = f"Entries that were moved out of {INDEX} to make it fit"


class Split(NamedTuple):
    head: str  # a BOM and frontmatter, which stay where they are
    blocks: list[Block]

    def text(self, kept: Collection[int]) -> str:
        return headed(self.head, render(self.blocks, kept))


def split_index(text: str, kind: str, limits: Limits) -> Split:
    head = "\ufeff" if text.startswith("\ufeff") else ""
    if dropped := load_index(encode(text), kind, limits).frontmatter:
        # The client may end the block mid-line; we keep whole lines.
        head = "".join(split_lines(text)[: dropped.rstrip().count("\n") + 1])
    return Split(head, blocks_of(text[len(head) :]))


def headed(head: str, body: str) -> str:
    if head.strip("\ufeff"):
        return ended(head, "\n") + body
    return head + line_end(body) * body.startswith("---") + body  # or the client would take it for frontmatter


def subjects_of_block(blocks: list[Block], number: int, graph: Graph) -> list[str]:
    """The notes that an entry is about, be they there or not. One that is inline has none, whatever it cites."""
    text = blocks[number].text.strip()
    if re.match(MARKER.pattern + r"\[[^\[\]]{1,200}\](?![(:])", text):  # its link is defined elsewhere
        definitions = (blocks[n].text for n in blocks[number].needs if blocks[n].kind == "definition")
        if defined := [name for definition in definitions for name in targets_in(definition)]:
            return defined
    links = subjects_of(text.partition("\n")[0])
    return [name for link in links if (name := graph.resolve(link, INDEX) or (link.kind == "markdown" and link.target))]


def add_to_list(draft: Draft, name: str, description: str, blocks: list[Block], chosen: Collection[int]) -> None:
    """Add blocks to a list, under the headings that they had. It starts as a note in the client's own format."""
    added = unpadded(render(blocks, chosen))
    fields = [f"name: {name[:-3].lower()}", f"description: {description}", "metadata:", "  type: reference"]
    text = draft.text(name) or appended("", ["---", *fields, "---"]).replace("\n", line_end(added))
    head, body = text[: body_start(text)], text[body_start(text) :]
    draft.write(name, head + with_blocks(body, blocks, chosen) if body.strip() else appended(text, [""]) + added)


def add_to_index(draft: Draft, name: str, limits: Limits, blocks: list[Block], chosen: Collection[int]) -> None:
    """Add blocks to the index or a list, under the headings that they had."""
    text = draft.text(name)
    head = split_index(text, "project", limits).head
    if chosen:
        draft.write(name, headed(head, with_blocks(text[len(head) :], blocks, chosen)))


def with_pointers_at_end(text: str, lines: list[str]) -> str:
    """Clear of any table or paragraph."""
    last = split_lines(text)[-1] if text else ""
    needs_a_gap = bool(lines and last.strip()) and not re.match(r"\s*[-*+] ", last)
    return appended(text, ["", *lines] if needs_a_gap else lines)


def overflow_notes(draft: Draft) -> list[str]:
    names = (name for name in draft.names() if re.fullmatch(rf"{OVERFLOW}(-\d+)?\.md", name))
    return sorted(names, key=lambda name: (len(name), name))


def _blocks_in(draft: Draft, name: str) -> list[Block]:
    text = draft.read(name)
    return blocks_of(text[body_start(text) :])


def overflow_lines_of(draft: Draft, name: str, room: int = _USUAL_ROOM, *, wrap: bool = True) -> list[str]:
    return overflow_lines_for(
        name, _blocks_in(draft, name), _blocks_in(draft, INDEX), int(room * _FOR_HEADINGS), wrap=wrap
    )


def _new_overflow_lines(draft: Draft, old: list[str], room: int) -> list[str]:
    """Those that replace the `old` ones. One in which somebody has written moves to its overflow note."""
    names = overflow_notes(draft)
    draft.let_go(*old)
    if not names:
        return []
    everything = "\n".join(draft.text(name) for name in names)
    shares = [min(room, _USUAL_ROOM) * len(draft.text(name)) // len(everything or " ") for name in names]
    new = [line for name, share in zip(names, shares) for line in overflow_lines_of(draft, name, share)]
    if written_in := [line for line in old if line not in new and says_more_than(line, everything)]:
        draft.write(names[-1], appended(draft.text(names[-1]), ["", *written_in]))
    return new


def renew_overflow_lines(draft: Draft) -> None:
    """After an overflow note has changed, have the index say what is in it now, in the place of the old lines."""
    lines = split_lines(text := draft.text(INDEX))
    new = _new_overflow_lines(draft, overflow_lines_in(text), _USUAL_ROOM)
    first = next((at for at, line in enumerate(lines) if is_overflow_line(line)), None)
    if first is None:
        draft.write(INDEX, with_pointers_at_end(text, new))
    else:
        rest = [line for line in lines[first:] if not is_overflow_line(line)]
        draft.write(INDEX, "".join([*lines[:first], *(line + line_end(text) for line in new), *rest]))


def _portions(draft: Draft, blocks: list[Block], moved: Collection[int]) -> Iterator[tuple[str, list[int]]]:
    """Share the blocks out, starting in the last overflow note that there is. A section is split only if it is huge."""
    names = (f"{OVERFLOW}{f'-{number}' if number > 1 else ''}.md" for number in count(1))
    name, following = next(names), next(names)
    while draft.file(following):
        name, following = following, next(names)
    capacity = max(_CAPACITY, sum(len(blocks[number].text) for number in moved) // _MOST_NEW)
    size = len(draft.text(name))
    portion: list[int] = []
    for number in sorted(moved):
        same_section = portion and blocks[number].section == blocks[portion[-1]].section is not None
        if size > capacity * (1.25 if same_section or not portion else 1):
            if portion:
                yield name, portion
            name, following, size, portion = following, next(names), 0, []
        portion.append(number)
        size += len(blocks[number].text)
    if portion:
        yield name, portion


def add_to_overflow(draft: Draft, blocks: list[Block], chosen: Collection[int]) -> None:
    """What stands there already, as after a fit that was undone in part, is not added again."""
    there = (_blocks_in(draft, name) for name in overflow_notes(draft))
    present = {(context_of(its, number), its[number].text.strip()) for its in there for number in loose_blocks(its)}
    chosen = [n for n in chosen if (context_of(blocks, n), blocks[n].text.strip()) not in present]
    for name, portion in _portions(draft, blocks, chosen):
        add_to_list(draft, name, _OVERFLOW_DESCRIPTION, blocks, portion)


def move_to_overflow(draft: Draft, index: Split, kept: set[int], room: int) -> None:
    """Leave the `kept` blocks in the index, which ends with overflow lines. It may have `room` units in all."""
    old = overflow_lines_in(draft.text(INDEX))
    add_to_overflow(draft, index.blocks, set(loose_blocks(index.blocks)) - kept)
    draft.write(INDEX, index.text(kept))
    new = _new_overflow_lines(draft, old, room) or old
    draft.write(INDEX, with_pointers_at_end(draft.text(INDEX), new))
