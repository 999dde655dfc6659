"""The shelf of what only history has: removed notes, and statements that have left a file."""

import sqlite3
from collections.abc import Iterator

from memwarden.history.access import History
from memwarden.history.records import Version
from memwarden.memory.listing import is_list
from memwarden.memory.notes import Note, parse_note
from memwarden.memory.statements import statements_in
from memwarden.memory.stores import Store
from memwarden.recall.shelving import Passage, passages_in, shelve


def _departed(history: History, store: Store, name: str, newest: Version | None) -> Iterator[tuple[Note, Passage]]:
    """A removed note's last version is one passage. So is each statement that no later version has."""
    trail = list(history.snapshots.trail(store, name))

    def read(version: Version | None, time: float) -> Note:
        return parse_note(name, (history.copies.read(version) if version and not version.is_link else b"") or b"", time)

    if not newest and not is_list(name) and trail:
        last = trail[0]
        note = read(newest := last.change.new or last.change.old, last.snapshot.time)
        yield from ((note, passage) for passage in passages_in(note))
    earlier = [dated for dated in trail if dated.change.old not in (None, newest)]
    known = {statement.key for statement in statements_in(name, read(newest, 0).text)} if earlier else set()
    for note in (read(change.old, snapshot.time) for snapshot, change in earlier):
        for statement in statements_in(name, note.text):
            if statement.key not in known:
                known.add(statement.key)
                yield note, Passage(None, statement.line, statement.line, "", "", statement.text)


def departed_shelf(database: sqlite3.Connection, history: History, store: Store) -> int:
    present = history.snapshots.present(store)
    stats = {name: (0, 0, number, 1, 0) for name, number in history.snapshots.names_in_log(store).items()}
    return shelve(
        database, f"departed from {store.path}", stats, lambda name: _departed(history, store, name, present.get(name))
    )
