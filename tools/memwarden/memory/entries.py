"""An index as whole entries, each knowing what it cannot be read without. This groups the parts of its tree."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from memwarden.memory.lines import split_lines, unpadded
from memwarden.memory.links import DEFINITION
from memwarden.memory.listing import INDEX
from memwarden.memory.parts import Part
from memwarden.memory.tree import Tree

_LONGEST_PARAGRAPH = 12  # lines; a longer run of them is taken for a list without bullets
_LONGEST_ITEM = 40  # lines; a longer one leads its children, which are then entries of their own
_DEEPEST = 14  # six headings, and eight leads

# An entry is an item, a paragraph or a fence. A header is a table's. A lead is what introduces a list.
Kind = Literal["heading", "header", "lead", "definition", "comment", "row", "entry"]
FRAMES = ("heading", "header", "lead")


class Block(NamedTuple):
    kind: Kind
    text: str  # with the blank lines before it
    first: int  # the position of the first line of `text`, counted from 0
    section: int | None  # the heading that it is under
    needs: tuple[int, ...]  # the frames that it stands in, and the definitions of its links
    parts: tuple[Part, ...]

    def with_text(self, text: str) -> Block:
        """Return the block with other words, which must make the same kind of block."""
        lines = split_lines(unpadded(text))
        return self._replace(text=text, parts=(self.parts[0].with_lines(lines),) if lines else ())


def _last_under(part: Part) -> Part:
    while part.children:
        part = part.children[-1]
    return part


def _kind_of(part: Part) -> Kind:
    if part.marker:
        is_long = _last_under(part).end - part.first > _LONGEST_ITEM
        leads = is_long and any(child.marker for child in part.children)
        return "lead" if leads and part.depth < _DEEPEST else "entry"
    if part.kind in ("heading", "header", "definition", "comment"):
        return part.kind
    if part.kind == "row" and part.parent and part.parent.kind == "header":
        return "row"
    leads = any(part.kind == "label" or child.marker or child.kind == "header" for child in part.children)
    return "lead" if leads else "entry"


def _runs_of_lines(paragraph: Part) -> Iterator[Part]:
    above = paragraph.above
    for start in range(0, len(paragraph.lines), _LONGEST_PARAGRAPH):
        run = paragraph.with_lines(paragraph.lines[start : start + _LONGEST_PARAGRAPH])
        run.first += start
        run.above, run.gap = above, "" if start else paragraph.gap
        yield run
        above = run


def _groups(tree: Tree) -> Iterator[tuple[Kind, list[Part]]]:
    """Yield the parts of each block. An entry has all that stands under it, and a fence that touches it."""
    at, parts = 0, tree.parts
    while at < len(parts):
        part, kind = parts[at], _kind_of(parts[at])
        group = list(part.walk()) if kind == "entry" else [part]
        at += len(group)
        if kind == "entry" and at < len(parts) and group[-1].kind != "code":
            following = parts[at]
            if following.is_fenced and not following.gap and not following.marker and following.parent is part.parent:
                group.append(following)
                at += 1
        if group == [part] and kind == "entry" and part.kind != "code" and len(part.lines) > _LONGEST_PARAGRAPH:
            is_one_item = part.marker and part.lines[_LONGEST_PARAGRAPH].startswith((" ", "\t"))
            yield from [(kind, group)] if is_one_item else ((kind, [run]) for run in _runs_of_lines(part))
        else:
            yield kind, group


def _with_definitions(blocks: list[Block]) -> list[Block]:
    labels = (re.match(DEFINITION, block.text.strip()) if block.kind == "definition" else None for block in blocks)
    defined = dict(reversed([(label[1].casefold(), number) for number, label in enumerate(labels) if label]))
    if not defined:
        return blocks
    for number, block in enumerate(blocks):
        used = (defined.get(label.casefold()) for label in re.findall(r"\[([^\[\]]{1,200})\]", block.text))
        blocks[number] = block._replace(needs=(*block.needs, *(n for n in used if n is not None and n != number)))
    return blocks


def blocks_of(text: str) -> list[Block]:
    """The blocks, whose texts add up to `text` but for a byte order mark, and blank lines at its very end."""
    blocks: list[Block] = []
    numbers: dict[Part, int] = {}  # of the frames
    for kind, parts in _groups(Tree(INDEX, text, has_frontmatter=False)):
        frames = list(parts[0].ancestors())
        section = next((numbers[frame] for frame in frames if blocks[numbers[frame]].kind == "heading"), None)
        needs = tuple(numbers[frame] for frame in reversed(frames))
        first = parts[0].first - parts[0].gap.count("\n")
        numbers[parts[0]] = len(blocks)
        blocks.append(Block(kind, "".join(part.gap + part.text for part in parts), first, section, needs, (*parts,)))
    return _with_definitions(blocks)


def heading_text(heading: str) -> str:
    return re.sub(r"\]\([^()]{0,500}\)", "]", heading.strip().partition("\n")[0]).strip("# \t\r")
