"""Judge what has been recorded: raise losses, and count what each loss and each consolidation has lost.

Anybody may judge, but only a check of every store moves the marks from which the next judgement starts. A loss that
another command has raised stays provisional: it is judged afresh until someone has been told of it. So no amount of
looking can cut one loss into pieces that each seem harmless, or make a loss of a move that was only half done.
"""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Sequence
from typing import NamedTuple

from memwarden.base.files import read_file
from memwarden.history.lost_text import (
    Loss,
    is_quick_to_judge,
    loss_of_changes,
    loss_of_event,
    taking_changes,
)
from memwarden.history.recent_changes import ChangesToJudge
from memwarden.history.records import Author, Change, DatedChange, Event, LostCounts, Size, Snapshot, Version
from memwarden.history.replaced import WRITTEN_LATE, LateWrite, note_read
from memwarden.history.repository import History
from memwarden.history.rules.loss import SENSITIVITIES, Cause, causes_of_loss
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store

HOOK_BUDGET = 300_000  # the bytes that a hook may parse, which takes about a third of a second


class Verdict(NamedTuple):
    store: Store
    causes: list[Cause]  # none if it is no loss
    pieces: set[int]  # the events that the loss is made of
    provisional: set[int]  # the losses that were raised earlier from the same changes
    open_loss: int | None  # an unreviewed loss that it adds to
    unseen_emptying: Snapshot | None  # an index that was emptied behind a symlink, where no file of the store changed
    files: set[str]  # those that it is about


def _shrinking(history: History, changes: Sequence[DatedChange]) -> list[DatedChange]:
    """Of one file's changes, those that made it smaller; or, if none did, all that replaced some of it."""
    replacing = [dated for dated in changes if history.taken.anything(dated.change)]
    return [d for d in replacing if history.copies.size(d.change.new) < history.copies.size(d.change.old)] or replacing


def _shortenings(judged: ChangesToJudge) -> set[int]:
    """The quiet events that did nothing but take lines out of the index, as is done after each note that goes."""
    events = {snapshot.event for snapshot, _ in judged.changes}
    index_only = events - {snapshot.event for snapshot, change in judged.changes if change.name != INDEX}
    shorter = (b for a, b in zip(judged.snapshots, judged.snapshots[1:]) if (b.size.lines or 0) < (a.size.lines or 0))
    return {snapshot.event for snapshot in shorter if snapshot.event and snapshot.event in index_only}


def _pieces(history: History, judged: ChangesToJudge, names: Collection[str], open_loss: int | None) -> set[int]:
    by_name: dict[str, list[DatedChange]] = {}
    for dated in judged.changes:
        if dated.change.name in names:
            by_name.setdefault(dated.change.name, []).append(dated)
    pieces = {dated.snapshot.event or 0 for changes in by_name.values() for dated in _shrinking(history, changes)}
    first = min([*pieces, *filter(None, [open_loss])], default=0)
    return pieces | {event for event in _shortenings(judged) if event > first}


def judge(history: History, store: Store, sensitivity: str, is_timer: bool) -> Verdict:
    """What protection has put back must not hide the rest, so a loss without it is one while any of it is lost."""
    verdict = _verdict(history, judged := ChangesToJudge(history, store, is_timer), sensitivity)
    if verdict.causes or not (unprotected := judged.without_protection()):
        return verdict
    without = _verdict(history, unprotected, sensitivity)
    changes = [dated for dated in unprotected.changes if dated.snapshot.event in without.pieces]
    loss = loss_of_changes(history, store, changes) if changes else Loss({}, [])
    is_still_lost = loss.unreachable or any(each.statement.file in without.files for each in loss.statements.values())
    return without if is_still_lost else verdict


def can_judge_quickly(history: History, store: Store, budget: int) -> bool:
    changes = history.snapshots.quiet_changes(store, history.snapshots.mark_of(store, "checked"))
    changes += (
        each for event in history.events.unassessed(store) for each in history.snapshots.changes_of_event(event.id)
    )
    if not is_quick_to_judge(history, store, changes, budget):
        return False
    open_loss = history.events.open_loss(store, after=history.snapshots.mark_of(store, "judged"))
    may_add_to_it = open_loss and taking_changes(history, changes)
    return not may_add_to_it or is_quick_to_judge(
        history, store, history.snapshots.changes_of_event(open_loss or 0), budget
    )


