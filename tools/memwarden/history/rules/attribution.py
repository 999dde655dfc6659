"""Whose work each change is: a plan's, a consolidation's or nobody's in particular; and which session's."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Literal, NamedTuple

from memwarden.base.times import HOUR
from memwarden.client.lock import Lock, lock_move
from memwarden.history.records import Author, Change, Consolidation, Versions, renames
from memwarden.memory.listing import INDEX

OPEN_FOR = HOUR  # the lock marks only a consolidation's start, and the client takes it for stale after this long
LONGEST_PAUSE = 600  # seconds between two writes of one consolidation
SLACK = 2  # some file systems round times to two seconds


class Actor(NamedTuple):
    """The session whose hook took a reading, just after it did something that may have written."""

    session: str | None = None
    agent: str | None = None
    wrote: str | None = None  # the name of the one file that its call wrote, if the call says so
    consolidating: bool = False
    is_watched: bool = False  # it follows the session's own call, and a person is there

    def author_of(self, name: str) -> Author:
        if self.wrote is None:
            return Author(self.session, self.agent)
        return Author(self.session, self.agent, certain=True) if name == self.wrote else Author()


class Evidence(NamedTuple):
    """All that is known of the time between two readings of a store."""

    since: float
    now: float
    changes: list[Change]
    written: Mapping[str, float]  # the mtime of each file that was added or changed
    old_lock: Lock | None = None
    lock: Lock | None = None
    wiped: bool = False
    consolidation: Consolidation | None = None  # the store's last
    steps: Collection[Change] = ()  # of a plan that is being applied or undone
    actor: Actor = Actor()


class Window(NamedTuple):
    """A consolidation that may have acted between the two readings, and the times that its writes can have."""

    event: int | None  # None if it is a new one
    start: float
    earliest: float
    latest: float
    interrupted: bool


class Share(NamedTuple):
    owner: Literal["plan", "consolidation", "change"]
    author: Author
    changes: list[Change]
    doubtful: bool = False  # it fell in a consolidation's hour, but may be someone's later work


class Attribution(NamedTuple):
    window: Window | None
    shares: list[Share]  # in the order in which they happened


def notes_in(files: Collection[str]) -> set[str]:
    return set(files) - {INDEX}


def was_wiped(before: Versions, after: Versions, lock: Lock | None) -> bool:
    """Whether the store was deleted or replaced whole. Its lock then went with it, and marks no consolidation."""
    if lock:
        return False
    survivors = notes_in(before) & notes_in(after)
    return not after or (len(notes_in(before)) >= 2 and not survivors)


def _when_it_acted(evidence: Evidence, lock_moved: bool) -> float:
    """A removal leaves no timestamp. A hook dates what it sees and a lock its own move; else take the earliest time."""
    if evidence.actor.session:
        return evidence.now
    if lock_moved and evidence.lock:
        return evidence.lock.touched / 1e9
    return evidence.since


def consolidation_window(evidence: Evidence, edits: bool) -> Window | None:
    if evidence.wiped:
        return None
    lock, last = evidence.lock, evidence.consolidation
    move = lock_move(evidence.old_lock, lock, edits=edits)
    if move == "started" and lock:
        start = max(0, min(lock.time, evidence.now))
        dates_nothing = lock.time > evidence.now  # so all that was written since the last reading may be its work
        return Window(None, start, -math.inf if dates_nothing else start - SLACK, start + OPEN_FOR, False)
    if last and last.ends:
        was_open = last.start - OPEN_FOR <= evidence.since < last.ends
        if was_open and _when_it_acted(evidence, bool(move)) < last.ends:
            window = Window(last.event, last.start, last.start - SLACK, last.ends, bool(move))
            if move or not last.is_mended:
                return window
            # What has come back must not be lost again inside the event that is closed.
            return window._replace(event=None) if evidence.actor.consolidating and edits else None
    if move:  # it started and was stopped between the two readings, at a time that nothing shows
        return Window(None, evidence.now, -math.inf, math.inf, True)
    return None


def _is_step(change: Change, steps: Collection[Change]) -> bool:
    """Whether a change is a plan's step, or the undoing of one."""
    sides = {version and version.hash for version in (change.old, change.new)}
    return any(
        step.name == change.name and sides == {step.old and step.old.hash, step.new and step.new.hash} for step in steps
    )


