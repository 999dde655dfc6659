"""Pins and forgotten statements travel as files that have no text. Each is set, until someone takes it back."""

from __future__ import annotations

from memwarden.history.ancestry import child_of
from memwarden.history.forgotten import forgotten_elsewhere, own_forgotten_hashes
from memwarden.sync.ledger import Ledger
from memwarden.sync.parts import FORGOTTEN, MARK, PIN, Entry, Manifest, travels


def _set(ledger: Ledger, name: str, is_set: bool) -> None:
    head, hashed = ledger.head(name), MARK if is_set else None
    if is_set or head.hash:
        ledger.put(name, Entry(hash=hashed).at(child_of([head.ancestry], name, hashed)))


def _note_the_forgotten_elsewhere(ledger: Ledger, arrived: Manifest) -> None:
    history, store = ledger.history, ledger.store
    known, now = history.meta.of_store(store, "forgotten elsewhere") or {}, history.events.last_number()
    hashes = (hashed for hashed in ledger.marks(FORGOTTEN) if hashed not in ledger.forgotten)
    since = {hashed: now if FORGOTTEN + hashed in arrived else known.get(hashed, now) for hashed in hashes}
    history.meta.put_for_store(store, "forgotten elsewhere", since or None)


def record_own_marks(ledger: Ledger) -> list[str]:
    """Return the pins that have changed, as the output names them."""
    history, store = ledger.history, ledger.store
    pins = set(filter(travels, history.pins.of(store)))
    changed_pins = sorted(pins.symmetric_difference(ledger.marks(PIN)))
    for name in changed_pins:
        _set(ledger, PIN + name, name in pins)

    own = own_forgotten_hashes(history, store)
    sent_to_us = history.meta.of_store(store, "forgotten elsewhere") or {}
    remembered = sent_to_us.keys() - forgotten_elsewhere(history, store).keys()
    for hashed in sorted((remembered | ledger.forgotten.keys()) - own.keys()):
        _set(ledger, FORGOTTEN + hashed, is_set=False)
    for hashed, event in own.items():
        if ledger.forgotten.get(hashed) != event:
            _set(ledger, FORGOTTEN + hashed, is_set=True)
    ledger.forgotten = own
    _note_the_forgotten_elsewhere(ledger, {})
    return [f"pin:{name}" for name in changed_pins]


def take_marks(ledger: Ledger, arrived: Manifest) -> None:
    history, store = ledger.history, ledger.store
    remembered = history.meta.of_store(store, "remembered elsewhere") or {}
    for name, entry in arrived.items():
        ledger.put(name, entry)
        if name.startswith(PIN):
            is_pinned = (note := name.removeprefix(PIN)) in history.pins.of(store)
            if is_pinned != bool(entry.hash):
                (history.pins.add if entry.hash else history.pins.remove)(store, note)
        elif not entry.hash and ledger.forgotten.pop(name.removeprefix(FORGOTTEN), None) is not None:
            remembered[name.removeprefix(FORGOTTEN)] = history.events.last_number()
    history.meta.put_for_store(store, "remembered elsewhere", remembered or None)
    _note_the_forgotten_elsewhere(ledger, arrived)
