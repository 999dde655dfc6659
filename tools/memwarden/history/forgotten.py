"""What a person has had forgotten, for as long as they neither undo that nor `remember` it.

The event of a `forget` records the hash of each statement that the person named, and that of a `remember` the hash of
each that it takes back. Their words are read from the versions that the `forget` replaced, so a purge reaches them.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from memwarden.history.records import Event, Version
from memwarden.history.repository import History
from memwarden.history.rules.likeness import terms_of
from memwarden.history.rules.repeats import (
    SCOPES,
    Claim,
    Forgotten,
    by_entry,
    hash_of,
    is_a_summary,
    note_of,
    says_more_than_a_name,
)
from memwarden.history.rules.statements import states_something
from memwarden.history.texts import text_of
from memwarden.memory.statements import Statement
from memwarden.memory.stores import Store
from memwarden.memory.tree import statements_in

FORGET, REMEMBER = "forget", "remember"  # the titles of their plans

LastEvents = dict[str, int]  # by the hash of a statement, the last event that forgot it
Meanings = dict[str, set[str]]  # for a hash that another machine has sent, those of the statements here


class TakenOut(NamedTuple):
    event: Event
    claim: Claim
    is_named: bool  # otherwise it is a description or an entry that went along, and is only kept from coming back


def _statements(history: History, name: str, version: Version | None) -> list[Statement]:
    return list(by_entry(statements_in(name, text_of(history, version))))


def _taken_out_by(history: History, event: Event) -> Iterator[TakenOut]:
    """If the event has no record of what was named, or a purge has changed those words, all that went counts."""
    before: list[Statement] = []
    gone: list[Statement] = []
    for _, (name, old, new) in history.snapshots.changes_of_event(event.id):
        had, kept = _statements(history, name, old), {each.key for each in _statements(history, name, new)}
        before += had
        gone += (each for each in had if each.key not in kept)
    recorded = history.events.named_by(event.id)
    named = [claim for each in before for scope in SCOPES if (claim := Claim(each, scope)).hash in recorded]
    if not named:
        named = [Claim(each) for each in gone if not each.about and states_something(each, terms_of(each))]
    yield from (TakenOut(event, claim, is_named=True) for claim in named)
    for each in filter(is_a_summary, gone):
        if says_more_than_a_name(each.prose, note_of(each)):
            yield TakenOut(event, Claim(each, "note"), is_named=False)


def _last_taken_back(history: History, stores: Sequence[Store]) -> dict[str, int]:
    """By a statement's hash, the last event that remembered it, or undid a `forget` of it."""
    takings: list[tuple[int, str]] = []
    for store in stores:
        elsewhere = history.meta.of_store(store, "remembered elsewhere") or {}
        takings += ((event, hashed) for hashed, event in elsewhere.items())
        takings += history.events.named_by_standing_plans(store, REMEMBER)
        for undoing, undone in history.events.undoings_of(store, FORGET):
            takings += ((undoing, each.claim.hash) for each in _taken_out_by(history, history.events.get(undone)))
    return {hashed: event for event, hashed in sorted(takings)}


def forgotten_here(history: History, store: Store) -> list[TakenOut]:
    """A statement may have been forgotten several times. Taking it back once takes back all until then."""
    stores = (store, *history.events.merged_from(store))
    events = [event for each in stores for event in history.events.standing_plans(each, FORGET)]
    taken_back = _last_taken_back(history, stores) if events else {}
    found: list[TakenOut] = []
    for event in events:
        standing = [each for each in _taken_out_by(history, event) if event.id > taken_back.get(each.claim.hash, 0)]
        if any(each.is_named for each in standing):
            found += standing
    return found


def forgotten_elsewhere(history: History, store: Store) -> Meanings:
    """For each hash that other machines have sent, those of the statements that it stands for here.

    What has been remembered on this machine since is left out.
    """
    sent = history.meta.of_store(store, "forgotten elsewhere")
    if not sent:
        return {}
    successors = history.meta.of_store(store, "forgotten as") or {}
    takings = [*history.events.named_by_standing_plans(store, REMEMBER), *history.events.named_by_undoings(store)]
    remembered = {hashed: event for event, hashed in sorted(takings)}
    meanings = {hashed: {hashed, *successors.get(hashed, ())} for hashed in sent}
    return {
        hashed: meant
        for hashed, meant in meanings.items()
        if all(remembered.get(each, 0) <= sent[hashed] for each in meant)
    }


def forgotten_in(history: History, store: Store) -> Forgotten:
    hashes = (hashed for meant in forgotten_elsewhere(history, store).values() for hashed in meant)
    return Forgotten((each.claim for each in forgotten_here(history, store)), hashes)


def own_forgotten_hashes(history: History, store: Store) -> LastEvents:
    return {each.claim.hash: each.event.id for each in forgotten_here(history, store) if each.is_named}


def forgotten_repeats(forgotten: Forgotten, name: str, text: str) -> list[Statement]:
    """Return the statements of a file that repeat a forgotten one. Entries that share a line count one by one."""
    statements = by_entry(statements_in(name, text)) if forgotten.may_be_in(text) else ()
    return [each for each in statements if each in forgotten]


def written_again(history: History, store: Store) -> list[Statement]:
    """As of the store's last snapshot. A rewording counts if sync saw it take the place of the forgotten line."""
    present = history.snapshots.present(store) if (forgotten := forgotten_in(history, store)) else {}
    reworded = history.meta.of_store(store, "reworded") or {}
    found: list[Statement] = []
    for name, version in sorted(present.items()):
        repeats = forgotten_repeats(forgotten, name, text_of(history, version))
        if name in reworded:
            repeats += (each for each in _statements(history, name, version) if hash_of(each) in reworded[name])
        found += dict.fromkeys(repeats)
    return found
