"""Add and remove an index's pointers to notes, leaving every other byte as it is."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from memwarden.base.text import indent_of
from memwarden.base.words import shortened
from memwarden.memory.diff import align
from memwarden.memory.inline_entries import Entry, entries_on, without_entries
from memwarden.memory.insertion import insert
from memwarden.memory.layout import text_of
from memwarden.memory.lines import appended, ended, line_end, split_lines
from memwarden.memory.links import DEFINITION, Link, by_line, link_to, links_in, replaced
from memwarden.memory.listing import INDEX
from memwarden.memory.parts import ITEM, Part
from memwarden.memory.tree import Tree

EntryLines = dict[str, list[str]]  # by note
_LONGEST_HOOK = 150  # characters, as the client asks


class EntryText(NamedTuple):
    note: str | None  # only for a plain pointer, which has no fact of its own
    text: str


def as_one_line(text: str) -> str:
    """Words for a line of the index. Three dashes could close what the client takes for frontmatter."""
    return " ".join(re.sub("-{3,}", "—", text.replace("<!--", " ")).split())


def pointer(name: str, title: str, hook: str = "") -> str:
    """An index line in the client's own form."""
    title, hook = (as_one_line(text.replace("](", " ")) for text in (title, hook))
    return f"- {link_to(name, title)}" + (f" — {shortened(hook, _LONGEST_HOOK)}" if hook else "")


def plain_pointers(entry: str) -> list[EntryText]:
    """Each of the entries that share a line."""
    line = entry.strip()
    entries = entries_on(line, links_in(line)) if "\n" not in line else [Entry(None, 0, len(line))]
    notes = [link.target if link and link.kind == "markdown" and is_plain else None for link, _, _, is_plain in entries]
    texts = [line[start:end] for _, start, end, _ in entries] if len(entries) > 1 else [entry]
    return list(map(EntryText, notes, texts))


class _Index:
    def __init__(self, text: str) -> None:
        self.text = text
        self.lines = split_lines(text)
        self.linked = by_line(links_in(text))

    @cached_property
    def _items(self) -> dict[int, Part]:
        """By the position of their first line."""
        return {part.first: part for part in Tree(INDEX, self.text, has_frontmatter=False).parts if part.marker}

    def runs_on_at(self, at: int) -> int | None:
        """If an item starts at line `at`, the first of its further lines that is not indented under it."""
        item, indent = self._items.get(at), indent_of(self.lines[at]) + 1
        further = range(at + 1, item.end if item else at)
        return next((number for number in further if indent_of(self.lines[number]) <= indent), None)

    def entries_at(self, at: int) -> list[Entry]:
        return entries_on(self.lines[at], self.linked[at])

    def entries(self, is_wanted: Callable[[Link], bool] = bool) -> Iterator[tuple[int, list[Entry]]]:
        """Those of each line that has a wanted link."""
        return ((at, self.entries_at(at)) for at, links in self.linked.items() if any(map(is_wanted, links)))

    def _is_pointer(self, at: int) -> bool:
        first = self.entries_at(at)[0] if at in self.linked else None
        return bool(first and first.link and first.link.kind != "mention" and first.is_plain)

    def own_end(self, at: int) -> tuple[int, bool]:
        """Where the lines that belong to line `at` end, and whether other entries stand under it."""
        if not re.match(ITEM, self.lines[at]) or at not in self._items:
            return at + 1, self.lines[at].lstrip().startswith("#")
        end = self.runs_on_at(at) or max(part.end for part in self._items[at].walk())
        child = next(filter(self._is_pointer, range(at + 1, end)), None)
        return child or end, bool(child)

    def whole(self, at: int) -> list[str]:
        return [line.rstrip("\r\n") for line in self.lines[at : self.own_end(at)[0]]]

    def apart(self, at: int, entry: Entry) -> list[str]:
        """One of the entries on a line, on a line of its own."""
        return [f"- {self.lines[at][entry.start : entry.end]}"]


def subjects_of(text: str) -> list[Link]:
    """The links that open entries. The others only cite their notes."""
    return [entry.link for _, entries in _Index(text).entries() for entry in entries if entry.link]


