"""Lost statements as the passages that a person reads and decides on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memwarden.base.files import decode_saved, encode
from memwarden.base.records import Json, fields_of
from memwarden.history.lost_text import Loss
from memwarden.history.rules.statements import Lost
from memwarden.memory.parts import Part, parents_of
from memwarden.memory.statements import Statement
from memwarden.restore.excerpts import EarlierFiles, Excerpt, excerpts_of
from memwarden.restore.placement import as_text

_LONGEST = 2000  # characters of lost text, which about fill a screen


class Passage(NamedTuple):
    """Neighbouring statements, with what they need in order to make sense. With none, it is a note's lost entry."""

    event: int
    file: str
    line: int
    text: str
    statements: list[int]  # their numbers in `show --lost`, the most important first
    keys: list[str]  # which, unlike the numbers, stay the same if the event does more
    lead: str  # the most important of them
    importance: int
    outdated: bool  # probably: it reports progress, or a newer value has taken its place
    nearest: list[Statement]  # what memory says now that is like it
    superseded: bool = False  # each of its statements now stands with another value
    pieces: Sequence[Passage] = ()  # the same, as single paragraphs, items, rows and code blocks

    @property
    def id(self) -> str:
        return f"{self.event}.{self.statements[0] if self.statements else self.file}"

    def to_json(self) -> Json:
        nearest = [{"file": each.file, "line": each.line, "text": each.text} for each in self.nearest]
        return {"id": self.id} | fields_of(self, without=("pieces", "keys", "lead", "nearest")) | {"nearest": nearest}


def lost_entry(event: int, note: str) -> Passage:
    """All of a note is out of Claude's reach, which matters as much as a rule."""
    return Passage(event, note, 0, "", [], [], "nothing leads to it any more", 4, False, [])


def _section(part: Part) -> Part | None:
    return next((parent for parent in part.ancestors() if parent.kind == "heading"), None)


def _lead(lost: list[Lost]) -> str:
    """A line of code says little without its heading."""
    first = lost[0].statement
    heading = first.under.rpartition("\n")[2] if first.kind == "code" else ""
    return ": ".join(filter(None, [heading, first.text]))


def _passage(event: int, excerpt: Excerpt, lost: dict[str, tuple[int, Lost]]) -> Passage:
    its = sorted(lost[key] for keys in excerpt.wanted.values() for key in keys)
    first = its[0][1].statement
    parts = (*excerpt.wanted, *parents_of(excerpt.wanted))
    neighbours = {each.key: "" for part in parts for each in part.statements if each.key in lost}
    return Passage(
        event=event,
        file=first.file,
        line=min(part.first for part in excerpt.wanted) + 1,
        text=decode_saved(encode(as_text(excerpt, neighbours))),
        statements=[number for number, _ in its],
        keys=[each.statement.key for _, each in its],
        lead=_lead([each for _, each in its]),
        importance=max(each.importance for _, each in its),
        outdated=all(each.is_outdated for _, each in its),
        nearest=list(dict.fromkeys(each.nearest for _, each in its if each.nearest)),
        superseded=all(each.changed for _, each in its),
    )


def _groups(excerpt: Excerpt, lost: dict[str, tuple[int, Lost]]) -> Iterator[dict[Part, list[str]]]:
    """By section, a screen at a time. A statement with a newer value is kept apart, unless it is a line of code."""
    sizes: dict[tuple[Part | None, bool], int] = {}
    groups: dict[tuple[Part | None, bool], dict[Part, list[str]]] = {}
    for part, keys in excerpt.wanted.items():
        superseded = [key for key in keys if lost[key][1].changed and part.kind != "code"]
        for its in filter(None, [superseded, [key for key in keys if key not in superseded]]):
            kind = _section(part), all(lost[key][1].is_outdated for key in its)
            size = sum(len(lost[key][1].statement.text) + 20 for key in its)
            if kind in groups and sizes[kind] + size > _LONGEST:
                yield groups.pop(kind)
            sizes[kind] = size + (sizes[kind] if kind in groups else 0)
            groups.setdefault(kind, {}).setdefault(part, []).extend(its)
    yield from groups.values()


def passages_of(event: int, loss: Loss, versions: EarlierFiles) -> Iterator[Passage]:
    """`versions` are those that the event replaced."""
    yield from (lost_entry(event, name) for name in loss.unreachable)
    lost = {each.statement.key: (number, each) for number, each in (*loss.let_go, *loss.statements.items())}
    by_file: dict[str, list[Statement]] = {}
    for each in loss.statements.values():
        by_file.setdefault(each.statement.file, []).append(each.statement)
    for name, statements in by_file.items():
        for excerpt in excerpts_of(name, versions.get(name, ()), statements):
            for group in _groups(excerpt, lost):
                singles = (Excerpt(excerpt.version, {part: keys}) for part, keys in group.items() if len(group) > 1)
                pieces = [_passage(event, single, lost) for single in singles]
                yield _passage(event, Excerpt(excerpt.version, group), lost)._replace(pieces=pieces)