def _verdict(history: History, judged: ChangesToJudge, sensitivity: str) -> Verdict:
    store = judged.store
    provisional = history.events.provisional_losses(store)
    open_loss = history.events.open_loss(store, after=judged.starts.timer)
    if not (gathered := judged.summary(losing=open_loss is not None)):
        return Verdict(store, [], set(), provisional, None, None, set())
    summary, dropped_a_link = gathered
    causes = causes_of_loss(summary, SENSITIVITIES[sensitivity])
    # Once it is a loss, every note that went belongs to it.
    names = {outcome.name for outcome in summary.outcomes if outcome.went and outcome.period != "month"}.union(
        *causes.values()
    )
    names |= dropped_a_link if "unreachable" in causes else set()
    pieces = _pieces(history, judged, names, open_loss) if causes else set()
    emptying = judged.emptying if "index" in causes else None
    return Verdict(
        store,
        list(causes),
        pieces,
        provisional,
        open_loss,
        emptying if emptying and not emptying.event else None,
        names,
    )


def assess(history: History, event: Event, causes: Sequence[str] = ()) -> Event:
    """Count what a consolidation or a loss has lost. If that is more than someone was told, it is reported again."""
    before = event.lost
    listed = history.listed.of(event.id)
    has_been_seen = history.events.revision_seen(event) > 0
    if not has_been_seen:
        history.listed.withdraw(event.id)
    loss = loss_of_event(history, event)
    history.listed.add(event.id, loss.hashes)
    lost = LostCounts(
        len(loss.statements), len(loss.unreachable), sorted({*causes, *(before.causes if before else ())})
    )
    if before and (before.back or before.let_go):
        back, let_go = len(loss.back), len(loss.let_go)
        lost = lost._replace(statements=lost.statements + back + let_go, back=back, let_go=let_go)
    is_worse = bool(loss.hashes - listed.keys())
    if is_worse and event.kind == "consolidation" and (before or has_been_seen):
        history.events.report_again(event.id)
    if lost != before:
        history.events.set_lost_counts(event.id, lost)
        history.events.write_diff(event.id)
    return history.events.get(event.id)


def record_verdict(history: History, verdict: Verdict) -> None:
    store, causes, pieces, provisional, open_loss, unseen_emptying, _ = verdict
    if unseen_emptying:
        pieces = pieces | {event := history.events.add_change(store, unseen_emptying.time)}
        history.snapshots.set_event(unseen_emptying, event)
    for event in provisional - pieces:
        history.events.retract_loss(event)
    if pieces:
        number = open_loss or max(pieces & provisional or pieces)
        if pieces != {number} or number not in provisional:
            history.events.fold_into_loss(number, pieces)
            history.events.write_diff(number)
        assess(history, history.events.get(number), causes)
    for consolidation in history.events.unassessed(store):
        assess(history, consolidation)


def record_late_write(history: History, write: LateWrite) -> None:
    """What was written into a file after a plan had replaced it is a loss, however little it is."""
    store, now = history.stores.get(write.store).store, time.time()
    late = Version(history.copies.keep(read_file(os.path.realpath(write.link), truncate=True)), write.status.st_mode)
    if not history.snapshots.has_held(store, write.name, late.hash):
        latest, present = history.snapshots.latest(store), history.snapshots.present(store).get(write.name)
        event = history.events.add_earlier(store, "loss", now, f"{WRITTEN_LATE} {write.name} as it was replaced")
        snapshot = Snapshot(0, event, now, latest.size if latest else Size(0, 0), Author(), None)
        history.snapshots.add_out_of_order(store, snapshot, [Change(write.name, late, present)], "plan")
        if not loss_of_event(history, history.events.get(event)).statements:
            history.events.retract_loss(event)
        else:
            assess(history, history.events.get(event))
    history.commit()
    note_read(write)
