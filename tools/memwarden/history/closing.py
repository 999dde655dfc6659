"""When an event needs no more review: all that it lost is back or was let go, or its store is as it was before."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache

from memwarden.base.state import Damaged
from memwarden.history.forgotten import forgotten_in
from memwarden.history.lost_text import (
    Loss,
    hashes_of,
    loss_of_event,
    note_hash,
    reachable_in,
    statement_hash,
    text_of,
    words_hashed,
)
from memwarden.history.records import ALERTING, Decision, Event, EventFilter, Versions, net
from memwarden.history.repository import History
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in


def _hashes_in(history: History, files: Versions) -> set[bytes]:
    """Of each statement that they make, and each note that the index leads to."""
    statements = (each for name, version in files.items() for each in statements_in(name, text_of(history, version)))
    hashes = (hashed for each in statements for hashed in hashes_of(each))
    return {*hashes, *map(note_hash, reachable_in(history, files))}


def _is_taken_back(history: History, event: Event, now: Versions) -> bool:
    """Whether each file is as it was before the event. What a loss merely added may stay."""
    pieces = [dated.change for dated in history.snapshots.changes_of_event(event.id)]
    first = {name: old for name, old, _ in reversed(pieces) if event.kind != "loss" or old}
    has_done_something = bool(net(pieces)) or event.kind == "loss" or bool(history.listed.of(event.id))
    return (
        bool(first)
        and has_done_something
        and all((old and old.hash) == (now[name].hash if name in now else None) for name, old in first.items())
    )


def recount(history: History, event: Event, loss: Loss) -> None:
    """Keep an event's counts in step with what it has `loss` of by now."""
    if judged := event.lost:
        decided = max(0, judged.statements - len(loss.statements))
        let_go, settled = min(decided, len(loss.let_go)), max(0, judged.unreachable - len(loss.unreachable))
        if (counts := judged._replace(back=decided - let_go, let_go=let_go, settled_notes=settled)) != judged:
            history.events.set_lost_counts(event.id, counts)


def _recount_in(history: History, store: Store, events: Iterable[Event]) -> None:
    for event in (event for event in events if event.has_lost):
        with suppress(Damaged):  # whoever asks for its statements is told of that
            recount(history, event, loss_of_event(history, event, store))


def close_settled(history: History, store: Store, events: Sequence[Event], budget: int | None = None) -> None:
    """Close those of the `events` that `store` has made up for. It is parsed only if it has at most `budget` bytes."""
    if not events:
        return
    now = history.snapshots.present(store)
    is_quick = budget is None or sum(map(history.copies.size, now.values())) <= budget
    standing = cache(lambda: _hashes_in(history, now))
    forgotten = {words_hashed(statement_hash(each)) for each in forgotten_in(history, store).statements}
    for event in events:
        listed = history.listed.of(event.id)
        undecided = {
            hashed for hashed, is_let_go in listed.items() if not is_let_go and words_hashed(hashed) not in forgotten
        }
        may_be_back = is_quick and history.snapshots.of_event(event.id)[-1:] != [history.snapshots.latest(store)]
        is_decided = bool(listed) and (not undecided or (may_be_back and undecided <= standing()))
        if is_decided or _is_taken_back(history, event, now):
            history.events.mark_reviewed(event, event.revision)
            if is_quick:
                _recount_in(history, store, [event])
            elif not is_decided and (lost := event.lost):  # with its files, all is back
                all_back = lost._replace(back=lost.statements - lost.let_go, settled_notes=lost.unreachable)
                history.events.set_lost_counts(event.id, all_back)


def close_reported(history: History, store: Store, budget: int | None) -> None:
    """What a check does. An event that nobody has been told of stays open, so that no alert is lost."""
    waiting = map(history.events.listed, history.pending.unreviewed(store))
    close_settled(history, store, [event for event in waiting if history.events.revision_seen(event)], budget)


def record_decisions(history: History, store: Store, decisions: Sequence[Decision]) -> list[int]:
    """Once their plan has been applied in `store`. Returns the events that this has closed."""
    waiting = set(history.pending.unreviewed())
    for event, let_go, accepts in decisions:
        history.listed.let_go(event, hashes := set(map(bytes.fromhex, let_go)))
        for other in history.pending.unreviewed(store) if hashes else ():  # it may have been lost twice
            history.listed.let_go(other, hashes & history.listed.of(other).keys())
        if event in waiting:
            history.events.mark_reviewed(history.events.get(event), accepts)
    its_events = waiting.intersection(each.event for each in decisions)
    close_settled(history, store, list(map(history.events.get, sorted(its_events))))
    close_reported(history, store, None)
    decided = [history.events.get(each.event) for each in decisions]
    if any(event.kind == "plan" for event in decided):  # a restore may have been undone
        latest = (each for kind in ALERTING for each in history.events.newest(EventFilter(store, kind=kind), 3, 0))
        decided += [event for event in latest if event.lost and (event.lost.back or event.lost.settled_notes)]
    _recount_in(history, store, decided)
    return sorted(waiting.difference(history.pending.unreviewed()))
