"""A file as a tree of parts, with statements as its leaves. All that reads or edits a note or an index starts here.

The parts are CommonMark's blocks, but a paragraph is divided where people start something new without a blank line: at
a label, a link, a bullet or a row. `layout` makes text of a tree again, byte for byte if nothing was edited.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache

from memwarden.memory.commonmark import Leaf, LeafKind, leaves_in
from memwarden.memory.lines import line_end, split_lines
from memwarden.memory.links import DEFINITION
from memwarden.memory.listing import is_markdown
from memwarden.memory.notes import body_start, frontmatter
from memwarden.memory.parts import INLINE_LABEL, ONLY_MARKS, Part, PartKind, bare
from memwarden.memory.statements import Context, Statement

_KINDS: dict[LeafKind, PartKind] = {
    "heading": "heading",
    "fenced": "code",
    "indented": "code",
    "rule": "rule",
    "header": "header",
    "row": "row",
    "item": "item",
}
_MARKER = r"(?:[-*+]|\d{1,9}[.)])(?:\s|$)"
_LINK = r"\[[^\]]{1,300}\]\("
_BRACKETED_LABEL = r"\[[^\[\]]{1,200}\]:"  # a date, or a footnote's mark
STARTS_A_PART = re.compile(rf"[>\s]*(?:{_MARKER}|{INLINE_LABEL}|{_LINK}|{_BRACKETED_LABEL})")
_OPENS_AN_ITEM = re.compile(rf"[>\s]*{_MARKER}")
_LABEL = re.compile(r"[>\s]*(\*\*|__)(?:(?!\1).){0,99}[^\s*.!?。！？]\1(?: ?\([^()]{1,60}\))?[:：]?\s*$")
_ONLY_TAGS = re.compile(r"\s*(?:</?details[^<>]{0,80}>|<summary>.{0,300}</summary>|</?div[^<>]{0,80}>)+\s*$")
_DEFINITION = re.compile(DEFINITION)
_LONGEST_UNDERLINED = 80  # characters
_NO_LEAF = Leaf("paragraph", 0, 0, 0, 0)


def _kind_when_alone(line: str, following: str) -> PartKind | None:
    """For a line of a paragraph, the kind of part that it is by itself. `following` is the paragraph's next line."""
    opening = line.lstrip("> \t")[:1]
    if opening.isalnum():
        return None
    if ONLY_MARKS.match(line):
        return "rule"
    if opening == "|":
        return "header" if "|" in following and "-" in following and ONLY_MARKS.match(following) else "row"
    if opening == "[" and _DEFINITION.match(line):
        return "definition"
    if _LABEL.match(line) and not bare(following)[:1].islower():
        return "label"
    return "paragraph" if _ONLY_TAGS.match(line) else None


def _runs(lines: list[str], first: int, end: int) -> Iterator[tuple[PartKind, int, int]]:
    """Divide the lines of a paragraph into parts: the kind of each, where it starts and where it ends."""
    at = first
    while at < end:
        start = at
        kind = _kind_when_alone(lines[at], lines[at + 1] if at + 1 < end else "")
        at += 2 if kind == "header" else 1
        while not kind and at < end and not STARTS_A_PART.match(lines[at]):
            if _kind_when_alone(lines[at], lines[at + 1] if at + 1 < end else ""):
                break
            at += 1
        if lines[start].strip():
            yield kind or ("item" if _OPENS_AN_ITEM.match(lines[start]) else "paragraph"), start, at


def _parts_of(leaf: Leaf, lines: list[str]) -> Iterator[tuple[PartKind, int, int]]:
    """Three blocks are read as their writer meant them, so that what they say is guarded.

    A sentence above a rule is no heading, an indented list of links is no code, and text after a comment is no HTML.
    """
    line, is_one_line = lines[leaf.first], leaf.end == leaf.first + 1
    kind = _KINDS.get(leaf.kind)
    if leaf.kind == "underlined":
        is_brief = leaf.end == leaf.first + 2 and len(line) <= _LONGEST_UNDERLINED and "](" not in line
        kind = "heading" if is_brief and line.rstrip("*_ \t\r\n")[-1:] not in ".!?。！？" else None
    elif leaf.kind == "html" and not is_one_line:
        kind = "comment" if "<!--" in line else "code"
    elif leaf.kind == "html" and line.lstrip().startswith("<!--") and line.rstrip().endswith("-->"):
        kind = "comment"
    elif leaf.kind == "indented" and re.match(rf"\s*{_MARKER}{_LINK}", line):
        kind = None
    if kind:
        yield kind, leaf.first, leaf.end
    else:
        yield from _runs(lines, leaf.first, leaf.end)


