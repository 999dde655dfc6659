"""What sync knows of one store: the version vector of each file as it is here, and of some earlier versions."""

from __future__ import annotations

from collections.abc import Iterable
from copy import copy

from memwarden.base.records import from_fields, to_json
from memwarden.history.forgotten import own_forgotten_hashes
from memwarden.history.lost_text import text_of
from memwarden.history.records import Version
from memwarden.history.repository import History
from memwarden.memory.secrets import first_secret
from memwarden.memory.stores import Store
from memwarden.sync.parts import FORGOTTEN, MARK, PIN, Entry, Manifest, is_a_mark, travels
from memwarden.sync.vectors import Vector, advanced, descends

_EARLIER = 12  # versions of each file, among which a merge finds its base; the oldest is kept too


def version_of(hashed: str) -> Version:
    return Version(bytes.fromhex(hashed), 0)


class Ledger:
    def __init__(self, history: History, store: Store, machine: str) -> None:
        self._history, self.store, self.machine = history, store, machine
        saved = history.meta.of_store(store, "sync ledger") or {}
        self.entries: Manifest = {name: from_fields(Entry, each) for name, each in saved.get("entries", {}).items()}
        self._earlier: dict[str, list[tuple[Vector, str]]] = saved.get("earlier", {})
        self.secrets: dict[str, str] = saved.get("secrets", {})  # by name, the hash of a version that must stay here
        self._own_forgotten: list[str] = saved.get("forgotten", [])
        self._snapshot: int = saved.get("snapshot", 0)  # the last that has been recorded here
        self.proposal: int | None = saved.get("proposal")  # for a loss that arrived

    def save(self) -> None:
        saved = {"entries": self.entries, "earlier": self._earlier, "secrets": self.secrets, "proposal": self.proposal}
        marks = {"forgotten": self._own_forgotten, "snapshot": self._snapshot}
        meta, store = self._history.meta, self.store
        meta.put_for_store(store, "sync ledger", to_json(saved | marks))
        self.save_the_forgotten()
        both = {name: entry.hash for name, entry in self.entries.items() if entry.has_both and entry.hash}
        meta.put_for_store(store, "both kept", both or None)

    def save_the_forgotten(self) -> None:
        elsewhere = {name.removeprefix(FORGOTTEN) for name in self.marks(FORGOTTEN)} - set(self._own_forgotten)
        self._history.meta.put_for_store(self.store, "forgotten elsewhere", sorted(elsewhere) or None)

    def adopt(self, manifest: Manifest) -> None:
        """A file that has the very bytes of a published version is that version, as after a reinstall."""
        for name, version in self._history.snapshots.present(self.store).items():
            if name in manifest and manifest[name].hash == version.hash.hex() and name not in self.entries:
                self.put(name, manifest[name])

    def copy(self) -> Ledger:
        other = copy(self)
        other.entries, other._earlier, other.secrets = dict(self.entries), dict(self._earlier), dict(self.secrets)
        return other

    def marks(self, kind: str) -> list[str]:
        return [name for name, entry in self.entries.items() if name.startswith(kind) and entry.hash]

    def remember(self, name: str, entry: Entry) -> None:
        """A version that a later merge may start from."""
        if entry.hash and not is_a_mark(name):
            earlier = [each for each in self._earlier.get(name, []) if each[0] != entry.vector]
            self._earlier[name] = [*earlier[:1], *earlier[1:][-_EARLIER:], (entry.vector, entry.hash)]

    def put(self, name: str, entry: Entry) -> None:
        is_new_text = entry.hash != (self.entries[name].hash if name in self.entries else None)
        self.entries[name] = entry
        self.remember(name, entry)
        if is_new_text and not is_a_mark(name):
            self.secrets.pop(name, None)
            if entry.hash and first_secret(text_of(self._history, version_of(entry.hash))):
                self.secrets[name] = entry.hash

    def base_of(self, name: str, one: Vector, other: Vector) -> str:
        """The text of the newest version held here that both descend from; empty if there is none."""
        shared = (each for each in self._earlier.get(name, []) if descends(one, each[0]) and descends(other, each[0]))
        held = [each for each in shared if self._history.copies.has(version_of(each[1]))]
        newest = max(held, key=lambda each: sum(each[0].values()), default=None)
        return text_of(self._history, version_of(newest[1])) if newest else ""

    def _by_a_person(self) -> set[str]:
        """The files that a plan has changed since the last time, or an event that has been reviewed."""
        history, snapshots = self._history, self._history.snapshots.since(self.store, self._snapshot + 1)
        events = list(map(history.events.get, {each.event for each in snapshots if each.event}))
        was_proposed = self.proposal is not None
        if any(each.origin == "sync" for each in events):
            self.proposal = None  # a person has applied it
        accepted = {
            each.id
            for each in events
            if (each.kind == "plan" and (was_proposed or each.origin != "sync"))
            or (each.alerts and not each.unreviewed)
        }
        its = (each for each in snapshots if each.event in accepted)
        self._snapshot = snapshots[-1].id if snapshots else self._snapshot
        return {change.name for snapshot in its for change in history.snapshots.changes_of(snapshot)}

    def record_own_changes(self) -> None:
        """Give a new version to each file that differs from its entry. A symlink is neither a version nor a removal."""
        history, store, own = self._history, self.store, own_forgotten_hashes(self._history, self.store)
        present = {
            name: each
            for name, each in history.snapshots.present(store).items()
            if travels(name) and not is_a_mark(name)
        }
        undone = {FORGOTTEN + each for each in self._own_forgotten if each not in own}
        marks = {
            *(PIN + name for name in history.pins.of(store) if travels(name)),
            *self.marks(FORGOTTEN),
            *(FORGOTTEN + each for each in own if each not in self._own_forgotten),
        }
        now = {name: each.hash.hex() for name, each in present.items()} | dict.fromkeys(marks - undone, MARK)
        self._own_forgotten, accepted = own, self._by_a_person()
        for name in sorted({*now, *self.entries}):
            old, version = self.entries.get(name, Entry({}, None)), present.get(name)
            if now.get(name) != old.hash and not (version and version.is_link):
                vector, modified = advanced(old.vector, self.machine), version and history.copies.date(store, version)
                self.put(
                    name, Entry(vector, now.get(name), modified or 0, vector if name in accepted else old.accepted)
                )

    def manifest(self, names: Iterable[str]) -> Manifest:
        """Of those names, what may be published. A file that is left out is not removed anywhere by that."""

        def can_go(name: str, entry: Entry) -> bool:
            is_held = not entry.hash or is_a_mark(name) or self._history.copies.has(version_of(entry.hash))
            return is_held and name not in self.secrets

        return {name: self.entries[name] for name in sorted(names) if can_go(name, self.entries[name])}
