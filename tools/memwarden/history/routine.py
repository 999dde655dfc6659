"""Files that lose their text as a matter of routine: a hand-over note that is rewritten each day, or a day's log."""

from __future__ import annotations

import re
from itertools import islice

from memwarden.history.records import Change, DatedChange
from memwarden.history.repository import History
from memwarden.history.texts import text_of
from memwarden.memory.differences import lines_of
from memwarden.memory.notes import body_start
from memwarden.memory.stores import Store

_TIMES, _OF_THE_LAST = 2, 5
_LEFT = 0.25  # of its size: a note that keeps less has been cut, and not rewritten
_DATE = re.compile(r"\d{4}[-_.]?\d\d[-_.]?\d\d")


def _is_a_rewrite(history: History, change: Change) -> bool:
    """Whether most of a file's lines gave way to others."""
    size = history.copies.size
    if not change.old or size(change.new) < _LEFT * size(change.old):
        return False
    old, new = (lines_of(text[body_start(text) :]) for text in (text_of(history, each) for each in change[1:]))
    return len(old - new) > len(old) / 2 and len(new - old) > len(new) / 2


def _nobody_minded(history: History, dated: DatedChange) -> bool:
    """It raised no alert, or a person accepted that without bringing anything back."""
    if not dated.snapshot.event:
        return False
    event = history.events.get(dated.snapshot.event)
    return event.kind != "plan" and not event.unreviewed and not (event.lost and event.lost.back)


def is_routine(history: History, store: Store, change: Change, checked: int) -> bool:
    """Whether the store's history up to the snapshot `checked` shows the same again and again."""
    snapshots = history.snapshots
    if change.new:
        if not _is_a_rewrite(history, change):
            return False
        last = islice(snapshots.trail(store, change.name, checked), _OF_THE_LAST)
        earlier = [dated for dated in last if _is_a_rewrite(history, dated.change)]
    elif (pattern := _DATE.sub("/", change.name)) != change.name:
        its_like = (
            each for name, each in snapshots.last_changes(store, checked).items() if _DATE.sub("/", name) == pattern
        )
        earlier = sorted((each for each in its_like if not each.change.new), key=lambda each: -each.snapshot.id)
    else:
        return False
    occasions = {dated.snapshot.event for dated in earlier[:_OF_THE_LAST] if _nobody_minded(history, dated)}
    return len(occasions) >= _TIMES
