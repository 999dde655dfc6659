"""One look at a store. It needs no database, so a hook can take one while a check runs."""

import marshal
import os
import stat
import time
from collections.abc import Callable
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.errors import cause
from memwarden.base.files import encode, read_file
from memwarden.base.state import Row
from memwarden.client.limits import Limits
from memwarden.client.lock import Lock, read_lock
from memwarden.history.versions import Version
from memwarden.memory.listing import INDEX, LOCK, UNSETTLED, Stat, markdown, settled
from memwarden.memory.measure import Measure, measure_file
from memwarden.memory.stores import Store


class Actor(NamedTuple):
    """Who made the changes, where a hook knows it."""

    session: str | None = None
    agent: str | None = None
    wrote: str | None = None  # a file that the session itself wrote, so that no consolidation did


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
