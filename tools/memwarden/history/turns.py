"""The turns that are under way, and what they have written. Idle hooks import this, so it stays light."""

import os
import time

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.files import remove
from memwarden.base.statefiles import TURNS, WRITES

Starts = dict[str, int]  # by the path of a store, its last snapshot before a turn changed it
_LONGEST = 1800  # seconds; a turn that is interrupted has no hook at its end


def begin_turn(state_dir: str, session: str, stores: list[str]) -> None:
    write_cache(TURNS.path_for(state_dir, session), {"stores": stores, "began": time.time()})


def end_turn(state_dir: str, session: str) -> None:
    remove(TURNS.path_for(state_dir, session))


def stores_in_a_turn(state_dir: str) -> set[str]:
    stores: set[str] = set()
    for file in TURNS.files(state_dir):
        turn = read_cache(file)
        if abs(time.time() - turn.get("began", 0)) < _LONGEST:
            stores.update(turn["stores"])
        elif os.path.exists(file):
            remove(file)
    return stores


# The turns that have written memory. Their last hook says what they wrote.


def written_in_turn(state_dir: str, writer: str) -> Starts:
    return read_cache(WRITES.path_for(state_dir, writer))


def note_written(state_dir: str, writer: str, store: str, after: int) -> None:
    if store not in (written := written_in_turn(state_dir, writer)):
        write_cache(WRITES.path_for(state_dir, writer), written | {store: after})


def forget_written(state_dir: str, writer: str) -> None:
    remove(WRITES.path_for(state_dir, writer))
