"""An index as whole entries, each knowing what it cannot be read without."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from memwarden.memory.links import DEFINITION, scan
from memwarden.memory.pointers import ended, line_end, split_lines

_HEADING = r" {0,3}(#{1,6})(?:\s|$)"
_UNDERLINE = r" {0,3}(=+|-{2,})\s*$"
_ITEM = r"[ \t]*(?:[-*+]|\d{1,9}[.)])(?:\s|$)"
_TABLE_RULE = r"[-:| \t]+\s*$"
_RULE = r" {0,3}([-*_])(?:[ \t]*\1){2,}\s*$"
_LONGEST_PARAGRAPH = 12  # lines; a longer run of them is taken for a list without bullets

Kind = Literal["heading", "header", "definition", "comment", "entry"]


class Block(NamedTuple):
    kind: Kind  # a header is a table's; an entry is an item, a row, a paragraph or a fence
    text: str  # with the blank lines before it
    first: int  # the position of the first line of `text`, counted from 0
    section: int | None  # the heading that it is under
    needs: tuple[int, ...]  # its headings, its table's header, and the definitions of its links


def _indent(line: str) -> int:
    return len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip(" "))


class _Lines:
    def __init__(self, text: str) -> None:
        self.lines = split_lines(text)
        scanned = list(scan(text))
        self.prose = [prose for _, prose, _ in scanned]
        self.inside = [False, *(bool(closer) for _, _, closer in scanned)]  # within a fence or a comment

    def is_header(self, at: int) -> bool:
        rule = self.lines[at + 1] if at + 1 < len(self.lines) else ""
        return "|" in self.lines[at] and "|" in rule and "-" in rule and bool(re.match(_TABLE_RULE, rule))

    def starts_a_block(self, at: int) -> bool:
        line = self.lines[at]
        marked = any(re.match(pattern, line) for pattern in (_HEADING, _ITEM, _RULE, DEFINITION, r"\s*(<!--|\[.*\]\()"))
        return marked or self.is_header(at)

    def end_of(self, at: int) -> int:
        """An entry takes in its fences, all that is indented under it, and the text that runs on from it."""
        lines, end, indent = self.lines, at + 1, _indent(self.lines[at])
        is_item = re.match(_ITEM, lines[at])
        for n in range(at + 1, len(lines)):
            if not self.inside[n] and not lines[n].strip():
                continue
            adjacent, nested = n == end, _indent(lines[n]) > indent + bool(is_item)
            introduced = (
                not self.prose[n] and "<!--" not in lines[n] and (adjacent or lines[end - 1].rstrip().endswith(":"))
            )
            runs_on = adjacent and self.prose[n - 1] and not self.starts_a_block(n) and n - at < _LONGEST_PARAGRAPH
            if not (self.inside[n] or nested or (introduced and self.prose[end - 1]) or runs_on):
                break
            end = n + 1
        return end

    def block(self, at: int, in_table: bool) -> tuple[Kind, int, int]:
        """The kind of the block at line `at`, its end, and its level if it is a heading."""
        line, after = self.lines[at], self.lines[at + 1] if at + 1 < len(self.lines) else ""
        if line.lstrip().startswith("<!--") and (not self.prose[at] or line.rstrip().endswith("-->")):
            return (
                "comment",
                next(n for n in range(at + 1, len(self.lines) + 1) if n == len(self.lines) or not self.inside[n]),
                0,
            )
        if not self.prose[at]:
            return "entry", self.end_of(at), 0
        if heading := re.match(_HEADING, line):
            return "heading", at + 1, len(heading[1])
        if self.is_header(at):
            return "header", at + 2, 0
        if re.match(DEFINITION, line):
            return "definition", at + 1, 0
        if not in_table and not self.starts_a_block(at) and (underline := re.match(_UNDERLINE, after)):
            return "heading", at + 2, 1 if "=" in underline[1] else 2
        return "entry", at + 1 if in_table or re.match(_RULE, line) else self.end_of(at), 0


def blocks_of(text: str) -> list[Block]:
    """The blocks, whose texts add up to `text` but for blank lines at its very end."""
    source = _Lines(text)
    blocks: list[Block] = []
    headings: list[tuple[int, int]] = []  # level and block
    header, first, at = None, 0, 0
    while at < len(source.lines):
        if not source.lines[at].strip():
            at += 1
            continue
        header = header if at == first and "|" in source.lines[at] else None
        kind, end, level = source.block(at, header is not None)
        if kind == "heading":
            headings = [heading for heading in headings if heading[0] < level]
        needs = [number for _, number in headings] + ([header] if header is not None and kind == "entry" else [])
        blocks.append(
            Block(kind, "".join(source.lines[first:end]), first, headings[-1][1] if headings else None, tuple(needs))
        )
        if kind == "heading":
            headings.append((level, len(blocks) - 1))
        header = len(blocks) - 1 if kind == "header" else header if kind == "entry" else None
        first = at = end
    labels = (re.match(DEFINITION, block.text.strip()) if block.kind == "definition" else None for block in blocks)
    defined = dict(reversed([(label[1].casefold(), number) for number, label in enumerate(labels) if label]))
    for number, block in enumerate(blocks if defined else ()):
        used = (defined.get(label.casefold()) for label in re.findall(r"\[([^\[\]]{1,200})\]", block.text))
        blocks[number] = block._replace(needs=(*block.needs, *(n for n in used if n is not None and n != number)))
    return blocks


def with_needs(blocks: list[Block], chosen: Iterable[int]) -> set[int]:
    found, waiting = set(), list(chosen)
    while waiting:
        if (number := waiting.pop()) not in found:
            found.add(number)
            waiting += blocks[number].needs
    return found


def loose_blocks(blocks: list[Block]) -> list[int]:
    """The blocks that stand for themselves; the others go wherever one of these needs them."""
    entries = [number for number, block in enumerate(blocks) if block.kind in ("entry", "comment")]
    rest = set(range(len(blocks))) - with_needs(blocks, entries)
    return sorted(
        [
            *entries,
            *(rest - {need for number in rest for need in blocks[number].needs if blocks[need].kind == "heading"}),
        ]
    )


def render(blocks: list[Block], chosen: Collection[int]) -> str:
    """The chosen blocks and what they need, in order. Two that were apart are not run together."""
    end = line_end(blocks[0].text) if blocks else "\n"
    pieces: list[str] = []
    last = None
    for number in sorted(with_needs(blocks, chosen)):
        block = blocks[number]
        if last is not None and last != number - 1 and block.text.partition("\n")[0].strip():
            row = any(blocks[need].kind == "header" for need in block.needs)
            follows_its_like = blocks[last].kind == block.kind == "definition" or blocks[last].kind == "heading"
            pieces += [] if row or follows_its_like or re.match(r"[-*+]\s|\d+[.)]\s|#", block.text) else [end]
        pieces.append(ended(block.text, end))
        last = number
    return "".join(pieces)


def heading_text(block: Block) -> str:
    return block.text.strip().partition("\n")[0].strip("# \t\r")
