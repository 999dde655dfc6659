"""What the state holds, and whether it is whole."""

import os
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.records import Json, fields_of
from memwarden.base.state import Damaged
from memwarden.base.statefiles import DATABASE
from memwarden.history import maintenance
from memwarden.history.recording import drift
from memwarden.run import Run


class Stats(NamedTuple):
    state_dir: str
    totals: maintenance.Totals
    database_bytes: int
    total_bytes: int

    def to_json(self) -> Json:
        return {"state_dir": self.state_dir} | fields_of(self.totals) | fields_of(self, without=("totals",))


class Drifted(NamedTuple):
    """A file that differs from its last snapshot. The next check records it, so this is no damage."""

    store: str
    file: str


class Verified(NamedTuple):
    damage: list[str]
    drift: list[Drifted]

    def to_json(self) -> Json:
        return {"ok": not self.damage} | fields_of(self)


def stats(run: Run) -> Stats:
    totals, directory = maintenance.totals(run.history), run.config.state_dir
    files = (os.path.join(folder, name) for folder, _, names in os.walk(directory) for name in names)
    size = sum(os.lstat(file).st_size for file in files)
    return Stats(directory, totals, os.path.getsize(DATABASE.path(directory)), size)


def verify(run: Run) -> Verified:
    try:
        damage = maintenance.damage_in(run.history)
    except Damaged as error:
        damage = [error.message]
    if damage:
        return Verified(damage, [])
    drifted = []
    for store in (known.store for known in run.known.values() if known.present):
        with suppress(OSError):
            drifted += [Drifted(store.path, name) for name in drift(run.history, store)]
    return Verified([], drifted)
