"""Which events have one cause, and so make one alert and one review."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from memwarden.history.records import Event

_TURN = 3600  # seconds; also the time that a consolidation may take
_AT_ONCE = 120  # a git command changes its files within this


def _share_a_cause(one: Event, other: Event) -> bool:
    apart = abs(one.time - other.time)
    if one.session and other.session:
        return one.session == other.session and apart <= _TURN
    is_one_project = bool(one.store.project) and one.store.project == other.store.project
    is_one_checkout = one.commit == other.commit and (is_one_project or bool(one.commit))
    is_a_consolidation = "consolidation" in (one.kind, other.kind)
    is_at_once = apart <= (_TURN if is_a_consolidation else _AT_ONCE)
    return one.store.path != other.store.path and is_one_checkout and is_at_once


def by_cause(events: Iterable[Event]) -> list[list[Event]]:
    """Each event joins the first group whose first event has its cause. Both come in the order of their numbers."""
    groups: list[list[Event]] = []
    for event in sorted(events, key=lambda event: event.id):
        if group := next((group for group in groups if _share_a_cause(group[0], event)), None):
            group.append(event)
        else:
            groups.append([event])
    return groups
