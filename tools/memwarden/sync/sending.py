"""Give a new version to what has changed on this machine, unless it must wait.

A file that waits keeps its earlier version, so the other machines go on from that. Its entry waits with it: the version
of a list may therefore differ from the file.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping
from itertools import takewhile
from typing import Literal, NamedTuple

from memwarden.history.ancestry import child_of, descends, united
from memwarden.history.cleaner import Purges
from memwarden.history.forgotten import FORGET
from memwarden.history.records import Event, Versions, net
from memwarden.history.rules.repeats import hash_of
from memwarden.memory.differences import lines_of
from memwarden.memory.listing import is_list
from memwarden.memory.pointers import entries_by_note, leads_to, take_entries, with_entries
from memwarden.memory.secrets import NO_SECRET, first_secret, values_in
from memwarden.memory.tree import statements_in
from memwarden.sync.ledger import Ledger, version_of
from memwarden.sync.offers import Offer
from memwarden.sync.parts import Entry, is_a_mark, is_the_clients_own, travels
from memwarden.sync.ties import Edit, tied_to

Reason = Literal["loss", "secret", "symlink", "name", "tied"]
Waiting = dict[str, Reason]  # by name


class Sent(NamedTuple):
    names: list[str]
    waiting: Waiting


# Which version a file was written on from.


def adopt_what_was_applied(ledger: Ledger) -> None:
    """History says whether a plan of sync wrote a file: a run may have been killed, or a person applied a proposal."""
    if not ledger.pending:
        return
    snapshots, plans = ledger.history.snapshots, ledger.history.events.plans_by("sync", ledger.store)
    written = (each for each in snapshots.since(ledger.store, ledger.snapshot + 1) if each.event in plans)
    names = {change.name for change in net(change for each in written for change in snapshots.changes_of(each))}
    was_accepted = not names.isdisjoint(ledger.proposed)
    for name in sorted(ledger.pending.keys() & (names.union(ledger.proposed) if was_accepted else names)):
        entry = ledger.pending.pop(name)
        if name in ledger.proposed:
            ledger.note(name, entry)
            entry = entry.at(child_of([entry.ancestry], name, entry.hash))
            entry = entry._replace(accepted=entry.id, undone="")
        ledger.put(name, entry)
    if was_accepted:
        ledger.proposal, ledger.proposed = None, []


def adopt_what_was_purged(ledger: Ledger) -> None:
    """A purge travels even from a file that waits: the version that it stands at gets a cleaned child."""
    for name, entry in list(ledger.entries.items()):
        if entry.hash and not is_a_mark(name) and not ledger.history.copies.has(version_of(entry.hash)):
            known = ledger.history.synced_versions.of(ledger.store, name).get(entry.id)
            if known and known.is_held and known.hash:
                cleaned = entry._replace(hash=known.hash).at(child_of([entry.ancestry], name, known.hash))
                ledger.put(name, cleaned._replace(accepted=cleaned.id))


def _distance(name: str, one: str, other: str) -> int:
    keys = [{each.key for each in statements_in(name, text) if each.kind != "description"} for text in (one, other)]
    return len(keys[0] ^ keys[1])


def adopt_what_was_published(ledger: Ledger, offer: Offer) -> None:
    """After a reinstall or a rebuild the files are ahead of the ledger.

    One that has the very bytes of a published version is that version. One that is nearer to what this machine itself
    published than to the ledger's version was written on from there.
    """
    present = ledger.history.snapshots.present(ledger.store)
    for name, entry in offer.manifest.items():
        entry = entry._replace(lacks_a_base=False)
        head, now = ledger.head(name), present[name].hash.hex() if name in present else None
        if is_a_mark(name) or now == head.hash or entry.id == head.id or not descends(entry.ancestry, head.ancestry):
            continue
        if now == entry.hash:
            ledger.put(name, entry)
        elif offer.source.was_this_store and (data := offer.texts.get(entry.hash or "") or ledger.read(entry.hash)):
            text, published = ledger.text(now), data.decode(errors="replace")
            if not now or _distance(name, text, published) < _distance(name, text, ledger.text(head.hash)):
                if Purges(ledger.history).kept_of(ledger.store, name, data) == data:
                    ledger.history.copies.keep(data)
                ledger.put(name, entry)


# What waits.


def _own_reason(ledger: Ledger, name: str, present: Versions, under_review: Collection[str]) -> Reason | None:
    if not travels(name):
        return "name"
    if name in present and present[name].is_link:
        return "symlink"
    if name in present and first_secret(ledger.text(present[name].hash.hex())):
        return "secret"
    return "loss" if name in under_review else None


def _secrets_of(ledger: Ledger, waiting: Waiting) -> set[str]:
    """Another file may have one of them with no label."""
    present = ledger.history.snapshots.present(ledger.store) if waiting else {}
    held = (name for name, reason in waiting.items() if reason == "secret" and name in present)
    return {value for name in held for value in values_in(ledger.text(present[name].hash.hex()))}


def _holds_one(text: str, values: Collection[str]) -> bool:
    return any(value in line for line in text.split("\n") if NO_SECRET not in line for value in values)


def _waiting(ledger: Ledger, changed: Mapping[str, str | None], under_review: Collection[str]) -> Waiting:
    present = ledger.history.snapshots.present(ledger.store)
    reasons = ((name, _own_reason(ledger, name, present, under_review)) for name in changed)
    waiting: Waiting = {name: reason for name, reason in reasons if reason}
    waiting |= {name: "secret" for name in ledger.private if name not in changed}
    values = _secrets_of(ledger, waiting)
    waiting |= (
        {name: "secret" for name, hashed in changed.items() if _holds_one(ledger.text(hashed), values)}
        if values
        else {}
    )
    if waiting and changed.keys() - waiting.keys():
        published = {name: ledger.text(ledger.head(name).hash) for name in changed if name not in ledger.private}
        edits = {name: Edit(published.get(name, ""), ledger.text(hashed)) for name, hashed in changed.items()}
        waiting |= dict.fromkeys(sorted(tied_to(waiting.keys(), edits)), "tied")
    return waiting


def _list_as_published(ledger: Ledger, name: str, text: str, waiting: Waiting) -> str:
    """Return a list with the entries of the notes that the other machines get or keep, and of no others."""
    earlier = ledger.text(ledger.head(name).hash)
    then, now = entries_by_note(earlier), entries_by_note(text)
    published = {note for note in (*then, *now) if ledger.head(note).hash and note not in ledger.private}
    new, gone = [note for note in now if note not in then], [note for note in then if note not in now]
    if name in waiting:
        removed = {note for note in gone if ledger.head(note).id and not ledger.head(note).hash}
        rest = take_entries(earlier, leads_to(removed)).rest
        return with_entries(rest, [now[note] for note in new if note in published], text)
    rest = take_entries(text, leads_to({note for note in new if note in waiting and note not in published})).rest
    return with_entries(rest, [then[note] for note in gone if note in waiting and note in published], earlier)


# New versions.


def _is_a_decision(event: Event) -> bool:
    if event.kind == "plan":
        return event.title == FORGET or (event.title or "").startswith("purge of ")
    return event.has_lost and not event.unreviewed


def _new_entry(ledger: Ledger, name: str, hashed: str | None, events: dict[int, Event]) -> Entry:
    """Only a person accepts a loss: by a review, `ack`, `forget` or `purge`. To undo something is no acceptance."""
    history, head = ledger.history, ledger.head(name)
    ancestry = child_of([head.ancestry], name, hashed)
    since = ledger.behind.get(name, ledger.snapshot)
    trail = takewhile(lambda dated: dated.snapshot.id > since, history.snapshots.trail(ledger.store, name))
    accepted, undone = head.accepted, head.undone
    for snapshot, change in reversed(list(trail)) if head.hash else ():
        if not (number := snapshot.event) or not history.taken.anything(change):
            continue
        if number not in events:
            events[number] = history.events.get(number)
        if _is_a_decision(events[number]):
            accepted = ancestry.id
        elif history.events.undoes_an_arrival(number):
            accepted, undone = "", united(undone, ancestry.id)
        elif history.events.is_an_undoing(number):
            accepted = ""
    if not hashed and Purges(history).was_the_name_of_a_note(ledger.store, name):  # its trail went with it
        accepted = ancestry.id
    standing = set(map(hash_of, statements_in(name, ledger.text(hashed)))) if head.reworded else set()
    reworded = [each for each in head.reworded if each in standing]
    return Entry(hash=hashed, accepted=accepted, undone=undone, reworded=reworded).at(ancestry)


def record_own_changes(ledger: Ledger, under_review: Collection[str]) -> Sent:
    """`under_review` are the files of the losses that wait for a person."""
    history, store = ledger.history, ledger.store
    present = {name: each for name, each in history.snapshots.present(store).items() if not is_the_clients_own(name)}
    now = {name: each.hash.hex() for name, each in present.items()}
    names = sorted(name for name in {*now, *ledger.entries} if not is_a_mark(name))
    changed = {name: now.get(name) for name in names if now.get(name) != ledger.head(name).hash}
    waiting = _waiting(ledger, changed, under_review)
    sent, events = [], dict[int, Event]()
    for name in sorted(changed, key=is_list):  # a list's version depends on those of the notes
        hashed = changed[name]
        if waiting and is_list(name) and waiting.get(name) != "symlink" and (hashed or name in waiting):
            text = _list_as_published(ledger, name, ledger.text(hashed), waiting)
            if name in waiting or text != ledger.text(hashed):
                has_a_secret = first_secret(text) or _holds_one(text, _secrets_of(ledger, waiting))
                if has_a_secret or lines_of(text) == lines_of(ledger.text(ledger.head(name).hash)):
                    continue
                hashed = ledger.keep(text)
        elif name in waiting:
            continue
        modified = history.copies.date(store, present[name]) if name in present else None
        ledger.put(name, _new_entry(ledger, name, hashed, events)._replace(modified=modified or 0))
        sent.append(name)
    still = (name for name, hashed in changed.items() if hashed != ledger.head(name).hash)
    ledger.behind = {name: ledger.behind.get(name, ledger.snapshot) for name in still}
    ledger.snapshot = history.snapshots.latest_number(store)
    return Sent(sorted(sent), waiting)
