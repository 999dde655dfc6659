"""Look at one store for a check. One that has not changed costs a listing and no more."""

import errno
import json
import os
from typing import NamedTuple

from memwarden.base import git
from memwarden.base.errors import cause
from memwarden.base.findings import Finding
from memwarden.base.records import fields_of, from_fields
from memwarden.client.limits import Limits
from memwarden.guard.findings import file_findings, unlistable
from memwarden.history.access import History
from memwarden.history.known import KnownStore
from memwarden.memory.listing import BEHIND_INDEX, INDEX, LOCK, Listing, list_store, markdown, signature
from memwarden.memory.measure import Measure, measure_file
from memwarden.memory.stores import Store


class Examined(NamedTuple):
    store: Store
    notes: int
    measure: Measure | None
    findings: list[Finding]
    merged_into: Store | None = None

    @property
    def holds_memory(self) -> bool:
        return bool(self.notes or (self.measure and self.measure.lines))


def _notes(stats: Listing) -> int:
    return sum(name not in (INDEX, LOCK, BEHIND_INDEX) for name in stats)


def _measured_by(limits: Limits) -> list[object]:
    return [limits.lines, limits.units, limits.version]


def _as_last_time(store: Store, known: KnownStore, stats: Listing, limits: Limits) -> Examined | None:
    """What the last check made of the store, if nothing that it depends on has changed."""
    if not known.measured or known.stats != signature(stats) or known.store.project != store.project:
        return None
    saved = json.loads(known.measured)
    try:
        measure = saved["measure"] and from_fields(Measure, saved["measure"])
        findings = [from_fields(Finding, finding) for finding in saved["findings"]]
        return Examined(store, saved["notes"], measure, findings) if saved["by"] == _measured_by(limits) else None
    except (KeyError, TypeError):  # another release saved it
        return None


def _snapshot(history: History, store: Store, limits: Limits) -> Examined | None:
    from memwarden.history.recording import take_snapshot  # an unchanged check needs none of this

    if not (reading := take_snapshot(history, store, limits)):
        return None
    if store.kind == "agent" and store.project and (repository := git.shared_directory(store.project)):
        history.meta.put_for_store(store, "worktree of", repository)
    findings = list(file_findings(store, reading.stats, reading.unreadable))
    examined = Examined(store, _notes(reading.stats), reading.measure, findings)
    saved = fields_of(examined, without=("store", "merged_into")) | {"by": _measured_by(limits)}
    history.stores.keep_measured(store, json.dumps(saved).encode())
    return examined


def examine(history: History, store: Store, known: KnownStore | None, limits: Limits) -> Examined | None:
    """Snapshot a store if its stats have changed. None if it is out of sight."""
    try:
        stats = list_store(store.path)
        if not known and not stats:
            return Examined(store, 0, None, [])
        return (known and _as_last_time(store, known, stats, limits)) or _snapshot(history, store, limits)
    except OSError as error:
        is_in_our_state = str(error.filename).startswith(history.directory + "/")
        if is_in_our_state or error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        return Examined(store, 0, None, [unlistable(store, error)])


def examine_unrecorded(store: Store, index_file: str | None, limits: Limits) -> Examined | None:
    """Measure a store, or just that file as its index. None if there is nothing there."""
    try:
        stats = {} if index_file else markdown(list_store(store.path))
    except OSError as error:
        return Examined(store, 0, None, [unlistable(store, error)])
    if not index_file and not stats:
        return None
    path, measure, unreadable = index_file or f"{store.path}/{INDEX}", None, {}
    try:
        measure = measure_file(path, store.kind, limits) if os.path.lexists(path) else None
    except OSError as error:
        unreadable[INDEX] = cause(error)
    return Examined(store, _notes(stats), measure, list(file_findings(store, stats, unreadable)))
