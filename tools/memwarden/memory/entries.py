"""An index as whole entries, each knowing what it cannot be read without."""

from __future__ import annotations

import re
from typing import Literal, NamedTuple

from memwarden.base.text import indent_of
from memwarden.memory.lines import split_lines
from memwarden.memory.links import DEFINITION, scan

_HEADING = r" {0,3}(#{1,6})(?:\s|$)"
_UNDERLINE = r" {0,3}(=+|-{2,})\s*$"
ITEM = r"[ \t]*(?:[-*+]|\d{1,9}[.)])(?:\s|$)"
_TABLE_RULE = r"[-:| \t]+\s*$"
_RULE = r" {0,3}([-*_])(?:[ \t]*\1){2,}\s*$"
_LONGEST_PARAGRAPH = 12  # lines; a longer run of them is taken for a list without bullets

_LONGEST_ITEM = 40  # lines; a longer one leads its children, which are then entries of their own
_DEEPEST = 8

# An entry is an item, a paragraph or a fence. A header is a table's. A lead is what introduces a list.
Kind = Literal["heading", "header", "lead", "definition", "comment", "row", "entry"]
FRAMES = ("heading", "header", "lead")


class Block(NamedTuple):
    kind: Kind
    text: str  # with the blank lines before it
    first: int  # the position of the first line of `text`, counted from 0
    section: int | None  # the heading that it is under
    needs: tuple[int, ...]  # the frames that it stands in, and the definitions of its links


class Lines:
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
        marked = any(re.match(pattern, line) for pattern in (_HEADING, ITEM, _RULE, DEFINITION, r"\s*(<!--|\[.*\]\()"))
        return marked or self.is_header(at)

    def next_filled(self, at: int) -> int:
        return next((n for n in range(at, len(self.lines)) if self.lines[n].strip()), len(self.lines))

    def items_under(self, at: int, end: int) -> int | None:
        """If the entry from `at` to `end` leads a list, where its own lines end."""
        lines, following = self.lines, self.next_filled(end)
        if re.match(ITEM, lines[at]):
            children = (n for n in range(at + 1, end) if self.prose[n] and re.match(ITEM, lines[n]))
            return next(children, None) if end - at > _LONGEST_ITEM else None
        introduces = self.prose[end - 1] and re.search(r"(:|^\*\*[^*]+\*\*|:\*\*)$", lines[end - 1].strip())
        return end if introduces and following < len(lines) and re.match(ITEM, lines[following]) else None

    def end_of(self, at: int, run_on: bool = True) -> int:
        """An entry takes in its fences, all that is indented under it, and the text that runs on from it."""
        lines, end, indent = self.lines, at + 1, indent_of(self.lines[at])
        is_item = re.match(ITEM, lines[at])
        for n in range(at + 1, len(lines)):
            if not self.inside[n] and not lines[n].strip():
                continue
            adjacent, nested = n == end, indent_of(lines[n]) > indent + bool(is_item)
            opens_a_fence = not self.prose[n] and "<!--" not in lines[n] and not re.match(ITEM, lines[n])
            introduced = opens_a_fence and (adjacent or lines[end - 1].rstrip().endswith(":"))
            runs_on = adjacent and self.prose[n - 1] and not self.starts_a_block(n) and n - at < _LONGEST_PARAGRAPH
            if not (self.inside[n] or nested or (introduced and self.prose[end - 1]) or (run_on and runs_on)):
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
        if in_table:
            return "row", at + 1, 0
        return "entry", at + 1 if re.match(_RULE, line) else self.end_of(at), 0


def _with_definitions(blocks: list[Block]) -> list[Block]:
    labels = (re.match(DEFINITION, block.text.strip()) if block.kind == "definition" else None for block in blocks)
    defined = dict(reversed([(label[1].casefold(), number) for number, label in enumerate(labels) if label]))
    for number, block in enumerate(blocks if defined else ()):
        used = (defined.get(label.casefold()) for label in re.findall(r"\[([^\[\]]{1,200})\]", block.text))
        blocks[number] = block._replace(needs=(*block.needs, *(n for n in used if n is not None and n != number)))
    return blocks


def blocks_of(text: str) -> list[Block]:
    """The blocks, whose texts add up to `text` but for blank lines at its very end."""
    source = Lines(text)
    blocks: list[Block] = []
    headings: list[tuple[int, int]] = []  # level and block
    leads: list[tuple[int, int]] = []  # the indent that its items exceed, and block
    header, first = None, 0
    while (at := source.next_filled(first)) < len(source.lines):
        line = source.lines[at]
        header = header if at == first and "|" in line else None
        kind, end, level = source.block(at, header is not None)
        if kind == "entry" and len(leads) < _DEEPEST and (items := source.items_under(at, end)):
            kind, end = "lead", items
        if kind == "heading":
            headings = [heading for heading in headings if heading[0] < level]
        is_item = kind in ("entry", "lead", "comment") and (
            re.match(ITEM, line) or indent_of(line) or kind == "comment"
        )
        leads = [lead for lead in leads if is_item and indent_of(line) > lead[0]]
        needs = [number for _, number in (*headings, *leads)] + (
            [header] if header is not None and kind == "row" else []
        )
        blocks.append(
            Block(kind, "".join(source.lines[first:end]), first, headings[-1][1] if headings else None, tuple(needs))
        )
        if kind == "heading":
            headings.append((level, len(blocks) - 1))
        if kind == "lead":
            leads.append((indent_of(line) if re.match(ITEM, line) else -1, len(blocks) - 1))
        header = len(blocks) - 1 if kind == "header" else header if kind == "row" else None
        first = end
    return _with_definitions(blocks)


def heading_text(heading: str) -> str:
    return re.sub(r"\]\([^()]{0,500}\)", "]", heading.strip().partition("\n")[0]).strip("# \t\r")