class Tree:
    """`parts` are those that were parsed, in order. Edit a tree through the `children` of its `root` and its parts."""

    def __init__(self, file: str, text: str, *, has_frontmatter: bool = True) -> None:
        start = body_start(text) if has_frontmatter else 0
        self.is_markdown = not file or is_markdown(file)
        if not self.is_markdown:  # it has no parts, and so makes no statements
            start = len(text)
        self.file = file
        self.head = text[: start or int(text.startswith("\ufeff"))]  # the frontmatter, and a byte order mark
        self.line_end = line_end(text)
        self.root = Part("root", file, 0, [], _NO_LEAF)
        self.parts: list[Part] = []
        self.tail = ""  # the blank lines at the end
        self.spacing: dict[tuple[Part | None, Part], str] = {}  # the gaps that other versions have between two parts
        self._read_parts(split_lines(text[len(self.head) :]))
        self.title = self._find_title()
        self._nest()

    def _read_parts(self, lines: list[str]) -> None:
        offset, read, above = self.head.count("\n"), 0, None
        for leaf in leaves_in(lines):
            for kind, first, end in _parts_of(leaf, lines):
                part = Part(kind, self.file, offset + first, lines[first:end], leaf)
                part.gap, part.above = "".join(lines[read:first]), above
                if above:
                    above.gap_below = part.gap
                self.parts.append(part)
                read, above = end, part
        self.tail = "".join(lines[read:])

    def _find_title(self) -> Part | None:
        """A file's title is its only heading of the first level, if it opens with that."""
        top_headings = [part for part in self.parts if part.kind == "heading" and part.level == 1]
        return self.parts[0] if top_headings and top_headings == self.parts[:1] else None

    def _nest(self) -> None:
        open_parts = [self.root]
        inner: dict[Part, tuple[Context, str]] = {self.root: ((), "")}  # the context and the headings of its children
        for part in self.parts:
            while not open_parts[-1].holds(part, is_next=open_parts[-1] is part.above):
                open_parts.pop()
            parent = open_parts[-1]
            if parent not in inner:
                inner[parent] = self._context_under(parent), _headings_over(parent)
            part.parent, part.depth = parent, len(open_parts) - 1
            part.context, part.under = inner[parent]
            parent.children.append(part)
            open_parts.append(part)

    def _context_under(self, parent: Part) -> Context:
        return (*parent.context, parent.key) if parent.key and parent is not self.title else parent.context

    @property
    def description(self) -> Statement | None:
        """The only field of the frontmatter that says anything."""
        text = self.is_markdown and frontmatter(self.head).fields.get("description")
        if not text:
            return None
        number = self.head.count("\n", 0, self.head.lower().find("description")) + 1
        return Statement(self.file, number, text, "description", (number, number))

    @property
    def statements(self) -> list[Statement]:
        found = [statement for part in self.parts for statement in part.statements]
        return [description, *found] if (description := self.description) else found


def _headings_over(parent: Part) -> str:
    if parent.kind != "heading":
        return parent.under
    heading = parent.lines[0].strip("# \r\n")[:200]
    return f"{parent.under}\n{heading}" if parent.under else heading


@lru_cache(maxsize=8)  # one command may ask about the same version of a note a dozen times
def _statements_in(file: str, text: str) -> tuple[Statement, ...]:
    tree = Tree(file, text)
    for part in (tree.root, *tree.parts):
        part.children.clear()  # without its cycles the tree is freed at once, and costs the garbage collector nothing
    return tuple(tree.statements)


def statements_in(file: str, text: str) -> list[Statement]:
    return list(_statements_in(file, text))
