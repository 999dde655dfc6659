"""Add and remove an index's pointers to notes, leaving every other byte as it is."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from memwarden.memory.links import Link, link_to, open_fence, pointers_in
from memwarden.memory.listing import INDEX

OVERFLOW = "MEMORY-overflow"
ARCHIVE = "MEMORY-archive.md"


def is_list(name: str) -> bool:
    """Whether a file is the index, or holds lines that were moved out of it."""
    return name == INDEX or (name.startswith((OVERFLOW, ARCHIVE[:-3])) and "/" not in name)


def split_lines(text: str) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, only LF ends one, as for the client."""
    lines = text.split("\n")
    return [line + "\n" for line in lines[:-1]] + ([lines[-1]] if lines[-1] else [])


def line_end(text: str) -> str:
    return "\r\n" if text.partition("\n")[0].endswith("\r") else "\n"


def ended(line: str, end: str) -> str:
    return line if line.endswith("\n") or not line else line + end


def by_line(links: Iterable[Link]) -> dict[int, list[Link]]:
    """Links by the position of their line, counted from 0."""
    grouped: dict[int, list[Link]] = {}
    for link in links:
        grouped.setdefault(link.line - 1, []).append(link)
    return grouped


def pointer(name: str, title: str, hook: str = "") -> str:
    """An index line in the client's own form."""
    hook = " ".join(re.sub(r"<!--|\]\(", " ", hook).split())
    return f"- {link_to(name, title)}" + (f" — {hook if len(hook) <= 150 else hook[:149] + '…'}" if hook else "")


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))


def _nested_end(lines: list[str], at: int, linked: Collection[int]) -> int:
    """Where the lines that are indented under line `at` end, short of any that has a pointer of its own."""
    end = at + 1
    while end < len(lines) and lines[end].strip() and _indent(lines[end]) > _indent(lines[at]) and end not in linked:
        end += 1
    return end


def entries_by_note(text: str) -> dict[str, list[str]]:
    """For each note, its first pointer with the lines under it. One that shares a line gets a line of its own."""
    lines, linked = split_lines(text), by_line(pointers_in(text))
    entries: dict[str, list[str]] = {}
    for at, links in linked.items():
        alone = len({link.target for link in links}) == 1
        for link in links:
            own = lines[at : _nested_end(lines, at, linked)] if alone else [f"- {lines[at][link.start : link.end]}"]
            entries.setdefault(link.target, [line.rstrip("\r\n") for line in own])
    return entries


def _unlinked(line: str, links: list[Link]) -> str:
    pieces, at = [], 0
    for link in links:
        pieces += [line[at : link.start], link.label]
        at = link.end
    return "".join(pieces) + line[at:]


def without_pointers(text: str, names: Collection[str], *, keep_words: bool = True) -> str:
    """Take out the entries of `names`. A line that also points elsewhere stays, with its words if `keep_words`."""
    lines, linked = split_lines(text), by_line(pointers_in(text))
    for at, links in linked.items():
        line, staying = lines[at], [link for link in links if link.target not in names]
        if not staying:
            end = _nested_end(lines, at, linked)
            lines[at:end] = [""] * (end - at)
        elif len(staying) < len(links) and keep_words:
            lines[at] = _unlinked(line, [link for link in links if link.target in names])
        elif len(staying) < len(links):
            lines[at] = (
                "- " + ", ".join(line[link.start : link.end] for link in staying) + line[len(line.rstrip("\r\n")) :]
            )
    return "".join(lines)


def drop_dead_pointers(text: str, names: Collection[str]) -> str:
    """Drop the lines that are only pointers to `names`. Prose, and a line with others under it, just loses the link."""
    lines = split_lines(text)
    for at, links in by_line(pointers_in(text)).items():
        dead = [link for link in links if link.target in names]
        leads = not lines[at][: links[0].start].strip("-*+|0123456789.) \t")
        bare = len(dead) == len(links) and leads and "[[" not in lines[at] and _nested_end(lines, at, ()) == at + 1
        lines[at] = "" if bare else _unlinked(lines[at], dead)
    return "".join(lines)


def appended(text: str, lines: Iterable[str]) -> str:
    """`text` with more lines at its end, outside any code fence that it left open."""
    end, added = line_end(text), list(lines)
    if not added:
        return text
    return ended(text, end) + "".join(line + end for line in [*filter(None, [open_fence(text)]), *added])


def with_entries(text: str, entries: Iterable[list[str]], earlier: str = "") -> str:
    """Add entries, each after the line that it followed in the `earlier` index if that is still there."""
    lines, end = split_lines(text), line_end(text or earlier)
    linked = by_line(pointers_in(text))
    place = {line.rstrip("\r\n"): at for at, line in reversed(list(enumerate(lines))) if line.strip()}
    follows: dict[str, int] = {}
    last = -1
    for line in (line.rstrip("\r\n") for line in split_lines(earlier)):
        follows.setdefault(line, last)
        last = place.get(line, last)
    after: dict[int, list[str]] = {}
    rest = []
    for entry in entries:
        at = follows.get(entry[0])
        if (
            at is None
            or not lines
            or (at < 0 and 0 not in linked)
            or lines[max(at, 0)].lstrip().startswith(("```", "~~~"))
        ):
            rest += entry
        else:
            after.setdefault(_nested_end(lines, at, linked) - 1 if at >= 0 else at, []).extend(
                line + end for line in entry
            )
    merged = after.get(-1, []) + [
        piece for at, line in enumerate(lines) for piece in ([ended(line, end), *after[at]] if at in after else [line])
    ]
    return appended("".join(merged), rest) if text else "".join(line + end for line in rest)


def merge_lines(ours: str, theirs: str, base: str = "") -> str:
    """Our lines, plus those that they added since `base`, less those that they have dropped since."""
    have, before, now = ({line.strip() for line in text.split("\n")} for text in (ours, base, theirs))
    dropped = before - now - {""}
    kept = "".join(line for line in split_lines(ours) if line.strip() not in dropped)
    new = [
        line.rstrip("\r\n")
        for line in split_lines(theirs)
        if line.strip() and line.strip() not in have and line.strip() not in before
    ]
    return with_entries(kept, ([line] for line in new), theirs)
