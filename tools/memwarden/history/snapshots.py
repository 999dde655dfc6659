"""Record how a store differs from the last look at it."""

import json
import os

from memwarden.base.state import State
from memwarden.client.lock import Lock
from memwarden.history.attribution import Since, attribute
from memwarden.history.events import write_diff
from memwarden.history.sights import Sight, settled_stats
from memwarden.history.versions import Change, columns_of, mount_point, store_row, versions_at
from memwarden.memory.listing import INDEX, LOCK, signature

CHECKED = "checked"  # a file whose mtime is the start of the last check of every store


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
        wiped = not lock and (not after or (len(before) > 2 and not before.keys() & after.keys() - {INDEX}))
        groups = [
            *attribute(state, row["id"], changes, sight._replace(lock=lock), None if wiped else Since(since, old_lock))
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
