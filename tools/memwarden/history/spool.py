"""Sights that a hook took while another process held the state. The next holder absorbs them."""

import json
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from memwarden.base.config import Config
from memwarden.base.errors import NotFound, Unusable
from memwarden.base.files import decode, encode, names_in, read_file, remove, write_atomic
from memwarden.base.jsonfile import Json
from memwarden.base.state import PATIENCE, State, open_state, private_directory
from memwarden.client.limits import Limits, limits_at_hand
from memwarden.client.lock import Lock
from memwarden.history.copies import digest, keep_copy
from memwarden.history.events import acknowledge
from memwarden.history.sights import Actor, Sight, known_stats, look
from memwarden.history.snapshots import record
from memwarden.history.versions import Version, find_store, known_stores, out_of_sight, store_row
from memwarden.memory.listing import MAX_BYTES, list_store
from memwarden.memory.measure import Measure
from memwarden.memory.stores import Store, is_ignored, survey

SPOOL = "spool"
_MOST = 500  # while the database is unusable, nothing empties the spool


def spool(state_dir: str, store: Store, limits: Limits, actor: Actor) -> Sight:
    """Without the database we cannot tell which files history has, so the sight holds them all."""
    if len(names_in(os.path.join(state_dir, SPOOL))) >= _MOST:
        raise Unusable("the spool is full", hint="run `memwarden check`")
    texts: dict[bytes, str] = {}

    def keep(data: bytes) -> bytes:
        texts[name := digest(data)] = decode(data)
        return name

    sight = look(store, list_store(store.path), {}, keep, limits, actor)
    files = {name: [texts[version.hash], version.mode] for name, version in sight.fresh.items()}
    folder = private_directory(os.path.join(private_directory(state_dir), SPOOL))
    entry = sight._asdict() | {"fresh": files}
    write_atomic(f"{folder}/{time.time_ns():020}-{os.getpid()}.json", json.dumps(entry).encode())
    return sight


def _sight_in(state: State, data: bytes) -> Sight:
    entry = json.loads(data)
    return Sight(
        Store(*entry["store"]),
        entry["time"],
        {name: tuple(status) for name, status in entry["stats"].items()},
        {name: Version(keep_copy(state, encode(text)), mode) for name, (text, mode) in entry["fresh"].items()},
        entry["unreadable"],
        entry["lock"] and Lock(*entry["lock"]),
        entry["measure"] and Measure(*entry["measure"]),
        entry["commit"],
        Actor(*entry["actor"]),
    )


def absorb(state: State) -> bool:
    """Record the spooled sights, oldest first, and say whether there were any."""
    files = [state.path(SPOOL, name) for name in names_in(state.path(SPOOL)) if name.endswith(".json")]
    for file in files:
        try:
            sight = _sight_in(state, read_file(file, 8 * MAX_BYTES))
        except (ValueError, KeyError, TypeError):
            os.replace(file, file + ".damaged")  # `admin verify` reports it
            continue
        row = store_row(state, sight.store)
        overtaken = row["taken"] is not None and sight.time <= row["taken"] <= time.time()
        if not overtaken and (sight.stats or not out_of_sight(row)):
            record(state, sight)
        state.commit()
        remove(file)
    return bool(files)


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
