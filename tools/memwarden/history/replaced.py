"""The files that plans have replaced. A command may still have one open, and write into it although it has no name.

So each is kept for a day, as a hard link whose name has its size and mtime. One that changes is read into history.
"""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from memwarden.base.caches import read_cache, write_cache
from memwarden.base.files import STAGED_PREFIX, names_in, remove
from memwarden.base.statefiles import REPLACED
from memwarden.base.times import DAY
from memwarden.memory.stores import Store

_ABOUT = ".about"  # beside each link: its store, and its name there


class LateWrite(NamedTuple):
    link: str
    status: os.stat_result
    store: Store
    name: str


def _link_name(key: str, status: os.stat_result) -> str:
    return f"{key}_{status.st_size}_{status.st_mtime_ns}_{int(time.time())}"


def _about(link: str) -> str:
    folder, name = os.path.split(link)
    return f"{folder}/{name.partition('_')[0]}{_ABOUT}"


def _let_go(link: str) -> None:
    for path in dict.fromkeys([os.path.realpath(link), link, _about(link)]):
        remove(path)


def _link(path: str, link: str) -> None:
    try:
        os.link(path, link)
    except OSError:  # the state is on another disk, so the link must be a hidden file beside the note
        beside = f"{os.path.dirname(path)}/{STAGED_PREFIX}{os.path.basename(link).partition('_')[0]}.old"
        os.symlink(beside, link)
        os.link(path, beside)


@contextmanager
def keeping(state_dir: str, store: Store, name: str) -> Iterator[None]:
    """Keep hold of a file while it is compared and replaced. Some disks have no hard links, and nothing is kept."""
    path, link = f"{store.path}/{name}", None
    with suppress(OSError):
        if (status := os.lstat(path)).st_nlink == 1:
            link = REPLACED.path(state_dir, _link_name(os.urandom(6).hex(), status))
            write_cache(_about(link), {"store": tuple(store), "name": name})
            _link(path, link)
    try:
        yield
    finally:
        if link and os.path.exists(link) and os.stat(link).st_nlink == 1:
            os.chmod(link, 0o600)
        elif link:  # the file is still in its place
            _let_go(link)


def _links(state_dir: str) -> list[str]:
    return [REPLACED.path(state_dir, name) for name in names_in(REPLACED.path(state_dir)) if name.count("_") == 3]


def late_writes(state_dir: str) -> Iterator[LateWrite]:
    """The files that have changed since they were replaced or last read. Those unchanged for a day are let go."""
    for link in _links(state_dir):
        *_, size, modified, since = link.split("_")
        status = os.stat(link) if os.path.exists(link) else None
        if not status or status.st_nlink > 1:  # its plan was killed before it replaced the file
            _let_go(link)
        elif (size, modified) != (str(status.st_size), str(status.st_mtime_ns)) and (about := read_cache(_about(link))):
            yield LateWrite(link, status, Store(*about["store"]), about["name"])
        elif abs(time.time() - int(since)) > DAY:
            _let_go(link)


def note_read(write: LateWrite) -> None:
    folder, name = os.path.split(write.link)
    os.rename(write.link, f"{folder}/{_link_name(name.partition('_')[0], write.status)}")


def let_go_of_all(state_dir: str) -> None:
    for link in _links(state_dir):
        _let_go(link)
    REPLACED.remove(state_dir)
