"""Which event each change belongs to: a plan being applied, a consolidation, or a plain change."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from memwarden.base.state import State
from memwarden.base.times import HOUR
from memwarden.client.lock import Lock, lock_move
from memwarden.history.sights import Sight
from memwarden.history.versions import Change, renames
from memwarden.memory.listing import INDEX

_SLACK = 2  # some file systems round times to two seconds


class Since(NamedTuple):
    """The look before this one."""

    time: float
    lock: Lock | None


class _Window(NamedTuple):
    event: int
    start: float
    end: float
    is_news: bool


def _consolidation(state: State, store: int, sight: Sight, since: Since, edits: bool) -> _Window | None:
    """The consolidation that may have acted since the last look, and the times that its writes can have."""
    now, lock, move = sight.time, sight.lock, lock_move(since.lock, sight.lock, edits=edits)
    if move == "started" and lock:
        start = min(lock.time, now)
        event = state.insert("events", store=store, kind="consolidation", time=start, ends=start + HOUR)
        # A lock from the future dates nothing: all that was written since the last look may be its work.
        return _Window(event, -math.inf if lock.time > now else start - _SLACK, start + HOUR, True)
    last = state.row("SELECT * FROM events WHERE store = ? AND kind = 'consolidation' ORDER BY id DESC", store)
    if last and last["ends"] and last["time"] - HOUR <= since.time < last["ends"]:
        # A hook dates what it sees, and a lock dates its own move.
        acted = now if sight.actor.session else lock.touched / 1e9 if move and lock else since.time
        if acted < last["ends"]:
            if move:
                state.update("events", last["id"], interrupted=True, ends=None, revision=last["revision"] + 1)
            return _Window(last["id"], last["time"] - _SLACK, last["ends"], bool(move))
    if move:
        event = state.insert("events", store=store, kind="consolidation", time=now, interrupted=True)
        return _Window(event, -math.inf, math.inf, True)
    return None


def _planned(state: State, store: int, changes: list[Change]) -> tuple[int, list[Change]]:
    """The event of the plan that is being applied or undone, and those of `changes` that are its steps."""
    rows = state.rows("SELECT * FROM steps JOIN plans ON id = plan WHERE store = ? AND event IS NOT NULL", store)
    steps = {(row["name"], *pair) for row in rows for pair in ((row["old"], row["new"]), (row["new"], row["old"]))}
    ours = [change for change in changes if (change.name, *(v and v.hash for v in (change.old, change.new))) in steps]
    return rows[0]["event"] if rows else 0, ours


def attribute(
    state: State, store: int, changes: list[Change], sight: Sight, since: Since | None
) -> Iterator[tuple[int, list[Change]]]:
    """Share out `changes` among events, making those that are new.

    `since` is None if the store was wiped: a lock that went with everything else was not removed by a consolidation.
    """
    event, planned = _planned(state, store, changes)
    if planned:
        yield event, planned
        changes = sorted(set(changes).difference(planned), key=lambda change: change.name)
    groups: list[tuple[int | None, list[Change]]] = [(None, changes)]
    if window := since and _consolidation(state, store, sight, since, bool(changes)):
        moved = renames(changes)
        arrived = set(moved.values())  # a rename keeps its mtime, so like a removal it has no date
        dates = {name: sight.stats[name][2] / 1e9 for name, _, new in changes if new and name not in arrived}
        others = {
            name for name, when in dates.items() if not window.start <= when <= window.end or name == sight.actor.wrote
        }
        its = [change for change in changes if change.name not in others]
        emptied = sight.measure and not sight.measure.lines and any(change.name == INDEX for change in its)
        if not window.is_news and (emptied or any(not new and name not in moved for name, _, new in its)):
            state.rows("UPDATE events SET revision = revision + 1 WHERE id = ?", window.event)
        groups = [
            (None, [change for change in changes if change.name in others and dates[change.name] < window.start]),
            (window.event if its or window.is_news else None, its),
            (None, [change for change in changes if change.name in others and dates[change.name] >= window.start]),
        ]
    for known, group in groups:
        if known or group:
            yield known or state.insert("events", store=store, kind="change", time=sight.time), group