def _phases(changes: list[Change], window: Window, evidence: Evidence) -> tuple[list[Change], ...]:
    """The changes from before a consolidation, its own, and those from after it."""
    before: list[Change] = []
    during: list[Change] = []
    after: list[Change] = []
    renamed = set(renames(changes).values())
    actor = evidence.actor
    for change in changes:
        is_dated = change.new and change.name not in renamed  # a rename keeps its mtime, so like a removal it has none
        is_a_sessions_own = change.name == actor.wrote and not actor.consolidating
        if is_dated and evidence.written[change.name] < window.earliest:
            before.append(change)
        elif is_dated and (evidence.written[change.name] > window.latest or is_a_sessions_own):
            after.append(change)
        else:
            during.append(change)
    return before, during, after


def _by_author(owner: Literal["consolidation", "change"], changes: list[Change], actor: Actor) -> list[Share]:
    """The actor's own come last: its hook ran straight after them."""
    groups: dict[Author, list[Change]] = {}
    for change in sorted(changes, key=lambda change: change.name == actor.wrote):
        groups.setdefault(actor.author_of(change.name), []).append(change)
    return [Share(owner, author, group) for author, group in groups.items()]


def _doubtful_writes(changes: list[Change], window: Window, evidence: Evidence) -> set[str]:
    """The writes in a consolidation's hour that may as well be someone's later work.

    A hook knows whose call it follows. Without one, a consolidation is a burst of writes that the first reading after
    its start finds: what comes after a long pause, or after that reading, cannot be told from anyone else's.
    """
    renamed = set(renames(changes).values())
    written = sorted((evidence.written[name], name) for name, _, new in changes if new and name not in renamed)
    if evidence.actor.consolidating:
        return set()
    if window.event is not None or evidence.actor.session:
        return {name for _, name in written}
    is_dated = window.earliest > -math.inf
    last = window.start if is_dated else min(written, default=(0, ""))[0]
    for at, (when, _) in enumerate(written):
        if when - last > LONGEST_PAUSE:
            return {name for _, name in written[at:]}
        last = max(last, when)
    return set()


def _consolidations_shares(changes: list[Change], window: Window, evidence: Evidence) -> list[Share]:
    doubtful = _doubtful_writes(changes, window, evidence)
    sure = _by_author("consolidation", [change for change in changes if change.name not in doubtful], evidence.actor)
    unsure = _by_author("consolidation", [change for change in changes if change.name in doubtful], evidence.actor)
    shares = [*sure, *(share._replace(doubtful=True) for share in unsure)]
    is_an_event_in_itself = window.event is None or window.interrupted  # that it began, or stopped
    return shares or ([Share("consolidation", Author(), [])] if is_an_event_in_itself else [])


def attribute(evidence: Evidence) -> Attribution:
    planned = [change for change in evidence.changes if _is_step(change, evidence.steps)]
    planned_names = {change.name for change in planned}
    others = [change for change in evidence.changes if change.name not in planned_names]
    window = consolidation_window(evidence, edits=bool(others))
    before, during, after = _phases(others, window, evidence) if window else ([], [], others)
    actor = evidence.actor
    its_own = _consolidations_shares(during, window, evidence) if window else []
    plans = [Share("plan", Author(), planned)] if planned else []
    return Attribution(
        window, [*plans, *_by_author("change", before, actor), *its_own, *_by_author("change", after, actor)]
    )


def removes_something(changes: list[Change], index_is_empty: bool) -> bool:
    """Whether more work of a consolidation that has been reported is worth another alert."""
    renamed = renames(changes)
    removes = any(not change.new and change.name not in renamed for change in changes)
    return removes or (index_is_empty and any(change.name == INDEX for change in changes))
