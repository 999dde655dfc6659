"""A reading: what was in a store at one moment. It needs no database, so a hook can take one during a check."""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Callable
from typing import NamedTuple

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.errors import cause
from memwarden.base.files import encode, read_file
from memwarden.base.statefiles import LISTINGS
from memwarden.client.limits import Limits
from memwarden.client.lock import Lock, read_lock
from memwarden.history.records import Size, Version, Versions
from memwarden.history.rules.attribution import Actor
from memwarden.memory.listing import INDEX, LOCK, UNSETTLED, Listing, guarded, list_store, settled
from memwarden.memory.measure import Measure, measure_file
from memwarden.memory.stores import Store

Keep = Callable[[bytes], bytes]  # saves a file's bytes, and returns their hash


class Reading(NamedTuple):
    store: Store
    began: float
    time: float  # when it ended
    stats: Listing  # of all files; or, if there is a list of those `gone`, of the fresh ones
    fresh: Versions  # the files that were read; the others are as they were
    unreadable: dict[str, str]  # by name, the reason
    lock: Lock | None
    measure: Measure | None
    actor: Actor
    is_empty: bool
    gone: list[str] | None = None
    commit: str | None = None

    def lacks(self, name: str) -> bool:
        return name not in self.stats if self.gone is None else name in self.gone

    @property
    def size(self) -> Size:
        if INDEX in self.unreadable:
            return Size(None, None)
        return Size(self.measure.lines, self.measure.units) if self.measure else Size(0, 0)

    @property
    def settled_stats(self) -> Listing:
        """The stats by which the next reading may tell that a file need not be read."""
        return settled(self.stats, self.began) | {name: UNSETTLED for name in self.unreadable if name in self.stats}


def read_version(path: str, keep: Keep) -> Version:
    mode = os.lstat(path).st_mode
    if stat.S_ISLNK(mode):
        return Version(keep(encode(os.readlink(path))), stat.S_IFLNK)
    return Version(keep(read_file(path, follow=False)), mode)


def read_store(store: Store, known: Listing, keep: Keep, limits: Limits, actor: Actor) -> Reading:
    """Read the files whose stats are not the `known` ones, one at a time. An OSError if the store cannot be listed."""
    began, stats = time.time(), list_store(store.path)
    fresh, unreadable = {}, {}
    for name, status in guarded(stats).items():
        if known.get(name) == status and name != actor.wrote:
            continue
        try:
            fresh[name] = read_version(f"{store.path}/{name}", keep)
        except FileNotFoundError:
            del stats[name]
        except OSError as error:
            if error.filename != f"{store.path}/{name}":  # it is our own state that failed
                raise
            unreadable[name] = cause(error)
    measure = lock = None
    try:
        measure = measure_file(f"{store.path}/{INDEX}", store.kind, limits) if INDEX in stats else None
    except OSError as error:
        unreadable[INDEX] = cause(error)
    try:
        lock = read_lock(f"{store.path}/{LOCK}")
    except OSError as error:
        unreadable[LOCK] = cause(error)
    return Reading(store, began, time.time(), stats, fresh, unreadable, lock, measure, actor, is_empty=not stats)


def keep_listing(state_dir: str, reading: Reading) -> None:
    """Note which files are safe in history or in the spool, for a hook that cannot ask the database."""
    saved = {"store": reading.store.path, "stats": reading.settled_stats}
    write_cache(LISTINGS.path_for(state_dir, reading.store.path), saved)


def kept_listing(state_dir: str, store: Store) -> Listing | None:
    saved = read_cache(LISTINGS.path_for(state_dir, store.path))
    return saved.get("stats") if saved.get("store") == store.path else None
