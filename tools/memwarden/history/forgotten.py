"""What a person has had forgotten: the statements that `forget` took out, for as long as that is not undone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memwarden.base.files import decode_saved
from memwarden.history.records import Event, Version
from memwarden.history.repository import History
from memwarden.history.rules.likeness import terms_of
from memwarden.history.rules.repeats import Forgotten, hash_of
from memwarden.history.rules.statements import states_something
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in

FORGET = "forget"  # the title of its plans


class TakenOut(NamedTuple):
    event: Event
    statement: Statement


def _text(history: History, version: Version | None) -> str:
    return decode_saved(history.copies.read(version) or b"") if version and not version.is_link else ""


def _taken_out_by(history: History, event: Event) -> Iterator[Statement]:
    """Entries, descriptions and headings only repeated or named those."""
    for _, (name, old, new) in history.snapshots.changes_of_event(event.id):
        kept = {each.key for each in statements_in(name, _text(history, new))}
        gone = (each for each in statements_in(name, _text(history, old)) if each.key not in kept and not each.about)
        yield from (each for each in gone if states_something(each, terms_of(each)))


def _last_undoings(history: History, stores: Sequence[Store]) -> dict[str, int]:
    """By a statement's key, the last event that undid a `forget` of it."""
    last: dict[str, int] = {}
    for store in stores:
        for undoing, undone in history.events.undoings_of(store, FORGET):
            for statement in _taken_out_by(history, history.events.get(undone)):
                last[statement.key] = max(undoing, last.get(statement.key, 0))
    return last


def forgotten_here(history: History, store: Store) -> list[TakenOut]:
    """A statement may have been forgotten several times. Undoing any one of those takes back all until then."""
    stores = (store, *history.events.merged_from(store))
    standing = [event for each in stores for event in history.events.standing_plans(each, FORGET)]
    if not standing:
        return []
    last_undoings = _last_undoings(history, stores)
    return [
        TakenOut(event, statement)
        for event in standing
        for statement in _taken_out_by(history, event)
        if event.id > last_undoings.get(statement.key, 0)
    ]


def forgotten_elsewhere(history: History, store: Store) -> set[str]:
    """The hashes that other machines have sent."""
    return set(history.meta.of_store(store, "forgotten elsewhere") or ())


def forgotten_in(history: History, store: Store) -> Forgotten:
    return Forgotten((each.statement for each in forgotten_here(history, store)), forgotten_elsewhere(history, store))


def own_forgotten_hashes(history: History, store: Store) -> list[str]:
    return sorted(set(map(hash_of, forgotten_in(history, store).statements)))


def forgotten_repeats(forgotten: Forgotten, name: str, text: str) -> list[Statement]:
    """A line of code means little by itself, so it is never taken for a repeat."""
    statements = statements_in(name, text) if forgotten.may_be_in(text) else ()
    return [each for each in statements if each.kind != "code" and each in forgotten]


def written_again(history: History, store: Store) -> list[Statement]:
    """As of the store's last snapshot."""
    present = history.snapshots.present(store) if (forgotten := forgotten_in(history, store)) else {}
    return [
        each
        for name, version in sorted(present.items())
        for each in forgotten_repeats(forgotten, name, _text(history, version))
    ]
