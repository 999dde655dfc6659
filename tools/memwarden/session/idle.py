"""The stats of all that a hook last saw. While they are unchanged, the next hook has nothing to do.

Idle hooks import this, so it stays light.
"""

from __future__ import annotations

import os
import time

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.statefiles import LAST_SEEN
from memwarden.history.calls import Pinned
from memwarden.memory.listing import Listing, Stat, list_store, stat_of

Stats = dict[str, "Stat | None"]  # by path; None for a file that is not there


def stats_of(paths: list[str]) -> Stats:
    stats: Stats = {}
    for path in paths:
        try:
            stats[path] = stat_of(os.stat(path))
        except OSError:
            stats[path] = None
    return stats


class LastSeen:
    def __init__(
        self,
        *,
        surroundings: str,
        settings: Stats,
        stores: dict[str, Listing],
        told: Stats | None,
        remind_at: float | None,
        pinned: Pinned,
        brought_back: dict[str, list[bytes]],
        own_stores: list[str],
        trouble: str | None,
        recall_from: str | None,
        recall_budget: int,
        first_cut_line: int | None,
        forgotten: list[str],
    ) -> None:
        self.surroundings = surroundings
        self.settings = settings  # the files that chose the stores and the limits
        self.stores = stores
        self.told = told  # the database as it was when the user was last given its messages; None if they have not been
        self.remind_at = remind_at  # when a cut index is to be mentioned again
        self.own_stores = own_stores  # the others are watched only for their pins
        self.pinned = pinned  # only under --protect
        self.brought_back = brought_back  # likewise: by store, the hashes of what a person has brought back
        self.trouble = trouble  # why the state cannot be used, if it cannot
        self.forgotten = forgotten  # the forgotten statements that have been written again, by their hashes
        self.recall_from, self.recall_budget, self.first_cut_line = recall_from, recall_budget, first_cut_line

    def is_current(self, needs_messages: bool) -> bool:
        if needs_messages and (self.told is None or (self.remind_at and time.time() >= self.remind_at)):
            return False
        watched = self.settings | (self.told or {}) if needs_messages else self.settings
        try:
            return stats_of(list(watched)) == watched and all(
                list_store(path) == was for path, was in self.stores.items()
            )
        except OSError:  # a store cannot be listed
            return False

    def covers(self, path: str | None) -> bool:
        return path is not None and any(path.startswith(f"{store}/") for store in self.stores)

    def save(self, state_dir: str) -> None:
        write_cache(LAST_SEEN.path_for(state_dir, self.surroundings), vars(self))


def saved_last_seen(state_dir: str, surroundings: str) -> LastSeen | None:
    try:
        last_seen = LastSeen(**read_cache(LAST_SEEN.path_for(state_dir, surroundings)))
    except TypeError:  # there is none with these fields
        return None
    return last_seen if last_seen.surroundings == surroundings else None
