"""The parts of a file, which are the nodes of its tree: what each says, and which others it gives a meaning to."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Literal

from memwarden.memory.commonmark import Leaf
from memwarden.memory.links import pointers_in
from memwarden.memory.listing import is_list
from memwarden.memory.statements import Context, Kind, Statement, sentence_ends

# A label is a bold line, which serves as a heading. A header is a table's. An item is the text that opens a list item.
PartKind = Literal[
    "root", "heading", "label", "paragraph", "item", "header", "row", "code", "comment", "rule", "definition"
]
PROSE = ("label", "paragraph", "item")

ITEM = r"[ \t]*(?:[-*+]|\d{1,9}[.)])(?:\s|$)"
INLINE_LABEL = r"\*\*[^*]{1,60}(?::\*\*|\*\*:)"
LINE_OPENING = re.compile(r"[>\s]*(?:(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|(?=\s*$)))?")  # all that stands before its words
ONLY_MARKS = re.compile(r"[-=*_:|> \t\r\n]*$")
_MARGIN = re.compile(r"([> ]*)((?:[-*+]|\d{1,9}[.)])(?: {1,4}|$))?")
_OPENS_WITH_A_LABEL = re.compile(rf"[>\s]*{INLINE_LABEL}")
_OPENS_IN_BOLD = re.compile(r"[>\s]*\*\*[^*\[]{1,60}\*\*")
_FEW_WORDS = re.compile(r"[>\s]*(?:[^\s.!?。！？\[]{1,20}(?:\s+|$)){1,4}$")
_LABEL_LEVEL = 7  # below every heading; a label that ends in a colon is lower still


def _sentences(text: str) -> list[tuple[int, str]]:
    """Each sentence, with the number of line ends before it."""
    sentences = []
    start = below = 0
    for end in sentence_ends(text):
        if sentence := " ".join(text[start:end].split()):
            sentences.append((below, sentence))
        below += text.count("\n", start, end)
        start = end
    return sentences


_sentences_of_short_text = lru_cache(maxsize=2048)(_sentences)  # the versions of a file share most of their paragraphs


def bare(line: str) -> str:
    """A line of prose without its indent, the marks of its quotes and its item's marker."""
    return LINE_OPENING.sub("", line, count=1)


