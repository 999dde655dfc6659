"""The turns that are under way, which sync waits for. Idle hooks import this, so it stays light."""

import os
import time

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.files import remove
from memwarden.base.statefiles import TURNS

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
