"""Lost statements as the questions that a person reads and decides on. Each is about one change."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memwarden.base.files import decode_saved, encode
from memwarden.base.records import Json
from memwarden.history.lost_text import Loss
from memwarden.history.rules.replacements import Replacement
from memwarden.history.rules.statements import Lost
from memwarden.history.showing import Showing
from memwarden.memory.listing import is_markdown
from memwarden.memory.parts import Part, parents_of
from memwarden.memory.statements import Statement, running_text, twin_identity
from memwarden.restore.excerpts import EarlierFiles, Excerpt, excerpts_of
from memwarden.restore.placement import as_text

_LONGEST = 2000  # characters of lost text, which about fill a screen

Numbered = dict[str, tuple[int, Lost]]  # by identity


class Passage(NamedTuple):
    """Neighbouring statements, with what they need in order to make sense. With none, it is a note's lost entry."""

    event: int
    file: str
    line: int
    text: str
    lost: Sequence[tuple[int, Lost]]  # with their numbers in `show --lost`, the most important first
    replacement: str | None = None  # what stands in its place
    follows: str = ""  # if it stood in the middle of a paragraph, the sentence before it
    blocks: Sequence[Passage] = ()  # the same, as single paragraphs, items, rows and code blocks
    is_a_piece: bool = False  # of a larger change, so it can only come back beside the replacement

    @property
    def statements(self) -> list[int]:
        return [number for number, _ in self.lost]

    @property
    def identities(self) -> list[str]:
        """Unlike the numbers, they stay the same if the event does more."""
        return [each.statement.identity for _, each in self.lost]

    @property
    def id(self) -> str:
        return f"{self.event}.{self.lost[0][0] if self.lost else self.file}"

    @property
    def keys(self) -> list[str]:
        return [each.statement.key for _, each in self.lost]

    @property
    def lead(self) -> str:
        """Its most important statement. A line of code says little without its heading, and so does a twin."""
        if not self.lost:
            return "nothing leads to it any more" if is_markdown(self.file) else "the file is gone"
        first = self.lost[0][1].statement
        heading = first.under.rpartition("\n")[2] if first.kind == "code" or first.is_twin else ""
        return ": ".join(filter(None, [heading, first.text]))

    @property
    def importance(self) -> int:
        """A note that is out of Claude's reach matters as much as a rule."""
        return max((each.importance for _, each in self.lost), default=4)

    @property
    def outdated(self) -> bool:
        """Whether it probably is: it reports progress, or a newer value has taken its place."""
        return bool(self.lost) and all(each.is_outdated for _, each in self.lost) and not self.was_brought_back

    @property
    def is_a_rule(self) -> bool:
        return any(each.is_a_rule for _, each in self.lost)

    @property
    def was_brought_back(self) -> bool:
        return any(each.was_brought_back for _, each in self.lost)

    @property
    def comes_back_with_many(self) -> bool:
        return all(each.comes_back_with_many for _, each in self.lost)

    @property
    def replacing(self) -> Sequence[Statement]:
        replacement = self.lost[0][1].replacement if self.replacement else None
        return replacement.new if replacement else ()

    @property
    def nearest(self) -> list[Statement]:
        """What memory says now that is like it."""
        return list(dict.fromkeys(each.nearest for _, each in self.lost if each.nearest))

    @property
    def pieces(self) -> Sequence[Passage]:
        """Its blocks; or the sentences of its one paragraph. A block of code is not divided."""
        if self.blocks or len(self.lost) < 2 or self.lost[0][1].statement.kind == "code":
            return self.blocks
        in_order = sorted(self.lost, key=lambda pair: self.text.find(pair[1].statement.text[:30]))
        piece = self._replace(follows="", is_a_piece=self.replacement is not None)
        return [
            piece._replace(line=its.statement.line, text=f"{its.statement.text}\n", lost=[(number, its)])
            for number, its in in_order
        ]

    def to_json(self) -> Json:
        return {
            "id": self.id,
            "event": self.event,
            "file": self.file,
            "line": self.line,
            "text": self.text,
            "statements": self.statements,
            "importance": self.importance,
            "outdated": self.outdated,
            "superseded": bool(self.lost) and all(each.changed for _, each in self.lost),
            "replacement": self.replacement,
            "rule": self.is_a_rule,
            "brought_back_before": self.was_brought_back,
            "nearest": [{"file": each.file, "line": each.line, "text": each.text} for each in self.nearest],
        }


def _section(part: Part) -> Part | None:
    return next((parent for parent in part.ancestors() if parent.kind == "heading"), None)


def _find(lost: Numbered, part: Part, key: str) -> tuple[int, Lost] | None:
    """Return the lost statement that the part makes with those words."""
    return lost.get(twin_identity(key, part.file, part.context)) or lost.get(key)


