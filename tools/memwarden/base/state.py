"""The state directory. One process holds it at a time."""

import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager

from memwarden.base.errors import Unusable, cause
from memwarden.base.files import names_in
from memwarden.base.statefiles import DATABASE, DIFFS, LOCK, SPOOL

PATIENCE = 120.0
JUDGING = "judging"  # the part of the work that a hook has left to a run in the background


class Busy(Unusable):
    """Another memwarden holds the state."""

    code = "busy"


class Damaged(Unusable):
    code = "damaged"


def _is_ours(directory: str) -> bool:
    """Whether closing it to others could surprise nobody."""
    names = names_in(directory)
    has_our_name = os.path.basename(directory) in ("memwarden", DIFFS.name, SPOOL.name)
    return has_our_name or not names or DATABASE.name in names or LOCK.name in names


def private_directory(directory: str) -> str:
    """Make sure that `directory` exists, is ours, and is closed to everyone else."""
    hint = "pass --state-dir, or fix the directory's owner and mode"
    try:
        try:
            status = os.stat(directory)
        except FileNotFoundError:
            os.makedirs(directory, 0o700, exist_ok=True)
            status = os.stat(directory)
        if not stat.S_ISDIR(status.st_mode):
            raise Unusable(f"{directory} is not a directory", hint="move it away, or pass --state-dir")
        if status.st_uid != os.geteuid():
            raise Unusable(f"{directory} belongs to another user", hint)
        if not status.st_mode & stat.S_IWUSR or not os.access(directory, os.W_OK | os.X_OK):
            raise Unusable(f"{directory} is not writable", hint)
        if status.st_mode & 0o077:
            if not _is_ours(directory):
                raise Unusable(
                    f"{directory} is open to others and holds other files", hint="name a directory of its own"
                )
            os.chmod(directory, 0o700)
    except OSError as error:
        raise Unusable(f"cannot use {directory}: {cause(error)}", hint) from error
    return directory


@contextmanager
def locked(directory: str, patience: float = PATIENCE, part: str = "") -> Iterator[None]:
    """Hold the state directory, or a `part` of the work. The kernel lets go when we die, so no lock is ever stale."""
    descriptor = os.open(LOCK.path(private_directory(directory)) + (part and f"-{part}"), os.O_RDWR | os.O_CREAT, 0o600)
    try:
        deadline = time.monotonic() + patience
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    raise Busy(f"another memwarden holds {directory}", hint="wait for it, or end it") from None
                time.sleep(0.02)
        yield
    finally:
        os.close(descriptor)


def is_locked(directory: str, part: str) -> bool:
    if not os.path.exists(f"{LOCK.path(directory)}-{part}"):
        return False
    try:
        with locked(directory, 0, part):
            return False
    except Unusable:
        return True
