"""The one parser of links. Every pattern is bounded, so time grows in line with the text."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from memwarden.memory.commonmark import verbatim_lines

_CODE_OR_COMMENT = r"``[^`]{1,2000}``|`[^`]{1,2000}`|<!--[^<>]{0,2000}-->"
_WIKI = r"\[\[([^\[\]]{1,200})\]\]"
_INLINE = r"\[((?:\\.|[^\[\]\\]|\[[^\[\]]{0,200}\]){0,1000})\]\(((?:[^()]|\([^()]{0,200}\)){1,1000})\)"
# A link's definition holds an address and perhaps a title. With anything else, as in "[1 March]: frozen", it is text.
_ADDRESS = r"<[^<>]{1,1000}>|(?=\S{0,1000}(?:[/#]|\.[a-zA-Z]))(?=[!-~]|\S{1,1000}\.md\b)\S{1,1000}"
DEFINITION = rf""" {{0,3}}\[(?!\^)([^\[\]]{{1,200}})\]:[ \t]*((?:{_ADDRESS})(?:[ \t]+["'(].{{0,1000}}["')])?)\s*$"""
_MENTION = r"(?<![\w./~-])[\w./~-]{1,300}\.md\b"


class Link(NamedTuple):
    kind: Literal["markdown", "wiki", "mention"]
    target: str  # a name in the store, or for a wiki link or a mention what was written
    line: int
    start: int  # where it stands in its line
    end: int
    label: str = ""


def _resolve(written: str, source: str) -> str | None:
    """The note that a destination names; None for a URL, another kind of file, or a path that leaves the store."""
    path = written.strip()
    path = path[1:].partition(">")[0] if path.startswith("<") else re.split(r"""\s["']""", path)[0].strip()
    path = path if path.lower().endswith(".md") else path.partition("#")[0]
    if "%" in path:
        from urllib.parse import unquote  # slow to import, and seldom needed

        path = unquote(path, errors="surrogateescape")
    if not path.lower().endswith(".md") or re.match(r"[/~]|[A-Za-z][\w+.-]+://|[A-Za-z]:[\\/]|mailto:", path):
        return None
    name = posixpath.normpath(posixpath.join(posixpath.dirname(source), path))
    return None if name.startswith("../") else name


def _blank(match: re.Match[str]) -> str:
    return " " * len(match[0])


def _links_on(line: str, source: str) -> list[Link]:
    """Their line's number is 0."""
    bare = re.sub(_CODE_OR_COMMENT, _blank, line)
    found = [
        Link("wiki", re.split("[|#]", match[1])[0].strip(), 0, *match.span()) for match in re.finditer(_WIKI, bare)
    ]
    # `[[note]](a remark)` is a wiki link and a remark, but a label may well hold a wiki link.
    bare = re.sub(_WIKI, _blank, bare)
    definition = re.match(DEFINITION, bare)
    rest, at = [], 0
    for match in [definition] if definition else re.finditer(_INLINE, bare):
        if target := _resolve(match[2], source):
            found.append(Link("markdown", target, 0, *match.span(), line[match.start(1) : match.end(1)]))
            rest.append(line[at : match.start()].ljust(match.end() - at))
            at = match.end()
    mentions = re.finditer(_MENTION, "".join(rest) + line[at:])
    return found + [Link("mention", match[0], 0, *match.span()) for match in mentions]


_links_on_short = lru_cache(maxsize=2048)(_links_on)  # the versions of an index share most of their lines


def links_in(text: str, source: str = "") -> list[Link]:
    """The links in the file named `source`. A mention, such as a bare or backticked `x.md`, is only a hint."""
    verbatim = verbatim_lines(text)
    return [
        Link(kind, target, number, start, end, label)
        for number, line in enumerate(text.split("\n"), 1)
        if ("]" in line or ".md" in line) and number - 1 not in verbatim
        for kind, target, _, start, end, label in (_links_on_short if len(line) < 2000 else _links_on)(line, source)
    ]


def pointers_in(text: str, source: str = "") -> list[Link]:
    """The Markdown links to notes."""
    return [link for link in links_in(text, source) if link.kind == "markdown"]


def targets_in(text: str) -> list[str]:
    return list(dict.fromkeys(link.target for link in pointers_in(text)))


def _destination(name: str) -> str:
    from urllib.parse import quote  # slow to import, and no hook that only reads needs it

    return "".join(c if c.isalnum() else quote(c, errors="surrogateescape") for c in name)


def link_to(name: str, label: str) -> str:
    """A link that `links_in` reads back as `name`."""
    label = " ".join(re.sub(r"[\[\]`\\<>]", " ", label).split())[:200]
    return f"[{label}]({_destination(name)})"


def by_line(links: Iterable[Link]) -> dict[int, list[Link]]:
    """Links by the position of their line, counted from 0."""
    grouped: dict[int, list[Link]] = {}
    for link in links:
        grouped.setdefault(link.line - 1, []).append(link)
    return grouped


def replaced(line: str, links: Iterable[Link], replacement: Callable[[Link], str]) -> str:
    """A line with other text in the place of each of `links`."""
    pieces, at = [], 0
    for link in sorted(links, key=lambda link: link.start):
        if link.start >= at:  # one inside another goes with that
            pieces += [line[at : link.start], replacement(link)]
            at = link.end
    return "".join(pieces) + line[at:]


def relink(text: str, source: str, new_name: Callable[[Link], str | None]) -> str:
    """Point each link for which there is a `new_name` at that note, changing nothing but its destination."""
    lines = text.split("\n")

    def redirected(link: Link) -> str:
        name, written = str(new_name(link)), lines[link.line - 1][link.start : link.end]
        path = posixpath.relpath(f"/{name}", f"/{posixpath.dirname(source)}")
        if link.kind != "markdown":
            return written.replace(link.target, name[:-3] if link.kind == "wiki" else path, 1)
        label = written.index("[") + len(link.label) + 3
        old = re.match(r"""(\s*)(?:<[^>]*>|.*?(?=#|\s["']|\)$|\s*$))""", written[label:])
        assert old
        return written[:label] + old[1] + _destination(path) + written[label + old.end() :]

    for at, links in by_line(filter(new_name, links_in(text, source))).items():
        lines[at] = replaced(lines[at], links, redirected)
    return "\n".join(lines)