class Part:
    """A block of a file, or a run of lines in a paragraph that is read by itself.

    Its parent is what it needs in order to make sense. Its position and context stay as parsed when the tree is edited.
    """

    parent: Part | None = None
    depth = 0  # how many parents it has, without the root
    context: Context = ()
    under = ""  # the headings above it, a line for each
    above: Part | None = None  # the part that it followed in the file
    gap = ""  # the blank lines between that one and this
    gap_below: str | None = None  # None if it was the last

    def __init__(self, kind: PartKind, file: str, first: int, lines: list[str], leaf: Leaf) -> None:
        self.kind = kind
        self.file = file
        self.first = first  # the position of its first line, counted from 0
        self.lines = lines  # as written, with their ends; those of its children are not among them
        self.leaf = leaf
        self.children: list[Part] = []
        self.margin = ""  # the indent and the marks of quotes before it
        self.marker = ""  # if it opens a list item, the bullet or number and the space after it
        if lines:
            self._find_margin()

    def _find_margin(self) -> None:
        line = self.lines[0].expandtabs(4).rstrip("\r\n")
        may_look_like_an_item = self.kind == "rule" or (self.kind == "code" and self.leaf.kind == "indented")
        if may_look_like_an_item or (self.kind == "heading" and not self.leaf.start):
            line = line[: self.leaf.start]
        if found := _MARGIN.match(line):
            self.margin, self.marker = found.groups("")

    def __repr__(self) -> str:
        return f"<{self.kind} {self.text[:40]!r}>"

    @property
    def text(self) -> str:
        return "".join(self.lines)

    @property
    def end(self) -> int:
        return self.first + len(self.lines)

    @property
    def is_fenced(self) -> bool:
        return self.leaf.kind == "fenced"

    @cached_property
    def ends_in_a_colon(self) -> bool:
        return self.kind in PROSE and self.lines[-1].rstrip("*_ \t\r\n").endswith((":", "："))

    @cached_property
    def level(self) -> int:
        """A heading's or a label's; 0 for any other part."""
        if self.kind == "label":
            return _LABEL_LEVEL + self.ends_in_a_colon
        if self.kind != "heading":
            return 0
        if self.leaf.kind == "underlined":
            return 1 if "=" in self.lines[-1] else 2
        marks = re.search("#+", self.lines[0])
        return len(marks[0]) if marks else 0

    def ancestors(self) -> Iterator[Part]:
        """The nearest first, without the root."""
        part = self.parent
        while part and part.parent:
            yield part
            part = part.parent

    def walk(self) -> Iterator[Part]:
        """This part and all that stand under it, in order."""
        waiting = [self]
        while waiting:
            part = waiting.pop()
            yield part
            waiting += reversed(part.children)

    def with_lines(self, lines: list[str]) -> Part:
        """Return a copy that has other lines, and no children."""
        other = copy.copy(self)
        other.children = []
        other.rewrite(lines)
        return other

    def rewrite(self, lines: list[str]) -> None:
        """The lines must make the same kind of part."""
        self.lines = lines
        for name in ("statements", "key", "ends_in_a_colon", "level"):
            self.__dict__.pop(name, None)

    # What it says.

    @cached_property
    def statements(self) -> list[Statement]:
        if self.kind in PROSE or (self.kind == "comment" and len(self.lines) == 1):
            return self._sentences()
        if self.kind in ("code", "comment"):
            texts = ((at, self._unquoted(self.lines[at])) for at in self.code_lines)
            return [self._line_statement(at, text, "code") for at, text in texts if text]
        if self.kind in ("heading", "header"):
            return [self._line_statement(0, " ".join(bare(self.lines[0]).split()).strip("# "), "heading")]
        if self.kind == "row" and not ONLY_MARKS.match(self.lines[0]):
            return [self._line_statement(0, self._unquoted(self.lines[0]), "row")]
        return []

    @cached_property
    def key(self) -> str:
        return " ".join(statement.key for statement in self.statements)

    @property
    def code_lines(self) -> range:
        """The positions among its lines of those that are no fence."""
        if not self.is_fenced:
            return range(len(self.lines))
        return range(1, len(self.lines) if self.leaf.closer else len(self.lines) - 1)

    def _unquoted(self, line: str) -> str:
        for _ in range(self.leaf.quotes):
            line = line.lstrip().removeprefix(">")
        return " ".join(line.split())

    def _about(self, text: str) -> str | None:
        if "]" not in text or not is_list(self.file):
            return None
        return next((link.target for link in pointers_in(text, self.file)), None)

    def _line_statement(self, at: int, text: str, kind: Kind) -> Statement:
        number = self.first + at + 1
        about = self._about(text) if kind == "row" else None
        under = "" if kind == "heading" else self.under
        return Statement(self.file, number, text, kind, (number, number), about, under, self.context)

    def _sentences(self) -> list[Statement]:
        text = "\n".join(bare(line.rstrip("\n")) for line in self.lines)
        span = (self.first + 1, self.end)
        about = self._about(text)
        sentences = _sentences_of_short_text(text) if len(text) < 2000 else _sentences(text)
        return [
            Statement(self.file, self.first + 1 + below, sentence, "prose", span, about, self.under, self.context)
            for below, sentence in sentences
        ]

    # What it gives a meaning to.

    def holds(self, part: Part, is_next: bool) -> bool:
        """Whether a later `part` stands under this one. `is_next` says that no other part is between the two."""
        if not part.margin.startswith(self.margin):
            return False
        if self.marker:
            is_introduced = self.ends_in_a_colon and part.kind in ("code", "header") and not part.marker
            return is_introduced or part.margin.startswith("  ", len(self.margin))
        if self.kind in ("heading", "label"):
            return part.margin != self.margin or bool(part.marker) or not self._is_ended_by(part)
        if self.kind == "header":
            return part.kind == "row"
        return self.kind == "root" or (self.kind == "paragraph" and self._leads_in_to(part, is_next))

    def _is_ended_by(self, part: Part) -> bool:
        """For a heading or a label."""
        if part.level:
            return part.level <= self.level
        if self.kind == "heading":
            return False
        is_another_label = self.ends_in_a_colon and bool(_OPENS_WITH_A_LABEL.match(part.lines[0]))
        return part.kind == "rule" or is_another_label

    def _leads_in_to(self, part: Part, is_next: bool) -> bool:
        """A colon introduces a list, or whatever comes next. A few words, or a bold opening, introduce only a list."""
        if self.ends_in_a_colon:
            is_next_paragraph = is_next and part.kind in ("paragraph", "row")
            return bool(part.marker) or is_next_paragraph or part.kind in ("code", "header", "comment")
        is_in_its_list = bool(part.marker) or (not is_next and part.kind in ("code", "comment"))
        if not is_in_its_list:
            return False
        return bool(_OPENS_IN_BOLD.match(self.lines[0]) or (len(self.lines) == 1 and _FEW_WORDS.match(self.lines[0])))


def parents_of(parts: Iterable[Part]) -> list[Part]:
    """Return all that the parts stand under, each once, without the root."""
    found: dict[Part, None] = {}
    for part in parts:
        for parent in part.ancestors():
            if parent in found:
                break
            found[parent] = None
    return list(found)
