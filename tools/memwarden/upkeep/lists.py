"""The notes that hold what was moved out of the index, and the index's pointers to them."""

import re
from collections.abc import Collection, Iterator
from itertools import count
from typing import NamedTuple

from memwarden.base.files import encode
from memwarden.base.words import some
from memwarden.client.limits import Limits
from memwarden.history.plans import Draft
from memwarden.memory.arranging import context_of, graft, render
from memwarden.memory.entries import Block, blocks_of, heading_text
from memwarden.memory.lines import appended, ended, line_end, split_lines, unpadded
from memwarden.memory.links import pointers_in, targets_in
from memwarden.memory.listing import INDEX, OVERFLOW
from memwarden.memory.measure import load_index
from memwarden.memory.pointers import pointer

_CAPACITY = 40_000  # characters in an overflow note, so that a model can read it in one go
_MOST_NEW = 8  # past this many, one run makes them larger instead
_TITLE = "More of this index"


class Split(NamedTuple):
    head: str  # a BOM and frontmatter, which stay where they are
    blocks: list[Block]


def split_index(text: str, kind: str, limits: Limits) -> Split:
    head = "\ufeff" if text.startswith("\ufeff") else ""
    if dropped := load_index(encode(text), kind, limits).frontmatter:
        # The client may end the block mid-line; we keep whole lines.
        head = "".join(split_lines(text)[: dropped.rstrip().count("\n") + 1])
    return Split(head, blocks_of(text[len(head) :]))


def _headed(head: str, body: str) -> str:
    if head.strip("\ufeff"):
        return ended(head, "\n") + body
    return head + line_end(body) * body.startswith("---") + body  # or the client would take it for frontmatter


def rewrite_index(draft: Draft, index: Split, kept: Collection[int], name: str = INDEX) -> None:
    draft.write(name, _headed(index.head, render(index.blocks, kept)))


def add_to_list(draft: Draft, name: str, description: str, text: str) -> None:
    """Append whole blocks to a list, which starts as a note in the client's own format."""
    end = line_end(unpadded(text))
    front = [
        "---",
        f"name: {name[:-3].lower()}",
        f"description: {description}",
        "metadata:",
        "  type: reference",
        "---",
    ]
    before = draft.text(name) or appended("", front).replace("\n", end)
    draft.write(name, appended(before, [""]) + unpadded(text))


def add_to_index(draft: Draft, name: str, limits: Limits, blocks: list[Block], chosen: Collection[int]) -> None:
    """Add blocks to the index or a list, under the headings that they had."""
    text = draft.text(name)
    head = split_index(text, "project", limits).head
    if chosen:
        draft.write(name, _headed(head, graft(text[len(head) :], blocks, chosen)))


def point_to(draft: Draft, line: str) -> None:
    """End the index with a pointer, clear of any table or paragraph."""
    text = draft.text(INDEX)
    last = text.rstrip().rpartition("\n")[2]
    draft.write(INDEX, appended(text, [line] if not last or re.match(r"\s*[-*+] ", last) else ["", line]))


def _topics(blocks: list[Block], moved: Collection[int]) -> tuple[list[str], list[str]]:
    """What the moved blocks are about: their sections' headings, and their own first words."""
    frames = dict.fromkeys(frame for number in moved for frame in context_of(blocks, number)[-2:] if "|" not in frame)
    headings = [heading_text(frame) for frame in frames]
    firsts = [
        next((link.label for link in pointers_in(blocks[n].text[:2000])), blocks[n].text) for n in list(moved)[:6]
    ]

    def plain(texts: list[str]) -> list[str]:
        words = (" ".join(re.findall(r"\w+(?:[-'’]\w+)*", text[:200]))[:30].strip() for text in texts)
        return list(dict.fromkeys(filter(None, words)))

    return plain(headings), plain(firsts)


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


def move_to_overflow(draft: Draft, index: Split, kept: Collection[int], moved: Collection[int]) -> list[str]:
    """Leave the `kept` blocks in the index, put the `moved` ones in overflow notes, and name those."""
    blocks, kept, lines, names = index.blocks, set(kept), [], []
    for name, portion in _portions(draft, blocks, moved):
        add_to_list(draft, name, f"Entries that were moved out of {INDEX} to make it fit", render(blocks, portion))
        headings, firsts = _topics(blocks, sorted(portion))
        known = [
            number for number in sorted(kept) if name in blocks[number].text and name in targets_in(blocks[number].text)
        ]
        ours = next((re.fullmatch(rf"\s*- \[{_TITLE}\]\(\S+\) — on (.*)\s*", blocks[n].text) for n in known), None)
        if known and not (
            ours and any(heading not in ours[1] for heading in headings) and not ours[1].rstrip().endswith("more")
        ):
            names.append(name)
            continue
        if ours:  # it no longer says all that is there; like any line, it is kept
            headings = list(dict.fromkeys([*re.split(", | and ", ours[1].strip()), *headings]))
            kept.remove(known[0])
            add_to_list(draft, name, "", render(blocks, known[:1]))
        hook = f"on {some(headings, 8)}" if headings else f"older entries, such as {some(firsts[:3]) or 'long lines'}"
        lines.append(pointer(name, _TITLE, hook))
        names.append(name)
    rewrite_index(draft, index, kept)
    for line in lines:
        point_to(draft, line)
    return names
