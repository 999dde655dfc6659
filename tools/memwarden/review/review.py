"""A review: the notes, the passages and the decisions of some events. Every way of reviewing uses this."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memwarden.base.records import Json, to_json
from memwarden.check.check import check
from memwarden.events.event import lost_by
from memwarden.history.lost_text import Loss, note_hash, statement_hash
from memwarden.history.records import Event
from memwarden.memory.stores import Store
from memwarden.report.causes import by_cause
from memwarden.restore.event import destination
from memwarden.restore.excerpts import replaced_files
from memwarden.review.ack import with_one_cause
from memwarden.review.passages import Passage, passages_of
from memwarden.run import Run


class Note(NamedTuple):
    event: Event
    file: str
    passages: list[Passage]  # the most important first, the outdated ones last

    @property
    def statements(self) -> int:
        return sum(len(passage.statements) for passage in self.passages)

    @property
    def outdated(self) -> bool:
        return self.passages[0].outdated

    def to_json(self) -> Json:
        ids = [passage.id for passage in self.passages]
        counts = {"statements": self.statements, "outdated": self.outdated, "passages": ids}
        return {"event": self.event.id, "store": self.event.store.path, "file": self.file} | counts


class Decided(NamedTuple):
    event: int
    statement: int
    file: str
    decision: str  # back, or let go


class Cause(NamedTuple):
    """The events that are decided together."""

    events: list[Event]
    notes: list[Note]  # those with something undecided, the most important first
    decisions: list[Decided]

    @property
    def passages(self) -> list[Passage]:
        return [passage for note in self.notes for passage in note.passages]


class Review(NamedTuple):
    causes: list[Cause]

    def to_json(self) -> Json:
        causes = {"causes": [[event.id for event in cause.events] for cause in self.causes]}
        kinds = ("events", "notes", "passages", "decisions")
        return causes | {
            kind: to_json([each for cause in self.causes for each in getattr(cause, kind)]) for kind in kinds
        }


def _rank(passage: Passage) -> tuple[bool, int, int]:
    return passage.outdated, -passage.importance, passage.line


def _notes(run: Run, event: Event, loss: Loss) -> list[Note]:
    by_file: dict[str, list[Passage]] = {}
    versions = replaced_files(run.history, event) if loss.statements else {}
    for passage in sorted(passages_of(event.id, loss, versions), key=_rank):
        by_file.setdefault(passage.file, []).append(passage)
    return [Note(event, file, passages) for file, passages in by_file.items()]


def _decisions(event: Event, loss: Loss) -> Iterator[Decided]:
    for decision, its in (("back", loss.back), ("let go", loss.let_go)):
        yield from (Decided(event.id, number, each.statement.file, decision) for number, each in its)


def _without(loss: Loss, hashes: set[bytes]) -> Loss:
    statements = {n: each for n, each in loss.statements.items() if statement_hash(each.statement) not in hashes}
    return loss._replace(statements=statements, unreachable=[n for n in loss.unreachable if note_hash(n) not in hashes])


def review_of(run: Run, events: Sequence[Event]) -> Cause:
    """What came back and was lost again is asked about once, with the later event."""
    cause = Cause(list(events), [], [])
    asked_later: dict[str, set[bytes]] = {}  # by store
    for event in sorted(events, key=lambda event: event.id, reverse=True):
        loss, asked = lost_by(run, event, destination(run, event)), asked_later.setdefault(event.store.path, set())
        cause.notes[:0] = _notes(run, event, _without(loss, asked))
        cause.decisions[:0] = _decisions(event, loss)
        asked |= loss.hashes
    cause.notes.sort(key=lambda note: (*_rank(note.passages[0])[:2], -note.statements))
    return cause


def review(run: Run, number: int | None, only: Store | None) -> Review:
    """Of an event and those with the same cause; or of all that waits. A project includes its subagents."""

    def is_wanted(event: Event) -> bool:
        return (
            not only
            or event.id == number
            or (event.store.belongs_with(only) if only.kind == "project" else event.store == only)
        )

    waiting = check(run).unreviewed
    groups = by_cause(waiting) if number is None else [with_one_cause(run, run.history.events.get(number))]
    causes = [review_of(run, events) for group in groups if (events := list(filter(is_wanted, group)))]
    run.mark_shown(event for cause in causes for event in cause.events)
    return Review(causes)
