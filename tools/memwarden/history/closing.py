"""When an event needs no more review: all that it lost is back or was let go, or its store is as it was before."""

from __future__ import annotations

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from memwarden.base.state import Damaged
from memwarden.history.forgotten import forgotten_in
from memwarden.history.lost_text import (
    Loss,
    hashes_of,
    loss_of_event,
    note_hash,
    reachable_in,
    statement_hash,
    words_hashed,
)
from memwarden.history.plans import Plan
from memwarden.history.records import ALERTING, Decision, Event, EventFilter, Versions, net
from memwarden.history.repository import History
from memwarden.history.texts import text_of
from memwarden.memory.listing import is_markdown
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in


class Settled(NamedTuple):
    event: int | None  # the plan's
    closed: list[int]  # the events that need no more review
    reopened: list[int]  # and those that need it again, since the plan has undone their review


def _hashes_in(history: History, files: Versions) -> set[bytes]:
    """Of each statement that they make, and each note that the index leads to."""
    statements = (each for name, version in files.items() for each in statements_in(name, text_of(history, version)))
    hashes = (hashed for each in statements for hashed in hashes_of(each))
    others = (name for name in files if not is_markdown(name))
    return {*hashes, *map(note_hash, {*reachable_in(history, files), *others})}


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


def _event_of(history: History, plan: Plan, origin: str) -> int | None:
    """A plan that writes nothing gets an event too if it decides something, so that it can be undone."""
    if plan.lets_go:
        return history.events.add_plan(plan.store, time.time(), plan.title, origin, plan.undoes)
    return None


def _record(history: History, store: Store, decision: Decision, plan: int | None) -> None:
    hashes = set(map(bytes.fromhex, decision.let_go))
    let_go = {decision.event: hashes}
    for other in history.pending.unreviewed(store) if hashes else ():  # it may have been lost twice
        let_go.setdefault(other, hashes & history.listed.of(other).keys())
    for event, its in let_go.items():
        history.listed.let_go(event, its)
        if plan:
            history.answers.note(plan, event, its, came_back=False)
    if plan:
        history.answers.note(plan, decision.event, map(bytes.fromhex, decision.back), came_back=True)
    if (decided := history.events.get(decision.event)).alerts:
        history.events.mark_reviewed(decided, decision.accepts)


def record_decisions(history: History, plan: Plan, event: int | None, origin: str) -> Settled:
    """Record what a plan has decided, once it has been applied. `event` is its own, if it wrote anything."""
    store, waiting = plan.store, set(history.pending.unreviewed())
    event = event or _event_of(history, plan, origin)
    reopened = history.answers.take_back(plan.undoes) if plan.undoes else []
    for decision in plan.decisions:
        _record(history, store, decision, event)
    if event and plan.answers_news:
        history.news.answer(plan.answers_news, event)
    its_events = waiting.intersection(each.event for each in plan.decisions)
    close_settled(history, store, list(map(history.events.get, sorted(its_events))))
    close_reported(history, store, None)
    closed = sorted(waiting.difference(history.pending.unreviewed()))
    if event and plan.decisions:
        history.answers.note_closed(event, closed)
    decided = {*(each.event for each in plan.decisions), *reopened}
    _recount_in(history, store, [*map(history.events.get, sorted(decided)), *_lately_mended(history, plan)])
    return Settled(event, closed, [each for each in history.pending.unreviewed() if each in reopened])


def _lately_mended(history: History, plan: Plan) -> list[Event]:
    """A restore may have been undone in part."""
    if not any(history.events.get(each.event).kind == "plan" for each in plan.decisions):
        return []
    latest = (each for kind in ALERTING for each in history.events.newest(EventFilter(plan.store, kind=kind), 3, 0))
    return [event for event in latest if event.lost and (event.lost.back or event.lost.settled_notes)]
