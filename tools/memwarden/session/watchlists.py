"""A watchlist holds the stats of all that a hook last dealt with. While they are unchanged, the next has nothing to do.

Idle hooks import this, so it stays light.
"""

import os

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.statefiles import WATCHLISTS
from memwarden.memory.listing import Listing, Stat, list_store, stat_of

Stats = dict[str, Stat | None]  # by path; None for a file that is not there


def stats_of(paths: list[str]) -> Stats:
    stats: Stats = {}
    for path in paths:
        try:
            stats[path] = stat_of(os.stat(path))
        except OSError:
            stats[path] = None
    return stats


class Watchlist:
    def __init__(
        self,
        *,
        surroundings: str,
        settings: Stats,
        stores: dict[str, Listing],
        told: Stats | None,
        trouble: str | None,
        recall_from: str | None,
        recall_budget: int,
        first_cut_line: int | None,
    ) -> None:
        self.surroundings = surroundings
        self.settings = settings  # the files that chose the stores and the limits
        self.stores = stores
        self.told = told  # the database as it was when the user was last given its news; None if they have not been
        self.trouble = trouble  # why the state cannot be used, if it cannot
        self.recall_from, self.recall_budget, self.first_cut_line = recall_from, recall_budget, first_cut_line

    def is_current(self, needs_news: bool) -> bool:
        if needs_news and self.told is None:
            return False
        watched = self.settings | (self.told or {}) if needs_news else self.settings
        return stats_of(list(watched)) == watched and all(list_store(path) == self.stores[path] for path in self.stores)

    def covers(self, path: str | None) -> bool:
        return path is not None and any(path.startswith(f"{store}/") for store in self.stores)

    def save(self, state_dir: str) -> None:
        write_cache(WATCHLISTS.path_for(state_dir, self.surroundings), vars(self))


def current_watchlist(state_dir: str, surroundings: str, needs_news: bool) -> Watchlist | None:
    """The watchlist for such a session, if all that it describes is still so."""
    try:
        watchlist = Watchlist(**read_cache(WATCHLISTS.path_for(state_dir, surroundings)))
        return watchlist if watchlist.surroundings == surroundings and watchlist.is_current(needs_news) else None
    except (OSError, TypeError):  # a store cannot be listed, or there is no watchlist with these fields
        return None
