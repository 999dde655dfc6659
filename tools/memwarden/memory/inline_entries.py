"""The entries on one line. A compacted index puts several there, each with its own words.

A link opens an entry if nothing but a marker, a short label or a separator stands before it. Any other link only cites
its note, and the words around it belong to the line.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from memwarden.memory.links import DEFINITION, Link
from memwarden.memory.terms import negations_in

MARKER = re.compile(r"[\s>]{0,40}(?:(?:#{1,6}|[-*+]|\d{1,9}[.)])\s{1,8})?(?:\[[ xX]\] )?")
_COMMANDS = "always|must|only|avoid|prefer|immer|toujours|siempre"  # and any negation
_NO_RULE = rf"(?!.*\b(?:{_COMMANDS})\b|\W{{0,4}}(?:use|run|keep|ask) )"
_UNSPACED_SENTENCE = r"[\u3040-\u9fff]{12}"  # told from a label by its length; slow to compile, and seldom needed
_LABEL = rf"{_NO_RULE}(?:\S{{1,40}} ){{0,2}}\S{{1,40}}?(?::[*_]{{0,2}}| ?[—–→]| ->?) +"
_LEAD_IN = re.compile(rf"(?i)(?P<label>{_LABEL})?(?P<see>(?:see|read)(?: also)? )?[\W\d_]{{0,24}}")
_LONGEST_LEAD_IN = 160
_DIVIDER = re.compile(r" {1,3}[·•|｜] {1,3}| ?[・｜] ?(?=[*_`]{0,3}$)")
_COMMA = re.compile(r"(?:[,;、，；]| [/+]| and|(?<=\)) |^ ) {0,3}(?=[*_`]{0,3}$)")


class Entry(NamedTuple):
    link: Link | None  # None for words that lead to no note
    start: int
    end: int
    is_plain: bool = False  # no word stands before its link


def _lead_in(text: str) -> re.Match[str] | None:
    found = _LEAD_IN.fullmatch(text) if len(text) <= _LONGEST_LEAD_IN else None
    label = found["label"] if found else None
    is_a_rule = label and (negations_in(label) or (not label.isascii() and re.search(_UNSPACED_SENTENCE, label)))
    return None if is_a_rule else found


def _has_words(lead_in: re.Match[str]) -> bool:
    return bool(lead_in["label"] or lead_in["see"])


def _outermost(links: Iterable[Link]) -> Iterator[Link]:
    end = 0
    for link in sorted(links, key=lambda link: link.start):
        if link.start >= end:
            end = link.end
            yield link


def _next_entry(line: str, link: Link, after: int, follows_an_entry: bool) -> tuple[int, Entry] | None:
    """If `link` opens another entry: where the one before it ends, and the new one."""
    gap_start = max(after, link.start - _LONGEST_LEAD_IN)
    gap = line[gap_start : link.start]
    separators = [*_DIVIDER.finditer(gap)][-1:] + ([*_COMMA.finditer(gap)] if follows_an_entry else [])
    for separator in separators:
        if lead_in := _lead_in(gap[separator.end() :]):
            entry = Entry(link, gap_start + separator.end(), len(line), not _has_words(lead_in))
            return gap_start + separator.start(), entry
    return None


def _entries_between(line: str, links: list[Link], start: int) -> list[Entry]:
    lead_in = _lead_in(line[start : links[0].start]) if links else None
    entries = [Entry(links[0], start, len(line), not _has_words(lead_in)) if lead_in else Entry(None, start, len(line))]
    for at, link in enumerate(links):
        previous = links[at - 1] if at else None
        follows_an_entry = previous is not None and entries[-1].link == previous
        found = link != entries[0].link and _next_entry(
            line, link, previous.end if previous else start, follows_an_entry
        )
        if found:
            entries[-1:] = [entries[-1]._replace(end=found[0]), found[1]]
    label_is_the_lines = len(entries) > 1 and all(entry.is_plain for entry in entries[1:])
    if lead_in and label_is_the_lines:
        entries[0] = entries[0]._replace(start=start + len(lead_in["label"] or ""), is_plain=True)
    return entries


def _with_inline_entries(line: str, entries: list[Entry]) -> Iterator[Entry]:
    """What divides the pointers of a line also sets apart words that have no link: they may be a rule of their own."""
    between = (line[one.end : other.start] for one, other in zip(entries, entries[1:]) if one.link and other.link)
    dividers = set(filter(_DIVIDER.fullmatch, between))
    for entry in entries:
        for found in _DIVIDER.finditer(line, entry.link.end, entry.end) if entry.link and dividers else ():
            is_in_code = line.count("`", entry.start, found.start()) % 2
            if found[0] in dividers and not is_in_code and found.end() < entry.end:
                yield entry._replace(end=found.start())
                entry = Entry(None, found.end(), entry.end)
        yield entry


def _entries_in_row(line: str, links: list[Link]) -> list[Entry]:
    """A row is one entry, of the first link that opens a cell; unless several share that cell."""
    for link in links[:20]:
        start, end = line.rfind("|", 0, link.start) + 1, (line + "|").find("|", link.end)
        cell = line[:end].rstrip()
        entries = _entries_between(cell, [each for each in links if link.start <= each.start < end], start + 1)
        if entries[0].link:
            return entries if len(entries) > 1 else [entries[0]._replace(start=0, end=len(line))]
    return [Entry(None, 0, len(line))]


def entries_on(line: str, links: Iterable[Link]) -> list[Entry]:
    """At least one. `links` are those of the line."""
    line, outermost = line.rstrip(), list(_outermost(links))
    if re.match(DEFINITION, line):
        return [Entry(None, 0, len(line))]
    if line.lstrip().startswith("|"):
        return _entries_in_row(line, outermost)
    marker = MARKER.match(line)
    return list(_with_inline_entries(line, _entries_between(line, outermost, marker.end() if marker else 0)))


def without_entries(line: str, entries: list[Entry], going: Collection[Entry]) -> str:
    """The line with the others of its `entries`, separated as they were."""
    pieces: list[str] = []
    for at, entry in enumerate(entries):
        if entry not in going:
            pieces.append(line[entries[at - 1].end if pieces else entry.start : entry.end])
    return line[: entries[0].start] + "".join(pieces) + line[entries[-1].end :]
