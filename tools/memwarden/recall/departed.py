"""The shelf of what only history has: removed notes, and statements that have left a file."""

import sqlite3
from collections.abc import Iterator
from functools import partial

from memwarden.history.access import History
from memwarden.history.records import Version
from memwarden.memory.listing import is_list
from memwarden.memory.notes import Note, parse_note
from memwarden.memory.statements import statements_in
from memwarden.memory.stores import Store
from memwarden.recall.shelving import Passage, passages_in, shelve


def _departed(
    history: History, store: Store, name: str, newest: Version | None
) -> Iterator[tuple[Version | None, Note, Passage]]:
    """A removed note's last version is one passage. So is each statement that no later version has."""
    trail = list(history.snapshots.trail(store, name))

    def read(version: Version | None, time: float) -> Note:
        return parse_note(name, (history.copies.read(version) if version and not version.is_link else b"") or b"", time)

    if not newest and not is_list(name) and trail:
        last = trail[0]
        note = read(newest := last.change.new or last.change.old, last.snapshot.time)
        yield from ((newest, note, passage) for passage in passages_in(note))
    earlier = [dated for dated in trail if dated.change.old not in (None, newest)]
    known = {statement.key for statement in statements_in(name, read(newest, 0).text)} if earlier else set()
    for snapshot, change in earlier:
        note = read(change.old, snapshot.time)
        for statement in statements_in(name, note.text):
            if statement.key not in known:
                known.add(statement.key)
                yield change.old, note, Passage(None, statement.line, statement.line, "", "", statement.text)


def departed_shelves(database: sqlite3.Connection, history: History, store: Store) -> dict[int, bool]:
    """Each with whether its text is exact. What transcripts show only in part stands on a shelf of its own."""
    present, inexact = history.snapshots.present(store), history.snapshots.inexact(store)
    stats = {name: (0, len(inexact), number, 1, 0) for name, number in history.snapshots.names_in_log(store).items()}

    def passages(exact: bool, name: str) -> Iterator[tuple[Note, Passage]]:
        found = _departed(history, store, name, present.get(name))
        return (
            (note, passage) for version, note, passage in found if exact != bool(version and version.hash in inexact)
        )

    keys = {True: f"departed from {store.path}"} | ({False: f"fragments of {store.path}"} if inexact else {})
    return {shelve(database, key, stats, partial(passages, exact)): exact for exact, key in keys.items()}
