"""Accept consolidations and losses, as far as a person has been shown them."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from memwarden.history.note_changes import NoteChange
from memwarden.history.records import Event
from memwarden.memory.stores import Store
from memwarden.report.causes import by_cause
from memwarden.run import Run


class Acknowledged(NamedTuple):
    acknowledged: list[int]
    unseen: list[Event]  # those that have done more than the person was shown, and so still wait
    news: Sequence[NoteChange] = ()  # what has been kept


def with_one_cause(run: Run, event: Event) -> list[Event]:
    """An event, and those that wait and have the same cause."""
    groups = by_cause(run.history.unreviewed())
    return next((group for group in groups if any(each.id == event.id for each in group)), [event])


def ack(
    run: Run,
    numbers: Sequence[int],
    store: Store | None = None,
    revision: int | None = None,
    undelivered: Collection[int] = (),
) -> Acknowledged:
    """Mark events as reviewed, as far as a person has been shown them; with none named, all that wait.

    `revision` is the one that they were shown, if the caller knows it. An event that is named has been seen somewhere.
    Of an `undelivered` event that they know from elsewhere, they do not know what the timer has found since.
    """
    events, result = run.history.events, Acknowledged([], [])
    waiting = (event for event in run.history.unreviewed() if not store or event.store.path == store.path)
    for event in list(map(events.get, numbers)) or waiting:
        shown = (
            revision or events.revision_seen(event, by_timer=event.id not in undelivered) or events.revision_seen(event)
        )
        seen = min(event.revision, shown or (event.revision if numbers else 0))
        events.mark_reviewed(event, seen)
        if seen == event.revision or not event.unreviewed:
            result.acknowledged.append(event.id)
        else:
            result.unseen.append(event)
    events.mark_shown(result.unseen)
    return result
