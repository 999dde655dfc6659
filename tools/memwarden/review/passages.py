"""Lost statements as the passages that a person reads and decides on."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memwarden.base.files import decode_saved, encode
from memwarden.base.records import Json, fields_of
from memwarden.history.lost_text import Loss
from memwarden.history.rules.statements import Lost
from memwarden.memory.parts import Part, parents_of
from memwarden.memory.statements import Statement, twin_identity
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
    statements: list[int]  # their numbers in `show --lost`, the most important first
    identities: list[str]  # which, unlike the numbers, stay the same if the event does more
    lead: str  # the most important of them
    importance: int
    outdated: bool  # probably: it reports progress, or a newer value has taken its place
    nearest: list[Statement]  # what memory says now that is like it
    superseded: bool = False  # each of its statements now stands with another value
    pieces: Sequence[Passage] = ()  # the same, as single paragraphs, items, rows and code blocks

    @property
    def id(self) -> str:
        return f"{self.event}.{self.statements[0] if self.statements else self.file}"

    @property
    def keys(self) -> list[str]:
        return [identity.partition("\n")[0] for identity in self.identities]

    def to_json(self) -> Json:
        nearest = [{"file": each.file, "line": each.line, "text": each.text} for each in self.nearest]
        fields = fields_of(self, without=("pieces", "identities", "lead", "nearest"))
        return {"id": self.id} | fields | {"nearest": nearest}


def lost_entry(event: int, note: str) -> Passage:
    """All of a note is out of Claude's reach, which matters as much as a rule."""
    return Passage(event, note, 0, "", [], [], "nothing leads to it any more", 4, False, [])


def _section(part: Part) -> Part | None:
    return next((parent for parent in part.ancestors() if parent.kind == "heading"), None)


def _find(lost: Numbered, part: Part, key: str) -> tuple[int, Lost] | None:
    """Return the lost statement that the part makes with those words."""
    return lost.get(twin_identity(key, part.file, part.context)) or lost.get(key)


def _lead(lost: list[Lost]) -> str:
    """A line of code says little without its heading, and a twin could be taken for the other."""
    first = lost[0].statement
    heading = first.under.rpartition("\n")[2] if first.kind == "code" or first.is_twin else ""
    return ": ".join(filter(None, [heading, first.text]))


def _passage(event: int, excerpt: Excerpt, lost: Numbered) -> Passage:
    its = sorted(found for part, keys in excerpt.wanted.items() for key in keys if (found := _find(lost, part, key)))
    first = its[0][1].statement
    parts = (*excerpt.wanted, *parents_of(excerpt.wanted))
    neighbours = {each.key: "" for part in parts for each in part.statements if _find(lost, part, each.key)}
    return Passage(
        event=event,
        file=first.file,
        line=min(part.first for part in excerpt.wanted) + 1,
        text=decode_saved(encode(as_text(excerpt, neighbours))),
        statements=[number for number, _ in its],
        identities=[each.statement.identity for _, each in its],
        lead=_lead([each for _, each in its]),
        importance=max(each.importance for _, each in its),
        outdated=all(each.is_outdated for _, each in its),
        nearest=list(dict.fromkeys(each.nearest for _, each in its if each.nearest)),
        superseded=all(each.changed for _, each in its),
    )


def _groups(excerpt: Excerpt, lost: Numbered) -> Iterator[dict[Part, list[str]]]:
    """By section, a screen at a time. A statement with a newer value is kept apart, unless it is a line of code."""
    sizes: dict[tuple[Part | None, bool], int] = {}
    groups: dict[tuple[Part | None, bool], dict[Part, list[str]]] = {}
    for part, keys in excerpt.wanted.items():
        by_key = {key: found[1] for key in keys if (found := _find(lost, part, key))}
        superseded = {key: each for key, each in by_key.items() if each.changed and part.kind != "code"}
        others = {key: each for key, each in by_key.items() if key not in superseded}
        for its in filter(None, [superseded, others]):
            kind = _section(part), all(each.is_outdated for each in its.values())
            size = sum(len(each.statement.text) + 20 for each in its.values())
            if kind in groups and sizes[kind] + size > _LONGEST:
                yield groups.pop(kind)
            sizes[kind] = size + (sizes[kind] if kind in groups else 0)
            groups.setdefault(kind, {}).setdefault(part, []).extend(its)
    yield from groups.values()


def passages_of(event: int, loss: Loss, versions: EarlierFiles) -> Iterator[Passage]:
    """`versions` are those that the event replaced."""
    yield from (lost_entry(event, name) for name in loss.unreachable)
    lost = {each.statement.identity: (number, each) for number, each in (*loss.let_go, *loss.statements.items())}
    by_file: dict[str, list[Statement]] = {}
    for each in loss.statements.values():
        by_file.setdefault(each.statement.file, []).append(each.statement)
    for name, statements in by_file.items():
        for excerpt in excerpts_of(name, versions.get(name, ()), statements):
            for group in _groups(excerpt, lost):
                singles = (Excerpt(excerpt.version, {part: keys}) for part, keys in group.items() if len(group) > 1)
                pieces = [_passage(event, single, lost) for single in singles]
                yield _passage(event, Excerpt(excerpt.version, group), lost)._replace(pieces=pieces)
