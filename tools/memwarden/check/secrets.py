"""Findings of likely secrets, and the check's watch on those that come and go."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator

from memwarden.base import findings
from memwarden.base.findings import Finding
from memwarden.base.times import DAY
from memwarden.history.records import Change, EventFilter, Version, net
from memwarden.history.repository import History
from memwarden.history.texts import text_of
from memwarden.memory.listing import stat_of
from memwarden.memory.notes import Note, read_note
from memwarden.memory.secrets import NO_SECRET, likely_secrets, values_in
from memwarden.memory.stores import Store

_NEW_FOR = 7 * DAY  # after that only `lint` reports it


def _purging(store: Store) -> str:
    return f"{store.command('purge --text')} --reason leaked --apply"


def secret_findings(store: Store, note: Note) -> Iterator[Finding]:
    remedy = (
        f"if it is none, write “{NO_SECRET}” on its line; else change it, and give the old one to: {_purging(store)}"
    )
    for each in likely_secrets(note.text):
        yield findings.SECRET.found(f"this looks like {each.kind}", store, note.name, each.line, remedy=remedy)


def _values(history: History, version: Version | None) -> set[str]:
    return values_in(text_of(history, version))


def _standing(history: History, store: Store) -> set[str]:
    """It counts as standing even where its line now says that it is none."""
    return {text_of(history, version) for version in history.snapshots.present(store).values()}


def _watch_deleted(history: History, store: Store, changes: list[Change]) -> None:
    noted: dict[str, list[str]] = history.meta.of_store(store, "deleted secrets") or {}
    taking = (change for change in changes if history.taken.anything(change))
    for name, old, new in taking:
        if old and (gone := _values(history, old)) and any(value not in text_of(history, new) for value in gone):
            noted[name] = list(dict.fromkeys([*noted.get(name, ()), old.hash.hex()]))
    history.meta.put_for_store(store, "deleted secrets", noted or None)


def watch_secrets(history: History, store: Store) -> None:
    """Note the files that have gained or lost one since the last check. What a plan wrote, a person has chosen."""
    watched = dict(history.meta.of_store(store, "secrets") or {})
    plans = {number for number, *_ in history.events.outline(EventFilter(store, kind="plan"))}
    changes = history.snapshots.changes_since(store, history.snapshots.mark_of(store, "checked"))
    unplanned = [(each, change) for each, change in changes if each.event not in plans]
    written = {change.name: each.time for each, change in unplanned}
    had: set[str] | None = None
    for name, _, new in net(change for _, change in unplanned):
        if values := _values(history, new):
            if had is None:  # one that has only moved is not new
                had = set[str]().union(*(_values(history, old) for _, old, _ in net(change for _, change in changes)))
            if values - had:
                watched[name] = written[name]
    history.meta.put_for_store(store, "secrets", watched or None)
    _watch_deleted(history, store, [change for _, change in changes])


def new_secret_findings(history: History, store: Store, watched: dict[str, float]) -> list[Finding]:
    """Those of the `watched` files that still hold one. The others are watched no longer."""
    paths = {name: f"{store.path}/{name}" for name, since in watched.items() if time.time() - since < _NEW_FOR}
    notes = (
        read_note(store.path, name, stat_of(os.lstat(path))) for name, path in paths.items() if os.path.lexists(path)
    )
    found = [finding for note in notes if note for finding in secret_findings(store, note)]
    history.meta.put_for_store(store, "secrets", {f.file: watched[f.file] for f in found if f.file} or None)
    return [
        each._replace(
            message=f"{each.file}, line {each.line}: {each.message}", target=f"{watched[each.file or '']:.3f}"
        )
        for each in found
    ]


def deleted_secret_findings(history: History, store: Store) -> list[Finding]:
    """Return one for each file whose earlier versions hold a secret that the store no longer has."""
    noted: dict[str, list[str]] = history.meta.of_store(store, "deleted secrets") or {}
    standing = _standing(history, store) if noted else set()

    def holds_one(hashed: str) -> bool:
        values = _values(history, Version(bytes.fromhex(hashed), 0))
        return any(all(value not in text for text in standing) for value in values)

    held = {name: its for name, hashes in noted.items() if (its := list(filter(holds_one, hashes)))}
    history.meta.put_for_store(store, "deleted secrets", held or None)
    remedy = f"change the secret, then give the old one to: {_purging(store)}"
    message = "history still holds a likely secret that was deleted from {}"
    return [
        findings.DELETED_SECRET.found(message.format(name), store, name, target=its[-1][:8], remedy=remedy)
        for name, its in held.items()
    ]
