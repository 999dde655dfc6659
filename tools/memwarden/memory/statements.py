"""A file as statements: its sentences, list items, table rows and lines of code."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Literal, NamedTuple

from memwarden.base.errors import Usage
from memwarden.memory.entries import ITEM
from memwarden.memory.links import DEFINITION, OPENS_A_FENCE, pointers_in, scan
from memwarden.memory.listing import is_list
from memwarden.memory.notes import frontmatter
from memwarden.memory.terms import is_cjk

Kind = Literal["prose", "row", "code", "heading", "description"]

_HEADING = r" {0,3}#{1,6}\s"
_RULE = r"[-=*_:|> \t\r]*$"  # also a blank line, and the line under a table's header
_STANDS_ALONE = re.compile(rf"{_HEADING}|\s*\||{_RULE}|{DEFINITION}")
_LABEL, _LINK = r"\*\*[^*]{1,60}(?::\*\*|\*\*:)", r"\[[^\]]{1,300}\]\("
_STARTS_A_PARAGRAPH = re.compile(rf"[>\s]{{0,40}}(?:{ITEM}|{_LABEL}|{_LINK})")
_MARKER = re.compile(r"[>\s]*(?:(?:[-*+]|\d{1,9}[.)])[ \t]+)?")
_NO_ABBREVIATION = r"(?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\bincl)(?<!\bapprox)(?<!\b[A-Z])"
_SENTENCE_END = re.compile(rf"""(?=[.!?]){_NO_ABBREVIATION}[.!?]["'”)*_]{{0,3}}\s+(?![a-z\s])|[。！？]\s*""")
# Marks that change what is said: a one-letter flag, a number's sign, a comparison, C++ and C#, a tick and a cross.
_SIGNS = re.compile(
    r"(?=[-+#<>=!≤≥≠✅❌✓✗🚫])"
    r"(?:(?<![\w-])-[A-Za-z]\b|(?<![\w-])[-+](?=\d)|(?<= )[<>]=?(?= ?\d| )|[=!]=|(?<=\w)(?:\+\+|#(?!\w))|[≤≥≠✅❌✓✗🚫])"
)
_UNDERLINE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*$")
_DESTINATION = re.compile(r"\]\([^()]{0,300}\.md(?:#[^()]{0,200})?\)")


class Statement(NamedTuple):
    file: str
    line: int
    text: str
    kind: Kind
    lines: tuple[int, int]  # the first and last of its paragraph, item or row
    about: str | None = None  # in a list, the note that its entry points to
    under: str = ""  # the headings above it, a line for each

    @property
    def prose(self) -> str:
        """Its text without the destinations of links, which change whenever a note is renamed."""
        return _DESTINATION.sub("]", self.text) if "](" in self.text else self.text

    @property
    def key(self) -> str:
        """What is the same for two statements that differ only in case, markup, and punctuation that is no sign."""
        return " ".join([*re.findall(r"[^\W_]+", (prose := self.prose).casefold()), *_SIGNS.findall(prose)])


def key_of(text: str) -> str:
    return Statement("", 0, text, "prose", (0, 0)).key


def finder(given: str) -> Callable[[str], bool]:
    """Whether a text holds the `given` words in a row, whatever their case and markup. The last may be begun only."""
    words = re.findall(r"[^\W_]+", given.casefold())
    if len("".join(words)) < (3 if given.isascii() else 2):
        raise Usage(f"{given!r} is too little to look for", hint="give some words of the statement")
    start = "" if is_cjk(words[0][0]) else r"(?<![^\W_])"
    end = r"(?![^\W_])" if words[-1][-1].isdigit() else ""  # port 80 is not port 8080
    pattern = re.compile(start + r"[\W_]+".join(map(re.escape, words)) + end)
    return lambda text: bool(pattern.search(text.casefold()))


def _about(file: str, text: str) -> str | None:
    return next((link.target for link in pointers_in(text, file)), None) if is_list(file) else None


def _sentence_ends(text: str) -> list[int]:
    return [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]


