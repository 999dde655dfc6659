"""A subagent's store in a worktree that has been removed. What no commit holds went with it, and is a loss."""

from __future__ import annotations

import time
from contextlib import suppress

from memwarden.base import git
from memwarden.history.judgement import assess
from memwarden.history.lost_text import loss_of_event
from memwarden.history.records import Change, Size
from memwarden.history.snapshots import record_steps, take_snapshot
from memwarden.memory.stores import Store
from memwarden.run import Run


def _record_loss(run: Run, store: Store, heir: Store) -> None:
    """The store is recorded as becoming that of the main checkout, so only what that lacks is lost."""
    history = run.history
    with suppress(OSError):
        take_snapshot(history, heir, run.limits)
    repository = history.meta.of_store(store, "worktree of") or heir.anchor
    theirs, changes = history.snapshots.present(heir), []
    for name, version in sorted(history.snapshots.present(store).items()):
        if version != theirs.get(name) and not git.holds_all(repository, [history.copies.read(version) or b""]):
            changes.append(Change(name, version, theirs.get(name)))
    if not changes:
        return
    number = history.events.add_change(store, time.time())
    record_steps(history, store, number, changes, Size(None, None))
    if loss_of_event(history, history.events.get(number), heir).statements:
        history.events.fold_into_loss(number, [number])
        assess(history, history.events.get(number), ["worktree"])
    for mark in ("checked", "judged"):  # it needs no more judging
        history.pending.advance([store], mark)


def retire_with_its_worktree(run: Run, store: Store) -> bool:
    """Returns whether the store has gone so. If not, it may only be out of sight."""
    if not (heir := run.in_the_main_checkout(store)):
        return False
    _record_loss(run, store, heir)
    run.history.stores.retire(store)
    return True
