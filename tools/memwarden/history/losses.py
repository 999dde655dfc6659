"""Judge what has been recorded: raise losses, and count what each loss and each consolidation has cost.

Anybody may judge, but only a check of every store moves the marks from which the next judgement starts. A loss that a
mere look has raised stays provisional: it is judged afresh until someone has been told of it. So no amount of looking
can cut one loss into pieces that each seem harmless, or make a loss of a move that was only half done.
"""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from memwarden.history.access import History
from memwarden.history.harm import Cost, cost_of, cost_of_changes, reachable_at, text_of
from memwarden.history.records import DatedChange, Event, Harm, Snapshot
from memwarden.history.rules.loss import SENSITIVITIES, Cause, causes_of_loss
from memwarden.history.rules.wording import Lost, count_statements
from memwarden.history.spans import Happenings
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store

__all__ = [
    "Cost",
    "Lost",
    "assess",
    "cost_of",
    "cost_of_changes",
    "count_statements",
    "judge",
    "reachable_at",
    "record_verdict",
    "text_of",
]


class Verdict(NamedTuple):
    store: Store
    causes: list[Cause]  # none if it is no loss
    pieces: set[int]  # the events that the loss is made of
    provisional: set[int]  # the losses that looks have raised from the same changes
    open_loss: int | None  # an unreviewed loss that it adds to
    unseen_emptying: Snapshot | None  # an index that was emptied behind a symlink, where no file of the store changed


def _harmful(history: History, changes: Sequence[DatedChange]) -> list[DatedChange]:
    """Of one file's changes, those that made it smaller; or, if none did, all that replaced some of it."""
    replacing = [dated for dated in changes if dated.change.old]
    return [d for d in replacing if history.copies.size(d.change.new) < history.copies.size(d.change.old)] or replacing


def _shortenings(happenings: Happenings) -> set[int]:
    """The quiet events that did nothing but take lines out of the index, as is done after each note that goes."""
    events = {snapshot.event for snapshot, _ in happenings.changes}
    index_only = events - {snapshot.event for snapshot, change in happenings.changes if change.name != INDEX}
    shorter = (b for a, b in pairwise(happenings.snapshots) if (b.size.lines or 0) < (a.size.lines or 0))
    return {snapshot.event for snapshot in shorter if snapshot.event and snapshot.event in index_only}


def _pieces(history: History, happenings: Happenings, names: Collection[str], open_loss: int | None) -> set[int]:
    by_name: dict[str, list[DatedChange]] = {}
    for dated in happenings.changes:
        if dated.change.name in names:
            by_name.setdefault(dated.change.name, []).append(dated)
    pieces = {dated.snapshot.event or 0 for changes in by_name.values() for dated in _harmful(history, changes)}
    first = min([*pieces, *filter(None, [open_loss])], default=0)
    return pieces | {event for event in _shortenings(happenings) if event > first}


def judge(history: History, store: Store, sensitivity: str, is_timer: bool) -> Verdict:
    happenings = Happenings(history, store, is_timer)
    provisional = history.events.provisional_losses(store)
    open_loss = history.events.open_loss(store, after=happenings.starts.timer)
    if not (gathered := happenings.span(losing=open_loss is not None)):
        return Verdict(store, [], set(), provisional, None, None)
    span, dropped_a_link = gathered
    causes = causes_of_loss(span, SENSITIVITIES[sensitivity])
    # Once it is a loss, every note that went belongs to it.
    names = {fate.name for fate in span.fates if fate.went and fate.period != "month"}.union(*causes.values())
    names |= dropped_a_link if "unreachable" in causes else set()
    pieces = _pieces(history, happenings, names, open_loss) if causes else set()
    emptying = happenings.emptying if "index" in causes else None
    return Verdict(
        store, list(causes), pieces, provisional, open_loss, emptying if emptying and not emptying.event else None
    )


def assess(history: History, event: Event, causes: Sequence[str] = ()) -> Event:
    """Count what a consolidation or a loss has cost. If that is more than someone was told, it is news again."""
    cost, before = cost_of(history, event), event.harm
    harm = Harm(len(cost.lost), len(cost.unreachable), sorted({*causes, *(before.causes if before else ())}))
    known = before or Harm(0, 0, [])
    is_worse = harm.statements > known.statements or harm.unreachable > known.unreachable
    if is_worse and event.kind == "consolidation" and (before or history.events.revision_seen(event)):
        history.events.add_news(event.id)
    if harm != before:
        history.events.set_harm(event.id, harm)
        history.events.write_diff(event.id)
    return history.events.get(event.id)


def record_verdict(history: History, verdict: Verdict) -> None:
    store, causes, pieces, provisional, open_loss, unseen_emptying = verdict
    if unseen_emptying:
        pieces = pieces | {event := history.events.add_change(store, unseen_emptying.time)}
        history.snapshots.set_event(unseen_emptying, event)
    for event in provisional - pieces:
        history.events.retract_loss(event)
    if pieces:
        loss = open_loss or max(pieces & provisional or pieces)
        if pieces != {loss} or loss not in provisional:
            history.events.fold_into_loss(loss, pieces)
            history.events.write_diff(loss)
        assess(history, history.events.get(loss), causes)
    for consolidation in history.events.unassessed(store):
        assess(history, consolidation)