def sentences_as_written(lines: Sequence[str]) -> list[str]:
    """A paragraph or an item in pieces that join to its very text: its marker, then each of its statements."""
    markers = [len(line) - len(_MARKER.sub("", line, count=1)) for line in lines]
    text, bare = "\n".join(lines), "\n".join(line[skipped:] for line, skipped in zip(lines, markers))
    before = list(accumulate(markers))  # by line, how much of `text` is not in `bare`
    cuts, start, row = [0, markers[0]], 0, 0
    for end in _sentence_ends(bare):
        row += bare.count("\n", start, end)
        if bare[start:end].strip():
            cuts.append(end + before[row])
        start = end
    return [text[first:last] for first, last in zip(cuts, [*cuts[1:-1], len(text)])]


def _split(text: str) -> list[tuple[int, str]]:
    """Each sentence, with the number of line ends before it."""
    sentences, below, start = [], 0, 0
    for end in _sentence_ends(text):
        if sentence := " ".join(text[start:end].split()):
            sentences.append((below, sentence))
        below, start = below + text.count("\n", start, end), end
    return sentences


_split_short = lru_cache(maxsize=2048)(_split)  # the versions of a file share most of their paragraphs


def _sentences(file: str, first_line: int, lines: list[str], under: str) -> list[Statement]:
    """Those of one paragraph or item, whose lines are joined first."""
    text, span = "\n".join(lines), (first_line, first_line + len(lines) - 1)
    about = _about(file, text) if "]" in text else None
    sentences = _split_short(text) if len(text) < 2000 else _split(text)
    return [Statement(file, first_line + below, sentence, "prose", span, about, under) for below, sentence in sentences]


def is_underlined(line: str, following: str) -> bool:
    """Whether a line is a heading in the older style, and not a sentence with a rule after it."""
    return (
        bool(_UNDERLINE.match(following)) and line[:1].isalnum() and len(line) < 80 and line.rstrip()[-1] not in ".!?。"
    )


def _alone(file: str, number: int, line: str, is_prose: bool, following: str, under: str) -> Iterator[Statement]:
    """A line that is not part of a paragraph or an item, if it says anything."""
    text = " ".join(line.split())
    if not is_prose:
        if text and not re.match(OPENS_A_FENCE, text):
            yield Statement(file, number, text, "code", (number, number), None, under)
    elif (
        re.match(_HEADING, line)
        or is_underlined(line, following)
        or ("|" in line and "|" in following and re.match(_RULE, following))
    ):
        yield Statement(file, number, text.strip("# "), "heading", (number, number))
    elif not re.match(_RULE, line) and not re.match(DEFINITION, line):
        yield Statement(file, number, text, "row", (number, number), _about(file, line), under)


def heading_level(line: str, following: str) -> int:
    if is_underlined(line, following):
        return 1 if "=" in following else 2
    return len(line.split()[0])


def body_start(text: str) -> int:
    """Where the frontmatter ends. A file that merely opens with a rule has none."""
    fields, start = frontmatter(text)
    return start if fields else 0


def statements_in(file: str, text: str, skipping: Collection[str] = ()) -> list[Statement]:
    """In order, `skipping` each paragraph or item that has only such lines."""
    found, start = [], body_start(text)
    if description := frontmatter(text).fields.get("description"):  # the only field that says anything
        number = text.count("\n", 0, text[:start].lower().find("description")) + 1
        found.append(Statement(file, number, description, "description", (number, number)))
    scanned, offset = [*scan(text[start:]), ("", True, ""), ("", True, "")], text.count("\n", 0, start) + 1
    paragraph: list[str] = []
    headings, under = dict[int, str](), ""
    for at, (line, is_prose, _) in enumerate(scanned[:-1]):
        is_a_title = is_prose and not paragraph and is_underlined(line, scanned[at + 1][0])
        stands_alone = not is_prose or is_a_title or _STANDS_ALONE.match(line)
        if paragraph and (stands_alone or _STARTS_A_PARAGRAPH.match(line)):
            if not skipping or any(each[0] not in skipping for each in scanned[at - len(paragraph) : at]):
                found += _sentences(file, offset + at - len(paragraph), paragraph, under)
            paragraph = []
        if stands_alone:
            found += (
                _alone(file, offset + at, line, is_prose, scanned[at + 1][0], under) if line not in skipping else ()
            )
            if is_a_title or (is_prose and re.match(_HEADING, line)):
                level = heading_level(line, scanned[at + 1][0])
                headings = {n: text for n, text in headings.items() if n < level} | {level: line.strip("# \r")[:200]}
                under = "\n".join(headings.values())
        else:
            paragraph.append(_MARKER.sub("", line, count=1))
    return found
