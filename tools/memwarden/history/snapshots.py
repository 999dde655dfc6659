"""Look at a store, and record how it differs from the last look."""

from __future__ import annotations

import json
import marshal
import os
import stat
import time
from collections.abc import Callable
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.errors import cause
from memwarden.base.files import encode, read_file
from memwarden.base.state import Row, State
from memwarden.client.limits import Limits
from memwarden.client.lock import Lock, read_lock
from memwarden.history.attribution import Actor, attribute
from memwarden.history.events import write_diff
from memwarden.history.versions import Change, Version, columns_of, mount_point, store_row, versions_at
from memwarden.memory.listing import INDEX, LOCK, UNSETTLED, Stat, markdown, settled, signature
from memwarden.memory.measure import Measure, measure_file
from memwarden.memory.stores import Store

CHECKED = "checked"  # a file whose mtime is the start of the last check of every store


class Sight(NamedTuple):
    """One look at a store."""

    store: Store
    time: float
    stats: dict[str, Stat]
    fresh: dict[str, Version]  # the files that were read; the others are as they were
    unreadable: dict[str, str]  # by name, the reason
    lock: Lock | None
    measure: Measure | None
    commit: str | None
    actor: Actor


def read_version(path: str, keep: Callable[[bytes], bytes]) -> Version:
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        return Version(keep(encode(os.readlink(path))), stat.S_IFLNK)
    return Version(keep(read_file(path, follow=False)), mode)


def look(
    store: Store,
    stats: dict[str, Stat],
    known: dict[str, Stat],
    keep: Callable[[bytes], bytes],
    limits: Limits,
    actor: Actor,
) -> Sight:
    """Read the files whose stats are not the `known` ones, one at a time, and hand each to `keep`."""
    now, stats, fresh, unreadable = time.time(), dict(stats), {}, {}
    for name, status in markdown(stats).items():
        if known.get(name) != status:
            try:
                fresh[name] = read_version(f"{store.path}/{name}", keep)
            except FileNotFoundError:
                del stats[name]
            except OSError as error:
                if error.filename != f"{store.path}/{name}":
                    raise
                unreadable[name] = cause(error)
    index = lock = None
    try:
        index = measure_file(f"{store.path}/{INDEX}", store.kind, limits) if INDEX in stats else None
    except OSError as error:
        unreadable[INDEX] = cause(error)
    try:
        lock = read_lock(f"{store.path}/{LOCK}")
    except OSError as error:
        unreadable[LOCK] = cause(error)
    commit = git.head_commit(store.project) if store.project else None
    return Sight(store, now, stats, fresh, unreadable, lock, index, commit, actor)


def known_stats(row: Row) -> dict[str, Stat]:
    try:
        stats: dict[str, Stat] = marshal.loads(row["stats"])
    except (TypeError, ValueError, EOFError):
        return {}
    return stats


def settled_stats(sight: Sight) -> dict[str, Stat]:
    return settled(sight.stats, sight.time) | {name: UNSETTLED for name in sight.unreadable if name in sight.stats}


def last_check(state: State) -> float | None:
    try:
        return os.stat(state.path(CHECKED)).st_mtime
    except FileNotFoundError:
        return None


def record(state: State, sight: Sight) -> None:
    """Add a sight to history. The copies of its fresh files are already there."""
    row = store_row(state, sight.store)
    before = versions_at(state, row["id"])
    after = {name: version for name, version in before.items() if name in sight.stats} | sight.fresh
    changes = [
        Change(n, before.get(n), after.get(n)) for n in sorted({*before, *after}) if before.get(n) != after.get(n)
    ]
    old_lock = Lock(*json.loads(row["lock"])) if row["lock"] else None
    lock = old_lock if LOCK in sight.unreadable else sight.lock
    size: tuple[int | None, int | None] = sight.measure[:2] if sight.measure else (0, 0)
    if INDEX in sight.unreadable:
        size = (None, None)

    checked = last_check(state)
    if row["taken"] is None and checked is not None and lock and lock.time < checked - 2:
        old_lock = lock  # a store that has only now come into sight brings no news with its old lock
    # A check that finds a store unchanged records nothing, but it is a look all the same.
    looks = [moment for moment in (row["taken"], checked) if moment is not None]
    since = max((moment for moment in looks if moment <= sight.time), default=min(looks, default=None))
    if since is None:
        groups: list[tuple[int | None, list[Change]]] = [(None, changes)]
    else:
        written = {change.name: sight.stats[change.name][2] / 1e9 for change in changes if change.new}
        wiped = not sight.stats or (bool(before) and not set(before) & set(after) - {INDEX} and len(before) > 2)
        groups = [
            *attribute(state, row["id"], changes, written, (old_lock, lock), (since, sight.time), sight.actor, wiped)
        ]
    last = state.row("SELECT lines, units FROM snapshots WHERE store = ? ORDER BY id DESC LIMIT 1", row["id"])
    if not groups and after and (not last or tuple(last) != size):
        groups = [(None, [])]  # the text behind a symlinked index has changed
    for event, group in groups:
        who = {"session": sight.actor.session, "agent": sight.actor.agent, "git_commit": sight.commit}
        snapshot = state.insert(
            "snapshots", store=row["id"], event=event, time=sight.time, lines=size[0], units=size[1], **who
        )
        for change in group:
            state.insert("changes", snapshot=snapshot, **columns_of(change))
        if event:
            write_diff(state, event)
    state.update(
        "stores",
        row["id"],
        present=bool(sight.stats),
        taken=sight.time,
        lock=lock and json.dumps(lock),
        stats=signature(settled_stats(sight)),
        measured=None,
        mount=mount_point(sight.store.path),
    )