def _sentence_before(part: Part, wanted: Sequence[str]) -> str:
    keys = [each.key for each in part.statements]
    at = keys.index(wanted[0])
    return part.statements[at - 1].text if at and part.statements[0].kind == "prose" else ""


class _Passages:
    """Those of one event."""

    def __init__(self, event: int, loss: Loss, showing: Showing) -> None:
        self._event, self._showing = event, showing
        self._lost = {each.statement.identity: (number, each) for number, each in loss.statements.items()}
        self._not_standing = self._lost | {each.statement.identity: (number, each) for number, each in loss.let_go}

    def _passage(self, excerpt: Excerpt, replacement: str | None) -> Passage:
        wanted = excerpt.wanted
        found = (_find(self._lost, part, key) for part, keys in wanted.items() for key in keys)
        its = sorted(dict(filter(None, found)).items())
        statements = ((part, each.key) for part in parents_of(wanted) for each in part.statements)
        left_out = {key for part, key in statements if _find(self._not_standing, part, key)}
        first = min(wanted, key=lambda part: part.first)
        text = self._showing.text(decode_saved(encode(as_text(excerpt, left_out))))
        follows = self._showing.text(_sentence_before(first, wanted[first]))
        return Passage(self._event, first.file, first.first + 1, text, its, replacement, follows)

    def _with_blocks(self, excerpt: Excerpt, replacement: str | None) -> Passage:
        singles = [
            Excerpt(excerpt.version, {part: lost})
            for part, keys in excerpt.wanted.items()
            if (lost := [key for key in keys if _find(self._lost, part, key)])
        ]
        blocks = (self._passage(single, replacement) for single in singles if singles[1:])
        pieces = [block._replace(is_a_piece=replacement is not None) for block in blocks]
        return self._passage(excerpt, replacement)._replace(blocks=pieces)

    def _removed(self, excerpt: Excerpt) -> Iterator[Passage]:
        """By section, a screen at a time. What is outdated, or holds a secret, or was brought back is kept apart."""
        sizes: dict[object, int] = {}
        groups: dict[object, dict[Part, list[str]]] = {}
        for part, keys in excerpt.wanted.items():
            found = {key: pair[1] for key in keys if (pair := _find(self._lost, part, key)) and not pair[1].is_replaced}
            for has_a_secret in (False, True):
                its = {key: each for key, each in found.items() if each.has_a_secret == has_a_secret}
                if not its:
                    continue
                is_outdated = all(each.is_outdated for each in its.values())
                kind = _section(part), is_outdated, has_a_secret, any(each.was_brought_back for each in its.values())
                size = sum(len(each.statement.text) + 20 for each in its.values())
                if kind in groups and sizes[kind] + size > _LONGEST:
                    yield self._with_blocks(Excerpt(excerpt.version, groups.pop(kind)), None)
                sizes[kind] = size + (sizes[kind] if kind in groups else 0)
                groups.setdefault(kind, {}).setdefault(part, []).extend(its)
        yield from (self._with_blocks(Excerpt(excerpt.version, group), None) for group in groups.values())

    def _replaced(self, excerpt: Excerpt) -> Iterator[Passage]:
        """Each has all that gave way, also what was only reworded, since that is what `y` puts back."""
        groups: dict[Replacement, dict[Part, list[str]]] = {}
        for part, keys in excerpt.wanted.items():
            for key in keys:
                if (pair := _find(self._lost, part, key)) and pair[1].is_replaced and pair[1].replacement:
                    groups.setdefault(pair[1].replacement, {}).setdefault(part, []).append(key)
        holders = {each: part for part in excerpt.version.parts for each in part.statements} if groups else {}
        for replacement, wanted in groups.items():
            for each in replacement.old:
                if (holder := holders.get(each)) and not _find(self._not_standing, holder, each.key):
                    wanted.setdefault(holder, []).append(each.key)
            in_order = {
                part: [each.key for each in part.statements if each.key in keys] for part, keys in wanted.items()
            }
            new = self._showing.text(running_text(replacement.new))
            yield self._with_blocks(Excerpt(excerpt.version, in_order), new)

    def of_excerpt(self, excerpt: Excerpt) -> Iterator[Passage]:
        yield from self._removed(excerpt)
        yield from self._replaced(excerpt)


def passages_of(event: int, loss: Loss, versions: EarlierFiles, showing: Showing) -> Iterator[Passage]:
    """`versions` are those that the event replaced."""
    yield from (Passage(event, name, 0, "", []) for name in loss.unreachable)
    by_file: dict[str, list[Statement]] = {}
    for each in loss.statements.values():
        by_file.setdefault(each.statement.file, []).append(each.statement)
    passages = _Passages(event, loss, showing)
    for name, statements in by_file.items():
        for excerpt in excerpts_of(name, versions.get(name, ()), statements):
            yield from passages.of_excerpt(excerpt)
