"""Sights that a hook took while another process held the state. The next holder absorbs them."""

import json
import os
import time

from memwarden.base.errors import Unusable
from memwarden.base.files import decode, encode, names_in, read_file, remove, write_atomic
from memwarden.base.state import State, private_directory
from memwarden.client.limits import Limits
from memwarden.client.lock import Lock
from memwarden.history.copies import digest, keep_copy
from memwarden.history.sights import Actor, Sight, look
from memwarden.history.snapshots import record
from memwarden.history.versions import Version, out_of_sight, store_row
from memwarden.memory.listing import MAX_BYTES, list_store
from memwarden.memory.measure import Measure
from memwarden.memory.stores import Store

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
