"""Replace or remove a file of a store, and keep hold of the file that was there.

Nobody else takes a lock. A save may be renamed into place just before our own rename, and a command may have the file
open, and write into it when it has no name any more. So the old file is never deleted, but swapped out. It is kept
for a day, under a name that has the size and mtime that we compared. One that differs from those is read into history.
"""

from __future__ import annotations

import os
import stat
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.files import STAGED_PREFIX, encode, names_in, read_file, remove, sync_directory, write_new
from memwarden.base.renames import exchange, rename_if_free
from memwarden.base.statefiles import REPLACED
from memwarden.base.times import DAY
from memwarden.history.plans import Step, holds
from memwarden.history.records import digest
from memwarden.memory.stores import Store

_ABOUT = ".about"  # beside each kept file: its store, and its name there
_UNSEEN = "0_0"  # the stamp of a file that has not been compared with anything
WRITTEN_LATE = "written into"  # how the title of such a loss begins


class LateWrite(NamedTuple):
    link: str
    status: os.stat_result
    store: Store
    name: str


# Swapping a file out.


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size}_{status.st_mtime_ns}"


def _kept_name(key: str, stamp: str) -> str:
    return f"{key}_{stamp}_{int(time.time())}"


def _about(link: str) -> str:
    folder, name = os.path.split(link)
    return f"{folder}/{name.partition('_')[0]}{_ABOUT}"


def _hidden_paths(store: Store, name: str) -> tuple[str, str]:
    """Return where a file's new version is staged, and where the old one is set aside. Recovery finds them by name."""
    start = f"{os.path.dirname(f'{store.path}/{name}')}/{STAGED_PREFIX}{digest(encode(name)).hex()[:12]}"
    return f"{start}.tmp", f"{start}-aside.tmp"


def _keep(state_dir: str, store: Store, name: str, path: str, stamp: str) -> None:
    """Move the hidden file at `path` into the state. If that is on another disk, a symlink there leads to it."""
    key = os.urandom(6).hex()
    link = REPLACED.path(state_dir, _kept_name(key, stamp))
    write_cache(_about(link), {"store": tuple(store), "name": name})
    if os.stat(path).st_nlink == 1:
        os.chmod(path, 0o600)
    try:
        os.rename(path, link)
    except OSError:
        os.symlink(beside := f"{os.path.dirname(path)}/{STAGED_PREFIX}{key}.old", link)
        os.rename(path, beside)


def clear_hidden_files(state_dir: str, store: Store, step: Step, stamp: str = _UNSEEN) -> None:
    """Keep what a step has swapped out, also after a kill. If that fails, only a file of our own making is deleted."""
    for path in filter(os.path.lexists, _hidden_paths(store, step.name)):
        status = os.lstat(path)
        if not stat.S_ISREG(status.st_mode):  # it took the file's place at the last moment, and no plan replaces it
            os.replace(path, f"{store.path}/{step.name}")
            continue
        data = read_file(path, truncate=True)
        is_known = any(file.data.startswith(data) for file in (step.old, step.new) if file)
        if not is_known or (stamp != _UNSEEN and status.st_nlink == 1):
            with suppress(OSError):
                _keep(state_dir, store, step.name, path, stamp)
        if is_known:
            remove(path)


def _put_in_place(store: Store, step: Step) -> bool:
    """Rename the staged version into place, and say whether the file was as expected. What was there gets hidden."""
    path, (staged, aside) = f"{store.path}/{step.name}", _hidden_paths(store, step.name)
    if not holds(store, step.name, step.old):
        return False
    try:
        if (exchange if step.old else rename_if_free)(staged, path):
            return True
    except (FileNotFoundError, FileExistsError):
        return False
    with suppress(OSError):  # this disk can do neither, and some have no hard links either
        os.link(path, aside)
    if is_as_expected := holds(store, step.name, step.old):
        os.replace(staged, path)
    return is_as_expected


def _set_aside(store: Store, step: Step) -> bool:
    path = f"{store.path}/{step.name}"
    if not holds(store, step.name, step.old):
        return False
    try:
        os.rename(path, _hidden_paths(store, step.name)[1])
    except OSError:  # a full disk may have no room even for a name
        return holds(store, step.name, step.old) and remove(path)
    return True


def swap(state_dir: str, store: Store, step: Step, modified: float | None) -> bool:
    """Carry out one step if its file is as expected, and say whether it was. A new file gets the date `modified`."""
    path, stamp, is_done = f"{store.path}/{step.name}", _UNSEEN, False
    folder = os.path.dirname(path)
    clear_hidden_files(state_dir, store, step)
    with suppress(OSError):
        stamp = _stamp(os.lstat(path))
    try:
        if step.new:
            os.makedirs(folder, 0o700, exist_ok=True)
            write_new(_hidden_paths(store, step.name)[0], step.new.data, stat.S_IMODE(step.new.mode), modified=modified)
            is_done = _put_in_place(store, step)
        else:
            is_done = _set_aside(store, step)
    finally:
        clear_hidden_files(state_dir, store, step, stamp if is_done else _UNSEEN)
    if is_done:
        sync_directory(folder)
    with suppress(OSError):
        while folder != store.path:
            os.rmdir(folder)
            folder = os.path.dirname(folder)
    return is_done


# The files that are kept.


def _let_go(link: str) -> None:
    for path in dict.fromkeys([os.path.realpath(link), link, _about(link)]):
        remove(path)


def _links(state_dir: str) -> list[str]:
    return [REPLACED.path(state_dir, name) for name in names_in(REPLACED.path(state_dir)) if name.count("_") == 3]


def was_swapped_out(state_dir: str, store: Store, step: Step, since: float) -> bool:
    """After a kill: whether the file that a step was to replace has been, as its hidden or kept self shows."""
    recent = (link for link in _links(state_dir) if int(link.rpartition("_")[2]) >= int(since))
    kept = [link for link in recent if read_cache(_about(link)) == {"store": tuple(store), "name": step.name}]
    for path in (*_hidden_paths(store, step.name), *kept):
        with suppress(OSError):
            if step.old and read_file(path) == step.old.data and os.stat(path).st_nlink == 1:
                return True
    return False


def late_writes(state_dir: str) -> Iterator[LateWrite]:
    """The files that have changed since they were compared or last read. Those unchanged for a day are let go."""
    for link in _links(state_dir):
        *_, size, modified, since = link.split("_")
        status = os.stat(link) if os.path.exists(link) else None
        if not status or status.st_nlink > 1:  # it is gone, or has a name of its own somewhere
            _let_go(link)
        elif f"{size}_{modified}" != _stamp(status) and (about := read_cache(_about(link))):
            yield LateWrite(link, status, Store(*about["store"]), about["name"])
        elif abs(time.time() - int(since)) > DAY:
            _let_go(link)


def note_read(write: LateWrite) -> None:
    folder, name = os.path.split(write.link)
    os.rename(write.link, f"{folder}/{_kept_name(name.partition('_')[0], _stamp(write.status))}")


def let_go_of_all(state_dir: str) -> None:
    for link in _links(state_dir):
        _let_go(link)
    REPLACED.remove(state_dir)
