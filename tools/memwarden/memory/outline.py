"""A file as a tree of parts. A part's parent is what it needs in order to make sense."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Literal, NamedTuple

from memwarden.memory.entries import ITEM
from memwarden.memory.links import scan
from memwarden.memory.statements import Statement, body_start, heading_level, is_underlined, statements_in

Kind = Literal["heading", "header", "row", "item", "paragraph", "code"]  # a header is a table's
TOP = -1  # the parent of a part that has none


class Part(NamedTuple):
    kind: Kind
    first: int  # its lines are `lines[first:end]`; those of its children follow
    end: int
    statements: list[Statement]
    depth: int  # a heading's level; for any other part, how far it is indented
    parent: int = TOP  # a heading, a table's header, an item, or a paragraph that ends in a colon


class Outline(NamedTuple):
    lines: list[str]  # without their line ends
    parts: list[Part]

    def ancestors(self, number: int) -> Iterator[int]:
        """The nearest first."""
        while (number := self.parts[number].parent) != TOP:
            yield number

    def follows_a_blank_line(self, part: Part) -> bool:
        return not part.first or not self.lines[part.first - 1].strip()


def _code_blocks(text: str) -> dict[int, tuple[int, int]]:
    """For each line of a fenced block or of a comment, where that block starts and ends."""
    body, blocks = body_start(text), dict[int, tuple[int, int]]()
    first = text.count("\n", 0, body)
    scanned = list(scan(text[body:].removesuffix("\n")))
    for at, (_, is_prose, closer) in enumerate(scanned, start := first):
        if not closer or at - start == len(scanned) - 1:
            blocks |= {} if is_prose else dict.fromkeys(range(first, at + 1), (first, at + 1))
            first = at + 1
    return blocks


def _part(lines: list[str], first: int, end: int, statements: list[Statement]) -> Part:
    line, kind = lines[first], statements[0].kind
    indent = len(line.expandtabs(4)) - len(line.expandtabs(4).lstrip())
    following = "".join(lines[end : end + 1])
    if kind == "heading" and (line.lstrip().startswith("#") or is_underlined(line, following)):
        return Part("heading", first, end + is_underlined(line, following), statements, heading_level(line, following))
    if kind == "heading":
        return Part("header", first, end + 1, statements, indent)  # with the rule under it
    if kind == "code" or kind == "row":
        return Part(kind, first, end, statements, indent)
    return Part("item" if re.match(ITEM, line.lstrip("> ")) else "paragraph", first, end, statements, indent)


def _holds(outer: Part, part: Part, is_next: bool) -> bool:
    """`is_next` says that no other part stands between the two."""
    if outer.kind == "heading":
        return part.kind != "heading" or part.depth > outer.depth
    if outer.kind == "header":
        return part.kind == "row"
    if outer.kind == "item":
        return part.kind != "heading" and part.depth > outer.depth
    leads_in = outer.kind == "paragraph" and outer.statements[-1].text.rstrip("*_ ").endswith((":", "："))
    return leads_in and (part.kind == "item" or (is_next and part.kind != "heading"))


def outline(name: str, text: str) -> Outline:
    """Frontmatter, rules and blank lines belong to no part."""
    lines = [line.removesuffix("\r") for line in text.removesuffix("\n").split("\n")] if text else []
    code, parts, open_parts = _code_blocks(text), list[Part](), list[int]()
    body = (each for each in statements_in(name, text) if each.kind != "description")
    for (first, end), its in groupby(body, lambda each: code.get(each.line - 1, (each.lines[0] - 1, each.lines[1]))):
        part = _part(lines, first, end, list(its))
        while open_parts and not _holds(parts[open_parts[-1]], part, open_parts[-1] == len(parts) - 1):
            open_parts.pop()
        parts.append(part._replace(parent=open_parts[-1] if open_parts else TOP))
        open_parts.append(len(parts) - 1)
    return Outline(lines, parts)
