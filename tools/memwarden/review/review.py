"""A review: the notes, the passages and the decisions of some events. Every way of reviewing uses this."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from memwarden.base.records import Json, to_json
from memwarden.check.check import check
from memwarden.events.event import lost_by
from memwarden.history.lost_text import Loss, note_hash, statement_hash
from memwarden.history.news import most_important_first, news_of
from memwarden.history.note_changes import NoteChange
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
        return sum(len(passage.lost) for passage in self.passages)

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
    news: Sequence[NoteChange] = ()

    def to_json(self) -> Json:
        causes = {"causes": [[event.id for event in cause.events] for cause in self.causes]}
        kinds = ("events", "notes", "passages", "decisions")
        losses = {kind: to_json([each for cause in self.causes for each in getattr(cause, kind)]) for kind in kinds}
        return causes | losses | {"news": to_json(self.news)}


def _rank(passage: Passage) -> tuple[bool, bool, int, int]:
    return not passage.was_brought_back, passage.outdated, -passage.importance, passage.line


def _notes(run: Run, event: Event, loss: Loss) -> list[Note]:
    by_file: dict[str, list[Passage]] = {}
    versions = replaced_files(run.history, event) if loss.statements else {}
    for passage in sorted(passages_of(event.id, loss, versions, run.showing(event.store)), key=_rank):
        by_file.setdefault(passage.file, []).append(passage)
    return [Note(event, file, passages) for file, passages in by_file.items()]


def _decisions(event: Event, loss: Loss) -> Iterator[Decided]:
    for decision, its in (("back", loss.back), ("let go", loss.let_go)):
        yield from (Decided(event.id, number, each.statement.file, decision) for number, each in its)


def _without(loss: Loss, hashes: set[bytes]) -> Loss:
    statements = {n: each for n, each in loss.statements.items() if statement_hash(each.statement) not in hashes}
    return loss._replace(statements=statements, unreachable=[n for n in loss.unreachable if note_hash(n) not in hashes])


def review_of(run: Run, events: Sequence[Event], asked_later: dict[str, set[bytes]] | None = None) -> Cause:
    """What was lost twice is asked about once, with the later event. `asked_later` is by store, and is added to."""
    cause = Cause(list(events), [], [])
    asked_later = {} if asked_later is None else asked_later
    for event in sorted(events, key=lambda event: event.id, reverse=True):
        loss, asked = lost_by(run, event, destination(run, event)), asked_later.setdefault(event.store.path, set())
        cause.notes[:0] = _notes(run, event, _without(loss, asked))
        cause.decisions[:0] = _decisions(event, loss)
        asked |= loss.hashes
    cause.notes.sort(key=lambda note: (*_rank(note.passages[0])[:3], -note.statements))
    return cause


def is_shown_by(news: NoteChange, replacing: Collection[tuple[str, str]]) -> bool:
    """Whether all of it is among the replacements that questions show, which are given by file and key."""
    is_among = (change.new and (news.file, change.new.key) in replacing for change in news.changes)
    return not news.sign and all(is_among)


def _is_in(store: Store, only: Store | None) -> bool:
    """A project includes its subagents."""
    return not only or (store.belongs_with(only) if only.kind == "project" else store.path == only.path)


def stores_in(run: Run, only: Store | None) -> list[Store]:
    return [store for store in run.stores(emptied=True) if _is_in(store, only)]


def waiting_news(run: Run, only: Store | None) -> list[NoteChange]:
    with_news = run.history.pending.news()
    stores = (store for store in stores_in(run, only) if store.path in with_news) if with_news else ()
    return most_important_first(each for store in stores for each in news_of(run.history, store))


def review(run: Run, number: int | None, only: Store | None) -> Review:
    """Of an event and those with the same cause; or of all that waits, with the news."""
    waiting = check(run).unreviewed
    groups = by_cause(waiting) if number is None else [with_one_cause(run, run.history.events.get(number))]
    asked_later: dict[str, set[bytes]] = {}
    causes = []
    for group in reversed(groups):
        if events := [event for event in group if event.id == number or _is_in(event.store, only)]:
            causes.append(review_of(run, events, asked_later))
    causes.reverse()
    causes.sort(key=lambda cause: not any(passage.was_brought_back for passage in cause.passages))
    run.mark_shown(event for cause in causes for event in cause.events)
    replacing = {(each.file, each.key) for cause in causes for passage in cause.passages for each in passage.replacing}
    news = waiting_news(run, only) if number is None else []
    return Review(causes, [each for each in news if not is_shown_by(each, replacing)])
