"""Findings of likely secrets, and the check's watch on the files that were newly given one."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from memwarden.base import findings
from memwarden.base.files import decode_saved
from memwarden.base.findings import Finding
from memwarden.base.times import DAY
from memwarden.history.records import EventFilter, Version, net
from memwarden.history.repository import History
from memwarden.memory.listing import stat_of
from memwarden.memory.notes import Note, read_note
from memwarden.memory.secrets import likely_secrets
from memwarden.memory.stores import Store

_NEW_FOR = 7 * DAY  # after that only `lint` reports it


def secret_findings(store: Store, note: Note) -> Iterator[Finding]:
    remedy = f"change the secret, then give the old one to: {store.command('purge --text')} --reason leaked --apply"
    for line, kind in likely_secrets(note.text):
        yield findings.SECRET.found(f"this looks like {kind}", store, note.name, line, remedy=remedy)


def _suspect_lines(history: History, version: Version | None) -> set[str]:
    text = decode_saved(history.copies.read(version) or b"")
    numbers = [number for number, _ in likely_secrets(text)]
    return set(map(["", *text.split("\n")].__getitem__, numbers)) if numbers else set()


def watch_new_secrets(history: History, store: Store) -> None:
    """Note the files that have gained one since the last check. What a plan wrote, a person has chosen."""
    watched = dict(history.meta.of_store(store, "secrets") or {})
    plans = {number for number, *_ in history.events.outline(EventFilter(store, kind="plan"))}
    since = history.snapshots.since(store, history.snapshots.mark_of(store, "checked") + 1)
    changes = (
        c for each in since if each.event not in plans and each.event for c in history.snapshots.changes_of(each)
    )
    for name, old, new in net(changes):
        if (suspects := _suspect_lines(history, new)) and suspects - _suspect_lines(history, old):
            watched[name] = since[-1].time
    history.meta.put_for_store(store, "secrets", watched or None)


def new_secret_findings(history: History, store: Store, watched: dict[str, float]) -> list[Finding]:
    """Those of the `watched` files that still hold one. The others are watched no longer."""
    paths = {name: f"{store.path}/{name}" for name, since in watched.items() if time.time() - since < _NEW_FOR}
    notes = (
        read_note(store.path, name, stat_of(os.lstat(path))) for name, path in paths.items() if os.path.lexists(path)
    )
    found = [finding for note in notes if note for finding in secret_findings(store, note)]
    history.meta.put_for_store(store, "secrets", {f.file: watched[f.file] for f in found if f.file} or None)
    return [finding._replace(message=f"{finding.file}, line {finding.line}: {finding.message}") for finding in found]
