"""The way into history: open it with the spool absorbed, name a store, and bring that up to date."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from memwarden.base.config import Config
from memwarden.base.errors import NotFound
from memwarden.base.jsonfile import Json
from memwarden.base.state import PATIENCE, State, open_state
from memwarden.client.limits import Limits, limits_at_hand
from memwarden.history.copies import keep_copy
from memwarden.history.events import acknowledge
from memwarden.history.sights import Actor, Sight, known_stats, look
from memwarden.history.snapshots import record
from memwarden.history.spool import absorb
from memwarden.history.versions import find_store, known_stores, out_of_sight, store_row
from memwarden.memory.listing import list_store
from memwarden.memory.stores import Store, is_ignored, survey


def usual_limits(state: State, config: Config) -> Limits:
    return limits_at_hand(config, state.recall("limits"))


@contextmanager
def open_history(config: Config, patience: float = PATIENCE) -> Iterator[State]:
    with open_state(config.state_dir, patience) as state:
        absorb(state)
        yield state


def chosen_store(config: Config, directory: str | None) -> Store:
    """What `--store` means, for a command that has no other use for history."""
    with open_state(config.state_dir) as state:
        return find_store(state, config, directory)


def listed_store(config: Config, path: str) -> Store:
    """A store that a check would list, by its path or its project's. No other directory can be named this way."""
    with open_state(config.state_dir) as state:
        remembered = known_stores(state)
    stores = [store for store in (*survey(config, remembered).stores, *remembered) if not is_ignored(store, config)]
    for store in stores:
        if os.path.normpath(path) in (store.path, store.project if store.kind == "project" else None):
            return store
    raise NotFound(f"{path} is no known store or project", hint="a check lists them")


def ack(config: Config, events: Sequence[int], directory: str | None = None) -> Json:
    with open_history(config) as state:
        store = find_store(state, config, directory).path if directory else None
        return {"schema": 1, "acknowledged": acknowledge(state, events, store)}


def snapshot(state: State, store: Store, limits: Limits, actor: Actor | None = None) -> Sight | None:
    """Bring a store's history up to date. None if it is out of sight; an OSError if it cannot be listed."""
    for last_try in (False, False, True):
        row, stats = store_row(state, store), list_store(store.path)
        if not stats and out_of_sight(row):
            return None
        sight = look(store, stats, known_stats(row), lambda data: keep_copy(state, data), limits, actor or Actor())
        # A hook that looked before us may hold the only copy of a note, so its sight goes in first.
        if last_try or not absorb(state):
            break
    record(state, sight)
    return sight