def entries_by_note(text: str) -> EntryLines:
    """For each note, the lines of its first entry; or, if it is only cited, of the first entry that cites it."""
    index = _Index(text)
    own: dict[str, list[str]] = {}
    citing: dict[str, list[str]] = {}
    for at, entries in index.entries():
        pointers = [link for link in index.linked[at] if link.kind == "markdown"]
        for entry in entries:
            if entry.link and entry.link.kind == "markdown" and entry.link.target not in own:
                own[entry.link.target] = index.whole(at) if len(entries) == 1 else index.apart(at, entry)
        is_about_one = len({link.target for link in pointers}) == 1 and not re.match(DEFINITION, index.lines[at])
        for link in pointers:
            if link.target not in own and link.target not in citing:
                citing[link.target] = index.whole(at) if is_about_one else [pointer(link.target, link.label)]
    return citing | own


class Taken(NamedTuple):
    rest: str
    entries: list[list[str]]  # the lines of each


def take_entries(text: str, is_wanted: Callable[[Link], bool], *, keep_words: bool = True) -> Taken:
    """Take out the entries that wanted links open. A line that others stand under stays, with or without its words."""
    index = _Index(text)
    lines, taken = list(index.lines), []
    for at, entries in index.entries(is_wanted):
        line, going = lines[at], {entry for entry in entries if entry.link and is_wanted(entry.link)}
        if not going or not line:
            continue
        if len(going) < len(entries):
            taken += [index.apart(at, entry) for entry in entries if entry in going]
            lines[at] = without_entries(line, entries, going)
            continue
        end, is_needed = index.own_end(at)
        taken.append(index.apart(at, entries[0]._replace(end=entries[-1].end)) if line[0] == "#" else index.whole(at))
        lines[at:end] = [""] * (end - at)
        if is_needed and keep_words:
            lines[at] = replaced(line, (entry.link for entry in going if entry.link), words_of)
        elif is_needed:
            lines[at] = f"{line[: entries[0].start]}…{line[entries[-1].end :]}"
    return Taken("".join(lines), taken)


def lines_beside(text: str, is_wanted: Callable[[Link], bool]) -> list[int]:
    """Where words with no link follow a wanted entry, on its line or running on from it. `take_entries` leaves them."""
    index, numbers = _Index(text), set()
    for at, entries in index.entries(is_wanted):
        wanted = [bool(entry.link and is_wanted(entry.link)) for entry in entries]
        if any(is_it and not following.link for is_it, following in zip(wanted, entries[1:])):
            numbers.add(at + 1)
        if wanted[-1] and (running_on := index.runs_on_at(at)):
            numbers.add(running_on + 1)
    return sorted(numbers)


def words_of(link: Link) -> str:
    return link.label or link.target.removesuffix(".md")


def unlinked(text: str, is_wanted: Callable[[Link], bool], words: Callable[[Link], str] = words_of) -> str:
    """`text` with `words` in place of the wanted links. A link's definition has no words, and goes."""
    lines = split_lines(text)
    for at, links in by_line(link for link in links_in(text) if link.kind != "mention" and is_wanted(link)).items():
        lines[at] = "" if re.match(DEFINITION, lines[at]) else replaced(lines[at], links, words)
    return "".join(lines)


def leads_to(names: Collection[str]) -> Callable[[Link], bool]:
    return lambda link: link.kind == "markdown" and link.target in names


def with_entries(text: str, entries: Iterable[Sequence[str]], earlier: str) -> str:
    """Add entries where they stood in the `earlier` index, and under what they stood under. Others go to the end."""
    source = Tree(INDEX, earlier)
    by_first_line = {part.lines[0].rstrip("\r\n"): part for part in reversed(source.parts)}
    wanted: dict[Part, list[str]] = {}
    rest: list[str] = []
    for entry in entries:
        if top := by_first_line.get(entry[0]):
            end = top.first + len(entry)
            wanted |= {part: part.lines[: end - part.first] for part in top.walk() if part.first < end}
        else:
            rest += entry
    if wanted:
        tree = Tree(INDEX, text)
        insert(tree, source, align(source, tree), wanted, {})
        text = ended(text_of(tree), tree.line_end)
    return appended(text, rest) if text else "".join(line + line_end(earlier) for line in rest)
