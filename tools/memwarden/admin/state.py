"""Look after the state directory: count it, verify it, compact it, and list the client's folders that are guarded."""

from __future__ import annotations

import os
import time
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.errors import NotFound
from memwarden.base.files import names_in, remove
from memwarden.base.paths import tilde, within
from memwarden.base.records import Json, fields_of
from memwarden.base.state import Damaged
from memwarden.base.statefiles import CALLS, DATABASE, LAST_SEEN, RECALLED, STATUS_LINES
from memwarden.base.times import DAY
from memwarden.history.maintenance import back_up, damage_in, thin_out
from memwarden.history.records import Totals
from memwarden.history.snapshots import drift
from memwarden.run import Run


class Stats(NamedTuple):
    state_dir: str
    totals: Totals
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
    counts, directory = run.history.retention.totals(), run.config.state_dir
    files = (os.path.join(folder, name) for folder, _, names in os.walk(directory) for name in names)
    size = sum(os.lstat(file).st_size for file in files)
    return Stats(directory, counts, os.path.getsize(DATABASE.path(directory)), size)


def _verified(run: Run) -> Verified:
    if damage := damage_in(run.history):
        return Verified(damage, [])
    drifted = []
    for store in (known.store for known in run.known.values() if known.present):
        with suppress(OSError):
            drifted += [Drifted(store.path, name) for name in drift(run.history, store)]
    return Verified([], drifted)


def verify(run: Run) -> Verified:
    """Take the lock and verify. A history that is too damaged to open is a result here, and no error."""
    try:
        with run.locked():
            return _verified(run)
    except Damaged as error:
        return Verified([error.message], [])


# `compact`: let go of the versions that history need not keep, and of what hooks have left lying.


_UNUSED_AFTER = 30 * DAY


class Compacted(NamedTuple):
    dry_run: bool
    thinned_copies: int
    thinned_bytes: int
    bytes_before: int
    bytes_after: int


def _remove_unused(folder: str) -> None:
    """Hooks leave a small file for each conversation and each project."""
    for path in (f"{folder}/{name}" for name in names_in(folder)):
        with suppress(FileNotFoundError):
            if os.path.getmtime(path) < time.time() - _UNUSED_AFTER:
                remove(path)


def compact(run: Run, dry_run: bool = False) -> Compacted:
    history, directory = run.history, run.config.state_dir
    before = os.path.getsize(DATABASE.path(directory))
    thinned = thin_out(history, time.time() - run.config.keep_days * DAY, dry_run)
    if not dry_run:
        for folder in (RECALLED, LAST_SEEN, STATUS_LINES, CALLS):
            _remove_unused(folder.path(directory))
        back_up(history)
    return Compacted(dry_run, *thinned, before, os.path.getsize(DATABASE.path(directory)))


# The client's config folders that are guarded: each one that a check, a hook or an install has met.


class Folder(NamedTuple):
    path: str
    stores: int
    current: bool  # our own environment names it


class Folders(NamedTuple):
    folders: list[Folder]
    forgotten: str | None = None


def folders(run: Run) -> Folders:
    found_in = [settings.named.folder for settings in run.survey.settings.values()]
    return Folders([Folder(home.folder, found_in.count(home.folder), home == run.homes[0]) for home in run.homes])


def forget_folder(run: Run, given: str) -> Folders:
    """Its stores are checked no more, and their history stays. It is guarded again once a check or a hook meets it."""
    path = os.path.realpath(os.path.expanduser(given))
    if not (home := next((home for home in run.history.homes.all() if home.folder == path), None)):
        raise NotFound(
            f"{tilde(path)} is not a client folder that is guarded", hint="`memwarden admin folders` lists them"
        )
    before = folders(run)
    run.history.homes.forget(home)
    for known in run.known.values():
        settings = run.survey.settings.get(known.store.path)
        if settings.named.folder == path if settings else within(known.store.path, home.memory_base):
            run.history.stores.retire(known.store)
    return Folders([folder for folder in before.folders if folder.path != path or folder.current], path)
