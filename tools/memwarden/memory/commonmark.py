"""The leaf blocks of a Markdown text, found as CommonMark and GFM's tables define them, in one pass over its lines.

Claude reads a note as plain text, and so sees Markdown inside `<details>` and the like. Of HTML, only a comment or a
verbatim element such as `<pre>` is therefore a block, and only if it is closed. A link's definition stays in its
paragraph.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import Literal, NamedTuple, Optional

# A header is a table's first line, with the line of dashes under it. An item is a block only while it is empty.
LeafKind = Literal["paragraph", "heading", "underlined", "fenced", "indented", "html", "rule", "header", "row", "item"]

_CODE_INDENT = 4
_QUOTE = ""  # among the containers, where a list item is the spaces that its further lines start with
_SPACES = re.compile(" *")
_QUOTE_MARK = re.compile(r" {0,3}> ?")
_ITEM_MARK = re.compile(r"([-*+]|(\d{1,9})[.)])( +|$)")
_HEADING = re.compile(r"#{1,6}(?: |$)")
_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}")
_UNDERLINE = re.compile(r"(?:=+|-+)$")
_HTML = re.compile(r"(?i)<!--|<(pre|script|style|textarea)(?:[ >]|$)")
_DASHES = re.compile(r" *:?-+:? *")
_BAR = re.compile(r"(?<!\\)\|")


class Leaf(NamedTuple):
    kind: LeafKind
    first: int  # its lines are `lines[first:end]`, without blank ones at the end
    end: int
    start: int  # in its first line, the column after the marks of its quotes and items
    quotes: int  # how many it stands in
    closer: str = ""  # for a fence that was left open, the line that would close it


def _cells(row: str) -> list[str]:
    cells = _BAR.split(row.strip())
    if not cells[0]:
        del cells[0]
    if cells and not cells[-1]:
        del cells[-1]
    return cells


def _makes_a_table(header: str, line: str) -> bool:
    dashes = _cells(line)
    return "|" in header and 0 < len(dashes) == len(_cells(header)) and all(map(_DASHES.fullmatch, dashes))


class _Parser:
    def __init__(self, lines: Sequence[str]) -> None:
        self.lines = lines
        self.leaves: list[Leaf] = []
        self._containers: list[str] = []
        self._quotes: list[int] = []  # where they are among the containers
        self._open: LeafKind | None = None  # the last block's kind, if it can take more lines
        self._ending = ""  # what ends an open fence or HTML block
        self._last_endings: dict[str, int] = {}  # by the ending of an HTML block, the last line that has it
        self._last_text = ""  # an open paragraph's last line
        # The line that is being read, with its tabs expanded so that a position is a column.
        self._number = 0
        self._line = ""
        self._at = 0
        self._continued = 0  # how many of the containers it stands in

    def read(self, number: int) -> None:
        self._number = number
        self._line = self.lines[number].expandtabs(_CODE_INDENT).rstrip(" \r\n")
        self._continue_containers()
        is_inside = self._continued == len(self._containers)
        if is_inside and self._open in ("fenced", "html"):
            self._read_verbatim()
        elif self._at < len(self._line):
            self._read_content()
        else:
            self._read_blank(is_inside)

    def _continue_containers(self) -> None:
        line, at, continued = self._line, 0, 0
        for container in self._containers:
            if at >= len(line):  # a blank line continues every item, but no quote
                next_quote = bisect_left(self._quotes, continued)
                continued = self._quotes[next_quote] if next_quote < len(self._quotes) else len(self._containers)
                break
            if container != _QUOTE and line.startswith(container, at):
                at += len(container)
            elif container == _QUOTE and (mark := _QUOTE_MARK.match(line, at)):
                at = mark.end()
            else:
                break
            continued += 1
        self._at, self._continued = at, continued

    def _leave_containers(self) -> None:
        del self._containers[self._continued :]
        del self._quotes[bisect_left(self._quotes, self._continued) :]
        self._open = None

    def _enter(self, container: str, at: int) -> None:
        self._leave_containers()
        if container == _QUOTE:
            self._quotes.append(len(self._containers))
        self._containers.append(container)
        self._continued += 1
        self._at = at

    def _add(self, kind: LeafKind, closer: str = "") -> None:
        self._leave_containers()
        self.leaves.append(Leaf(kind, self._number, self._number + 1, self._at, len(self._quotes), closer))
        self._open = kind

    def _extend(self, kind: LeafKind, closer: str = "") -> None:
        last = self.leaves[-1]
        self.leaves[-1] = Leaf(kind, last.first, self._number + 1, last.start, last.quotes, closer)
        self._open = kind

    def _read_blank(self, is_inside: bool) -> None:
        if is_inside and self._open == "item":  # an item can begin with one blank line only
            self._continued -= 1
        if not (is_inside and self._open == "indented"):
            self._leave_containers()

    def _read_verbatim(self) -> None:
        text = self._line[self._at :]
        if not text:
            return
        if self._open == "html":
            self._extend("html")
            is_closed = self._ending in text.lower()
        else:
            bare = text.lstrip(" ")
            is_a_fence = bare.startswith(self._ending) and not bare.strip(self._ending)
            is_closed = is_a_fence and len(text) - len(bare) < _CODE_INDENT
            self._extend("fenced", "" if is_closed else self.leaves[-1].closer)
        if is_closed:
            self._open = None

    def _read_content(self) -> None:
        line, has_opened_an_item = self._line, False
        marks = line[-1] + " " if line[-1] in "-*_" else ""
        only_marks_from = len(line.rstrip(marks))  # found once, since a line may open any number of items
        while self._at < len(line):
            start = self._start()
            if start - self._at >= _CODE_INDENT:
                self._read_indented()
                return
            if line[start] == ">":
                self._enter(_QUOTE, start + (2 if line.startswith("> ", start) else 1))
            elif self._starts_a_block(start, may_be_a_rule=start >= only_marks_from):
                return
            elif self._opens_an_item(start):
                has_opened_an_item = True
            else:
                self._read_text()
                return
        if has_opened_an_item:
            self._add("item")
            self._open = "item" if self._containers[-1] != _QUOTE else None

    def _start(self) -> int:
        spaces = _SPACES.match(self._line, self._at)
        return spaces.end() if spaces else self._at

    def _continues(self, *kinds: LeafKind) -> bool:
        """Whether the line is in every container of an open block of those kinds."""
        return self._open in kinds and self._continued == len(self._containers)

    def _read_indented(self) -> None:
        if self._open == "paragraph":
            self._last_text = ""
            self._extend("paragraph")
        elif self._continues("indented"):
            self._extend("indented")
        else:
            self._add("indented")

    def _starts_a_block(self, start: int, may_be_a_rule: bool) -> bool:
        line = self._line
        if line[start] not in "#`~<=-*_":
            return False
        if _HEADING.match(line, start):
            self._add("heading")
        elif fence := _FENCE.match(line, start):
            self._ending = fence[0]
            margin = re.sub(r"[^>]", " ", line[:start])
            self._add("fenced", closer=margin + fence[0])
        elif html := _HTML.match(line, start):
            return self._starts_html(f"</{html[1].lower()}>" if html[1] else "-->")
        elif self._continues("paragraph") and _UNDERLINE.match(line, start):
            self._extend("underlined")
        elif may_be_a_rule and line.count(line[-1], start) >= 3:
            self._add("rule")
        else:
            return False
        return True

    def _starts_html(self, ending: str) -> bool:
        if ending not in self._last_endings:
            holders = (number for number, line in enumerate(self.lines) if ending in line.lower())
            self._last_endings[ending] = max(holders, default=-1)
        if self._last_endings[ending] < self._number:
            return False
        self._add("html")
        self._ending = ending
        if ending in self._line[self._at :].lower():
            self._open = None
        return True

    def _opens_an_item(self, start: int) -> bool:
        mark = _ITEM_MARK.match(self._line, start)
        if not mark:
            return False
        marker, number, spaces = mark.groups()
        may_interrupt = bool(spaces) and (number is None or int(number) == 1)
        if self._continues("paragraph") and not may_interrupt:
            return False
        padding = len(spaces) if 0 < len(spaces) <= _CODE_INDENT else 1
        content = start + len(marker) + padding
        self._enter(" " * (content - self._at), content)
        return True

    def _read_text(self) -> None:
        text = self._line[self._at :]
        if self._continues("paragraph") and "-" in text and _makes_a_table(self._last_text, text):
            self._start_a_table()
        elif self._open == "paragraph":
            self._extend("paragraph")
        elif self._continues("header", "row"):
            self._add("row")
        else:
            self._add("paragraph")
        self._last_text = text

    def _start_a_table(self) -> None:
        """Its header is the last line of what seemed a paragraph."""
        paragraph, header = self.leaves[-1], self._number - 1
        if paragraph.first < header:
            self.leaves[-1] = paragraph._replace(end=header)
            self.leaves.append(paragraph._replace(first=header, start=0))
        self._extend("header")


def leaves_in(lines: Sequence[str]) -> list[Leaf]:
    """Every line that is not blank, or a bare `>`, is in one block."""
    parser = _Parser(lines)
    for number in range(len(lines)):
        parser.read(number)
    return parser.leaves


def verbatim_lines(text: str) -> set[int]:
    """The lines, counted from 0, of fenced code and of HTML blocks longer than a line. A link there is only text."""
    if not re.search("```|~~~|<", text):
        return set()
    leaves = leaves_in(text.split("\n"))
    verbatim = (each for each in leaves if each.kind == "fenced" or (each.kind == "html" and each.end > each.first + 1))
    return {number for leaf in verbatim for number in range(leaf.first, leaf.end)}


def open_fence(text: str) -> Optional[Leaf]:
    """Return the fence that is left open at the end of the text, if there is one."""
    if "```" not in text and "~~~" not in text:
        return None
    last = leaves_in(text.split("\n"))[-1]
    return last if last.closer else None
