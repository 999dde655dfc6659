"""Which event each change belongs to: a plan being applied, a consolidation, or a plain change."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

from memwarden.base.state import State
from memwarden.base.times import HOUR
from memwarden.client.lock import Lock, lock_move
from memwarden.history.versions import Change, renames
from memwarden.memory.listing import INDEX

_SLACK = 2  # some file systems round times to two seconds


class Actor(NamedTuple):
    """Who made the changes, where a hook knows it."""

    session: str | None = None
    agent: str | None = None
    wrote: str | None = None  # a file that the session itself wrote, so that no consolidation did


def _consolidation(
    state: State, store: int, move: str | None, lock: Lock | None, between: tuple[float, float]
) -> tuple[int, float, float, bool] | None:
    """The consolidation that may have acted `between` two looks: its event, its hour, and whether it is news."""
    since, now = between
    last = state.row("SELECT * FROM events WHERE store = ? AND kind = 'consolidation' ORDER BY id DESC", store)
    if move == "started" and lock:
        start = min(lock.time, now)
        event = state.insert("events", store=store, kind="consolidation", time=start, ends=start + HOUR)
        # A lock from the future dates nothing: all that was written since the last look may be its work.
        return event, -math.inf if lock.time > now else start - _SLACK, start + HOUR, True
    if last and last["ends"] and last["time"] - HOUR <= since < last["ends"]:
        if move:
            state.update("events", last["id"], interrupted=True, ends=None, revision=last["revision"] + 1)
        return last["id"], last["time"] - _SLACK, last["ends"], bool(move)
    if move:
        return (
            state.insert("events", store=store, kind="consolidation", time=now, interrupted=True),
            -math.inf,
            math.inf,
            True,
        )
    return None


def attribute(
    state: State,
    store: int,
    changes: list[Change],
    written: dict[str, float],
    locks: tuple[Lock | None, Lock | None],
    between: tuple[float, float],
    actor: Actor,
    wiped: bool,
) -> Iterator[tuple[int, list[Change]]]:
    """Share out `changes` among events, making those that are new. `written` dates each new version."""
    if plan := state.row("SELECT id, event FROM plans WHERE store = ? AND event IS NOT NULL", store):
        steps = {
            row["name"]: (row["old"], row["new"])
            for row in state.rows("SELECT * FROM steps WHERE plan = ?", plan["id"])
        }

        def planned(change: Change) -> bool:
            hashes = (change.old and change.old.hash, change.new and change.new.hash)
            return steps.get(change.name) in (hashes, hashes[::-1])

        if ours := [change for change in changes if planned(change)]:
            yield plan["event"], ours
        changes = [change for change in changes if not planned(change)]

    # A lock that went with everything else was not removed by a consolidation.
    move = None if wiped and not locks[1] else lock_move(*locks, edits=bool(changes))
    groups: list[tuple[int | None, list[Change]]] = [(None, changes)]
    if consolidation := _consolidation(state, store, move, locks[1], between):
        event, start, end, news = consolidation
        moved = renames(changes)
        arrived = set(moved.values())  # a rename keeps its mtime, so like a removal it has no date
        dated = {name: when for name, when in written.items() if name not in arrived}
        others = {name for name, when in dated.items() if not start <= when <= end or name == actor.wrote}
        its = [change for change in changes if change.name not in others]
        emptied = any(
            c.name == INDEX and c.new and not state.value("SELECT size FROM copies WHERE hash = ?", c.new.hash)
            for c in its
        )
        if not news and (emptied or any(not change.new and change.name not in moved for change in its)):
            state.rows("UPDATE events SET revision = revision + 1 WHERE id = ?", event)
        groups = [
            (None, [change for change in changes if change.name in others and dated[change.name] < start]),
            (event if its or news else None, its),
            (None, [change for change in changes if change.name in others and dated[change.name] >= start]),
        ]
    for known, group in groups:
        if known or group:
            yield known or state.insert("events", store=store, kind="change", time=between[1]), group
