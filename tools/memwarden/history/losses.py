"""Gather what has happened to each store, have the rules judge it, and make the pieces of a loss one event.

A loss is counted over a span of snapshots. Anybody may judge the span, but only the timer ends it, or a day's passing
once a check has seen it. So no amount of looking can cut one loss into pieces that each seem harmless.
"""

import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.times import DAY
from memwarden.history.access import History
from memwarden.history.records import DatedChange, Snapshot
from memwarden.history.rules.loss import Span, index_is_lost, is_loss, removed_files
from memwarden.memory.listing import INDEX
from memwarden.memory.stores import Store


class Loss(NamedTuple):
    """A loss that has been found and not yet raised."""

    store: Store
    pieces: set[int]  # the events that it is made of
    open_event: int | None  # an unreviewed loss that it adds to
    unseen_emptying: Snapshot | None  # an index that was emptied behind a symlink, where no file of the store changed


def _start(history: History, store: Store) -> int:
    """The snapshot after which the store's span begins."""
    expired = history.snapshots.last_checked_before(store, time.time() - DAY)
    return max(history.snapshots.mark_of(store, "judged"), expired)


def _arrivals(history: History) -> list[bytes]:
    arrived = []
    for store in history.snapshots.stores_beyond("judged"):
        present = history.snapshots.present(store)
        for snapshot, (name, old, new) in history.snapshots.changes_after(store, _start(history, store)):
            if new and not old and snapshot.event and name in present:
                arrived.append(new.hash)
    return arrived


def _switched_away(store: Store, since: float) -> set[str]:
    """The files that checkouts have taken out of a committed store; and its index, if they have swapped that."""
    if not (top := git.top_level(store.path)) or not (moves := git.checkouts(top, since)):
        return set()
    trees = {commit: git.tree(top, commit, store.path) for commit in {commit for move in moves for commit in move}}
    gone: set[str] = set()
    for old, new in moves:
        gone = (gone | trees[old].keys()) - trees[new].keys()
    index_was_swapped = trees[moves[0][0]].get(INDEX) != trees[moves[-1][1]].get(INDEX)
    return gone | {INDEX} if index_was_swapped else gone


def _emptying(snapshots: Sequence[Snapshot]) -> Snapshot | None:
    """The snapshot since which an index that had lines has had none."""
    measured = [snapshot for snapshot in snapshots if snapshot.size.lines is not None]
    last_filled = max((at for at, snapshot in enumerate(measured) if snapshot.size.lines), default=len(measured))
    return next(iter(measured[last_filled + 1 :]), None)


def _open_loss(history: History, kinds: dict[int, str]) -> int | None:
    """The span's last loss, if nobody has yet reviewed it or done anything about it."""
    last = max((event for event, kind in kinds.items() if kind in ("loss", "plan")), default=None)
    return last if last and kinds[last] == "loss" and history.events.get(last).unreviewed else None


def _shortenings(snapshots: Sequence[Snapshot], quiet: Sequence[DatedChange]) -> set[int]:
    """The quiet events that did nothing but take lines out of the index, as is done after each note that goes."""
    events = {dated.snapshot.event for dated in quiet}
    index_only = events - {dated.snapshot.event for dated in quiet if dated.change.name != INDEX}
    shorter = (later for earlier, later in pairwise(snapshots) if (later.size.lines or 0) < (earlier.size.lines or 0))
    return {snapshot.event for snapshot in shorter if snapshot.event and snapshot.event in index_only}


def _judge(history: History, store: Store, arrivals: Callable[[], list[bytes]]) -> Loss | None:
    start = _start(history, store)
    kinds, snapshots = history.events.kinds_from(store, start), history.snapshots.since(store, start)
    changes = [dated for dated in history.snapshots.changes_after(store, start) if dated.snapshot.event]
    quiet = [dated for dated in changes if kinds.get(dated.snapshot.event or 0) == "change"]
    emptying = _emptying(snapshots)
    if emptying and emptying.event and (emptying, INDEX) not in ((snapshot, change.name) for snapshot, change in quiet):
        emptying = None  # a plan or a consolidation did it, or it has been raised already
    if not emptying and all(dated.change.new for dated in quiet):
        return None

    now = history.snapshots.present(store)
    existed = {change.name: bool(change.old) for _, change in reversed(changes)}
    open_event = _open_loss(history, kinds)
    span = Span(
        before={name for name in {*now, *existed} if existed.get(name, True)},
        now=now,
        changes=[dated.change for dated in quiet],
        index_emptied=emptying is not None,
        arrived=arrivals(),
        switched_away=_switched_away(store, snapshots[0].time),
        losing=open_event is not None,
    )
    if not is_loss(span):
        return None
    removed = removed_files(span)
    pieces = {snapshot.event or 0 for snapshot, change in quiet if change.name in removed and not change.new}
    emptying = emptying if index_is_lost(span, removed) else None
    if emptying and emptying.event:
        pieces.add(emptying.event)
    first = min([*pieces, *filter(None, [open_event])], default=0)
    pieces |= {event for event in _shortenings(snapshots, quiet) if event > first}
    return Loss(store, pieces, open_event, emptying if emptying and not emptying.event else None)


def find_losses(history: History, stores: Sequence[Store]) -> list[Loss]:
    arrivals = cache(lambda: _arrivals(history))
    return [loss for store in stores if (loss := _judge(history, store, arrivals))]


def raise_losses(history: History, losses: Sequence[Loss]) -> None:
    for store, pieces, open_event, unseen_emptying in losses:
        if unseen_emptying:
            pieces = pieces | {event := history.events.add_change(store, unseen_emptying.time)}
            history.snapshots.set_event(unseen_emptying, event)
        loss = open_event or max(pieces)
        history.events.fold_into_loss(loss, pieces)
        history.events.write_diff(loss)
