"""What retention must spare: the last copy of each statement that a store has lost."""

from collections.abc import Collection, Sequence

from memwarden.history.access import History
from memwarden.history.harm import text_of
from memwarden.history.records import ALERTING, DatedChange, EventFilter
from memwarden.history.rules.wording import given_new_values, lost_statements
from memwarden.memory.statements import statements_in
from memwarden.memory.stores import Store


def _superseded(history: History, store: Store, changes: Sequence[DatedChange]) -> set[str]:
    """The keys of the statements that ordinary edits merely brought up to date."""
    alerting = {number for kind in ALERTING for number, *_ in history.events.outline(EventFilter(store, kind=kind))}
    quiet = (change for snapshot, change in changes if snapshot.event not in alerting)
    return set[str]().union(
        *(given_new_values(name, text_of(history, old), text_of(history, new)) for name, old, new in quiet)
    )


def last_copies(history: History, store: Store, going: Collection[bytes]) -> set[bytes]:
    """Of the copies that are `going`, those that must stay."""
    changes = history.snapshots.all_changes(store)[::-1]
    versions = dict.fromkeys((name, each) for _, (name, old, new) in changes for each in (new, old) if each)
    old = [(name, version) for name, version in versions if version.hash in going]
    now = {name: text_of(history, version) for name, version in history.snapshots.present(store).items()}
    lost = lost_statements(((name, text_of(history, version)) for name, version in old), now, ())
    names = {each.statement.file for each in lost}
    replacing = [dated for dated in changes if dated.change.old and dated.change.name in names]
    uncovered = {each.statement.key for each in lost} - _superseded(history, store, replacing)
    kept_anyway = [(name, version) for name, version in versions if version.hash not in going]
    staying = set()
    for name, version in (*kept_anyway, *old):
        text = text_of(history, version) if uncovered and name in names else ""
        if held := uncovered.intersection(each.key for each in statements_in(name, text)):
            uncovered -= held
            staying.add(version.hash)
    return staying
