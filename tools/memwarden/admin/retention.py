"""`compact`: let go of the versions that history need not keep, and of what hooks have left lying."""

import os
import time
from contextlib import suppress
from typing import NamedTuple

from memwarden.base.files import names_in, remove
from memwarden.base.statefiles import CALLS, DATABASE, RECALLED, STATUS_LINES, WATCHLISTS
from memwarden.base.times import DAY
from memwarden.history import maintenance
from memwarden.run import Run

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
    thinned = maintenance.thin_out(history, time.time() - run.config.keep_days * DAY, dry_run)
    if not dry_run:
        for folder in (RECALLED, WATCHLISTS, STATUS_LINES, CALLS):
            _remove_unused(folder.path(directory))
    return Compacted(dry_run, len(thinned), sum(thinned.values()), before, os.path.getsize(DATABASE.path(directory)))
