"""Which note each link means, and what can be reached from the index."""

from __future__ import annotations

import posixpath
import re
import sys
from collections.abc import Iterable
from typing import NamedTuple
from unicodedata import normalize

from memwarden.memory.commonmark import verbatim_lines
from memwarden.memory.links import Link, links_in
from memwarden.memory.listing import INDEX, OVERFLOW_TITLE, RESERVED, is_list
from memwarden.memory.notes import TYPES, Note

# A word that cannot be mere prose: it has a hyphen or an underscore, or it follows a backtick or a key such as `f:`.
_SHORTHAND = r"(?:(?<=`)|(?<=\b[a-z]:)|(?<![\w./-])(?=[^\W_]{1,80}(?:[-_]\w|\.md)))[\w-]{1,200}(?:\.md)?(?![\w/-]|\.\w)"


class ResolvedLink(NamedTuple):
    link: Link
    note: str | None  # the one that it means


def _loose(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold().removesuffix(".md")).strip("-")


def _spelling(name: str) -> str:
    """A Mac's disk tells apart neither letter case nor the two ways to write an accent."""
    return normalize("NFC", name).casefold()


def _untyped(name: str) -> str:
    prefix, _, rest = _loose(name).partition("-")
    return rest if prefix in TYPES and rest else _loose(name)


class Graph:
    def __init__(self, notes: dict[str, Note]) -> None:
        self.notes = notes
        # Where two notes claim a name, it goes to the one whose file has it too, else to the older.
        last_wins = sorted(
            notes.values(), key=lambda note: (note.stem == note.title, "/" not in note.name, -note.mtime)
        )
        self._named = {note.fields["name"]: note.name for note in last_wins if note.fields.get("name")}
        self._stems = {note.stem: note.name for note in last_wins}
        self._loose = {_loose(key): name for key, name in (*self._stems.items(), *self._named.items())}
        self._untyped = {_untyped(key): name for key, name in (*self._stems.items(), *self._named.items())}
        self._spellings = {_spelling(name): name for name in notes} if sys.platform == "darwin" else {}
        prefixed = ((re.match(rf"(?:{'|'.join(TYPES)})[-_](.+)", stem), name) for stem, name in self._stems.items())
        self._shorthands = {match[1]: name for match, name in prefixed if match}
        self._links: dict[str, list[ResolvedLink]] = {}

    def find(self, written: str) -> str | None:
        """A note by its `name:`, then by its file name, then loosely."""
        by_path = next((name for name in (written, written + ".md") if name in self.notes), None)
        exact = self._named.get(written) or by_path or self._stems.get(written.removesuffix(".md"))
        return (
            exact
            or (_loose(written) and (self._loose.get(_loose(written)) or self._untyped.get(_untyped(written))))
            or None
        )

    def resolve(self, link: Link, source: str) -> str | None:
        if link.kind == "wiki":
            return self.find(link.target)
        if link.kind == "markdown":
            return link.target if link.target in self.notes else self._spellings.get(_spelling(link.target))
        beside = posixpath.normpath(posixpath.join(posixpath.dirname(source), link.target))
        for name in (beside, link.target, link.target.rpartition("memory/")[2]):
            if name in self.notes:
                return name
        stem = link.target.removesuffix(".md")
        return None if "/" in link.target else self._stems.get(stem) or self._shorthands.get(stem)

    def _links_in_list(self, text: str, source: str) -> list[Link]:
        """A compacted index may name a note without its type prefix. An overflow line's topics name none."""
        links = links_in(text, source)
        if not self._shorthands:
            return links
        linked = {(link.line, at) for link in links for at in range(link.start, link.end)}
        verbatim = verbatim_lines(text)
        for number, line in enumerate(text.split("\n"), 1):
            if number - 1 in verbatim or OVERFLOW_TITLE in line:
                continue
            for word in re.finditer(_SHORTHAND, line):
                if word[0] in self._shorthands and (number, word.start()) not in linked:
                    links.append(Link("mention", word[0], number, *word.span()))
        return links

    def links(self, source: str) -> list[ResolvedLink]:
        if source not in self._links:
            text = self.notes[source].text if source in self.notes else ""
            links = self._links_in_list(text, source) if is_list(source) else links_in(text, source)
            self._links[source] = [ResolvedLink(link, self.resolve(link, source)) for link in links]
        return self._links[source]

    def named_in(self, text: str) -> list[str]:
        """The notes that a piece of the index leads to."""
        return list(filter(None, (self.resolve(link, INDEX) for link in self._links_in_list(text, INDEX))))

    def reach(self, starts: Iterable[str] | None = None) -> set[str]:
        """The notes that can be reached from `starts`, by default from the whole index."""
        waiting = [target for _, target in self.links(INDEX) if target] if starts is None else list(starts)
        reached = {INDEX}
        while waiting:
            if (name := waiting.pop()) not in reached:
                reached.add(name)
                waiting += [target for _, target in self.links(name) if target]
        return reached

    def unreachable(self) -> list[str]:
        reached = self.reach()
        return [
            n
            for n, note in self.notes.items()
            if n not in reached and not n.startswith(RESERVED) and note.stem.upper() != "README"
        ]
